"""Advancing a session: handling its inbox and taking steps, until it needs a person.

A worker calls `advance_session` when a session is woken. A session that waits holds no worker: the next item in its
inbox wakes it again.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bot.agent import loop
from bot.agent.budget import Halt
from bot.agent.context.turns import Context
from bot.agent.delays import handle_model_problem
from bot.agent.models.errors import ModelProblem
from bot.agent.requests import open_request
from bot.agent.services import FrontEndUnavailable, Services
from bot.agent.session import Session
from bot.agent.state.session_state import PUBLISHING_JOBS, State
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.logs import session_id
from bot.sessions.controls import reports
from bot.sessions.controls.refresh import refresh_checkout
from bot.sessions.controls.steering import MID_STEP_CONTROLS
from bot.sessions.hand_off.job import hand_off_plan
from bot.sessions.inbox import SEND_AGAIN, NumberedItem, process_inbox
from bot.sessions.pull_requests.audience import check_audience
from bot.sessions.pull_requests.edited_records import check_published_record
from bot.sessions.pull_requests.publish import publish_work
from bot.sessions.pull_requests.published_files import give_edits_to_agent, post_revision_diff
from bot.sessions.start.briefing import analyze_repository, greet_if_no_goal
from bot.workspace.episodes.briefing import give_episodes
from bot.workspace.results import end_work
from bot.workspace.subagents import halt_session
from storage import events as ev
from storage import inbox, sessions
from storage import log as event_log
from storage.database import Connection, Unavailable
from storage.log import Stale
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

INBOX_CHECK_SECONDS = 1
"""How often the inbox is read while a step runs."""
JOBS = {"analyze": analyze_repository, "refresh": refresh_checkout, "publish": publish_work, "hand_off": hand_off_plan}
INTERNAL_ERROR = (
    "Something went wrong inside Codeplot. Nothing is lost. Retry; if it happens again, its log has the details."
)


class _LoadedSession(NamedTuple):
    session: Session
    unread: list[NumberedItem]


async def advance_session(services: Services, key: str) -> None:
    """Load the session whose id is `key`, and run it until it has nothing more to do."""
    session_id.set(key)
    loaded = await _load_session(services, key)
    if loaded is None:
        return
    try:
        await _run_until_idle(loaded.session, loaded.unread)
    except Stale:
        log.info("Another worker has advanced this session, so this one's step is dropped")
    except FrontEndUnavailable as error:
        log.warning("The session is held up, and will be taken up again: %s", error)
    except Unavailable:
        raise
    except Exception:
        await _recover_from_failed_commit(services, key)
        raise
    else:
        await _release_session(loaded.session)


async def _run_until_idle(session: Session, items: list[NumberedItem]) -> None:
    """Handle the inbox and take a step, in turn, for as long as there is work. Each is stored before the next."""
    while True:
        await process_inbox(session, items)
        state = session.state  # The deletion of a message replaces it.
        greet_if_no_goal(session)
        await session.commit()
        if not state.has_work or session.services.closing:
            return
        await _take_interruptible_step(session)
        await session.commit()
        # With nothing left to do, the inbox need not be read: whatever came into it has woken the session again.
        owes_greeting = not state.goal and not state.conversation.greeted
        if not state.has_work and not owes_greeting:
            return
        items = await _read_inbox(session)


async def _read_inbox(session: Session) -> list[NumberedItem]:
    """Read the unread items, and with them the channel's id, which may have changed while the session worked."""
    row, items = await session.services.db.read(_read_row_and_inbox, session.id)
    if row:
        session.row = replace(session.row, channel=row.channel)
    return items


def _read_row_and_inbox(db: Connection, key: str) -> tuple[SessionRow | None, list[NumberedItem]]:
    return sessions.get(db, key), inbox.list_unread(db, key)


async def _take_interruptible_step(session: Session) -> None:
    """Take a step. While it runs, cancel it if someone says stop, and handle the inbox items that need not wait."""
    step = asyncio.create_task(_take_step(session))
    try:
        while True:
            finished, _ = await asyncio.wait([step], timeout=INBOX_CHECK_SECONDS)
            if finished:
                step.result()  # Raises what the step raised.
                return
            try:
                items = await _read_inbox(session)
            except Unavailable:
                continue  # The database may be back before the step has anything to store.
            with suppress(FrontEndUnavailable):
                if any([await _is_stop(session, item) for _, item in items]):
                    return
                await _process_urgent_items(session, items)
    finally:
        step.cancel()
        await asyncio.wait([step])


async def _process_urgent_items(session: Session, items: list[NumberedItem]) -> None:
    """Handle the items that are safe in the middle of a step, such as “status”. The others stay in the inbox."""
    for number, item in items:
        is_safe_control = isinstance(item, inbox.Control) and item.name in MID_STEP_CONTROLS
        if is_safe_control or isinstance(item, inbox.AgentProgress):
            await process_inbox(session, [(number, item)])
            await session.commit()


async def _is_stop(session: Session, item: inbox.Item) -> bool:
    """Whether an inbox item cancels the running step, and comes from someone who may do that."""
    if isinstance(item, inbox.Control) and item.name in ("stop", "archive", "new-session"):
        front_end = session.services.front_end
        return not (await front_end.look_up_person(item.user)).guest and await front_end.may_act_in_channel(
            item.user, session.row.channel
        )
    return isinstance(item, inbox.Directive) and item.stop


async def _take_step(session: Session) -> None:
    """Run the next queued job, or else one step of the agent's loop. A failure becomes a request, a delay or a halt."""
    job = session.state.next_job
    try:
        if job:
            await JOBS[job](session)
        elif limit := _find_reached_limit(session):
            end_work(session, "failed", f"It reached its {limit} limit. {reports.describe_partial_result(session)}")
        else:
            await _take_agent_step(session)
    except NeedsPerson as need:
        open_request(session, need.request.model_copy(update={"job": job}))
    except Halt as reached:
        halt_session(session, reached.event)
    except (Stale, FrontEndUnavailable, *Unavailable):
        raise
    except ModelProblem as problem:
        handle_model_problem(session, problem)
    except Problem as problem:
        session.emit(ev.Halted(reason="failure", text=str(problem), cause="repository"))
    except Exception:
        log.exception("A step failed")
        _report_internal_error(session, job)
    _finish_idle_subagent(session)


async def _take_agent_step(session: Session) -> None:
    """Take one step of the agent's loop, in the light of what has become of its published work."""
    was_merged = session.state.is_merged
    await give_edits_to_agent(session)
    if session.state.is_merged and not was_merged:
        await check_published_record(session, is_merged=True)
        await session.commit()  # What is remembered of that record is stored before another can be begun.
    await give_episodes(session)
    version = session.state.version
    await loop.run_step(session)
    if session.state.version != version and not session.row.parent_id:
        await check_audience(session)
    await post_revision_diff(session)


def _report_internal_error(session: Session, job: str | None) -> None:
    """Halt the session after a step has crashed. If it was publishing, only that job ends."""
    if job in PUBLISHING_JOBS:
        session.emit(ev.JobEnded(job=job), ev.Noted(text=f"I could not publish. {INTERNAL_ERROR}"))
    else:
        session.emit(ev.Halted(reason="failure", text=INTERNAL_ERROR, cause="internal error"))


def _find_reached_limit(session: Session) -> str | None:
    """Name the limit that a subagent has reached, "iteration" or "token". None if it may go on, or is no subagent."""
    state = session.state
    assignment = state.started.assignment
    if assignment is None or state.asks.next_call:
        return None
    if state.conversation.turn_calls >= assignment.max_iterations:
        return "iteration"
    if state.spending.tokens >= assignment.token_budget:
        return "token"
    return None


def _finish_idle_subagent(session: Session) -> None:
    """End a subagent that has nothing left to do, so that it reports to its parent.

    Another session would wait there for a reply or a retry, but nobody talks to a subagent.
    """
    state = session.state
    if not state.started.assignment or state.finished:
        return
    if state.has_work or state.asks.open or state.controls.paused or state.outage.is_delaying:
        return
    if state.controls.halt is None:
        end_work(session, "success", reports.read_last_reply(session))
    else:
        end_work(session, "failed", f"{state.controls.halt.text} {reports.describe_partial_result(session)}")


async def _load_session(services: Services, key: str) -> _LoadedSession | None:
    """Build a session's state from its log, and read its inbox. None if it is gone, empty or another front end's.

    If the state is still cached from its last run, only the newer events are read.
    """
    identity = None
    if key in services.cached_sessions:
        identity, state, context = services.cached_sessions.pop(key)
    else:
        state = State()
        context = Context()
    row, entries, items = await services.db.read(_read_stored_session, key, state.seq)
    if row and identity and (row.identity != identity or row.seq < state.seq or event_log.has_erasure(entries)):
        return await _load_session(services, key)  # The cached state was not of this log, and is now dropped.
    if row is None or row.front_end != services.front_end.name or not (row.seq or items):
        return None
    for entry in entries:
        context.apply(entry.event)
        state.apply(entry)
    return _LoadedSession(Session(services, row, state, context), items)


def _read_stored_session(
    db: Connection, key: str, after: int
) -> tuple[SessionRow | None, list[ev.Entry], list[NumberedItem]]:
    """Read a session's row, its events after the number `after`, and its unread inbox items."""
    row = sessions.get(db, key)
    entries = []
    if row and row.seq > after:
        entries = event_log.read(db, key, after)
    return row, entries, inbox.list_unread(db, key)


async def _release_session(session: Session) -> None:
    """Cache the session's state for its next run or, if it is archived, delete its checkouts."""
    services = session.services
    if session.state.controls.archived:
        await services.checkouts.remove_for_session(session.id)
    elif not (session.row.parent_id and session.state.finished):
        services.cached_sessions[session.id] = session.row.identity, session.state, session.context


async def _recover_from_failed_commit(services: Services, key: str) -> None:
    """Drop the inbox item that cannot be stored, or halt the session, so that it is not retried for ever.

    What the database refuses for its content would otherwise be tried, and paid for, on every sweep.
    """
    loaded = await _load_session(services, key)
    if loaded is None or not loaded.session.state.seq:
        return
    session = loaded.session
    for number, item in loaded.unread:  # One at a time, to find any that is at fault.
        try:
            await process_inbox(session, [(number, item)])
            await session.commit()
        except (Stale, FrontEndUnavailable, *Unavailable):
            raise
        except Exception:
            await _drop_inbox_item(services, key, number)
            return
    if session.state.controls.halt is None:
        session.emit(ev.Halted(reason="failure", text=INTERNAL_ERROR, cause="internal error"))
        _finish_idle_subagent(session)
        await session.commit()


async def _drop_inbox_item(services: Services, key: str, number: int) -> None:
    """Mark an inbox item as read without handling it, and ask the thread to send it again."""
    loaded = await _load_session(services, key)  # A session whose commit has failed can store nothing more.
    if loaded:
        loaded.session.emit(ev.Noted(text=SEND_AGAIN))
        loaded.session.on_commit(inbox.mark_read, [number])
        await loaded.session.commit()
