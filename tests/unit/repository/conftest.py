import pytest

from bot.repository.clones.mirrors import Mirrors
from bot.repository.git.running import Auth
from bot.repository.repo import Repo
from tests.fakes.git_http import GitHttpServer
from tests.fakes.git_repos import make_repository


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def mirrors(data_dir):
    return Mirrors(data_dir)


@pytest.fixture
def server():
    with GitHttpServer() as server:
        yield server


@pytest.fixture
def snapshot_of(tmp_path, mirrors):
    async def snapshot_of(files, **address):
        path = make_repository(tmp_path / "my shop", files)
        return await mirrors.fetch_snapshot(Repo(url=str(path), **address), Auth())

    return snapshot_of


@pytest.fixture
def tripwire(tmp_path):
    """A program that must never run: running it makes `tripwire.ran` exist."""

    class Tripwire:
        program = tmp_path / "tripwire"
        ran = tmp_path / "tripwire-ran"

    Tripwire.program.write_text(f"#!/bin/sh\ntouch {Tripwire.ran}\n")
    Tripwire.program.chmod(0o755)
    return Tripwire
