"""Find the list of words that a repository's spell checker accepts, and add a record's words to it."""

import posixpath
import re
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

from bot.documents.conventions.folders import list_folders_up_to_root, list_paths_below
from bot.documents.editing import edit_text_file
from bot.documents.mentions import URL, mask_code

_SETTINGS_FOLDER = r"(?:\.(?:github|gitlab|config|ci|cspell|spellcheck)|ci)/(?:[\w.-]+/){0,2}"
_WORD_LIST = re.compile(
    rf"(?:{_SETTINGS_FOLDER})?(?:"
    r"\.spelling"  # mdspell
    r"|\.?wordlist\.txt"  # PySpelling
    r"|\.?spell(?:ing|check)[_-]wordlist\.txt"  # Sphinx
    r"|project-words\.txt)"  # CSpell
    r"|\.github/actions/spell(?:ing|-check)/expect\.txt"  # check-spelling
    r"|(?:[\w.-]+/){1,3}(?:Vocab|config/vocabularies)/[\w-]+/accept\.txt"  # Vale
)
_WORD = re.compile(r"[^\W\d_][^\W_]{1,39}(?:['-][^\W_]{1,20}){0,3}")
_NO_ENTRY = re.compile(r"\s*(?:#|$)|personal_ws-")
"""A comment, a blank line, or Aspell's header, which must stay first."""
_MAX_WORDS = 40


def find_word_list(files: list[str], folder: str) -> str | None:
    """Find the word list that is nearest to a folder of records."""
    for level in list_folders_up_to_root(folder):
        if found := list(filter(_WORD_LIST.fullmatch, list_paths_below(level, files))):
            return posixpath.join(level, min(found, key=lambda path: path.count("/")))
    return None


def select_used_words(words: Sequence[str], record: str) -> list[str]:
    """Keep the single words that stand in a record's prose, each once. Spell checkers skip code and addresses."""
    prose = re.sub(URL, " ", mask_code(record))
    single = filter(_WORD.fullmatch, dict.fromkeys(words))
    return [word for word in single if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", prose)][:_MAX_WORDS]


def add_words(data: bytes, words: Sequence[str]) -> bytes:
    """Add the words that a list lacks: in order if it is sorted, and else at its end."""
    return edit_text_file(data, lambda text, newline: _add_words_to_text(text, words, newline))


def _add_words_to_text(text: str, words: Sequence[str], newline: str) -> str:
    lines = text.splitlines(keepends=True)
    # In mdspell's list, the words after a line " - FILE" count for that file alone.
    end = next((at for at, line in enumerate(lines) if line.startswith(" - ")), len(lines))
    for word in words:
        listed = {at: line.strip() for at, line in enumerate(lines[:end]) if not _NO_ENTRY.match(line)}
        if word in listed.values() or word.lower() in listed.values():
            continue
        place = _find_place_of_word(word, listed, end)
        if place:
            lines[place - 1] = lines[place - 1].rstrip("\r\n") + newline
        lines.insert(place, word + newline)
        end += 1
    return "".join(lines)


def _find_place_of_word(word: str, listed: dict[int, str], end: int) -> int:
    """Find the number of a new word's line. A list counts as sorted if at most one word in ten is out of order."""
    if not listed:
        return end
    places = [*listed, max(listed) + 1]
    orders = [[key(entry) for entry in (*listed.values(), word)] for key in (str.lower, str)]
    *entries, new = min(orders, key=lambda keys: _count_out_of_order(keys[:-1]))
    if 10 * _count_out_of_order(entries) > len(entries):
        return places[-1]
    return places[bisect(entries, new)]


def _count_out_of_order(entries: list[str]) -> int:
    return sum(first > second for first, second in pairwise(entries))
