"""Whether two texts of a record say the same, and whether two drafts are about the same decision."""

import difflib
import posixpath
import re

from bot.documents.kinds import get_document_kind
from bot.documents.schema import Document

MIN_SHARE_OF_SAME_WORDS = 0.5
_NUMBER_IN_TITLE = re.compile(
    r"""(?m)((?:\A|^(?:[#=]|title:|id:|number:) +)["']?(?:[A-Z]{2,5}[- ]?)?)(\d{1,14})(?!\w)"""
)
_UNDERLINE = re.compile(r"(?m)^([=~#*-])\1{3,}\s*$")


def has_same_words(old_path: str, old_text: str, new_path: str, new_text: str) -> bool:
    """Whether two texts of a record differ only in whitespace, and in the record's own number."""
    if old_text.split() == new_text.split():
        return True
    return _list_words_without_number(old_path, old_text) == _list_words_without_number(new_path, new_text)


def _list_words_without_number(path: str, text: str) -> list[str]:
    """List a record's words, leaving out the number in its title or id if that is the number of its file."""
    own = re.search(r"\d+", posixpath.basename(path))

    def remove_own_number(match: re.Match[str]) -> str:
        if own and int(match[2]) == int(own[0]):
            return match[1]
        return match[0]

    return _UNDERLINE.sub(r"\1", _NUMBER_IN_TITLE.sub(remove_own_number, text)).split()


def is_same_decision(earlier: Document, later: Document) -> bool:
    """Whether a draft revises an earlier one: it keeps the decision, or keeps the title and most of the decision."""
    before = get_document_kind(earlier).gist(earlier).casefold().split()
    after = get_document_kind(later).gist(later).casefold().split()
    if before == after:
        return True
    if earlier.title.casefold().split() != later.title.casefold().split():
        return False
    return difflib.SequenceMatcher(None, before, after, autojunk=False).ratio() >= MIN_SHARE_OF_SAME_WORDS
