"""Write one entry as its neighbours are written: as a heading with its text, as an item, or as a row."""

import re
import textwrap
from dataclasses import dataclass

from bot.documents.conventions.log_form import LogForm
from bot.documents.converting import MarkupWriter
from bot.register.logs.fields import Field
from bot.register.logs.items import ITEM_MARKER
from bot.register.logs.labels import DATE, Label

_BLOCK_START = re.compile(r"[-*+>|#] |\d+\. |```")
_BOLD_END = re.compile(r"[.:]?\*\*[.:]?(?: +[-–—])?")


@dataclass(frozen=True)
class EntryContent:
    """What a new entry says, in the log's markup."""

    title: str
    number: int | None
    date: str
    values: dict[str, str]
    """The text for each of the log's own labels or columns, by its name."""
    opening: list[str]
    """The blocks that need no label: the decision and its context, where the log has none for them."""
    statements: list[tuple[str, str]]
    """The labels that it needs and the log lacks, each with a few words: its status, say."""
    sections: list[tuple[str, str]]
    """The further sections, by name. An item or a row has no room for those."""


def write_entry(form: LogForm, content: EntryContent, writer: MarkupWriter) -> str:
    """Write an entry's lines, with a line end after the last."""
    match form.newest.form:
        case "heading":
            return _write_under_heading(form, content, writer) + "\n"
        case "item":
            return _write_item(form, content, writer) + "\n"
        case "row":
            return _write_row(form, content) + "\n"


def renew_id_and_date(text: str, old: Label, number: int | None, date: str) -> str:
    """Put a new number and date in the place of an entry's own, in the words that stand around its title."""
    pieces = re.split(rf"({DATE})(?:[ T]\d\d:\d\d|[a-z]\b| \([^()]*\))?", text)
    for at, piece in enumerate(pieces):
        if at % 2:
            pieces[at] = date
        elif old.digits and number is not None:
            pieces[at] = re.sub(rf"(?<!\d){old.digits}(?!\d)", f"{number:0{_find_width(old.digits)}}", piece)
        elif old.digits:  # An id such as 2.4 counts in its last place.
            pieces[at] = re.sub(r"\d+(?=\D*$)", lambda last: f"{int(last[0]) + 1:0{len(last[0])}}", piece)
    return "".join(pieces)


def _find_width(digits: str) -> int:
    if digits.startswith("0"):
        return len(digits)
    return 1


def _write_title(typed: str, label: Label, content: EntryContent) -> str:
    """Write the new title between what stands around the newest entry's own, such as its id, date and bold."""
    typed = re.sub(r"~~|</?a\b[^<>]*>", "", typed)
    start = typed.find(label.title[:12], typed.find(label.lead) + len(label.lead))
    if start < 0:  # The heading is only a date.
        return renew_id_and_date(label.lead, label, content.number, content.date).rstrip(": ") + f": {content.title}"
    before = typed[:start]
    if label.status:
        before = before.replace(f"[{label.status}] ", "")
    after = label.trail
    if before.count("**") % 2 and (bold_end := _BOLD_END.search(typed, start)):
        after += bold_end[0]
    elif label.title.endswith("."):
        after += "."
    before = renew_id_and_date(before, label, content.number, content.date)
    return before + content.title + renew_id_and_date(after, Label(""), None, content.date)


def _write_under_heading(form: LogForm, content: EntryContent, writer: MarkupWriter) -> str:
    model = form.newest
    assert model.heading
    fields = form.list_fields()
    title = _write_title(model.heading.name, model.label, content)
    blocks = [writer.markup.write_heading(title, model.heading.level, model.heading.style)]
    blocks += [f"**{name}:** {words}" for name, words in content.statements]
    # Short fields, such as the date, stand above the text that has no label.
    first_long = next((at for at, field in enumerate(fields) if field.role not in ("status", "date")), len(fields))
    if not content.opening:
        first_long = len(fields)
    blocks += [_write_fields(form, fields[:first_long], content, writer), *content.opening]
    blocks.append(_write_fields(form, fields[first_long:], content, writer))
    like = next((field for field in reversed(fields) if field.role not in ("status", "date")), None)
    blocks += [_write_added_section(form, like, name, text, writer) for name, text in content.sections]
    return "\n\n".join(filter(None, blocks))


def _write_added_section(form: LogForm, like: Field | None, name: str, text: str, writer: MarkupWriter) -> str:
    name = writer.markup.escape_text(name)
    if like is None:
        return _write_field(form, name, f"**{name}:** ", text, writer)
    return _write_field(form, name, like.opening.replace(like.name, name, 1), text, writer)


def _write_fields(form: LogForm, fields: list[Field], content: EntryContent, writer: MarkupWriter) -> str:
    written = ""
    previous = None
    for field in fields:
        if text := content.values.get(field.name):
            if previous:
                written += _find_gap_between(form, previous, field)
            written += _write_field(form, field.name, field.opening, text, writer)
            previous = field
    return written


def _find_gap_between(form: LogForm, previous: Field, field: Field) -> str:
    """Find what stands between two labelled pieces: a blank line, a line end, or a sign within the line."""
    lines = form.log.lines
    if field.line == previous.line:
        return lines[field.line][previous.column + len(previous.value) : field.column - len(field.opening)]
    above = lines[field.line - 1].rstrip("\r\n")
    if not field.opening or not above.strip():
        return "\n\n"
    return above[len(above.rstrip(" \\")) :] + "\n"


def _write_field(form: LogForm, name: str, opening: str, text: str, writer: MarkupWriter) -> str:
    if not opening:
        assert form.newest.heading
        return f"{writer.write_heading(name, form.newest.heading.level + 1)}\n\n{text}"
    label = re.sub(r" \([^()]*\)", "", opening).rstrip()
    if label.count("**") % 2:
        label += "**"
    is_item = bool(ITEM_MARKER.match(label.lstrip()))
    indent = " " * (len(label) - len(label.lstrip()) + 2 * is_item)
    if not _BLOCK_START.match(text):
        return f"{label} {textwrap.indent(text, indent).lstrip()}"
    gap = "\n" if is_item else "\n\n"
    return label + gap + textwrap.indent(text, indent)


def _write_item(form: LogForm, content: EntryContent, writer: MarkupWriter) -> str:
    model = form.newest
    typed = " ".join("".join(form.log.lines[model.lines.start : model.lines.stop])[:1000].split())
    title = _write_title(typed, model.label, content)
    if "**" not in title[-6:] and not title.endswith("."):
        title += "."
    marker = ITEM_MARKER.match(typed)
    indent = " " * len(marker[0]) if marker else ""
    fields = [field for field in form.list_fields() if content.values.get(field.name)]
    words = [title, *map(flatten_blocks, content.opening)]
    below = []
    for field in fields:
        text = flatten_blocks(content.values[field.name])
        if field.line > form.typical.lines.start:
            below.append(_write_field(form, field.name, field.opening, text, writer))
        elif field.role == "decision":
            words.insert(1, text)
        else:
            words.append(f"{field.opening}{text.rstrip('.')}.")
    below += [f"{indent}{name}: {text}." for name, text in content.statements]
    return "\n".join([textwrap.indent(writer.wrap_line(" ".join(words), len(indent) // 2), indent).lstrip(), *below])


def _write_row(form: LogForm, content: EntryContent) -> str:
    model = form.newest
    cells = {field.name: flatten_blocks(content.values.get(field.name, "")) for field in model.fields}
    for field in model.fields:
        if field.role == "id":
            cells[field.name] = renew_id_and_date(field.text, model.label, content.number, content.date)
        elif field.role == "title":
            cells[field.name] = _write_title_cell(field.text, model.label, content)
    # What has no column goes where the reasons are or, without those, after the title.
    home = model.find_field("reason") or model.find_field("context") or model.find_field("title")
    assert home
    texts = [*map(flatten_blocks, content.opening)]
    texts.insert(0 if home.role == "title" else len(texts), cells[home.name])
    texts += [f"{name}: {text}" for name, text in content.statements]
    sentences = [text if text.endswith((".", ".**")) else f"{text}." for text in texts if text]
    cells[home.name] = " ".join(sentences)
    row = " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cells[field.name]) for field in model.fields)
    if form.log.lines[model.lines.start].lstrip().startswith("|"):
        return f"| {row} |"
    return row


def _write_title_cell(typed: str, label: Label, content: EntryContent) -> str:
    if label.lead and label.lead not in typed:  # The id has a column of its own.
        label = Label(label.title)
    return _write_title(typed, label, content)


def flatten_blocks(text: str) -> str:
    """Put paragraphs, lists and headings on one line."""
    text = re.sub(r"(?m)^\s*(?:```+\w*|[-|: ]{3,})$", "", text)
    return " ".join(re.sub(r"(?m)^\s*(?:[-*+>]|#+|\d+\.) +", "", text).split())
