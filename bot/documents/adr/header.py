"""Write what stands above a record's first section: front matter, title and fields."""

import json
import re
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from bot.documents.conventions.layout import IDENTIFIER, HeaderField, Layout
from bot.documents.converting import MarkupWriter
from bot.documents.prose import escape_markdown, format_code

_YAML_WORD = re.compile(r"no|yes|on|off|null|true|false", re.IGNORECASE)
_STRUCTURED = ("-", "+", "* ", "|", ":", "#", "[", ">", "=")


@dataclass(frozen=True)
class HeaderFacts:
    """What a header may state."""

    words: dict[str, str]
    """Plain text, by role."""
    lists: dict[str, list[str]]
    """The names or globs of each role that has several."""
    markdown: dict[str, str]
    """Links by role, and what the model wrote by the name of the field, in lower case."""


def add_missing_fields(layout: Layout, roles: list[str], *, prefers_front_matter: bool) -> Layout:
    """Give a layout a field for each of these roles that it has no place for, in the form of its other fields."""
    in_rows = {cell.role for field in layout.fields for cell in field.cells}
    missing = [role for role in roles if not layout.has_place_for(role) and role not in in_rows]
    # A field with no colon is no pattern for another, which could not be read back.
    labelled = (at for at, field in enumerate(layout.fields) if field.name and re.search(r"[:：|]", field.before))
    last = max(labelled, default=None)
    if missing and last is None and layout.front_matter and prefers_front_matter:
        sign = ": " if layout.front_rule == "---" else " = "
        added = [HeaderField(before=role.replace(" ", "_") + sign, role=role) for role in missing]
        return layout.model_copy(update={"front_matter": layout.front_matter + added, "lower_case_status": True})
    fields = list(layout.fields)
    # A date that has no label is known only by standing first, so nothing goes before it.
    after_date = next((at + 1 for at, field in enumerate(fields) if field.role == "date"), 0)
    for role in reversed(missing):
        if last is None:
            added = [HeaderField(before="", role=None), HeaderField(before=f"{role.capitalize()}: ", role=role)]
            fields[after_date:after_date] = added
        else:
            like = fields[last]
            before = like.before.replace(like.name, role.capitalize(), 1)
            fields.insert(last + 1, HeaderField(before=before, role=role, after=like.after, name=role.capitalize()))
    return layout.model_copy(update={"fields": fields})


def write_header(layout: Layout, manner: MarkupWriter, facts: HeaderFacts) -> str:
    """Write a record's opening comment, front matter, anchor, title and fields, as the layout has them."""
    blocks = [layout.comment_below_front_matter]
    if anchor := layout.title_anchor:
        blocks.append(anchor.before + facts.words[anchor.role or "number"] + anchor.after)
    byline = _list_byline(layout)
    fields = _write_fields(layout.model_copy(update={"fields": layout.fields[len(byline) :]}), manner, facts)
    if layout.title_level:
        title = manner.convert_heading(escape_markdown(facts.words["title"]), layout.title_level)
        # AsciiDoc's attributes must stay right under the title.
        are_attributes = fields.startswith(":") and layout.fields[len(byline)].before.startswith(":")
        title = "\n".join([title, *(_write_field(field, layout, manner, facts) or "" for field in byline)])
        if are_attributes:
            blocks.append(f"{title}\n{fields}")
        else:
            blocks.append(f"{title}\n\n{fields}")
    else:
        blocks.append(fields)
    front_matter = [line for field in layout.front_matter if (line := _write_front_matter_line(field, layout, facts))]
    if front_matter:
        blocks.insert(0, "\n".join([layout.front_rule, *front_matter, layout.front_rule]))
    blocks.insert(0, layout.opening_comment)
    return "\n\n".join(block.strip() for block in blocks if block.strip())


def _list_byline(layout: Layout) -> list[HeaderField]:
    """List the lines with no label, for the author and the date, that stand right under the title."""
    if not layout.title_level:
        return []
    return list(takewhile(_has_no_label, layout.fields))


def _has_no_label(field: HeaderField) -> bool:
    return field.role in ("owner", "date") and not (field.name and field.name in field.before)


def _write_front_matter_line(field: HeaderField, layout: Layout, facts: HeaderFacts) -> str:
    """Write one field as YAML or TOML. It is empty if the model was to give its value, and did not."""
    if field.role is None:
        return field.before
    if field.role == "own":
        value = facts.markdown.get(field.name.lower(), "")
        if not value and field.blank:
            return field.before + field.blank
        if not value:
            return ""
        items = [item.strip() for item in value.split(",")]
    elif field.role not in facts.words:
        return ""
    elif field.least_number:
        return field.before + str(max(int(facts.words["number"]), field.least_number))
    else:
        value = field.stem + _read_words(field, facts)
        items = facts.lists.get(field.role, [])
    if field.is_list and field.item_lead and items:
        lines = (field.item_lead + json.dumps(item, ensure_ascii=False) for item in items)
        return "\n".join([field.before.rstrip(), *lines])
    if field.is_list:
        return field.before + json.dumps(items, ensure_ascii=False)
    is_word = re.fullmatch(r"[^\W\d][\w ,.-]*", value) and not _YAML_WORD.fullmatch(value)
    is_figure = field.role in ("date", "number") and re.fullmatch(r"[\d-]+", value)
    if is_figure or (is_word and layout.front_rule == "---"):
        return field.before + value
    return field.before + json.dumps(value, ensure_ascii=False)


def _read_words(field: HeaderField, facts: HeaderFacts) -> str:
    """Read the plain text for a field, with an identifier's words joined as that field joins them."""
    words = facts.words[field.role or ""]
    if field.role == IDENTIFIER:
        return words.replace("-", field.word_separator)
    return words


def _write_fields(layout: Layout, manner: MarkupWriter, facts: HeaderFacts) -> str:
    written = [line for field in layout.fields if (line := _write_field(field, layout, manner, facts)) is not None]
    # A template's header may have other bullets than the records, and linters want one kind in a file.
    written = [re.sub(r"^[-*+](?= )", manner.bullet, line) for line in written]
    lines = []
    for line, following in pairwise([*written, ""]):
        if not following:
            lines.append(line.rstrip())
            continue
        lines.append(line)
        # Plain lines with nothing between them would run together as one paragraph.
        if line and not line.startswith(_STRUCTURED) and not line.endswith("  "):
            lines.append("")
    aligned: list[str] = []
    for is_table, group in groupby(lines, _is_row):
        if is_table:
            aligned += _align_table(list(group))
        else:
            aligned += group
    return re.sub(r"\n{3,}", "\n\n", "\n".join(aligned)).strip("\n")


def _write_field(field: HeaderField, layout: Layout, manner: MarkupWriter, facts: HeaderFacts) -> str | None:
    """Write one line of the header. Returns None for an optional field that has no value."""
    if field.role is None:
        return field.before
    if field.cells:
        return " | ".join(_write_field(cell, layout, manner, facts) or "" for cell in field.cells).strip()
    key = field.role
    if field.role == "own":
        key = field.name.lower()
    if key in facts.markdown:
        value = manner.convert_line(facts.markdown[key])
    elif field.role in facts.words:
        format_words = format_code if field.is_code else escape_markdown
        value = manner.convert_line(format_words(_read_words(field, facts)))
    elif field.is_optional:
        return None
    else:
        value = field.blank
    if field.role == "status":
        value = layout.status_mark + value + layout.status_mark
    if "|" in field.before or not field.before:
        value = value.replace("|", "\\|")
    if value or field.after.strip():
        return field.before + value + field.after
    return field.before.rstrip()


def _is_row(line: str) -> bool:
    return line.startswith("|") and line.endswith("|")


def _align_table(lines: list[str]) -> list[str]:
    """Pad a table's cells to one width, if its head was padded."""
    if len(lines) < 3 or "  " not in lines[0]:
        return lines
    head, rule, *body = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
    if any(len(row) != len(head) for row in (rule, *body)):
        return lines
    widths = [max(3, *(len(row[at]) for row in (head, *body))) for at in range(len(head))]
    if lines[1].startswith("| "):
        dashes = "| " + " | ".join("-" * width for width in widths) + " |"
    else:
        dashes = "|" + "|".join("-" * (width + 2) for width in widths) + "|"
    rows = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in (head, *body)]
    return [rows[0], dashes, *rows[1:]]
