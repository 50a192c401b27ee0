"""Polling a channel's default branch. Each alert becomes a session, which shows it once and takes its clicks."""

import logging
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel

from bot.agent.kinds import WATCH
from bot.agent.redacting import redacted_value
from bot.agent.services import Services
from bot.errors import Problem
from bot.guards.check import note_on_unread
from bot.register.cache import register_at
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.git.refs import NoSuchRef
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import with_channel_access
from bot.sessions.polling import PollKind, PollResult, register
from bot.sessions.start.create import repo_for, session_id_for
from bot.sessions.watch import alerts
from bot.wording import clip, count
from storage import channels, inbox, polls, sessions
from storage import events as ev
from storage.database import Connection, Unavailable
from storage.polls import Poll
from storage.sessions import SessionRow
from storage.values import Alert, Person

log = logging.getLogger(__name__)

CODEPLOT = Person(id="codeplot", name="Codeplot")
MAX_ALERTS = 5
"""From one look. The rest are named in one notice."""
FAILURES_BEFORE_SAYING = 5
UNREAD_KEPT = 200
AGAIN = "Type /codeplot watch to take it up where it stopped."


class Cursor(BaseModel):
    start: str = ""
    """The start that has been announced."""
    repo: str = ""
    branch: str | None = None
    commit: str = ""
    credential_id: str | None = None
    """The one that worked last, which is tried first."""
    bad_guards: list[str] = []
    unread_told: list[str] = []
    """The latest files that the channel was told no guard could read."""
    revisit_dates: dict[str, str] = {}
    revisits_told: dict[str, str] = {}
    failures: int = 0


def key_of(channel: str) -> str:
    return f"watch:{channel}"


def start_watch(db: Connection, front_end: str, channel: str, by: str) -> None:
    """The first look proves the channel's access, and then says that the watch has begun."""
    subject = {"channel": channel, "by": by, "start": str(uuid.uuid4())}
    polls.start(db, key_of(channel), WATCH_POLL.name, front_end, subject)


@dataclass
class _Look:
    services: Services
    channel: channels.Channel
    cursor: Cursor
    said: list[Alert] = field(default_factory=list)
    snapshot: Snapshot | None = None

    async def take(self, repo: Repo, auth: Auth) -> None:
        cursor, mirrors = self.cursor, self.services.mirrors
        new = self.snapshot = await mirrors.sync(repo, auth)
        cursor.credential_id = auth.credential_id
        if cursor.repo == repo.key and cursor.commit and not new.commit:
            raise Problem(f"{repo.name} has no branch any more.")
        if cursor.repo != repo.key:
            if cursor.repo:
                self.said.append(alerts.notice(f"This channel's repository has changed, so I now watch {repo.name}."))
            cursor = self.cursor = Cursor(start=cursor.start, repo=repo.key, credential_id=auth.credential_id)
        if cursor.branch and new.branch and cursor.branch != new.branch:
            self.said.append(alerts.notice(f"The default branch of {repo.name} is now {new.branch}. I watch that."))
        if new.commit and new.commit != cursor.commit:
            if cursor.commit and (old := await self._earlier(repo, auth)):
                await self._compare(old, new)
            cursor.revisit_dates = alerts.revisit_dates(await register_at(new, self.channel.adr_folder))
        cursor.branch, cursor.commit = new.branch, new.commit
        for path in list(alerts.due_revisits(cursor.revisit_dates, cursor.revisits_told, datetime.now(UTC).date())):
            if entry := (await register_at(new, self.channel.adr_folder)).by_path.get(path):
                self.said.append(alerts.revisit_alert(entry, new))
            cursor.revisits_told[path] = cursor.revisit_dates[path]

    async def _earlier(self, repo: Repo, auth: Auth) -> Snapshot | None:
        """The commit of the last look. After a force-push, a server that had not cloned it may not get it."""
        mirrors, commit = self.services.mirrors, self.cursor.commit
        try:
            return await mirrors.cached(repo, commit) or await mirrors.sync(repo, auth, commit)
        except NoSuchRef:
            text = f"The history of {repo.name} was rewritten, so what came after {commit[:7]} could not be checked."
            self.said.append(alerts.notice(f"{text} I go on from its newest commit."))
            return None

    async def _compare(self, old: Snapshot, new: Snapshot) -> None:
        report, folder = await alerts.check_move(old, new), self.channel.adr_folder
        self.said += await alerts.breach_alerts(report, new, self.services.redactor)
        self.said += await alerts.code_gone_alerts(
            await register_at(new, folder), await register_at(old, folder), old, new
        )
        if newly_bad := [str(failure) for failure in report.failures if failure.path not in self.cursor.bad_guards]:
            listed = clip("\n".join(newly_bad), 1_500)
            self.said.append(alerts.notice(f"{count(len(newly_bad), 'guard')} cannot be run until mended:\n{listed}"))
        self.cursor.bad_guards = [failure.path for failure in report.failures]
        if unread := [path for path in report.unread if path not in self.cursor.unread_told]:
            self.said.append(alerts.notice(f"A change was not checked in full. {note_on_unread(unread)}"))
            self.cursor.unread_told = [*self.cursor.unread_told, *unread][-UNREAD_KEPT:]


async def _look(services: Services, poll: Poll) -> PollResult:
    channel = await services.db.read(channels.get, poll.subject["channel"])
    before = Cursor.model_validate(poll.cursor)
    look = _Look(services, channel, before.model_copy(deep=True, update={"failures": 0}))
    try:
        repo = await watched_repo(services, channel)
        await with_channel_access(services, channel.id, repo, look.take, first=before.credential_id)
        if look.snapshot and look.cursor.start != poll.subject["start"]:
            look.cursor.start = poll.subject["start"]
            look.said.insert(0, await alerts.opening_notice(poll.subject["by"], look.snapshot))
    except (AccessDenied, RateLimited):
        raise
    except Unavailable:
        raise
    except Problem as problem:
        return _failed(services, poll, before, str(problem))
    except Exception:
        log.exception("A look of the drift watch failed")
        return _failed(services, poll, before, "The cause is in the server's log.")
    return _telling(services, poll, look.cursor, look.said, look.snapshot, changed=look.cursor.commit != before.commit)


def _failed(services: Services, poll: Poll, cursor: Cursor, cause: str) -> PollResult:
    """Counts a failed look, and tells the channel once when there have been several in a row."""
    cursor.failures += 1
    text = f"The watch has failed {cursor.failures} times in a row. I keep trying, and will miss nothing. {cause}"
    return _telling(services, poll, cursor, [alerts.notice(text)] if cursor.failures == FAILURES_BEFORE_SAYING else [])


async def _refused(services: Services, poll: Poll, reason: str) -> PollResult:
    said = alerts.notice(f"The watch is paused, since I cannot read the repository. {reason} {AGAIN}")
    return _telling(services, poll, Cursor.model_validate(poll.cursor), [said])


async def watched_repo(services: Services, channel: channels.Channel) -> Repo:
    repo = await repo_for(services, channel)
    if repo is None:
        raise Problem("This channel has no repository. Set one with /codeplot repo.")
    return repo.model_copy(update={"ref": None, "folder": None})


def _telling(
    services: Services, poll: Poll, cursor: Cursor, said: list[Alert], at: Snapshot | None = None, changed: bool = False
) -> PollResult:
    if rest := said[MAX_ALERTS:]:
        names = clip("\n".join(f"• {alert.record_name} {alert.text}".rstrip() for alert in rest), 2_000)
        text = (
            f"So as not to flood the channel, these get no message of their own. `codeplot check` has details.\n{names}"
        )
        said = [*said[:MAX_ALERTS], alerts.notice(text)]
    begins = [_session_for(services, poll.subject["channel"], alert, at) for alert in said]
    writes = [partial(_create, row=row, begin=begin) for row, begin in begins]
    return PollResult(cursor.model_dump(), changed=changed, writes=writes, wake=[row.id for row, _ in begins])


def _session_for(services: Services, channel: str, alert: Alert, at: Snapshot | None) -> tuple[SessionRow, inbox.Begin]:
    repo = at.repo.model_dump() if at else None
    started = ev.Started(
        agent=WATCH, owner=CODEPLOT, goal=alert.title, repo=repo, autonomy=services.settings.autonomy, unprompted=True
    )
    checkouts = []
    if at and repo and at.commit:
        checkouts.append(ev.CheckedOut(name=at.repo.name.rpartition("/")[2], repo=repo, commit=at.commit, files=0))
    # The poll's cursor is what makes an alert once, so the id need only be new.
    row = SessionRow(
        id=session_id_for(str(uuid.uuid4())),
        front_end=services.front_end.name,
        agent=WATCH,
        channel=channel,
        owner=CODEPLOT.id,
    )
    return row, inbox.Begin(started=started, checkouts=checkouts, alert=redacted_value(alert, services.redactor))


def _create(db: Connection, row: SessionRow, begin: inbox.Begin) -> None:
    sessions.create(db, row)
    inbox.add(db, row.id, f"alert:{row.id}", begin)


WATCH_POLL = register(PollKind(name="watch", look=_look, refused=_refused))
