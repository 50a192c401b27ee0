import functools

import pytest

from bot.sandbox.bubblewrap import probe_sandbox
from tests.fakes.git_http import GitHttpServer
from tests.fakes.hosts.gitea import GiteaRepository, GiteaServer, find_gitea
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.hosts.gitlab import FakeGitLab
from tests.harness import SHOP


@pytest.fixture
def host():
    """A git host with the private repository acme/shop, at `host.shop`, which `host.token` opens."""
    with GitHttpServer() as server:
        server.shop = server.add("acme/shop", SHOP, private=True)
        server.token = "plain/Secret+4821=value"  # No pattern knows it, and each encoding changes it.
        server.tokens.add(server.token)
        yield server


def _strictly(fake):
    with fake:
        yield fake
    assert not fake.violations


@pytest.fixture
def github():
    yield from _strictly(FakeGitHub(SHOP))


@pytest.fixture
def gitlab():
    yield from _strictly(FakeGitLab(SHOP))


@pytest.fixture(scope="session")
def gitea_server():
    if not (program := find_gitea()):
        pytest.skip("Gitea is not installed")
    with GiteaServer(program) as server:
        yield server


@pytest.fixture
def gitea(gitea_server, tmp_path):
    return GiteaRepository(gitea_server, SHOP, tmp_path / "bens-clone")


@pytest.fixture
def serve_for_host(serve, host):
    return functools.partial(serve, CODEPLOT_ALLOWED_REPOS=host.origin)


@pytest.fixture
async def with_sandbox():
    if isinstance(reason := await probe_sandbox("auto", [], []), str):
        pytest.skip(reason)


@pytest.fixture
async def shell_bot(serve):
    """A bot in its own process, whose runs have a shell."""
    bot = await serve(process=True)
    if "Runs have no shell tool" in bot.log:
        pytest.skip("this machine cannot run the sandbox")
    return bot
