"""One entry of a file that holds many decisions, as it stands in that file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.register.logs.fields import Field
from bot.register.logs.labels import Label
from bot.register.outline import Section

_BLANK_OR_RULE = re.compile(r"[\s*_-]*+(?:<a [^<>]*></a>\s*)?")


class Group(NamedTuple):
    """What the headings above an entry say of it."""

    status: str = ""
    date: str = ""
    dated_heading: Section | None = None
    is_named_for_decisions: bool = False


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """A heading with its text, an item that is a paragraph or part of a list, or a table's row."""

    form: Literal["heading", "item", "row"]
    lines: range
    label: Label
    fields: Sequence[Field]
    """Its labelled pieces. A row has one for each cell."""
    opening: str = ""
    """Its text before any label."""
    group: Group
    heading: Section | None = None
    anchor: str = ""

    def find_field(self, role: str) -> Field | None:
        return next((field for field in self.fields if field.role == role), None)

    @property
    def is_marked(self) -> bool:
        """Whether an id, a date or the word "Decision" shows that it is an entry."""
        return self.label.is_marked or self.find_field("decision") is not None


def trim_span(lines: Sequence[str], start: int, end: int) -> range:
    """Leave out the blank lines and the rule that stand between an entry and the next."""
    while end > start + 1 and _BLANK_OR_RULE.fullmatch(lines[end - 1]):
        end -= 1
    return range(start, end)
