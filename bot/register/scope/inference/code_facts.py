"""Read the source files once, for what they define, which words they use and which records they name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.errors import Problem
from bot.register.filenames import get_record_stem
from bot.register.scope.inference.places import Places
from bot.register.scope.inference.subjects import Subject
from bot.register.scope.inference.terms import split_terms, stem_word
from bot.repository.reading.versions import FileSet, StoredFiles
from bot.repository.reading.working_files import WorkingFiles

MAX_FILES_READ = 10_000
_MAX_FILE_BYTES = 300_000
_MAX_TOTAL_BYTES = 100_000_000
_DEFINITION = re.compile(
    rb"(?:class|def|func|function|fn|fun|type|interface|struct|enum|trait|module|record|object|const)"
    rb" ++(?:\([^()\n]{0,80}\) ++|self\.)?+(\w++)"
)
# The last choice is a line of Go's block of imports.
_IMPORT = re.compile(
    rb"\n[ \t]*+(?:(?:import|using|use|require|#?include)[ (]|from (?=\S++ import)|\} from "
    rb'|(?:\w++ )?(?="[^\s"/]++/[^\s"]++"\r?\n))([^\n]{1,200})'
)
_RECORD_NUMBER = re.compile(rb"\b(?<![:/-])(?:adr|decision record)[-_ #:]{0,2}+(\d{1,6})(?![\da-z])")
_PAGE_ENDING = re.compile(rb"(?:/(?:readme|index))?\.(?:md|rst|adoc)\b")
_MAY_NAME_RECORD = r"adr|decision record|[0-9][-_][^ ]*\.(md|rst|adoc)"
_ONLY_WORDS = bytes(byte if byte < 128 and chr(byte).isalnum() else 32 for byte in range(256))
_ONLY_NAMES = bytes(byte if byte in b"-_." else _ONLY_WORDS[byte] for byte in range(256))


class CodeFacts:
    """Which source files have each of the things that these records mention."""

    def __init__(self, version: FileSet, places: Places, subjects: Sequence[Subject]) -> None:
        self.defining: dict[str, list[str]] = defaultdict(list)
        self.using_term: dict[str, set[str]] = defaultdict(set)
        self.importing_term: dict[str, set[str]] = defaultdict(set)
        self.naming_number: dict[int, list[str]] = defaultdict(list)
        """By the number in "ADR 12"."""
        self.naming_page: dict[str, list[str]] = defaultdict(list)
        """By a record's file name, in lower case and without its ending."""
        self._identifiers = {identifier.encode() for subject in subjects for identifier in subject.identifiers}
        self._pages = {get_record_stem(subject.entry.path).lower() for subject in subjects}
        titles = " ".join(subject.entry.title for subject in subjects)
        self._title_words = set(re.findall(rb"[a-z\d]{3,}", titles.lower().encode(errors="replace")))
        is_read_whole = len(places.sources) <= MAX_FILES_READ
        paths = places.sources
        if not is_read_whole:
            paths = _select_files(version, places, subjects)
        for path, data in _read_files(version, paths):
            lowered = data.lower()
            self._note_names(path, data, lowered)
            if is_read_whole:  # A part of the code cannot show that a word is rare.
                self._note_words(path, lowered)

    def _note_names(self, path: str, data: bytes, lowered: bytes) -> None:
        for identifier in self._identifiers.intersection(_DEFINITION.findall(data)):
            self.defining[identifier.decode()].append(path)
        if b"adr" in lowered or b"decision record" in lowered:
            for number in set(map(int, _RECORD_NUMBER.findall(lowered))):
                self.naming_number[number].append(path)
        for ending in _PAGE_ENDING.finditer(lowered):
            before = lowered[max(0, ending.start() - 200) : ending.start()].translate(_ONLY_NAMES)
            if (page := before.rpartition(b" ")[2].decode()) in self._pages:
                self.naming_page[page].append(path)

    def _note_words(self, path: str, lowered: bytes) -> None:
        for word in self._title_words.intersection(lowered.translate(_ONLY_WORDS).split()):
            self.using_term[stem_word(word.decode())].add(path)
        for word in set(b" ".join(_IMPORT.findall(b"\n" + lowered)).translate(_ONLY_WORDS).split()):
            self.importing_term[stem_word(word.decode())].add(path)


def _select_files(version: FileSet, places: Places, subjects: Sequence[Subject]) -> list[str]:
    """Select what to read of a large repository: files that may name a record, and those named for an identifier."""
    selected = []
    if isinstance(version, WorkingFiles | StoredFiles):
        selected = version.find_files_matching(_MAY_NAME_RECORD)
    for identifier in sorted({identifier for subject in subjects for identifier in subject.identifiers}):
        selected += places.by_whole_name.get("".join(split_terms(identifier)), [])[:10]
    sources = set(places.sources)
    return [path for path in dict.fromkeys(selected) if path in sources][:MAX_FILES_READ]


def _read_files(version: FileSet, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """Read each of these files that is text of an ordinary size."""
    read = version.read
    if isinstance(version, WorkingFiles):  # Git would download what a sparse checkout leaves out.
        read = version.read_from_disk
    room = _MAX_TOTAL_BYTES
    for path in paths:
        try:
            data = read(path)
        except (Problem, OSError):
            continue  # A file that cannot be read is no evidence.
        if data and len(data) <= _MAX_FILE_BYTES and b"\0" not in data:
            room -= len(data)
            if room < 0:
                return
            yield path, data
