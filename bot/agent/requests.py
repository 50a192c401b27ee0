"""Opening and withdrawing requests: the questions, approvals and needs for access that wait for a person."""

import time
from typing import Literal

from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.signing import list_awaited_approvers
from storage import events as ev
from storage import requests
from storage.values import Request

CAME_SECOND = (
    "{name} answered “{question}” first, so that answer is on record. I have heard yours too. "
    "To have it recorded as dissent, choose Disagree in the question's menu."
)
SIGN_OFF_DEADLINE = "sign-off"
"""Stands in the deadline's row in place of a request's id."""


def _build_next_request_id(session: Session) -> str:
    return f"r{len(session.state.asks.all) + 1}"


def open_request(session: Session, request: Request) -> None:
    """Open a request. One that a tool call makes first closes those that are open.

    The session holds no worker while it waits: a row and its deadline do the waiting.
    """
    if request.call_id:
        close_open_requests(session)
    request = request.model_copy(update={"id": _build_next_request_id(session)})
    session.emit(ev.Asked(request=request))
    set_request_deadline(session, request)


def restart_deadlines(session: Session) -> None:
    """Start each wait again when a held run is taken up, since it could not go on by itself while it was held."""
    for tracked in session.state.asks.open.values():
        if may_go_on_unanswered(session, tracked.request):
            set_request_deadline(session, tracked.request)
    schedule_signature_reminder(session)


def schedule_signature_reminder(session: Session) -> None:
    """Set the time at which the approvers who are awaited are reminded, if any are."""
    if list_awaited_approvers(session.state):
        due = time.time() + session.services.settings.remind_after
        session.on_commit(requests.set_deadline, session.id, SIGN_OFF_DEADLINE, session.row.front_end, due)


def may_go_on_unanswered(session: Session, request: Request) -> bool:
    """Whether the session goes on by itself when this request's deadline passes."""
    return session.role.leads_run and request.kind in ("clarification", "credential") and bool(request.call_id)


def set_request_deadline(session: Session, request: Request) -> None:
    """Set the time at which a question's reminder is due, or at which any other request times out."""
    settings = session.services.settings
    wait = settings.input_timeout
    if request.kind == "question":
        wait = settings.remind_after
    session.on_commit(requests.set_deadline, session.id, request.id, session.row.front_end, time.time() + wait)


def close_open_requests(session: Session, *, again: bool = False) -> None:
    """Close the open requests, since the agent has gone on to something else.

    Text that someone typed under a question becomes its answer, and a call's other requests are withdrawn.
    `again` means that the agent asks again, because what was typed was no answer.
    """
    if again:
        _retract_last_typed_answer(session)
    for tracked in list(session.state.asks.open.values()):
        if tracked.suggestion and not again:
            _settle_with_typed_answer(session, tracked, tracked.suggestion)
        elif tracked.request.call_id:
            withdraw_request(session, tracked, "Withdrawn, since you went on to something else. It was not run.")


def _retract_last_typed_answer(session: Session) -> None:
    """Take back the answer to the latest request, if it was typed text and nobody has changed it."""
    state = session.state
    if not state.asks.all:
        return
    last = next(reversed(state.asks.all.values()))
    if state.drafts and last.settled_at <= state.drafts[-1].at:
        return  # The reply that was no answer is one to the draft, and the decisions before the draft still hold.
    if last.settlement and last.settlement.how == "text" and not last.earlier:
        session.emit(ev.Retracted(request_id=last.request.id))


def _settle_with_typed_answer(session: Session, tracked: TrackedRequest, typed: ev.Suggested) -> None:
    """Settle a question with what was typed first, and notify those whose answers came second."""
    how: Literal["corrected", "text"] = "corrected" if tracked.request.read_back else "text"
    session.emit(ev.Settled(request_id=typed.request_id, how=how, person=typed.person, answer=typed.text))
    if tracked.request.read_back:
        return  # Each correction counts as its author's words, so none came second.
    text = CAME_SECOND.format(name=typed.person.name, question=tracked.request.question)
    for person in tracked.came_second.values():
        session.emit(ev.Whispered(person=person, text=text))


def withdraw_request(session: Session, tracked: TrackedRequest, why: str, *, wake: bool = False) -> None:
    """Settle a request as withdrawn, and skip the calls that waited for it. The model is given `why`."""
    session.emit(ev.Settled(request_id=tracked.request.id, how="withdrawn"))
    if tracked.request.call_id in session.state.asks.calls:
        session.emit(ev.CallEnded(call_id=tracked.request.call_id, text=why, status="skipped", wake=wake))
    skip_covered_calls(session, tracked.request, wake=wake)


def skip_covered_calls(session: Session, request: Request, *, wake: bool = True) -> None:
    """End the later calls of a step that was not approved."""
    for call in session.state.asks.list_covered_calls(request):
        text = "Not run: an earlier call in the same reply was not run."
        session.emit(ev.CallEnded(call_id=call.id, text=text, status="skipped", wake=wake))


def skip_queued_calls(session: Session, why: str, *, wake: bool = True) -> None:
    """End the calls that have not had their turn. With `wake`, the model is called to read why."""
    for call in session.state.asks.calls_without_result:
        if not call.is_waiting:
            session.emit(ev.CallEnded(call_id=call.id, text=f"Not run: {why}", status="skipped", wake=wake))
