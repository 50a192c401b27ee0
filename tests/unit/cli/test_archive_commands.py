"""`codeplot sessions` and `codeplot stats`, and through them transcripts, exports and statistics."""

import asyncio
import json
import sys
from datetime import UTC, datetime
from html.parser import HTMLParser

import pexpect
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from bot.cli.commands import app
from bot.sessions.archive.statistics import DECIDING, FINDINGS
from storage import schema
from storage.database import Database
from tests.past_sessions import MARKUP, record_interview, record_run


@pytest.fixture
def codeplot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CODEPLOT_DATA_DIR", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))

    async def fill():
        db = Database(None, tmp_path)
        for change in (schema.upgrade, record_run, record_interview):
            await db.write(change)
        await db.close()

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.stderr if code else result.stdout

    asyncio.run(fill())
    return run


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_list_and_search(codeplot):
    listed = json.loads(codeplot("sessions", "list", "--json"))
    assert [[each[key] for key in ("id", "agent", "state", "outcome", "title")] for each in listed] == [
        ["interview", "dev", "done", "success", "Add a caching layer"],
        ["run", "run", "done", "failed", "Mend the flaky test"],
    ]
    assert "The clock is to blame." in codeplot("sessions", "search", "--clock", "agent:run")
    assert json.loads(codeplot("sessions", "search", "nowhere", "--json")) == []
    assert "takes a date" in codeplot("sessions", "search", "after:then", code=1)


def test_a_transcript_holds_what_people_saw(codeplot):
    shown = codeplot("sessions", "show", "interview")
    for text in (
        "read_file shop/views.py",
        "1. Redis (Recommended)",
        "Chose: Redis",
        "## Decision",
        "Approved version",
    ):
        assert text in shown
    assert "only for" not in shown and "the file's content" not in shown
    assert "No session has that id" in codeplot("sessions", "show", "nothing", code=1)


def test_control_characters_stay_inert(codeplot):
    exports = [("export", "run", "--format", form) for form in ("md", "jsonl", "html")]
    for command in [("show", "run"), ("replay", "run"), ("search", "still"), *exports]:
        output = codeplot("sessions", *command)
        assert "It still fails" in output and "\x1b" not in output and "\x07" not in output


def test_replay_waits_for_a_key_on_a_terminal(codeplot):
    terminal = pexpect.spawn(sys.executable, ["-m", "bot", "sessions", "replay", "run"], timeout=30, encoding="utf-8")
    terminal.expect("q stops")
    terminal.waitnoecho()
    terminal.send("\r")
    terminal.expect("Mend the flaky test")
    terminal.waitnoecho()
    terminal.send("q")
    terminal.expect(pexpect.EOF)
    assert "[2/" not in terminal.before


def test_jsonl_is_one_line_with_the_subagent_in_its_place(codeplot):
    (line,) = codeplot("sessions", "export", "run", "--format", "jsonl").splitlines()
    run = json.loads(line)
    assert [run[key] for key in ("sessionId", "task", "iterations")] == ["run", "Mend the flaky test", 2]
    assert run["outcome"] == "failed"
    assert [(message["agent"], message["iteration"]) for message in run["messages"]] == [
        *[("human", 0), ("Scout", 1), ("Anvil", 1), ("Forge", 1)],
        *[("Forge", 2), ("Investigator", 2), ("Forge", 2)],
    ]
    assert run["messages"][3]["content"] == "run_command pytest (failed: 1 failed)"
    times = [datetime.fromisoformat(each["timestamp"]) for each in [run, *run["messages"]]]
    assert times == sorted(times) and times[0].tzinfo == UTC


@pytest.mark.parametrize("form", ["html", "md"])
def test_markup_in_messages_stays_text(codeplot, form):
    exported = codeplot("sessions", "export", "interview", "--format", form)
    page = Page(exported if form == "html" else MarkdownIt("commonmark").render(exported))
    assert not page.tags & {"script", "img", "link", "a", "iframe"} and not page.attributes & {"src", "href"}
    assert MARKUP in page.text
    assert "def page(**kwargs):\n    return a < b" in page.text and "```python\nif a < b:" in page.text


def test_stats(codeplot):
    nothing = {"success": 0, "failed": 0, "escalated": 0, "stopped": 0, "open": 0}
    assert json.loads(codeplot("stats", "--json")) == {
        "sessions": 2,
        "outcomes": {"dev": nothing | {"success": 1}, "run": nothing | {"failed": 1}},
        "documents": 1,
        "questions_per_document": 2,
        "recommendations": {"answered": 2, "taken": 1},
        "interventions": {"question": 2},
        "median_seconds_to_answer": 2,
        "seconds_waiting": 5,
        "pull_requests": {"merged_as_written": 0, "merged_after_changes": 0, "closed": 0, "open": 0},
        "failures": {"model overloaded": 1, "run_command failed": 1},
        "findings": dict.fromkeys(FINDINGS, 0),
        "deciding": dict.fromkeys(DECIDING, 0),
        "tokens": 1_570,
        "tokens_by_agent": {"Architect": 1_000, "Forge": 500, "Investigator": 70},
        "cache_reads": 9_000,
        "dollars": 0,
        "dollars_by_agent": {},
        "unpriced_tokens": 1_570,
    }
    assert "Taken in 1 of 2 answers (50%)" in codeplot("stats")


def test_delete(codeplot):
    for key in ("run", "interview"):
        assert f"Deleted {key}" in codeplot("sessions", "delete", key)
    assert "no sessions yet" in codeplot("sessions", "list")
    assert codeplot("stats").startswith("0 sessions")
    assert "No session has that id" in codeplot("sessions", "delete", "run", code=1)
