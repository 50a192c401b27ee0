"""What keeps a run's tools from harming the checkout or the server."""

import pytest

from bot.tools.drivers import sandbox_limits
from bot.tools.drivers.sandbox import probe
from tests.fakes.git_repos import git
from tests.fakes.model import call
from tests.scenarios.steps import agreeable, finish, planned

SETTINGS = 'TOKEN = "' + "ghp" + '_q7Zk2Lm9Xw4Rt8Vb1Nc6Hj3Fd5Gs0PyAeUiO"\nDEBUG = True\n'


async def results_of(serve, model, ana, *steps):
    """What the agent is told of each step of a run."""
    await serve(CODEPLOT_AUTONOMY=10)
    agreeable(model)
    model.script(planned(), *steps, finish(), role="Forge")
    await (await ana.start("run tidy up")).wait_for("Done: success")
    return [request.last for request in model.requests_of("Forge")[2:]]


async def test_a_secret_is_not_overwritten_with_its_redacted_form(serve, model, repo, ana):
    (repo / "local.py").write_text(SETTINGS)
    git(repo, "add", "local.py")
    git(repo, "commit", "-m", "Add local settings")
    as_seen = 'TOKEN = "[redacted]"\nDEBUG = False\n'
    rewritten, edited, read, other = await results_of(
        serve,
        model,
        ana,
        call("write_file", path="local.py", content=as_seen),
        call("edit_file", path="local.py", old="True", new="False"),
        call("search_code", pattern="ghp_|DEBUG", path="local.py"),
        call("write_file", path="example.py", content=as_seen),
    )
    assert "holds a secret" in rewritten
    assert "Saved local.py" in edited and "Saved example.py" in other
    assert 'TOKEN = "[redacted]"' in read and "DEBUG = False" in read


async def test_a_command_that_fills_the_disk_is_undone_and_earlier_edits_stay(serve, model, ana, monkeypatch):
    if isinstance(reason := await probe("auto", [], []), str):
        pytest.skip(reason)
    monkeypatch.setattr(sandbox_limits, "_free", lambda folder: 1 if (folder / "big.log").exists() else 1 << 40)
    _, ended, after = await results_of(
        serve,
        model,
        ana,
        call("write_file", path=".gitignore", content="*.log\n"),
        call("run_command", command="until test -e enough; do sleep 0.5; touch big.log; done"),
        call("run_command", command="cat .gitignore; ls"),
    )
    assert "disk was nearly full" in ended and "undone" in ended
    assert "*.log" in after and "big.log" not in after
