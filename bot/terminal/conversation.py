"""One session in the terminal: show what its log gains, and put what the person does into its inbox."""

import asyncio
import uuid
from dataclasses import dataclass

from bot.agent.context.turns import Context
from bot.agent.services import Services
from bot.agent.session import Session
from bot.errors import Problem
from bot.sessions.start.create import deliver
from bot.sessions.start.handover import hand_over
from bot.sessions.start.sequels import Sequel
from bot.terminal import commands, saving, supplying, transcript
from bot.terminal.following import Follower
from bot.terminal.front_end import OwnWork, Terminal
from bot.terminal.keyboard import Input, Keyboard, Scene, Signal
from bot.terminal.menus import Menu, MenuChoice
from bot.terminal.screen import Screen, line
from storage import events as ev
from storage import log, sessions
from storage.inbox import Control, Item, Message, Verdict
from storage.sessions import SessionRow
from storage.values import Source

INTERRUPTED = 130


@dataclass(frozen=True)
class Next:
    """A session to start in this one's place."""

    agent: str
    goal: str = ""
    source: Source | None = None
    briefing: str = ""


class TerminalConversation:
    def __init__(
        self, services: Services, terminal: Terminal, work: OwnWork, screen: Screen, keyboard: Keyboard, row: SessionRow
    ) -> None:
        self._services, self._terminal, self._work, self._row = services, terminal, work, row
        self._screen, self._keyboard, self._user = screen, keyboard, terminal.me.id
        self._follower = Follower(screen, row.id, self._user)
        self._state = self._follower.state
        self._menu: Menu | None = None
        self._next: Next | None = None
        self._ending: int | None = None
        self._interrupted = self._failed = False

    async def take_up(self, text: str) -> None:
        """Show the log so far, and go on from where it stood."""
        db = self._services.db
        family = await db.read(sessions.family, self._row.id)
        logs = [(key, entry) for key in family for entry in await db.read(log.read, key)]
        for key, entry in sorted(logs, key=lambda pair: (pair[0] != self._row.id, pair[1].seq)):
            self._follower.show(key, entry, replay=True)
        if self._state.paused and not self._state.halt:
            await self._send(Control(user=self._user, name="resume"))
        if text:
            await self._guarded(text)
        for key in family:
            await self._work.wake(key)

    async def hold(self) -> Next | int:
        """Until the person leaves. Gives the session to go on with, or an exit code."""
        terminal, keyboard = self._terminal, self._keyboard
        while True:
            terminal.changed.clear()
            await self._catch_up()
            if self._work.broken:
                raise Problem(f"The session could not go on. See terminal.log in {self._services.settings.data_dir}.")
            if self._ending is not None:
                return self._ending or int(self._failed or self._went_wrong())
            if self._next and not self._work.active:
                return self._next
            if not keyboard.inputs.empty():  # It was meant for the menu as it stood, so it goes before a new one.
                await self._guarded(keyboard.inputs.get_nowait())
                continue
            scene = self._follower.scene(self._work.active, terminal.streaming, piped=keyboard.piped)
            self._menu = scene.menu
            keyboard.present(scene)
            if (given := await self._input_or_change()) is not None:
                await self._guarded(given)

    async def _catch_up(self) -> None:
        while self._terminal.unshown:
            key, entry = self._terminal.unshown.pop(0)
            self._follower.show(key, entry)
            if isinstance(entry.event, ev.Approved | ev.Rejected):
                await self._guarded(MenuChoice("", "save"))

    async def _input_or_change(self) -> Input | None:
        typed, changed = (
            asyncio.create_task(self._keyboard.inputs.get()),
            asyncio.create_task(self._terminal.changed.wait()),
        )
        try:
            await asyncio.wait([typed, changed], return_when=asyncio.FIRST_COMPLETED)
            return typed.result() if typed.done() else None
        finally:
            typed.cancel()
            changed.cancel()

    async def _guarded(self, given: Input) -> None:
        self._keyboard.present(Scene())
        try:
            if isinstance(given, Signal):
                await self._signal(given)
                return
            self._interrupted = False
            if isinstance(given, MenuChoice):
                await self._choose(given)
            elif self._menu and (choice := self._menu.match(given, piped=self._keyboard.piped)):
                await self._choose(choice)
            else:
                await self._type(given)
        except Problem as problem:
            self._screen.show(line(str(problem), "red"))

    async def _signal(self, signal: Signal) -> None:
        state = self._state
        if signal is Signal.END or self._interrupted:
            self._ending = 0 if signal is Signal.END else INTERRUPTED
            return
        self._interrupted = True
        if not (state.paused or state.stopped or state.archived or state.halt or state.finished):
            await self._send(Control(user=self._user, name="pause"))
        self._screen.show(line("Ctrl+C again quits.", "dim"))

    async def _type(self, text: str) -> None:
        item = commands.read_line(self._services.redactor, self._user, text, self._state.seq)
        self._screen.show(*transcript.said(item.text if isinstance(item, Message) else text))
        match item:
            case Control(name="quit"):
                self._ending = 0
            case Control(name="help"):
                self._screen.show(line(commands.HELP))
            case Control(name="sessions"):
                self._screen.show(line(await commands.session_list(self._services.db, self._row)))
            case Control(name="new-session"):
                await self._send(Control(user=self._user, name="archive"))
                self._next = Next(self._row.agent)
            case _:
                await self._send(item)

    async def _choose(self, choice: MenuChoice) -> None:
        keyboard, menu = self._keyboard, self._menu
        match choice.action:
            case Item() as item:
                await self._send(item, menu.session_id if menu else None)
            case Sequel() as sequel:
                self._next = Next(**vars(sequel))
            case "write":
                if text := await keyboard.ask("What should change?" if choice.word == "revise" else "Your answer"):
                    await self._type(text)
            case "token" | "ssh" if menu and menu.asking:
                request = menu.asking.request
                if choice.action == "token":
                    secret = await supplying.take_token(keyboard, request)
                else:
                    secret = await supplying.take_key(keyboard, self._screen, request)
                if secret:
                    response = await supplying.supply(self._services, self._row, self._terminal.me, request, secret)
                    await self._send(response, menu.session_id)
            case "save" | "patch":
                await self._save(document=choice.action == "save")
            case "reject":
                if typed := await keyboard.ask("Why is it rejected?"):
                    reason = self._services.redactor.redact_typed(typed)
                    verdict = Verdict(
                        user=self._user,
                        action="reject",
                        version=self._state.version,
                        reason=reason,
                        had_secret=reason != typed,
                    )
                    await self._send(verdict)
            case "pdf":
                self._screen.show_whole(await saving.save_pdf(self._reader()))
            case "follow":
                self._next = self._follow_on()
            case "quit":
                self._ending = 0

    async def _save(self, *, document: bool) -> None:
        save = saving.save_document if document else saving.save_patches
        self._failed = True
        async for done in save(self._reader()):
            self._screen.show_whole(done)
        self._failed, self._follower.saved_version = False, len(self._state.drafts)

    def _reader(self) -> Session:
        """The session as it stands. Nothing is emitted through it."""
        return Session(self._services, self._row, self._state, Context())

    def _follow_on(self) -> Next:
        handover, source = hand_over(self._row.id, self._state.drafts[-1], self._state)
        return Next(handover.agent, source.document["title"], source)

    async def _send(self, item: Item, session_id: str | None = None) -> None:
        if not await deliver(self._services, session_id or self._row.id, f"typed:{uuid.uuid4()}", item):
            self._ending = 1
            raise Problem("This session has been deleted.")

    def _went_wrong(self) -> bool:
        state = self._state
        return bool(state.halt or (state.finished and state.results and state.results[-1].outcome != "success"))
