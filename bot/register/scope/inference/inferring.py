"""Infer the scope of records that declare none: the places that a record names, and those that share its words."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import unquote

from bot.register.entry import RecordEntry
from bot.register.filenames import get_record_stem
from bot.register.register import Register
from bot.register.scope.globbing import escape_path
from bot.register.scope.inference.code_facts import CodeFacts
from bot.register.scope.inference.likeness import Likeness
from bot.register.scope.inference.places import Places
from bot.register.scope.inference.subjects import Subject, read_subject
from bot.repository.reading.versions import FileSet

_MAX_PLACES = 40
_MAX_NAMESAKES = 3
"""A name that more files than this have, or define, does not say which is meant."""


def infer_globs(entries: Sequence[RecordEntry], register: Register, version: FileSet) -> dict[str, list[str]]:
    """Infer the globs of each of these records, by its name."""
    if not entries:
        return {}
    places = Places(version.paths)
    subjects = [read_subject(entry, register.read_text(entry)) for entry in entries]
    facts = CodeFacts(version, places, subjects)
    likeness = Likeness(subjects, places, facts)
    numbers = Counter(entry.number for entry in register.entries if entry.source is None)
    widespread = _find_widespread_identifiers(subjects)
    inferred = {}
    for subject in subjects:
        found = [
            *_find_named_places(subject, places),
            *_find_files_naming(subject.entry, facts, has_own_number=numbers[subject.entry.number] == 1),
            *_find_definitions(subject.identifiers - widespread, facts),
            *likeness.find_places(subject),
        ]
        inferred[subject.entry.name] = [escape_path(place) for place in list(dict.fromkeys(found))[:_MAX_PLACES]]
    return inferred


def _find_named_places(subject: Subject, places: Places) -> Iterator[str]:
    """Find what a record names by its path, by the end of its path or by its file name."""
    text = unquote(subject.text)
    for path in subject.entry.cites:
        is_passing = places.is_big(path) and path not in subject.decision
        # An inherited record's paths are those of another repository, unless this one has them too.
        is_here = subject.entry.source is None or path in places.sizes
        if is_here and not is_passing and path.rpartition("/")[2] in text:
            yield path
    for word in sorted(subject.paths):
        found = places.find_by_ending(word.removeprefix("./").strip("/"))
        if len(found) <= _MAX_NAMESAKES:
            yield from (place for place in found if not places.is_big(place) and ("/" in word or place in places.files))


def _find_files_naming(entry: RecordEntry, facts: CodeFacts, *, has_own_number: bool) -> Iterator[str]:
    """Find the files that name a record, as a comment does."""
    if entry.anchor is None:
        yield from facts.naming_page.get(get_record_stem(entry.path).lower(), [])
    if entry.number is not None and entry.source is None and has_own_number:
        yield from facts.naming_number.get(entry.number, [])


def _find_widespread_identifiers(subjects: Sequence[Subject]) -> set[str]:
    """Find the identifiers that so many records name that they are the project's vocabulary."""
    naming = Counter(identifier for subject in subjects for identifier in subject.identifiers)
    return {identifier for identifier, count in naming.items() if count > max(3, len(subjects) * 0.15)}


def _find_definitions(identifiers: Collection[str], facts: CodeFacts) -> Iterator[str]:
    for identifier in sorted(identifiers):
        files = facts.defining.get(identifier, [])
        if len(files) <= _MAX_NAMESAKES:
            yield from files
