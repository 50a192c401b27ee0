"""What counts as a turn, and how the agent's words arrive."""

import asyncio
import json

import pytest

from tests.fakes.documents import picture
from tests.fakes.model import Gate, call, reply, text
from tests.fakes.slack.content import Attachment, Message
from tests.fakes.slack.delivery import Receipt
from tests.fakes.slack.workspace import BOT_USER
from tests.harness import ROOT, eventually
from tests.scenarios.steps import VIEWS, question

ME = f"<@{BOT_USER}>"
PNG = picture()


@pytest.fixture
async def thread(bot, model, ana):
    model.script(text("Tell me more."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Tell me more.")
    return thread


async def heard_next(thread, model, person):
    """What the model is sent for one more message, which shows what it had not been sent before."""
    count = len(model.requests)
    model.script(text(f"Reply {count}."))
    await person.say(thread, "Go on")
    await thread.wait_for(f"Reply {count}.")
    assert len(model.requests) == count + 1
    return model.requests[-1].last


async def test_a_message_is_one_turn_however_it_arrives(thread, slack, model, ana):
    await thread.card_says("Waiting for a reply")
    model.script(text("One."), text("Two."), text("Three."))
    mention = await ana.say(thread, f"{ME} see https://example.com/a?b=1&c=2")
    await thread.wait_for("One.")
    assert model.requests[-1].last == "Ana: see https://example.com/a?b=1&c=2"
    await slack.redeliver(mention)
    await ana.edit(mention.message)
    await ana.edit(mention.message, "edited")
    await slack.redeliver(await ana.say(thread, "only the retry arrives", deliver=False))
    await thread.wait_for("Two.")
    await ana.say(thread, "also sent to the channel", broadcast=True)
    await thread.wait_for("Three.")
    await ana.delete(mention.message)
    notice, heard = (await heard_next(thread, model, ana)).rsplit("\n", 1)
    assert "deleted" in notice and heard == "Ana: Go on"


async def test_people_can_talk_among_themselves(thread, model, ana, ben):
    await ana.say(thread, f"{ben.mention} what do you think?")
    await ben.say(thread, "Aside: I like it")
    await ana.say(thread, "MUTE")
    await ben.say(thread, "We could buy one")
    await ana.say(thread, "!unmute")
    await thread.wait_for("Unmuted")
    heard = await heard_next(thread, model, ben)
    assert all(words in heard for words in ("@Ben what do you think?", "I like it", "We could buy one", "Ben: Go on"))
    model.script(text("Search, then."))
    await ana.say(thread, "Aside from caching, we need search")
    await thread.wait_for("Search, then.")


async def test_a_message_to_the_bot_that_goes_on_with_a_name_is_no_aside(thread, model, ana, ben):
    model.script(text("Then I will ask him."))
    await ana.say(thread, f"{ME} {ben.mention} knows the traffic")
    await thread.wait_for("Then I will ask him.")
    assert "@Ben knows the traffic" in model.requests[-1].last


async def test_a_forwarded_message_is_heard_and_a_link_preview_is_not(thread, slack, model, ana):
    model.script(text("Seen."))
    held = [{"is_share": True, "author_name": "Cy", "text": "p95 &gt; 2s"}, {"title": "A preview"}]
    event = {"user": ana.id, "ts": slack.next_ts(), "thread_ts": thread.ts, "text": "", "attachments": held}
    await slack.delivery.send(slack.event(event, thread.channel))
    await thread.wait_for("Seen.")
    assert model.requests[-1].last == "Ana: > Cy wrote: p95 > 2s"


async def test_the_sender_of_a_file_with_a_secret_is_told(thread, model, ana):
    model.script(text("Seen."))
    token = "ghp_" + "a1B2" * 9
    await ana.say(thread, "my settings", files={"env.txt": f"TOKEN={token}"})
    await ana.private_note("env.txt looked as if it held a secret")
    await thread.wait_for("Seen.")
    assert token not in model.requests[-1].text


async def test_a_first_word_that_was_taken_for_a_repository_is_explained(serve_for_host, host, repo, ana):
    await serve_for_host()
    await ana.command("dev https://wiki.example.org/specs/12 build this")
    await ana.private_note("not meant as a repository")
    thread = await ana.start(f"dev {host.shop.removesuffix('.git')} build this")
    assert "not meant as a repository" in (await thread.wait_for("I need access")).text
    await (await ana.start(f"dev {repo}@nope")).wait_for("to read another, start again")


async def test_messages_sent_while_it_works_are_heard_in_order_and_answer_nothing(thread, model, ana, ben):
    gate = Gate()
    model.script(reply(question(), gate=gate), text("Heard you."))
    await ana.say(thread, "It is slow")
    await gate.reached()
    await thread.card_says("Working")
    await ben.say(thread, "2")
    await ana.say(thread, "and it is costly")
    gate.release()
    await thread.wait_for("Heard you.")
    last = model.requests[-1].last
    assert last.index("Ben: 2") < last.index("Ana: and it is costly")
    assert "1 Product pages" in thread.saying("Which reads")[0].buttons


async def test_attachments_are_read_or_the_thread_is_told(thread, slack, model, ana):
    model.always(text("Seen."))
    files = {
        "notes.txt": "café at 9".encode("latin-1"),
        "shot.png": PNG,
        "a.zip": b"PK\0\0",
        "big.log": "x" * 5_300_000,
        "half.png": PNG[:200],
    }
    await ana.say(thread, "", files=files)
    await thread.wait_for("Seen.")
    assert "café at 9" in model.requests[-1].last and "image/png" in json.dumps(model.requests[-1].body)
    assert thread.saying("could not read a.zip") and thread.saying("limit of 5 MB")
    assert thread.saying("could not read half.png. The image is damaged")
    await ana.say(thread, "many", files={f"{n}.txt": f"file {n}" for n in range(11)})
    await thread.wait_for("could not read 10.txt. I read at most 10")
    await ana.say(thread, "again", files=[Attachment("more.txt", "more", signed_out=True)])
    await thread.wait_for("could not read more.txt")
    await eventually(lambda: "more.txt could not be read" in model.requests[-1].last)
    assert "<html" not in model.requests[-1].text.lower()


async def test_prose_streams_into_one_message(thread, slack, model, ana):
    gate, words = Gate(), "First this, and <!channel> then that. " * 8 + "The end."
    model.script(reply(text(words), gate=gate))
    await ana.say(thread, "Explain")
    partial = await thread.wait_for("First this")
    assert "The end." not in partial.text and slack.calls_to("chat.startStream")
    gate.release()
    assert (await thread.wait_for("The end.")).ts == partial.ts
    assert "<!channel>" not in slack.everything_sent()


async def test_long_prose_and_code_arrive_whole(thread, slack, model, ana):
    code = [f"value_{n} = f(a < b && c, **kwargs)  # [x](y)" for n in range(150)]
    model.script(text("Words. " * 1_300 + "\n```python\n" + "\n".join(code) + "\n```\nThat is all, <@U0BEN>."))
    await ana.say(thread, "Show me")
    last = await thread.wait_for("That is all")
    pieces = [block["text"] for message in thread.messages[-2:] for block in message.blocks]
    assert all(piece.count("```") == 2 for piece in pieces) and not last.mentions
    assert [line for piece in pieces for line in piece.splitlines() if line.startswith("value_")] == code


async def test_reads_share_one_progress_message(thread, model, ana):
    reads = [call("search_code", pattern="product_page"), call("read_file", path=VIEWS), call("list_files")]
    model.script(*reads, call("read_file", path="../../etc/passwd"), question())
    await ana.say(thread, "Look first")
    await thread.wait_for("Which reads")
    assert (await thread.wait_for("📖")).text == "📖 Read 1 file"
    assert len(thread.saying("📖")) == 1 and not thread.saying("product_page") and not thread.saying("passwd")
    assert f"{VIEWS}:41: def product_page" in model.requests[2].last
    assert "41\tdef product_page(product_id):" in model.requests[3].last
    assert "root:" not in model.requests[-1].last


async def test_two_starts_in_one_second_are_two_sessions(bot, model, ana, ben):
    model.always(lambda request: text(f"On {'carts' if 'carts' in request.last else 'search'}."))
    first, second = await asyncio.gather(ana.start("dev faster carts"), ben.start("dev better search"))
    await first.wait_for("On carts.")
    await second.wait_for("On search.")
    assert first.ts != second.ts


async def test_a_mention_starts_a_session_that_reads_the_thread(bot, slack, model, ana, ben):
    model.script(text("I have read it."), text("Still here."))
    thread = (await ben.say(slack.general, "The product page is slow")).thread
    await ana.say(thread, "It is the queries")
    await ana.say(thread, f"{ME} dev")
    await thread.wait_for("I have read it.")
    assert "Ben: The product page is slow\nAna: It is the queries" in model.requests[0].text
    await ben.say(thread, "Good")
    await thread.wait_for("Still here.")
    assert len(thread.saying("started by Ana")) == 1


async def test_a_session_under_an_alert_reads_the_alert_and_the_threads_files(bot, slack, model, ana, ben):
    model.script(text("I have read it."))
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": "KeyError in &lt;cart&gt;"}},
        {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Resolve"}}]},
    ]
    alert = {"type": "message", "subtype": "bot_message", "bot_id": "B0HOOK", "username": "Pager", "text": "New error"}
    alert |= {"ts": slack.next_ts(), "blocks": blocks, "attachments": [{"fields": [{"title": "Hits", "value": "90"}]}]}
    thread = slack.general.put(Message(slack.general, alert, slack.names)).thread
    token = "ghp_" + "t9Yq" * 9
    await ben.say(thread, f"I used {token}", files={"trace.txt": "line 12, in total"})
    await ana.say(thread, f"{ME} dev")
    await thread.wait_for("I have read it.")
    assert "started by Ana\nNew error\n" in thread.saying("started by Ana")[0].text
    told = model.requests[0].text
    assert "Pager (an app): New error\n> KeyError in <cart>\n> Hits: 90\nBen: I used [redacted] (trace.txt)" in told
    assert "line 12, in total" in told and token not in told
    await ben.private_note("rotate that secret")


async def test_the_start_and_the_end_of_a_long_discussion_are_read(bot, slack, model, ana, ben):
    model.script(text("I have read it."))
    thread = (await ben.say(slack.general, "The product page is slow")).thread
    for number in range(10):
        await ben.say(thread, f"{'More on this. ' * 250} Remark {number}.", deliver=False)
    await ana.say(thread, f"{ME} dev decide this")
    await thread.wait_for("I have read it.")
    assert all(words in model.requests[0].text for words in ("page is slow", "left out", "Remark 9."))


async def test_the_shortcut_and_the_picker(bot, slack, model, ana, ben):
    model.always(text("Under way."))
    said = await ben.say(slack.general, "People want wish lists")
    await ana.shortcut(said.message)
    await ana.submit(await ana.modal(), {"What do you need": "Define a product"})
    await said.thread.wait_for("Under way.")
    assert model.requests[0].role == "Product manager" and "People want wish lists" in model.requests[0].last
    await ben.say(said.thread, "Yes")
    await model.wait_for_requests(2)

    await ana.command("")
    picker = await ana.modal()
    assert (
        "CODEPLOT_ALLOWED_REPOS"
        in (await ana.submit(picker, {"Repository": "https://x.example/a/b"})).errors["Repository"]
    )
    await ana.submit(picker, {"Goal": "Add a cache"})
    await (await ana.new_thread()).wait_for("Under way.")


async def test_direct_messages_work(bot, model, ana):
    model.always(text("Under way."))
    await ana.say(ana.dm, "hello")
    assert (await ana.private_note("Ask me why")).buttons == ["Start a session"]
    await (await ana.say(ana.dm, "dev add a cache")).thread.wait_for("Under way.")
    await (await ana.start("pm wish lists", ana.dm)).wait_for("Under way.")


async def test_recorded_payloads_are_understood_or_ignored(bot, slack, model, caplog):
    folder = ROOT.parent / "shared" / "data" / "payloads"
    if not folder.is_dir():
        pytest.skip("the reference data is absent")
    model.always(text("Hello."))
    kinds = {"event_callback": "events_api", "block_actions": "interactive", "view_submission": "interactive"}
    sent = 0
    for file in sorted(folder.glob("*.json")):
        recorded = file.read_text().replace("http://127.0.0.1:9", slack.url)
        for payload in json.loads(recorded).values():
            kind = isinstance(payload, dict) and (
                kinds.get(payload.get("type")) or ("command" in payload and "slash_commands")
            )
            if kind:
                sent += 1
                assert (await slack.delivery.send(Receipt(kind, payload))).acked, (file.name, payload)
    await eventually(lambda: not bot.services.front_end._background)
    assert sent > 10 and not [record for record in caplog.records if record.levelname == "ERROR"]
    # The recordings name people and channels of another workspace.
    slack.violations[:] = [violation for violation in slack.violations if "_not_found" not in violation]
