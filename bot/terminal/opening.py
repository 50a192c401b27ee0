"""From a command's arguments to a running session: its repository, its lock, and the services that work on it."""

import asyncio
import logging
import os
import signal
import sys
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from bot import logs, schedule
from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.clones.user_directory import find_repo_root, has_uncommitted_changes
from bot.repository.disk import hash_to_name, hold_lock
from bot.repository.pull_requests.issues import prefix_goal_with_link
from bot.repository.repo import Repo
from bot.sessions.conversation.timeouts import mark_idle
from bot.sessions.runner import advance_session
from bot.sessions.start.create import NewSession, derive_session_id, start_session
from bot.settings.schema import Settings
from bot.terminal.commands import read_recent_sessions
from bot.terminal.conversation import NextSession, TerminalConversation
from bot.terminal.front_end import NAME, SessionDispatcher, Terminal
from bot.terminal.identity import identify_local_person
from bot.terminal.keyboard import Keyboard, Signal
from bot.terminal.lines import LineKeyboard
from bot.terminal.screen import Screen, render_line
from bot.terminal.selector import Selector
from bot.wiring import Store, open_services, open_store
from bot.workspace.allowed_repos import parse_default_repo
from storage import events as ev
from storage import inbox, log, sessions
from storage.sessions import SessionRow

SIGNALS = {signal.SIGINT: Signal.INTERRUPT, signal.SIGTERM: Signal.END, signal.SIGHUP: Signal.END}
UNCOMMITTED = "Your uncommitted changes are left out: the session reads the last commit."


async def run_in_terminal(settings: Settings, agent: str, text: str, named: str | None, resume: str | None) -> int:
    """Start or resume a session in this terminal, and then any that follow from it. Returns the exit code."""
    screen = Screen()
    terminal = Terminal(identify_local_person())
    repo = await _find_repository(settings, named)
    async with open_store(settings) as store:
        handler = logging.FileHandler(settings.data_dir / "terminal.log", encoding="utf-8", delay=True)
        logs.configure(store.redactor, settings.log_level, settings.log_format, handler)
        upcoming: NextSession | SessionRow | int = NextSession(agent, prefix_goal_with_link(named or "", text))
        if resume:
            row = await _find_session_to_resume(store, resume, repo)
            repo = await _read_session_repository(store, row, default=repo)
            upcoming = row
        # The default repository is always allowed, and whoever is at this keyboard can read it anyway.
        settings = settings.model_copy(update={"repo": repo.url if repo else None})
        async with open_services(settings, store) as services, _open_keyboard(screen) as keyboard:
            services.front_end = terminal
            while not isinstance(upcoming, int):
                upcoming = await _run_one_session(services, terminal, screen, keyboard, repo, upcoming, text)
            return upcoming


async def _run_one_session(
    services: Services,
    terminal: Terminal,
    screen: Screen,
    keyboard: Keyboard,
    repo: Repo | None,
    upcoming: NextSession | SessionRow,
    text: str,
) -> NextSession | int:
    """Lock a session, start or resume it, and converse until the person leaves. Returns what comes after it."""
    key = f"{NAME}:{uuid.uuid4()}"
    session_id = upcoming.id if isinstance(upcoming, SessionRow) else derive_session_id(key)
    async with _lock_session(services, session_id) as has_lock:
        if not has_lock:
            raise Problem(f"Session {session_id} is open in another terminal. Quit it there first.")
        dispatcher = SessionDispatcher(services, session_id, terminal.changed)
        services.workers = dispatcher
        row = None
        try:
            await _archive_idle_sessions(services)
            terminal.unshown.clear()
            if isinstance(upcoming, SessionRow):
                row = upcoming
            else:
                if repo and repo.is_local and await has_uncommitted_changes(repo.url):
                    screen.show(render_line(UNCOMMITTED, "yellow"))
                row = await _start_next_session(services, terminal, key, repo, upcoming)
                for other in upcoming.others:
                    waiting = await _start_next_session(services, terminal, f"{NAME}:{uuid.uuid4()}", repo, other)
                    assert other.repo
                    screen.show_unwrapped(f"For {other.repo.name}: codeplot {waiting.agent} --resume {waiting.id}")
            conversation = TerminalConversation(services, terminal, dispatcher, screen, keyboard, row)
            if row is upcoming:
                await conversation.resume_session(text)
            async with schedule.run_schedule(services):
                return await conversation.converse()
        finally:
            await dispatcher.close()
            terminal.unshown.clear()
            if row:
                screen.show("")
                screen.show_unwrapped(f"To come back to this session: codeplot {row.agent} --resume {row.id}")


async def _start_next_session(
    services: Services, terminal: Terminal, key: str, own_repo: Repo | None, upcoming: NextSession
) -> SessionRow:
    wanted = NewSession(
        key=key,
        agent=upcoming.agent,
        owner=terminal.me,
        channel=_name_channel(own_repo),
        goal=upcoming.goal,
        repo=upcoming.repo or own_repo,
        source=upcoming.source,
        briefing=upcoming.briefing,
    )
    row, _ = await start_session(services, wanted)
    return row


def _lock_session(services: Services, session_id: str) -> AbstractAsyncContextManager[bool]:
    """Take the lock that keeps a session to one terminal. It yields False if another terminal has it."""
    return hold_lock(services.settings.data_dir / "terminals" / session_id, wait=False)


async def _archive_idle_sessions(services: Services) -> None:
    """Archive the idle sessions that no terminal has open. Nothing runs between terminals, so each does this."""
    db = services.db
    for row in await db.read(sessions.list_idle, NAME, time.time() - services.settings.archive_after):
        async with _lock_session(services, row.id) as has_lock:
            unread = await db.read(inbox.list_unread, row.id)
            # It must not be set to work with nobody watching. Reopening it starts its deadlines again.
            untouched = has_lock and row == await db.read(sessions.get, row.id)
            if untouched and all(isinstance(item, inbox.Idle | inbox.Timeout) for _, item in unread):
                await db.write(inbox.mark_read, [number for number, item in unread if isinstance(item, inbox.Timeout)])
                await db.write(mark_idle, row)
                await advance_session(services, row.id)


async def _find_repository(settings: Settings, named: str | None) -> Repo | None:
    """Find the named repository, or else the one around the current folder, or else the default one."""
    if named is None:
        if root := await find_repo_root(Path.cwd()):
            return Repo(url=str(root))
        return parse_default_repo(settings)
    # A shell completes `projects/shop` to a folder, which would otherwise be read as GitHub's owner/name.
    if os.path.isdir(named):
        named = os.path.abspath(named)
    repo = parse_repo(named)
    if repo.is_local and (root := await find_repo_root(repo.url)):
        return repo.model_copy(update={"url": str(root)})
    return repo


def _name_channel(repo: Repo | None) -> str:
    """Name the channel of a repository's sessions. Memory and credentials belong to a channel, so each has one."""
    return f"{NAME}-{hash_to_name(repo.key if repo else os.getcwd())[:12]}"


async def _find_session_to_resume(store: Store, wanted: str, here: Repo | None) -> SessionRow:
    """Find a terminal's session by its id, the start of its id, or "last". Raises Problem unless there is one."""
    wanted = wanted.strip().lower()
    recent = await read_recent_sessions(store.db)
    if exact := await store.db.read(sessions.get, wanted):
        found = [exact]
    elif wanted == "last":
        found = [row for row in recent if row.channel == _name_channel(here)][:1]
    else:
        found = [row for row in recent if row.id.startswith(wanted)]
    if not found:
        raise Problem("No session matches that. See: codeplot sessions list")
    if len(found) > 1:
        raise Problem("More than one session matches that. See: codeplot sessions list")
    row = found[0]
    if row.parent_id:
        raise Problem(f"Session {row.id} is held by its parent, not in a terminal.")
    if row.front_end != NAME:
        raise Problem(f"Session {row.id} is held in Slack, not in a terminal.")
    return row


async def _read_session_repository(store: Store, row: SessionRow, *, default: Repo | None) -> Repo | None:
    """Read the repository that a session was started with. `default` is for one whose log is still empty."""
    entries = await store.db.read(log.read_kinds, row.id, [ev.Started])
    if not entries:
        return default
    started = entries[0].event
    assert isinstance(started, ev.Started)
    if not started.repo:
        return None
    return Repo.model_validate(started.repo)


@asynccontextmanager
async def _open_keyboard(screen: Screen) -> AsyncIterator[Keyboard]:
    """Run the keyboard that suits this terminal or pipe, and send the process's signals to it."""
    capable = os.isatty(0) and sys.stdout.isatty() and not screen.console.is_dumb_terminal
    keyboard: Keyboard = Selector(screen) if capable else LineKeyboard(screen)
    loop = asyncio.get_running_loop()
    running = asyncio.create_task(keyboard.run())
    for number, meaning in SIGNALS.items():
        loop.add_signal_handler(number, keyboard.handle_signal, meaning)
    try:
        yield keyboard
    finally:
        running.cancel()
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()
