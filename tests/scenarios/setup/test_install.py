"""Codeplot as people get it: installed into a fresh environment, and run outside the checkout."""

import asyncio
import json
import os
import shutil
import subprocess

import mcp
import pytest

from tests.fakes.git_repos import make_repository
from tests.fakes.model import call
from tests.guard_samples import BREACH, GUARDED, RECORD
from tests.harness import ROOT, git
from tests.scenarios.decisions.test_survey import offer
from tests.scenarios.steps import adr, question

pytestmark = [
    pytest.mark.skipif(
        "1" not in (os.environ.get("CODEPLOT_CI"), os.environ.get("TEST_INSTALL")),
        reason="it needs the package index; set TEST_INSTALL=1 to run it",
    ),
    pytest.mark.timeout(600),
]
PYTHON = os.environ.get("TEST_INSTALL_PYTHON", "3.11")
# Taken now, since each test is stripped of the proxy that the index may be behind.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")}


def uv(*arguments, cwd):
    ran = subprocess.run(["uv", *map(str, arguments)], cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.fixture
def clone(tmp_path):
    """The checkout as it is now, committed in a repository of its own."""
    folder = tmp_path / "clone"
    for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Codeplot")
    return folder


def read_installed_files(environment):
    """Codeplot's own files, by their path, without the notes on where they came from."""
    [record] = environment.glob("lib/*/site-packages/codeplot*.dist-info/RECORD")
    packages = record.parent.parent
    names = [line.partition(",")[0] for line in record.read_text().splitlines()]
    return {name: (packages / name).read_bytes() for name in names if ".dist-info/" not in name}


@pytest.fixture
def codeplot(clone, tmp_path):
    """The program from a wheel. A git URL must install the very same files."""
    environment = tmp_path / "environment"
    install = ["pip", "install", "--python", environment, "--constraints", ROOT / "constraints.txt"]
    uv("venv", "--python", PYTHON, environment, cwd=tmp_path)
    uv(*install, f"git+file://{clone}", cwd=tmp_path)
    from_git = read_installed_files(environment)
    uv("pip", "uninstall", "--python", environment, "codeplot-slack", cwd=tmp_path)
    uv("build", "--python", PYTHON, "--out-dir", tmp_path / "dist", cwd=clone)
    uv(*install, *(tmp_path / "dist").glob("*.whl"), cwd=tmp_path)
    assert "bot/app.py" in from_git and read_installed_files(environment) == from_git
    shutil.rmtree(clone)
    return str(environment / "bin" / "codeplot")


async def test_an_installed_codeplot_works_outside_the_checkout(codeplot, serve, tmp_path, model, ana, ben):
    manifest = subprocess.run([codeplot, "manifest"], cwd="/", capture_output=True, text=True, check=True)
    assert "/codeplot" in manifest.stdout
    model.script(question(), adr())
    server = await serve(command=[codeplot, "serve"])
    thread = await ana.start("dev add a cache")
    await ben.click(await thread.wait_for("Which reads should get faster first?"), "1 ")
    document = await thread.file("0001-cache-product-pages-in-redis.md")
    assert any("Product pages" in row and "Ben" in row for row in document.text.splitlines())

    await server.stop()
    assert server.process.returncode == 0
    terminal = subprocess.run(
        [codeplot, "pm"],
        cwd=server.folder,
        env=server.env | {"PATH": os.environ["PATH"]},
        input="",
        capture_output=True,
        text=True,
    )
    assert terminal.returncode == 0 and "--resume" in terminal.stdout, terminal.stderr

    project = make_repository(tmp_path / "project", GUARDED)
    (project / "shop/carts.py").write_text(BREACH)
    # As `uv tool install` leaves it: the environment's own programs are not on the PATH.
    env = server.env | {"PATH": os.defpath, "HOME": str(tmp_path), "LANG": "C.UTF-8", "CODEPLOT_REPO": ""}

    async def run(*arguments, typed=""):
        options = {"cwd": project, "env": env, "input": typed, "capture_output": True, "text": True}
        ran = await asyncio.to_thread(subprocess.run, [codeplot, *arguments], **options)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    assert "Reach Redis through the cache module" in await run("decisions", "list")
    breaches = json.loads(await run("check", "--base", "main", "--format", "json"))
    assert [each["path"] for each in breaches] == ["shop/carts.py"]
    model.script(call("answer", text="For the timeouts.", citations=["1"]), role="Guide")
    assert "For the timeouts." in await run("ask", "why one client?")
    read = {"tool_name": "Read", "tool_input": {"file_path": "shop/carts.py"}}
    event = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(project), **read}
    assert "Reach Redis through the cache module" in await run("hook", typed=json.dumps(event))
    model.script(offer(("Keep carts in Redis", git(project, "rev-parse", "HEAD"))), role="Surveyor")
    assert "Keep carts in Redis" in await run("survey")
    assert "<svg" in await run("stats", "--html")
    async with mcp.Client(mcp.StdioServerParameters(command=codeplot, args=["mcp"], cwd=project, env=env)) as client:
        assert (await client.call_tool("list_decisions", {})).structured_content["decisions"][0]["path"] == RECORD
        assert (await client.call_tool("check_changes", {})).structured_content["breaches"]
