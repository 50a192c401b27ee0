"""Learn the front matter, and the lines between a record's title and its first section."""

import re

from bot.documents.conventions.layout import IDENTIFIER, SCOPE, HeaderField
from bot.register.dates import match_bare_date
from bot.register.markups.asciidoc import ASCIIDOC
from bot.register.outline import Outline, is_title_field
from bot.register.roles import classify_heading
from bot.register.scope.declared import SCOPE_FIELD
from bot.register.status import find_value_places

_FROM_THE_LOG = ("status", "date", "deciders", "owner", "approvers")
_SOMETIMES_KNOWN = ("supersedes", "superseded by", "amends", "revisit")
BLANK = re.compile(r"""["(]?(?:n/?a|none|-|leave blank)[")]?""", re.IGNORECASE)
_OPTIONAL = re.compile(r"optional|remove|if any|if applicable", re.IGNORECASE)
_PULL_REQUEST_FIELD = re.compile(
    r"(?:\w+[ _-])?(?:[PM]Rs?|(?:pull|merge)[ _-]requests?)(?:[ _-](?:link|url))?", re.IGNORECASE
)
_REVIEWERS_FIELD = re.compile(r"reviewers?|reviewed[ _-]by", re.IGNORECASE)
_IDENTIFIER = re.compile(r"`[\w.-]+`|[a-z][A-Za-z\d]*(?:[-_][A-Za-z\d]+)+")
_LABEL_WITHOUT_COLON = re.compile(r"(?:[-*+] )?[*_]{0,2}(?P<name>Status|Date)[*_]{0,2} +(?:[-\u2013—=] +)?")
_REVISION_LINE = re.compile(r"v\d[\d.]*, \S.*")
_TABLE_FRAME = re.compile(r"\|===|\[(?:cols|%|options|width).*\]")


def learn_front_matter(model: Outline, records: list[Outline], width: int) -> list[HeaderField]:
    """Learn the fields of the front matter of `model`, and what fills each in a new record."""
    return [
        _learn_front_matter_field(line, match, model, records, width)
        for line, match in model.find_fields()
        if line < model.front_matter_end and not match["before"][0].isspace()
    ]


def _learn_front_matter_field(
    line: int, match: re.Match[str], model: Outline, records: list[Outline], width: int
) -> HeaderField:
    name = match["name"]
    role = classify_heading(name)
    value = match["value"].strip("\"'")
    is_list = value.startswith("[") or (not value and model.lines[line + 1].lstrip().startswith("- "))
    field = HeaderField(before=match["before"].rstrip() + " ", role=role, name=name)
    if is_list and not value:
        field = field.model_copy(update={"item_lead": model.lines[line + 1].partition("- ")[0] + "- "})
    values = _list_field_values(name, records)
    is_in_all = len(values) == len(records) > 1
    if name.lower() == "title":
        is_bare = model.title is not None and model.title.name.endswith(f" {value}")
        changes = _learn_identifier(match, model, records) or {"role": "bare title" if is_bare else "title"}
    elif role in _FROM_THE_LOG:
        changes = {"is_list": is_list and role not in ("status", "date")}
    elif SCOPE_FIELD.fullmatch(name):
        changes = {"role": SCOPE, "is_list": is_list}
    elif name == "id" and (mark := re.fullmatch(rf"([\w-]*?)(?:\d{{{width}}}|[NX]{{3,}})", value)):
        changes = {"role": "id", "stem": mark[1]}
    elif name == "number":
        changes = {"role": "number"}
    elif name in ("nav_order", "sidebar_position", "weight"):
        positions = [int(each) for each in values if re.fullmatch(r"[0-9]{1,9}", each)]
        changes = {"role": "number", "least_number": max(positions, default=-1) + 1}
    elif _REVIEWERS_FIELD.fullmatch(name) or _PULL_REQUEST_FIELD.fullmatch(name):
        blank = "[]" if is_list else '""'  # Neither is known before the pull request is open.
        changes = {"role": "own", "is_list": is_list, "blank": blank}
    elif name in ("parent", "layout") or (value and is_in_all and len(set(values)) == 1):
        changes = {"role": None, "before": match[0]}
    else:
        example = next(filter(None, values), value)
        changes = {"role": "own", "is_list": is_list, "is_optional": not is_in_all, "example": example}
    return field.model_copy(update=changes)


def learn_fields(model: Outline, records: list[Outline], *, is_template: bool) -> list[HeaderField]:
    """Learn the header's fields, with the blank lines, table heads and headings among them. Prose is left out."""
    matches = {
        at: match
        for at, match in model.find_fields()
        if not model.is_table_head(at) or classify_heading(match["name"]) in _FROM_THE_LOG
    }
    heading_lines = {at for heading in model.headings for at in range(heading.start, heading.body)}
    without_colon = _learn_lines_without_colon(model) | _learn_byline(model)
    fields: list[HeaderField] = []
    in_columns = False
    for at in range(model.title_end, model.header.stop):
        line = model.lines[at].rstrip()
        in_columns = bool(model.read_column_roles(at)) or (in_columns and "|" in line)
        match = matches.get(at)
        is_frame = model.is_table_head(at) or model.is_table_head(at - 1) or _TABLE_FRAME.fullmatch(line)
        if at in without_colon:
            fields.append(without_colon[at])
        elif in_columns and not is_frame:
            if model.read_column_roles(at - 2):
                fields.append(_learn_row(line, model.read_column_roles(at - 2), is_template=is_template))
        elif match and _is_rewritable(line, model):
            if field := _learn_field(match, model, records, is_template=is_template):
                fields.append(field)
        elif not line or is_frame or at in heading_lines or model.markup.anchor.fullmatch(line):
            fields.append(HeaderField(before=line, role=None))
    return fields if any(field.role for field in fields) else []


def _learn_lines_without_colon(model: Outline) -> dict[int, HeaderField]:
    """Learn, by their numbers, the lines such as "**Status** Accepted", and a date that has no label."""
    fields = {}
    for role in ("status", "date"):
        for place in find_value_places(role, model):
            line = model.lines[place.line]
            if label := _LABEL_WITHOUT_COLON.fullmatch(line[: place.column]):
                fields[place.line] = HeaderField(before=label[0], role=role, name=label["name"])
            elif role == "date" and (bare := match_bare_date(line)):
                fields[place.line] = HeaderField(before=bare["mark"], role=role, after=bare["mark"])
    return fields


def _learn_byline(model: Outline) -> dict[int, HeaderField]:
    """Learn, by their numbers, AsciiDoc's lines for the author and the revision, which stand right under the title."""
    at = model.title_end
    lines = [line.rstrip() for line in model.lines[at : at + 2]]
    if model.markup is not ASCIIDOC or len(lines) < 2 or not lines[0] or not _REVISION_LINE.fullmatch(lines[1]):
        return {}
    version = "v1.0, "
    if lines[1].startswith("v0"):
        version = "v0.1, "
    return {at: HeaderField(before="", role="owner", name="Authors"), at + 1: HeaderField(before=version, role="date")}


def _is_rewritable(line: str, model: Outline) -> bool:
    """Whether a line can take a new value. A nested item cannot, nor a row of a table drawn to its cells' width."""
    is_drawn_table = any(other.startswith("+--") for other in model.lines[: model.header.stop])
    return not line.startswith(("  ", "\t")) and not is_drawn_table


def _learn_identifier(match: re.Match[str], model: Outline, records: list[Outline]) -> dict[str, object]:
    """Learn how a field such as "Feature Name" writes an identifier. Empty if it holds the title instead."""
    values = [value.strip("\"'") for value in _list_field_values(match["name"], records)]
    if not values:
        values = re.findall(r"`[^`]+`", match["value"]) or [match["value"]]  # A template may give an example.
    identifiers = [value for value in values if _IDENTIFIER.fullmatch(value)]
    if model.title is None or len(identifiers) * 2 <= len(values):
        return {}
    has_underscores = sum("_" in each for each in identifiers) > sum("-" in each for each in identifiers)
    return {
        "role": IDENTIFIER,
        "word_separator": "_" if has_underscores else "-",
        "is_code": sum(each.startswith("`") for each in identifiers) * 2 > len(identifiers),
    }


def _learn_field(
    match: re.Match[str], model: Outline, records: list[Outline], *, is_template: bool
) -> HeaderField | None:
    """Learn one header field. Returns None for one that is neither the template's nor usual among the records."""
    name = match["name"]
    role = classify_heading(name)
    value = match["value"]
    before, after = _read_text_around_value(match)
    if is_title_field(name):
        title = HeaderField(before=before, role="title", after=after, name=name)
        return title.model_copy(update=_learn_identifier(match, model, records))
    if role in _FROM_THE_LOG:
        return HeaderField(before=before, role=role, after=after, name=name)
    if SCOPE_FIELD.fullmatch(name):
        return HeaderField(before=before, role=SCOPE, after=after, name=name, is_optional=True)
    values = _list_field_values(name, records)
    is_usual = len(values) > 1 and len(values) * 2 > len(records)
    if not (is_template or is_usual):
        return None
    blanks = [text for text in (value, *values) if BLANK.fullmatch(text)]
    if not blanks and _PULL_REQUEST_FIELD.fullmatch(name):
        blanks = ["To be added"]  # The record is written before its pull request has a number.
    if name.islower() and before.startswith(":") and set(values) == {value}:
        return HeaderField(before=match[0], role=None)  # A setting of the page, such as AsciiDoc's `:toc:`.
    if role not in _SOMETIMES_KNOWN:
        role = "own"
    return HeaderField(
        before=before,
        role=role,
        after=after,
        name=name,
        blank=max(blanks, key=blanks.count, default=""),
        example=next(filter(None, values), value)[:100],
        is_optional=(is_template and bool(_OPTIONAL.search(value))) or (bool(records) and not is_usual),
    )


def _read_text_around_value(match: re.Match[str]) -> tuple[str, str]:
    """Read what to write before and after a field's value, without the padding that fitted the old value."""
    before = match["before"]
    if not before.endswith((" ", "|")):
        before += " "
    if "|" not in before:
        if match["after"] == "  ":  # Markdown's line break.
            return before, "  "
        return before, ""
    before = re.sub(r"\| +$", "| ", before)
    if "|" not in match["after"]:
        return before, ""
    if before.endswith(" "):
        return before, " |"
    return before, "|"


def _learn_row(line: str, roles: list[str | None], *, is_template: bool) -> HeaderField:
    """Learn the row of a table that has a column for each field."""
    cells = []
    for role, text in zip(roles, line.split("|"), strict=False):
        if role in _FROM_THE_LOG:
            cells.append(HeaderField(before="", role=role))
        elif is_template or text.strip() == "1":
            cells.append(HeaderField(before=text.strip(), role=None))
        else:
            cells.append(HeaderField(before="", role=None))
    return HeaderField(before="", role="row", cells=cells)


def _list_field_values(name: str, records: list[Outline]) -> list[str]:
    """List what each record that has this field gives for it."""
    by_record = ({match["name"].lower(): match["value"] for _, match in record.find_fields()} for record in records)
    return [fields[name.lower()] for fields in by_record if name.lower() in fields]
