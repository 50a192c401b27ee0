"""Find the successions that only one of the two records states, and those that name no record."""

import re
from collections.abc import Iterator, Sequence

from bot.register.entry import RecordEntry
from bot.register.layout_records import EntryFinder
from bot.register.lint.finding import Finding, find_line, find_status_line
from bot.register.listing import parse_record_file, resolve_relations
from bot.register.reading import build_reader
from bot.register.register import Register
from bot.register.relations import RecordFinder, Relation
from bot.register.status_meaning import classify_status
from bot.repository.reading.versions import FileSet

_VERB = r"super[sc]e+de|replace"
_SUCCESSIONS = ("supersedes", "superseded_by")


def find_succession_faults(entries: Sequence[RecordEntry], register: Register, version: FileSet) -> Iterator[Finding]:
    """Yield each succession on the record that fails to state it."""
    relations: dict[str, list[Relation]] = {}
    for path, folder in {entry.path: entry.folder for entry in entries}.items():
        for parsed in parse_record_file(path, folder, build_reader(version), is_known=False):
            relations[parsed.entry.name] = parsed.relations
    in_logs = EntryFinder(entries)
    files = RecordFinder(entry.path for entry in entries if entry.anchor is None)
    numbers = {entry.number for entry in entries}
    stated = {}
    for entry in entries:
        its_relations = relations.get(entry.name, [])
        stated[entry.name] = resolve_relations(entry, its_relations, in_logs, files)
        for relation in its_relations:
            if relation.kind in _SUCCESSIONS and not resolve_relations(entry, [relation], in_logs, files):
                yield from _find_missing_record(entry, relation, numbers, register)
    for old in entries:
        for name in old.superseded_by:
            if name in stated:
                yield from _compare_sides(old, register.by_name[name], stated, register)


def _find_missing_record(
    entry: RecordEntry, relation: Relation, numbers: set[int | None], register: Register
) -> Iterator[Finding]:
    """Yield a finding if a succession gives a number that no record has. Links are looked at elsewhere."""
    reference = relation.references[0]
    number = re.fullmatch(r"(?:m?adr|dr|decision)?[-_ ]?#?(\d{1,6})", reference, re.IGNORECASE)
    if number and int(number[1]) not in numbers:
        line = find_line(entry, register, rf"(?:{_VERB}).{{0,200}}{number[1]}", re.escape(reference))
        message = f"The succession names record {int(number[1])}, and there is none. Correct the number."
        yield Finding(entry.path, line, "link", message)


def _compare_sides(
    old: RecordEntry, new: RecordEntry, stated: dict[str, list[tuple[str, str]]], register: Register
) -> Iterator[Finding]:
    if ("superseded_by", new.name) not in stated[old.name]:
        if classify_status(old.status_text) == "superseded" and _says_so_in_prose(old, new, register):
            return
        if new.status in ("proposed", "rejected"):
            return  # It never took the old one's place.
        message = f"{new.name} supersedes this record, which does not say so. Set its status to “Superseded by”"
        yield Finding(old.path, find_status_line(old, register), "succession", f"{message}, with a link to that one.")
    elif ("supersedes", old.name) not in stated[new.name] and not _says_so_in_prose(new, old, register):
        message = f"{old.name} says that this record supersedes it, and this one does not. Add “Supersedes”"
        advice = "with a link to that one, or correct that one."
        yield Finding(new.path, find_status_line(new, register), "succession", f"{message}, {advice}")


def _says_so_in_prose(entry: RecordEntry, other: RecordEntry, register: Register) -> bool:
    """Whether a paragraph of a record speaks of superseding, and names the other one."""
    paragraphs = re.split(r"\n[ \t\r]*+\n", register.read_text(entry))
    return any(re.search(_VERB, each, re.IGNORECASE) and _is_mentioned(other, each) for each in paragraphs)


def _is_mentioned(entry: RecordEntry, text: str) -> bool:
    file_names = re.findall(r"(?<![\w-])[\w-]++\.[a-z]++", text)
    if entry.anchor is None and any(entry.path.endswith(name) for name in file_names):
        return True
    if entry.number is None:
        return entry.title.casefold() in text.casefold()
    return bool(re.search(rf"(?:[A-Za-z]{{2}}[-_ :`#]{{0,2}}|[A-Z]-?|#|(?<![\d-])0)0*+{entry.number}(?!\d)", text))
