"""Approvals and credential requests. Only a click or a form settles one; words never do."""

from bot.agent.requests import skip_covered_calls, skip_queued_calls
from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.status import format_approvers
from bot.errors import Problem
from bot.sessions.controls.steering import configure_session
from bot.sessions.conversation.answers import describe_settlement
from storage import channels
from storage import events as ev
from storage.inbox import Directive, Response
from storage.secrets import credentials
from storage.values import Person


def settle_approval(session: Session, tracked: TrackedRequest, person: Person, response: Response) -> None:
    """Approve or deny a request for approval, as a person's click says. Raises Problem if they may not."""
    request = tracked.request
    if tracked.settlement:
        raise Problem(describe_settlement(tracked))
    if not session.state.may_approve(person):
        raise Problem(f"Only {format_approvers(session.state)}, or an admin, can approve or deny this.")
    if response.action == "deny":
        session.emit(ev.Settled(request_id=request.id, how="denied", person=person))
        _abandon_waiting_work(
            session, tracked, f"{person.name} denied it. Do not propose it again unless they ask for it."
        )
    elif response.action in ("approve", "allow_writes"):
        session.emit(ev.Settled(request_id=request.id, how="approved", person=person))
        if request.host_key:
            session.on_commit(channels.trust_host, session.row.channel, request.host_key, person.id)
        if response.action == "allow_writes" and request.offers_writes:
            change = ev.Configured(person=person, writes_allowed=True)
            configure_session(session, change)
            if session.row.parent_id:
                session.send_to_session(session.row.parent_id, Directive(change=change))
            session.emit(ev.Noted(text=f"{person.name} allowed file writes for the rest of this session."))


def settle_credential(session: Session, tracked: TrackedRequest, person: Person, response: Response) -> None:
    """Settle a request for a credential, as supplied or skipped.

    A credential that comes too late is discarded.
    """
    request = tracked.request
    if tracked.settlement and response.credential_id not in (None, *session.state.asks.supplied):
        session.on_commit(credentials.discard_pending, response.credential_id or "")
    if tracked.settlement:
        raise Problem(describe_settlement(tracked))
    if response.action == "skip":
        session.emit(ev.Settled(request_id=request.id, how="skipped", person=person))
        _abandon_waiting_work(session, tracked, f"{person.name} chose to go on without access to {request.url}.")
    elif response.action == "supply" and (credential_id := response.credential_id or request.saved_credential):
        session.emit(ev.Settled(request_id=request.id, how="supplied", person=person, credential_id=credential_id))


def _may_later_calls_do_harm(session: Session) -> bool:
    """Whether a queued call changes something, and so may rest on the one that was refused. Reads go on."""
    if session.role.interviews:
        return False
    tools = session.services.tools
    return any(call.name in tools and tools[call.name].needs_review for call in session.state.asks.calls_without_result)


def _abandon_waiting_work(session: Session, tracked: TrackedRequest, why: str) -> None:
    """End the tool call or the job that waited for a request which was denied or skipped."""
    request = tracked.request
    if request.call_id in session.state.asks.calls:
        session.emit(ev.CallEnded(call_id=request.call_id, text=f"Not run. {why}", status="skipped"))
        skip_covered_calls(session, request)
        if _may_later_calls_do_harm(session):
            skip_queued_calls(session, "an earlier call in the same reply was not run.")
    elif request.job:
        session.emit(ev.JobEnded(job=request.job))
    if request.job == "analyze":
        text = f"[Codeplot] {why} You cannot see the code, so make no claims about it."
        session.emit(ev.Told(text=text, section="retrieved", wake=bool(session.state.goal)))
