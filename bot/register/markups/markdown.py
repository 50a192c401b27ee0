"""Markdown, as CommonMark defines it."""

import re
from functools import cache
from textwrap import indent
from typing import TYPE_CHECKING

from bot.register.markups.markup import UNBREAKABLE_SPACE, FoundHeading, ListForm, Markup, Span, write_indented_list

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

SUFFIXES = (".md", ".markdown", ".mdx")

_SPECIAL = re.compile(r"[\\`*\[\]<~$]|(?<!\w)_|_(?![^\W_])|&(?=#?\w+;)|(?<=\w)@(?=[\w-]+\.\w)|!$")
BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$)))?(?(1)|(?=[#>=]|[-+*](?: |$)|[-*_ ]{3,}$|~~~|\[.*\]:))")
"""Matches up to the character that would make a line something other than a paragraph."""


@cache
def get_markdown_parser(*, html: bool) -> "MarkdownIt":
    """Get the shared CommonMark parser, with tables. Without `html`, it takes tags for plain text."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": html}).enable("table")


@cache
def _get_block_parser() -> "MarkdownIt":
    """Get a parser for headings alone. The rules left out cost the most, and some take quadratic time on odd input."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference", "blockquote"])


def _find_headings(lines: list[str]) -> list[FoundHeading]:
    tokens = _get_block_parser().parse("".join(lines).replace("\xa0", " "))  # Text pasted from a page has these.
    headings = []
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            name = tokens[at + 1].content
            underline = token.markup.strip("#")
            # A quotation or a table above a rule is no heading.
            if not (underline and name.startswith((">", "|"))):
                headings.append(FoundHeading(int(token.tag[1]), name, token.map[0], token.map[1], underline))
    return headings


def write_code_span(text: str) -> str:
    """Write a text as inline code, between more backticks than it holds."""
    ticks = "`" * (_count_longest_backticks(text) + 1)
    if "`" in text:
        return f"{ticks} {text} {ticks}"
    return f"`{text}`"


def _count_longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _write_line(spans: tuple[Span, ...]) -> str:
    line = _join_spans(spans)
    if spans and spans[0].kind == "text":
        return BLOCK_START.sub(r"\1\\", line)
    return line


def _join_spans(spans: tuple[Span, ...]) -> str:
    written = ""
    for span in spans:
        # Only a link makes an image of the exclamation mark before it.
        if span.kind != "link":
            written = re.sub(r"\\!$", "!", written)
        written += _write_span(span)
    return re.sub(r"\\!$", "!", written)


def _write_span(span: Span) -> str:
    match span.kind:
        case "text":
            return _SPECIAL.sub(r"\\\g<0>", span.text)
        case "code":
            return write_code_span(span.text).replace(" ", UNBREAKABLE_SPACE)
        case "strong":
            return f"**{_join_spans(span.inner)}**"
        case "emphasis":
            return f"*{_join_spans(span.inner)}*"
        case "link":
            if span.text == span.target and "://" in span.target:
                return f"<{span.target}>"
            return f"[{_join_spans(span.inner)}]({span.target.replace('(', '%28').replace(')', '%29')})"


def _write_heading(text: str, level: int, style: str) -> str:
    text = re.sub(r"^(\d+)\\", r"\1", text)  # In a heading, "12." starts no list.
    if style and level < 3 and not BLOCK_START.match(text):
        underline = "=" if level == 1 else "-"
        return f"{text}\n{underline * len(text)}"
    return "#" * level + " " + re.sub(r"(?<!\\)#$", r"\\#", text)


def _write_code_block(text: str, language: str) -> str:
    fence = "`" * max(3, _count_longest_backticks(text) + 1)
    return f"{fence}{language or 'text'}\n{text}\n{fence}"


def _write_list(items: list[list[str]], form: ListForm) -> str:
    """Write a list. An item's own list follows its words with no blank line, as people type it."""
    tight = []
    for blocks in items:
        has_only_a_list_below = len(blocks) == 2 and blocks[1].startswith((f"{form.bullet} ", "1. "))
        if has_only_a_list_below and not blocks[0].startswith(("```", "|", ">")):
            tight.append(["\n".join(blocks)])
        else:
            tight.append(blocks)
    return write_indented_list(tight, form)


def _write_table(rows: list[list[str]]) -> str:
    head, *body = ([cell.replace("|", "\\|") for cell in row] for row in rows)
    return "\n".join(_write_row(row) for row in (head, ["---"] * len(head), *body))


def _write_row(cells: list[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


MARKDOWN = Markup(
    name="Markdown",
    suffixes=SUFFIXES,
    find_headings=_find_headings,
    links=re.compile(r"!?\[(?P<label>(?:\\.|[^\[\]\\\n])*+)\]\(<?(?P<target>[^\s()<>]*+)[^()\n]*+\)"),
    comments=re.compile(r"<!--.*?(?:-->|\Z)|^\[[^\[\]\n]++\]: \S++[ \t\r]*$", re.DOTALL | re.MULTILINE),
    anchor=re.compile(r"\[[\w -]+\]: #[\w-]+"),
    write_line=_write_line,
    write_heading=_write_heading,
    write_code_block=_write_code_block,
    write_list=_write_list,
    write_quotation=lambda text: re.sub(r"(?m)^> $", ">", indent(text, "> ", lambda _: True)),
    write_table=_write_table,
    rule="---",
    bullet="-",
)
