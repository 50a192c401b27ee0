"""The few shapes that the terminal prints. Each takes plain text, and makes it inert."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from bot.terminal.inert import inert

WIDEST = 100
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_DIFF_STYLES = {"+++": "bold", "---": "bold", "diff ": "bold", "@@": "cyan", "+": "green", "-": "red"}


class Screen:
    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.make_room: Callable[[], None] = lambda: None
        """Clears whatever is drawn below the transcript."""

    def show(self, *shapes: RenderableType) -> None:
        for shape in shapes:
            self.make_room()
            self.console.print(shape, width=min(self.console.width, WIDEST))

    def show_whole(self, text: str) -> None:
        """For a line that will be copied, which a line break would spoil."""
        self.make_room()
        self.console.print(line(text), soft_wrap=True)

    def as_lines(self, shape: RenderableType) -> list[str]:
        with self.console.capture() as capture:
            self.console.print(shape, width=min(self.console.width - 1, WIDEST))
        return capture.get().splitlines()


def line(text: str, style: str = "") -> Text:
    # Terminals disagree on the width of a symbol with an emoji selector, which would smear the redrawn rows.
    return Text(inert(text).replace("\ufe0f", ""), style, overflow="fold")


def hanging(mark: str, body: Text, style: str = "") -> Table:
    """A mark, with text that wraps clear of it."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(line(mark, style), body)
    return grid


def diff(text: str) -> Text:
    """Long lines are folded and never cropped: what is approved must all be visible."""
    rows = inert(text).rstrip("\n").split("\n")
    styles = (next((style for start, style in _DIFF_STYLES.items() if row.startswith(start)), "") for row in rows)
    return Text("\n", overflow="fold").join(map(Text, rows, styles))


@dataclass(frozen=True)
class Prose:
    """Markdown. HTML in it is shown as written, and so are the addresses of links."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = Markdown("", code_theme="ansi_dark", justify="default", hyperlinks=False)
        # Front matter would be read as a rule and a heading.
        markdown.parsed = _PARSER.parse(re.sub(r"\A---\n(.*?\n)---\n", r"```\n\1```\n", inert(self.text), flags=re.S))
        for segment in console.render(markdown, options.update(overflow="fold")):
            yield Segment(inert(segment.text), segment.style)  # Again, since an entity can spell a control character.
