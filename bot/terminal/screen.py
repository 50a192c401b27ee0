"""The few shapes that the terminal prints. Each takes plain text, and makes it inert."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from bot.terminal.inert import make_inert

MAX_WIDTH_COLUMNS = 100
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_FOLD_TAG = re.compile(r"^(?:<details(?: open)?>|</details>$)\n?", re.MULTILINE)
_FOLD_TITLE = re.compile(r"^<summary>(.*)</summary>$", re.MULTILINE)
_DIFF_STYLES = {"+++": "bold", "---": "bold", "diff ": "bold", "@@": "cyan", "+": "green", "-": "red"}


class Screen:
    """Prints the transcript, above whatever the keyboard draws."""

    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.erase_scene: Callable[[], None] = lambda: None
        """Clears whatever is drawn below the transcript."""

    def show(self, *shapes: RenderableType) -> None:
        for shape in shapes:
            self.erase_scene()
            self.console.print(shape, width=min(self.console.width, MAX_WIDTH_COLUMNS))

    def show_unwrapped(self, text: str) -> None:
        """Print a line that will be copied, and that a line break would spoil."""
        self.erase_scene()
        self.console.print(render_line(text), soft_wrap=True)

    def render_to_rows(self, shape: RenderableType) -> list[str]:
        """Lay a shape out as rows of text with their colour codes, without printing it."""
        with self.console.capture() as capture:
            self.console.print(shape, width=min(self.console.width - 1, MAX_WIDTH_COLUMNS))
        return capture.get().splitlines()


def render_line(text: str, style: str = "") -> Text:
    # Terminals disagree on the width of a symbol with an emoji selector, which would smear the redrawn rows.
    return Text(make_inert(text).replace("\ufe0f", ""), style, overflow="fold")


def render_marked(mark: str, body: Text, style: str = "") -> Table:
    """Render a mark, such as a tick, with text that wraps clear of it."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(render_line(mark, style), body)
    return grid


def render_diff(text: str) -> Text:
    """Render a diff in colour. Long lines are folded and never cropped: what is approved must all be visible."""
    rows = make_inert(text).rstrip("\n").split("\n")
    return Text("\n", overflow="fold").join(Text(row, _choose_diff_style(row)) for row in rows)


def _choose_diff_style(row: str) -> str:
    for start, style in _DIFF_STYLES.items():
        if row.startswith(start):
            return style
    return ""


def _open_folds(state: StateCore) -> None:
    """Take the `<details>` tags from around folded text, and make its title bold. Code is left as it is."""
    for token in state.tokens:
        if token.type == "inline":
            token.content = _FOLD_TITLE.sub(r"**\1**", _FOLD_TAG.sub("", token.content))


_PARSER.core.ruler.before("inline", "open_folds", _open_folds)


@dataclass(frozen=True)
class Prose:
    """Markdown, with its folds open. Other HTML in it is shown as written, and so are the addresses of links."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = Markdown("", code_theme="ansi_dark", justify="default", hyperlinks=False)
        # Front matter would be read as a rule and a heading.
        markdown.parsed = _PARSER.parse(
            re.sub(r"\A---\n(.*?\n)---\n", r"```\n\1```\n", make_inert(self.text), flags=re.S)
        )
        for segment in console.render(markdown, options.update(overflow="fold")):
            yield Segment(
                make_inert(segment.text), segment.style
            )  # Again, since an entity can spell a control character.
