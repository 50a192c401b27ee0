"""Tell whether the model's own text says why an alternative lost, so that Codeplot need not list it."""

import re
from collections.abc import Sequence

from bot.documents.adr.content import Alternative
from bot.documents.adr.sections import ArrangedSection
from bot.register.scope.inference.terms import stem_word
from storage.words import pick_keywords, split_words

_SHARE_IN_PROSE = 1 / 2
_SHARE_IN_COMPARISON = 1 / 4
"""Under a heading for the options, a mention is no accident, so the reason may be reworded more."""


def is_comparison(part: ArrangedSection) -> bool:
    """Whether the model has written about the options here, under a heading for them."""
    return bool(part.written_roles & {"alternatives", "options"})


def explains_alternative(parts: Sequence[ArrangedSection], alternative: Alternative) -> bool:
    """Whether these sections give an alternative's reason between them. A mention of its name is not enough."""
    written = [part for part in parts if part.text]
    text = " ".join(f"{part.heading} {part.text}" for part in written)
    if not _names_option(text, alternative.option):
        written = [part for part in written if is_comparison(part)]
    paragraphs = [paragraph for part in written for paragraph in _stem_paragraphs(part)]
    name = set(map(stem_word, split_words(alternative.option)))
    for sentence in re.split(r"(?<=[.!?])\s+|\n", alternative.reason):
        stems = set(map(stem_word, pick_keywords(sentence)))
        stems = stems - name or stems
        if stems and not any(len(stems & words) > share * len(stems) for words, share in paragraphs):
            return False
    return bool(written)


def list_unexplained(parts: Sequence[ArrangedSection], alternatives: Sequence[Alternative]) -> list[Alternative]:
    """List the alternatives whose reasons the model's own text lacks."""
    return [each for each in alternatives if not explains_alternative(parts, each)]


def _names_option(text: str, option: str) -> bool:
    """Whether a text has each keyword of an option's name, in any order and form."""
    name = set(map(stem_word, pick_keywords(option) or split_words(option)))
    return bool(name) and name <= set(map(stem_word, split_words(text)))


def _stem_paragraphs(part: ArrangedSection) -> list[tuple[set[str], float]]:
    """List each paragraph's stems, with the share of a sentence's keywords that it must exceed to say the same."""
    share = _SHARE_IN_COMPARISON if is_comparison(part) else _SHARE_IN_PROSE
    return [(set(map(stem_word, split_words(paragraph))), share) for paragraph in part.text.split("\n\n")]
