"""Name one of the entries of a file as `path#anchor`, and find the entry that an anchor means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from bot.register.entry import RecordEntry
from bot.register.markups import SUFFIXES

_ID = r"(?:[^\W\d_]{1,12}+-{0,2}){0,3}(\d{1,6})"
_MAX_BASENAME_CHARACTERS = 80
_DATE = r"\d{4}-\d\d-\d\d-+"


def split_record_name(name: str) -> tuple[str, str | None]:
    """Split a record's name into its file and its anchor, which is None for a whole file."""
    path, _, anchor = name.rpartition("#")
    if path.endswith(SUFFIXES) and anchor and not name.endswith(SUFFIXES):
        return path, anchor
    return name, None


def get_record_file(name: str) -> str:
    return split_record_name(name)[0]


def get_record_basename(name: str) -> str:
    """Get the name under which a record is saved alone: its file's or, for an entry, its anchor with a suffix."""
    path, anchor = split_record_name(name)
    if anchor is None:
        return posixpath.basename(path)
    return anchor[:_MAX_BASENAME_CHARACTERS] + posixpath.splitext(path)[1]


def build_anchor(words: str) -> str:
    """Make of a heading's words the anchor that git hosts give it."""
    composed = unicodedata.normalize("NFC", words)  # Some editors save an accent apart from its letter.
    return re.sub(r"[^\w -]", "", composed.strip().lower()).replace(" ", "-")


def parse_anchor_number(anchor: str) -> int | None:
    """Read the number that an anchor of a numbered log starts with, as in `d-004-cache-pages`."""
    if found := re.match(rf"(?:{_DATE})?{_ID}(?:-|$)", anchor):
        return int(found[1])
    return None


class AnchorIndex:
    """Finds among a file's entries the one that an anchor means.

    Its title alone will do, and so will its number. So a name outlasts a new number, or a status in the heading.
    """

    def __init__(self, entries: Sequence[RecordEntry]) -> None:
        self._by_anchor = {entry.anchor: entry for entry in entries}
        self._by_title: dict[str, list[RecordEntry]] = defaultdict(list)
        self._by_number: dict[int | None, list[RecordEntry]] = defaultdict(list)
        for entry in entries:
            self._by_title[_squeeze_hyphens(build_anchor(entry.title))].append(entry)
            self._by_number[entry.number].append(entry)

    def find(self, anchor: str) -> RecordEntry | None:
        anchor = unicodedata.normalize("NFC", anchor.lower())
        if anchor in self._by_anchor:
            return self._by_anchor[anchor]
        words = _squeeze_hyphens(anchor)
        found = self._by_title.get(words)
        if not found and (number := re.fullmatch(_ID, anchor)):
            found = self._by_number.get(int(number[1]))
        if not found and (lead := re.match(rf"{_DATE}(?:{_ID}-)?|{_ID}-", words)):
            found = self._by_title.get(words[lead.end() :])
        if not found or len(found) > 1:
            return None
        return found[0]


def find_by_anchor(entries: Sequence[RecordEntry], anchor: str) -> RecordEntry | None:
    return AnchorIndex(entries).find(anchor)


def find_by_name(entries: Sequence[RecordEntry], name: str) -> RecordEntry | None:
    """Find the entry that `path#anchor` means. The path may lack its first folders."""
    path, anchor = split_record_name(name)
    if anchor is None:
        return None
    in_file = [entry for entry in entries if entry.name.startswith(f"{path}#")]
    in_file = in_file or [entry for entry in entries if f"/{path}#" in entry.name]
    return find_by_anchor(in_file, anchor)


def _squeeze_hyphens(anchor: str) -> str:
    return re.sub(r"-+", "-", anchor).strip("-")
