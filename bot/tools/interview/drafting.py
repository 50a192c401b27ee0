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
from bot.documents.record import Record, Report
from bot.documents.rendering import Rendered, render, summary
from bot.documents.schema import Document, Paths
from bot.drafts.choices import needs_confirmation, style_of
from bot.drafts.late_answers import LateAnswer, LateAnswers, settle_late
from bot.drafts.quoting import check_positions
from bot.drafts.recording import record_of, source_of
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


async def _submit_call(kind: DocumentKind[Any], session: Session, call: Call, submission: Submission) -> None:
    content, drafts = submission.model_extra or {}, session.state.drafts
    if submission.revises and drafts:
        if unusable := [
            name for name in submission.revises if name not in kind.content.model_fields or name not in content
        ]:
            raise Refused(
                f"`revises` names {', '.join(unusable)}. Name only fields of this tool, and send each of them."
            )
        content = drafts[-1].drafted.document | {name: content[name] for name in submission.revises}
    await submit(session, call, parse(kind.content, content), submission.settles or [])


async def submit(session: Session, call: Call, document: Document, settles: Sequence[LateAnswer] = ()) -> None:
    refuse_during_a_vote(session)
    state, tree, kind = session.state, await pinned_tree(session), kind_of(document)
    source = source_of(session)
    wanted = kind_of(source).requirement_ids(source) if source else []
    setting, within = state.started.adr_folder, tree.repo.folder if tree else None
    holding, misquoted = check_positions(kind.positions(document), state.quotables.messages)
    if misquoted:
        document = document.model_copy(update={"positions": [position for position, _ in holding]})
    found = await check_document(document, tree, requirement_ids=wanted, folder_setting=setting, within=within)
    positions = [checked for _, checked in holding]
    report = Report(problems=[*found.problems, *misquoted], citations=found.citations, positions=positions)
    style = await style_of(session, tree) if kind.has_house_style else "full"
    version = len(state.drafts) + 1

    def record_now() -> Record:
        record = record_of(session, report, version, [], time.time())
        return record.model_copy(update={"rejection": kind.rejection(document)})

    async def rendering() -> tuple[Record, Rendered]:
        record = record_now()
        return record, await render(document, record, tree, setting, style, path=state.following.record_path)

    record, rendered = await rendering()
    send_back(session, [*report.problems, *rendered.faults], "draft")
    confirm_publish = await needs_confirmation(session)
    move_on(session, again=settle_late(session, settles))
    if record_now() != record:  # Moving on settled the last question.
        record, rendered = await rendering()

    previous = state.drafts[-1].drafted if state.drafts else None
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
            changes=what_changed(parse_document(previous.kind, previous.document), document) if previous else [],
            style=style,
            description=rendered.description,
            form=rendered.form,
            remarks=list(rendered.remarks),
            diff=_diff(previous, rendered) if previous else "",
            confirm_publish=confirm_publish,
        ),
        ev.CallEnded(call_id=call.id, text=f"The team has version {version}, as `{rendered.path}`.", wake=False),
    )
    session.also(memory.forget_decision, session.id)  # A revision clears approvals.
    await_signatures(session)


def _diff(previous: ev.Drafted, rendered: Rendered) -> str:
    in_file = unified_diff(previous.markdown, rendered.markdown, rendered.path)
    return in_file + unified_diff(previous.description, rendered.description, "pull-request-description")


def _tool(kind: DocumentKind[Any]) -> Tool[Submission]:
    own, schema = schema_of(Submission), schema_of(kind.content)
    schema["properties"] = own["properties"] | schema["properties"]
    description = f"{kind.submitting} Codeplot checks it, adds who decided what, and shows it to the team."
    return Tool(kind.tool, description, Submission, NOTE, partial(_submit_call, kind), ends_turn=True, schema=schema)


TOOLS = [_tool(kind) for kind in KINDS.values()]
