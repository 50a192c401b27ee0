"""AsciiDoc, as Asciidoctor reads it."""

import re

from bot.register.markups.markup import UNBREAKABLE_SPACE, FoundHeading, ListForm, Markup, Span

_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t]++(.*\S)")
_DELIMITER = re.compile(r"-{4,}|\.{4,}|/{4,}|\+{4,}|```")
# A backslash escapes only in some places, and a character reference in all. No macro or directive works without `[`.
_SPECIAL = re.compile(
    r"[\[\]{*`+^~\\|]|(?<![^\W_])_|_(?![^\W_])|#(?!\w)|&(?=#?\w+;)|<(?=<)|\((?=\(|[CR]\)|TM\))|:(?=:)|;(?=;)|-(?=-)"
)
# These end a literal, or are read before it is: as a table's cell, a list's term, an anchor or another passthrough.
_UNSAFE_AS_LITERAL = re.compile(r"[+`\\|\[\]]|\$\$|(?:::|;;)(?!\w)")
_BLOCK_START = re.compile(r"[-.=/:'<>#•]|\w+[.)](?: |$)|[A-Z]+: ")
_DIRECTIVE = re.compile(r"^(?=(?:include|ifn?def|ifeval|endif)::)", re.MULTILINE)


def _find_headings(lines: list[str]) -> list[FoundHeading]:
    headings = []
    open_block = None
    for at, line in enumerate(lines):
        if open_block:
            if line.rstrip() == open_block:
                open_block = None
        elif delimiter := _DELIMITER.match(line):
            open_block = delimiter[0]
        elif heading := _HEADING.match(line):
            headings.append(FoundHeading(len(heading[1]), heading[2], at, at + 1, ""))
    return headings


def _escape_text(text: str) -> str:
    return _SPECIAL.sub(_write_character_reference, text)


def _write_line(spans: tuple[Span, ...]) -> str:
    line = _join_spans(spans)
    if _BLOCK_START.match(line):
        return "{empty}" + line
    return line


def _join_spans(spans: tuple[Span, ...]) -> str:
    line = ""
    for at, span in enumerate(spans):
        following = spans[at + 1].text if at + 1 < len(spans) else ""
        touches = bool(re.search(r"[^\s(]$", line) or re.match(r"[^\s.,;:!?)]", following))
        line += _write_span(span, touches=touches)
    return line


def _write_span(span: Span, *, touches: bool) -> str:
    """Write one span. `touches` says that no space parts it from a neighbouring word."""
    match span.kind:
        case "text":
            return _escape_text(span.text)
        case "link":
            return _write_link(span, touches=touches)
        case "code":
            return _write_code(span.text.strip(), touches=touches)
        case "strong":
            return _enclose_text(_join_spans(span.inner), "*", touches=touches)
        case "emphasis":
            return _enclose_text(_join_spans(span.inner), "_", touches=touches)


def _write_code(text: str, *, touches: bool) -> str:
    """Write inline code. Marks in it stay readable between plus signs, where those are sure to protect them."""
    code = re.sub(r"(?<=[-=])>|<(?=[-=])|\.(?=\.\.)", _write_character_reference, _escape_text(text))
    if code != text and not touches and not _UNSAFE_AS_LITERAL.search(text):
        code = f"+{text}+"
    return _enclose_text(code.replace(" ", UNBREAKABLE_SPACE), "`", touches=touches)


def _read_code(code: str) -> str:
    """Read inline code as it is shown: a literal without its plus signs, and other code with its characters."""
    if literal := re.fullmatch(r"\+(.+)\+", code):
        return literal[1]
    return re.sub(r"&#(\d{2,3});", lambda found: chr(int(found[1])), code)


def _write_link(span: Span, *, touches: bool) -> str:
    target = re.sub(r"[*+~$]|__|(?<!\w)_", lambda mark: "".join(f"%{ord(c):02X}" for c in mark[0]), span.target)
    label = ""
    if span.text != span.target:
        label = re.sub('[="]', _write_character_reference, _join_spans(span.inner))
    if span.target.startswith(("https://", "http://")) and not touches:
        return f"{target}[{label}]"
    return f"link:{target}[{label}]"


def _enclose_text(text: str, mark: str, *, touches: bool) -> str:
    """Put a mark on both sides of a text. Marks that touch a neighbouring word have to be doubled."""
    if not text:
        return ""
    if touches:
        mark += mark
    return f"{mark}{text}{mark}"


def _write_character_reference(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"


def _write_code_block(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"^-+", text, re.MULTILINE)), default=0)
    delimiter = "-" * max(4, longest + 1)
    # The preprocessor reads the lines of a code block too.
    block = "\n".join([delimiter, _DIRECTIVE.sub(r"\\", text), delimiter])
    if language:
        return f"[source,{language}]\n{block}"
    return block


def _write_list(items: list[list[str]], form: ListForm) -> str:
    marker = ("." if form.is_ordered else "*") * (form.depth + 1)
    lines = []
    for blocks in items:
        if not blocks or _is_list(blocks[0]) or blocks[0].startswith(("[", "----", "____", "|===")):
            blocks = ["{empty}", *blocks]
        lines.append(f"{marker} {blocks[0]}")
        for block in blocks[1:]:
            if not _is_list(block):
                lines.append("+")  # It attaches the block to the item.
            lines.append(block)
    return "\n".join(lines)


def _is_list(block: str) -> bool:
    return bool(re.match(r"(?:\*+|\.+) ", block))


def _write_quotation(text: str) -> str:
    delimiter = "_" * (max(map(len, re.findall(r"^_+$", text, re.MULTILINE)), default=3) + 1)
    return f"{delimiter}\n{text}\n{delimiter}"


def _write_table(rows: list[list[str]]) -> str:
    head, *body = (" ".join(f"|{cell}" for cell in row) for row in rows)
    return "\n".join(["|===", head, "", *body, "|==="])


ASCIIDOC = Markup(
    name="AsciiDoc",
    suffixes=(".adoc", ".asciidoc"),
    find_headings=_find_headings,
    links=re.compile(
        r"(?:\b(?:link|xref):|(?=https?://)|<<)(?P<target>[^\s\[\],<>]{1,500}+)[\[,]"
        r"(?P<label>[^\[\]<>\n]*+)(?:\]|>>)"
    ),
    comments=re.compile(r"^//.*|^\[[^\[\]\n]*+\][ \t\r]*$|\{empty\}", re.MULTILINE),
    anchor=re.compile(r"\[\[[\w-]+\]\]|\[#[\w-]+\]"),
    write_line=_write_line,
    write_heading=lambda text, level, _style: f"{'=' * level} {text.removeprefix('{empty}')}",
    write_code_block=_write_code_block,
    write_list=_write_list,
    write_quotation=_write_quotation,
    write_table=_write_table,
    rule="'" * 3,
    bullet="*",
    read_code=_read_code,
)
