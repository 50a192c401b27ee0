"""Handling a session's inbox: each message, click or timeout becomes events in its log.

One worker handles the items one by one, so of two rival answers exactly one wins.
"""

import logging

from bot.agent.requests import restart_deadlines
from bot.agent.services import FrontEndUnavailable
from bot.agent.session import Session
from bot.errors import Problem
from bot.sessions.controls import consent, steering
from bot.sessions.controls.changed_messages import handle_edit, resolve_added_mention
from bot.sessions.controls.deleted_messages import erase_parents_message, erase_quoted_message, handle_deletion
from bot.sessions.controls.draft_actions import handle_verdict
from bot.sessions.conversation import answers, guests
from bot.sessions.conversation.messages import HAD_SECRET, handle_message, is_option_label, record_hosts_and_links
from bot.sessions.conversation.timeouts import handle_timeout
from bot.sessions.pull_requests import feedback
from bot.sessions.pull_requests.edited_records import check_published_record, take_in_latest_edit
from bot.sessions.pull_review.review_session import review_pull_request
from bot.sessions.start.briefing import begin_session
from bot.sessions.watch.alert_session import begin_alert_session, resolve_alert
from bot.wording import format_duration
from bot.workspace.subagents import direct_subagents, handle_subagent_progress, handle_subagent_report
from storage import events as ev
from storage import inbox, sessions
from storage.database import Unavailable
from storage.log import Stale
from storage.values import Person

log = logging.getLogger(__name__)

SEND_AGAIN = "Something went wrong with the last message or click. Please send it again."

NumberedItem = tuple[int, inbox.Item]
"""An inbox item, after the number by which it is marked as read."""


async def process_inbox(session: Session, items: list[NumberedItem]) -> None:
    """Handle these inbox items in order. The commit that stores their events also marks them as read."""
    handled: list[int] = []
    for number, item in _sort_messages(items):
        if _is_deletion(item) and handled:
            session.on_commit(inbox.mark_read, handled)  # It begins by committing what came before it.
            handled = []
        try:
            await _handle_item(session, item)
        except (FrontEndUnavailable, Stale, *Unavailable):
            raise
        except Exception:
            if not session.state.seq:
                raise  # With no first event there is no thread to tell.
            log.exception("An inbox item (%s) could not be handled", item.type)
            session.emit(ev.Noted(text=SEND_AGAIN))
        handled.append(number)
        if isinstance(item, inbox.AgentReport):
            session.on_commit(inbox.mark_read, handled)
            handled = []
            await session.commit()  # The next report is merged into the patch that this one left.
    if handled:
        session.on_commit(inbox.mark_read, handled)


def _is_deletion(item: inbox.Item) -> bool:
    if isinstance(item, inbox.Directive):
        return item.erase is not None
    return isinstance(item, inbox.Edit) and not item.text


def _sort_messages(items: list[NumberedItem]) -> list[NumberedItem]:
    """Put the messages in the order in which they were written, since Slack may deliver them out of order.

    The other items keep their places.
    """
    timestamps = {
        place: item.ts for place, (_, item) in enumerate(items) if isinstance(item, inbox.Message) and item.ts
    }
    places_by_time = sorted(timestamps, key=lambda place: (len(timestamps[place]), timestamps[place]))
    ordered = list(items)
    for new_place, old_place in zip(timestamps, places_by_time, strict=True):
        ordered[new_place] = items[old_place]
    return ordered


async def _handle_item(session: Session, item: inbox.Item) -> None:
    if isinstance(item, inbox.Edit) and _is_deletion(item):
        await handle_deletion(session, item.ts)  # Whoever wrote it, and wherever they are now.
    elif isinstance(item, inbox.PersonItem):
        await _handle_person_item(session, item)
    elif isinstance(item, inbox.Begin):
        await _handle_begin(session, item)
    else:
        await _handle_system_item(session, item)


async def _handle_person_item(session: Session, item: inbox.PersonItem) -> None:
    """Handle a message, click or form from someone in the channel. If it is refused, they are told why in private."""
    front_end = session.services.front_end
    was_posted_in_thread = isinstance(item, inbox.Message) and not item.unseen
    if not was_posted_in_thread and not await front_end.may_act_in_channel(item.user, session.row.channel):
        return
    person = await front_end.look_up_person(item.user)
    if isinstance(item, inbox.Edit):
        item = resolve_added_mention(session, item)
    if isinstance(item, inbox.Control) and is_option_label(session, item):
        item = inbox.Message(user=item.user, text=item.words, seen=session.state.seq)
    try:
        if speaker := guests.screen_item(session, person, item):
            await _dispatch_person_item(session, speaker, item)
            await _let_in_invited_guest(session, speaker, item)
    except Problem as problem:
        session.emit(ev.Whispered(person=person, text=str(problem)))


async def _let_in_invited_guest(session: Session, person: Person, item: inbox.PersonItem) -> None:
    """If a member's item lets a guest in, handle all that the guest did while they waited."""
    if guest := await guests.find_invited_guest(session, person, item):
        for waiting in guests.let_in(session, person, guest):
            await _handle_item(session, waiting)
        direct_subagents(session, inbox.Directive(change=ev.Configured(guests_have_spoken=True)))


async def _dispatch_person_item(session: Session, person: Person, item: inbox.PersonItem) -> None:
    """Reopen the session if the item calls for that, and pass the item to the handler for its type."""
    state = session.state
    if (state.controls.stopped or state.controls.archived) and _needs_reopening(session, person, item):
        await _require_no_newer_session(session, item)
        if state.controls.archived:
            session.emit(ev.Reopened(), ev.Noted(text=f"Reopened by {person.name}."))
            restart_deadlines(session)
            if isinstance(item, inbox.Control) and item.name == "resume" and not state.controls.is_held:
                return  # Reopening has done all that “resume” asks for.
    await _call_handler(session, person, item)


async def _call_handler(session: Session, person: Person, item: inbox.PersonItem) -> None:
    match item:
        case inbox.Response():
            await _handle_response(session, person, item)
        case inbox.Message():
            await handle_message(session, item, person)
        case inbox.Control():
            await steering.handle_control(session, person, item.name, item.argument)
        case inbox.Verdict():
            await handle_verdict(session, person, item)
        case inbox.Edit():
            await handle_edit(session, person, item)
        case inbox.Ruling():
            await resolve_alert(session, person, item)


async def _handle_response(session: Session, person: Person, response: inbox.Response) -> None:
    """Handle a click or a form on a request: an approval, a credential request or a question."""
    tracked = session.state.asks.all.get(response.request_id)
    if tracked is None:
        raise Problem("That request no longer exists.")
    if response.had_secret:
        session.emit(ev.Whispered(person=person, text=HAD_SECRET))
    if response.text:
        record_hosts_and_links(session, person, response.text)
    if tracked.request.kind == "approval":
        consent.settle_approval(session, tracked, person, response)
    elif tracked.request.kind == "credential":
        consent.settle_credential(session, tracked, person, response)
    else:
        await answers.handle_question_response(session, tracked, person, response)
    if response.action != "refer":
        answers.explain_if_held(session, person, "answer")


def _needs_reopening(session: Session, person: Person, item: inbox.PersonItem) -> bool:
    """Whether an item takes the work up again. A look at the session, or a click that will be refused, does not."""
    if isinstance(item, inbox.Control):
        return item.name not in ("archive", "new-session", *inbox.REPORTS)
    if isinstance(item, inbox.Response) and (tracked := session.state.asks.all.get(item.request_id)):
        if tracked.request.kind == "approval" and not session.state.may_approve(person):
            return False
        return not tracked.settlement or tracked.request.kind == "question"
    return not isinstance(item, inbox.Ruling | inbox.Edit | inbox.Admission)


async def _require_no_newer_session(session: Session, item: inbox.PersonItem) -> None:
    """Raise Problem if a newer session is under way in the same thread.

    Replies go to a thread's newest session, so an answer to an older one's question would settle the newer's.
    """
    row = session.row
    if row.thread is None or isinstance(item, inbox.Verdict) or session.state.publishing_person:
        return
    newest = await session.services.db.read(sessions.find_in_thread, row.channel, row.thread)
    if newest and newest.id != row.id and newest.state not in ("done", "archived"):
        raise Problem("A newer session is under way in this thread. Reply to that one, or start afresh.")


async def _handle_begin(session: Session, item: inbox.Begin) -> None:
    """Write a new session's first events, unless it has them already."""
    if session.state.seq:
        return
    if item.alert:
        await begin_alert_session(session, item)
    else:
        started = await take_in_latest_edit(session, item.started)
        await begin_session(session, item.model_copy(update={"started": started}))


async def _handle_system_item(session: Session, item: inbox.Item) -> None:
    """Handle an item that comes from the clock, from a poll or from another session."""
    match item:
        case inbox.Timeout():
            await handle_timeout(session, item)
        case inbox.Idle() if item.seq == session.state.seq:
            idle_for = format_duration(session.services.settings.archive_after)
            steering.archive_session(session, None, f"Archived after {idle_for} with no activity.")
        case inbox.Directive():
            await _handle_directive(session, item)
        case inbox.AgentProgress():
            await handle_subagent_progress(session, item)
        case inbox.AgentReport():
            await handle_subagent_report(session, item)
        case inbox.ReviewNews():
            await _handle_review_news(session, item)
        case inbox.ReviewWanted():
            await review_pull_request(session, item)
        case inbox.BuildNews():
            session.emit(ev.Noted(text=item.text))


async def _handle_review_news(session: Session, news: inbox.ReviewNews) -> None:
    """Log what a poll has found, and look at a published document that was pushed to or merged."""
    feedback.handle_review_news(session, news)
    is_merged = news.moved is not None and news.moved.state == "merged"
    if session.state.drafts and (news.was_pushed_to or is_merged):
        await check_published_record(session, is_merged=is_merged)


async def _handle_directive(session: Session, directive: inbox.Directive) -> None:
    """Apply what a parent or a subagent passes on: a change of settings, a stop, a deletion, or a person's words."""
    if directive.change:
        steering.configure_session(session, directive.change)
    elif directive.stop:
        steering.stop_session(session, None)
    elif directive.erase and directive.is_quoted:
        await erase_quoted_message(session, directive.erase)
    elif directive.erase:
        await erase_parents_message(session, directive.erase)
    elif directive.said:
        session.emit(ev.Told(text=directive.said))
