"""The watch of the repositories that a channel's own governs. Each has a poll, which the channel's watch keeps up.

A look at one that has not changed lists its refs, and nothing more.
"""

import logging
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from bot.agent.services import Services
from bot.errors import Problem
from bot.guards.check import CheckReport
from bot.guards.governed import Compliance
from bot.register.inheritance.config import Source
from bot.repository.disk import hash_to_name
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.git.refs import NoSuchRef, Refs, list_refs
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import fetch_for_channel, run_with_channel_access
from bot.sessions.polling import PollKind, PollResult, register_poll_kind
from bot.sessions.watch import alerts
from bot.sessions.watch.results import FAILURES_BEFORE_SAYING, build_result, build_watch_key
from bot.sessions.watch.reviewed_pulls import drop_told_findings
from bot.workspace.allowed_repos import NotAllowed
from bot.workspace.organisation.governing import (
    load_central_guards,
    load_compliance,
    load_governed_check,
    name_governed_repo,
    pair_commits,
)
from bot.workspace.organisation.inheritance import Fetched, InheritedSources, OpenedSource, explain_unread_repo
from storage import polls
from storage.database import Unavailable
from storage.polls import Poll
from storage.values import Alert

log = logging.getLogger(__name__)


class GovernedSubject(BaseModel):
    channel: str
    repo: Repo
    central: Repo
    digest: str
    """Of the central guards, as the channel's watch last saw them."""
    pause_seconds: float


class GovernedCursor(alerts.ToldOfChecks):
    """How far the watch of one governed repository has got, and how its code keeps to the central records."""

    commit: str = ""
    credential_id: str | None = None
    asked_digest: str | None = None
    """The subject's digest at the last check."""
    digest: str | None = None
    """That of the guards which `compliance` comes from. They may be newer than the subject's."""
    compliance: Compliance | None = None
    merged_pulls: list[int] = []
    """The latest pull requests whose findings were not told again after their merge."""
    problem: str = ""
    """Why the last look failed."""
    failures: int = 0


def build_governed_prefix(channel: str) -> str:
    return f"governed:{channel}:"


def build_governed_key(channel: str, repo: Repo) -> str:
    return build_governed_prefix(channel) + hash_to_name(repo.key, repo.ref or "")


@dataclass
class _Look:
    """One look at a governed repository."""

    services: Services
    subject: GovernedSubject
    cursor: GovernedCursor
    new_alerts: list[Alert] = field(default_factory=list)
    snapshot: Snapshot | None = None

    async def check_branch(self, repo: Repo, auth: Auth) -> None:
        """Check the repository if it, or the central guards, have changed since the last look."""
        refs = await list_refs(repo, auth)
        head = refs.resolve_ref(repo).commit
        cursor = self.cursor
        cursor.credential_id = auth.credential_id
        # A config may pin a commit by the start of its id.
        is_same_commit = cursor.commit.startswith(head) if head else not cursor.commit
        if is_same_commit and cursor.asked_digest == self.subject.digest:
            return
        central = await self._fetch_central()
        cursor.digest = (await load_central_guards(central.snapshot)).digest
        if cursor.digest:
            await self._check_against(central, repo, auth, refs)
        else:
            cursor.commit = head
            cursor.compliance = Compliance({}, [])
        cursor.asked_digest = self.subject.digest

    async def _fetch_central(self) -> Fetched:
        """Fetch the central repository anew, since a guard may have been merged just before the code that breaks it."""
        try:
            return await fetch_for_channel(self.services, self.subject.channel, self.subject.central)
        except AccessDenied:
            raise Problem(f"{self.subject.central.name} could not be read.") from None

    async def _check_against(self, central: Fetched, repo: Repo, auth: Auth, refs: Refs) -> None:
        cursor = self.cursor
        new = await self.services.mirrors.fetch_from_refs(repo, auth, refs)
        self.snapshot = new
        governance = await pair_commits(central.snapshot, new)
        if cursor.commit and new.commit and cursor.commit != new.commit:
            try:
                await alerts.fetch_earlier_commit(self.services.mirrors, repo, auth, cursor.commit)
            except NoSuchRef:
                self.new_alerts.append(alerts.build_rewrite_notice(repo, cursor.commit))
            else:
                report = await load_governed_check(governance, cursor.commit)
                channel = self.subject.channel
                report = await drop_told_findings(self.services, channel, new.repo, report, cursor.merged_pulls)
                name = governance.source_name
                opened = OpenedSource(Source(name, 0, self.subject.central), *central)
                await self._add_alerts(report, InheritedSources(new, opened={name: opened}))
        cursor.commit = new.commit
        cursor.compliance = await load_compliance(governance)

    async def _add_alerts(self, report: CheckReport, inherited: InheritedSources) -> None:
        redactor = self.services.redactor
        name = name_governed_repo(self.subject.repo)
        for alert in await alerts.build_breach_alerts(report, inherited, redactor):
            self.new_alerts.append(alert.model_copy(update={"governed": name}))
        for text in alerts.describe_check(report, inherited.own.commit, self.cursor, redactor):
            self.new_alerts.append(alerts.build_notice(f"In {name}: {text}"))


async def _poll_governed_repo(services: Services, poll: Poll) -> PollResult:
    """Look once at a governed repository. A failure is kept in the cursor, and the channel's watch tells of it."""
    subject = GovernedSubject.model_validate(poll.subject)
    watch = await services.db.read(polls.get, build_watch_key(subject.channel))
    if watch is None or watch.due_at is None:
        return PollResult(poll.cursor, ended=True)
    before = GovernedCursor.model_validate({"commit": poll.subject.get("first_commit", ""), **poll.cursor})
    look = _Look(services, subject, before.model_copy(deep=True, update={"problem": "", "failures": 0}))
    try:
        await run_with_channel_access(services, subject.channel, subject.repo, look.check_branch, before.credential_id)
    except (RateLimited, *Unavailable):
        raise
    except Exception as error:
        return PollResult(_note_failure(before, error).model_dump(), pause_seconds=subject.pause_seconds)
    changed = look.cursor.commit != before.commit
    result = build_result(services, poll, look.cursor, look.new_alerts, look.snapshot, changed)
    return replace(result, pause_seconds=subject.pause_seconds)


def _note_failure(cursor: GovernedCursor, error: Exception) -> GovernedCursor:
    failures = cursor.failures + 1
    if isinstance(error, AccessDenied | NotAllowed | NoSuchRef):  # Waiting will not mend these.
        failures = max(failures, FAILURES_BEFORE_SAYING)
    if isinstance(error, Problem):
        problem = explain_unread_repo(error)
    else:
        log.error("A look at a governed repository failed", exc_info=error)
        problem = "The cause is in the server's log."
    return cursor.model_copy(update={"problem": problem, "failures": failures})


async def _keep_cursor(_: Services, poll: Poll, __: str) -> PollResult:
    return PollResult(poll.cursor)


GOVERNED_POLL = register_poll_kind(PollKind(name="governed", look=_poll_governed_repo, refused=_keep_cursor))
