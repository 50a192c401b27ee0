"""Whether two tasks are about the same thing, judged by the terms that they share."""

import math
import re
from itertools import pairwise

from bot.register.scope.inference.terms import stem_word
from storage.words import pick_keywords, split_words

MAX_TASK_CHARS = 600
MAX_TERMS = 24
MIN_LIKENESS = 0.25
MIN_LIKENESS_BY_ONE_TERM = 0.5
"""One shared term is chance, unless the tasks have hardly any other."""
_LINK = re.compile(r"\w+://\S+")
_IN_ANY_TASK = """
add allow broken bug build change check class code cover create delete docs document ensure error fail feature file fix
function implement improve issue keep let make mend method missing module need new now only pass please py remove rename
return run set support sure take task test too up update want without work write wrong
das de del dem den der des die du een el en et ein eine fur het im la las le les los mit para por pour que un una
und une van von zu
"""
_EMPTY_TERMS = frozenset(map(stem_word, _IN_ANY_TASK.split()))


def list_task_terms(task: str) -> set[str]:
    """List the stems of the words that say what a task is about."""
    text = _LINK.sub(" ", task[:MAX_TASK_CHARS])
    terms = [stem_word(word) for word in pick_keywords(text) if len(word) > 1 and not word.isdecimal()]
    # Chinese and Japanese come a character at a time, and two of those say as much as a word.
    for first, second in pairwise(split_words(text)):
        if len(first) == len(second) == 1 and min(first, second) >= "\u30a0":
            terms.append(first + second)
    return set([term for term in terms if term not in _EMPTY_TERMS][:MAX_TERMS])


def measure_likeness(terms: set[str], other: set[str]) -> float:
    """Measure how alike two tasks are, up to 1. It is 0 if they share too little to be related."""
    shared = len(terms & other)
    if not shared:
        return 0
    likeness = shared / math.sqrt(len(terms) * len(other))
    if likeness < MIN_LIKENESS or (shared == 1 and likeness < MIN_LIKENESS_BY_ONE_TERM):
        return 0
    return likeness
