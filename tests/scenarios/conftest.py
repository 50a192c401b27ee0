import functools

import pytest

from tests.fakes.git_http import GitHttpServer
from tests.harness import SHOP


@pytest.fixture
def host():
    """A git host with the private repository acme/shop, at `host.shop`, which `host.token` opens."""
    with GitHttpServer() as server:
        server.shop = server.add("acme/shop", SHOP, private=True)
        server.token = "plain/Secret+4821=value"  # No pattern knows it, and each encoding changes it.
        server.tokens.add(server.token)
        yield server


@pytest.fixture
def serve_for_host(serve, host):
    return functools.partial(serve, CODEPLOT_ALLOWED_REPOS=host.origin)


@pytest.fixture
async def shell_bot(serve):
    """A bot in its own process, whose runs have a shell."""
    bot = await serve(process=True)
    if "Runs have no shell tool" in bot.log:
        pytest.skip("this machine cannot run the sandbox")
    return bot
