"""Slack as it is documented: late files, redirects, limits in bytes, locked channels and a thread's status."""

import pytest

from tests.fakes.model import Gate, call, reply, text
from tests.fakes.slack.content import Attachment
from tests.harness import eventually
from tests.scenarios.steps import VIEWS, adr, question

JAPANESE = "在庫と価格は毎時変わる" * 182


@pytest.fixture
async def thread(bot, model, ana):
    model.script(text("Tell me more."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Tell me more.")
    return thread


@pytest.mark.parametrize("refusal", [None, "block_mismatch"])
async def test_a_streamed_message_ends_whole_even_if_its_edit_is_refused(thread, slack, model, ana, refusal):
    gate = Gate()
    model.script(reply(text(JAPANESE + "終"), gate=gate), "Next.")
    if refusal:
        slack.faults.error("chat.update", refusal, times=100, containing="在庫")
    await ana.say(thread, "Explain")
    await thread.wait_for("在庫")
    gate.release()
    await thread.wait_for(JAPANESE + "終")
    await ana.say(thread, "Thanks")
    await thread.wait_for("Next.")
    assert len(thread.saying("在庫")) == 1


async def test_a_refused_edit_is_made_at_the_next_chance(thread, slack, model, ana):
    await thread.card_says("Waiting for a reply")
    slack.faults.error("chat.update", "update_failed", times=2, containing="Paused")
    await ana.say(thread, "pause")
    await eventually(lambda: slack.faults.met["error"] == 2)
    await ana.say(thread, "help")
    await thread.card_says("Paused")


async def test_a_file_that_is_shared_late_is_there_once_and_in_order(thread, slack, model, ana):
    slack.share_delay = 2
    model.script(adr(), "It is cheap.")
    await ana.say(thread, "draft")
    await eventually(lambda: slack.calls_to("files.completeUploadExternal"))
    await ana.say(thread, "Is it cheap?")
    answer = await thread.wait_for("It is cheap.")
    [shared] = [message for message in thread.messages if message.files]
    assert shared.ts < answer.ts


async def test_an_attachment_is_followed_to_slacks_own_hosts_only(bot, thread, slack, model, ana):
    model.script("Seen.")
    files = [
        Attachment("near.txt", "From the origin", redirect=slack.url),
        Attachment("far.txt", "From elsewhere", redirect=model.url),
    ]
    await ana.say(thread, "Two files", files=files)
    await thread.wait_for("Seen.")
    assert "From the origin" in model.requests[-1].last and thread.saying("far.txt. It is not stored in Slack")
    is_slacks = bot.services.front_end.client.is_slack_url
    assert is_slacks("https://files-origin.slack.com/files-pri/T1-F1/a.txt")
    assert not is_slacks("http://files-origin.slack.com/a") and not is_slacks("https://files.slack.com.example/a")


@pytest.mark.parametrize("restriction", ["restricted_action", "restricted_action_read_only_channel"])
async def test_the_owner_is_told_privately_where_the_bot_may_not_post(bot, slack, ana, restriction):
    slack.general.restriction = restriction
    if restriction == "restricted_action":
        slack.faults.error("chat.postEphemeral", restriction)
    await ana.command("dev")
    told = ana.dm.wait_for if restriction == "restricted_action" else ana.private_note
    await told("not allowed to post in #general")


async def test_a_links_query_keeps_its_ampersand_both_ways(thread, model, ana):
    url = "https://docs.test/page?a=1&b=2"
    model.script(f"See {url} or [the page]({url.replace('&', '&amp;')}), R&D <b>.")
    await ana.say(thread, f"Read {url}")
    said = await thread.wait_for("See ")
    assert url in model.requests[-1].last
    assert said.blocks[0]["text"] == f"See {url} or [the page]({url}), R&amp;D &lt;b&gt;."


async def test_the_thread_shows_a_status_while_the_agent_works(thread, slack, model, ana, monkeypatch):
    monkeypatch.setattr("bot.slack.outbound.thread_status.CHECK_INTERVAL_SECONDS", 0.05)
    gates = Gate(), Gate()
    model.script(reply(call("read_file", path=VIEWS), gate=gates[0]), reply(question(), gate=gates[1]))

    def status():
        return slack.statuses.get((thread.channel.id, thread.ts))

    await ana.say(thread, "Go on")
    await eventually(lambda: status() == "is thinking…")
    gates[0].release()
    await thread.wait_for("Read 1 file")
    await eventually(lambda: status() == "is thinking…")  # The post had cleared it.
    await ana.say(thread, "stop")
    await thread.card_says("Stopped")
    await eventually(lambda: not status())
