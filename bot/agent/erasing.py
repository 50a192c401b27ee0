"""Taking a deleted message, and the copies of it, out of a session's events.

The context, the drafts, the transcript and search are all read from the log, so what leaves the log leaves them all.
A copy is the whole message, a run of its words, or a word that nothing else had brought into the session.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

from bot.agent.context.turns import THINKING_BLOCK_TYPES
from storage import events as ev
from storage.inbox import DeletedText
from storage.values import Person, Value

MARK = "[deleted]"
RUN_WORDS = 4
"""So many words in a row are a copy, however common each is."""
MIN_WORD_CHARS = 3
_IDEOGRAPHS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_{_IDEOGRAPHS}]+")
"""Scripts that are written without spaces count a character as a word."""
_IDEOGRAPH_PAIR = re.compile("[\u30a0-\u30ff\u3400-\u9fff] [\u30a0-\u30ff\u3400-\u9fff]")
"""In Chinese and Japanese, two such characters say about as much as a word does elsewhere."""
_BEFORE_OWN_WORDS = (" — ", "In their own words: ", "”: ")

OUTSIDE_FACTS = (
    *(ev.CheckedOut, ev.Installed, ev.TookIn, ev.BranchRead, ev.Spent, ev.JobEnded, ev.Configured),
    *(ev.Published, ev.ReviewMoved, ev.NumberTaken, ev.FeedbackArrived, ev.RecordEdited, ev.Alerted),
    ev.IssuePosted,
)
"""These say what is so in a repository or on its host. A deletion does not change that."""
OWN_WORDS = (ev.Heard, ev.Reworded, ev.DiscussionRead, ev.GuestWaits)
"""These hold messages as people wrote them. Someone who quotes the deleted message keeps their own."""
CODE_FIELDS = (
    *("id", "ids", "type", "name", "names", "agent", "job", "kind", "role", "digest", "commit", "repo", "checkout"),
    *("fingerprint", "section", "data", "adr_folder", "template", "key", "credential", "stop_reason", "ts"),
)
"""The names, or last words, of fields and keys that code fills in and relies on."""


def list_words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def describe_deleted_text(author: Person, texts: Sequence[str], other_texts: Iterable[str]) -> DeletedText:
    """Work out what marks a copy of these texts: the words and runs of words that `other_texts` do not have."""
    words: set[str] = set()
    runs: set[str] = set()
    for text in texts:
        its_words = list_words(text)
        words.update(word for word in its_words if len(word) >= MIN_WORD_CHARS)
        runs.update(_list_runs(its_words, max(min(RUN_WORDS, len(its_words)), 2)))
        runs.update(pair for pair in _list_runs(its_words, 2) if _IDEOGRAPH_PAIR.fullmatch(pair))
    lengths = {run.count(" ") + 1 for run in runs}
    for other in other_texts:
        its_words = list_words(other)
        words.difference_update(its_words)
        for length in lengths:
            runs.difference_update(_list_runs(its_words, length))
    return DeletedText(author=author.name, texts=list(texts), words=sorted(words), runs=sorted(runs))


def narrow_to_quotation(deleted: DeletedText, quotation: str, other_texts: Iterable[str]) -> DeletedText:
    """Work out what marks a copy in a session that has only had a quotation of the message, from another thread.

    Its work is its own, and may share ordinary words by chance. So a word alone counts only as a name or a number.
    """
    narrowed = describe_deleted_text(Person(id="", name=deleted.author), deleted.texts, other_texts)
    names = {word.casefold() for word in _WORD.findall(quotation) if not (word.isalpha() and word.islower())}
    return narrowed.model_copy(update={"words": sorted(names.intersection(narrowed.words))})


def _list_runs(words: Sequence[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))


def list_strings(content: Any) -> Iterator[str]:
    """List the strings in a stored value, at any depth, but for an image's data."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, Value | dict):
        for name, inner in dict(content).items():
            if name != "data":
                yield from list_strings(inner)
    elif isinstance(content, list):
        for inner in content:
            yield from list_strings(inner)


def _is_literal(annotation: object) -> bool:
    """Whether a field holds one of a few fixed words. With another there, the stored event would not open."""
    return get_origin(annotation) is Literal or any(map(_is_literal, get_args(annotation)))


class Eraser:
    """Replaces the copies of one deleted message."""

    def __init__(self, deleted: DeletedText) -> None:
        self._deleted = deleted
        self._words = set(deleted.words)
        self._runs = set(deleted.runs)
        self._lengths = {run.count(" ") + 1 for run in deleted.runs}
        self._byline = re.compile(rf"{re.escape(deleted.author)}[^\n:]{{0,60}}: ")

    def erase_from_event(self, event: ev.Event) -> ev.Event:
        """Return the event without the copies in it."""
        if isinstance(event, OUTSIDE_FACTS + OWN_WORDS):
            return event
        erased: ev.Event = self._erase_from_content(event)
        return erased

    def erase_from_text(self, text: str) -> str:
        """Return the text with a mark in the place of each copy."""
        text = self._erase_from_answer(self._erase_after_byline(text))
        matches = list(_WORD.finditer(text))
        copied = self._find_copied_words([match[0].casefold() for match in matches])
        pieces = []
        end = 0
        for place in sorted(copied):
            if place - 1 not in copied:
                pieces += [text[end : matches[place].start()], MARK]
            end = matches[place].end()
        return "".join([*pieces, text[end:]])

    def _erase_after_byline(self, text: str) -> str:
        """Erase the whole message where it follows its author's name, even if others have used all its words."""
        for byline in reversed(list(self._byline.finditer(text))):
            for whole in self._deleted.texts:
                end = byline.end() + len(whole)
                if text.startswith(whole, byline.end()) and not text[end : end + 1].isalnum():
                    text = text[: byline.end()] + MARK + text[end:]
        return text

    def _erase_from_answer(self, text: str) -> str:
        """Erase the whole message where it ends an answer or a reason, as a person's own words."""
        for whole in self._deleted.texts:
            if text.endswith(whole) and text.removesuffix(whole).endswith(_BEFORE_OWN_WORDS):
                return text.removesuffix(whole) + MARK
        return text

    def _find_copied_words(self, words: Sequence[str]) -> set[int]:
        copied = {place for place, word in enumerate(words) if word in self._words}
        for length in self._lengths:
            for start, run in enumerate(_list_runs(words, length)):
                if run in self._runs:
                    copied.update(range(start, start + length))
        return copied

    def _erase_from_content(self, content: Any) -> Any:
        if isinstance(content, str):
            return self.erase_from_text(content)
        if isinstance(content, list):
            return [self._erase_from_content(inner) for inner in content if not self._is_dropped_whole(inner)]
        if isinstance(content, dict):
            return {key: self._erase_from_field(key, inner) for key, inner in content.items()}
        if isinstance(content, Value) and not isinstance(content, Person):
            changes = {
                name: self._erase_from_field(name, getattr(content, name))
                for name, field in type(content).model_fields.items()
                if not _is_literal(field.annotation)
            }
            return content.model_copy(update=changes)
        return content

    def _erase_from_field(self, name: str, content: Any) -> Any:
        if name in CODE_FIELDS or name.rpartition("_")[2] in CODE_FIELDS:
            return content
        return self._erase_from_content(content)

    def _is_dropped_whole(self, element: Any) -> bool:
        """Whether a list's element is a block that cannot be edited: signed thinking, or the message's image."""
        block = getattr(element, "block", element)
        return isinstance(block, dict) and (block.get("type") in THINKING_BLOCK_TYPES or block in self._deleted.images)
