"""Find the labelled pieces of an entry, such as "**Status:** Accepted" or a sub-heading "Context"."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from bot.register.roles import classify_heading

HEADER_ROLES = (
    *("status", "date", "deciders", "owner", "approvers"),
    *("supersedes", "superseded by", "amends", "revisit", "applies to"),
)

_OWN_ROLES = {
    "decision": r"(?:final |the |our )?(?:decision(?: made| outcome)?|choice)|decided|chose|chosen(?: \w+)?|resolution"
    r"|what(?: we (?:chose|decided|did))?|决[策定]|決[策定]|결정|решение|decisi[oó]n|décision|decisão|entscheidung",
    "reason": r"why(?: (?:this|it|not|now|we chose)\b.{0,20})?|rationale|reason(?:s|ing)?|justifications?|because"
    r"|理由|原因|근거|이유|причина|почему|motivo|razón|raison|begründung",
    "applies to": r"applies[ -]to|files|paths|globs",
    "other": r"risks?|notes?|evidence|costs?|scope|sources?|questions?|examples?|related(?: \w+)?|affect(?:s|ed \w+)"
    r"|mitigations?|follow.?ups?|verification|validation|results?|outcomes?|effects?"
    r"|pros|cons|findings?|details|pattern|id|tags?|tickets?|reversal(?: \w+)?|reversib\w+|constraints?",
}
_FILLERS = ("considered", "and", "&", "/", "the", "other", "notes", "statement", "accepted", "key", "evaluated")
_LABEL = re.compile(
    r"(?:^[ \t]{0,6}(?:[-*+>] +|:)?|(?<=[.·|•;] )|(?<=\S  ))"
    r"(?P<mark>\*\*|__|\*|_|)(?P<name>[^\W\d_][\w /&-]{0,39}?)(?: \([^()]{1,40}\))?"
    r"(?:(?P<colon>[:：](?P=mark)?|(?P=mark) ?[:：])|\.?(?P=mark)(?<=[*_])(?: [-–—])?)(?:[ \t]+|$|(?<=：))"
)
_MAX_LINE_CHARACTERS = 5_000


class Field(NamedTuple):
    """A labelled piece of an entry."""

    name: str
    role: str | None
    text: str
    """All of its text, which may take several lines."""
    line: int
    column: int
    value: str
    """What stands at `line` and `column`: its text's first line."""
    opening: str = ""
    """Its label as it is typed, such as `- **Status**: `. Empty for a sub-heading or a cell."""


@lru_cache(maxsize=4096)
def classify_field(name: str) -> str | None:
    """Find the role of a label or a sub-heading. One such as "Context window size" names a subject, and has none."""
    name = re.sub(r"\(.*\)|[*_:：.]", " ", name[:80].lower()).strip()
    for role, pattern in _OWN_ROLES.items():
        if re.fullmatch(pattern, name):
            return role
    known = classify_heading(name)
    if known in HEADER_ROLES:
        return known
    if not all(word in _FILLERS or classify_heading(word) for word in name.split()):
        return None
    if known == "decision" and name != "solution":
        return None
    return known


def read_fields(lines: Sequence[str], span: range) -> list[Field]:
    """Read the labelled pieces in some lines. Each runs up to the next label."""
    labels = [(at, label) for at in span for label in _find_labels(lines[at])]
    fields = []
    for place, (at, label) in enumerate(labels):
        value = lines[at][label.end() :]
        rest = lines[at + 1 : span.stop]
        if place + 1 < len(labels):
            next_at, following = labels[place + 1]
            rest = lines[at + 1 : next_at]
            if next_at == at:
                value = lines[at][label.end() : following.start()]
        value = value.rstrip("·|•;\\ \t\r\n")
        text = "\n".join([value, "".join(rest)]).strip()
        fields.append(Field(label["name"], classify_field(label["name"]), text, at, label.end(), value, label[0]))
    return fields


def _find_labels(line: str) -> Iterator[re.Match[str]]:
    """Find a line's labels. One that is not bold, or stands within the line, must have a known name."""
    if ":" not in line and "：" not in line and "**" not in line:
        return
    for label in _LABEL.finditer(line[:_MAX_LINE_CHARACTERS].rstrip("\r\n")):
        role = classify_field(label["name"])
        is_bold = len(label["mark"]) == 2
        if label.start() == 0:
            is_closed = is_bold and label["mark"] in (label["colon"] or "")
            is_label = role is not None or (is_closed and not label[0].startswith(" "))
        else:
            is_label = bool(label["colon"]) and (role in HEADER_ROLES or (is_bold and role is not None))
        if is_label:
            yield label
