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
    rewritten, quoted, edited, read, other = await results_of(
        serve,
        model,
        ana,
        call("write_file", path="local.py", content=as_seen),
        call("edit_file", path="local.py", old='TOKEN = "[redacted]"', new="TOKEN = None"),
        call("edit_file", path="local.py", old="True", new="False"),
        call("search_code", pattern="ghp_|DEBUG", path="local.py"),
        call("write_file", path="example.py", content=as_seen),
    )
    assert "holds a secret" in rewritten and "holds a secret" in quoted
    assert "Saved local.py" in edited and "Saved example.py" in other
    assert 'TOKEN = "[redacted]"' in read and "DEBUG = False" in read


async def test_the_agent_is_told_when_what_it_wrote_was_redacted(serve, model, ana):
    (told,) = await results_of(serve, model, ana, call("write_file", path="a.yml", content="db: pg://app:devpass@db\n"))
    assert "It now holds the text [redacted]" in told


@pytest.fixture
async def with_sandbox():
    if isinstance(reason := await probe("auto", [], []), str):
        pytest.skip(reason)


async def test_a_command_for_an_unknown_checkout_does_not_run_in_the_main_one(with_sandbox, serve, model, ana):
    (told,) = await results_of(serve, model, ana, call("run_command", command="ls", checkout="@blog"))
    assert "no checkout @blog" in told


async def test_a_command_that_fills_the_disk_is_undone_and_earlier_edits_stay(
    with_sandbox, serve, model, ana, monkeypatch
):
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
