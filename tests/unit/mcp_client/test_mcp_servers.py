import asyncio
import contextlib
import json
import re
import socket
import sys

import psutil
import pytest
from aiohttp import web

from bot.errors import Problem
from bot.mcp_client.config import ServerConfig, read_mcp_config
from bot.mcp_client.servers import McpServers
from tests.fakes.loopback import free_port, listen
from tests.harness import ROOT, eventually

SERVER = str(ROOT / "tests/fakes/mcp_server.py")
CLEAN = """{
  "mcpServers": {
    "tickets": {"command": "tickets", "args": ["--port", 80, "a//b, ]"], "env": {"API_KEY": "${KEY}", "BY": "Zoë"}},
    "wiki": {"url": "https://wiki.test/${AREA:-mcp}", "headers": {"Authorization": "Bearer hunter22"}},
    "old": {"command": "${UNSET}", "disabled": true}
  }
}
"""


def read(tmp_path, content):
    (tmp_path / "mcp.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_mcp_config(tmp_path / "mcp.json", {"KEY": "opensesame"})


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\u00a0 ").replace("Bearer ", "Bearer\u00a0"),
        f"```json\n{CLEAN}```",
        CLEAN.replace("true}", 'true,}, // "gone"\n /* for\nnow */'),
        CLEAN.replace("mcpServers", "servers"),
    ],
    ids=["clean", "bom", "utf-16", "cp1252", "crlf", "no-break spaces", "fenced", "comments and commas", "vs code"],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, content):
    config = read(tmp_path, content)
    assert config == {
        "tickets": ServerConfig(
            "stdio", "tickets", ("--port", "80", "a//b, ]"), {"API_KEY": "opensesame", "BY": "Zoë"}
        ),
        "wiki": ServerConfig("http", url="https://wiki.test/mcp", headers={"Authorization": "Bearer hunter22"}),
    }
    assert McpServers(config).secrets == ["Bearer hunter22", "hunter22", "opensesame"]
    assert "hunter22" not in repr(config)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"Bearer hunter22"', "Bearer hunter22", "line 4, column"),
        ('"Bearer hunter22"', '["hunter22"]', "wiki.headers.Authorization must be text"),
        ("${KEY}", "${NONE}", "tickets.env.API_KEY uses ${NONE}"),
        ('"url"', '"command": "x", "url"', "wiki needs either"),
        ('"url"', '"type": "hunter22", "url"', "wiki.type must be"),
        ("https://", "hunter22://", "wiki.url must be"),
        ('"old"', '"wiki"', '"wiki" twice'),
        ("true", '"hunter22"', "old.disabled must be"),
        ("mcpServers", "mcp", 'needs an "mcpServers" object'),
    ],
)
def test_an_error_names_the_place_and_no_value(tmp_path, old, new, complaint):
    with pytest.raises(Problem, match=re.escape(complaint)) as caught:
        read(tmp_path, CLEAN.replace(old, new))
    assert "hunter22" not in str(caught.value)


def stdio(*args, **env):
    return ServerConfig("stdio", sys.executable, args or (SERVER,), env)


@contextlib.asynccontextmanager
async def started(config, **options):
    servers = McpServers(config, **options)
    await servers.start()
    try:
        yield servers
    finally:
        await servers.close()


async def about(servers):
    text, failed = await servers.call_tool("mcp__t__about", {})
    assert not failed, text
    return json.loads(text)


async def test_a_server_works_beside_broken_ones_and_sees_only_its_own_environment(monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-ours")
    config = {
        "t": stdio(TICKETS_KEY="opensesame"),
        "missing": ServerConfig("stdio", "no-such-program"),
        "dying": stdio("-c", "import os, sys; sys.exit('bad key ' + os.environ['KEY'])", KEY="opensesame"),
        "offline": ServerConfig("http", url=f"http://127.0.0.1:{free_port()}/mcp"),
    }
    async with started(config) as servers:
        assert set(servers.failures) == {"missing", "dying", "offline"}
        assert "bad key [redacted]" in servers.failures["dying"]
        assert [(tool.name.removeprefix("mcp__t__"), tool.read_only, tool.destructive) for tool in servers.tools] == [
            ("about", None, None),
            ("crash", None, None),
            ("hang", None, None),
            ("read_ticket", True, None),
            ("tickets_delete", False, True),
        ]
        assert await servers.call_tool("mcp__t__tickets_delete", {"number": 7}) == ("Deleted ticket 7", False)
        assert (await servers.call_tool("mcp__t__read_ticket", {"number": "seven"}))[1]
        assert (await servers.call_tool("mcp__t__unknown", {}))[1]
        seen = await about(servers)
        assert seen["env"]["TICKETS_KEY"] == "opensesame"
        assert "SLACK_BOT_TOKEN" not in seen["env"]
    assert not psutil.pid_exists(seen["pid"])


async def test_a_hang_or_a_crash_fails_one_call_only():
    async with started({"t": stdio()}, call_timeout=1) as servers:
        first = (await about(servers))["pid"]
        assert "did not answer" in (await servers.call_tool("mcp__t__hang", {}))[0]
        assert (await about(servers))["pid"] == first
        text, failed = await servers.call_tool("mcp__t__crash", {})
        assert failed and "outcome is unknown" in text
        assert (await about(servers))["pid"] != first


async def test_a_server_that_never_speaks_is_given_up():
    async with started({"mute": stdio("-c", "import sys; sys.stdin.read()")}, start_timeout=0.2) as servers:
        assert "did not start within" in servers.failures["mute"]


@contextlib.asynccontextmanager
async def listening(transport, port):
    def accepts():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = await asyncio.create_subprocess_exec(sys.executable, SERVER, transport, str(port))
    try:
        await eventually(accepts)
        yield
    finally:
        process.kill()
        await process.wait()


async def test_an_http_server_gets_its_headers_and_is_found_again_after_a_restart():
    port = free_port()
    config = ServerConfig("http", url=f"http://127.0.0.1:{port}/mcp", headers={"X-Api-Key": "opensesame"})
    async with contextlib.AsyncExitStack() as stack:
        async with listening("streamable-http", port):
            servers = await stack.enter_async_context(started({"t": config, "long name " * 7: config}))
            assert (await about(servers))["headers"]["x-api-key"] == "opensesame"
        names = {tool.name for tool in servers.tools}
        assert len(names) == 10 and all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
        assert "Nothing was run" in (await servers.call_tool("mcp__t__about", {}))[0]
        async with listening("streamable-http", port):
            await about(servers)
            assert not servers.failures


async def test_an_http_server_that_refuses_is_named_with_its_status():
    async def refuse(_):
        return web.Response(status=401)

    app = web.Application()
    app.router.add_route("*", "/mcp", refuse)
    runner, url = await listen(app)
    try:
        async with started({"wiki": ServerConfig("http", url=f"{url}/mcp")}) as servers:
            assert "HTTP 401" in servers.failures["wiki"]
    finally:
        await runner.cleanup()


async def test_the_older_sse_transport():
    port = free_port()
    config = {"t": ServerConfig("sse", url=f"http://127.0.0.1:{port}/sse")}
    async with listening("sse", port), started(config) as servers:
        assert "Ticket 3" in (await servers.call_tool("mcp__t__read_ticket", {"number": 3}))[0]


async def test_an_sse_server_is_reached_through_the_proxy_and_a_local_one_is_told_of_it(network):
    port = free_port()
    config = ServerConfig(
        "sse",
        url=network.publish("tickets.test", f"http://127.0.0.1:{port}") + "/sse",
        headers={"X-Api-Key": "opensesame"},
    )
    async with listening("sse", port), started({"t": config}) as servers:
        assert (await about(servers))["headers"]["x-api-key"] == "opensesame"
    assert set(network.asked) == {"tickets.test"}
    async with started({"t": stdio()}) as servers:
        assert network.settings.items() <= (await about(servers))["env"].items()
