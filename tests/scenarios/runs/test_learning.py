"""What one session leaves to the next: episodes, and what people ask to have remembered."""

import functools
import json
import re

import pytest

from storage import memory, sessions
from tests.fakes.model import call, text
from tests.fakes.projects import pip_project
from tests.fakes.registry import FakeRegistry
from tests.harness import eventually, make_repo
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.steps import VIEWS, adr, agreeable, finish, planned, prd, question, session_of, supply, write

INSTALL = "pip install -r requirements.txt"
TOKEN = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"


@pytest.fixture
def forge(model):
    agreeable(model)
    return functools.partial(model.script, role="Forge")


def command(words, **more):
    return call("run_command", command=words, **more)


async def start_and_read(model, person, words, channel=None, role="Forge"):
    """All that the agent of a new session is given before its first reply."""
    model.script(text("Looking."), role=role)
    await (await person.start(words, channel)).wait_for("Looking.")
    return model.requests_of(role)[-1].text


def read_earlier_runs(given):
    found = re.search(r"<earlier_runs>\n(.*)\n</earlier_runs>", given, re.DOTALL)
    return [json.loads(line) for line in found[1].splitlines()] if found else []


async def read_stored(bot, channel, kind=None):
    return " ".join(each.text for each in await bot.services.db.read(memory.find, [channel.id], kind=kind))


@pytest.mark.usefixtures("with_sandbox")
async def test_a_run_starts_from_what_earlier_ones_learnt(serve, slack, forge, model, ana, tmp_path):
    async with FakeRegistry() as registry:
        repo = make_repo(tmp_path / "till", pip_project(registry))
        bot = await serve(CODEPLOT_REPO=repo, CODEPLOT_AUTONOMY=10, **registry.settings)
        mend = call("edit_file", path="vat.py", old="19", new="20")
        installing = call("install_dependencies", command=INSTALL)
        forge(planned() + installing + command("nosetests") + mend + command("python -m unittest"), finish("Raised."))
        first = await ana.start("run raise the VAT rate")
        await first.wait_for("Raised.", timeout=150)

    commands = [{"install_that_worked": INSTALL}, {"test_command_that_passed": "python -m unittest"}]
    *given, similar = read_earlier_runs(await start_and_read(model, ana, "run show VAT rates on receipts"))
    assert given == commands
    assert similar["similar_run"]["task"] == "raise the VAT rate" and similar["similar_run"]["outcome"] == "success"
    assert read_earlier_runs(await start_and_read(model, ana, "run fix a typo in the README")) == commands
    assert not read_earlier_runs(await start_and_read(model, ana, "run raise the VAT rate", slack.private))
    assert "unittest`" not in await start_and_read(model, ana, "dev raise the VAT rate", role="Architect")

    # Without the install, the known command fails, and another passes.
    script = call("write_file", path="ci/check.sh", content="true\n")
    tests = command("sh ci/check.sh", is_test=True) + command("pytest || echo hidden")
    forge(planned() + command("python -m unittest") + script + tests, finish("New."))
    second = await ana.start("run move to a script")
    await second.wait_for("New.")
    assert "would hide their exit status" in model.requests_of("Forge")[-1].text
    proposals = [each.last.rpartition("<proposal>")[2] for each in model.requests_of("Loom")]
    [review] = [each for each in proposals if "write_file" in each]
    assert "sh ci/check.sh" in review and "echo hidden" not in review  # What will be refused is not reviewed.
    replaced = [{"test_command_that_passed": "sh ci/check.sh", "is_test": True}]
    assert read_earlier_runs(await start_and_read(model, ana, "run tidy imports")) == replaced

    await bot.services.db.write(sessions.delete, session_of(second))
    assert read_earlier_runs(await start_and_read(model, ana, "run tidy imports")) == commands
    await ana.command("memory")
    await ana.click(await ana.modal(f"Install: {INSTALL}"), "Forget")
    await ana.modal("Nothing is remembered")
    assert not read_earlier_runs(await start_and_read(model, ana, "run raise the VAT rate"))


@pytest.mark.usefixtures("with_sandbox")
async def test_a_run_is_told_which_tests_failed_before_any_change(serve, forge, model, ana, tmp_path):
    def build_test(body):
        return f"import unittest\nclass T(unittest.TestCase):\n    def test_it(self): {body}\n"

    files = {"test_old.py": build_test("self.fail()"), "test_good.py": build_test("pass")}
    await serve(CODEPLOT_REPO=make_repo(tmp_path / "till", files), CODEPLOT_AUTONOMY=10)
    whole = "python3 -m unittest"
    narrow = f"{whole} test_good"
    new_test = call("write_file", path="test_new.py", content=build_test("self.fail()"))
    forge(planned() + command(whole) + new_test + command(whole) + command(narrow), finish("Added."))
    await (await ana.start("run add a test")).wait_for("Added.")

    some, suite = read_earlier_runs(await start_and_read(model, ana, "run tidy imports"))
    assert some == {"command_that_passed_for_some_tests": narrow}
    assert suite["test_command_that_ran_with_failures"] == whole and suite["reported"] == "FAILED (failures=2)"
    [old] = suite["failed_before_any_change"]
    [new] = suite["failed_when_that_run_ended"]
    assert "test_old" in old and "test_new" in new


@pytest.mark.usefixtures("with_sandbox")
async def test_an_episode_has_no_secret_no_guests_words_and_no_deleted_message(serve, slack, forge, ana, ben, guest):
    bot = await serve(CODEPLOT_AUTONOMY=10)
    script = call("write_file", path="run_tests.sh", content="true\n")
    forge(text("Which mode?"), planned() + script + command("MODE=walrus sh run_tests.sh"), finish("First."))
    thread = await ana.start(f"run speed up the catalogue with {TOKEN}")
    await thread.wait_for("Which mode?")
    said = (await ben.say(thread, "Take the walrus one")).message
    await thread.wait_for("First.")
    assert "MODE=walrus" in await read_stored(bot, slack.general, "episode")

    forge(command("sh run_tests.sh") + command(f"KEY={TOKEN} sh run_tests.sh"), finish("Second."))
    await ben.delete(said)
    await thread.wait_for("Second.")
    forge(command("MODE=narwhal sh run_tests.sh"), call("finish", outcome="failed", summary="Third.", title="Narwhal"))
    await guest.say(thread, "Try narwhal")
    await ana.click(await thread.wait_for("Gus"), "Let")
    await thread.wait_for("Third.")
    kept = await read_stored(bot, slack.general, "episode")
    assert '"test_command":"sh run_tests.sh"' in kept and "speed up the catalogue" in kept and "failed" in kept
    assert not re.search("walrus|narwhal|ghp_", kept, re.IGNORECASE)


async def test_remember_that_is_kept_until_its_message_changes(serve, database_url, slack, model, ana, ben, guest):
    bot = await serve(DATABASE_URL=database_url)
    receipt = await ana.say(slack.general, f"{slack.mention} remember that we deploy on Fridays")
    await ana.private_note("Remembered for later sessions")
    await slack.redeliver(receipt)
    await guest.say(slack.general, f"{slack.mention} remember that guests may merge")
    await guest.private_note("Only a member")
    await ben.say(slack.general, f"{slack.mention} remember that the key is {TOKEN}")
    await ben.private_note("holds a secret")
    assert await read_stored(bot, slack.general) == "Ana said: we deploy on Fridays" and not model.requests

    # In a session's thread it is no answer to the open question.
    model.script(question())
    thread = (await ana.say(slack.general, f"{slack.mention} remember that outage last week, write an ADR")).thread
    await thread.wait_for("Which reads")
    assert "Ana said: we deploy on Fridays" in model.requests[-1].text and "write an ADR" in model.requests[-1].text
    in_thread = (await ben.say(thread, f"{slack.mention} Remember: prices are in cents")).message
    await thread.wait_for("Remembered for later sessions")
    assert "Waiting for an answer" in thread.card.text and len(model.requests) == 1
    given = await start_and_read(model, ana, "run add a cache")
    assert "we deploy on Fridays" in given and "Ben said: prices are in cents" in given
    assert "Fridays" not in await start_and_read(model, ana, "run add a cache", slack.private)

    async def holds(words):
        return await read_stored(bot, slack.general) == words

    await ana.edit(receipt.message, f"{slack.mention} remember that we deploy on Mondays")
    await ben.delete(in_thread)
    await eventually(lambda: holds("Ana said: we deploy on Mondays"))
    assert sum("Remembered" in note.text for note in ana.notes) == 1
    await ana.delete(receipt.message)
    await eventually(lambda: holds(""))


async def test_a_reviewers_rule_is_kept_on_a_click(serve, github, slack, forge, model, ana, ben, guest):
    bot = await serve(**github.settings, **QUICKLY, CODEPLOT_AUTONOMY=10)
    forge(planned() + write(), finish())
    thread = await ana.start(f"run {github.clone_url} write release notes")
    await supply(ana, await thread.wait_for("I need access to read"), github.token, Reach="This channel")
    await ana.click(await thread.wait_for("All done."), "Publish")
    await thread.wait_for("🚀")
    github.comment("ben", "Never mind the typo.")
    plain = await thread.wait_for("Never mind the typo.")
    assert plain.buttons == ["Address"]
    github.comment("ben", "We always wrap prose at 80 columns.")
    offer = await thread.wait_for("80 columns")
    await guest.click(offer, "Remember")
    await guest.private_note("Guests")
    assert not await read_stored(bot, slack.general)
    await ben.click(offer, "Remember")
    assert (await thread.wait_for("Ben had this remembered")).buttons == ["Address"]

    forge(text("It stays."))
    await ana.click(plain, "Address")
    await thread.wait_for("It stays.")
    given = await start_and_read(model, ana, f"run {github.clone_url} translate the release notes")
    assert "which Ben kept: We always wrap prose at 80 columns." in given
    assert read_earlier_runs(given)[0]["similar_run"]["review_comments"] == ["ben: Never mind the typo."]


async def test_a_run_is_held_to_its_plan_and_the_requirements_behind_it(serve, forge, model, ana):
    bot = await serve(CODEPLOT_AUTONOMY=10)
    plan = [
        {"title": "Save", "files": [VIEWS], "done_when": "It saves.", "covers": ["FR-1"]},
        {"title": "Remove", "files": [VIEWS], "done_when": "It removes.", "covers": ["FR-2"]},
    ]
    model.script(prd(), adr(plan=plan))
    await ana.click(await (await ana.start("pm wish lists")).wait_for("version 1"), "Design this")
    draft = await (await ana.new_thread()).wait_for("version 1")

    def mark(number, status):
        return call("update_task_status", task_id=f"task_{number}", status=status)

    subtask = call("create_task", description="Store it", parent_id="task_1")
    forge(subtask + call("set_current_task", task_id="task_3") + write() + mark(2, "abandoned"), finish("Half."))
    await ana.click(draft, "Build this plan")
    run = await ana.new_thread()
    result = await run.wait_for("Half.")
    assert "Escalated" in result.text and "Not finished: Remove" in result.text
    await run.wait_for("Tasks: 2 of 3 completed · 1 abandoned")
    for request in (model.requests_of("Forge")[0], model.requests_of("Loom")[-1]):
        assert "FR-2: Remove a product. Criteria: It leaves the list." in request.text

    unmet = call("finish", outcome="success", summary="Nearly.", unmet_criteria=["FR-2: It leaves the list."])
    forge(mark(2, "active") + call("set_current_task", task_id="task_2") + write("more.txt"), unmet)
    await ana.say(run, "do the removal too")
    result = await run.wait_for("Nearly.")
    assert "Escalated" in result.text and "Not met: FR-2" in result.text
    await run.wait_for("2 of 3 completed · 1 unfinished")

    forge(write("last.txt"), text("Thinking."))
    await ana.say(run, "try again")
    await run.wait_for("Thinking.")
    await run.wait_for("2 of 3 completed · 1 active")
    await ana.say(run, "stop")
    await run.wait_for("2 of 3 completed · 1 unfinished")
    await run.card_says("Stopped")
    assert "failed" not in run.card.text
    assert (await bot.services.db.read(sessions.get, session_of(run))).outcome == "stopped"
