"""Input from a pipe, or from a terminal that cannot move its cursor: one line each time that the session waits."""

import asyncio
import os
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.decoding import SETTINGS_ENCODINGS, decode
from bot.terminal.keyboard import Input, Scene, Signal
from bot.terminal.menus import Menu
from bot.terminal.screen import Screen, render_line, render_marked


class LineKeyboard:
    """The keyboard that reads whole lines, and prints each menu as plain text."""

    piped = True

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.inputs: asyncio.Queue[Input] = asyncio.Queue()
        self._wanted = threading.Semaphore(0)
        self._reading = False
        self._answer: asyncio.Future[str | None] | None = None
        self._scene = Scene()

    def present_scene(self, scene: Scene) -> None:
        if scene.activity != self._scene.activity and scene.activity.startswith(("Analyzing", "Publishing")):
            self._screen.show(render_line(scene.activity, "dim"))
        is_already_offered = self._reading and scene.menu == self._scene.menu
        if scene.menu and not is_already_offered:
            self._print_menu(scene.menu)
            self._ask_reader_for_line()
        self._scene = scene

    def _print_menu(self, menu: Menu) -> None:
        for number, choice in enumerate(menu.choices, 1):
            if not choice.word:
                text = ": ".join(filter(None, [choice.label, choice.detail]))
                self._screen.show(render_marked(f"{number}.", render_line(text)))
        if words := [f"[{choice.word}]" for choice in menu.choices if choice.word]:
            self._screen.show(render_line(" ".join(words), "dim"))

    async def ask_for_line(self, label: str, *, hidden: bool = False) -> str | None:
        self._answer = asyncio.get_running_loop().create_future()
        try:
            with _hide_typing(hidden and os.isatty(0)):
                self._screen.show(render_line(f"{label}:"))
                self._ask_reader_for_line()
                return await self._answer
        finally:
            self._answer = None

    def handle_signal(self, signal: Signal) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(None)
        self.inputs.put_nowait(signal)

    async def run(self) -> None:
        # A daemon, since a read that nobody answers cannot be cancelled and must not keep the process alive.
        threading.Thread(target=self._read_lines, args=[asyncio.get_running_loop()], daemon=True).start()
        await asyncio.Future()

    def _ask_reader_for_line(self) -> None:
        if not self._reading:
            self._reading = True
            self._wanted.release()

    def _read_lines(self, loop: asyncio.AbstractEventLoop) -> None:
        """Read one line each time that one is wanted, and hand it to the event loop. It runs on its own thread."""
        # Unbuffered, so that what the session did not ask for is left in the pipe.
        with suppress(RuntimeError):  # The loop has closed.
            while self._wanted.acquire():
                try:
                    with open(0, "rb", buffering=0, closefd=False) as source:
                        data = source.readline()
                except OSError:
                    data = b""
                loop.call_soon_threadsafe(self._handle_line, data)

    def _handle_line(self, data: bytes) -> None:
        self._reading = False
        text = (decode(data, SETTINGS_ENCODINGS) or "").strip()
        if not data:
            self.handle_signal(Signal.END)
        elif self._answer and not self._answer.done():
            self._answer.set_result(text)
        elif text:
            self.inputs.put_nowait(text)
        else:
            self._ask_reader_for_line()


@contextmanager
def _hide_typing(wanted: bool) -> Iterator[None]:
    """Turn the terminal's echo off for the time of the block, if that is wanted."""
    if not wanted:
        yield
        return
    before = termios.tcgetattr(0)
    without_echo = list(before)
    without_echo[tty.LFLAG] &= ~termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, without_echo)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
