"""Submitting a document. The model supplies the content; who decided what comes from the log."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from bot.agent.requests import close_open_requests, schedule_signature_reminder
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Refused, Tool, build_schema
from bot.documents.changes import build_unified_diff, describe_changes
from bot.documents.checks import check_document
from bot.documents.joined_tree import JoinedTree
from bot.documents.kinds import DOCUMENT_KINDS, get_document_kind, parse_document
from bot.documents.kinds.kind import DocumentKind
from bot.documents.placement import Rendered
from bot.documents.record import DocumentFacts, Report
from bot.documents.rendering import render_document, summarise_document
from bot.documents.schema import Document
from bot.documents.survey.content import Survey
from bot.drafts.destination import check_destination, choose_draft_style, get_destination_name, open_destination
from bot.drafts.draft_reading import review_draft
from bot.drafts.exposure import list_exposures, remove_private_links
from bot.drafts.facts import collect_draft_facts, parse_source_document
from bot.drafts.late_answers import LateAnswer, LateAnswers, record_late_answers
from bot.drafts.next_record import leave_merged_record
from bot.drafts.quoting import check_names, check_positions, check_reasons
from bot.drafts.revising import Revision, build_document
from bot.drafts.survey_evidence import check_survey_evidence
from bot.repository.reading.snapshot import Snapshot
from bot.tools.interview.questions import WordsForTeam, refuse_during_a_vote, refuse_if_checks_failed
from bot.workspace.memories import forget_decision
from bot.workspace.organisation.session_sources import open_cited_tree
from storage import events as ev


class Submission(Revision):
    """A call of `submit_adr` or the like. Its other fields are the document's."""

    reply: WordsForTeam = None
    settles: LateAnswers = None


async def _handle_submission(kind: DocumentKind[Any], session: Session, call: Call, submission: Submission) -> None:
    """Submit the document of a call. If that is refused, say whether the call's replacements were made."""
    try:
        document = build_document(kind, session.state, submission)
        await submit_draft(session, call, document, submission.settles or [], submission.reply)
    except Refused as refusal:
        if not submission.replacements:
            raise
        if session.state.conversation.has_checked_reply:
            raise Refused(f"{refusal}\nYour replacements were made. Do not repeat them.") from None
        raise Refused(f"{refusal}\nNo replacement was made, so send them all again.") from None


async def submit_draft(
    session: Session, call: Call, document: Document, settles: Sequence[LateAnswer], reply: str | None
) -> None:
    """Check and render a document, log it as the next draft, and ask the team to sign it."""
    refuse_during_a_vote(session)
    state = session.state
    document = check_destination(session, document)
    destination = get_destination_name(state, document)
    tree = await open_destination(session, document)
    code = await open_cited_tree(session)
    kind = get_document_kind(document)
    setting = state.started.adr_folder
    document, unsaid = _check_team_words(session, document)
    survey_sources = None
    if isinstance(document, Survey):
        document, unsaid, survey_sources = await check_survey_evidence(session, document)
    document, report = await _check_draft(session, document, tree, code)
    if survey_sources is not None:  # Its records would not show that a reason was left out, so the draft says it.
        report = report.model_copy(update={"problems": [*report.problems, *unsaid]})
        unsaid = []
    style = choose_draft_style(session, destination)
    version = len(state.drafts) + 1
    following = state.following
    if following.current_record and state.has_merged_record:
        leave_merged_record(session, following.current_record, document)

    def build_record() -> DocumentFacts:
        record = collect_draft_facts(session, report, version, time.time())
        return record.model_copy(update={"rejection": kind.rejection(document)})

    # The reader is not to be told that nobody has read it.
    record = build_record().model_copy(update={"report": report.model_copy(update={"was_read": True})})
    rendered = await render_document(
        document, record, tree, setting, style, following.merged_paths, following.record_path
    )
    exposed = await list_exposures(session, document)
    refuse_if_checks_failed(session, [*report.problems, *unsaid, *rendered.faults, *exposed], "draft")
    document, report, omissions = await review_draft(
        session, document, rendered, report, reply=reply, code=code, survey_sources=survey_sources
    )
    close_open_requests(session, again=record_late_answers(session, settles))
    if omissions or build_record() != record:  # It was read, and moving on may have settled the last question.
        record = build_record()
        rendered = await render_document(
            document, record, tree, setting, style, following.merged_paths, following.record_path
        )

    changes = []
    diff = ""
    if state.record_drafts:
        previous = state.drafts[-1].drafted
        changes = describe_changes(parse_document(previous.kind, previous.document), document)
        diff = _build_diff(previous, rendered)
    outcome = " ".join([f"The team has version {version}, as `{rendered.path}`.", *omissions])
    session.emit(
        ev.Drafted(
            version=version,
            kind=kind.name,
            document=document.model_dump(mode="json"),
            report=report.model_dump(mode="json"),
            heading=rendered.heading,
            path=rendered.path,
            markdown=rendered.markdown,
            summary=summarise_document(document, record),
            changes=changes,
            style=style,
            description=rendered.description,
            form=rendered.form,
            remarks=list(rendered.remarks),
            left_to_tools=list(rendered.left_to_tools),
            diff=diff,
        ),
        ev.CallEnded(call_id=call.id, text=outcome, wake=False),
    )
    forget_decision(session)  # A revision clears approvals.
    schedule_signature_reminder(session)


def _check_team_words(session: Session, document: Document) -> tuple[Document, list[str]]:
    """Check the reasons and the names against the team's words. Returns the document without the unsaid, and why."""
    kind = get_document_kind(document)
    team_words = session.state.list_team_words()
    checked, unsaid = check_reasons(kind.alternatives(document), team_words)
    if unsaid:
        document = document.model_copy(update={"rejected_alternatives": checked})
    for attribution in kind.attributions(document):
        if unnamed := check_names(attribution.field, attribution.names, team_words):
            document = kind.remove_attribution(document, attribution)
            unsaid += unnamed
    return document, unsaid


async def _check_draft(
    session: Session, document: Document, tree: Snapshot | None, code: JoinedTree | None
) -> tuple[Document, Report]:
    """Check a document's quotations, citations and content. Returns it without misquoted positions, and the report."""
    requirement_ids = []
    if source := parse_source_document(session):
        requirement_ids = get_document_kind(source).requirement_ids(source)
    holding, misquoted = check_positions(
        get_document_kind(document).positions(document), session.state.quotables.messages
    )
    if misquoted:
        document = document.model_copy(update={"positions": [position for position, _ in holding]})
    goes_elsewhere = bool(get_document_kind(document).repository(document))
    found = await check_document(
        document,
        tree,
        requirement_ids=requirement_ids,
        folder_setting=None if goes_elsewhere else session.state.started.adr_folder,
        within=tree.repo.folder if tree else None,
        code=code,
    )
    citations = await remove_private_links(session, document, found.citations)
    positions = [checked for _, checked in holding]
    return document, Report(problems=[*found.problems, *misquoted], citations=citations, positions=positions)


def _build_diff(previous: ev.Drafted, rendered: Rendered) -> str:
    in_file = build_unified_diff(previous.markdown, rendered.markdown, rendered.path)
    return in_file + build_unified_diff(previous.description, rendered.description, "pull-request-description")


def _build_submit_tool(kind: DocumentKind[Any]) -> Tool[Submission]:
    schema = build_schema(kind.content)
    # What is for the pull request comes last, so that the model sums up a document that it has written.
    for name in Document.model_fields:
        schema["properties"][name] = schema["properties"].pop(name)
    schema["properties"] = build_schema(Submission)["properties"] | schema["properties"]
    needed = ", ".join(schema.pop("required"))  # A revision needs none of them.
    description = (
        f"{kind.submitting} Codeplot checks it, adds who decided what, and shows it to the team. "
        f"A first draft needs {needed}."
    )
    return Tool(
        kind.tool,
        description,
        Submission,
        SESSION_ONLY,
        partial(_handle_submission, kind),
        ends_turn=True,
        schema=schema,
    )


TOOLS = [_build_submit_tool(kind) for kind in DOCUMENT_KINDS.values()]
