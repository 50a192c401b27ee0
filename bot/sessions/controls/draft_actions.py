"""Clicks on a draft, a run's result or a review's feedback. Most are for approvers only."""

from typing import Literal

from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.state.status import format_approvers
from bot.errors import Problem
from bot.sessions.conversation.messages import HAD_SECRET
from bot.sessions.pull_requests import feedback, lasting_rules
from bot.sessions.pull_requests.edited_records import require_edits_were_shown
from bot.sessions.sign_off import concerns
from bot.sessions.sign_off.signatures import reject_draft, require_not_withdrawn, sign_draft
from bot.sessions.start.handover import is_discarded
from storage import events as ev
from storage.inbox import Verdict
from storage.values import Person


async def handle_verdict(session: Session, person: Person, verdict: Verdict) -> None:
    """Handle a click on a draft, a result or feedback, such as Approve, Publish or Raise a concern."""
    if verdict.had_secret:
        session.emit(ev.Whispered(person=person, text=HAD_SECRET))
    if verdict.action in ("concern", "overrule", "reject") and not verdict.reason.strip():
        raise Problem("That needs a reason, which goes into the record.")
    match verdict.action:
        case "concern":
            concerns.raise_concern(session, person, verdict.reason)
        case "withdraw":
            await concerns.withdraw_concern(session, person, verdict.version)
        case "overrule":
            await concerns.overrule_concern(session, person, verdict.version, verdict.reason)
        case "remember":
            lasting_rules.keep_rule(session, person, verdict.version, verdict.comment_id)
        case _:
            await _handle_approver_verdict(session, person, verdict)


def require_approver(state: State, person: Person, deed: str) -> None:
    """Raise Problem unless a person may approve in this session. `deed` is the verb for what they tried."""
    if not state.may_approve(person):
        raise Problem(f"Only {format_approvers(state)}, or an admin, can {deed} this.")


async def _handle_approver_verdict(session: Session, person: Person, verdict: Verdict) -> None:
    state = session.state
    require_approver(state, person, verdict.action.replace("_", " "))
    match verdict.action:
        case "address":
            await feedback.give_feedback_to_agent(session, person, verdict.version)
        case "pick":
            feedback.include_comment(session, person, verdict.version, verdict.comment_id)
        case "approve":
            _require_newest_version(session, verdict)
            await require_edits_were_shown(session)
            await sign_draft(session, person)
        case "reject":
            _require_newest_version(session, verdict)
            concerns.require_unmerged(state)
            if state.drafts[-1].rejection:
                raise Problem("This version is Rejected already.")
            await reject_draft(session, [person], verdict.reason)
        case "publish":
            _require_newest_version(session, verdict)
            _queue_publishing(session, person)
        case "hand_off":
            _require_newest_version(session, verdict)
            _queue_job(session, person, "hand_off")
        case "renumber":
            if verdict.version != state.version:
                raise Problem("There is a newer version. Publishing that gives it a free number too.")
            _queue_publishing(session, person)


def _require_newest_version(session: Session, verdict: Verdict) -> None:
    """Raise Problem unless the button that was clicked belongs to the newest draft or result."""
    state = session.state
    if verdict.version == state.version and not (state.drafts or state.finished):
        raise Problem("The run has gone on since that result. Once it finishes again, publish the new result.")
    if verdict.version != state.version or not (state.drafts or verdict.action == "publish"):
        raise Problem(f"That button belongs to version {verdict.version}, and the work has moved on. Use the newest.")


def _queue_publishing(session: Session, person: Person) -> None:
    state = session.state
    require_not_withdrawn(state)
    if not state.checkouts:
        raise Problem("This session has no repository to publish to. The file in the thread is yours to commit.")
    if state.drafts and is_discarded(state.drafts[-1]) and not state.following.current_record:
        raise Problem("These records were rejected, so there is nothing to publish. Reply to get another version.")
    _queue_job(session, person, "publish")


def _queue_job(session: Session, person: Person, job: Literal["publish", "hand_off"]) -> None:
    """Queue a job, unless an earlier click has."""
    state = session.state
    if job not in state.jobs:
        session.emit(ev.JobQueued(job=job, person=person))
    elif any(tracked.request.job == job for tracked in state.asks.open.values()):
        raise Problem("Publishing waits for the request in the thread, and goes on once that is settled.")
