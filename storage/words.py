"""Cutting text into the words that search knows it by."""

import re
import unicodedata

# Scripts that are written without spaces are indexed a character at a time, and found as phrases.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,64}}")
_ACCENT = re.compile("[\u0300-\u036f]")
_SHARP = re.compile(r"#(?<=(?<![a-z0-9])[a-z]#)(?![a-z#])")
_PLUS_PLUS = re.compile(r"\+\+(?<=(?<![a-z0-9])[a-z]\+\+)")
MAX_KEYWORDS = 24
_FILLER = """
a about after again all also an and any anyone are as at be because been before being but by can could decide decided
did do does doing for from get go going had has have how i if in instead into is it its just like me my no not of on
or our ours rather reason s should so some t than that the their them then there these they this those to us use used
uses using was we were what when where whether which who why will with would you your
"""
_FILLER_WORDS = frozenset(_FILLER.split())


def split_words(text: str) -> list[str]:
    """Split a text into words, in lower case and without accents."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall(_spell_out_signs(unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))))


def _spell_out_signs(text: str) -> str:
    """Write c# as "csharp" and c++ as "cpp". Signs are no part of a word, so both would be c."""
    return _PLUS_PLUS.sub("pp ", _SHARP.sub("sharp ", text))


def pick_keywords(question: str) -> list[str]:
    """Pick the words of a plain question that say what it is about. If it has none, return all its words."""
    found = list(dict.fromkeys(split_words(question[:2000])))
    meaningful = [word for word in found if word not in _FILLER_WORDS]
    return (meaningful or found)[:MAX_KEYWORDS]
