"""The terminal saves a decision as an entry of a one-file log."""

import json

import pytest

from tests.command_line import Shell
from tests.fakes.model import call
from tests.harness import git, make_repo
from tests.scenarios.pull_requests.test_one_file_log import LOG, START
from tests.scenarios.terminal.test_terminal import ADR

UNCOMMITTED = "\n## D-002: Use Rust\n\n**Decision:** So.\n\n**Why:** Speed.\n"


@pytest.fixture
def shell(tmp_path, repo, model):
    make_repo(repo, {LOG: START})
    shell = Shell(tmp_path / "home", repo, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    yield shell
    shell.close()


async def list_entries(shell) -> list[tuple]:
    records = json.loads((await shell.run("decisions", "list", "--json")).out)
    return [(record["number"], record["title"], record["status"]) for record in records]


async def test_a_decision_joins_the_log_and_supersedes_an_entry(shell, model, repo):
    model.script(call("submit_adr", **ADR, supersedes="1"))
    ran = await shell.run("dev", "add a cache", stdin="approve\n")
    assert (ran.code, ran.err) == (0, "")
    assert git(repo, "status", "--porcelain").split() == ["M", LOG]
    assert "## D-002: Cache product pages\n" in (repo / LOG).read_text()
    first, second = await list_entries(shell)
    assert first == (1, "Use SQLite", "superseded") and second[:2] == (2, "Cache product pages")
    assert (await shell.run("decisions", "lint")).code == 0


async def test_an_entry_that_is_not_committed_keeps_its_words_and_its_number(shell, model, repo):
    (repo / LOG).write_text(START + UNCOMMITTED)
    model.script(call("submit_adr", **ADR))
    ran = await shell.run("dev", "add a cache", stdin="approve\n")
    assert (ran.code, ran.err) == (0, "")
    assert (repo / LOG).read_text().startswith(f"{START}{UNCOMMITTED}\n## D-003: Cache product pages\n"), ran.out
