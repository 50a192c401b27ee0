"""`codeplot dev`, `pm` and `run`, in a pseudo-terminal and through pipes."""

import asyncio
import math
import re
import signal

import pytest

from storage import requests, sessions
from storage.database import Database
from tests.command_line import CTRL_C, CTRL_D, DOWN, ENTER, Shell
from tests.fakes.git_http import GitHttpServer
from tests.fakes.model import Gate, ask, call, http_error, reply, text
from tests.fakes.sshd import SshServer
from tests.harness import SHOP, files_in, git, make_repo

ADR = {
    "title": "Cache product pages",
    "context": "`shop/catalog/views.py:48-58` runs three queries for each product page.",
    "decision": "We will cache each page for five minutes.",
    "rejected_alternatives": [{"option": "A CDN", "reason": "Prices differ by customer."}],
    "consequences": ["A cached page needs no query."],
    "plan": [{"title": "Cache the view", "files": ["shop/catalog/views.py"], "done_when": "A repeat runs no query."}],
    "citations": ["shop/catalog/views.py:48-58"],
}
QUESTION = ask(
    "Which reads should get faster first?",
    ("Product pages", "most reads, and they change rarely"),
    ("Search results", "slowest, but hard to invalidate"),
    citations=["shop/catalog/views.py:48-58"],
    phase="Clarify",
)
OLD_ADR = "# 1. No caches\n\n## Status\n\nAccepted\n\n## Context\n\nSimple.\n\n## Decision\n\nNone.\n"
PLANNED = call("create_task", description="Add a cache") + call("set_current_task", task_id="task_1")
WRITE = call("write_file", path="shop/cache.py", content="TTL = 300\n")
FINISH = call("finish", outcome="success", summary="The cache is in.")
TOKEN = "tok-7c1d0e5b9a42f6d83b"


@pytest.fixture
def shell(tmp_path, repo, model):
    shell = Shell(tmp_path / "home", repo, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    (shell.home / ".gitconfig").write_text("[user]\nname = Ana Lima\n")
    for role in ("Scout", "Loom"):
        model.always(call("review", verdict="approve", reason="It is small."), role=role)
    model.always(call("decide", action="execute", reason="Go on."), role="Anvil")
    yield shell
    shell.close()


def resume_id(output):
    return re.findall(r"--resume (\w{12})", output)[-1]


async def test_an_interview_ends_with_the_adr_in_the_repository(shell, model, repo):
    model.hides_text = False  # Only text outside a call is streamed.
    gate = Gate()
    (repo / "notes.txt").write_text("not committed")
    (repo / ".env").write_text("CODEPLOT_AUTONOMY=not ours\n")
    thinking_aloud = reply("I read **the views** first. " + "They are plain. " * 20, QUESTION, gate=gate)
    model.script(thinking_aloud, ask("For how long?", "A minute", "Five minutes"), call("submit_adr", **ADR))
    pty = shell.open("dev", DATABASE_URL="postgres://someone-elses")
    await pty.sees("What do you want to build?")
    assert "uncommitted changes are left out" in pty.text
    pty.type("I want a caching layer.")
    await pty.sees("I read the views first.")
    gate.release()
    await pty.sees("❯ 1. Product pages (Recommended)")
    pty.press(DOWN)
    await pty.sees("❯ 2. Search results")
    pty.press(ENTER)
    await pty.sees("2. Five minutes")
    pty.type("2")
    await pty.sees("Build this plan")
    pty.press(ENTER)
    pty.type("/status")
    await pty.sees("2 decisions,")
    assert not (repo / "docs").exists(), "Enter alone approves nothing"
    await pty.sees("Build this plan")
    pty.type("1")
    await pty.sees("Wrote docs/decisions/0001-cache-product-pages.md")
    await pty.sees("Hand off")
    pty.type("hand off")
    await pty.sees("Wrote 0001-cache-product-pages-issue.md")
    assert "Approved by Ana Lima" in (repo / "0001-cache-product-pages-issue.md").read_text()
    pty.press(CTRL_D)
    assert await pty.exit_code() == 0
    written = (repo / "docs/decisions/0001-cache-product-pages.md").read_text()
    assert all(words in written for words in ("Accepted", "Search results", "Five minutes", "Ana Lima"))
    assert pty.text.count("I read the views first.") == 1


async def test_the_next_terminal_archives_an_idle_session_without_setting_it_to_work(shell, model):
    model.script(call("request_human_input", question="Which?", suggested_actions=["A", "B"], best_guess="A"))
    idle = resume_id((await shell.run("run", "write notes")).out)
    db = Database(None, shell.data_dir)
    await db.write(requests.fire_due_deadlines, "terminal", math.inf)
    await db.write(sessions.update, idle, updated_at=0)
    later = await shell.run("pm")
    assert (await db.read(sessions.get, idle)).state == "archived"
    assert len(model.requests) == 1 and "Archived" not in later.out
    await db.close()


async def test_ctrl_c_pauses_then_quits_and_one_terminal_at_a_time_resumes(shell, model):
    gate = Gate()
    model.script(reply("Let me look at the code first.", gate=gate), QUESTION)
    first = shell.open("dev", "add a cache")
    await gate.reached(25)
    first.press(CTRL_C)
    await first.sees("Paused by Ana Lima")
    other = await shell.run("pm")
    assert other.code == 0 and len(model.requests) == 1, "another terminal leaves the busy session alone"
    first.press(CTRL_C)
    assert await first.exit_code() == 130

    again = shell.open("dev", "--resume", resume_id(first.text))
    await again.sees("❯ 1. Product pages")
    assert "› add a cache" in again.text
    rival = await shell.run("dev", "--resume", resume_id(first.text)[:6])
    assert rival.code == 1 and "open in another terminal" in rival.err
    again.type("/sessions")
    await again.sees(f"{resume_id(other.out)} pm")
    again.type("/new-session")
    await again.sees("What do you want to build?")
    again.child.send_signal(signal.SIGTERM)
    assert await again.exit_code() == 0


async def test_a_narrow_window_without_colour_shows_all_and_obeys_no_escape(shell, model):
    hostile = "Look \x1b]0;owned\x07 \x1b[2J &#x202e; at List<String> [bold]now[/bold]"
    model.script(
        ask("Which \x9b31m reads?", ("Pages \x1b[41m", "a detail that is too long for one row"), "B", reply=hostile)
    )
    pty = shell.open("dev", "add a cache", columns=32, NO_COLOR="1")
    await pty.sees("too long for one row")
    await pty.sees("List<String> [bold]now[/bold]")
    assert not pty.screen.title and "\u202e".encode() not in pty.raw and b"\x1b[2J" not in pty.raw
    assert not re.search(rb"\x1b\[(?:[\d;]*;)?(?:[349][0-8]|10[0-7])[;m]", pty.raw)


async def test_a_run_shows_each_diff_for_approval_and_offers_a_patch(shell, model, repo):
    helper = call("spawn_agent", task="Document it", role="documenter", files=["CACHE.md"])
    model.script(PLANNED, WRITE, helper, FINISH, role="Forge")
    model.script(call("write_file", path="CACHE.md", content="Five minutes.\n"), FINISH, role="Documenter")
    pty = shell.open("run", "add a cache")
    await pty.sees("1. Approve")
    assert "\x1b[32m+TTL = 300" in pty.raw.decode() and "Scout: approve" in pty.text
    pty.type("1")
    await pty.sees("+Five minutes.")
    await pty.sees("2. Deny")
    pty.type("approve")
    await pty.sees("Save as a patch")
    assert "task_1 Add a cache" in pty.text and not (repo / "shop/cache.py").exists()
    pty.type("1")
    await pty.sees("git apply")
    git(repo, "apply", *map(str, repo.glob("codeplot-*.patch")))
    assert (repo / "shop/cache.py").read_text() == "TTL = 300\n" and (repo / "CACHE.md").exists()


async def test_a_token_is_hidden_and_serves_the_next_session(shell):
    with GitHttpServer() as server:
        url = server.add("acme/vault", {"README.md": "Private"}, private=True)
        server.tokens.add(TOKEN)
        pty = shell.open("dev", "--repo", url)
        for token, outcome in (("a-wrong-token", "was rejected"), (TOKEN, "I have read acme/vault")):
            await pty.sees("1. Provide token")
            pty.type("1")
            await pty.sees("hidden")
            pty.type(token)
            await pty.sees(outcome)
        assert TOKEN.encode() not in pty.raw
        assert "I have read acme/vault" in (await shell.run("pm", "--repo", url)).words
    assert not any(TOKEN.encode() in content for content in files_in(shell.data_dir).values())


async def test_a_deploy_key_opens_an_ssh_repository(shell):
    with SshServer() as server:
        pty = shell.open("dev", "--repo", server.add("acme/vault", {"README.md": "Private"}))
        await pty.sees("Use SSH")
        pty.type("ssh")
        await pty.sees("new deploy key")
        pty.press(ENTER)
        await pty.sees("when it is added")
        server.authorize(re.search(r"ssh-ed25519 \S+", pty.raw.decode())[0])
        pty.press(ENTER)
        await pty.sees("1. Approve")
        pty.type("1")
        await pty.sees("What do you want to build?")


async def test_piped_lines_number_the_adr_from_the_working_tree_and_overwrite_nothing(shell, model, repo):
    make_repo(repo, {"doc/adr/0001-no-caches.md": OLD_ADR})
    (repo / "doc/adr/0002-not-committed.md").write_text(OLD_ADR.replace("1. No caches", "2. Mine"))
    first = call("submit_adr", **ADR, supersedes="doc/adr/0001-no-caches.md")
    model.script(QUESTION, first, call("submit_adr", **{**ADR, "decision": "We will cache each page for an hour."}))
    ran = await shell.run("dev", stdin="add a cache\r\n\n/nonsense\n2\napprove\nmake it an hour\napprove\npublish")
    assert (ran.code, ran.err) == (0, "") and "\x1b" not in ran.out and "not a command" in ran.out
    assert "five minutes" in (repo / "doc/adr/0003-cache-product-pages.md").read_text()
    assert "an hour" in (repo / "doc/adr/0003-cache-product-pages-2.md").read_text()
    assert "Superseded by" in (repo / "doc/adr/0001-no-caches.md").read_text()
    assert "codeplot/cache-product-pages" in git(repo, "branch") and resume_id(ran.out)
    assert "_HOSTS" not in ran.out, "A folder is no server"


async def test_a_proposal_is_rejected_with_a_reason_and_exported(shell, model, repo):
    model.script(call("submit_adr", **ADR))
    ran = await shell.run("dev", "add a cache", stdin="reject\nNobody can run Redis\npdf\n")
    assert (ran.code, ran.err) == (0, "") and "Version 1 rejected: Nobody can run Redis" in ran.out
    record = (repo / "docs/decisions/0001-cache-product-pages.md").read_text()
    assert "Nobody can run Redis" in record and "Implementation plan" not in record
    assert (repo / "0001-cache-product-pages.pdf").read_bytes().startswith(b"%PDF")


async def test_the_index_and_each_superseded_record_are_written_too(shell, model, repo):
    records = {f"doc/adr/000{n}-old.md": OLD_ADR for n in (1, 2)}
    make_repo(repo, records | {"doc/adr/README.md": "* [One](0001-old.md)\n* [Two](0002-old.md)\n"})
    model.script(call("submit_adr", **ADR, supersedes=["1", "2"]))
    ran = await shell.run("dev", "add", "a", "cache", stdin="approve\n")
    assert "like 0002" in ran.words and "Updated doc/adr/README.md" in ran.words
    assert (repo / "doc/adr/README.md").read_text().endswith("* [Cache product pages](0003-cache-product-pages.md)\n")
    assert all("Superseded by [3. Cache product pages]" in (repo / path).read_text() for path in records)


async def test_a_word_list_that_is_a_symbolic_link_stays_one(shell, model, repo):
    make_repo(repo, {"doc/adr/0001-old.md": OLD_ADR, "tools/words": "Django\n"})
    (repo / ".spelling").symlink_to("tools/words")
    model.script(call("submit_adr", **ADR, new_words=["CDN"]))
    ran = await shell.run("dev", "add a cache", stdin="approve\n")
    assert (repo / ".spelling").read_text() == "Django\n" and ".spelling was not updated" in ran.words


async def test_an_edited_record_is_not_superseded_and_the_plan_can_be_built(shell, model, repo):
    make_repo(repo, {"doc/adr/0001-no-caches.md": OLD_ADR})
    (repo / "doc/adr/0001-no-caches.md").write_text(OLD_ADR + "Mine.\n")
    model.script(call("submit_adr", **ADR, supersedes="doc/adr/0001-no-caches.md"))
    model.script(text("Starting with the view."), role="Forge")
    ran = await shell.run("dev", "add", "a", "cache", stdin="approve\nbuild\n/tasks\n")
    assert (repo / "doc/adr/0001-no-caches.md").read_text() == OLD_ADR + "Mine.\n"
    assert "left it alone" in ran.words and "task_1 Cache the view" in ran.words
    assert "codeplot run --resume" in ran.out


async def test_through_a_pipe_only_the_word_approve_approves(shell, model):
    model.script(PLANNED, WRITE, "Still waiting.", "Still waiting.", FINISH, role="Forge")
    waiting = await shell.run("run", "add a cache", stdin="1\nyes, go ahead\n")
    assert waiting.code == 0 and "Approved" not in waiting.out and waiting.out.count("Still waiting.") == 2
    done = await shell.run("run", "--resume", "last", stdin="approve\n")
    assert done.code == 0 and "Outcome: success" in done.out


async def test_exit_codes_tell_a_failure_from_a_missing_key(shell, model):
    model.script(http_error(401))
    failed = await shell.run("dev", "add a cache")
    assert failed.code == 1 and "key was rejected" in failed.words
    keyless = await shell.run("dev", ANTHROPIC_API_KEY=None, ANTHROPIC_BASE_URL=None)
    assert keyless.code == 2 and "ANTHROPIC_API_KEY" in keyless.err


async def test_a_deadline_that_another_terminal_fires_is_taken_up_at_once(shell, model):
    asks = call("request_human_input", question="Which?", suggested_actions=["A", "B"], best_guess="A")
    model.script(asks, FINISH, role="Forge")
    pty = shell.open("run", "add a cache")
    await pty.sees("1. A")
    other = Database(None, shell.data_dir)
    assert await other.write(requests.fire_due_deadlines, "terminal", math.inf)
    async with asyncio.timeout(2):
        await pty.sees("going on with my best guess")
    await other.close()


FACT = call("ask_question", question="Ruled out?", options=["A CDN", "Replicas", "More RAM"], several=True)
READ_BACK = call("ask_question", question="Is this right?", read_back=["Pages expire after 300 s."])


async def test_piped_lines_tick_add_why_confirm_and_change_answers(shell, model):
    reads = call("read_file", path="README.md") + call("search_code", pattern="def .*page") + call("git_log")
    model.script(reads, FACT, QUESTION, ask("How long?", "A minute", "A day"), READ_BACK, *[text("Noted.")] * 6)
    typed = "/change\n1 and 3, because of the bill\n1\nadd why\nMost of our traffic\nuntil it changes\n"
    typed += "change answer\n9\nconfirm\n/change\n1\n1 and 2, because of lag\n/change\n1\n3\n/change\n3\n2\n"
    typed += "/change\n2\nOnly the home page\n/change\n4\nIt is 60 s\n"
    ran = await shell.run("dev", "add a cache", stdin=typed)
    assert (ran.code, ran.err) == (0, "")
    assert "Read 1 file and the history" in ran.out and "search_code" not in ran.out
    assert "✓ A CDN; More RAM" in ran.out and "1. Pages expire after 300 s." in ran.out
    before = ran.out.partition("1. Ruled out? →")[0]
    assert before.count("of the bill") == before.count("until it changes") == 1
    heard = model.requests[-1].text
    assert "with “Product pages”: Most of our traffic" in heard and "confirmed every statement" in heard
    assert "No question has been answered yet." in ran.out and "no answer was changed" in ran.out
    assert "from “A CDN; Replicas — because of lag” to: More RAM" in heard
    assert "from “until it changes” to: A day" in heard and "from “Product pages” to: Only the home page" in heard
    assert "took back the confirmation of “Is this right?”, and corrects: It is 60 s" in heard


async def test_a_question_of_fact_and_a_read_back_are_answered_after_a_resume(shell, model):
    model.script(FACT, READ_BACK, text("Noted."))
    first = await shell.run("dev", "add a cache")
    session = resume_id(first.out)
    await shell.run("dev", "--resume", session, stdin="1 and 3\n")
    assert "ticked: A CDN; More RAM" in model.requests[-1].last
    last = await shell.run("dev", "--resume", session, stdin="confirm\n")
    assert "1. Pages expire after 300 s." in last.out and "confirmed every statement" in model.requests[-1].last


async def test_space_ticks_an_option_and_the_offer_to_stop_ends_the_session(shell, model):
    model.script(FACT, ask("Stop here?", "No record", "Go on", stop_option=1))
    pty = shell.open("dev", "add a cache")
    await pty.sees("Space ticks.")
    pty.press(DOWN + " " + DOWN + DOWN + " ")
    await pty.sees("3. ✓ More RAM")
    pty.type("Both cost too much")
    await pty.sees("1. No record")
    assert "ticked: A CDN; More RAM\nIn their own words: Both cost too much" in model.requests[-1].last
    pty.press(ENTER)
    await pty.sees("Ended with no record.")
    await pty.sees("Quit")


@pytest.mark.parametrize("answer", ["yes", "no", ""])
async def test_publish_asks_first_if_others_may_read_the_repository(shell, model, host, answer):
    model.script(call("submit_adr", **ADR))
    url = host.add("acme/open", SHOP)
    ran = await shell.run("dev", "--repo", url, stdin=f"add a cache\npublish\n{answer}")
    assert "anyone may be able to read" in ran.words
    assert ("Nothing was published" in ran.words) == (answer != "yes")
    assert ("credential that may write" in ran.words) == (answer == "yes")
