"""Fixtures for every test. tests/README.md shows them in use."""

import asyncio
import contextlib
import gc
import os
import socket
from unittest import mock
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from bot.network import load_tls_context
from tests.fakes.loopback import guard_connect, guard_lookup
from tests.fakes.model import FakeModel
from tests.fakes.postgres import Postgres, find_binaries
from tests.fakes.proxy import CompanyNetwork
from tests.fakes.slack import FakeSlack
from tests.forks import Forked
from tests.harness import SHOP, InProcess, Subprocess, environment, make_repo

ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)

IN_CI = os.environ.get("CODEPLOT_CI") == "1"
# CI can neither grant a kernel's namespaces nor ship other people's data, and installs no Java for one test.
EXCUSED_SKIPS = ("cannot run the sandbox", "reference data is absent", "has no Java")

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", max_examples=5000, deadline=None)
settings.load_profile("quick")


def fail_if_skipped(report):
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        reason = str(report.longrepr)
        if not any(excuse in reason for excuse in EXCUSED_SKIPS):
            report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """Keep the developer's settings out of each test, and the test off the network."""
    for name in list(os.environ):
        ours = name.startswith(("SLACK_", "ANTHROPIC_", "CODEPLOT_", "AWS_", "CLOUD", "GOOGLE_", "AZURE_")) or name in (
            "DATABASE_URL",
            "PORT",
        )
        if ours or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches" / uuid4().hex))
    refused = []
    monkeypatch.setattr(socket.socket, "connect", guard_connect(socket.socket.connect, refused))
    monkeypatch.setattr(socket.socket, "connect_ex", guard_connect(socket.socket.connect_ex, refused))
    monkeypatch.setattr(socket, "getaddrinfo", guard_lookup(socket.getaddrinfo, refused))
    with mock.patch.dict(os.environ):  # Reading the settings exports those about proxies.
        yield
    assert not refused, f"The test reached beyond loopback: {refused}"


@pytest.fixture
async def slack():
    async with FakeSlack() as fake:
        yield fake
    if fake.violations:
        pytest.fail("Slack would have refused:\n" + "\n".join(fake.violations), pytrace=False)


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake
    if fake.violations:
        pytest.fail("The model's API would have refused:\n" + "\n".join(fake.violations), pytrace=False)


@pytest.fixture
async def network(tmp_path, monkeypatch):
    """A real proxy and a private certificate authority, which this process is set to use."""
    async with CompanyNetwork(tmp_path) as company:
        for name, value in company.settings.items():
            monkeypatch.setenv(name, value)
        load_tls_context.cache_clear()
        yield company
    load_tls_context.cache_clear()


def person_fixture(name):
    return pytest.fixture(name=name)(lambda slack: getattr(slack, name))


ana, ben, cy, admin, guest, outsider = map(person_fixture, ("ana", "ben", "cy", "admin", "guest", "outsider"))


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "acme" / "shop", SHOP)


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    binaries = find_binaries()
    if not binaries:
        pytest.skip("PostgreSQL is not installed")
    with Postgres(binaries) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
async def serve(slack, model, repo, tmp_path):
    """Start a bot. `process` gives it its own, and `command` runs another program. Other keywords are settings."""
    servers = []

    async def start(mode="socket", process=False, command=None, ready=None, **overrides):
        folder = tmp_path / f"server-{len(servers) + 1}"
        # Replicas share a database and nothing else.
        data_dir = folder / "data" if overrides.get("DATABASE_URL") else tmp_path / "data"
        env = environment(slack, model, data_dir, repo, mode, **overrides)
        if command:
            server = Subprocess(slack, env, folder, command)
        elif process:
            server = Forked(slack, env, folder)
        else:
            server = InProcess(slack, env, folder)
        servers.append(server)
        return await server.start(ready)

    yield start
    async with contextlib.AsyncExitStack() as stack:
        for server in servers:
            if isinstance(server, Subprocess):
                stack.callback(lambda server=server: print(server.log))  # Shown when the test fails.
            stack.push_async_callback(server.stop)


@pytest.fixture
async def bot(serve):
    return await serve()


@pytest.fixture
def checks_on_a_thread(monkeypatch):
    """Spares a test that makes many checks the start of a process for each."""
    monkeypatch.setattr("bot.guards.cache.run_in_process", asyncio.to_thread)
