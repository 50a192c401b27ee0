"""Plant tokens, take every path that could spill one, and search everywhere."""

import base64
import contextlib
import json
import os
import shutil
import sys
from urllib.parse import quote, quote_plus

import aiohttp
import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes.model import call, text
from tests.harness import ROOT, files_in
from tests.scenarios.steps import adr, agreeable, finish, planned, supply, write

TYPED = "ghp_" + "t9Yq" * 9
WRONG = "wrong/Secret+7733=value"
API_KEY = "api/Secret+9054=value"
MCP_KEY = "mcp/Secret+1166=value"


def forms_of(secret):
    yield from (secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], secret.encode().hex())
    for lead in range(3):  # Inside `user:token`, it can start at any alignment.
        yield base64.b64encode(bytes(lead) + secret.encode()).decode()[4:-4]


def spills(places, secrets):
    return [
        (name, form) for name, data in places.items() for s in secrets for form in forms_of(s) if form.encode() in data
    ]


def test_the_search_can_find_a_spill():
    header = base64.b64encode(f"x-access-token:{WRONG}".encode())
    assert spills({"log": b"Authorization: Basic " + header}, [WRONG]) and not spills({"log": b"clean"}, [WRONG])


@pytest.fixture
async def api():
    """It wants a key, and then quotes it."""

    async def page(request):
        header = request.headers.get("Authorization", "")
        return web.Response(status=200 if API_KEY in header else 401, text=f"You sent {header}, or {quote(header)}")

    app = web.Application()
    app.router.add_get("/page", page)
    async with TestServer(app) as server:
        yield f"127.0.0.1:{server.port}"


async def test_no_token_is_found_anywhere(serve_for_host, database_url, host, api, slack, model, ana, ben, tmp_path):
    shims = tmp_path / "shims"
    shims.mkdir()
    (shims / "git").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/arguments\nexec {shutil.which("git")} "$@"\n')
    (shims / "git").chmod(0o755)
    tickets = {
        "command": sys.executable,
        "args": [str(ROOT / "tests/fakes/mcp_server.py")],
        "env": {"API_KEY": MCP_KEY},
    }
    config = shims / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"tickets": tickets}}))
    bot = await serve_for_host(
        mode="http",
        process=True,
        DATABASE_URL=database_url,
        PATH=f"{shims}:{os.environ['PATH']}",
        CODEPLOT_LOG_LEVEL="debug",
        CODEPLOT_AUTONOMY=10,
        CODEPLOT_FETCH_HOSTS=api,
        CODEPLOT_MCP_CONFIG=config,
    )
    seen = []

    def look_at_children(_):
        for child in psutil.Process(bot.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                seen.extend(child.cmdline())

    host.on_request = look_at_children

    # An interview: a wrong token, a host that quotes the header in an error, typed tokens, and a push.
    model.script(text("Noted."), adr(), role="Architect")
    thread = await ana.start(f"dev {host.shop}")
    await supply(ben, await thread.wait_for("I need access"), WRONG)
    again = await thread.wait_for("was rejected")
    host.echo_authorization = True
    await supply(ben, again, host.token)
    failure = await thread.wait_for("Retry")
    host.echo_authorization = False
    await ana.click(failure, "Retry")
    await thread.wait_for("I have read")
    await ben.say(thread, f"Use {TYPED} or {host.token} for the cache", files={"ci.env": f"TOKEN={TYPED}"})
    await ben.private_note("delete it and rotate")
    await thread.wait_for("Noted.")
    await ana.say(thread, "draft")
    await ana.click(await thread.wait_for("ADR 1"), "Publish")
    await thread.wait_for("🚀")
    await ben.command(f"credentials add {TYPED}")
    await ben.command(f"dev https://ben:{TYPED}@github.com/acme/shop do it")

    payload = json.dumps({"type": "view_submission", "user": {"id": ben.id}, "view": {"state": WRONG + TYPED}})
    headers = {"X-Slack-Request-Timestamp": "1", "X-Slack-Signature": "v0=bad"}
    async with aiohttp.request("POST", f"{bot.url}/slack/events", data={"payload": payload}, headers=headers) as answer:
        assert answer.status == 401

    # A run, in which each tool that could meet a token does.
    agreeable(model)
    model.script(
        planned() + call("git_clone", url=host.shop),
        call("web_fetch", url=f"http://{api}/page"),
        call("mcp__tickets__about"),
        call("run_command", command="env; cat /proc/*/environ /proc/*/cmdline; grep -r . .git /etc 2>&1 | head -50"),
        write(content=f"{host.token}\n") + call("read_file", path="notes.txt") + call("search_code", pattern="Secret"),
        call("edit_file", path="README.md", old="Shop", new=API_KEY) + call("delete_file", path="notes.txt"),
        call("remember", fact=f"The key is {API_KEY}") + call("recall", query="key") + call("list_files"),
        call("spawn_agent", role="investigator", task=f"Look for {host.token}"),
        finish(f"The key was {API_KEY}"),
        role="Forge",
    )
    model.script(finish(f"Found {API_KEY}"), role="Investigator")
    run = await ana.start(f"run {host.shop} read http://{api}/page")
    await supply(ben, await run.wait_for("I need access to fetch"), API_KEY)
    await ana.click(await run.wait_for("Approval needed"), "Approve")
    await run.wait_for("Done: success", timeout=60)
    assert any("You sent Bearer [redacted]" in request.last for request in model.requests)

    places = {str(file): content for file, content in files_in(bot.data_dir).items()}
    await bot.stop()
    places |= {
        "log": bot.log.encode(),
        "Slack": slack.everything_sent().encode(),
        "model": json.dumps([request.body for request in model.requests]).encode(),
        "arguments": (tmp_path / "arguments").read_bytes() + " ".join(seen).encode(),
    }
    if database_url:
        places["database"] = dump(database_url)
    assert b"ls-remote" in places["arguments"] and any("git-remote-http" in word for word in seen)
    assert spills(places, [host.token, WRONG, TYPED, API_KEY, MCP_KEY, slack.bot_token, model.api_key]) == []


def dump(url):
    import psycopg

    with psycopg.connect(url) as db:
        tables = db.execute("SELECT schemaname, tablename FROM pg_tables WHERE schemaname NOT LIKE '%\\_%'").fetchall()
        rows = [db.execute(f'SELECT * FROM "{schema}"."{table}"').fetchall() for schema, table in tables]
    assert "Cache product pages" in repr(rows)
    return repr(rows).encode()
