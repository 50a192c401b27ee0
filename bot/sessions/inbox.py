"""Moving the inbox into the log. Items are taken one by one by the one worker, so of two rivals exactly one wins."""

import logging

from bot.agent.requests import restart_deadlines
from bot.agent.services import Later
from bot.agent.session import Session
from bot.errors import Problem
from bot.sessions.controls import consent, steering
from bot.sessions.controls.changed_messages import take_edit
from bot.sessions.controls.draft_actions import judge
from bot.sessions.conversation import answers
from bot.sessions.conversation.messages import HAD_SECRET, hear, names_an_option, note_hosts
from bot.sessions.conversation.timeouts import time_out
from bot.sessions.pull_requests import feedback
from bot.sessions.start.briefing import begin
from bot.sessions.watch.alert_session import open_alert, settle
from bot.wording import duration
from bot.workspace.subagents import receive_progress, receive_report
from storage import events as ev
from storage import inbox, sessions
from storage.database import Unavailable
from storage.log import Stale
from storage.values import Person

log = logging.getLogger(__name__)

SEND_AGAIN = "Something went wrong with the last message or click. Please send it again."

FromPerson = inbox.Message | inbox.Control | inbox.Response | inbox.Verdict | inbox.Ruling | inbox.Edit


async def listen(session: Session, items: list[tuple[int, inbox.Item]]) -> None:
    taken: list[int] = []
    for number, item in _in_order(items):
        try:
            await _take(session, item)
        except (Later, Stale, *Unavailable):
            raise
        except Exception:
            if not session.state.seq:
                raise  # With no first event there is no thread to tell.
            log.exception("An inbox item (%s) could not be handled", item.type)
            session.emit(ev.Noted(text=SEND_AGAIN))
        taken.append(number)
        if isinstance(item, inbox.AgentReport):
            session.also(inbox.mark_read, taken)
            taken = []
            await session.commit()  # The next report is merged into the patch that this one left.
    if taken:
        session.also(inbox.mark_read, taken)


def _in_order(items: list[tuple[int, inbox.Item]]) -> list[tuple[int, inbox.Item]]:
    """Slack may deliver messages out of order. They are put back in the order in which they were written."""
    written = [(n, item) for n, item in items if isinstance(item, inbox.Message) and item.ts]
    numbers = {number for number, _ in written}
    messages = iter(sorted(written, key=lambda pair: (len(pair[1].ts), pair[1].ts)))
    return [next(messages) if number in numbers else (number, item) for number, item in items]


async def _take(session: Session, item: inbox.Item) -> None:
    match item:
        case inbox.Begin() if not session.state.seq:
            await (open_alert(session, item) if item.alert else begin(session, item))
        case inbox.Timeout():
            await time_out(session, item)
        case inbox.Idle() if item.seq == session.state.seq:
            idle_for = duration(session.services.settings.archive_after)
            steering.archive(session, None, f"Archived after {idle_for} with no activity.")
        case inbox.Directive(change=change) if change:
            steering.configure(session, change)
        case inbox.Directive(stop=True):
            steering.stop(session, None)
        case inbox.Directive(said=said) if said:
            session.emit(ev.Told(text=said))
        case inbox.AgentProgress():
            await receive_progress(session, item)
        case inbox.ReviewNews():
            feedback.receive(session, item)
        case inbox.BuildNews():
            session.emit(ev.Noted(text=item.text))
        case inbox.AgentReport():
            await receive_report(session, item)
        case inbox.Message() | inbox.Control() | inbox.Response() | inbox.Verdict() | inbox.Ruling() | inbox.Edit():
            front_end, typed = session.services.front_end, isinstance(item, inbox.Message) and not item.unseen
            if not typed and not await front_end.admits(item.user, session.row.channel):
                return
            person = await front_end.person(item.user)
            try:
                await _take_from(session, person, item)
            except Problem as problem:
                session.emit(ev.Whispered(person=person, text=str(problem)))


async def _take_from(session: Session, person: Person, item: FromPerson) -> None:
    state = session.state
    if isinstance(item, inbox.Control) and names_an_option(session, item):
        item = inbox.Message(user=item.user, text=item.words)
    if (state.stopped or state.archived) and _reopens(session, person, item):
        await _require_thread(session, item)
    if state.archived and _reopens(session, person, item):
        session.emit(ev.Reopened(), ev.Noted(text=f"Reopened by {person.name}."))
        restart_deadlines(session)
        if isinstance(item, inbox.Control) and item.name == "resume" and not state.held:
            return
    match item:
        case inbox.Message():
            await hear(session, item, person)
        case inbox.Control():
            await steering.control(session, person, item.name, item.argument)
        case inbox.Verdict():
            await judge(session, person, item)
        case inbox.Edit():
            await take_edit(session, person, item)
        case inbox.Ruling():
            await settle(session, person, item)
        case inbox.Response():
            await _respond(session, person, item)


def _reopens(session: Session, person: Person, item: FromPerson) -> bool:
    """Reopening takes the work up again, which a look at the session or a refused click must not do."""
    if isinstance(item, inbox.Control):
        return not person.guest and item.name not in ("archive", "new-session", *steering.REPORTS)
    if isinstance(item, inbox.Response) and (asking := session.state.asks.all.get(item.request_id)):
        if asking.request.kind == "approval" and not session.state.may_approve(person):
            return False
        return not asking.settlement or asking.request.kind == "question"
    return not isinstance(item, inbox.Ruling | inbox.Edit)


async def _require_thread(session: Session, item: FromPerson) -> None:
    """Replies go to a thread's newest session, so an answer to an older one's question would settle the newer's."""
    row = session.row
    if row.thread is None or isinstance(item, inbox.Verdict) or "publish" in session.state.jobs:
        return
    newest = await session.services.db.read(sessions.in_thread, row.channel, row.thread)
    if newest and newest.id != row.id and newest.state not in ("done", "archived"):
        raise Problem("A newer session is under way in this thread. Reply to that one, or start afresh.")


async def _respond(session: Session, person: Person, response: inbox.Response) -> None:
    asking = session.state.asks.all.get(response.request_id)
    if asking is None:
        raise Problem("That request no longer exists.")
    if response.had_secret:
        session.emit(ev.Whispered(person=person, text=HAD_SECRET))
    if response.text:
        note_hosts(session, person, response.text)
    if asking.request.kind == "approval":
        consent.settle_approval(session, asking, person, response)
    elif asking.request.kind == "credential":
        consent.settle_credential(session, asking, person, response)
    else:
        await answers.respond(session, asking, person, response)
    if response.action != "refer":
        answers.say_if_held(session, person, "answer")
