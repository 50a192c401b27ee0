"""Find the decisions that are rows of a table."""

import re
from collections.abc import Iterator, Sequence

from bot.register.logs.fields import Field, classify_field
from bot.register.logs.labels import DATE, Label, cut_to_title, parse_label
from bot.register.logs.log_entry import Group, LogEntry

_RULE = re.compile(r"[ :|]*+-[ :|-]*+")
_CELL = re.compile(r"(?:\\.|[^|\\\r\n])*+")
_ID_COLUMN = re.compile(
    r"#|no\.?|nr\.?|n°|№|number|ref|(?:adr|dec|decision|record)? ?(?:id|#|no\.?)|adr", re.IGNORECASE
)
_TITLE_COLUMN = re.compile(r"title|name|titel|titre|título|标题|제목", re.IGNORECASE)
_SUBJECT_COLUMN = re.compile(r"question|topic|item|summary|description|subject|proposal|idea|option", re.IGNORECASE)
_LINK_TO_PAGE = re.compile(r"\]\((?:#|[^()\s]{0,300}\.(?:md|rst|adoc)\b)")


def find_rows(lines: Sequence[str], span: range, group: Group) -> Iterator[LogEntry]:
    """Yield the rows of each table of decisions. A row that leads to a record elsewhere is part of an index."""
    columns: list[tuple[str, str | None]] = []
    for at in span:
        if "|" not in lines[at]:
            columns = []
        elif at > span.start and _RULE.fullmatch(lines[at].strip()):
            columns = _read_columns(lines[at - 1], group)
        elif columns and (row := _read_row(lines[at], at, columns, group)):
            yield row


def split_cells(line: str) -> list[tuple[int, str]]:
    """Split a row into its cells' texts, each with the column at which it starts."""
    cells = []
    start = len(line) - len(line.lstrip().removeprefix("|"))
    end = len(line.rstrip())
    while start < end:
        cell = _CELL.match(line, start)
        assert cell
        padding = min(len(cell[0]) - len(cell[0].lstrip()), max(len(cell[0]) - 1, 0))
        cells.append((start + padding, cell[0].strip()))
        start = cell.end() + 1
    return cells


def _read_columns(head: str, group: Group) -> list[tuple[str, str | None]]:
    """Name each column and its role. There are none for a table with no column that could be the title."""
    names = [text.strip("*_ ") for _, text in split_cells(head)]
    roles = ["id" if _ID_COLUMN.fullmatch(name) else classify_field(name) for name in names]
    titles = [at for at, name in enumerate(names) if _TITLE_COLUMN.fullmatch(name)]
    decisions = [at for at, role in enumerate(roles) if role == "decision"]
    subjects = [at for at, name in enumerate(names) if _SUBJECT_COLUMN.fullmatch(name)]
    candidates = decisions
    if decisions or group.status or {"id", "status"} <= set(roles):
        candidates = [*titles, *decisions, *subjects]
    if not candidates:
        return []
    roles[candidates[0]] = "title"
    return list(zip(names, roles, strict=True))


def _read_row(line: str, at: int, columns: list[tuple[str, str | None]], group: Group) -> LogEntry | None:
    fields = [
        Field(name, role, text, at, column, text)
        for (name, role), (column, text) in zip(columns, split_cells(line), strict=False)
    ]
    texts = {field.role: field.text for field in fields}
    if not texts.get("title") or _is_index_row(fields):
        return None
    label = _read_label(texts["title"], texts.get("id", ""))
    opening = ""
    if len(texts["title"]) > len(label.lead + label.title) + len("****."):
        opening = texts["title"]
    return LogEntry(form="row", lines=range(at, at + 1), label=label, fields=fields, opening=opening, group=group)


def _is_index_row(fields: list[Field]) -> bool:
    naming = [field for field in fields if field.role in ("id", "title") or field.name.lower() in ("link", "file")]
    return any(field.text.startswith("[") and _LINK_TO_PAGE.search(field.text) for field in naming)


def _read_label(title: str, given_id: str) -> Label:
    label = parse_label(title)
    if given_id and not re.fullmatch(DATE, given_id):
        own = parse_label(f"{given_id.strip('`*~')}: ")
        label = own._replace(title=label.lead + label.title, status=label.status, date=label.date)
    return label._replace(title=cut_to_title(label.title))
