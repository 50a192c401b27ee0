"""Ranking texts by how well they answer a plain question, with SQLite's full-text engine in memory.

It needs no database, and loads only Python's own sqlite3.
"""

import math
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

from storage.words import pick_keywords, split_words

Text = tuple[str, str]
"""A title, and a body."""

_MIN_PREFIX_CHARS = 5
"""A word of this length also finds the words that it begins: "postgres" finds "PostgreSQL"."""
_SCORE_FOR_ANY_MATCH = 0.3
_SCORE_FOR_TITLE_MATCH = 1.0
_INSERT = "INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)"


class Index:
    """A searchable set of texts. Each is known by its place in the order given."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5 (title, body, content='', tokenize='porter unicode61')")
        self._lock = threading.Lock()
        self._size = self._add_texts(texts, first=0)
        self._db.commit()

    def rank_texts(self, question: str, more: Sequence[Text] = ()) -> list[tuple[int, float]]:
        """Return the place and score of each text that matches, the best first.

        The `more` texts count for this question alone.
        """
        scores: defaultdict[int, float] = defaultdict(float)
        with self._lock:
            try:
                total = self._size + self._add_texts(more, first=self._size)
                for word in pick_keywords(question):
                    for place, score in self._score_word(word, total).items():
                        scores[place] += score
            finally:
                self._db.rollback()
        return sorted(scores.items(), key=lambda pair: (-pair[1], -pair[0]))

    def _add_texts(self, texts: Iterable[Text], first: int) -> int:
        """Add texts, numbered from `first`, and return how many they were."""
        rows = []
        for place, (title, body) in enumerate(texts, first):
            rows.append((place, _join_words(title), _join_words(body)))
        self._db.executemany(_INSERT, rows)
        return len(rows)

    def _score_word(self, word: str, total: int) -> dict[int, float]:
        """Score each text that holds the word, by its place.

        BM25 alone gives no weight to a word that half of the texts hold, which is common among a few records.
        """
        wanted = f'"{word}"'
        if len(word) >= _MIN_PREFIX_CHARS:
            wanted = f"({wanted} OR {wanted}*)"
        found = dict(self._db.execute("SELECT rowid, -bm25(texts) FROM texts WHERE texts MATCH ?", [wanted]))
        if not found:
            return {}
        titled = {place for (place,) in self._db.execute("SELECT rowid FROM texts(?)", [f"title : {wanted}"])}
        rarity = math.log(1 + total / len(found))
        best = max(found.values())
        scores = {place: rarity * (_SCORE_FOR_ANY_MATCH + score / best) for place, score in found.items()}
        for place in titled:
            scores[place] += rarity * _SCORE_FOR_TITLE_MATCH
        return scores


def _join_words(text: str) -> str:
    return " ".join(split_words(text))
