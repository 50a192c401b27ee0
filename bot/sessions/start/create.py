"""Starting a session. It is stored before anyone is told so."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.agent.kinds import ASK, SESSION_KINDS
from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.repo import Repo
from bot.sessions.sign_off.approvers import build_sign_off_event
from bot.sessions.start.reviews import find_reviewed_repo
from bot.wording import clip_to_line
from bot.workspace.allowed_repos import parse_default_repo, require_allowed_repo
from storage import channels, inbox, sessions
from storage import events as ev
from storage.database import Connection
from storage.sessions import SessionRow
from storage.values import Finding, Person, SignOff, Source

START_COMMANDS = tuple(SESSION_KINDS)
MAX_STARTS_PER_MINUTE = 30
IF_NOT_MEANT = "If your first word was not meant as a repository, start again with another word before it."


@dataclass(frozen=True, kw_only=True)
class NewSession:
    """What a front end gives to start a session."""

    key: str
    """The same key gives the same session, so that a redelivery or a double click starts nothing new."""
    agent: str
    owner: Person
    channel: str
    goal: str = ""
    repo: Repo | None = None
    source: Source | None = None
    thread: str | None = None
    first_ts: str | None = None
    attachments: list[inbox.Attachment] = field(default_factory=list)
    briefing: str = ""
    false_alarms: list[Finding] = field(default_factory=list)
    private_words: list[str] = field(default_factory=list)
    template: str = ""
    autonomy: int | None = None
    sign_off: SignOff | None = None
    """This and `autonomy` come from a template, and go before the channel's."""


def derive_session_id(key: str) -> str:
    """Derive a session's id from the key of what started it. The same key gives the same id."""
    return hashlib.sha256(key.encode()).hexdigest()[:12]


async def choose_repo(services: Services, channel: channels.Channel, named: Repo | None = None) -> Repo | None:
    """Choose the repository named, else the channel's, else the server's. Raises Problem if it may not be used."""
    repo: Repo | None
    if named:
        repo = require_allowed_repo(named, services.settings)
    elif channel.repo:
        repo = require_allowed_repo(Repo.model_validate_json(channel.repo), services.settings)
    else:
        repo = parse_default_repo(services.settings)
    if repo and repo.is_local and not Path(repo.url).is_dir():
        raise Problem(f"There is no repository at {repo.url}. Check the path, or give a URL.")
    return repo


async def start_session(services: Services, wanted: NewSession) -> tuple[SessionRow, bool]:
    """Store a new session, with `Begin` in its inbox, and wake it.

    Returns its row, and whether it is new. Raises Problem with the reason why it may not start.
    """
    if wanted.owner.guest:
        raise Problem("Guests and people from other organisations cannot start sessions. Ask a member to start one.")
    channel = await services.db.read(channels.get, wanted.channel)
    if wanted.agent == ASK.command and not wanted.repo:
        channel = _switch_to_reviewed_repo(services, channel, wanted.goal)
    guessed = bool(wanted.repo and wanted.repo.guessed)
    try:
        repo = await choose_repo(services, channel, wanted.repo)
    except Problem as problem:
        if guessed:
            raise Problem(f"{problem} {IF_NOT_MEANT}") from None
        raise Problem(str(problem)) from None
    default_goal = SESSION_KINDS[wanted.agent].default_goal
    if default_goal and not repo:
        raise Problem(f"That needs a repository. Name one after `{wanted.agent}`, or set this channel's.")
    typed = services.redactor.redact_typed(wanted.goal).strip()
    goal = typed or default_goal
    started = ev.Started(
        agent=wanted.agent,
        owner=wanted.owner,
        goal=goal,
        repo=repo.model_dump() if repo else None,
        repo_guessed=guessed,
        autonomy=wanted.autonomy or channel.autonomy or services.settings.autonomy,
        adr_folder=channel.adr_folder,
        adr_style=channel.adr_style,
        source=wanted.source,
        false_alarms=wanted.false_alarms,
        private_words=wanted.private_words,
        template=wanted.template,
    )
    begin = inbox.Begin(
        started=started,
        discussion=wanted.thread is not None,
        had_secret=typed != wanted.goal.strip(),
        attachments=wanted.attachments,
        briefing=wanted.briefing,
        settings=build_default_approvers(channel, wanted.sign_off),
    )
    row = SessionRow(
        id=derive_session_id(wanted.key),
        front_end=services.front_end.name,
        agent=wanted.agent,
        channel=wanted.channel,
        thread=wanted.thread,
        first_ts=wanted.first_ts,
        owner=wanted.owner.id,
        title=clip_to_line(goal.replace("\0", ""), 120),
    )
    is_new = await services.db.write(_store_session, row, wanted.key, begin)
    await services.workers.wake(row.id)
    return row, is_new


def _switch_to_reviewed_repo(services: Services, channel: channels.Channel, question: str) -> channels.Channel:
    """Return the channel's choices, with the repository of the pull request under review if that is another one."""
    reviewed = find_reviewed_repo(question)
    if reviewed is None:
        return channel
    own = parse_default_repo(services.settings)
    if channel.repo:
        own = Repo.model_validate_json(channel.repo)
    if own and own.key == reviewed.key:
        return channel
    return replace(channel, repo=reviewed.model_dump_json(), adr_folder=None)


def build_default_approvers(channel: channels.Channel, of_template: SignOff | None = None) -> ev.Configured | None:
    """Build the event that gives a new session its approvers: the template's, else the channel's, else None."""
    if of_template:
        return build_sign_off_event(of_template)
    if channel.sign_off:
        return build_sign_off_event(SignOff.model_validate_json(channel.sign_off))
    return None


def enforce_start_limit(db: Connection, owner: str, *, more: int = 0) -> None:
    """Raise Problem if a person has started too many sessions in the last minute, counting `more` not yet stored."""
    if sessions.count_started_since(db, owner, time.time() - 60) + more > MAX_STARTS_PER_MINUTE:
        raise Problem(f"One person can start {MAX_STARTS_PER_MINUTE} sessions a minute. Wait a moment, and try again.")


def _store_session(db: Connection, row: SessionRow, key: str, begin: inbox.Begin) -> bool:
    """Store a session and its first inbox item. False if it exists already."""
    if not sessions.create(db, row):
        return False
    enforce_start_limit(db, row.owner)
    return inbox.add(db, row.id, key, begin)
