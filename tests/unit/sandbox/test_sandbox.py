import asyncio
import os
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from bot.errors import Problem
from bot.sandbox import limits
from bot.sandbox.bubblewrap import MAX_OUTPUT_BYTES, CommandResult, Provisions, probe_sandbox
from bot.sandbox.limits import GB, MB, read_machine_memory
from bot.workspace.command_reports import describe_command_end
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
    found = await probe_sandbox("auto", [tree.parents[1]], [tree.parent])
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
    for path in (tree.parent / "key", tree, tmp_path / "elsewhere.txt", "/etc/shadow", "/home"):
        assert (await sandbox.run(f"test -e {path}", tree)).exit_code == 1, path
    assert (await sandbox.run("grep : /proc/net/dev | cut -d: -f1", tree)).output.split()[0] == "lo"
    assert len((await sandbox.run("cat /proc/net/route", tree)).output.splitlines()) <= 1
    assert (await sandbox.run("grep CapEff /proc/self/status", tree)).output.split()[1] == "0" * 16


@pytest.mark.parametrize("name", ["etc/npmrc", "pip.conf", "etc/pip.conf"])
async def test_the_servers_own_registry_tokens_are_hidden(name, sandbox, tree):
    toolchain = tree.parents[1]
    (toolchain / "etc").mkdir()
    (toolchain / name).write_text("_authToken=hunter22\n")
    (toolchain / "etc/other").write_text("shown\n")
    output = (await sandbox.run(f"cat {toolchain / name} {toolchain}/etc/other", tree)).output
    assert "shown" in output and "hunter22" not in output
    assert {Path(prefix, name).resolve() for prefix in ("/usr", "/usr/local")} <= set(sandbox.hidden)


async def test_programs_find_localhost_and_their_user_and_no_other(sandbox, tree):
    result = await sandbox.run("getent hosts 127.0.0.1; id -un; id -gn; cut -d: -f1 /etc/passwd", tree)
    assert result.output.split() == ["127.0.0.1", "localhost", *["sandbox"] * 4]


@pytest.mark.skipif(not shutil.which("java", path="/usr/bin"), reason="the system has no Java")
async def test_the_systems_java_finds_its_settings(sandbox, tree):
    result = await sandbox.run('cat "$(dirname "$(realpath /usr/bin/java)")/../conf/security/java.security"', tree)
    assert result.exit_code == 0


async def test_python_is_told_to_leave_no_bytecode(sandbox, tree):
    assert (await sandbox.run("printenv PYTHONDONTWRITEBYTECODE", tree)).output == "1\n"


async def test_only_a_writable_checkout_can_be_changed(sandbox, tree):
    for path, writable in (("a.txt", False), (".git/config", True), (tree.parents[1] / "bin/greet", True)):
        assert "Read-only" in (await sandbox.run(f"echo x >> {path}", tree, writable=writable)).output


async def test_output_is_limited(sandbox, tree):
    result = await sandbox.run("yes", tree)
    assert (result.ended_by, len(result.output)) == ("output", MAX_OUTPUT_BYTES)


# Keeps 20 MB in a process of its own.
HOLD = "(head -c 20M /dev/zero; sleep 60) | tail -c 20M & "


@pytest.mark.parametrize(
    ("limit", "command", "said"),
    [
        ({"memory": 50 * MB}, f"{HOLD * 3} wait", "limit of 50 MB of memory"),
        ({"processes": 5}, "for n in 1 2 3 4 5 6; do (setsid sleep 60 &); done; sleep 60", "limit of 5 processes"),
        ({"file_size": MB}, "head -c 1M /dev/zero > fits && head -c 2M /dev/zero > big", "at most 1 MB"),
        ({"scratch": 4 * MB}, "head -c 5M /dev/zero > /tmp/big", "/tmp holds 4 MB"),
        ({"scratch": 4 * MB}, "head -c 2M /dev/zero > /dev/shm/big", "/dev/shm 1 MB"),
    ],
    ids=["memory", "processes", "file", "tmp", "shm"],
)
async def test_a_limit_that_is_hit_is_named(sandbox, tree, limit, command, said):
    if "scratch" in limit and not sandbox.bounds_scratch:
        pytest.skip("This bubblewrap cannot bound /tmp.")
    sandbox = replace(sandbox, limits=replace(sandbox.limits, **limit))
    result = await sandbox.run(command, tree)
    assert result.exit_code
    assert said in describe_command_end(result, sandbox.limits)


async def test_commands_share_one_memory_limit_and_the_largest_is_ended(sandbox, tree):
    sandbox = replace(sandbox, limits=replace(sandbox.limits, memory=80 * MB))
    small = asyncio.create_task(sandbox.run(f"{HOLD} until test -e done; do sleep 0.1; done", tree))
    large = await sandbox.run(f"{HOLD * 3} sleep 10", tree)
    (tree / "done").touch()
    assert (large.ended_by, (await small).exit_code, sandbox.limits.memory_in_use) == ("memory", 0, {})


async def test_a_command_is_ended_before_the_disk_is_full(sandbox, tree, monkeypatch):
    monkeypatch.setattr(limits, "_measure_free_disk", lambda folder: MB if (folder / "big").exists() else 9 * GB)
    assert (await sandbox.run("until test -e big; do sleep 0.3; touch big; done; sleep 60", tree)).ended_by == "disk"
    assert (await sandbox.run("sleep 0.3; rm big", tree)).exit_code == 0


async def test_address_space_is_free_and_the_kernel_would_kill_the_command_first(sandbox, tree):
    result = await sandbox.run("ulimit -v; ulimit -d; cat /proc/self/oom_score_adj; touch /dev/x 2>/dev/null", tree)
    assert result == CommandResult(1, f"unlimited\n{max(sandbox.limits.memory * 3 // 2, 1 << 30) // 1024}\n1000\n")


@pytest.mark.parametrize(
    ("line", "file"), [("0::/a/b", "a/memory.max"), ("4:memory:/docker/1", "memory/memory.limit_in_bytes")]
)
def test_a_containers_memory_counts_as_the_machines(tmp_path, line, file):
    for name, text in {"cgroup": f"1:cpu:/\n{line}\n", "a/b/memory.max": "max\n", file: f"{64 * MB}\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_machine_memory(tmp_path, tmp_path / "cgroup") == 64 * MB


@pytest.mark.parametrize("ending", ["exit", "time", "cancel"])
async def test_nothing_outlives_a_command(sandbox, tree, ending):
    mark = f"sleeper-{uuid.uuid4().hex}"
    command = f"echo begun; setsid bash -c 'exec -a {mark} sleep 60' & until test -e done; do sleep 0.02; done"
    task = asyncio.create_task(sandbox.run(command, tree, timeout=3 if ending == "time" else 60))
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
            await probe_sandbox("auto", [mount], [tree.parent])
    with pytest.raises(Problem, match="NUL"):
        await sandbox.run("echo \0", tree)


async def test_without_a_sandbox_the_reason_is_given(tmp_path, monkeypatch):
    assert "turned off" in await probe_sandbox("off", [], [])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not installed" in await probe_sandbox("auto", [], [])
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(Problem, match="no namespaces"):
        await probe_sandbox("bubblewrap", [], [])


async def test_a_command_that_spins_leaves_a_core_and_yields_the_others(sandbox, tree):
    cores, niceness = (await sandbox.run("nproc; nice", tree)).output.split()
    assert int(cores) == max(len(os.sched_getaffinity(0)) - 1, 1) and int(niceness) >= 5


async def test_an_allocation_that_is_quicker_than_the_watch_fails(sandbox, tree):
    small = replace(sandbox, limits=replace(sandbox.limits, memory=100 << 20))
    result = await small.run("python3 -c 'bytearray(2 << 30)'", tree)
    assert "MemoryError" in result.output and "100 MB of memory" in describe_command_end(result, small.limits)


async def test_nothing_is_mounted_through_a_link(sandbox, tree, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (tree / "web").symlink_to(elsewhere)
    result = await sandbox.run("true", tree, given=Provisions(folders={"web/node_modules": elsewhere}))
    assert result.exit_code == 0 and not list(elsewhere.iterdir())
