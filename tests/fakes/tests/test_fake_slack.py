"""The fake Slack, driven through the real SDK and Bolt: each strict check can fail, and each fault happens."""

import asyncio
import socket
import sys
import time
from types import SimpleNamespace

import aiohttp
import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from tests.fakes.loopback import guard_connect, guard_lookup, listen
from tests.fakes.slack import Attachment
from tests.fakes.slack.text import encode
from tests.harness import ROOT, eventually, git


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def button(label, action_id="go"):
    return {"type": "button", "text": plain(label), "action_id": action_id, "value": label}


def actions(*elements):
    return {"type": "actions", "elements": list(elements)}


def modal(*blocks, title="Token"):
    return {"type": "modal", "callback_id": "form", "title": plain(title), "submit": plain("Save"), "blocks": blocks}


REMEMBER = {"text": plain("Remember it"), "value": "yes"}
FORM = modal(
    {"type": "input", "block_id": "t", "label": plain("Token"), "element": {"type": "plain_text_input"}},
    {
        "type": "input",
        "label": plain("Options"),
        "element": {"type": "checkboxes", "options": [REMEMBER], "initial_options": [REMEMBER]},
    },
)


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


async def refused(slack, call, error, blamed=True):
    with pytest.raises(SlackApiError) as caught:
        await call
    assert caught.value.response["error"] == error
    assert len(slack.violations) == blamed
    slack.violations.clear()


@pytest.fixture(params=["socket", "http"])
async def heard(request, slack, client):
    """A small Bolt app. Gives the list of events that reached it."""
    app, events = AsyncApp(client=client, signing_secret=slack.signing_secret, ignoring_self_events_enabled=False), []

    @app.command("/codeplot")
    async def command(ack, body):
        if body["text"] == "help":
            return await ack("Try dev")
        await ack()
        menu = {"type": "overflow", "action_id": "go_menu", "options": [{"text": plain("Disagree"), "value": "no"}]}
        blocks = [section(f"started by <@{body['user_id']}> &amp; co"), actions(button("1 Provide token"), menu)]
        return await client.chat_postMessage(channel=body["channel_id"], text="Card", blocks=blocks)

    @app.action("go")
    @app.shortcut({"type": "message_action", "callback_id": "start_here"})
    async def open_form(ack, body):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=FORM)

    @app.action("go_menu")
    async def disagree(ack, action, respond):
        await ack()
        await respond(f"You said {action['selected_option']['value']}", replace_original=False)

    @app.view("form")
    async def save(ack, view):
        token, options = (next(iter(block.values())) for block in view["state"]["values"].values())
        if token["value"] == "bad":
            return await ack(response_action="errors", errors={"t": "Too short"})
        return await ack(response_action="update", view=modal(section(f"{len(options['selected_options'])} ticked")))

    @app.event("app_home_opened")
    async def home(event):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": [actions(button("Add"))]})

    @app.event("message")
    @app.event("app_mention")
    async def note(event):
        events.append(event)

    if request.param == "socket":
        handler = AsyncSocketModeHandler(app, slack.app_token)
        await handler.connect_async()
        yield events
        await handler.close_async()
    else:
        runner, url = await listen(app.web_app())
        slack.delivery.endpoints.append(f"{url}/slack/events")
        yield events
        await runner.cleanup()


async def test_people_use_commands_buttons_modals_and_home(heard, ana, ben):
    hers, his = await asyncio.gather(ana.start("dev"), ben.start("dev"))
    assert hers.card.text == "started by @Ana & co\n[1 Provide token] [⋯]"
    assert his.card.mentions == {ben.id}

    assert (await ben.click(hers.card, "1 ")).in_time
    form = await ben.modal("Token")
    with pytest.raises(AssertionError, match="is required"):
        await ben.submit(form)
    assert (await ben.submit(form, {"Token": "bad"})).errors == {"Token": "Too short"}
    assert (await ben.submit(form, {"Tok": "good"})).response_action == "update"
    await ben.modal("1 ticked")

    await ben.click(hers.card, "Disagree")
    await ben.private_note("You said no")
    await ana.command("help")
    assert [note.text for note in ana.notes] == ["Try dev"]
    await ana.click(await ana.open_home(), "Add")
    assert (await ana.modal()).inputs == ["Token", "Options"]
    await ben.shortcut(hers.card)
    await ben.modal("Options")


async def test_mentions_come_twice_own_posts_echo_and_retries_repeat(heard, slack, ana):
    thread = await ana.start("dev")
    said = await ana.say(thread, f"{slack.mention} a < b")
    await slack.redeliver(said)
    await ana.say(thread, "lost", deliver=False)
    await eventually(lambda: len(heard) == 4)
    assert sorted(e["type"] for e in heard if e["ts"] == said.ts) == ["app_mention", "message", "message"]
    assert [e["ts"] for e in heard if "bot_id" in e] == [thread.ts]
    with pytest.raises(AssertionError, match="Ana: lost"):
        await thread.wait_for("never said", timeout=0.01)


def test_typed_text_is_encoded_as_slack_encodes_it():
    assert encode("a<b & <@U1> https://x.test/?a=1&b=2. git@github.com:acme/shop.git") == (
        "a&lt;b &amp; <@U1> <https://x.test/?a=1&amp;b=2>. <mailto:git@github.com|git@github.com>:acme/shop.git"
    )


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"text": "x", "colour": "red"}, "invalid_arguments"),
        ({"text": "x", "channel": ""}, "invalid_arguments"),
        ({"text": "x", "channel": "C404"}, "channel_not_found"),
        ({"text": "x", "thread_ts": "1.000000"}, "thread_not_found"),
        ({"text": ""}, "no_text"),
        ({"text": "x", "metadata": {"event_type": "a.b", "event_payload": {}}}, "invalid_metadata_format"),
        ({"blocks": [section("x")] * 51}, "invalid_blocks"),
        ({"blocks": [section("x" * 3001)]}, "invalid_blocks"),
        ({"blocks": [section("")]}, "invalid_blocks"),
        ({"blocks": [{"type": "sektion"}]}, "invalid_blocks"),
        ({"blocks": [actions()]}, "invalid_blocks"),
        ({"blocks": [actions(button("x" * 76))]}, "invalid_blocks"),
        ({"blocks": [actions(button("a"), button("b"))]}, "invalid_blocks"),
        ({"blocks": [{"type": "markdown", "text": "x" * 6001}] * 2}, "invalid_blocks"),
    ],
)
async def test_a_bad_post_is_refused(slack, client, arguments, error):
    await refused(slack, client.api_call("chat.postMessage", json={"channel": slack.general.id, **arguments}), error)
    assert not slack.general.messages


async def test_tokens_scopes_and_membership(slack, client):
    assert "chat:write" in (await client.auth_test()).headers["x-oauth-scopes"]
    await refused(slack, client.auth_test(token="xoxb-wrong"), "invalid_auth")
    await refused(slack, client.apps_connections_open(app_token=slack.bot_token), "not_allowed_token_type")
    await refused(slack, client.chat_postMessage(channel=slack.unjoined.id, text="x"), "not_in_channel", False)
    hidden = slack.add_channel("hidden", private=True, with_bot=False)
    await refused(slack, client.conversations_info(channel=hidden.id), "channel_not_found", False)
    seen = await client.users_conversations(user=slack.ben.id, types="public_channel,private_channel")
    assert [channel["name"] for channel in seen["channels"]] == ["general", "partners", "random"]
    slack.scopes -= {"users:read", "groups:history"}
    await refused(slack, client.users_info(user=slack.ana.id), "missing_scope")
    await refused(slack, client.conversations_history(channel=slack.private.id), "missing_scope")


async def test_triggers_and_response_urls_run_out(slack, client, ana):
    async def trigger():
        return (await ana.command()).payload["trigger_id"]

    await client.views_open(trigger_id=(used := await trigger()), view=FORM)
    await refused(slack, client.views_push(trigger_id=used, view=FORM), "exchanged_trigger_id")
    await refused(slack, client.views_open(trigger_id="made.up", view=FORM), "invalid_trigger_id")
    for view in (modal({"type": "markdown", "text": "x"}), modal(section("x"), title="x" * 25)):
        await refused(slack, client.views_open(trigger_id=await trigger(), view=view), "invalid_blocks")
    slack.trigger_life = 0
    await refused(slack, client.views_open(trigger_id=await trigger(), view=FORM), "expired_trigger_id")

    url = (await ana.command()).payload["response_url"]
    async with aiohttp.ClientSession() as http:
        assert [(await http.post(url, json={"text": "x"})).status for _ in range(6)] == [200] * 5 + [404]
    assert "five times" in slack.violations.pop()


async def test_replies_are_paged_and_hide_metadata_unless_asked(slack, client, ana):
    thread, slack.page_size = (await ana.say(slack.general, "top")).thread, 2
    for n in range(4):
        tag = {"event_type": "post", "event_payload": {"n": n}}
        await client.chat_postMessage(channel=slack.general.id, thread_ts=thread.ts, text=str(n), metadata=tag)
    where = {"channel": slack.general.id, "ts": thread.ts}
    pages = await client.conversations_replies(**where, oldest=thread.messages[1].ts)
    assert [[m["text"] for m in page["messages"]] async for page in pages] == [["top", "1", "2"], ["top", "3"]]
    assert "event_payload" not in (await client.conversations_replies(**where))["messages"][1]["metadata"]
    full = await client.conversations_replies(**where, include_all_metadata=True)
    assert full["messages"][1]["metadata"]["event_payload"] == {"n": 0}
    assert (await client.conversations_history(channel=slack.general.id))["messages"][0]["reply_count"] == 4


async def test_a_stream_grows_and_dies_and_an_edit_leaves_stale_copies(slack, client, ana):
    thread = (await ana.say(slack.general, "top")).thread
    start = {"channel": slack.general.id, "thread_ts": thread.ts, "recipient_team_id": slack.team_id}
    await refused(slack, client.chat_startStream(**start), "missing_recipient_user_id")
    started = await client.chat_startStream(**start, recipient_user_id=ana.id, markdown_text="One")
    where = {"channel": slack.general.id, "ts": started["ts"]}
    await client.chat_appendStream(**where, markdown_text=" two")
    early = await thread.wait_for("One two")
    chunks = [{"type": "markdown_text", "text": "x"}]
    await refused(slack, client.chat_appendStream(**where, chunks=chunks), "streaming_mode_mismatch")
    too_much = client.chat_appendStream(**where, markdown_text="x" * 11999)
    await refused(slack, too_much, "message_not_in_streaming_state", False)
    await refused(slack, client.chat_update(**where, text="x" * 4001), "msg_too_long")
    await client.chat_update(**where, text="Three")
    assert (early.text, early.now.text) == ("One two", "Three")
    await refused(slack, client.chat_delete(channel=slack.general.id, ts=thread.ts), "cant_delete_message")


async def test_files_go_up_and_come_down_only_with_the_token(slack, client, ana):
    said = await ana.say(slack.general, "see", files=[Attachment("a.txt", "A"), Attachment("b", "B", signed_out=True)])
    await client.files_upload_v2(channel=slack.general.id, thread_ts=said.ts, filename="adr.md", content="# Décision")
    assert (await said.thread.file(".md")).text == "# Décision"
    assert "# Décision" in slack.everything_sent()

    async def download(index, token):
        url = said.message.files[index]["url_private"]
        async with aiohttp.request("GET", url, headers={"Authorization": f"Bearer {token}"}) as response:
            assert response.status == 200
            return await response.text()

    assert await download(0, slack.bot_token) == "A"
    assert "Sign in" in await download(0, "none")
    assert "Sign in" in await download(1, slack.bot_token)


async def test_faults_of_the_web_api(slack, client, monkeypatch):
    def post(text):
        return client.chat_postMessage(channel=slack.general.id, text=text)

    slack.faults.fail("chat.postMessage", containing="failed")
    slack.faults.drop("chat.postMessage", containing="dropped")
    gate = slack.faults.hold("chat.postMessage", containing="held")
    with pytest.raises(SlackApiError):
        await post("failed")
    with pytest.raises(aiohttp.ClientError):
        await post("dropped")
    held = asyncio.create_task(post("held"))
    await gate.reached()
    assert [message.text for message in slack.general.messages] == ["dropped", "held"]
    assert not held.done()
    gate.release()
    await held

    slack.faults.real_rate_limits = True
    burst = await asyncio.gather(*(post("burst") for _ in range(6)), return_exceptions=True)
    assert [e.response.headers["Retry-After"] for e in burst if isinstance(e, SlackApiError)] == ["1"]

    monkeypatch.setattr("tests.fakes.slack.faults.IN_FLIGHT", 0)
    slack.faults.rate_limit("auth.test", 7)
    await refused(slack, client.auth_test(), "ratelimited", False)
    await refused(slack, client.auth_test(), "ratelimited", True)


async def test_sockets_share_the_events_and_a_dead_one_stays_open(slack, client, ana):
    url = (await client.apps_connections_open(app_token=slack.app_token))["url"]
    slack.delivery.ack_timeout = 0.01
    async with aiohttp.ClientSession() as http:
        sockets = [await http.ws_connect(url, autoping=False) for _ in range(2)]
        assert [(await ws.receive_json())["type"] for ws in sockets] == ["hello", "hello"]
        assert not any([(await ana.say(slack.general, "hi")).acked for _ in range(6)])
        assert [(await ws.receive_json())["type"] for ws in sockets] == ["events_api", "events_api"]
        fresh = await http.ws_connect(url, autoping=False)
        await fresh.receive_json()
        await fresh.ping()
        assert (await fresh.receive()).type == aiohttp.WSMsgType.PONG
        slack.deaden_sockets()
        await fresh.ping()
        with pytest.raises(TimeoutError):
            await fresh.receive(timeout=0.05)


async def test_the_floor_bot_relays_a_thread_and_can_be_killed(serve, slack, model, ana):
    server = await serve(command=[sys.executable, ROOT / "benchmarks/floor.py"], ready=lambda: slack.connections)
    model.always(lambda request: f"You said {request.last}")
    began = time.monotonic()
    thread = (await ana.say(slack.general, "hello")).thread
    assert (await thread.wait_for("You said hello")).at > began
    await server.kill()
    assert not (await ana.say(thread, "anyone?")).acked


def test_each_postgres_database_is_empty_and_survives_a_restart(postgres, postgres_url):
    import psycopg

    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 1")
    postgres.restart()
    for url, expected in ((postgres_url, "kept"), (postgres.new_database(), None)):
        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT to_regclass('kept')::text").fetchone() == (expected,)


def test_the_shop_is_a_committed_repository(repo):
    lines = git(repo, "show", "main:shop/catalog/views.py").splitlines()
    assert len(lines) > 60
    assert lines[40].startswith("def product_page")


def test_the_network_guard_passes_loopback_alone():
    passed, stopped, sock = [], [], SimpleNamespace(family=socket.AF_INET)
    connect = guard_connect(lambda _, address: passed.append(address[0]), stopped)
    connect(sock, ("127.0.0.1", 80))
    with pytest.raises(ConnectionRefusedError):
        connect(sock, ("192.0.2.1", 80))
    with pytest.raises(socket.gaierror):
        guard_lookup(passed.append, stopped)("host.invalid")
    assert (passed, stopped) == (["127.0.0.1"], ["192.0.2.1", "host.invalid"])
