"""Polling a channel's default branch. Each alert becomes a session, which shows it once and takes its clicks."""

import logging
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel

from bot.agent.kinds import WATCH
from bot.agent.redacting import redact_value
from bot.agent.services import Services
from bot.errors import Problem
from bot.guards.check import describe_left_out_files, describe_unread_files
from bot.register.cache import load_register
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.git.refs import NoSuchRef
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import run_with_channel_access
from bot.sessions.polling import PollKind, PollResult, register_poll_kind
from bot.sessions.start.create import choose_repo, derive_session_id
from bot.sessions.watch import alerts
from bot.sessions.watch.reviewed_pulls import drop_told_findings
from bot.wording import clip, format_count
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
MAX_REMEMBERED_FILES = 200
HOW_TO_RESUME = "Type /codeplot watch to take it up where it stopped."


class Cursor(BaseModel):
    """How far a watch has got, and what it has reported. It is stored with the poll."""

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
    left_out_told: list[str] = []
    """The latest files that the channel was told have a match, but are taken for tests, prose or generated code."""
    revisit_dates: dict[str, str] = {}
    revisits_told: dict[str, str] = {}
    merged_pulls: list[int] = []
    """The latest pull requests whose findings were not told again after their merge."""
    failures: int = 0


def build_watch_key(channel: str) -> str:
    """Return the key under which a channel's watch is stored among the polls."""
    return f"watch:{channel}"


def start_watch(db: Connection, front_end: str, channel: str, by: str) -> None:
    """Start polling a channel's repository.

    The first look proves the channel's access, and then says that the watch has begun.
    """
    subject = {"channel": channel, "by": by, "start": str(uuid.uuid4())}
    polls.start(db, build_watch_key(channel), WATCH_POLL.name, front_end, subject)


@dataclass
class _Look:
    """One look at a watched branch. It moves the cursor on, and collects the alerts that are due."""

    services: Services
    channel: channels.Channel
    cursor: Cursor
    new_alerts: list[Alert] = field(default_factory=list)
    snapshot: Snapshot | None = None

    async def check_branch(self, repo: Repo, auth: Auth) -> None:
        """Fetch the default branch, and check its new commits and its records' dates."""
        new = await self.services.mirrors.fetch_snapshot(repo, auth)
        self.snapshot = new
        self._switch_if_moved(repo, new)
        cursor = self.cursor
        cursor.credential_id = auth.credential_id
        if new.commit and new.commit != cursor.commit:
            if cursor.commit and (old := await self._fetch_last_commit(repo, auth)):
                await self._check_changes(old, new)
            cursor.revisit_dates = alerts.collect_revisit_dates(await load_register(new, self.channel.adr_folder))
        cursor.branch = new.branch
        cursor.commit = new.commit
        await self._check_revisit_dates(new)

    def _switch_if_moved(self, repo: Repo, new: Snapshot) -> None:
        """Add a notice if the channel's repository, or its default branch, is no longer that of the last look."""
        cursor = self.cursor
        if cursor.repo != repo.key:
            if cursor.repo:
                self._add_notice(f"This channel's repository has changed, so I now watch {repo.name}.")
            self.cursor = Cursor(start=cursor.start, repo=repo.key)
        elif cursor.commit and not new.commit:
            raise Problem(f"{repo.name} has no branch any more.")
        elif cursor.branch and new.branch and cursor.branch != new.branch:
            self._add_notice(f"The default branch of {repo.name} is now {new.branch}. I watch that.")

    async def _fetch_last_commit(self, repo: Repo, auth: Auth) -> Snapshot | None:
        """Fetch the commit of the last look. After a force-push, a server that had not cloned it may not get it."""
        mirrors = self.services.mirrors
        commit = self.cursor.commit
        try:
            return await mirrors.find_cached_snapshot(repo, commit) or await mirrors.fetch_snapshot(repo, auth, commit)
        except NoSuchRef:
            text = f"The history of {repo.name} was rewritten, so what came after {commit[:7]} could not be checked."
            self._add_notice(f"{text} I go on from its newest commit.")
            return None

    async def _check_changes(self, old: Snapshot, new: Snapshot) -> None:
        """Add alerts for new breaches, for cited code that is gone, and for guards and files that cannot be read."""
        report = await alerts.check_new_commits(old, new)
        report = await drop_told_findings(self.services, self.channel.id, new.repo, report, self.cursor.merged_pulls)
        self.new_alerts += await alerts.build_breach_alerts(report, new, self.services.redactor)
        self.new_alerts += await alerts.build_code_gone_alerts(old, new, self.channel.adr_folder)
        if report.news:
            listed = clip(self.services.redactor.redact("\n".join(report.news)), 2_500)
            self._add_notice(f"What came with {new.commit[:7]} changes what the guards report:\n{listed}")
        if newly_bad := [str(failure) for failure in report.failures if failure.path not in self.cursor.bad_guards]:
            listed = clip("\n".join(newly_bad), 1_500)
            self._add_notice(f"{format_count(len(newly_bad), 'guard')} cannot be run until mended:\n{listed}")
        self.cursor.bad_guards = [failure.path for failure in report.failures]
        if unread := [path for path in report.unread if path not in self.cursor.unread_told]:
            self._add_notice(f"A change was not checked in full. {describe_unread_files(unread)}")
            self.cursor.unread_told = [*self.cursor.unread_told, *unread][-MAX_REMEMBERED_FILES:]
        if left_out := [path for path in report.left_out if path not in self.cursor.left_out_told]:
            self._add_notice(describe_left_out_files(left_out))
            self.cursor.left_out_told = [*self.cursor.left_out_told, *left_out][-MAX_REMEMBERED_FILES:]

    async def _check_revisit_dates(self, snapshot: Snapshot) -> None:
        """Add an alert, once, for each record whose date to be revisited has come."""
        cursor = self.cursor
        today = datetime.now(UTC).date()
        for path in list(alerts.find_due_revisits(cursor.revisit_dates, cursor.revisits_told, today)):
            register = await load_register(snapshot, self.channel.adr_folder)
            if entry := register.by_name.get(path):
                self.new_alerts.append(alerts.build_revisit_alert(entry, snapshot))
            cursor.revisits_told[path] = cursor.revisit_dates[path]

    def _add_notice(self, text: str) -> None:
        self.new_alerts.append(alerts.build_notice(text))


async def _poll_repository(services: Services, poll: Poll) -> PollResult:
    """Look once at a channel's repository, and return the new cursor with a session for each alert."""
    channel = await services.db.read(channels.get, poll.subject["channel"])
    before = Cursor.model_validate(poll.cursor)
    look = _Look(services, channel, before.model_copy(deep=True, update={"failures": 0}))
    try:
        repo = await choose_watched_repo(services, channel)
        await run_with_channel_access(services, channel.id, repo, look.check_branch, first=before.credential_id)
        if look.snapshot and look.cursor.start != poll.subject["start"]:
            look.cursor.start = poll.subject["start"]
            look.new_alerts.insert(0, await alerts.build_opening_notice(poll.subject["by"], look.snapshot))
    except (AccessDenied, RateLimited, *Unavailable):
        raise
    except Problem as problem:
        return _count_failure(services, poll, before, str(problem))
    except Exception:
        log.exception("A look of the drift watch failed")
        return _count_failure(services, poll, before, "The cause is in the server's log.")
    return _build_result(
        services, poll, look.cursor, look.new_alerts, look.snapshot, changed=look.cursor.commit != before.commit
    )


def _count_failure(services: Services, poll: Poll, cursor: Cursor, cause: str) -> PollResult:
    """Count a failed look, and alert the channel once when there have been several in a row."""
    cursor.failures += 1
    if cursor.failures != FAILURES_BEFORE_SAYING:
        return _build_result(services, poll, cursor, [])
    text = f"The watch has failed {cursor.failures} times in a row. I keep trying, and will miss nothing. {cause}"
    return _build_result(services, poll, cursor, [alerts.build_notice(text)])


async def _report_lost_access(services: Services, poll: Poll, reason: str) -> PollResult:
    notice = alerts.build_notice(f"The watch is paused, since I cannot read the repository. {reason} {HOW_TO_RESUME}")
    return _build_result(services, poll, Cursor.model_validate(poll.cursor), [notice])


async def choose_watched_repo(services: Services, channel: channels.Channel) -> Repo:
    """Choose the repository that a channel watches: its own or the server's, whole, on the default branch."""
    repo = await choose_repo(services, channel)
    if repo is None:
        raise Problem("This channel has no repository. Set one with /codeplot repo.")
    return repo.model_copy(update={"ref": None, "folder": None})


def _build_result(
    services: Services,
    poll: Poll,
    cursor: Cursor,
    new_alerts: list[Alert],
    snapshot: Snapshot | None = None,
    changed: bool = False,
) -> PollResult:
    """Build a poll's result, which stores the cursor and starts a session for each alert."""
    if rest := new_alerts[MAX_ALERTS:]:
        names = clip("\n".join(f"• {alert.record_name} {alert.text}".rstrip() for alert in rest), 2_000)
        text = (
            f"So as not to flood the channel, these get no message of their own. `codeplot check` has details.\n{names}"
        )
        new_alerts = [*new_alerts[:MAX_ALERTS], alerts.build_notice(text)]
    begins = [build_alert_session(services, poll.subject["channel"], alert, snapshot) for alert in new_alerts]
    writes = [partial(store_alert_session, row=row, begin=begin) for row, begin in begins]
    return PollResult(cursor.model_dump(), changed=changed, writes=writes, wake=[row.id for row, _ in begins])


def build_alert_session(
    services: Services, channel: str, alert: Alert, snapshot: Snapshot | None
) -> tuple[SessionRow, inbox.Begin]:
    """Build the row and the first inbox item of an alert's session."""
    repo = snapshot.repo.model_dump() if snapshot else None
    started = ev.Started(
        agent=WATCH, owner=CODEPLOT, goal=alert.title, repo=repo, autonomy=services.settings.autonomy, unprompted=True
    )
    checkouts = []
    if snapshot and repo and snapshot.commit:
        checkouts.append(
            ev.CheckedOut(name=snapshot.repo.name.rpartition("/")[2], repo=repo, commit=snapshot.commit, files=0)
        )
    # The poll's cursor is what makes an alert once, so the id need only be new.
    row = SessionRow(
        id=derive_session_id(str(uuid.uuid4())),
        front_end=services.front_end.name,
        agent=WATCH,
        channel=channel,
        owner=CODEPLOT.id,
    )
    return row, inbox.Begin(started=started, checkouts=checkouts, alert=redact_value(alert, services.redactor))


def store_alert_session(db: Connection, row: SessionRow, begin: inbox.Begin) -> None:
    sessions.create(db, row)
    inbox.add(db, row.id, f"alert:{row.id}", begin)


WATCH_POLL = register_poll_kind(PollKind(name="watch", look=_poll_repository, refused=_report_lost_access))
