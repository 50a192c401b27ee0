"""Advancing a session until it needs a person. It then holds no worker: the next item in its inbox wakes it."""

import asyncio
import logging
from contextlib import suppress

from bot.agent import loop
from bot.agent.budget import Halt
from bot.agent.context.turns import Context
from bot.agent.delays import delay_or_halt
from bot.agent.models.errors import ModelProblem
from bot.agent.requests import ask
from bot.agent.services import Later, Services
from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.logs import session_id
from bot.sessions.controls import reports
from bot.sessions.controls.refresh import refresh
from bot.sessions.controls.steering import AT_ONCE
from bot.sessions.inbox import SEND_AGAIN, listen
from bot.sessions.pull_requests.publish import publish
from bot.sessions.pull_requests.published_files import show_as_they_stand, show_revision
from bot.sessions.start.briefing import analyze, greet
from bot.tools.runs.finishing import end
from bot.tools.runs.subagents import halt
from storage import events as ev
from storage import inbox, sessions
from storage import log as event_log
from storage.database import Connection, Unavailable
from storage.log import Stale
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

WATCH_EVERY = 1
JOBS = {"analyze": analyze, "refresh": refresh, "publish": publish}
INTERNAL = "Something went wrong inside Codeplot. Nothing is lost. Retry; if it happens again, its log has the details."


async def advance(services: Services, key: str) -> None:
    session_id.set(key)
    session, items = await _open(services, key)
    if session is None:
        return
    try:
        await _work(session, items)
    except Stale:
        log.info("Another worker has advanced this session, so this one's step is dropped")
    except Later as later:
        log.warning("The session is held up, and will be taken up again: %s", later)
    except Unavailable:
        raise
    except Exception:
        await _halt_unstored(services, key)
        raise
    else:
        state = session.state
        if state.archived:
            await services.checkouts.free(key)
        elif not (session.row.parent_id and state.finished):
            services.warm[key] = session.row.identity, state, session.context


async def _open(services: Services, key: str) -> tuple[Session | None, list[tuple[int, inbox.Item]]]:
    identity, state, context = services.warm.pop(key) if key in services.warm else (None, State(), Context())
    row, entries, items = await services.db.read(_load, key, state.seq)
    if row and identity and (row.identity != identity or row.seq < state.seq):
        return await _open(services, key)
    if row is None or row.front_end != services.front_end.name or not (row.seq or items):
        return None, []
    for entry in entries:
        context.apply(entry.event)
        state.apply(entry)
    return Session(services, row, state, context), items


def _load(
    db: Connection, key: str, after: int
) -> tuple[SessionRow | None, list[ev.Entry], list[tuple[int, inbox.Item]]]:
    row = sessions.get(db, key)
    entries = event_log.read(db, key, after) if row and row.seq > after else []
    return row, entries, inbox.unread(db, key)


async def _halt_unstored(services: Services, key: str) -> None:
    """What the database refuses for its content would otherwise be tried, and paid for, on every sweep."""
    session, items = await _open(services, key)
    if session is None or not session.state.seq:
        return
    for number, item in items:  # One at a time, to find any that is at fault.
        try:
            await listen(session, [(number, item)])
            await session.commit()
        except (Stale, Later, *Unavailable):
            raise
        except Exception:
            if session := (await _open(services, key))[0]:
                session.emit(ev.Noted(text=SEND_AGAIN))
                session.also(inbox.mark_read, [number])
                await session.commit()
            return
    if session.state.halt is None:
        session.emit(ev.Halted(reason="failure", text=INTERNAL, cause="internal error"))
        _wind_up(session)
        await session.commit()


async def _work(session: Session, items: list[tuple[int, inbox.Item]]) -> None:
    state = session.state
    while True:
        await listen(session, items)
        greet(session)
        await session.commit()
        if not state.has_work or session.services.closing:
            return
        await _watch(session)
        await session.commit()
        # With nothing left to do, the inbox need not be read: whatever came into it has woken the session again.
        if not state.has_work and (state.greeted or state.goal):
            return
        items = await session.services.db.read(inbox.unread, session.id)


async def _watch(session: Session) -> None:
    """Take a step. While it runs, look in the inbox for a stop, and for what need not wait."""
    step = asyncio.create_task(_step(session))
    try:
        while not (await asyncio.wait([step], timeout=WATCH_EVERY))[0]:
            try:
                items = await session.services.db.read(inbox.unread, session.id)
            except Unavailable:
                continue  # The database may be back before the step has anything to store.
            with suppress(Later):
                if any([await _is_stop(session, item) for _, item in items]):
                    return
                for number, item in items:
                    at_once = isinstance(item, inbox.Control) and item.name in AT_ONCE
                    if at_once or isinstance(item, inbox.AgentProgress):
                        await listen(session, [(number, item)])
                        await session.commit()
        step.result()
    finally:
        step.cancel()
        await asyncio.wait([step])


async def _is_stop(session: Session, item: inbox.Item) -> bool:
    if isinstance(item, inbox.Control) and item.name in ("stop", "archive", "new-session"):
        front_end = session.services.front_end
        return not (await front_end.person(item.user)).guest and await front_end.admits(item.user, session.row.channel)
    return isinstance(item, inbox.Directive) and item.stop


async def _step(session: Session) -> None:
    job = session.state.next_job
    try:
        if job:
            await JOBS[job](session)
        elif not _at_limit(session):
            await show_as_they_stand(session)
            await loop.step(session)
            await show_revision(session)
    except NeedsPerson as need:
        ask(session, need.request.model_copy(update={"job": job}))
    except Halt as reached:
        halt(session, reached.event)
    except (Stale, Later, *Unavailable):
        raise
    except ModelProblem as problem:
        delay_or_halt(session, problem)
    except Problem as problem:
        session.emit(ev.Halted(reason="failure", text=str(problem), cause="repository"))
    except Exception:
        log.exception("A step failed")
        if job == "publish":
            session.emit(ev.JobEnded(job=job), ev.Noted(text=f"I could not publish. {INTERNAL}"))
        else:
            session.emit(ev.Halted(reason="failure", text=INTERNAL, cause="internal error"))
    _wind_up(session)


def _at_limit(session: Session) -> bool:
    """A subagent at its limit ends with a partial result."""
    state, assignment = session.state, session.state.started.assignment
    if assignment is None or state.asks.next_call:
        return False
    if state.turn_calls < assignment.max_iterations and state.tokens < assignment.token_budget:
        return False
    limit = "iteration" if state.turn_calls >= assignment.max_iterations else "token"
    end(session, "failed", f"It reached its {limit} limit. {reports.progress(session)}")
    return True


def _wind_up(session: Session) -> None:
    """Nobody talks to a subagent, so where another session would wait for a reply or a retry, it reports back."""
    state = session.state
    if not state.started.assignment or state.finished or state.has_work or state.asks.open or state.paused:
        return
    if state.delayed:
        return
    if state.halt is None:
        end(session, "success", reports.last_words(session))
    else:
        end(session, "failed", f"{state.halt.text} {reports.progress(session)}")
