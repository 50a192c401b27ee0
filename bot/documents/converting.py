"""Write Markdown out again in a repository's own markup, with its bullets, line width and underlines.

Only its structure is carried over. Text stays text, so no directive or macro gets through.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.register.markups.markdown import get_markdown_parser
from bot.register.markups.markup import UNBREAKABLE_SPACE, ListForm, Markup, Span

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_URL = re.compile(r"(https?://[\w./%#?=&:+~@-]*[\w/=])", re.ASCII)
_SAFE_TARGET = re.compile(r"(?:https?://|mailto:|(?![\w+.-]*:))[\w./%#?=&:+~@,;()!$'*-]+", re.ASCII)
# The space before a word that would mean something else at the start of a line.
_RISKY_BREAK = re.compile(r" (?=[-+#>=|:./<~_'•]|\*+(?: |$)|(?:\d+|[A-Za-z]|[ivxIVX]+)[.)](?: |$)|[A-Z]+: )")
_TASK_BOX = re.compile(r"\[[ xX]\] ")
_INDENT = 3
_MAX_UNBROKEN_LABEL = 30


@dataclass(frozen=True)
class MarkupWriter:
    """Converts Markdown to the way in which a folder's records are typed."""

    markup: Markup
    bullet: str
    width: int | None = None
    """Where lines are wrapped, if they are."""
    heading_styles: Sequence[str] = ()
    """For each level from 1, the heading's underline."""

    def convert_heading(self, markdown: str, level: int) -> str:
        return self.write_heading(self.convert_line(markdown), level)

    def write_heading(self, text: str, level: int) -> str:
        """Make a heading of text that is already in the markup."""
        style = ""
        if level <= len(self.heading_styles):
            style = self.heading_styles[level - 1]
        return self.markup.write_heading(text, level, style)

    def convert_line(self, markdown: str) -> str:
        """Convert Markdown that has no blocks."""
        from markdown_it.tree import SyntaxTreeNode

        [inline] = SyntaxTreeNode(get_markdown_parser(html=False).parseInline(markdown)).children
        return self.markup.write_line(build_spans(inline)).replace(UNBREAKABLE_SPACE, " ")

    def convert_text(self, markdown: str, level: int = 1) -> str:
        """Convert Markdown that stands under a heading of `level`."""
        from markdown_it.tree import SyntaxTreeNode

        blocks: list[str] = []
        levels: list[int] = []
        for node in SyntaxTreeNode(get_markdown_parser(html=False).parse(markdown)).children:
            if node.type != "heading":
                blocks.append(self._convert_block(node, depth=0))
            elif spans := build_spans(node.children[0]):
                # No level may be skipped.
                own_level = int(node.tag[1])
                levels = [above for above in levels if above < own_level]
                levels.append(own_level)
                text = self.markup.write_line(spans).rstrip(".:")
                blocks.append(self.write_heading(text or "–", min(level + len(levels), 6)))
        return "\n\n".join(filter(None, blocks)).replace(UNBREAKABLE_SPACE, " ")

    def _convert_children(self, parent: "SyntaxTreeNode", depth: int) -> list[str]:
        return [block for node in parent.children if (block := self._convert_block(node, depth))]

    def _convert_block(self, node: "SyntaxTreeNode", depth: int) -> str:
        markup = self.markup
        match node.type:
            case "paragraph" | "heading":
                line, _ = self._convert_line_and_code(node, node.next_sibling)
                return self.wrap_line(line, depth)
            case "fence" | "code_block":
                _, block = self._convert_line_and_code(node.previous_sibling, node)
                return block
            case "bullet_list" | "ordered_list":
                form = ListForm(node.type == "ordered_list", self.bullet, depth)
                items = [blocks for item in node.children if (blocks := self._convert_children(item, depth + 1))]
                return markup.write_list(items, form)
            case "blockquote" if blocks := self._convert_children(node, depth + 1):
                return markup.write_quotation("\n\n".join(blocks))
            case "table":
                rows = [row for part in node.children for row in part.children]
                return markup.write_table(
                    [[markup.write_line(build_spans(cell.children[0])) for cell in row.children] for row in rows]
                )
            case _:
                return ""

    def _convert_line_and_code(
        self, first: "SyntaxTreeNode | None", second: "SyntaxTreeNode | None"
    ) -> tuple[str, str]:
        """Convert a paragraph and the code after it. Either is empty if its node is something else."""
        line = ""
        block = ""
        if first and (first.type == "paragraph" or (first.type == "heading" and first.level > 0)):
            line = self._convert_paragraph(first)
        if second and second.type in ("fence", "code_block") and second.content.strip():
            language = re.match(r"[A-Za-z][\w+#-]{0,20}|", second.info.strip(), re.ASCII)
            code = "\n".join(row.expandtabs(4).rstrip() for row in second.content.splitlines()).strip("\n")
            block = self.markup.write_code_block(code, language[0] if language else "")
        if line and block:
            return self.markup.lead_into_code(line, block)
        return line, block

    def _convert_paragraph(self, node: "SyntaxTreeNode") -> str:
        """Convert a paragraph to one line. The box that opens an item of a task list is not escaped."""
        spans = build_spans(node.children[0])
        opens_item = node.parent is not None and node.parent.type == "list_item" and node.previous_sibling is None
        box = _TASK_BOX.match(node.children[0].content)
        if not (opens_item and box and spans[0].kind == "text" and spans[0].text.startswith(box[0])):
            return self.markup.write_line(spans)
        rest = _trim_spaces([Span("text", spans[0].text.removeprefix(box[0])), *spans[1:]])
        return box[0].replace(" ", UNBREAKABLE_SPACE) + self.markup.write_line(tuple(rest))

    def wrap_line(self, line: str, depth: int) -> str:
        if self.width is None:
            return line
        width = max(self.width - depth * _INDENT, 20)
        line = self.markup.links.sub(_keep_short_link_whole, _RISKY_BREAK.sub(UNBREAKABLE_SPACE, line))
        return textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)


def _keep_short_link_whole(link: re.Match[str]) -> str:
    if len(link["label"] or "") > _MAX_UNBROKEN_LABEL:
        return link[0]
    return link[0].replace(" ", UNBREAKABLE_SPACE)


def build_spans(parent: "SyntaxTreeNode", *, in_link: bool = False) -> tuple[Span, ...]:
    """Turn the inline nodes of parsed Markdown into spans. A link with an unsafe target becomes plain text."""
    spans: list[Span] = []
    for node in parent.children:
        inner = build_spans(node, in_link=in_link or node.type == "link")
        words = "".join(span.text for span in inner)
        if node.type == "code_inline":
            spans.append(Span("code", node.content))
        elif node.type == "strong":
            spans.append(Span("strong", words, inner))
        elif node.type == "em":
            spans.append(Span("emphasis", words, inner))
        elif node.type == "link" and _SAFE_TARGET.fullmatch(target := str(node.attrs["href"])):
            spans.append(Span("link", words or target, inner or (Span("text", target),), target))
        else:
            text = words or node.content
            if node.type in ("softbreak", "hardbreak"):
                text = " "
            if spans and spans[-1].kind == "text":
                text = spans.pop().text + text
            spans.append(Span("text", re.sub(r"[\s\x00-\x1f]+", " ", text)))
    if parent.type == "inline":
        spans = _trim_spaces(spans)
    if in_link:
        return tuple(spans)
    return tuple(piece for span in spans for piece in _link_bare_urls(span))


def _trim_spaces(spans: list[Span]) -> list[Span]:
    """Drop spaces at either end, which a character reference such as `&#32;` could put there."""
    if spans and spans[0].kind == "text":
        spans[0] = Span("text", spans[0].text.lstrip())
    if spans and spans[-1].kind == "text":
        spans[-1] = Span("text", spans[-1].text.rstrip())
    return [span for span in spans if span.text]


def _link_bare_urls(span: Span) -> list[Span]:
    """Make a link of each bare URL, so that escaping leaves it whole."""
    if span.kind != "text":
        return [span]
    spans = []
    for piece in _URL.split(span.text):
        if _URL.fullmatch(piece):
            spans.append(Span("link", piece, (Span("text", piece),), piece))
        elif piece:
            spans.append(Span("text", piece))
    return spans
