"""What happens when nobody acts in time. Silence is never an answer, and never consent."""

from bot.agent import delays
from bot.agent.requests import SIGN_OFF_DEADLINE, goes_on_unanswered, move_on
from bot.agent.session import Session
from bot.sessions.conversation import votes
from bot.sessions.conversation.answers import tell_outcome
from bot.sessions.sign_off.signatures import remind_signers
from bot.wording import duration
from storage import events as ev
from storage import inbox
from storage.database import Connection
from storage.sessions import SessionRow

GO_ON_WITHOUT = (
    "[Codeplot] Nobody has given access yet. If the goal can be met without that step, skip it and go on. If not, say "
    "in one sentence that you are waiting, and call no tool: the step is retried as soon as a credential arrives."
)


def mark_idle(db: Connection, row: SessionRow) -> bool:
    """Ask for a session's archival, unless its log has grown by the time that this is heard."""
    return inbox.add(db, row.id, f"idle:{row.id}:{row.seq}", inbox.Idle(seq=row.seq))


async def time_out(session: Session, timeout: inbox.Timeout) -> None:
    state, request_id = session.state, timeout.request_id
    if request_id == delays.DEADLINE and state.delayed:
        session.emit(ev.DelayEnded())
    if request_id == SIGN_OFF_DEADLINE and not (state.archived or state.stopped):
        await remind_signers(session)
    asking = state.asks.open.get(request_id)
    if asking is None or state.archived or state.stopped:
        return
    request, owner = asking.request, state.started.owner.id
    if state.paused and goes_on_unanswered(session, request):
        return
    if request.kind == "clarification" and await _may_be_answered(session):
        session.send(session.id, timeout)  # To the back of the inbox.
        return
    waited = duration(session.services.settings.input_timeout)
    match request.kind:
        case "question" if asking.vote and not state.paused:
            session.emit(votes.reminder(state, asking))
        case "question" if not (state.paused or state.muted):
            session.emit(
                ev.Noted(text=f"Reminder: I am waiting for an answer to “{request.question}”", mention=[owner])
            )
        case "clarification" if asking.suggestion:
            move_on(session)  # “Can you use Postgres?” was an answer, and the agent has gone on with it.
        case "clarification":
            guess = request.best_guess
            session.emit(ev.Settled(request_id=request_id, how="timeout", answer=guess))
            session.emit(ev.Noted(text=f"Nobody answered in {waited}, so I am going on with my best guess: {guess}"))
            tell_outcome(session, asking, f"Nobody answered in time. Go on with the announced guess: {guess}")
        case "approval":
            text = f"Nothing has run. I am still waiting for an approval: {request.question}"
            session.emit(ev.Noted(text=text, mention=[owner, *(person.id for person in state.approvers)]))
        case "credential" if request.call_id and session.role.leads_run:
            text = f"No credential came in {waited}. I will skip that step if I can. A token is still accepted."
            session.emit(ev.Noted(text=text), ev.Told(text=GO_ON_WITHOUT, wake=True))
        case "credential":
            text = f"I am still waiting for access to {request.url}. A token is still accepted, or choose Skip."
            session.emit(ev.Noted(text=text, mention=[owner]))


async def _may_be_answered(session: Session) -> bool:
    """An answer that was given in time, while no server was listening, beats the guess."""
    if await _has_news(session):
        return True  # Slack is not asked first, since its failure would hold these up.
    await session.services.front_end.catch_up(session.row)
    return await _has_news(session)


async def _has_news(session: Session) -> bool:
    unread = await session.services.db.read(inbox.unread, session.id)
    return any(isinstance(item, inbox.Message | inbox.Control | inbox.Response) for _, item in unread)
