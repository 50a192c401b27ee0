"""Say what an entry states of itself, in the terms in which the register reads any record."""

import re

from bot.register.found_record import FoundRecord
from bot.register.logs.fields import HEADER_ROLES, read_fields
from bot.register.logs.log_entry import LogEntry
from bot.register.logs.splitting import LogFile

_RELATION = re.compile(
    r"(?:^|(?<=[.|] ))[-*_>(\[⚠️ ]{0,8}(?:(?:Update|Note)\b[^:\n]{0,20}:[*_ ]{1,3})?"
    r"(?:This (?:decision |entry )?(?:is |was |has been )?)?(?P<words>(?:partially |partly )?"
    r"(?:super[sc]ede[sd]|amends|amended by|replaces|replaced by|Revisit this)\b.{0,400}?)(?=\. |\.?[ \r]*$| \|)",
    re.IGNORECASE | re.MULTILINE,
)
_RETIRED_BANNER = re.compile(
    r"[>*_⚠️ ]{0,8}(?P<words>(?:Deprecated|Withdrawn|Reversed|Reverted|Obsolete)\b[^:\n]{0,200})$"
)


def describe_entry(log: LogFile, entry: LogEntry) -> FoundRecord:
    """Gather an entry's title, header fields, relations and decision."""
    statements = [(field.name, _read_first_paragraph(field.text)) for field in entry.fields if _is_header(field.role)]
    if entry.form == "row":
        cells = [field.text for field in entry.fields]
        statements += [
            (each.name, each.value) for each in read_fields(cells, range(len(cells))) if _is_header(each.role)
        ]
    status = entry.label.status or _read_banner(entry.opening)
    if status:
        statements.append(("Status", status))
    statements.append(("Date", entry.label.date or entry.group.date))
    text = "".join(log.lines[entry.lines.start : entry.lines.stop])
    sentences = [found["words"] for found in _RELATION.finditer(text)]
    if entry.group.status and not _states_status(statements):
        statements.append(("Status", entry.group.status))
    return FoundRecord(
        title=entry.label.title,
        number=entry.label.number,
        fields=[(name, _link_own_ids(value, entry.label.prefix)) for name, value in statements if value],
        sentences=[_link_own_ids(sentence, entry.label.prefix) for sentence in sentences],
        decision=_find_decision(entry),
        anchor=entry.anchor,
        lines=entry.lines,
    )


def _is_header(role: str | None) -> bool:
    return role in HEADER_ROLES


def _states_status(statements: list[tuple[str, str]]) -> bool:
    return any(name.lower() == "status" and value for name, value in statements)


def _read_banner(opening: str) -> str:
    """Read a first line such as "**Deprecated** in 2031". With a colon after it, the word labels something else."""
    if banner := _RETIRED_BANNER.match(opening.partition("\n")[0].rstrip()):
        return banner["words"]
    return ""


def _read_first_paragraph(text: str) -> str:
    """Read a field's first line, and the lines that only continue its sentence."""
    first, *others = text[:1000].splitlines() or [""]
    for line in others:
        if not re.match(r"\s*(?:[a-z\[(]|[-*+] `)", line):
            break
        first += f" {line.strip()}"
    return first


def _find_decision(entry: LogEntry) -> str:
    """Find the text that says what was decided or, failing that, why."""
    decision = entry.find_field("decision")
    if decision and decision.text:
        return decision.text
    texts = [entry.opening]
    for field in entry.fields:
        if field.role in ("reason", "summary", "context"):
            texts.append(field.text)
        elif _is_header(field.role):
            texts.append(field.text.partition("\n\n")[2])
    texts += [field.text for field in entry.fields if field.role is None]
    return next(filter(None, texts), "")


def _link_own_ids(text: str, prefix: str) -> str:
    """Turn each id of the same log, such as D-4, into a link to its entry. Links that are there already stay."""
    letters = re.escape(prefix.strip("-_ #"))
    own_id = rf"(?:{letters}[-_ ]?#?|#)" if letters else r"(?:(?:decision|entry) #?|#)"
    pattern = rf"\[[^\[\]]*\]\([^()]*\)|(?<![\w/-]){own_id}(\d{{1,6}})(?![\w-])"
    return re.sub(
        pattern, lambda found: f"[{found[0]}](#{found[1]})" if found[1] else found[0], text, flags=re.IGNORECASE
    )
