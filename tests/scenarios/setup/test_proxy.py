"""The bot in its own process, where a real proxy and a private certificate authority are the only way to each fake."""

import json

import pytest
from aiohttp import web

from tests.fakes.loopback import free_port, listen
from tests.fakes.model import call, text
from tests.fakes.proxy import PASSWORD
from tests.scenarios.publishing_steps import QUICKLY, publish_a_record
from tests.unit.mcp_client.test_mcp_servers import listening


@pytest.fixture
def behind_proxy(network, slack, model):
    """The settings that reach Slack and the model through the proxy."""
    slack.url = network.publish("slack.test", slack.url)
    return {
        "SLACK_API_URL": f"{slack.url}/api/",
        "ANTHROPIC_BASE_URL": network.publish("model.test", model.url),
        **network.settings,
    }


async def test_socket_mode_the_model_git_and_the_hosts_api(serve, behind_proxy, network, github, slack, model, ana):
    github.origin = network.publish("git.test", github.origin)
    github.host = "git.test"
    github.clone_url = github.url(github.name)
    bot = await serve(process=True, **behind_proxy, **github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana)
    await thread.file(".md")
    github.comment("cy", "Why five minutes?")
    await thread.wait_for("Why five minutes?")
    assert set(network.asked) == {"slack.test", "model.test", "git.test"}
    assert PASSWORD not in bot.log + slack.everything_sent()


async def test_http_mode_files_web_fetch_and_mcp_servers(serve, behind_proxy, network, tmp_path, model, ana):
    async def show_page(_):
        return web.Response(text="Pages take two seconds.")

    app = web.Application()
    app.router.add_get("/slow", show_page)
    runner, url = await listen(app)
    page = network.publish("wiki.test", url) + "/slow"
    port = free_port()
    tickets = network.publish("tickets.test", f"http://127.0.0.1:{port}")
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"tickets": {"url": f"{tickets}/mcp"}}}))
    # As people often write them: no scheme, and the name that another library gives the certificates.
    behind_proxy |= {"HTTPS_PROXY": network.url.removeprefix("http://"), "HTTP_PROXY": None}
    behind_proxy |= {"SSL_CERT_FILE": None, "REQUESTS_CA_BUNDLE": network.certificate}
    more = {"CODEPLOT_MCP_CONFIG": tmp_path / "mcp.json", "CODEPLOT_FETCH_HOSTS": "wiki.test"}
    async with listening("streamable-http", port):
        await serve("http", process=True, **behind_proxy, **more)
        model.script(call("read_link", url=page) + call("mcp__tickets__read_ticket", number=4), text("I read both."))
        thread = await ana.start(f"dev see {page}")
        await thread.wait_for("I read both.")
    await runner.cleanup()
    fetched, ticket = model.requests[-1].results
    assert "two seconds" in str(fetched) and "product pages are slow" in str(ticket)
    model.script(text("Noted."))
    await ana.say(thread, "See this", files={"notes.txt": "The cache holds 2 GB."})
    await thread.wait_for("Noted.")
    assert "holds 2 GB" in model.requests[-1].text
    assert set(network.asked) == {"slack.test", "model.test", "wiki.test", "tickets.test"}


async def test_no_proxy_sends_slack_the_model_git_and_the_api_past_the_proxy(serve, network, github, model, ana):
    await serve(process=True, **network.settings, **github.settings, NO_PROXY="*.corp.test, 127.0.0.1, fd00::/8")
    await publish_a_record(github, model, ana)
    assert github.pulls and network.asked == []
