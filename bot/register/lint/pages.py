"""Read what a page shows: its lines outside code blocks and comments, and its links into the repository."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

from bot.register.markups import find_markup
from bot.register.markups.asciidoc import ASCIIDOC
from bot.register.markups.markdown import MARKDOWN
from bot.register.outline import split_lines
from bot.register.parse_cache import recall

_MAX_LINE_CHARACTERS = 5_000
_CODE_SPAN = re.compile(r"(?<!`)(`++)[^`]++\1(?![`_])")
_OTHER_LINKS = re.compile(
    r"^ {0,3}\[(?!\^)[^\[\]]++\]: ++<?(?P<defined>[^\s<>]++)>?(?: ++[\"'(].*)?\s*$"
    r"|\b(?:href|src)=\"(?P<tagged>[^\"]++)\"|^\s*+\.\. (?:image|figure|include):: ++(?P<directive>\S++)"
    r"|^(?:image|include)::(?P<macro>[^\s\[]++)\["
)
_SIGN_OF_LINK = re.compile(r'\][(:]|="|::')
"""Each line of Markdown with a link has one of these. Most lines have none, and are spared the slower patterns."""
_NOT_A_PATH = re.compile(r"^(?:[a-z][a-z\d+.-]*:(?!\d)|//|[^/]*@)|[{}$<>*…]|\.\.\.|XXX|NNN|YYY", re.IGNORECASE)


class Link(NamedTuple):
    line: int
    """Counted from 1."""
    written: str
    label: str
    path: str
    """Where it leads, from the repository's root."""
    anchor: str


def read_shown_lines(text: str, path: str) -> list[str]:
    """Split a page into lines, and empty those of its code blocks and comments."""
    markup = find_markup(path)
    if markup is MARKDOWN:
        lines = split_lines(text)
        for start, end in recall(("code blocks", text), lambda: _find_code_blocks(text)):
            lines[start:end] = ["\n"] * (end - start)
        text = re.sub(r"(?s)(?<!`)<!--.*?(?:-->|\Z)", _keep_line_ends, "".join(lines))
    elif markup is ASCIIDOC:
        text = re.sub(r"(?ms)^(-{4}|\.{4}|/{4})\r?$.*?(?:^\1\r?$|\Z)|^//[^\n]*", _keep_line_ends, text)
    else:
        block = r"(?m)^( *+)(?:\.\. (?:code|sourcecode)\b.*|(?!\.\. ).*::\r?)\n(?:(?:\1 .*|\r?)\n)*+"
        text = re.sub(block, _keep_line_ends, text)
    return [line[:_MAX_LINE_CHARACTERS] for line in split_lines(text)]


def _find_code_blocks(text: str) -> list[list[int]]:
    """Find the first line of each code block of a page in Markdown, and the line after its last."""
    return [token.map for token in _get_parser().parse(text) if token.type in ("fence", "code_block") and token.map]


@cache
def _get_parser() -> MarkdownIt:
    """Get a parser that finds code blocks, in lists and quotations too, and reads no further."""
    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join", "reference"])


def _keep_line_ends(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]+", "", found[0])


def read_links(lines: list[str], path: str) -> Iterator[Link]:
    """Yield the links of a page's shown lines that lead to a place in its repository."""
    for number, line in enumerate(lines, 1):
        for label, written in _read_line_links(line, path):
            target, _, anchor = written.partition("#")
            target = re.sub(r"\?.*|:\d+(?:[-:]\d+)?$", "", unquote(target)).replace("\\_", "_")
            place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).lstrip("/")
            if not target:
                place = path
            # Above the root lie the host's own pages, as in `../../issues/3`.
            if written and not _NOT_A_PATH.search(written) and not place.startswith(".."):
                yield Link(number, written, label, place, unquote(anchor))


def _read_line_links(line: str, path: str) -> Iterator[tuple[str, str]]:
    """Yield each label and target."""
    markup = find_markup(path)
    if markup is MARKDOWN:
        if not _SIGN_OF_LINK.search(line):
            return
        line = _CODE_SPAN.sub(lambda code: re.sub(r"[\[\]=]", " ", code[0]), line)
    for link in markup.links.finditer(line):
        target = link["target"]
        if markup is MARKDOWN:
            # A name may have spaces, between angle brackets, and a pair of round ones.
            if whole := re.match(r"(?:[^\s()]|\([^\s()]*+\))++", line[link.start("target") :]):
                target = whole[0]
            if line[link.start("target") - 1] == "<":
                target = line[link.start("target") :].partition(">")[0]
        elif not (link[0].startswith(":doc:") or re.search(r"\.[a-z]{2,4}(?:#|$)", target)) or ":ref:" in link[0]:
            continue  # It names a label, and no file.
        yield link["label"] or "", target.strip()
    for other in _OTHER_LINKS.finditer(line):
        yield "", other[other.lastindex or 0]
