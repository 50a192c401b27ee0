"""Polling the outside world.

Each kind of poll is a `PollKind`, and each polled thing is a row with a deadline. One check of it is a *look*.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.failures import AccessDenied, RateLimited
from storage import inbox, polls
from storage.database import Connection, Unavailable
from storage.polls import Poll
from storage.values import Json

log = logging.getLogger(__name__)

MAX_WAIT_INTERVALS = 8
"""The wait doubles up to this while nothing changes."""
SPACING_SECONDS = 0.95
"""Seconds between two looks, over all replicas, at the default interval. A shorter interval shortens it."""
DEFAULT_INTERVAL_SECONDS = 60
MAX_CONCURRENT_LOOKS = 16
MIN_RETRY_SECONDS = 3
"""Seconds, at the least, before a look that was lost in a crash is made again."""


@dataclass(frozen=True)
class PollResult:
    """The result of a look. All of it is stored in one transaction, or none of it."""

    cursor: Json
    changed: bool = False
    """The next look then comes soon."""
    ended: bool = False
    items: Sequence[inbox.Item] = ()
    """For the inbox of the poll's session."""
    writes: Sequence[Callable[[Connection], object]] = ()
    wake: Sequence[str] = ()
    """The sessions that `writes` give work to."""
    pause_seconds: float = 0
    """The least time until the next look, for instance because the host wants to be left alone."""


@dataclass(frozen=True, kw_only=True)
class PollKind:
    """How one kind of thing is polled, such as a pull request or a watched branch."""

    name: str
    """Polls are stored under it."""
    look: Callable[[Services, Poll], Awaitable[PollResult]]
    """It may be repeated, so it changes nothing itself. After a Problem it is tried again later."""
    refused: Callable[[Services, Poll, str], Awaitable[PollResult]]
    """Says why, after `look` has raised AccessDenied. The poll is then paused until it is started again."""


POLL_KINDS: dict[str, PollKind] = {}


def register_poll_kind(kind: PollKind) -> PollKind:
    """Add a kind of poll to those that the poller runs, and return it."""
    POLL_KINDS[kind.name] = kind
    return kind


class Poller:
    """Runs the polls that are due, each as a task of its own."""

    def __init__(self, services: Services, clock: Callable[[], float] = time.time) -> None:
        self._services = services
        self._clock = clock
        self._interval = services.settings.poll_interval
        self._spacing = SPACING_SECONDS * min(1, self._interval / DEFAULT_INTERVAL_SECONDS)
        self.looks: dict[str, asyncio.Task[None]] = {}

    async def start_due_polls(self) -> None:
        """Start the looks that are due in this second. It does not wait for them, so a slow host holds up no other."""
        db = self._services.db
        now = self._clock()
        limit = min(int(1 / self._spacing), MAX_CONCURRENT_LOOKS - len(self.looks))
        for poll in await db.read(polls.list_due, self._services.front_end.name, now, self._spacing, limit):
            retry_at = now + max(self._interval, MIN_RETRY_SECONDS)
            if await db.write(polls.claim, poll, now, retry_at) and poll.key not in self.looks:
                self.looks[poll.key] = asyncio.create_task(self._run_poll(poll))

    async def close(self) -> None:
        for look in self.looks.values():
            look.cancel()
        await asyncio.gather(*self.looks.values(), return_exceptions=True)

    async def _run_poll(self, poll: Poll) -> None:
        """Look once, store the result with the time of the next look, and wake the sessions that it concerns."""
        services = self._services
        try:
            result = await self._fetch_result(poll)
            longest_wait = self._interval * MAX_WAIT_INTERVALS
            wait = self._interval
            if not result.changed:
                wait = min(max(poll.wait * 2, self._interval), longest_wait)
            wait = max(wait, result.pause_seconds)
            # With many polls each waits until all have had a turn, so that the busy ones cannot crowd out the quiet.
            # Those in a long pause, such as closed pull requests, take no turns.
            taking_turns = await services.db.read(polls.count_active, services.front_end.name, longest_wait)
            due_at = None
            if not result.ended:
                due_at = self._clock() + max(wait, self._spacing * taking_turns)
            for session_id in await services.db.write(_store_result, poll, result, wait, due_at):
                await services.workers.wake(session_id)
        except Unavailable:
            log.warning("A poll could not be stored, and will be made again")
        finally:
            del self.looks[poll.key]

    async def _fetch_result(self, poll: Poll) -> PollResult:
        """Look at the polled thing. After a failure the cursor stays where it was."""
        try:
            kind = POLL_KINDS[poll.kind]
            return await kind.look(self._services, poll)
        except AccessDenied as denied:
            return replace(await kind.refused(self._services, poll, denied.cause or str(denied)), ended=True)
        except RateLimited as limited:
            return PollResult(poll.cursor, pause_seconds=limited.seconds)
        except Problem as problem:
            log.info("A poll (%s) failed, and will be made again: %s", poll.kind, problem)
        except Unavailable:
            raise
        except Exception:
            log.exception("A poll (%s) failed", poll.kind)
        return PollResult(poll.cursor)


def _store_result(db: Connection, poll: Poll, result: PollResult, wait: float, due_at: float | None) -> list[str]:
    """Store a look's result unless another replica's came first, and return the sessions to wake."""
    if not polls.finish(db, poll, result.cursor, wait, due_at):
        return []
    for write in result.writes:
        write(db)
    if not (poll.session_id and result.items):
        return list(result.wake)
    for item in result.items:
        inbox.add(db, poll.session_id, f"poll:{uuid.uuid4()}", item)
    return [poll.session_id, *result.wake]
