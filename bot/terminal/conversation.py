"""One session in the terminal: show what its log gains, and put what the person does into its inbox."""

import asyncio
import uuid
from dataclasses import dataclass, replace

from bot.agent.context.turns import Context
from bot.agent.services import Services
from bot.agent.session import Session
from bot.agent.state.session_state import PUBLISHING_JOBS
from bot.errors import Problem
from bot.repository.repo import Repo
from bot.sessions.delivery import deliver_to_inbox
from bot.sessions.pull_requests.audience import describe_exposure
from bot.sessions.start.handover import is_discarded, prepare_handover
from bot.sessions.start.sequels import Sequel
from bot.terminal import changing, commands, saving, supplying, transcript
from bot.terminal.following import SessionView
from bot.terminal.front_end import SessionDispatcher, Terminal
from bot.terminal.keyboard import Input, Keyboard, Scene, Signal, TickedAnswer
from bot.terminal.menus import Menu, MenuChoice, find_last_choice
from bot.terminal.screen import Screen, render_line
from storage import events as ev
from storage import log, sessions
from storage.inbox import Control, Item, Message, Response, Verdict
from storage.sessions import SessionRow
from storage.values import Source

INTERRUPTED_EXIT_CODE = 130


@dataclass(frozen=True)
class NextSession:
    """A session to start in this one's place."""

    agent: str
    goal: str = ""
    source: Source | None = None
    briefing: str = ""
    repo: Repo | None = None
    """None for the terminal's own."""
    others: tuple["NextSession", ...] = ()
    """Those that are stored with it, and wait until someone resumes them."""


class TerminalConversation:
    def __init__(
        self,
        services: Services,
        terminal: Terminal,
        dispatcher: SessionDispatcher,
        screen: Screen,
        keyboard: Keyboard,
        row: SessionRow,
    ) -> None:
        self._services = services
        self._terminal = terminal
        self._dispatcher = dispatcher
        self._row = row
        self._screen = screen
        self._keyboard = keyboard
        self._user = terminal.me.id
        self._view = SessionView(screen, row.id, self._user)
        self._state = self._view.state
        self._menu: Menu | None = None
        self._next_session: NextSession | None = None
        self._exit_code: int | None = None
        self._interrupted = False
        self._save_failed = False

    async def resume_session(self, text: str) -> None:
        """Show the log so far, send the text if there is any, and set the session to work again."""
        db = self._services.db
        family = await db.read(sessions.list_family, self._row.id)
        logs = [(key, entry) for key in family for entry in await db.read(log.read, key)]
        # The session's own entries come first, and then those of its subagents.
        for key, entry in sorted(logs, key=lambda pair: (pair[0] != self._row.id, pair[1].seq)):
            self._view.show_entry(key, entry, replay=True)
        if self._state.controls.paused and not self._state.controls.halt:
            await self._send_item(Control(user=self._user, name="resume"))
        if text:
            await self._handle_input(text)
        for key in family:
            await self._dispatcher.wake(key)

    async def converse(self) -> NextSession | int:
        """Show the session and take input until the person leaves. Returns the next session, or an exit code."""
        terminal = self._terminal
        keyboard = self._keyboard
        while True:
            terminal.changed.clear()
            await self._show_new_entries()
            if self._dispatcher.broken:
                raise Problem(f"The session could not go on. See terminal.log in {self._services.settings.data_dir}.")
            if self._exit_code == 0 and (self._save_failed or self._has_gone_wrong()):
                return 1
            if self._exit_code is not None:
                return self._exit_code
            if self._next_session and not self._dispatcher.active:
                return self._next_session
            if not keyboard.inputs.empty():  # It was meant for the menu as it stood, so it goes before a new one.
                await self._handle_input(keyboard.inputs.get_nowait())
                continue
            scene = self._view.prepare_scene(self._dispatcher.active, terminal.streaming, piped=keyboard.piped)
            self._menu = scene.menu
            keyboard.present_scene(scene)
            given = await self._wait_for_input_or_change()
            if given is not None:
                await self._handle_input(given)

    async def _show_new_entries(self) -> None:
        """Print what the logs have gained, and write the document once it is approved or rejected."""
        while self._terminal.unshown:
            key, entry = self._terminal.unshown.pop(0)
            self._view.show_entry(key, entry)
            if isinstance(entry.event, ev.Approved | ev.Rejected) and not is_discarded(self._state.drafts[-1]):
                await self._handle_input(MenuChoice("", "save"))
            elif isinstance(entry.event, ev.IssueWritten):
                await self._handle_input(MenuChoice("", "issue"))

    async def _wait_for_input_or_change(self) -> Input | None:
        """Wait until the person gives some input, which is returned, or the session changes."""
        typed = asyncio.create_task(self._keyboard.inputs.get())
        changed = asyncio.create_task(self._terminal.changed.wait())
        try:
            await asyncio.wait([typed, changed], return_when=asyncio.FIRST_COMPLETED)
            if typed.done():
                return typed.result()
            return None
        finally:
            typed.cancel()
            changed.cancel()

    async def _handle_input(self, given: Input) -> None:
        """Act on a signal, a choice or typed text. A Problem is printed, and the conversation goes on."""
        self._keyboard.present_scene(Scene())
        try:
            if isinstance(given, Signal):
                await self._handle_signal(given)
                return
            self._interrupted = False
            if isinstance(given, MenuChoice):
                await self._handle_choice(given)
            elif isinstance(given, TickedAnswer):
                await self._send_ticks(given)
            elif self._menu and (choice := self._menu.match_choice(given, piped=self._keyboard.piped)):
                await self._handle_choice(choice)
            else:
                await self._handle_typed_text(given)
        except Problem as problem:
            self._screen.show(render_line(str(problem), "red"))

    async def _handle_signal(self, signal: Signal) -> None:
        """Pause at the first Ctrl+C. Quit at the second, or at the end of input."""
        state = self._state
        if signal is Signal.END:
            self._exit_code = 0
            return
        if self._interrupted:
            self._exit_code = INTERRUPTED_EXIT_CODE
            return
        self._interrupted = True
        if not (
            state.controls.paused
            or state.controls.stopped
            or state.controls.archived
            or state.controls.halt
            or state.finished
        ):
            await self._send_item(Control(user=self._user, name="pause"))
        self._screen.show(render_line("Ctrl+C again quits.", "dim"))

    async def _handle_typed_text(self, text: str) -> None:
        item = commands.parse_line(self._services.redactor, self._user, text, self._state.seq)
        if isinstance(item, Message):
            text = item.text  # Without its secrets.
        self._screen.show(*transcript.render_typed_text(text))
        await self._handle_or_send_item(item)

    async def _handle_or_send_item(self, item: Item) -> None:
        """Carry out a command that is the terminal's own, and send anything else to the session."""
        match item:
            case Control(name="quit"):
                self._exit_code = 0
            case Control(name="help"):
                self._screen.show(render_line(commands.HELP))
            case Control(name="change"):
                await self._change_answer()
            case Control(name="sessions"):
                self._screen.show(render_line(await commands.format_session_list(self._services.db, self._row)))
            case Control(name="new-session"):
                await self._send_item(Control(user=self._user, name="archive"))
                self._next_session = NextSession(self._row.agent)
            case _:
                await self._send_item(item)

    async def _handle_choice(self, choice: MenuChoice) -> None:
        match choice.action:
            case Item() as item:
                await self._confirm_if_it_publishes(item)
                await self._send_item(item, self._menu.session_id if self._menu else None)
            case Sequel() as sequel:
                self._next_session = NextSession(**vars(sequel))
            case "hand over":
                self._next_session = self._build_handover()
            case "write":
                await self._ask_for_text(choice)
            case "why":
                await self._ask_for_reason()
            case "token" | "ssh":
                await self._ask_for_credential(choice)
            case "reject":
                await self._reject_draft()
            case "save" | "patch" | "pdf" | "issue":
                await self._save_files(choice)
            case "quit" | "change" as command:
                await self._handle_or_send_item(Control(user=self._user, name=command))

    async def _confirm_if_it_publishes(self, item: Item) -> None:
        """Ask before a Publish or Hand off whose result others may read, and raise Problem unless the answer is yes."""
        if not (isinstance(item, Verdict) and item.action in PUBLISHING_JOBS):
            return
        # A branch in a local repository is pushed nowhere.
        is_local = all(Repo.model_validate(each.repo).is_local for each in self._state.checkouts.values())
        if not is_local and (warning := describe_exposure(self._state, item.action)):
            self._screen.show(render_line(warning, "yellow"))
            answer = await self._keyboard.ask_for_line("Type yes to publish") or ""
            if answer.strip().casefold() not in ("y", "yes"):
                raise Problem("Nothing was published.")

    async def _ask_for_text(self, choice: MenuChoice) -> None:
        label = "What should change?" if choice.word == "revise" else "Your answer"
        if text := await self._keyboard.ask_for_line(label):
            await self._handle_typed_text(text)

    async def _send_ticks(self, ticks: TickedAnswer) -> None:
        if not (self._menu and self._menu.tracked):
            return
        text = self._services.redactor.redact_typed(ticks.words)
        response = Response(
            user=self._user,
            request_id=self._menu.tracked.request.id,
            action="tick",
            ticked=ticks.numbers,
            text=text,
            had_secret=text != ticks.words,
        )
        await self._send_item(response)

    async def _ask_for_reason(self) -> None:
        """Ask why the latest choice was answered as it was, and send that as the person's reason."""
        tracked = find_last_choice(self._state)
        assert tracked
        typed = await self._keyboard.ask_for_line(f"Why “{tracked.answer}”?")
        if not typed:
            return
        text = self._services.redactor.redact_typed(typed)
        await self._send_item(
            Response(user=self._user, request_id=tracked.request.id, action="why", text=text, had_secret=text != typed)
        )

    async def _change_answer(self) -> None:
        """Ask which earlier answer is to change and to what, and send that."""
        request = await changing.ask_which_question(self._keyboard, self._screen, self._state)
        if request and (typed := await changing.ask_for_new_answer(self._keyboard, self._screen, request)):
            text = self._services.redactor.redact_typed(typed)
            await self._send_item(changing.build_change(request, self._user, text, had_secret=text != typed))

    async def _ask_for_credential(self, choice: MenuChoice) -> None:
        """Ask for a token or an SSH key, store it, and offer it to the request that the menu is for."""
        menu = self._menu
        if not (menu and menu.tracked):
            return
        request = menu.tracked.request
        if choice.action == "token":
            secret = await supplying.ask_for_token(self._keyboard, request)
        else:
            secret = await supplying.ask_for_ssh_key(self._keyboard, self._screen, request)
        if secret:
            response = await supplying.store_secret(self._services, self._row, self._terminal.me, request, secret)
            await self._send_item(response, menu.session_id)

    async def _reject_draft(self) -> None:
        """Ask for a reason, and reject the newest draft with it."""
        typed = await self._keyboard.ask_for_line("Why is it rejected?")
        if not typed:
            return
        reason = self._services.redactor.redact_typed(typed)
        version = self._state.version
        await self._send_item(
            Verdict(user=self._user, action="reject", version=version, reason=reason, had_secret=reason != typed)
        )

    async def _save_files(self, choice: MenuChoice) -> None:
        """Write the PDF, the issue, the document or the patches, whichever was chosen, and print where they are."""
        session = self._build_read_only_session()
        if choice.action == "pdf":
            self._screen.show_unwrapped(await saving.save_pdf(session))
            return
        if choice.action == "issue":
            self._screen.show_unwrapped(saving.save_issue(session))
            return
        save = saving.save_document if choice.action == "save" else saving.save_patches
        self._save_failed = True  # It stays so if saving raises, and then decides the exit code.
        async for report in save(session):
            self._screen.show_unwrapped(report)
        self._save_failed = False
        self._view.saved_version = len(self._state.drafts)

    def _build_read_only_session(self) -> Session:
        """Wrap the current state in a Session, for code that reads one. Nothing is emitted through it."""
        return Session(self._services, self._row, self._state, Context())

    def _build_handover(self) -> NextSession:
        """Build the session that takes the newest draft further, such as a run that carries out an ADR."""
        handover, recipients = prepare_handover(self._row.id, self._state.drafts[-1], self._state)
        first, *others = [
            NextSession(handover.agent, each.source.document["title"], each.source, each.briefing, each.repo)
            for each in recipients
        ]
        return replace(first, others=tuple(others))

    async def _send_item(self, item: Item, session_id: str | None = None) -> None:
        """Put an item into the inbox of this session, or of one of its subagents."""
        if not await deliver_to_inbox(self._services, session_id or self._row.id, f"typed:{uuid.uuid4()}", item):
            self._exit_code = 1
            raise Problem("This session has been deleted.")

    def _has_gone_wrong(self) -> bool:
        """Whether the session has halted, or has finished without success."""
        state = self._state
        return bool(
            state.controls.halt or (state.finished and state.results and state.results[-1].outcome != "success")
        )
