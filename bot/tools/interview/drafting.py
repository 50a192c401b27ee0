"""Submitting a document. The model supplies the content; who decided what comes from the log."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from bot.agent.requests import await_signatures, move_on
from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import NOTE, Refused, Tool, parse, schema_of
from bot.documents.changes import unified_diff, what_changed
from bot.documents.checks import check_document
from bot.documents.kinds import KINDS, kind_of, parse_document
from bot.documents.kinds.kind import DocumentKind
from bot.documents.placement import Rendered, Style
from bot.documents.record import Record, Report
from bot.documents.rendering import render, summary
from bot.documents.schema import Document, Paths
from bot.drafts.choices import needs_confirmation, style_of
from bot.drafts.late_answers import LateAnswer, LateAnswers, settle_late
from bot.drafts.quoting import check_positions
from bot.drafts.recording import record_of, source_of
from bot.repository.reading.snapshot import Snapshot
from bot.tools.interview.questions import WordsForTeam, refuse_during_a_vote, send_back
from bot.workspace.checkouts import pinned_tree
from storage import events as ev
from storage import memory


class Submission(BaseModel):
    """A call of `submit_adr` or the like. Its other fields are the document's."""

    model_config = ConfigDict(extra="allow")

    reply: WordsForTeam = None
    revises: Paths = Field(
        [],
        description="In a revision: the names of the fields that change. Every other field is kept exactly as it "
        "was in the last version, whatever you send, so you may leave it out.",
    )
    settles: LateAnswers = None


async def _handle_submission(kind: DocumentKind[Any], session: Session, call: Call, submission: Submission) -> None:
    """Submit the document of a call. A revision takes the fields that it does not name from the last draft."""
    content = submission.model_extra or {}
    drafts = session.state.drafts
    if submission.revises and drafts:
        fields = kind.content.model_fields
        unusable = [name for name in submission.revises if name not in fields or name not in content]
        if unusable:
            raise Refused(
                f"`revises` names {', '.join(unusable)}. Name only fields of this tool, and send each of them."
            )
        content = drafts[-1].drafted.document | {name: content[name] for name in submission.revises}
    await submit(session, call, parse(kind.content, content), submission.settles or [])


async def submit(session: Session, call: Call, document: Document, settles: Sequence[LateAnswer]) -> None:
    """Check and render a document, log it as the next draft, and ask the team to sign it."""
    refuse_during_a_vote(session)
    state = session.state
    tree = await pinned_tree(session)
    kind = kind_of(document)
    setting = state.started.adr_folder
    document, report = await _check_draft(session, document, tree)
    style: Style = "full"
    if kind.has_house_style:
        style = await style_of(session, tree)
    version = len(state.drafts) + 1

    def build_record() -> Record:
        record = record_of(session, report, version, time.time())
        return record.model_copy(update={"rejection": kind.rejection(document)})

    record = build_record()
    rendered = await render(document, record, tree, setting, style, path=state.following.record_path)
    send_back(session, [*report.problems, *rendered.faults], "draft")
    confirm_publish = await needs_confirmation(session)
    move_on(session, again=settle_late(session, settles))
    if build_record() != record:  # Moving on settled the last question.
        record = build_record()
        rendered = await render(document, record, tree, setting, style, path=state.following.record_path)

    changes = []
    diff = ""
    if state.drafts:
        previous = state.drafts[-1].drafted
        changes = what_changed(parse_document(previous.kind, previous.document), document)
        diff = _build_diff(previous, rendered)
    session.emit(
        ev.Drafted(
            version=version,
            kind=kind.name,
            document=document.model_dump(mode="json"),
            report=report.model_dump(mode="json"),
            heading=rendered.heading,
            path=rendered.path,
            markdown=rendered.markdown,
            summary=summary(document, record),
            changes=changes,
            style=style,
            description=rendered.description,
            form=rendered.form,
            remarks=list(rendered.remarks),
            diff=diff,
            confirm_publish=confirm_publish,
        ),
        ev.CallEnded(call_id=call.id, text=f"The team has version {version}, as `{rendered.path}`.", wake=False),
    )
    session.also(memory.forget_decision, session.id)  # A revision clears approvals.
    await_signatures(session)


async def _check_draft(session: Session, document: Document, tree: Snapshot | None) -> tuple[Document, Report]:
    """Check a document's quotations, citations and content. Returns it without misquoted positions, and the report."""
    requirement_ids = []
    if source := source_of(session):
        requirement_ids = kind_of(source).requirement_ids(source)
    holding, misquoted = check_positions(kind_of(document).positions(document), session.state.quotables.messages)
    if misquoted:
        document = document.model_copy(update={"positions": [position for position, _ in holding]})
    found = await check_document(
        document,
        tree,
        requirement_ids=requirement_ids,
        folder_setting=session.state.started.adr_folder,
        within=tree.repo.folder if tree else None,
    )
    positions = [checked for _, checked in holding]
    return document, Report(problems=[*found.problems, *misquoted], citations=found.citations, positions=positions)


def _build_diff(previous: ev.Drafted, rendered: Rendered) -> str:
    in_file = unified_diff(previous.markdown, rendered.markdown, rendered.path)
    return in_file + unified_diff(previous.description, rendered.description, "pull-request-description")


def _build_submit_tool(kind: DocumentKind[Any]) -> Tool[Submission]:
    schema = schema_of(kind.content)
    schema["properties"] = schema_of(Submission)["properties"] | schema["properties"]
    description = f"{kind.submitting} Codeplot checks it, adds who decided what, and shows it to the team."
    return Tool(
        kind.tool, description, Submission, NOTE, partial(_handle_submission, kind), ends_turn=True, schema=schema
    )


TOOLS = [_build_submit_tool(kind) for kind in KINDS.values()]
