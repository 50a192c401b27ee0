import functools
import re

import pytest

from tests.fakes.model import Gate, call, http_error, reply, text
from tests.harness import eventually
from tests.scenarios.steps import VIEWS, agreeable, finish, logged, planned, write

DONE = "Done: success"


@pytest.fixture
def forge(model):
    agreeable(model)
    return functools.partial(model.script, role="Forge")


def spawn(role, task="Do your part", **more):
    return call("spawn_agent", role=role, task=task, **more)


def wait(*numbers):
    return reply(*(call("wait_agent", agent_id=f"agent_{number}") for number in numbers))


async def test_two_work_at_once_survive_a_restart_and_are_merged(serve, database_url, forge, model, ana):
    bot = await serve(process=True, DATABASE_URL=database_url, CODEPLOT_AUTONOMY=7, CODEPLOT_SHUTDOWN_GRACE="1s")
    gates = Gate(), Gate()
    tests, docs = finish("Tests written."), finish("Docs written.")
    model.script(write("tests/test_new.py") + write(VIEWS), reply(tests, gate=gates[0]), tests, role="Test writer")
    model.script(
        call("read_file", path="mine.txt") + write("docs/new.md"), reply(docs, gate=gates[1]), docs, role="Documenter"
    )
    forge(
        planned() + write("mine.txt", "From Forge\n"),
        spawn("test-writer", files=["tests"], background=True)
        + spawn("documenter", files=["docs/new.md"], background=True)
        + spawn("fixer", files=["tests/test_cart.py"]),
        write("docs/new.md") + wait(1, 2),
        finish(),
    )
    thread = await ana.start("run the secret goal")
    for gate in gates:
        await gate.reached()
    await thread.wait_for("agent_2 · ⚙️ Working")
    await eventually(lambda: len(model.requests_of("Forge")) == 3)
    await thread.wait_for("⏳ wait_agent agent_1")
    await bot.stop() if database_url else await bot.kill()
    await bot.start()

    assert "3 files changed" in (await thread.wait_for(DONE, timeout=60)).text
    last = model.requests_of("Forge")[-1]
    assert all(words in last.last for words in ("Tests written.", "Docs written.", "belongs to agent_2"))
    assert "write disjoint files" in last.text
    writer = model.requests_of("Test writer")[-1]
    assert (
        "not among your files" in writer.last and "secret goal" not in writer.text and "spawn_agent" not in writer.tools
    )
    assert "From Forge" in model.requests_of("Documenter")[-1].last


@pytest.mark.parametrize(
    ("limit", "words"), [({"max_iterations": 2}, "iteration limit"), ({"token_budget": 10}, "token limit")]
)
async def test_a_limit_ends_one_with_a_partial_result(bot, forge, model, ana, limit, words):
    model.always(call("search_code", pattern="PAGE_SIZE = "), role="Investigator")
    forge(planned() + spawn("investigator", **limit), finish())
    await (await ana.start("run look into it")).wait_for(DONE)
    result = model.requests_of("Forge")[-1].last
    assert words in result and "PAGE_SIZE = 20" in result
    assert len(model.requests_of("Investigator")) == limit.get("max_iterations", 1)


@pytest.mark.parametrize(("said", "words"), [(text("It is in views.py."), "views.py"), (http_error(401), "API key")])
async def test_one_that_never_calls_finish_still_reports(bot, forge, model, ana, said, words):
    model.script(said, role="Investigator")
    forge(planned() + spawn("investigator"), finish())
    await (await ana.start("run look into it")).wait_for(DONE)
    assert words in model.requests_of("Forge")[-1].last


async def test_at_most_four_run_and_a_costly_one_is_approved_first(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    gate = Gate()
    model.always(reply(finish(), gate=gate), role="Investigator")
    forge(planned() + reply(*[spawn("investigator", background=True)] * 5), finish(), wait(1, 2, 3, 4))
    forge(spawn("investigator", token_budget=500_000))
    thread = await ana.start("run look into it")
    await eventually(lambda: len(model.requests_of("Forge")) == 3)
    assert "At most 4" in model.requests_of("Forge")[1].last and "still at work" in model.requests_of("Forge")[2].last
    gate.release()
    await thread.wait_for("over a tenth of the session's token cap")


async def test_a_subagent_hears_what_is_written_under_its_approval(bot, forge, model, ana):
    model.script(write(), finish(), role="Fixer")
    forge(planned() + spawn("fixer", files=["notes.txt"]), "Use the buttons.", finish())
    thread = await ana.start("run fix it")
    approval = await thread.wait_for("Approval needed")
    await thread.card_says("Ana to approve")
    await ana.say(thread, "No, that file is generated")
    await thread.wait_for("Use the buttons.")
    await ana.click(approval, "Deny")
    await thread.wait_for(DONE)
    assert "Ana: No, that file is generated" in model.requests_of("Fixer")[-1].last
    assert "agent_1 waits for a click, and hears that too" in model.requests_of("Forge")[1].last


async def test_the_level_pause_and_stop_reach_them(bot, forge, model, ana, ben):
    gate = Gate()
    model.script(write(), reply(finish(), gate=gate), role="Fixer")
    forge(planned() + spawn("fixer", files=["notes.txt"]), finish())
    thread = await ana.start("run fix it")
    approval = await thread.wait_for("Approval needed")
    assert approval.username == "Fixer"
    await ben.click(approval, "Approve")
    await ben.private_note("Only Ana")
    await ana.say(thread, "pause")
    await thread.wait_for("agent_1 · ⏸️ Paused")
    await ana.click(approval, "Approve")
    await thread.wait_for("Approved by Ana")
    assert len(model.requests_of("Fixer")) == 1
    await ana.say(thread, "resume")
    await gate.reached()
    await ana.say(thread, "stop")
    await eventually(lambda: gate.abandoned and logged(bot, "agent_ended"))
    await thread.card_says("Stopped")
    await thread.wait_for("Iteration 1 · stopped midway")
    assert "write_file(" not in (await thread.wait_for("This is a partial result")).text
    await ana.say(thread, "resume")
    assert "1 file changed" in (await thread.wait_for(DONE)).text
    assert "agent_1 was stopped midway" in model.requests_of("Forge")[-1].last


async def test_the_card_says_that_one_waits_and_allowing_writes_holds_for_the_session(bot, forge, model, ana):
    gate = Gate()
    model.script(write(), reply(finish(), gate=gate), role="Fixer")
    forge(planned() + spawn("fixer", files=["notes.txt"]), write("mine.txt"), finish())
    thread = await ana.start("run fix it")
    approval = await thread.wait_for("Approval needed")
    await thread.card_says("Waiting for Ana to approve")
    await ana.click(approval, "Allow file writes")
    await thread.card_says("Working")
    gate.release()
    assert "2 files changed" in (await thread.wait_for(DONE)).text


@pytest.mark.parametrize("cap", ["CODEPLOT_SESSION_TOKEN_CAP", "CODEPLOT_DAILY_TOKEN_CAP"])
async def test_a_cap_counts_one_that_is_running_and_holds_it(serve, forge, model, ana, cap):
    bot = await serve(**{cap: 100_000})
    gate, look = Gate(), call("list_files")
    model.script(reply(look, output_tokens=100_000), reply(look, gate=gate), finish("Found it."), role="Investigator")
    forge(planned() + spawn("investigator", token_budget=190_000), finish())
    thread = await ana.start("run look into it")
    if "SESSION" in cap:
        await ana.click(await thread.wait_for("over a tenth"), "Approve")
    await thread.card_says("Paused, waiting for Ana to continue")
    gate.release()
    await thread.wait_for("agent_1 · ⏸️ Paused")
    assert not logged(bot, "agent_ended")
    await ana.say(thread, "resume")
    await thread.wait_for(DONE)
    await ana.say(thread, "status")
    used = re.search(r"([\d,]+) tokens used", (await thread.wait_for("tokens used")).text)[1]
    assert 100_000 < int(used.replace(",", "")) < 200_000


async def test_a_command_that_changes_anothers_files_is_undone(shell_bot, forge, model, ana):
    await ana.command("autonomy 10")
    gate = Gate()
    trespass = call("run_command", command="echo theirs > notes.txt; echo more >> README.md")
    model.script(trespass, write(), reply(finish(), gate=gate), role="Fixer")
    forge(planned() + spawn("fixer", files=["notes.txt"], background=True), trespass, wait(1), finish())
    thread = await ana.start("run fix it")
    await thread.wait_for("wait_agent agent_1")
    gate.release()
    assert "1 file changed" in (await thread.wait_for(DONE)).text
    assert "undone. notes.txt belongs to agent_1" in model.requests_of("Forge")[2].last
    assert "undone. README.md is not among your files" in model.requests_of("Fixer")[1].last


async def test_one_answers_a_custom_response_in_the_thread(bot, forge, model, ana):
    model.script(write(), text("The notes belong at the root."), role="Fixer")
    forge(planned() + spawn("fixer", files=["notes.txt"]))
    thread = await ana.start("run fix it")
    await ana.click(await thread.wait_for("Approval needed"), "Custom response")
    await ana.submit(await ana.modal(), {"Your response": "Why there?"})
    assert (await thread.wait_for("The notes belong at the root.")).username == "Fixer"
