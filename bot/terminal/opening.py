"""From a command's arguments to a held session: its repository, its lock, and the services that work on it."""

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
from bot.repository.clones.user_directory import has_uncommitted, toplevel
from bot.repository.disk import locked, name_for
from bot.repository.pull_requests.issues import goal_with_link
from bot.repository.repo import Repo
from bot.sessions.conversation.timeouts import mark_idle
from bot.sessions.runner import advance
from bot.sessions.start.create import Start, session_id_for, start
from bot.settings import Settings
from bot.terminal.commands import recent_sessions
from bot.terminal.conversation import Next, TerminalConversation
from bot.terminal.front_end import NAME, OwnWork, Terminal
from bot.terminal.identity import local_person
from bot.terminal.keyboard import Keyboard, Signal
from bot.terminal.lines import Lines
from bot.terminal.screen import Screen, line
from bot.terminal.selector import Selector
from bot.wiring import Store, open_services, open_store
from bot.workspace.allowed_repos import default_repo
from storage import events as ev
from storage import inbox, log, sessions
from storage.sessions import SessionRow

SIGNALS = {signal.SIGINT: Signal.INTERRUPT, signal.SIGTERM: Signal.END, signal.SIGHUP: Signal.END}
UNCOMMITTED = "Your uncommitted changes are left out: the session reads the last commit."


async def hold_session(settings: Settings, agent: str, text: str, named: str | None, resume: str | None) -> int:
    """The exit code."""
    screen, terminal = Screen(), Terminal(local_person())
    repo = await _repository(settings, named)
    async with open_store(settings) as store:
        handler = logging.FileHandler(settings.data_dir / "terminal.log", encoding="utf-8", delay=True)
        logs.configure(store.redactor, settings.log_level, settings.log_format, handler)
        step: Next | SessionRow | int = Next(agent, goal_with_link(named or "", text))
        if resume:
            step, repo = await _earlier(store, resume, repo)
        # The default repository is always allowed, and whoever is at this keyboard can read it anyway.
        settings = settings.model_copy(update={"repo": repo.url if repo else None})
        async with open_services(settings, store) as services, _keyboard(screen) as keyboard:
            services.front_end = terminal
            while not isinstance(step, int):
                step = await _hold(services, terminal, screen, keyboard, repo, step, text)
            return step


async def _hold(
    services: Services,
    terminal: Terminal,
    screen: Screen,
    keyboard: Keyboard,
    repo: Repo | None,
    step: Next | SessionRow,
    text: str,
) -> Next | int:
    key = f"{NAME}:{uuid.uuid4()}"
    session_id = step.id if isinstance(step, SessionRow) else session_id_for(key)
    async with _held_here(services, session_id) as held:
        if not held:
            raise Problem(f"Session {session_id} is open in another terminal. Quit it there first.")
        services.workers = work = OwnWork(services, session_id, terminal.changed)
        row = None
        try:
            await _archive_idle(services)
            terminal.unshown.clear()
            if isinstance(step, SessionRow):
                row = step
            else:
                if repo and repo.is_local and await has_uncommitted(repo.url):
                    screen.show(line(UNCOMMITTED, "yellow"))
                wanted = Start(key=key, owner=terminal.me, channel=_channel(repo), repo=repo, **vars(step))
                row, _ = await start(services, wanted)
            conversation = TerminalConversation(services, terminal, work, screen, keyboard, row)
            if row is step:
                await conversation.take_up(text)
            async with schedule.ticking(services):
                return await conversation.hold()
        finally:
            await work.close()
            terminal.unshown.clear()
            if row:
                screen.show("")
                screen.show_whole(f"To come back to this session: codeplot {row.agent} --resume {row.id}")


def _held_here(services: Services, session_id: str) -> AbstractAsyncContextManager[bool]:
    return locked(services.settings.data_dir / "terminals" / session_id, wait=False)


async def _archive_idle(services: Services) -> None:
    """Nothing runs between terminals, so each one that opens archives the idle sessions that none holds."""
    db = services.db
    for row in await db.read(sessions.idle, NAME, time.time() - services.settings.archive_after):
        async with _held_here(services, row.id) as held:
            unread = await db.read(inbox.unread, row.id)
            # It must not be set to work with nobody watching. Reopening it starts its deadlines again.
            untouched = held and row == await db.read(sessions.get, row.id)
            if untouched and all(isinstance(item, inbox.Idle | inbox.Timeout) for _, item in unread):
                await db.write(inbox.mark_read, [number for number, item in unread if isinstance(item, inbox.Timeout)])
                await db.write(mark_idle, row)
                await advance(services, row.id)


async def _repository(settings: Settings, named: str | None) -> Repo | None:
    if named is None:
        root = await toplevel(Path.cwd())
        return Repo(url=str(root)) if root else default_repo(settings)
    # A shell completes `projects/shop` to a folder, which would otherwise be read as GitHub's owner/name.
    repo = parse_repo(os.path.abspath(named) if os.path.isdir(named) else named)
    root = await toplevel(repo.url) if repo.is_local else None
    return repo.model_copy(update={"url": str(root)}) if root else repo


def _channel(repo: Repo | None) -> str:
    """Memory and credentials belong to a channel, so each repository has one."""
    return f"{NAME}-{name_for(repo.key if repo else os.getcwd())[:12]}"


async def _earlier(store: Store, wanted: str, here: Repo | None) -> tuple[SessionRow, Repo | None]:
    wanted, recent = wanted.strip().lower(), await recent_sessions(store.db)
    if exact := await store.db.read(sessions.get, wanted):
        found = [exact]
    elif wanted == "last":
        found = [row for row in recent if row.channel == _channel(here)][:1]
    else:
        found = [row for row in recent if row.id.startswith(wanted)]
    if len(found) != 1:
        raise Problem(f"{'More than one' if found else 'No'} session matches that. See: codeplot sessions list")
    row = found[0]
    if row.front_end != NAME or row.parent_id:
        raise Problem(
            f"Session {row.id} is held {'by its parent' if row.parent_id else 'in Slack'}, not in a terminal."
        )
    for entry in await store.db.read(log.read_only, row.id, [ev.Started]):
        assert isinstance(entry.event, ev.Started)
        return row, Repo.model_validate(entry.event.repo) if entry.event.repo else None
    return row, here


@asynccontextmanager
async def _keyboard(screen: Screen) -> AsyncIterator[Keyboard]:
    capable = os.isatty(0) and sys.stdout.isatty() and not screen.console.is_dumb_terminal
    keyboard: Keyboard = Selector(screen) if capable else Lines(screen)
    loop, running = asyncio.get_running_loop(), asyncio.create_task(keyboard.run())
    for number, meaning in SIGNALS.items():
        loop.add_signal_handler(number, keyboard.signal, meaning)
    try:
        yield keyboard
    finally:
        running.cancel()
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()
