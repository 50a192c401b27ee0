"""Cut prose and names into terms, so that "network policies", `NetworkPolicy` and networkpolicy.go meet."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])[A-Z\d]*|[A-Z]?[a-z][a-z\d]*|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(?:ations?|ating|ated|ates?|ing|ies|ied|ed|es|(?<![su])s|e|y)$")
_DOUBLED = re.compile(r"(?<=..)([^aeiou])\1$")


@lru_cache(maxsize=200_000)
def stem_word(word: str) -> str:
    """Reduce a word to what its forms share: "migrations", "migrate" and "migrating" give "migr"."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word.lower()))


def split_terms(text: str) -> list[str]:
    """Split prose or a name into the stems of its words."""
    return list(map(stem_word, _WORD.findall(text)))


def join_neighbours(terms: list[str]) -> list[str]:
    """Join each term with the next, as a name such as `selfmonitor` does."""
    return list(map(str.__add__, terms, terms[1:]))


_FILLER = """
a about across add adopt after all allow an and any approach architecture are as at avoid based be before between by can
change choose decide decision do each enable for from have how if impact implement implementation improve in initial
instead integrate into introduce is it its keep make may more move must new no not of off on one only or our out over
per prefer record redesign remove replace run set setup shall should simplified so strategy structure support switch
than that the their them then this through to under up use used uses using via we when where which will with within
without
"""
_IN_ANY_REPOSITORY = """
adr app application base cmd code com common config configuration core data default doc feature file format helper index
init internal java lib library main management module name org package pkg project resource shared source src system
tool type util utility value
"""
EMPTY_TERMS = frozenset(split_terms(_FILLER + _IN_ANY_REPOSITORY))
"""The terms that say nothing about which code is meant."""
