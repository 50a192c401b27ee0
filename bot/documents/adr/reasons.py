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


def explains_alternative(part: ArrangedSection, alternative: Alternative) -> bool:
    """Whether a section's text gives an alternative's reason. A mention of its name is not enough."""
    if is_comparison(part):
        return _holds_reason(part.text, alternative, _SHARE_IN_COMPARISON)
    is_named = _names_option(f"{part.heading} {part.text}", alternative.option)
    return is_named and _holds_reason(part.text, alternative, _SHARE_IN_PROSE)


def list_unexplained(parts: Sequence[ArrangedSection], alternatives: Sequence[Alternative]) -> list[Alternative]:
    """List the alternatives whose reasons the model's own text lacks."""
    written = [part for part in parts if part.text]
    return [each for each in alternatives if not any(explains_alternative(part, each) for part in written)]


def _names_option(text: str, option: str) -> bool:
    """Whether a text has each keyword of an option's name, in any order and form."""
    name = set(map(stem_word, pick_keywords(option) or split_words(option)))
    return bool(name) and name <= set(map(stem_word, split_words(text)))


def _holds_reason(text: str, alternative: Alternative, share: float) -> bool:
    """Whether, for each sentence of the reason, one paragraph has more than this share of its keywords."""
    paragraphs = [set(map(stem_word, split_words(paragraph))) for paragraph in text.split("\n\n")]
    name = set(map(stem_word, split_words(alternative.option)))
    for sentence in re.split(r"(?<=[.!?])\s+|\n", alternative.reason):
        stems = set(map(stem_word, pick_keywords(sentence)))
        stems = stems - name or stems
        if stems and all(len(stems & paragraph) <= share * len(stems) for paragraph in paragraphs):
            return False
    return True
