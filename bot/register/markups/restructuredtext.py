"""reStructuredText, as docutils reads it, and as Sphinx does.

Headings are found line by line. docutils would run a file's `include` directives, and is many times slower.
"""

import re
import unicodedata
from dataclasses import replace
from functools import partial
from textwrap import indent

from bot.register.markups.markup import UNBREAKABLE_SPACE, FoundHeading, Markup, Span, write_indented_list

_RULE = re.compile(r"""([-=~^#*+"'`:._])\1{2,}+\s*""")
_SPECIAL = re.compile(r"[\\*`|]|_(?![^\W_])|(?<=:):$")
# What may start a list, a field, a directive, an option, a table or a rule.
_BLOCK_START = re.compile(r"[^\w\\\"“‘']|[\"']{2}|(?:\d+|[A-Za-z]|[ivxlcdm]+|[IVXLCDM]+)[.)](?: |$)")
STYLES = "=-~^\"'+"
_LANGUAGES = (
    *("bash", "c", "console", "cpp", "csharp", "css", "diff", "go", "html", "http", "ini", "java", "javascript", "js"),
    *("json", "kotlin", "php", "py", "python", "ruby", "rust", "sh", "shell", "sql", "ts", "typescript", "xml", "yaml"),
)
"""Names that old versions of Pygments know too."""
_MAX_HIGHLIGHTED_CHARS = 4_000


def _find_headings(lines: list[str]) -> list[FoundHeading]:
    headings: list[FoundHeading] = []
    levels: dict[str, int] = {}
    for at, line in enumerate(lines[:-1]):
        underline = _RULE.fullmatch(lines[at + 1])
        if not underline or not line.strip() or _RULE.fullmatch(line):
            continue
        is_first_free_line = at == (headings[-1].body if headings else 0)
        has_overline = not is_first_free_line and lines[at - 1].rstrip() == underline[0].rstrip()
        if line[0].isspace() and not has_overline:
            continue
        style = underline[1]
        start = at
        if has_overline:
            style *= 2
            start -= 1
        # A style's level is the order in which it first appears.
        level = levels.setdefault(style, len(levels) + 1)
        headings.append(FoundHeading(level, line.strip(), start, at + 2, style))
    return headings


def _write_line(spans: tuple[Span, ...], *, in_sphinx: bool = False) -> str:
    line = ""
    for previous, span in zip((None, *spans), spans, strict=False):
        written = _write_span(span, in_sphinx=in_sphinx)
        # Inline markup must stand apart from its neighbours. An escaped space parts them, and is not shown.
        touches_before = span.kind != "text" and re.search(r"[^\s(\[{/-]$", line)
        touches_after = previous and previous.kind != "text" and re.match(r"[^\s.,;!?)\]}/'\"-]", written)
        if touches_before or (touches_after and not re.match(r":(?: |$)", written)):
            line += f"\\{UNBREAKABLE_SPACE}"
        line += written
    if spans and spans[0].kind == "text" and _BLOCK_START.match(line):
        return f"\\{line}"
    return line


def _write_span(span: Span, *, in_sphinx: bool) -> str:
    """Write one span. Markup cannot nest here, so the outer one wins."""
    if span.kind == "text":
        return _SPECIAL.sub(r"\\\g<0>", span.text)
    text = _SPECIAL.sub(r"\\\g<0>", span.text.strip())
    if not text:
        return ""
    match span.kind:
        case "code":
            if "`" in span.text:
                return f":literal:`{text}`".replace(" ", UNBREAKABLE_SPACE)
            return f"``{span.text.strip()}``".replace(" ", UNBREAKABLE_SPACE)
        case "strong":
            return f"**{text}**"
        case "emphasis":
            return f"*{text}*"
        case "link":
            return _write_link(text.replace("<", "\\<"), span.target, in_sphinx=in_sphinx)


def _write_link(label: str, target: str, *, in_sphinx: bool) -> str:
    if in_sphinx and target.endswith(".rst") and "://" not in target:
        return f":doc:`{label}{UNBREAKABLE_SPACE}<{target.removesuffix('.rst')}>`"
    return f"`{label}{UNBREAKABLE_SPACE}<{re.sub('_$', '%5F', target)}>`__"


def _write_heading(text: str, level: int, style: str) -> str:
    text = re.sub(r"^\\(?=[\w(])", "", text)  # In a heading, "12." or "(a)" starts no list.
    style = style or STYLES[min(level, len(STYLES)) - 1]
    width = sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
    rule = style[0] * max(width, 4)
    has_overline = len(style) == 2
    if has_overline:
        return f"{rule}\n{text}\n{rule}"
    return f"{text}\n{rule}"


def _write_code_block(text: str, language: str) -> str:
    """Write a block with its language, or else a literal block."""
    if _can_highlight(text, language.lower()):
        return f".. code-block:: {language.lower()}\n\n{indent(text, '   ')}"
    return f"::\n\n{indent(text, '   ')}"


def _can_highlight(code: str, language: str) -> bool:
    """Whether Pygments reads code with no error. Sphinx warns otherwise, and a warning fails many builds."""
    if language not in _LANGUAGES or len(code) > _MAX_HIGHLIGHTED_CHARS:
        return False
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Error

    return not any(kind is Error for kind, _ in get_lexer_by_name(language).get_tokens(code))


def _lead_into_code(line: str, block: str) -> tuple[str, str]:
    """Move a literal block's `::` to the end of the paragraph before it, where authors put it."""
    if not block.startswith("::\n\n"):
        return line, block
    mark = " ::"  # After a space, it is not shown.
    if re.search(r"[^\\:\s]:$", line):
        mark = ":"
    return line + mark, block.removeprefix("::\n\n")


def _write_table(rows: list[list[str]]) -> str:
    lines = [".. list-table::"]
    if len(rows) > 1:
        lines.append("   :header-rows: 1")
    lines.append("")
    for row in rows:
        marker = "   * -"
        for cell in row:
            lines.append(f"{marker} {cell}".rstrip())
            marker = "     -"
    return "\n".join(lines)


RESTRUCTUREDTEXT = Markup(
    name="reStructuredText",
    suffixes=(".rst",),
    find_headings=_find_headings,
    links=re.compile(
        r"(?::(?:doc|ref):`|`(?=[^`<>]*+<[^`<>]*+>`_))(?:(?P<label>[^`<>]*+)<)?(?P<target>[^`<>]++)>?`_{0,2}"
    ),
    comments=re.compile(r"^\.\. .*", re.MULTILINE),
    anchor=re.compile(r"\.\. _[^:`]+:"),
    write_line=_write_line,
    write_heading=_write_heading,
    write_code_block=_write_code_block,
    lead_into_code=_lead_into_code,
    write_list=write_indented_list,
    # The empty comment keeps the quotation out of a list or a literal block above it.
    write_quotation=lambda text: f"..\n\n{indent(text, '   ')}",
    write_table=_write_table,
    rule="----",
    bullet="-",
)
SPHINX = replace(RESTRUCTUREDTEXT, write_line=partial(_write_line, in_sphinx=True))
"""Links to other pages with the `:doc:` role, which only Sphinx knows."""
