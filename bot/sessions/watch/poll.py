"""Polling a channel's default branch, and keeping up the polls of the repositories that it governs."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bot.agent.services import Services
from bot.errors import Problem
from bot.register.cache import load_register
from bot.register.inheritance.config import BadConfig
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.git.refs import NoSuchRef
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import read_channel_inheritance, run_with_channel_access
from bot.sessions.polling import PollKind, PollResult, register_poll_kind
from bot.sessions.start.create import choose_repo
from bot.sessions.watch import alerts
from bot.sessions.watch.governed_poll import build_governed_prefix
from bot.sessions.watch.governed_polls import describe_failing_repos, update_governed_polls
from bot.sessions.watch.results import FAILURES_BEFORE_SAYING, build_result, build_watch_key
from bot.sessions.watch.reviewed_pulls import drop_told_findings
from bot.workspace.organisation.inheritance import InheritedSources, load_config
from storage import channels, polls
from storage.database import Connection, Unavailable
from storage.polls import Poll
from storage.values import Alert

log = logging.getLogger(__name__)

HOW_TO_RESUME = "Type /codeplot watch to take it up where it stopped."


class Cursor(alerts.ToldOfChecks):
    """How far a watch has got, and what it has reported. It is stored with the poll."""

    start: str = ""
    """The start that has been announced."""
    repo: str = ""
    branch: str | None = None
    commit: str = ""
    credential_id: str | None = None
    """The one that worked last, which is tried first."""
    revisit_dates: dict[str, str] = {}
    revisits_told: dict[str, str] = {}
    merged_pulls: list[int] = []
    """The latest pull requests whose findings were not told again after their merge."""
    governed: int = 0
    """How many repositories the watched one governs."""
    failing_told: list[str] = []
    """Those of them that the channel was told are not being checked."""
    failures: int = 0


def start_watch(db: Connection, front_end: str, channel: str, by: str) -> None:
    """Start polling a channel's repository.

    The first look proves the channel's access, and then says that the watch has begun.
    """
    subject = {"channel": channel, "by": by, "start": str(uuid.uuid4())}
    polls.start(db, build_watch_key(channel), WATCH_POLL.name, front_end, subject)


def stop_watch(db: Connection, channel: str) -> bool:
    """Stop polling a channel's repository and those that it governs. Return False if it was not watching."""
    for governed in polls.list_with_prefix(db, build_governed_prefix(channel)):
        polls.stop(db, governed.key)
    return polls.stop(db, build_watch_key(channel))


@dataclass
class _Look:
    """One look at a watched branch. It moves the cursor on, and collects the alerts that are due."""

    services: Services
    channel: channels.Channel
    cursor: Cursor
    new_alerts: list[Alert] = field(default_factory=list)
    snapshot: Snapshot | None = None
    writes: list[Callable[[Connection], object]] = field(default_factory=list)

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
        await self._follow_governed_repos(new)

    async def _follow_governed_repos(self, central: Snapshot) -> None:
        """Keep a poll for each governed repository, and tell the channel once of those that cannot be checked."""
        try:
            update = await update_governed_polls(self.services, self.channel.id, central)
        except BadConfig:
            return  # The polls stay as they were. The check of the commit has told of the config.
        self.writes = update.writes
        self.cursor.governed = update.governed
        if new := {name: cause for name, cause in update.failing.items() if name not in self.cursor.failing_told}:
            self._add_notice(describe_failing_repos(new))
        self.cursor.failing_told = list(update.failing)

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
        try:
            return await alerts.fetch_earlier_commit(self.services.mirrors, repo, auth, self.cursor.commit)
        except NoSuchRef:
            self.new_alerts.append(alerts.build_rewrite_notice(repo, self.cursor.commit))
            return None

    async def _check_changes(self, old: Snapshot, new: Snapshot) -> None:
        """Add alerts for new breaches, for cited code that is gone, and for guards and files that cannot be read."""
        inherited = await self._read_inheritance(new)
        base = inherited
        if await _may_inherit_otherwise(old, inherited):
            base = await read_channel_inheritance(self.services, self.channel.id, old)
        # The two trees are compared, and not the commits between them, so a rebase or a revert brings nothing in.
        report = await inherited.check_change(old.commit, new.commit, base)
        report = await drop_told_findings(self.services, self.channel.id, new.repo, report, self.cursor.merged_pulls)
        self.new_alerts += await alerts.build_breach_alerts(report, inherited, self.services.redactor)
        self.new_alerts += await alerts.build_code_gone_alerts(old, new, self.channel.adr_folder)
        for text in alerts.describe_check(report, new.commit, self.cursor, self.services.redactor):
            self._add_notice(text)

    async def _read_inheritance(self, snapshot: Snapshot) -> InheritedSources:
        """Open what a commit inherits. If a source's host fails, so does the look, and the next one misses nothing."""
        inherited = await read_channel_inheritance(self.services, self.channel.id, snapshot)
        if inherited.unreachable:
            raise Problem(" ".join(inherited.describe_problems()))
        return inherited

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


async def _may_inherit_otherwise(old: Snapshot, new: InheritedSources) -> bool:
    """Return whether an earlier commit may have other sources, or a submodule at another commit."""
    try:
        sources = (await load_config(old)).inherits
    except BadConfig:
        return False
    return sources != new.config.inherits or any(source.folder for source in sources)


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
            inherited = await read_channel_inheritance(services, channel.id, look.snapshot)
            look.new_alerts.insert(0, await alerts.build_opening_notice(poll.subject["by"], inherited))
    except (AccessDenied, RateLimited, *Unavailable):
        raise
    except Problem as problem:
        return _count_failure(services, poll, before, str(problem))
    except Exception:
        log.exception("A look of the drift watch failed")
        return _count_failure(services, poll, before, "The cause is in the server's log.")
    changed = look.cursor.commit != before.commit or bool(look.writes)
    result = build_result(services, poll, look.cursor, look.new_alerts, look.snapshot, changed)
    return replace(result, writes=[*result.writes, *look.writes])


def _count_failure(services: Services, poll: Poll, cursor: Cursor, cause: str) -> PollResult:
    """Count a failed look, and alert the channel once when there have been several in a row."""
    cursor.failures += 1
    if cursor.failures != FAILURES_BEFORE_SAYING:
        return build_result(services, poll, cursor, [])
    text = f"The watch has failed {cursor.failures} times in a row. I keep trying, and will miss nothing. {cause}"
    return build_result(services, poll, cursor, [alerts.build_notice(text)])


async def _report_lost_access(services: Services, poll: Poll, reason: str) -> PollResult:
    notice = alerts.build_notice(f"The watch is paused, since I cannot read the repository. {reason} {HOW_TO_RESUME}")
    return build_result(services, poll, Cursor.model_validate(poll.cursor), [notice])


async def choose_watched_repo(services: Services, channel: channels.Channel) -> Repo:
    """Choose the repository that a channel watches: its own or the server's, whole, on the default branch."""
    repo = await choose_repo(services, channel)
    if repo is None:
        raise Problem("This channel has no repository. Set one with /codeplot repo.")
    return repo.model_copy(update={"ref": None, "folder": None})


WATCH_POLL = register_poll_kind(PollKind(name="watch", look=_poll_repository, refused=_report_lost_access))
