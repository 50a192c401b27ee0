"""`check`, `decisions` and `mcp` in each kind of checkout that a developer has."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import mcp
import pytest
from mcp.types import ListRootsResult, Root

from tests.command_line import CODEPLOT, Shell
from tests.fakes.git_http import GitHttpServer
from tests.fakes.git_repos import ENVIRONMENT, commit, git, make_repository
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, GUARDED, OLD, RECORD, RECORD_TEXT
from tests.harness import ROOT

# The MCP library itself imports fcntl everywhere but on Windows, so it is loaded first.
WITHOUT_UNIX = """
import os, signal, sys
if sys.argv[1] == "mcp":
    import mcp.server.stdio
for name in "fcntl resource pwd grp termios tty pty syslog".split():
    sys.modules[name] = None
for name in "killpg setsid fork nice memfd_create sched_getaffinity O_DIRECTORY".split():
    delattr(os, name)
del signal.SIGALRM, signal.SIGHUP
from bot.cli import main
main()
"""


@asynccontextmanager
async def connect(folder, home, *options, roots=None, command=CODEPLOT, mode="auto"):
    """Yield a function that calls a tool of a server that was started in a folder. An error is returned as text."""

    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=root.as_uri()) for root in roots])

    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(ROOT)}
    server = mcp.StdioServerParameters(command=command[0], args=[*command[1:], "mcp", *options], cwd=folder, env=env)
    async with mcp.Client(server, mode=mode, list_roots_callback=None if roots is None else list_roots) as client:

        async def use(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert len(result.content[0].text) < 100_000
            return result.content[0].text if result.is_error else result.structured_content

        yield use


def make_checkout(kind, origin, folder):
    options = {
        "sparse": ["--sparse"],
        "blobless": ["--filter=blob:none"],
        "treeless": ["--filter=tree:0"],
        "sparse and blobless": ["--sparse", "--filter=blob:none"],
        "crlf": ["--config", "core.autocrlf=true"],
    }
    if kind == "worktree":
        git(origin, "worktree", "add", "--quiet", "--detach", folder)
    elif kind == "submodule":
        outer = make_repository(folder, {"README.md": "Outer\n"})
        git(outer, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", origin, "inner")
        return outer / "inner"
    else:
        git(origin, "clone", "--quiet", *options.get(kind, []), origin.as_uri(), folder)
    if "sparse" in kind:
        git(folder, "sparse-checkout", "set", "--sparse-index", "tools")
    return folder


@pytest.mark.parametrize(
    "kind", ["plain", "worktree", "sparse", "blobless", "treeless", "sparse and blobless", "submodule", "crlf"]
)
async def test_each_kind_of_checkout_gives_the_same_answers_from_a_subfolder(tmp_path, kind):
    origin = make_repository(tmp_path / "origin", GUARDED)
    git(origin, "config", "uploadpack.allowFilter", "true")
    commit(origin, {"shop/old.py": f"# Sessions.\n{OLD}", "shop/my carts.py": BREACH})
    shell = Shell(tmp_path / "home", make_checkout(kind, origin, tmp_path / "my shop") / "tools")

    ran = await shell.run("check", "--base", "HEAD^", "--format", "json")
    assert (ran.code, ran.err) == (0, "")
    assert [(each["path"], each["line"]) for each in json.loads(ran.out)] == [("shop/my carts.py", 3)]
    async with connect(shell.cwd, shell.home) as use:
        assert (await use("check_changes", base="HEAD^"))["breaches"] == json.loads(ran.out)
        applying = await use("decisions_for", path="shop/my carts.py")
        assert [each["guard"] for each in applying["guards"]] == ["redis-client"]
    [record] = json.loads((await shell.run("decisions", "--json")).out)
    assert (record["path"], record["status"], record["cites"]) == (RECORD, "accepted", ["shop/cache.py"])
    assert record["gist"] == "Only shop/cache.py talks to Redis. Ana and Ben decided this."


def test_a_hook_lets_a_merge_bring_in_the_other_parents_match(tmp_path):
    repo = make_repository(tmp_path / "shop", GUARDED | {GUARD: f"{GUARD_TEXT}level: error\n"})
    commit(repo, {"shop/ours.py": "pass\n"}, branch="work")
    commit(repo, {"shop/theirs.py": BREACH}, branch="main")
    git(repo, "worktree", "add", "--quiet", tmp_path / "work", "work")
    hook = repo / ".git/hooks/pre-merge-commit"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ncd shop && '{sys.executable}' -m bot check --staged --base HEAD\n")
    hook.chmod(0o755)
    env = ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
    ran = subprocess.run(["git", "merge", "main"], cwd=tmp_path / "work", env=env, capture_output=True, text=True)
    assert ran.returncode == 0 and "no breach" in ran.stderr.lower(), ran.stderr


async def test_the_commands_need_no_module_that_only_unix_has(tmp_path):
    repo = make_repository(tmp_path / "shop", GUARDED)
    command = [sys.executable, "-c", WITHOUT_UNIX]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}

    def run(*arguments):
        ran = subprocess.run([*command, *arguments], cwd=repo, env=env, capture_output=True, text=True)
        assert "Traceback" not in ran.stderr, ran.stderr
        return ran.stdout + ran.stderr

    assert "shop/old.py:5" in run("check")
    assert RECORD in run("decisions", "search", "redis")
    assert "no decision record “9”" in run("decisions", "show", "9")
    with GitHttpServer() as host:
        assert "Reach Redis" in run("decisions", "--repo", host.add("acme/shop", GUARDED))
    async with connect(repo, tmp_path, command=command) as use:
        assert (await use("check_changes"))["guards_checked"] == 1
        assert (await use("decisions_for", path="shop/cache.py"))["decisions"][0]["path"] == RECORD


@pytest.mark.parametrize("place", ["shop/.claude/worktrees/task", "a task"])
async def test_the_server_follows_the_agent_into_a_worktree(tmp_path, place):
    repo = make_repository(tmp_path / "shop", {"shop/views.py": "pass\n"})
    work = tmp_path / place
    git(repo, "worktree", "add", "--quiet", "-b", "task", work)
    commit(work, GUARDED)
    (work / "shop/carts.py").write_text(BREACH)
    async with connect(repo, tmp_path) as use:
        for unsure in (await use("decisions_for", path="shop/carts.py"), await use("check_changes")):
            assert str(work) in unsure["worktrees"]
        assert (await use("decisions_for", path=str(work / "shop/new/file.py")))["guards"]
        assert [each["path"] for each in (await use("check_changes"))["breaches"]] == ["shop/carts.py"]
        assert "timeouts" in (await use("read_decision", id=1))["text"]
        assert (await use("list_decisions", folder=str(repo)))["total"] == 0
        if work.is_relative_to(repo):
            assert (await use("decisions_for", path=".claude/worktrees/task/shop/carts.py"))["guards"]
    async with connect(repo, tmp_path, "--repo", str(repo), roots=[work]) as use:
        assert (await use("check_changes"))["breaches"]
        other = make_repository(tmp_path / "other")
        assert "--repo" in await use("decisions_for", path=str(other / "a.py"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_server_in_the_home_folder_reads_the_repository_of_a_path_or_a_root(tmp_path, mode):
    repo = make_repository(tmp_path / "my shop", GUARDED)
    roots = []
    async with connect(tmp_path, tmp_path, roots=roots, mode=mode) as use:
        assert "--repo" in await use("list_decisions")
        assert "--repo" in await use("decisions_for", path="shop/cache.py")
        assert "--repo" in await use("decisions_for", path=str(tmp_path / "notes.txt"))
        assert (await use("decisions_for", path=str(repo / "shop/views.py")))["guards"]
        assert (await use("list_decisions"))["total"] == 1
        billing = make_repository(tmp_path / "my billing", {"docs/adr/0007-seven.md": RECORD_TEXT})
        roots += [tmp_path, billing / "docs"]
        assert (await use("list_decisions"))["decisions"][0]["number"] == 7
        if mode == "legacy":
            roots.append(None)  # The client now answers the request for its roots with an error.
            assert (await use("list_decisions", folder=str(repo)))["total"] == 1


async def test_a_file_of_a_submodule_gets_the_decisions_of_both_repositories(tmp_path):
    inner = make_checkout("submodule", make_repository(tmp_path / "origin", GUARDED), tmp_path / "outer")
    commit(inner.parent, {"docs/adr/0007-pin.md": "# 7. Pin it\n\n## Decision\n\nNobody edits `inner/`.\n"})
    async with connect(inner.parent, tmp_path) as use:
        decisions = (await use("decisions_for", path="inner/shop/views.py"))["decisions"]
        assert [(each["number"], each.get("folder")) for each in decisions] == [(1, str(inner)), (7, None)]
        assert "timeouts" in (await use("read_decision", id=1, folder=str(inner)))["text"]
        assert (await use("list_decisions"))["decisions"][0]["number"] == 7


async def test_a_long_answer_comes_in_pages_that_leave_nothing_out(tmp_path):
    long = RECORD_TEXT + "".join(f'`shop/part/of/module{number}.py` "決定"\n' for number in range(6000))
    wordy = RECORD_TEXT.replace("Ana and Ben decided this.", "It is so for many reasons. " * 20)
    records = {f"docs/adr/{number:04}-cache.md": wordy for number in range(2, 231)}
    repo = make_repository(tmp_path / "shop", GUARDED | records | {RECORD: long})
    async with connect(repo, tmp_path) as use:

        async def read_pages(tool, **arguments):
            pages = [await use(tool, **arguments)]
            while "more" in pages[-1]:
                pages.append(await use(tool, **arguments, page=len(pages) + 1))
            assert len(pages) == pages[0]["pages"] > 1
            return pages

        assert "".join(page["text"] for page in await read_pages("read_decision", id=1)) == long
        pages = await read_pages("decisions_for", path="shop/cache.py")
        assert sorted(each["number"] for page in pages for each in page["decisions"]) == list(range(1, 231))
        assert [len(page["decisions"]) for page in await read_pages("list_decisions")] == [200, 30]
        assert "There is no page 2" in await use("read_decision", id=2, page=2)
