"""Find, in a large folder, the few records that can bear on some others, without parsing the rest."""

import re
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import unquote

from bot.decoding import decode
from bot.errors import Problem
from bot.register.filenames import get_record_stem, is_front_page, parse_record_number
from bot.register.folders import list_record_pages
from bot.register.layouts import find_layout
from bot.register.listing import parse_record_file
from bot.register.markups import SUFFIXES
from bot.register.reading import Read
from bot.register.relations import VERB_STEMS

MAX_PAGES_READ_WHOLE = 100
_SAMPLED_PAGES = 10
"""These show what the folder's titles start with, and the order of day and month in its dates."""
_STEMS_AS_BYTES = [stem.encode() for stem in VERB_STEMS]
# A verb's line, and the blank lines, list items and title that may follow it.
_STATEMENT = re.compile(rf"(?:{'|'.join(VERB_STEMS)}).*+(?:\n\s*+[-*+#=].*+)*+")


def list_neighbours(files: Collection[str], folder: str, paths: Sequence[str], read: Read) -> list[str]:
    """List the records among a folder's `paths` that have to be read to know the status and relations of `files`."""
    pages = [path for path in paths if path.endswith(SUFFIXES)]
    if len(pages) <= MAX_PAGES_READ_WHOLE or any(map(find_layout, files)):
        return list_record_pages(folder, pages)
    names = _build_name_pattern(files)
    related = {*files, *(path for path in pages if _may_state_relation(path, names, read))}
    references = [
        reference
        for path in related.intersection(pages)
        for parsed in parse_record_file(path, folder, read, is_known=path in files)
        for relation in parsed.relations
        for reference in relation.references
    ]
    # A reference is resolved as in the whole folder only if each record that it might mean is there.
    meant = _build_name_pattern([*files, *references])
    kept = {*related, *pages[:_SAMPLED_PAGES], *(path for path in pages if meant.search(path.lower(), len(folder)))}
    # Whether a README is a record depends on the pages beside it.
    if not any(map(is_front_page, kept)):
        pages = sorted(kept)
    return [path for path in list_record_pages(folder, pages) if path in kept]


def _build_name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Build a pattern for each way to name, in lower case, the records that these paths or references mean."""
    choices = set()
    for name in names:
        target = unquote(name).partition("#")[0].rstrip("/") or name
        stem = re.escape(get_record_stem(target).lower())
        choices.add(rf"(?<!\d){stem}(?!\d)")
        number = parse_record_number(target)
        if digits := re.fullmatch(r"[A-Za-z_ -]*#?(\d{1,6})", name):
            number = int(digits[1])
        if number is not None:
            choices.add(rf"(?<!\d)0*{number}(?!\d)")
    return re.compile("|".join(sorted(choices)))


def _may_state_relation(path: str, names: re.Pattern[str], read: Read) -> bool:
    """Whether a page has a verb such as "supersedes" before one of the names. A log may have them in any order."""
    try:
        data = read(path)
    except Problem:
        return False
    if b"\0" not in data and not any(map(data.lower().__contains__, _STEMS_AS_BYTES)):
        return False
    text = (decode(data) or "").lower().replace("\r", "\n")
    return any(names.search(unquote(found)) for found in _STATEMENT.findall(text)) or find_layout(path) is not None
