"""What Codeplot knows of one markup: how to read it, and how to write it."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent
from typing import Literal, NamedTuple

_DECORATION = re.compile(
    r"""
    \\(?P<escaped>[^\w\s]|_)
    | (?P<ticks>`++)(?P<code>[^`]++)(?P=ticks)
    | (?<![\w./-])(?P<path>(?=[^\s_]*+_)[\w./-]*\.[a-z]{2,10}(?![\w/-]))  # Such as __init__.py, with no backticks.
    | (?P<glob>(?<=/)\*\*?(?=[/.\s]|$)|(?<!\S)\*(?=\.\w))
    | (?P<entity>&\#?\w{1,32};)
    | \\[ ] | [*`] | (?<![\w./])_{1,2}(?=\w) | (?<=[^\s_])_{1,2}(?!\w)
    """,
    re.VERBOSE,
)

UNBREAKABLE_SPACE = "\x00"
"""Stands for a space at which a line may not be wrapped, until the text is finished."""


class FoundHeading(NamedTuple):
    """A heading that takes the lines from `start` up to `body`."""

    level: int
    name: str
    start: int
    body: int
    style: str
    """Its underline's character, twice if it also has an overline. Empty for a heading on one line."""


class Span(NamedTuple):
    """A piece of a line."""

    kind: Literal["text", "code", "strong", "emphasis", "link"]
    text: str
    """Its words, with no markup."""
    inner: "tuple[Span, ...]" = ()
    target: str = ""


class ListForm(NamedTuple):
    is_ordered: bool
    bullet: str
    depth: int
    """How many lists it lies within."""


@dataclass(frozen=True, kw_only=True)
class Markup:
    """The patterns that read one markup, and the functions that write it.

    Those functions take text that is already in the markup, except `write_line` and `write_code_block`.
    """

    name: str
    suffixes: tuple[str, ...]

    find_headings: Callable[[list[str]], list[FoundHeading]]
    links: re.Pattern[str]
    """Matches a link, with the groups `label` and `target`."""
    comments: re.Pattern[str]
    """Matches what a reader of the rendered page does not see."""
    anchor: re.Pattern[str]
    """Matches a line that gives a heading a name to link to."""
    read_code: Callable[[str], str] = lambda code: code
    """Reads what is shown for the text between the backticks of inline code."""

    write_line: Callable[[tuple[Span, ...]], str]
    """Writes a line, escaping its text so that nothing in it is taken for markup."""
    write_heading: Callable[[str, int, str], str]
    """Writes a heading from its text, level and style."""
    write_code_block: Callable[[str, str], str]
    """Writes a block of code from its text and language."""
    lead_into_code: Callable[[str, str], tuple[str, str]] = lambda line, block: (line, block)
    """Fits a paragraph's line and the block of code after it to each other."""
    write_list: Callable[[list[list[str]], ListForm], str]
    """Writes a list from the blocks of each item."""
    write_quotation: Callable[[str], str]
    write_table: Callable[[list[list[str]]], str]
    """Writes a table from its rows, of which the first is the head."""
    rule: str
    bullet: str

    def write_link(self, label: str, target: str) -> str:
        return self.write_line((Span("link", label, (Span("text", label),), target),)).replace(UNBREAKABLE_SPACE, " ")

    def escape_text(self, text: str) -> str:
        """Escape words, so that they are shown as written."""
        return self.write_line((Span("text", " ".join(text.split())),)).replace(UNBREAKABLE_SPACE, " ")

    def extract_text(self, text: str) -> str:
        """Extract the visible words of a short piece of markup, on one line."""
        text = self.links.sub(lambda link: (link["label"] or link["target"]).strip(), self.comments.sub("", text))
        return " ".join(_DECORATION.sub(self._read_decoration, text).split())

    def _read_decoration(self, found: re.Match[str]) -> str:
        """Read what a reader sees of a piece of markup. Paths and globs stay as they are written."""
        if found["entity"]:
            return html.unescape(found["entity"])
        if found["code"]:
            return self.read_code(found["code"])
        return found["escaped"] or found["path"] or found["glob"] or ""


def write_indented_list(items: list[list[str]], form: ListForm) -> str:
    """Write a list whose items hold their blocks by indentation."""
    written = []
    for number, blocks in enumerate(items, 1):
        marker = f"{form.bullet} "
        if form.is_ordered:
            marker = f"{number}. "
        written.append((marker + indent("\n\n".join(blocks), " " * len(marker)).lstrip()).rstrip())
    if any(len(blocks) > 1 for blocks in items):
        return "\n\n".join(written)
    return "\n".join(written)
