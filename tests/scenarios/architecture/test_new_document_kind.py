"""A kind of document that is added from outside works in both front ends."""

import asyncio
import os
import sys
from subprocess import PIPE

import pytest

from tests.fakes.model import call, text
from tests.harness import git
from tests.scenarios.steps import VIEWS

PROGRAM = """\
from pathlib import Path

from bot.agent import kinds as sessions
from bot.agent.roles import READING, Role
from bot.documents import kinds as documents
from bot.documents.kinds.kind import DocumentKind, Handover, ListItem, report_empty_fields
from bot.documents.conventions.siblings import Sibling
from bot.documents.sibling_writing import build_sibling_writer
from bot.documents.schema import Document

here = Path(__file__).parent
prompt = str(here / "docent")


class Runbook(Document):
    title: str
    symptom: str
    steps: list[str]
    citations: list[str] = []
    open_questions: list[str] = []


async def check(doc, around):
    return list(report_empty_fields(doc, "steps"))


runbook = documents.DOCUMENT_KINDS["runbook"] = (
    DocumentKind(
        name="runbook",
        content=Runbook,
        submitting="Submit the runbook.",
        gist=lambda doc: doc.symptom,
        check=check,
        write=build_sibling_writer(Sibling("Runbook", "runbooks?"), here / "runbook.md.j2"),
        handover=Handover(button="Automate it", word="automate", agent="run", goal="Do", instruction="Script it."),
        lists={"steps": ListItem("step")},
    )
)
sessions.register_session_kind(
    sessions.SessionKind(
        command="ops",
        role=Role("Docent", "🧯", "fire", prompts=(prompt,), tools=(*READING, runbook.tool), interviews=True),
        help="write a runbook",
        picker_label="Write a runbook",
        terminal_help="Write a runbook.",
        greeting="What goes wrong?",
    )
)

from bot.cli import main

main()
"""
TEMPLATE = "{% for step in doc.steps %}- {{ md.format_line(step) }}\n{% endfor %}"


@pytest.fixture
def program(tmp_path):
    (tmp_path / "docent.md").write_text("You are Docent, who writes runbooks.")
    (tmp_path / "runbook.md.j2").write_text(TEMPLATE)
    (tmp_path / "with_runbooks.py").write_text(PROGRAM, "utf-8")
    return [sys.executable, str(tmp_path / "with_runbooks.py")]


def runbook(*steps):
    return call("submit_runbook", title="Slow pages", symptom="Pages take seconds.", steps=steps, citations=[VIEWS])


async def test_a_toy_kind_of_document(serve, program, model, ana, repo):
    bot = await serve(command=[*program, "serve"])
    model.script(runbook(), runbook("Restart"), runbook("Restart", "Call Ben"))
    thread = await ana.start("ops pages are slow")
    first = await thread.wait_for("Runbook: Slow pages")
    assert "`steps` is empty" in model.requests[1].last and "Pages take seconds." in first.text
    await ana.say(thread, "add a step")
    second = await thread.wait_for("Added step “Call Ben”")
    assert not thread.saying("submit_runbook")
    await ana.click(second, "Approve")
    await ana.click(second, "Publish")
    await thread.wait_for("🚀")
    [branch] = git(repo, "branch", "--list", "codeplot/*", "--format=%(refname:short)").split()
    written = git(repo, "show", f"{branch}:docs/runbook/slow-pages.md")
    assert "- Status: Accepted\n" in written and "\n\n- Restart\n- Call Ben" in written

    model.script(text("Scripting."), role="Forge")
    await ana.click(second, "Automate it")
    await (await ana.new_thread()).wait_for("Scripting.")
    assert "Script it." in model.requests[-1].text and "- Call Ben" in model.requests[-1].text

    model.script(runbook("Wait"))
    model.script(text("Scripting the wait."), role="Forge")
    process = await asyncio.create_subprocess_exec(
        *program, "ops", "slow", cwd=repo, env={**os.environ, **bot.env}, stdin=PIPE, stdout=PIPE
    )
    assert "Scripting the wait." in (await process.communicate(b"approve\nautomate\n"))[0].decode()
    assert "- Wait" in (repo / "docs/runbook/slow-pages.md").read_text()
