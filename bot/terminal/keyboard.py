"""What the conversation needs from a way of typing, whether that is a terminal's keys or a pipe's lines."""

import asyncio
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from rich.text import Text

from bot.terminal.menus import Menu, MenuChoice


class Signal(Enum):
    INTERRUPT = "interrupt"
    END = "end"


@dataclass(frozen=True)
class TickedAnswer:
    """The options of a question of fact that were ticked with the keys, and the words typed after that."""

    numbers: list[int]
    words: str


Input = str | MenuChoice | TickedAnswer | Signal


@dataclass(frozen=True)
class Scene:
    """What is drawn below the transcript. With no menu the session is working."""

    menu: Menu | None = None
    activity: str = ""
    preview: str = ""
    tasks: Text | None = None


class Keyboard(Protocol):
    piped: bool
    inputs: asyncio.Queue[Input]

    def present_scene(self, scene: Scene) -> None:
        """Show this scene below the transcript, in place of the last."""

    async def ask_for_line(self, label: str, *, hidden: bool = False) -> str | None:
        """Ask for one line, apart from the conversation. Returns None if the person backs out."""

    def handle_signal(self, signal: Signal) -> None:
        """Handle Ctrl+C or the end of input."""

    async def run(self) -> None:
        """Read input into `inputs` until cancelled."""
