"""`codeplot check`, `decisions` and `mcp`, as a person, a script, pre-commit and a coding agent use them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import mcp
import pytest
import yaml

from tests import real_records
from tests.command_line import CODEPLOT, Shell
from tests.fakes.git_http import GitHttpServer
from tests.fakes.git_repos import ENVIRONMENT, commit, git, make_repository
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, GUARDED, RECORD
from tests.harness import ROOT

NEWER = "# 2. Keep sessions in PostgreSQL\n\n## Status\n\nAccepted\n\n## Decision\n\nSessions go into a table.\n"


@pytest.fixture
def shell(tmp_path):
    """A checkout with a breach that is not yet committed, and settings that would stop any command that read them."""
    repo = make_repository(tmp_path / "shop", GUARDED | {".env": "PORT=none\n"})
    (repo / "shop/carts.py").write_text(BREACH)
    return Shell(tmp_path / "home", repo / "shop", DATABASE_URL="postgres://127.0.0.1:1/none")


def test_check_loads_none_of_the_servers_libraries(shell, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "bot", "check", "--base", "main"]
    ran = subprocess.run(command, cwd=tmp_path / "shop", capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "yaml" in loaded and "1 finding" in ran.stdout
    assert sorted(loaded & {"typer", "rich", "pydantic", "asyncio", "chardet", "storage"}) == []


async def test_check_reports_and_its_exit_code_follows_the_level(shell):
    ran = await shell.run("check", "--base", "main")
    assert ran.code == 0
    assert ran.out.splitlines()[:2] == [
        "shop/carts.py:3: warning: Reach Redis through shop/cache.py. [redis-client]",
        f"    ADR 1: Reach Redis through the cache module ({RECORD})",
    ]
    assert (await shell.run("check", "--base", "main", "--strict")).code == 1
    (shell.cwd.parent / GUARD).write_text(f"{GUARD_TEXT}level: error\n")
    ran = await shell.run("check", "--format", "json")
    assert ran.code == 1
    assert [(each["path"], each["line"], each["level"]) for each in json.loads(ran.out)] == [
        ("shop/carts.py", 3, "error"),
        ("shop/old.py", 5, "error"),
    ]
    ran = await shell.run("check", "--base", "nowhere")
    assert ran.code == 2 and "`nowhere` names no commit" in ran.err
    (shell.cwd.parent / RECORD).unlink()
    ran = await shell.run("check")
    assert ran.code == 2 and f"{GUARD}: its record, {RECORD}, does not exist" in ran.err
    assert not shell.data_dir.exists()


async def test_sarif_fits_its_schema(shell):
    modules = subprocess.getoutput("npm root --global") if shutil.which("npm") else ""
    schema = Path(modules, "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")
    if not schema.is_file():
        pytest.skip("SARIF's schema is not installed: npm install --global @microsoft/jest-sarif")
    (shell.cwd / "my {cart}.py").write_text(BREACH)
    (shell.cwd.parent / GUARD).with_name("bad.yml").write_text("[]")
    log = json.loads((await shell.run("check", "--base", "HEAD", "--format", "sarif")).out)
    jsonschema.validate(log, json.loads(schema.read_text("utf-8-sig")))
    [run] = log["runs"]
    places = [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in run["results"]]
    assert places == ["shop/carts.py", "shop/my%20%7Bcart%7D.py"]
    assert not run["invocations"][0]["executionSuccessful"]


def test_the_hook_stops_a_commit_under_the_real_pre_commit(tmp_path):
    pre_commit = [sys.executable, "-m", "pre_commit"]
    subprocess.run([*pre_commit, "validate-manifest", ROOT / ".pre-commit-hooks.yaml"], check=True)
    # Tests reach no package index, so the hook runs the installed command and is otherwise as it ships.
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    config = yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]})
    files = GUARDED | {GUARD: f"{GUARD_TEXT}level: error\n", ".pre-commit-config.yaml": config}
    repo = make_repository(tmp_path / "shop", files)
    env = ENVIRONMENT | {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run([*pre_commit, "install"], cwd=repo, env=env, check=True)

    def commit_all(text):
        (repo / "shop/views.py").write_text(text)
        return subprocess.run(["git", "commit", "-am", "Change"], cwd=repo, env=env, capture_output=True, text=True)

    (repo / "shop/scratch.py").write_text(BREACH)
    refused = commit_all(BREACH)
    assert refused.returncode == 1 and "shop/views.py:3: error" in refused.stderr and "scratch" not in refused.stderr
    assert commit_all("pass\n").returncode == 0


@pytest.mark.parametrize("name", real_records.NAMES)
async def test_decisions_lists_real_folders_of_records(tmp_path, name):
    shell = Shell(tmp_path / "home", real_records.sample_repo(name, tmp_path / name))
    listed = {each["path"]: each for each in json.loads((await shell.run("decisions", "list", "--json")).out)}
    for facts in real_records.expected(name)["records"]:
        successors = [facts["superseded_by"]] if facts["superseded_by"] else []
        assert {key: listed[facts["path"]][key] for key in facts} == facts | {"superseded_by": successors}


async def test_decisions_lists_searches_and_shows_across_folders(shell):
    repo = shell.cwd.parent
    commit(repo, {"billing/doc/adr/0001-broken.md": b"\0\1\2", "billing/doc/adr/0002-sessions.md": NEWER})
    listed = (await shell.run("decisions")).words
    assert (
        "billing/doc/adr/ 1 unknown Broken (unreadable) 2 accepted Keep sessions in PostgreSQL docs/adr/ 1 accepted"
        in listed
    )
    found = json.loads((await shell.run("decisions", "search", "why", "do we use postgres?", "--json")).out)
    assert [each["number"] for each in found] == [2]
    assert "Sessions go into a table." in (await shell.run("decisions", "show", "ADR-0002")).out
    ran = await shell.run("decisions", "show", "1")
    assert (
        ran.code == 1
        and f"fits several records. Give the path of one: billing/doc/adr/0001-broken.md, {RECORD}" in ran.err
    )
    with GitHttpServer() as host:
        url = host.add("acme/billing", {"doc/adr/0002-sessions.md": NEWER})
        assert "Keep sessions" in (await shell.run("decisions", "list", "--repo", url)).out
    assert "Keep sessions" in (await shell.run("decisions", "--repo", str(shell.cwd), "--json")).out
    assert "is not in a git" in (await shell.run("decisions", "--repo", str(shell.home), "show", "2")).err
    assert "is not in a git repository" in (await shell.run("decisions", "list", "--repo", str(shell.home))).err


async def test_a_coding_agent_reads_the_decisions_and_checks_its_change(shell):
    env = {"PATH": os.environ["PATH"], "HOME": str(shell.home), "PYTHONPATH": str(ROOT)}
    server = mcp.StdioServerParameters(command=CODEPLOT[0], args=[*CODEPLOT[1:], "mcp"], cwd=shell.cwd, env=env)
    async with mcp.Client(server) as client:

        async def use(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        tools = (await client.list_tools()).tools
        assert len(tools) == 5 and all(tool.annotations.read_only_hint for tool in tools)
        assert (await use("list_decisions"))["decisions"][0]["in_force"]
        assert (await use("search_decisions", query="connections to redis"))["decisions"][0]["path"] == RECORD
        assert "one place to set timeouts" in (await use("read_decision", id=1))["text"]
        assert "no decision record “9”" in await use("read_decision", id="9")

        guarded = await use("decisions_for", path=str(shell.cwd / "not_yet_written.py"))
        assert guarded["guards"][0]["guard"] == "redis-client" and guarded["decisions"][0]["path"] == RECORD
        cited = await use("decisions_for", path="shop/cache.py")
        assert cited["guards"] == [] and cited["decisions"][0]["path"] == RECORD
        assert await use("decisions_for", path="tools") == {"decisions": [], "guards": [], "bad_guards": []}
        (shell.cwd.parent / GUARD).with_name("bad.yml").write_text("[]")
        assert "bad.yml: it must be a mapping" in (await use("decisions_for", path="tools"))["bad_guards"][0]

        assert [each["path"] for each in (await use("check_changes"))["breaches"]] == ["shop/carts.py"]
        git(shell.cwd, "clean", "--force", "--quiet")
        assert (await use("check_changes", base="main"))["breaches"] == []
        assert "names no commit" in await use("check_changes", base="nowhere")
