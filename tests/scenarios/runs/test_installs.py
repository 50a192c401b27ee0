"""Runs that install a project's dependencies with the real uv, pip and npm, and test it."""

import functools
import json
import shutil

import pytest

from tests.fakes.git_repos import git
from tests.fakes.model import call, text
from tests.fakes.projects import npm_project, pip_project, uv_project
from tests.fakes.registry import FakeRegistry
from tests.harness import make_repo
from tests.scenarios.steps import agreeable, finish, planned, supply, write

pytestmark = pytest.mark.usefixtures("with_sandbox")
TOKEN = "plain/Registry+4821=value"
PROJECTS = {
    "uv": (uv_project, "uv sync --frozen", "python -m unittest", "vat.py"),
    "pip": (pip_project, "pip install -r requirements.txt", "python -m unittest 2>&1 | tail -20", "vat.py"),
    "npm": (npm_project, "npm ci", "npm test", "vat.js"),
}


@pytest.fixture
async def registry():
    async with FakeRegistry() as fake:
        yield fake


@pytest.fixture
def forge(model):
    agreeable(model)
    return functools.partial(model.script, role="Forge")


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def install(command, **more):
    return call("install_dependencies", command=command, **more)


def command(words):
    return call("run_command", command=words)


def told(model, back=1):
    return model.requests_of("Forge")[-back].last


@pytest.mark.parametrize("installer", PROJECTS)
async def test_a_run_installs_sees_a_test_fail_mends_it_and_publishes(
    installer, registry, serve, forge, model, ana, tmp_path
):
    needs(installer)
    project, installing, testing, source = PROJECTS[installer]
    registry.speaks_json = installer != "pip"
    repo = make_repo(tmp_path / "till", project(registry))
    await serve(CODEPLOT_REPO=repo, **registry.settings)
    forge(
        planned() + install(installing) + command(testing),
        call("edit_file", path=source, old="19", new="20") + command(testing),
        call("finish", outcome="success", summary="VAT is 20%.", title="Raise VAT to 20%", branch="raise-vat"),
    )
    thread = await ana.start("run hey can u fix the thing w/ rounding pls")
    await ana.click(await thread.wait_for("Approval needed:** run", timeout=150), "Approve")
    second = await thread.wait_for("Approval needed:** edit")
    assert "Exit code 1" in told(model) and "2000" in told(model)
    assert "VAT = 20" in second.text and "# 2. run_command" in second.text
    await ana.click(second, "Approve")
    result = await thread.wait_for("Done: success")
    assert "Branch: raise-vat" in json.dumps(model.requests_of("Loom")[-1].body)
    assert "Tests: passed" in result.text and "1 file changed" in result.text
    assert len(thread.saying("Approved by Ana")) == 2
    await ana.click(result, "Publish")
    await thread.wait_for("published the branch codeplot/raise-vat-")
    branch = git(repo, "branch", "--list", "codeplot/*").strip()
    assert git(repo, "log", "-1", "--format=%s", branch).strip() == "Raise VAT to 20%"
    assert git(repo, "diff", "--name-only", "main", branch).split() == [source]


async def test_a_private_registry_asks_once_and_its_install_lasts_as_long_as_its_token(
    registry, serve, forge, model, slack, ana, ben, tmp_path
):
    needs("uv")
    registry.token = TOKEN
    repo = make_repo(tmp_path / "till", uv_project(registry))
    bot = await serve(CODEPLOT_REPO=repo, CODEPLOT_AUTONOMY=10, **registry.settings)
    use = command("python -c 'import cents; print(cents.to_cents(7))'")
    spoil = command("echo 'raise SystemExit(9)' > .venv/lib/*/site-packages/cents.py")
    forge(planned() + install("uv sync --frozen") + spoil + use, text("First."))
    thread = await ana.start("run try it")
    await supply(ben, await thread.wait_for("I need access to install packages", timeout=150), "wrong-token-1234")
    await supply(ben, await thread.wait_for("was rejected"), TOKEN)
    await thread.wait_for("First.")
    assert "Read-only file system" in told(model) and "700" in told(model)
    assert registry.file_requests and not any("Authorization" in each.headers for each in registry.file_requests)

    asked = len(registry.requests)
    helper = call("spawn_agent", role="investigator", task="Try it too")
    model.script(use, finish(), role="Investigator")
    forge(planned() + install("uv sync --frozen") + use + helper, text("Second."))
    await (await ana.start("run try it again")).wait_for("Second.")
    assert "installed before" in told(model) and "700" in told(model) and len(registry.requests) == asked
    assert "700" in model.requests_of("Investigator")[-1].last

    await bot.stop()  # It comes back as a replica that has nothing on its disk.
    for folder in ("installs", "checkouts", "histories"):
        shutil.rmtree(bot.data_dir / folder)
    await bot.start()
    forge(use, text("Third."))
    await ana.say(thread, "once more")
    await thread.wait_for("Third.")
    assert "700" in told(model) and len(registry.requests) > asked

    forge(planned() + install("uv sync --frozen"))
    await (await ana.start("run try it elsewhere", slack.private)).wait_for("I need access to install packages")
    await ben.command("credentials")
    await ben.click(await ben.private_note("API key"), "Revoke")
    await ben.private_note("Revoked")
    forge(planned() + install("uv sync --frozen"))
    await (await ana.start("run try it after that")).wait_for("I need access to install packages")
    assert TOKEN not in json.dumps([each.body for each in model.requests]) + bot.log


async def test_an_added_dependency_changes_the_lock_file_and_serves_no_other_session(
    registry, serve, forge, model, ana, tmp_path
):
    needs("uv")
    repo = make_repo(tmp_path / "till", uv_project(registry))
    registry.add_wheel("euros", {"euros.py": "SIGN = 'EUR'\n"})
    await serve(CODEPLOT_REPO=repo, CODEPLOT_AUTONOMY=10, **registry.settings)
    use = command("python -c 'import cents, euros; print(euros.SIGN)'")
    forge(planned() + install("uv add euros", keep_changes=True) + use, finish())
    thread = await ana.start("run add euros")
    assert "2 files changed" in (await thread.wait_for("Done: success", timeout=150)).text and "EUR" in told(model)
    diff = (await thread.file("changes.diff")).text
    assert f"{registry.files_url}/euros-1.0" in diff and "3128" not in diff

    forge(planned() + write() + install("uv sync --frozen"), text("Edited."))
    await (await ana.start("run edit first")).wait_for("Edited.")
    forge(planned() + install("uv sync --frozen") + install("uv pip install euros") + use, text("Unedited."))
    await (await ana.start("run edit nothing")).wait_for("Unedited.")
    assert "installed before" not in told(model) and "EUR" in told(model)


@pytest.mark.parametrize(
    ("files", "steps", "why"),
    [
        ({}, [install("uv pip install missing"), command("pytest")], "The install uv pip install missing failed"),
        ({}, [install("nopm install")], "nopm: command not found"),
        ({}, [install("npm install browser")], "browsers.test/big.zip was not downloaded"),
        ({}, [install("npm install quiet")], "may be incomplete: browsers.test/big.zip was not downloaded"),
        ({"go.mod": "module till\n"}, [], "no installer for a Go project"),
    ],
)
async def test_the_result_says_why_no_tests_ran(files, steps, why, registry, serve, forge, ana, tmp_path):
    needs("uv")
    download = "python3 -c 'import urllib.request as r; r.urlopen(\"https://browsers.test/big.zip\")'"
    registry.add_npm("browser", {}, scripts={"postinstall": download})
    registry.add_npm("quiet", {}, scripts={"postinstall": f"{download} || true"})
    repo = make_repo(tmp_path / "till", {"README.md": "Till\n", **files})
    await serve(CODEPLOT_REPO=repo, CODEPLOT_AUTONOMY=10, **registry.settings)
    forge(planned() + write(), *steps, finish())
    result = await (await ana.start("run mend it")).wait_for("Done: success", timeout=150)
    assert "Tests: not run" in result.text and why in result.text
