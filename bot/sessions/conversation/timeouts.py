"""What happens when nobody acts in time. Silence is never an answer, and never consent."""

from bot.agent import delays
from bot.agent.requests import SIGN_OFF_DEADLINE, close_open_requests, may_go_on_unanswered
from bot.agent.session import Session
from bot.agent.state.histories import TrackedRequest
from bot.sessions.conversation import votes
from bot.sessions.conversation.answers import give_outcome_to_agent
from bot.sessions.sign_off.signatures import remind_signers
from bot.wording import format_duration
from storage import events as ev
from storage import inbox
from storage.database import Connection
from storage.sessions import SessionRow

GO_ON_WITHOUT = (
    "[Codeplot] Nobody has given access yet. If the goal can be met without that step, skip it and go on. If not, say "
    "in one sentence that you are waiting, and call no tool: the step is retried as soon as a credential arrives."
)


def mark_idle(db: Connection, row: SessionRow) -> bool:
    """Ask for a session to be archived, unless its log has grown by the time that it handles this."""
    return inbox.add(db, row.id, f"idle:{row.id}:{row.seq}", inbox.Idle(seq=row.seq))


async def handle_timeout(session: Session, timeout: inbox.Timeout) -> None:
    """Act on a deadline that has passed: end a delay, send a reminder, or go on with the announced guess."""
    state = session.state
    if timeout.request_id == delays.MODEL_DEADLINE and state.outage.is_delaying:
        session.emit(ev.DelayEnded())
    if state.controls.archived or state.controls.stopped:
        return
    if timeout.request_id == SIGN_OFF_DEADLINE:
        await remind_signers(session)
    tracked = state.asks.open.get(timeout.request_id)
    if tracked is None or (state.controls.paused and may_go_on_unanswered(session, tracked.request)):
        return
    match tracked.request.kind:
        case "question":
            _remind_of_question(session, tracked)
        case "clarification":
            await _handle_clarification_timeout(session, tracked, timeout)
        case "approval":
            _remind_of_approval(session, tracked)
        case "credential":
            _handle_credential_timeout(session, tracked)


def _remind_of_question(session: Session, tracked: TrackedRequest) -> None:
    state = session.state
    if state.controls.paused:
        return
    if tracked.vote:
        session.emit(votes.build_reminder(state, tracked))
    elif not state.controls.muted:
        text = f"Reminder: I am waiting for an answer to “{tracked.request.question}”"
        session.emit(ev.Noted(text=text, mention=[state.started.owner.id]))


async def _handle_clarification_timeout(session: Session, tracked: TrackedRequest, timeout: inbox.Timeout) -> None:
    """Settle a clarification with the agent's best guess, unless someone may have answered it."""
    if await _may_be_answered(session):
        session.send_to_session(session.id, timeout)  # To the back of the inbox.
        return
    if tracked.suggestion:
        close_open_requests(session)  # “Can you use Postgres?” was an answer, and the agent has gone on with it.
        return
    waited = format_duration(session.services.settings.input_timeout)
    guess = tracked.request.best_guess
    session.emit(ev.Settled(request_id=timeout.request_id, how="timeout", answer=guess))
    session.emit(ev.Noted(text=f"Nobody answered in {waited}, so I am going on with my best guess: {guess}"))
    give_outcome_to_agent(session, tracked, f"Nobody answered in time. Go on with the announced guess: {guess}")


def _remind_of_approval(session: Session, tracked: TrackedRequest) -> None:
    people = [session.state.started.owner, *session.state.sign_off.approvers]
    text = f"Nothing has run. I am still waiting for an approval: {tracked.request.question}"
    session.emit(ev.Noted(text=text, mention=[person.id for person in people]))


def _handle_credential_timeout(session: Session, tracked: TrackedRequest) -> None:
    """Let a run skip the step that needs a credential. Any other session reminds its owner."""
    if tracked.request.call_id and session.role.leads_run:
        waited = format_duration(session.services.settings.input_timeout)
        text = f"No credential came in {waited}. I will skip that step if I can. A token is still accepted."
        session.emit(ev.Noted(text=text), ev.Told(text=GO_ON_WITHOUT, wake=True))
    else:
        text = f"I am still waiting for access to {tracked.request.url}. A token is still accepted, or choose Skip."
        session.emit(ev.Noted(text=text, mention=[session.state.started.owner.id]))


async def _may_be_answered(session: Session) -> bool:
    """Whether a person's message or click waits in the inbox, after fetching what was missed in the thread.

    An answer that was given in time, while no server was running, beats the guess.
    """
    if await _has_unread_reply(session):
        return True  # Slack is not asked first, since its failure would hold these up.
    await session.services.front_end.fetch_missed_messages(session.row)
    return await _has_unread_reply(session)


async def _has_unread_reply(session: Session) -> bool:
    unread = await session.services.db.read(inbox.list_unread, session.id)
    return any(isinstance(item, inbox.Message | inbox.Control | inbox.Response) for _, item in unread)
