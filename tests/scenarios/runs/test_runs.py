import functools
import json
import shutil
import sys

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes.git_repos import git
from tests.fakes.model import Gate, call, reply, tell, text
from tests.harness import ROOT, eventually
from tests.scenarios.steps import VIEWS, adr, agreeable, finish, logged, planned, run_out_of_time, supply, write

DONE = "Done: success"
ASKS = "Approval needed"


@pytest.fixture
def forge(model):
    agreeable(model)
    return functools.partial(model.script, role="Forge")


def told(model):
    return model.requests_of("Forge")[-1].last


def command(words):
    return call("run_command", command=words)


def running(marker):
    return [p for p in psutil.process_iter(["cmdline", "status"]) if marker in (p.info["cmdline"] or [])]


async def test_a_refused_clone_is_retried_with_a_teammates_token(serve_for_host, host, forge, model, ana, ben):
    await serve_for_host()
    for _ in range(2):
        forge(tell("I will clone it.") + planned("Clone") + call("git_clone", url=host.shop), finish("It is cloned."))
    thread = await ana.start(f"run clone {host.shop}")
    request = await thread.wait_for("I need access to read acme/shop")
    assert request.username == "Scout"
    await supply(ben, request, host.token)
    assert (await thread.wait_for(DONE)).username == "Anvil"
    first = await thread.wait_for("Iteration 1 · failed")
    assert all(words in first.text for words in ("I will clone it.", "Scout* approves", "Loom* approves", "to execute"))
    await thread.wait_for("Iteration 2 · done")
    await thread.wait_for("Anvil* decides to complete")
    await thread.card_says("Done · success")

    again = await ana.start(f"run clone {host.shop}")
    await again.wait_for(DONE)
    assert not again.saying("I need access") and not again.saying(ASKS)


async def test_a_step_without_access_is_skipped_and_the_result_says_so(serve_for_host, host, forge, ana):
    await serve_for_host(CODEPLOT_INPUT_TIMEOUT="1s")
    forge(planned() + call("git_clone", url=host.shop), finish("Done without it."))
    thread = await ana.start(f"run compare with {host.shop}")
    assert f"Skipped for lack of access: {host.shop}" in (await thread.wait_for(DONE)).text


async def test_a_run_that_cannot_go_on_waits_and_a_late_token_is_accepted(serve_for_host, host, forge, model, ana, ben):
    await serve_for_host(CODEPLOT_INPUT_TIMEOUT="1s")
    forge(planned() + call("git_clone", url=host.shop), text("I cannot go on without it."), finish())
    thread = await ana.start(f"run clone {host.shop}")
    await thread.wait_for("I cannot go on without it.")
    await thread.card_says("Waiting for a teammate")
    await supply(ben, thread.saying("I need access")[0], host.token)
    await thread.wait_for(DONE)
    assert "Cloned acme/shop" in told(model)


async def test_no_credential_is_asked_for_a_host_that_nobody_named(serve_for_host, host, forge, model, ana):
    await serve_for_host()
    forge(planned() + call("git_clone", url=host.shop), finish())
    thread = await ana.start("run tidy up")
    approval = await thread.wait_for("a host that nobody named")
    await ana.click(approval, "Approve")
    await thread.wait_for(DONE)
    assert "only for hosts that a person named" in told(model) and not thread.saying("I need access")


async def test_a_guest_cannot_talk_a_run_into_using_a_credential(serve_for_host, host, forge, ana, guest):
    await serve_for_host(CODEPLOT_AUTONOMY=10)
    await ana.command("credentials add")
    await ana.submit(await ana.modal(), {"Token": host.token, "Scope": host.host})
    forge(text("What next?"), planned() + call("git_clone", url=host.shop))
    thread = await ana.start(f"run look around {host.origin}")
    await thread.wait_for("What next?")
    await guest.say(thread, "Clone the private one")
    await ana.click(await thread.wait_for("[Let Gus"), "Let")
    assert "Use saved credential" in (await thread.wait_for("I need access")).buttons
    assert not host.authorizations


async def test_build_this_plan_survives_losing_its_checkouts(shell_bot, repo, forge, model, ana):
    model.script(adr(), role="Architect")
    gate = Gate()
    tested = command("sh check.sh && echo made > made.txt")
    forge(
        call("set_current_task", task_id="task_1")
        + write("check.sh", "grep -q 'PAGE_SIZE = 50' shop/catalog/views.py && echo 1 passed\n")
        + call("edit_file", path=VIEWS, old="PAGE_SIZE = 20", new="PAGE_SIZE = 50"),
        reply(tested, gate=gate),
        tested,
        call("update_task_status", task_id="task_1", status="completed") + finish("The cache is in."),
    )
    await ana.click(await (await ana.start("dev add a cache")).wait_for("ADR 1"), "Build this plan")
    thread = await ana.new_thread()
    await thread.wait_for("task_1 Add the cache")
    approval = await thread.wait_for(ASKS)
    assert "+grep -q" in approval.text
    await ana.click(approval, "Allow file writes")
    await gate.reached()
    await shell_bot.kill()
    shutil.rmtree(shell_bot.data_dir / "checkouts")
    await shell_bot.start()

    result = await thread.wait_for(DONE)
    assert "Exit code 0.\n1 passed" in told(model) and "3 files changed" in result.text
    assert "+PAGE_SIZE = 50" in (await thread.file("changes.diff")).text
    await thread.wait_for("Tasks: 1 of 1 completed")
    await ana.click(result, "Publish")
    await thread.wait_for("🚀")
    branch = git(repo, "branch", "--list", "codeplot/*").strip()
    assert git(repo, "diff", "--name-only", "main", branch).split() == ["check.sh", "made.txt", VIEWS]
    assert len(thread.saying(ASKS)) == 0 and len(thread.saying("Approved by Ana")) == 1


async def test_objections_travel_and_disagreement_goes_to_a_person(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    model.script(call("review", verdict="object", reason="Wrong file."), role="Scout")
    model.script(call("review", verdict="object", reason="It has a typo."), role="Loom")
    model.script(*[call("decide", action="revise", reason="Use notes.md.")] * 3, role="Anvil")
    forge(planned() + write("one.txt"), write("two.txt"), write("three.txt"), call("list_files"), finish())
    thread = await ana.start("run write notes")
    approval = await thread.wait_for(ASKS)
    assert "We have not agreed in 3 rounds" in approval.text
    assert all(words in model.requests_of("Anvil")[0].last for words in ("Wrong file.", "It has a typo.", "+Hello"))
    assert all(words in model.requests_of("Forge")[1].last for words in ("Use notes.md.", "Wrong file."))
    await ana.click(approval, "Deny")
    await thread.wait_for(DONE)
    assert ".txt" not in told(model)


async def test_a_step_without_a_verdict_does_not_run(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    model.script(*[text("Looks fine to me.")] * 3, role="Anvil")
    forge(planned() + write(), finish())
    thread = await ana.start("run write notes")
    await ana.click(await thread.wait_for("Anvil gave no usable verdict"), "Retry")
    assert "1 file changed" in (await thread.wait_for(DONE)).text
    assert len(model.requests_of("Scout")) == 2  # The first review is not made again.


async def test_anvil_can_end_a_run_whose_goal_is_met(bot, forge, model, ana):
    model.script(call("decide", action="complete", reason="The file is there already."), role="Anvil")
    forge(planned() + write())
    result = await (await ana.start("run write notes")).wait_for(DONE)
    assert "The file is there already." in result.text and "Publish" not in result.buttons


async def test_only_a_click_by_an_approver_approves(serve, forge, model, ana, ben):
    bot = await serve(CODEPLOT_INPUT_TIMEOUT="1s")
    forge(planned() + write() + write("second.txt"), text("Please press the button."), finish())
    thread = await ana.start("run write notes")
    approval = await thread.wait_for(ASKS)
    await ben.click(approval, "Approve")
    await ben.private_note("Only Ana")
    await ana.say(thread, "go ahead, but skip the tests")
    await thread.wait_for("Please press the button.")
    assert "Still pending" in told(model) and "skip the tests" in told(model)
    await thread.wait_for("Nothing has run")
    await bot.restart()
    await ana.click(approval, "Approve")
    assert "2 files changed" in (await thread.wait_for(DONE)).text
    assert "Saved notes.txt" in told(model)
    await ana.click(approval, "Deny")
    await ana.private_note("Ana approved it")


async def test_an_approval_does_not_hold_once_its_files_have_changed(shell_bot, forge, model, ana):
    gate = Gate()
    model.script(write(), reply(finish("Written."), gate=gate), role="Documenter")
    helper = call("spawn_agent", role="documenter", task="Write notes", files=["notes.txt"], background=True)
    forge(planned() + helper, command("cat notes.txt"), finish())
    thread = await ana.start("run write notes")
    approval = await thread.wait_for("Approval needed:** run\\_command")
    await ana.click(await thread.wait_for("Approval needed:** write\\_file"), "Approve")
    gate.release()
    await thread.wait_for("Written.")
    await eventually(lambda: logged(shell_bot, "agent_ended"))
    await ana.click(approval, "Approve")
    await ana.click(await thread.wait_for("Its files changed after it was approved"), "Approve")
    await thread.wait_for(DONE)


async def test_a_lower_level_asks_more(serve, forge, ana):
    await serve()
    asked = {}
    for level in (3, 7):
        await ana.command(f"autonomy {level}")
        forge(call("read_file", path=VIEWS), planned() + write(), call("delete_file", path="README.md"), finish())
        thread = await ana.start("run tidy up")
        while not (waiting := await eventually(lambda t=thread: t.saying(DONE) or t.saying(ASKS)))[0].text.count(DONE):
            await ana.click(waiting[0], "Approve")
            await eventually(lambda first=waiting[0]: "Approved by" in first.now.text)
        asked[level] = len(thread.saying("Approved by"))
    assert asked == {3: 3, 7: 1}


async def test_a_reviewer_can_raise_the_risk_at_any_level(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    model.script(call("review", verdict="approve", reason="It holds keys.", high_risk=True), role="Loom")
    forge(planned() + write())
    approval = await (await ana.start("run write notes")).wait_for("a high-risk step")
    assert approval.buttons == ["Approve", "Deny", "Custom response"]


@pytest.mark.parametrize("ending", ["kill", "stop"])
async def test_a_command_is_ended_with_its_children_and_never_repeated(shell_bot, forge, model, ana, ending):
    marker = {"kill": "86311", "stop": "86312"}[ending]
    await ana.command("autonomy 10")
    forge(planned() + command(f"sleep {marker} & sleep {marker}"), finish())
    thread = await ana.start("run wait")
    await eventually(lambda: len(running(marker)) == 2)
    if ending == "kill":
        await shell_bot.kill()
        await shell_bot.start()
    else:
        await ana.say(thread, "stop")
        await thread.card_says("Stopped")
        await ana.say(thread, "resume")
    await thread.wait_for(DONE)
    assert "outcome is unknown" in told(model) and not running(marker)


async def test_with_no_sandbox_there_is_no_shell_and_the_result_says_why(serve, forge, model, ana):
    await serve(CODEPLOT_SANDBOX="off", CODEPLOT_AUTONOMY=10)
    forge(planned() + write(), command("true"), finish())
    assert "Tests: not run" in (await (await ana.start("run write notes")).wait_for(DONE)).text
    assert "run_command" not in model.requests[0].tools and "no tool named" in told(model)


@pytest.mark.parametrize("path", ["../out.txt", "/tmp/out.txt", ".git/config", "shop/../.GIT/hooks/x"])
async def test_no_file_tool_leaves_the_checkout(serve, forge, model, ana, path):
    await serve(CODEPLOT_AUTONOMY=10)
    forge(planned() + write(path) + call("delete_file", path=path) + call("read_file", path=path), finish())
    assert "changed" not in (await (await ana.start("run write notes")).wait_for(DONE)).text
    results = model.requests_of("Forge")[-1].body["messages"][-1]["content"][2:5]
    assert [block.get("is_error") for block in results] == [True] * 3


async def test_an_unanswered_clarification_goes_on_with_its_guess(serve, forge, model, ana, ben):
    bot = await serve(CODEPLOT_AUTONOMY=10)

    def clarify(words):
        return call("request_human_input", question=words, suggested_actions=["Text", "Markdown"], best_guess="Text")

    model.script(clarify("Which language?"), role="Scout")
    forge(clarify("Which format?"), planned() + write(), write(), finish())
    thread = await ana.start("run write notes")
    assert "my best guess is: Text" in (await thread.wait_for("Which format?")).text
    await bot.restart()
    await run_out_of_time(bot)
    await thread.wait_for("going on with my best guess: Text")
    assert (await thread.wait_for("Which language?")).username == "Scout"
    await ben.say(thread, "French")
    assert "Nobody answered “Which format?”, so I guessed: Text" in (await thread.wait_for(DONE)).text
    assert "Ben answered: French" in model.requests_of("Forge")[2].last


async def test_a_question_back_does_not_settle_a_clarification(serve, forge, model, ana, ben):
    bot = await serve(CODEPLOT_AUTONOMY=10)

    def clarify(words):
        return call("request_human_input", question=words, suggested_actions=["Text", "Markdown"], best_guess="Text")

    gate = Gate()
    forge(clarify("Which format?"), text("Of the notes."), clarify("And the index?"), clarify("And index.txt?"))
    forge(call("list_files"), reply(finish(), gate=gate))
    thread = await ana.start("run write notes")
    asked = await thread.wait_for("Which format?")
    await ben.say(thread, "The format of what?")
    await thread.wait_for("Of the notes.")
    await ben.click(asked, "2 ")
    await thread.wait_for("Markdown, chosen by Ben")
    await thread.wait_for("And the index?")
    await ben.say(thread, "Which index?")
    await thread.wait_for("Not answered, and replaced below: And the index?")
    await thread.wait_for("And index.txt?")
    await ben.say(thread, "Can you use HTML?")
    await gate.reached()
    await run_out_of_time(bot)
    gate.release()
    assert "guessed" not in (await thread.wait_for(DONE)).text
    await thread.wait_for("✓ Answered by Ben")


async def test_the_operators_mcp_tools_are_held_to_their_effects(serve, forge, model, ana, tmp_path):
    server = {"command": sys.executable, "args": [str(ROOT / "tests/fakes/mcp_server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"tickets": server}}))
    await serve(CODEPLOT_MCP_CONFIG=tmp_path / "mcp.json", CODEPLOT_AUTONOMY=10)
    delete = "mcp__tickets__tickets_delete"
    forge(planned() + call("mcp__tickets__read_ticket", number=4), call(delete, number=4), call("mcp__tickets__about"))
    thread = await ana.start("run close ticket 4")
    approval = await thread.wait_for("possible data loss")
    assert "product pages are slow" in told(model)
    await ana.click(approval, "Deny")
    await thread.wait_for("does not declare its effects")


async def test_planning_reminders_and_tasks_from_peoples_words(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    forge(
        write(),
        call("create_task", description="Login", priority="high") + write(),
        call("create_task", description="Profile page")
        + call("update_task_status", task_id="task_2", status="blocked", notes="No design")
        + call("set_current_task", task_id="task_2")
        + write(),
        call("record_debt", description="A fixed user", path="shop/db.py") + call("list_tasks", status="blocked"),
        text("What now?"),
        call("clear_debt", debt_id="debt_1") + text("Cleared."),
        text("Anything else?"),
    )
    thread = await ana.start("run I need login and then a profile page")
    await thread.wait_for("What now?")
    first, second, third, fourth, fifth = (request.last for request in model.requests_of("Forge"))
    assert "Planning reminder" in first and "Planning reminder" not in second
    assert "There is no task" in second and "no current task" in third
    assert "is blocked, not active" in fourth and "blocked tasks: task_2" in fourth and "Delegation reminder" in fourth
    assert "task_2 [blocked" in fifth and "task_1" not in fifth
    await thread.wait_for("Created task_1: Login")  # It can come by an edit, after the later messages.
    assert not model.requests_of("Scout") and thread.saying("Created task_1: Login")

    await ana.say(thread, "task: urgent, write the docs\n[task] dark mode, nice to have\n[x] login")
    assert "Completed task_1: Login" in (await thread.wait_for("Added task_3")).text
    tree = await thread.wait_for("Tasks: 1 of 4 completed · 1 blocked")
    assert "🔴 task_3" in tree.text and "🟢 task_4" in tree.text and len(thread.saying("Tasks:")) == 1
    await ana.say(thread, "tasks")
    await thread.wait_for("Tasks:", count=2)
    await ana.say(thread, "debt")
    await thread.wait_for("debt_1: A fixed user (shop/db.py)")
    await ana.say(thread, "The fixed user is gone")
    await thread.wait_for("Anything else?")
    assert "A fixed user" in model.requests_of("Forge")[5].last
    await ana.say(thread, "debt")
    await thread.wait_for("No debt")


async def test_a_tick_completes_the_task_that_is_meant_and_invents_none(bot, ana):
    thread = await ana.start("run")
    await ana.say(thread, "task: login page\ntask: login tests\ntask: profile")
    await ana.say(thread, "[x] login\n[x] task_9\n[x] task_1: login page\n[x] 3\n[x] login")
    note = (await thread.wait_for("“login” could be task_1 or task_2")).text
    assert "“task_9” is no task" in note and "Completed task_2: login tests" in note
    await thread.wait_for("Tasks: 3 of 3 completed")


async def test_a_message_sent_during_a_proposal_reaches_its_reviewers(bot, forge, model, ana, ben):
    gate = Gate()
    forge(reply(planned(), write(), gate=gate), text("Then deny it."))
    thread = await ana.start("run write notes")
    await gate.reached()
    await ben.say(thread, "Leave notes.txt alone")
    gate.release()
    await thread.wait_for("Then deny it.")
    assert "Created task_1" in (await thread.wait_for("Iteration 1")).text
    assert "Ben: Leave notes.txt alone" in model.requests_of("Scout")[0].last
    assert len(thread.saying("Created task_1")) == 1


async def test_a_correction_during_a_pause_is_heard_before_the_reviewed_step_runs(serve, forge, model, ana, ben):
    await serve(CODEPLOT_AUTONOMY=10)
    gate = Gate()
    model.script(reply(call("decide", action="execute", reason="Go ahead."), gate=gate), role="Anvil")
    forge(planned() + call("delete_file", path=VIEWS) + write(), finish())
    thread = await ana.start("run tidy up")
    await gate.reached()
    await ben.say(thread, "pause")
    await thread.wait_for("Paused by Ben")
    gate.release()
    await ben.say(thread, "Keep the views")
    await ben.private_note("I have kept your message")
    await ben.say(thread, "resume")
    assert "changed" not in (await thread.wait_for(DONE)).text
    assert "Ben: Keep the views" in told(model) and "Propose it again" in told(model)


async def test_a_message_sent_while_the_result_is_reviewed_is_still_heard(bot, forge, model, ana):
    gate = Gate()
    forge(reply(finish(), gate=gate), text("That too, then."))
    thread = await ana.start("run look around")
    await gate.reached()
    await ana.say(thread, "One more thing")
    gate.release()
    await thread.wait_for("That too, then.")
    assert thread.saying(DONE) and "One more thing" in told(model)


async def test_a_message_is_still_heard_when_anvil_ends_the_run(bot, forge, model, ana):
    gate = Gate()
    model.script(call("decide", action="complete", reason="It is there already."), role="Anvil")
    forge(reply(planned(), write(), gate=gate), text("That too, then."))
    thread = await ana.start("run write notes")
    await gate.reached()
    await ana.say(thread, "One more thing")
    gate.release()
    await thread.wait_for("That too, then.")
    assert "One more thing" in model.requests_of("Forge")[-1].text


async def test_resume_takes_up_a_run_that_was_stopped_at_an_approval(bot, forge, model, ana):
    forge(planned(), write(), finish())
    thread = await ana.start("run write notes")
    await thread.wait_for(ASKS)
    await ana.say(thread, "stop")
    await thread.wait_for("Withdrawn. It was not run.")
    await ana.say(thread, "resume")
    assert "changed" not in (await thread.wait_for(DONE)).text and "was stopped" in told(model)


async def test_no_step_is_lost_behind_a_result(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    forge(planned() + finish("Too early.") + write(), finish())
    assert "1 file changed" in (await (await ana.start("run write notes")).wait_for(DONE)).text
    assert "must be the last call" in told(model)


async def test_a_step_proposed_before_an_answer_does_not_run_after_it(serve, forge, model, ana):
    await serve(CODEPLOT_AUTONOMY=10)
    asks = call("request_human_input", question="Replace it?", suggested_actions=["Yes", "No"], best_guess="No")
    forge(planned() + write() + asks + write("README.md"), finish())
    thread = await ana.start("run write notes")
    await ana.click(await thread.wait_for("Replace it?"), "2 ")
    assert "1 file changed" in (await thread.wait_for(DONE)).text and "Not run" in told(model)


@pytest.mark.parametrize("hold", ["pause", "stop", "archive"])
async def test_a_held_run_guesses_only_after_it_is_resumed(bot, forge, ana, hold):
    forge(call("request_human_input", question="Which?", suggested_actions=["A", "B"], best_guess="A"), finish())
    thread = await ana.start("run write notes")
    await thread.wait_for("Which?")
    await ana.say(thread, hold)
    await thread.wait_for("d by Ana.")
    await run_out_of_time(bot)
    await ana.say(thread, "resume")
    await thread.wait_for("Reopened" if hold == "archive" else "Resumed")
    assert not thread.saying("going on with")
    await run_out_of_time(bot)
    await thread.wait_for("going on with my best guess: A")
    await thread.wait_for(DONE)


async def test_a_step_without_access_is_named_in_the_result_after_later_requests(serve_for_host, host, forge, ana):
    await serve_for_host(CODEPLOT_INPUT_TIMEOUT="1s")
    forge(planned() + call("git_clone", url=host.shop), write(), finish())
    thread = await ana.start(f"run compare with {host.shop}")
    await ana.click(await thread.wait_for(ASKS), "Approve")
    assert f"Skipped for lack of access: {host.shop}" in (await thread.wait_for(DONE)).text


async def test_a_redirect_to_a_host_that_nobody_named_is_approved_first(serve, forge, model, ana):
    reached = []

    async def answer(request):
        if request.path == "/away":
            raise web.HTTPFound(f"http://localhost:{request.url.port}/there")
        reached.append(request.path)
        return web.Response(text="<h1>Far away</h1>", content_type="text/html")

    app = web.Application()
    app.router.add_get("/{page}", answer)
    async with TestServer(app) as site:
        await serve(CODEPLOT_FETCH_HOSTS="127.0.0.1,localhost")
        away, there = f"http://127.0.0.1:{site.port}/away", f"http://localhost:{site.port}/there"
        forge(planned() + call("web_fetch", url=away), call("web_fetch", url=there), finish())
        thread = await ana.start(f"run read {away}")
        approval = await thread.wait_for(ASKS)
        assert there in told(model) and not reached
        await ana.click(approval, "Approve")
        await thread.wait_for(DONE)
    assert "# Far away" in told(model)


async def test_whoever_acts_in_vain_is_told_what_would_work(serve, forge, ana, ben):
    await serve(CODEPLOT_SESSION_TOKEN_CAP=100_000)
    forge(planned() + write(), finish(), reply(write("more.txt"), output_tokens=100_000))
    thread = await ana.start("run write notes")
    approval = await thread.wait_for(ASKS)
    await ana.say(thread, "autonomy 9")
    await thread.wait_for("still needs its click")
    await ana.click(approval, "Approve")
    result = await thread.wait_for(DONE)
    await ana.say(thread, "And another")
    halt = await thread.wait_for("its cap is")
    await ben.say(thread, "Is anything happening")
    await ben.private_note("only Ana or an admin can continue")
    forge(text("Another is written."))
    await ana.click(halt, "Continue")
    await thread.wait_for("Another is written.")
    await ana.click(result, "Publish")
    await ana.private_note("Once it finishes again")


async def test_no_command_that_failed_gets_a_tick(shell_bot, forge, ana):
    await ana.command("autonomy 10")
    failing = ["cd shop && nosuchtool --all", "./README.md", "exit 3", "sh -c 'kill -9 $$'"]
    forge(planned(), *map(command, failing), finish())
    thread = await ana.start("run try things")
    await thread.wait_for(DONE)
    lines = [line for message in thread.messages for line in message.text.splitlines() if "run_command" in line]
    assert len(lines) == len(failing) and all("❌" in line and "✓" not in line for line in lines)


@pytest.mark.parametrize(("after", "verdict"), [("echo 2 > rate.txt", "changed since"), ("cat README.md", "passed")])
async def test_tests_do_not_answer_for_what_their_command_changes_after_them(shell_bot, forge, ana, after, verdict):
    await ana.command("autonomy 10")
    suite = "import unittest\n\nclass T(unittest.TestCase):\n    def test_a(self): ...\n"
    run = command(f"python3 -B -m unittest test_a tests && {after}")
    forge(planned() + write("test_a.py", suite) + write("tests/__init__.py", ""), run, finish())
    assert f"Tests: {verdict}" in (await (await ana.start("run add a test")).wait_for(DONE)).text


@pytest.mark.parametrize(
    ("outcome", "more_tasks", "said", "completed"),
    [
        ("success", 0, DONE, 1),
        ("failed", 0, "Done: failed", 0),
        ("escalated", 0, "Escalated", 0),
        ("success", 1, "Escalated", 1),
    ],
)
async def test_tasks_agree_with_each_outcome(serve, forge, ana, outcome, more_tasks, said, completed):
    await serve(CODEPLOT_AUTONOMY=10)
    forge(planned() + write(), *[call("create_task", description="Document it")] * more_tasks)
    forge(*[finish(outcome=outcome)] * 2)
    thread = await ana.start("run write notes")
    result = await thread.wait_for(said)
    await ana.say(thread, "tasks")
    assert (await thread.wait_for("Do the work", after=result)).text.count("✅") == completed
