"""What keeps a run's tools from harming the checkout or the server."""

import functools
import operator
import re

from bot.sandbox import limits
from tests.fakes.git_repos import git
from tests.fakes.model import call, text
from tests.harness import make_repo
from tests.scenarios.steps import VIEWS, agreeable, finish, planned, write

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
        call("search_code", pattern="TOKEN|DEBUG", path="local.py"),
        call("write_file", path="example.py", content=as_seen),
    )
    assert "holds a secret" in rewritten and "holds a secret" in quoted
    assert "Saved local.py" in edited and "Saved example.py" in other
    assert 'TOKEN = "[redacted]"' in read and "DEBUG = False" in read


MADE_UP = """\
FROM node:20@sha256:4b1e3c5d6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d3e4f5a6b7c8d9e0f1a2b3c
DATABASE = "postgres://postgres:postgres@db/test"
HEADERS = {"Authorization": "Bearer test-token-123"}
KEYS = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----|AKIA[A-Z0-9]{16}|sk-ant-api03-abcdefgh")
"""


async def test_what_the_agent_writes_and_runs_is_kept_and_real_secrets_stay_hidden(
    with_sandbox, serve, model, repo, ana
):
    (repo / "local.py").write_text(SETTINGS)
    git(repo, "add", "local.py")
    git(repo, "commit", "-m", "Add local settings")
    await serve()
    agreeable(model)
    appended = call("run_command", command="echo 'URL = \"amqp://guest:guest99@mq\"' >> made.py; cat made.py local.py")
    guessed = write("local.py", "TOKEN = None\n") + call("edit_file", path="local.py", old='"ghp_', new='"')
    model.script(planned() + write("made.py", MADE_UP) + appended, guessed, call("read_file", path="made.py"), finish())
    thread = await ana.start("run add test settings")
    approval = await thread.wait_for("Approval needed")
    assert "postgres:postgres@db" in approval.text and "guest99" in approval.text
    await ana.click(approval, "Approve")
    await ana.click(await thread.wait_for("Done: success"), "Publish")
    await thread.wait_for("🚀")
    _, output, refusals, read = [request.last for request in model.requests_of("Forge")]
    assert MADE_UP in output and 'TOKEN = "[redacted]"' in output and "test-token-123" in read
    assert refusals.count("holds a secret") == 2 and "q7Zk2" not in model.requests[-1].text
    branch = git(repo, "branch", "--list", "codeplot/*").strip()
    assert git(repo, "show", f"{branch}:made.py").strip() == MADE_UP + 'URL = "amqp://guest:guest99@mq"'
    assert git(repo, "diff", "--name-only", "main", branch).split() == ["made.py"]


async def test_a_link_to_the_servers_files_is_not_kept(with_sandbox, serve, model, ana):
    links = "ln -s /etc out; ln -s ../work/shop round; ln -s shop inside; ln -s . here; ln -s here/../git beside"
    made, listed = await results_of(serve, model, ana, call("run_command", command=links), call("list_files"))
    assert "lead out of the checkout: beside, out, round" in made and "inside" in listed and "beside" not in listed


async def test_git_can_be_read_and_not_written(with_sandbox, serve, model, ana):
    reading = f"echo x >> {VIEWS}; git status --short; git diff | tail -1; git log --format=%H; git blame -L1,1 {VIEWS}"
    steps = [call("run_command", command=words) for words in (reading, "git commit -am x")]
    read, committed = await results_of(serve, model, ana, *steps)
    assert re.search(rf"Exit code 0.\n M {VIEWS}\n\+x\n[0-9a-f]{{40}}\n", read) and "Read-only" in committed


SUITE = {
    ".gitignore": "build/\n",
    "run_tests.sh": "python3 -m unittest test_vat\n",
    "vat.py": "VAT = 19\n",
    "test_vat.py": (
        "import unittest\nfrom vat import VAT\n\n\nclass Vat(unittest.TestCase):\n"
        "    def test_type(self):\n        assert type(VAT) is int\n\n"
        "    def test_rate(self):\n        assert VAT == 20\n"
    ),
}
ALL = "python3 -m unittest"
MEND = "sed -i s/19/20/ vat.py"


async def test_the_result_says_passed_only_of_tests_that_passed(with_sandbox, serve, model, ana, tmp_path):
    await serve(CODEPLOT_AUTONOMY=10, CODEPLOT_REPO=make_repo(tmp_path / "till", SUITE))
    agreeable(model)
    skip = "sed -i 's/    def test_rate/    @unittest.skip(1)\\n&/' test_vat.py"
    cases = {
        (f"{ALL} 2>&1 | tail -1",): "Tests: failed. python3 -m unittest 2>&1 | tail -1 exited with 1.",
        (MEND, ALL, "echo more > more.txt"): "Tests: changed since",
        (ALL, "sh run_tests.sh; echo $? # marked", "true # marked"): "Tests: failed",
        (ALL, f"{ALL} test_vat.Vat.test_type"): "python3 -m unittest exited with 1, and was not run again",
        (skip, ALL): "not proven. python3 -m unittest exited with 0. The run added @unittest.skip(1) to test_vat.py",
        (MEND, "mkdir build && mv vat.py build/"): "not in the branch, because git ignores it: build/vat.py",
        (ALL, MEND, "sh run_tests.sh # marked", ALL, "nosuchprogram"): "✅ Tests: passed",
    }
    for steps, said in cases.items():
        commands = [
            call("run_command", command=words.removesuffix(" # marked"), is_test="#" in words) for words in steps
        ]
        model.script(planned() + write() + functools.reduce(operator.add, commands), finish("All tests pass."))
        thread = await ana.start("run mend it")
        result = await thread.wait_for("Done: success")
        assert said in result.text and ("✅" in result.text) == ("✅" in said)
        assert said.removeprefix("✅ ")[-12:] in model.requests_of("Loom")[-1].last
    [step] = thread.saying("nosuchprogram")
    assert re.search("❌ .*nosuchprogram", step.text)
    await ana.say(thread, "tasks")
    await thread.wait_for("1 of 1 completed", count=2)


async def test_a_run_with_unfinished_tasks_is_no_success(serve, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    agreeable(model)
    more = call("create_task", description="Second") + call("create_task", description="Third")
    model.script(
        planned() + more + write(), call("update_task_status", task_id="task_1", status="completed") + finish()
    )
    result = await (await ana.start("run do three things")).wait_for("All done.")
    assert "success" not in result.text and "Not finished: Second; Third" in result.text


async def test_denying_a_step_denies_each_of_its_calls_even_after_talk(serve, model, ana):
    await serve()
    agreeable(model)
    model.script(planned() + write() + write("second.txt"), text("It is yours to decide."), finish())
    thread = await ana.start("run write notes")
    approval = await thread.wait_for("Approval needed")
    await ana.say(thread, "why two?")
    await thread.wait_for("It is yours to decide.")
    await ana.click(approval, "Deny")
    assert "Publish" not in (await thread.wait_for("Done: success")).buttons


async def test_a_command_for_an_unknown_checkout_does_not_run_in_the_main_one(with_sandbox, serve, model, ana):
    (told,) = await results_of(serve, model, ana, call("run_command", command="ls", checkout="@blog"))
    assert "no checkout @blog" in told


async def test_a_command_that_fills_the_disk_is_undone_and_earlier_edits_stay(
    with_sandbox, serve, model, ana, monkeypatch
):
    monkeypatch.setattr(limits, "_measure_free_disk", lambda folder: 1 if (folder / "big.log").exists() else 1 << 40)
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
