"""Set a Markdown document as a PDF. Typst gets its structure as data, so no text can become a command."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.documents.converting import build_spans
from bot.errors import Problem
from bot.register.markups.markdown import get_markdown_parser
from bot.register.markups.markup import Span

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_TEMPLATE = Path(__file__).with_name("templates") / "pdf.typ"
_NOT_INSTALLED = "PDF export is not installed. Whoever runs Codeplot can add it with the extra “codeplot-slack[pdf]”."
_FONT_MISSING = (
    "No font on this machine has some of its characters, so they show as boxes. "
    "Installing fonts-noto-core and fonts-noto-cjk mends that."
)
_RIGHT_TO_LEFT = re.compile(r"[\W\d_]*[\u0590-\u08ff]")


class Pdf(NamedTuple):
    content: bytes
    warning: str = ""


def render_pdf(markdown: str, title: str) -> Pdf:
    """Render Markdown as a PDF. It is PDF/A, the format for archives, unless a character has no font."""
    try:
        import typst
    except ImportError:
        raise Problem(_NOT_INSTALLED) from None
    from markdown_it.tree import SyntaxTreeNode

    root = SyntaxTreeNode(get_markdown_parser(html=False).parse(markdown.encode(errors="replace").decode()))
    inputs = {"document": json.dumps({"title": title, "blocks": _build_blocks(root)})}
    try:
        return Pdf(typst.compile(_TEMPLATE, sys_inputs=inputs, pdf_standards="a-2b"))
    except typst.TypstError as error:
        warning = ""
        if "could not be displayed" in str(error):
            warning = _FONT_MISSING
        return Pdf(typst.compile(_TEMPLATE, sys_inputs=inputs), warning)


def _build_blocks(parent: "SyntaxTreeNode") -> list[dict[str, Any]]:
    return [{"kind": node.type, **_build_block(node)} for node in parent.children]


def _build_block(node: "SyntaxTreeNode") -> dict[str, Any]:
    match node.type:
        case "heading":
            return {"level": int(node.tag[1]), "spans": _build_line(node)}
        case "paragraph":
            return {"spans": _build_line(node), "rtl": bool(_RIGHT_TO_LEFT.match(node.children[0].content))}
        case "fence" | "code_block":
            return {"text": node.content.rstrip(), "language": node.info.strip().partition(" ")[0]}
        case "bullet_list" | "ordered_list":
            return {"items": [_build_blocks(item) for item in node.children]}
        case "blockquote":
            return {"blocks": _build_blocks(node)}
        case "table":
            return {
                "rows": [
                    [_build_line(cell) for cell in row.children] for part in node.children for row in part.children
                ]
            }
    return {}


def _build_line(node: "SyntaxTreeNode") -> list[dict[str, Any]]:
    return [_build_span(span) for span in build_spans(node.children[0])]


def _build_span(span: Span) -> dict[str, Any]:
    kind, text, inner, target = span
    # A relative link leads to a file of the repository, which is not beside the PDF.
    url = ""
    if target.startswith(("http://", "https://", "mailto:")):
        url = target
    return {"kind": kind, "text": text, "inner": [_build_span(each) for each in inner], "url": url}
