import asyncio
import uuid

import psutil
import pytest

from bot.errors import Problem
from bot.tools.drivers.sandbox import OUTPUT_LIMIT, CommandResult, probe
from tests.harness import eventually


@pytest.fixture
def tree(tmp_path):
    """A checkout in a data folder that lies under a mounted toolchain."""
    for name in ("bin/greet", "data/key", "data/mine/a.txt", "data/mine/.git/config", "../elsewhere.txt"):
        path = (tmp_path / "tools" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#!/bin/sh\necho hello\n")
        path.chmod(0o755)
    return tmp_path / "tools/data/mine"


@pytest.fixture
async def sandbox(tree):
    found = await probe("auto", [tree.parents[1]], [tree.parent])
    if isinstance(found, str):
        pytest.skip(f"This machine cannot run the sandbox: {found}")
    return found


def running(mark):
    return [process for process in psutil.process_iter(["cmdline"]) if (process.info["cmdline"] or [""])[0] == mark]


async def test_a_command_works_in_the_checkout_with_the_mounted_tools(sandbox, tree):
    result = await sandbox.run("pwd; greet > made.txt; echo oops >&2; exit 3", tree)
    assert result == CommandResult(3, "/workspace\noops\n", None)
    assert (tree / "made.txt").read_text() == "hello\n"


async def test_it_sees_no_secrets_no_network_and_no_other_files(sandbox, tree, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hunter22")
    assert "hunter22" not in (await sandbox.run("env; cat /proc/1/environ", tree)).output
    for path in (tree.parent / "key", tree, tmp_path / "elsewhere.txt", "/etc/passwd", "/home"):
        assert (await sandbox.run(f"test -e {path}", tree)).exit_code == 1, path
    assert (await sandbox.run("grep : /proc/net/dev | cut -d: -f1", tree)).output.split()[0] == "lo"
    assert len((await sandbox.run("cat /proc/net/route", tree)).output.splitlines()) <= 1
    assert (await sandbox.run("grep CapEff /proc/self/status", tree)).output.split()[1] == "0" * 16


async def test_only_a_writable_checkout_can_be_changed(sandbox, tree):
    for path, writable in (("a.txt", False), (".git/config", True), (tree.parents[1] / "bin/greet", True)):
        assert "Read-only" in (await sandbox.run(f"echo x >> {path}", tree, writable=writable)).output


async def test_output_is_limited(sandbox, tree):
    result = await sandbox.run("yes", tree)
    assert (result.ended_by, len(result.output)) == ("output", OUTPUT_LIMIT)


@pytest.mark.parametrize("ending", ["exit", "time", "cancel"])
async def test_nothing_outlives_a_command(sandbox, tree, ending):
    mark = f"sleeper-{uuid.uuid4().hex}"
    command = f"echo begun; setsid bash -c 'exec -a {mark} sleep 60' & until test -e done; do sleep 0.02; done"
    task = asyncio.create_task(sandbox.run(command, tree, timeout=1.5 if ending == "time" else 60))
    await eventually(lambda: running(mark))
    if ending == "cancel":
        task.cancel()
        await asyncio.wait([task])
    else:
        if ending == "exit":
            (tree / "done").touch()
        assert await task == CommandResult(*((0, "begun\n") if ending == "exit" else (137, "begun\n", "time")))
    await eventually(lambda: not running(mark))


async def test_bad_mounts_and_commands_are_named(sandbox, tree):
    for mount, complaint in ((tree / "none", "not a folder"), (tree, "must not see")):
        with pytest.raises(Problem, match=complaint):
            await probe("auto", [mount], [tree.parent])
    with pytest.raises(Problem, match="NUL"):
        await sandbox.run("echo \0", tree)


async def test_without_a_sandbox_the_reason_is_given(tmp_path, monkeypatch):
    assert "turned off" in await probe("off", [], [])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not installed" in await probe("auto", [], [])
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(Problem, match="no namespaces"):
        await probe("bubblewrap", [], [])
