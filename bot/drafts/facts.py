"""Reading from the log who decided what, as a document states it."""

import time
from datetime import UTC, datetime

from bot.agent.session import Session
from bot.agent.state.histories import Concern, TrackedRequest
from bot.agent.state.signing import list_awaited_approvers
from bot.documents.kinds import get_document_kind, parse_document
from bot.documents.record import (
    ChangedAnswer,
    DecidedQuestion,
    Dissent,
    DocumentFacts,
    RaisedConcern,
    Report,
    Revision,
    VotesFor,
)
from bot.documents.schema import Document
from bot.wording import clip_to_line
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo


def read_latest_draft(session: Session, *also_approved_by: str) -> tuple[Document, DocumentFacts]:
    """Return the newest draft's document, with the current decisions and approvals.

    Given the names of more approvers, it is Accepted as of today.
    """
    draft = session.state.drafts[-1]
    drafted = draft.drafted
    document = parse_document(drafted.kind, drafted.document)
    signers = [person.name for person in draft.signatures.values()]
    signers += [name for name in also_approved_by if name not in signers]
    # Not today's date: publishing the same draft again tomorrow must not make another commit.
    at = time.time() if also_approved_by else draft.at
    record = collect_draft_facts(session, Report.model_validate(drafted.report), drafted.version, at)
    status: dict[str, object]
    if draft.approvals or also_approved_by:
        status = {"approved_by": signers}
    elif draft.rejection:
        status = {"rejected_by": draft.rejection.names, "rejection": draft.rejection.reason}
    else:
        status = {
            "signed_by": signers,
            "awaited": [person.name for person in list_awaited_approvers(session.state)],
            "rejection": get_document_kind(document).rejection(document),
        }
    return document, record.model_copy(update=status)


def collect_draft_facts(session: Session, report: Report, version: int, at: float) -> DocumentFacts:
    """Collect from the log what a draft states besides the model's content: decisions, revisions and concerns."""
    state = session.state
    name = get_main_checkout_name(session)
    source = parse_source_document(session)
    since = 0
    if merged := state.following.merged_versions:
        since = state.drafts[merged - 1].seq  # What was asked before that belongs to the merged record.
    left_open = [tracked for tracked in state.asks.list_settled_as("unknown") if tracked.seq > since]
    return DocumentFacts(
        owner=state.started.owner.name,
        date=datetime.fromtimestamp(at, UTC).date(),
        repo=get_session_repo(session),
        commit=state.checkouts[name].commit if name else "",
        decisions=[_build_decided_question(tracked) for tracked in state.asks.decisions if tracked.seq > since],
        revisions=[
            Revision(version=draft.drafted.version + 1, who=said.person.name, text=clip_to_line(said.text, 500))
            for draft in state.drafts[state.following.merged_versions : version - 1]
            for said in draft.comments
        ],
        open_questions=[tracked.request.question for tracked in left_open],
        question_owners={
            tracked.request.question: tracked.colleague.name for tracked in left_open if tracked.colleague
        },
        approved_by=[],
        left_unsigned=[person.name for person in state.sign_off.departed],
        concerns=[_build_raised_concern(concern) for concern in state.sign_off.concerns],
        version=version,
        report=report,
        thread_url=session.services.front_end.build_link(session.row.channel, session.row.thread),
        source=source.title if source else None,
    )


def parse_source_document(session: Session) -> Document | None:
    """Parse the document that this session was started from and designs, if there is one."""
    source = session.state.started.source
    if source is None or source.is_edited:
        return None
    return parse_document(source.kind, source.document)


def _build_decided_question(tracked: TrackedRequest) -> DecidedQuestion:
    assert tracked.settlement and tracked.decider
    return DecidedQuestion(
        question=tracked.request.question,
        answer=tracked.answer,
        who=tracked.decider.name,
        is_typed=tracked.settlement.how == "text" and bool(tracked.answer),
        when=datetime.fromtimestamp(tracked.settled_at, UTC),
        recommended=tracked.request.is_choice and tracked.settlement.option == tracked.request.recommended,
        is_fact=tracked.request.several,
        dissent=[Dissent(who=dissent.person.name, text=dissent.text) for dissent in tracked.dissent],
        earlier=[ChangedAnswer(who=old.person.name, answer=old.answer) for old in tracked.earlier if old.person],
        votes=_group_votes(tracked, tracked.settlement.option),
        reason=tracked.settlement.reason,
        reasons=[Dissent(who=given.person.name, text=given.text) for given in tracked.reasons],
    )


def _group_votes(tracked: TrackedRequest, chosen: int | None) -> list[VotesFor]:
    """Group a question's votes by option, the most popular first."""
    votes = []
    for number, option in enumerate(tracked.request.options, 1):
        if voters := [
            Dissent(who=ballot.person.name, text=ballot.reason) for ballot in tracked.list_ballots_for(number)
        ]:
            votes.append(VotesFor(option=option.label, voters=voters, is_chosen=number == chosen))
    return sorted(votes, key=lambda each: -len(each.voters))


def _build_raised_concern(concern: Concern) -> RaisedConcern:
    who = concern.raised.person.name
    text = concern.raised.text
    ended = concern.ended
    if ended is None:
        return RaisedConcern(who=who, text=text)
    return RaisedConcern(who=who, text=text, ending=ended.how, ended_by=ended.person.name, reason=ended.reason)
