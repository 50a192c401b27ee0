"""The live foot of the screen: streamed text, progress, the menu, and a line that can be typed into at any time."""

import asyncio
import sys
import time
from contextlib import suppress

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput, ConditionalProcessor, PasswordProcessor
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from rich.console import RenderableType
from rich.text import Text

from bot.terminal.keyboard import Input, Scene, Signal, TickedAnswer
from bot.terminal.menus import Menu, MenuChoice
from bot.terminal.screen import Prose, Screen, render_line, render_marked

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAME_SECONDS = 0.1


class Selector:
    """The keyboard of a real terminal, with a menu that the arrow keys move through."""

    piped = False

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.inputs: asyncio.Queue[Input] = asyncio.Queue()
        self._scene = Scene()
        self._selected: int | None = None
        self._ticked: set[int] = set()
        self._selected_row = 0
        self._preview: list[str] = []
        self._preview_until = 0.0
        self._label = ""
        self._hidden = False
        self._answer: asyncio.Future[str | None] | None = None
        self._buffer = Buffer(multiline=True, on_text_changed=lambda _: self._select_typed_choice())
        masked = ConditionalProcessor(PasswordProcessor("•"), Condition(lambda: self._hidden))
        entry = BufferControl(self._buffer, [masked, BeforeInput("› ", "ansicyan")])
        above = FormattedTextControl(self._draw_scene, get_cursor_position=lambda: Point(0, self._selected_row))
        windows = [Window(above, dont_extend_height=True), Window(entry, dont_extend_height=True, wrap_lines=True)]
        output = Vt100_Output.from_pty(sys.stdout)
        output.enable_cpr = False  # The cursor's position is not needed, and some terminals never report it.
        self._app: Application[None] = Application(
            Layout(HSplit(windows), focused_element=entry),
            key_bindings=self._bind_keys(),
            erase_when_done=True,
            min_redraw_interval=FRAME_SECONDS / 3,
            color_depth=ColorDepth.from_env(),
            output=output,
        )
        screen.erase_scene = self._erase_scene

    def present_scene(self, scene: Scene) -> None:
        if scene.menu != self._scene.menu:
            self._ticked = set()
            self._selected = None
            if scene.menu and not self._buffer.text:
                self._selected = scene.menu.default
        self._scene = scene
        self._app.invalidate()

    async def ask_for_line(self, label: str, *, hidden: bool = False) -> str | None:
        self._label = label
        self._hidden = hidden
        self._answer = asyncio.get_running_loop().create_future()
        self._app.invalidate()
        try:
            return await self._answer
        finally:
            self._buffer.reset()
            self._label = ""
            self._hidden = False
            self._answer = None

    def handle_signal(self, signal: Signal) -> None:
        backs_out = self._answer is not None or bool(self._buffer.text)
        self._buffer.reset()
        if self._answer and not self._answer.done():
            self._answer.set_result(None)
        if signal is Signal.END or not backs_out:
            self.inputs.put_nowait(signal)

    async def run(self) -> None:
        spinning = asyncio.create_task(self._animate_spinner())
        try:
            with suppress(EOFError):
                await self._app.run_async(handle_sigint=False, set_exception_handler=False)
        finally:
            spinning.cancel()
            self.handle_signal(Signal.END)

    async def _animate_spinner(self) -> None:
        while True:
            await asyncio.sleep(FRAME_SECONDS)
            if self._scene.activity:
                self._app.invalidate()

    def _erase_scene(self) -> None:
        if self._app.is_running:
            self._app.renderer.erase()
            self._app.invalidate()

    @property
    def _menu(self) -> Menu | None:
        """The menu on offer. There is none while a line is asked for."""
        if self._answer:
            return None
        return self._scene.menu

    def _bind_keys(self) -> KeyBindings:
        keys = KeyBindings()
        choosing = Condition(lambda: bool(self._menu and self._menu.choices and not self._buffer.text))
        keys.add("up", filter=choosing)(lambda _: self._move_selection(-1))
        keys.add("down", filter=choosing)(lambda _: self._move_selection(1))
        keys.add("space", filter=Condition(self._may_tick))(lambda _: self._tick_selected())
        keys.add("enter")(lambda _: self._handle_enter())
        keys.add("escape", "enter")(lambda _: self._buffer.insert_text("\n"))
        keys.add("c-c")(lambda _: self.handle_signal(Signal.INTERRUPT))
        keys.add("c-d", filter=Condition(lambda: not self._buffer.text))(lambda _: self.handle_signal(Signal.END))
        keys.add("c-z")(lambda _: self._app.suspend_to_background())
        return keys

    def _may_tick(self) -> bool:
        """Whether the arrow keys are on an option of a question of fact, and nothing is typed."""
        menu = self._menu
        if not (menu and menu.tracked and menu.tracked.request.several) or self._buffer.text:
            return False
        return self._selected is not None and self._selected < len(menu.numbered)

    def _tick_selected(self) -> None:
        assert self._selected is not None
        self._ticked ^= {self._selected + 1}

    def _move_selection(self, step: int) -> None:
        assert self._menu
        start = self._selected
        if start is None:
            start = -1 if step > 0 else 0
        self._selected = (start + step) % len(self._menu.choices)

    def _select_typed_choice(self) -> None:
        """Select the choice that the typed text names. With no text, select the default."""
        if menu := self._menu:
            choice = menu.match_choice(self._buffer.text, piped=False)
            if choice:
                self._selected = menu.choices.index(choice)
            elif self._buffer.text:
                self._selected = None
            else:
                self._selected = menu.default

    def _handle_enter(self) -> None:
        text = self._buffer.text.strip()
        menu = self._menu
        if self._answer:
            if not self._answer.done():
                self._answer.set_result(text)
            return
        given: Input = text
        if menu and self._selected is not None:
            given = menu.choices[self._selected]
        if self._ticked:
            given = self._add_ticks(given, text)
        if given:
            self._buffer.reset()
            self.inputs.put_nowait(given)
            self._selected = None

    def _add_ticks(self, given: Input, text: str) -> Input:
        """Make an answer of the ticks and what was typed after them, unless that is a command or another action."""
        if text.startswith("/") or (isinstance(given, MenuChoice) and given.word):
            return given
        if text and self._selected is not None:  # It is one more option's number.
            return TickedAnswer(sorted({*self._ticked, self._selected + 1}), "")
        return TickedAnswer(sorted(self._ticked), text)

    def _render_preview(self) -> list[str]:
        """Lay out the streamed text. That is slow for a long reply, so it is given at most a fifth of the time."""
        began = time.monotonic()
        if began >= self._preview_until:
            self._preview = self._screen.render_to_rows(Prose(self._scene.preview))
            self._preview_until = began + 5 * (time.monotonic() - began)
        return self._preview

    def _draw_scene(self) -> ANSI:
        scene = self._scene
        screen = self._screen
        rows = [""]
        self._selected_row = 0
        if scene.preview:
            rows += self._render_preview()[-max(screen.console.height - 6, 1) :]
        elif scene.tasks and not scene.menu:
            rows += screen.render_to_rows(scene.tasks)
        if scene.activity:
            frame = SPINNER[int(time.monotonic() / FRAME_SECONDS) % len(SPINNER)]
            rows += screen.render_to_rows(
                render_marked(frame, render_line(f"{scene.activity} · Ctrl+C pauses", "dim"), "cyan")
            )
        if self._answer:
            rows += screen.render_to_rows(render_line(f"{self._label} (Ctrl+C goes back)", "bold"))
        elif scene.menu:
            for index, choice in enumerate(scene.menu.choices):
                if index == self._selected:
                    self._selected_row = len(rows)
                rows += screen.render_to_rows(self._render_choice(scene.menu, index, choice))
            hint = scene.menu.hint
            if scene.menu.choices:
                hint = f"↑↓ or a number, then Enter. {hint}"
            rows += screen.render_to_rows(render_line(hint, "dim"))
        return ANSI("\n".join(rows))

    def _render_choice(self, menu: Menu, index: int, choice: MenuChoice) -> RenderableType:
        number = "  "
        if index < len(menu.numbered):
            number = f"{index + 1}."
        if index + 1 in self._ticked:
            number += " ✓"
        detail = render_line(choice.detail, "dim")
        if index == self._selected:
            return render_marked(
                f"❯ {number}", Text("  ").join([render_line(choice.label, "bold cyan"), detail]), "cyan"
            )
        return render_marked(f"  {number}", Text("  ").join([render_line(choice.label), detail]))
