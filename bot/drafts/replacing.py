"""Replacing passages in the text of a document. Quotations, paths and ids are never changed."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from bot.agent.tool import Refused
from bot.documents.schema import Document, list_prose_fields
from bot.wording import clip_to_line
from storage.values import Json

_LAST_BULLET = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\Z", re.MULTILINE)
_WORD_CHARACTER = "[0-9A-Za-zÀ-ɏ]"
"""Scripts that put no space between words are left out, so that a passage in one can start anywhere."""
_WORD_START = rf"(?<!{_WORD_CHARACTER})(?<!{_WORD_CHARACTER}[-–._])(?<!/)(?<![0-9][,:])"
_WORD_END = rf"(?!{_WORD_CHARACTER}|[._/]{_WORD_CHARACTER}|(?<=[0-9])[-–,:][0-9])"
"""A figure, a name in code and a path are each one word: "1.5", "100,000", `read_timeout`, `shop/redis.py`."""


class Replacement(BaseModel):
    old: str = Field(pattern=r"\S")
    new: str


class _Match(NamedTuple):
    start: int
    end: int
    replacement: Replacement


def replace_passages(document: Document, replacements: Sequence[Replacement], skipped: Collection[str]) -> Json:
    """Return a document's fields with each passage replaced wherever it stands, except in the `skipped` fields.

    All passages are looked up before any is replaced. Raises Refused with each that is missing or ambiguous.
    """
    replacer = _Replacer(replacements)
    fields = replacer.edit_fields(document, "", skipped)
    faults = replacer.faults
    for replacement in replacements:
        if replacement.old not in replacer.found:
            faults.append(
                f"{_quote_passage(replacement)} is not in the text. Copy whole words as you last sent them. "
                "Quotations, paths and the fields in `revises` are not searched."
            )
    if faults:
        raise Refused("Mend these replacements:" + "".join(f"\n- {fault}" for fault in faults))
    return fields


class _Replacer:
    """Edits each text of a document, and notes which passages it found and which it could not place."""

    def __init__(self, replacements: Sequence[Replacement]) -> None:
        distinct = {(each.old, each.new): each for each in replacements}
        self._patterns = [(_compile_passage(each.old), each) for each in distinct.values()]
        self.found: set[str] = set()
        self.faults: list[str] = []

    def edit_fields(self, content: BaseModel, prefix: str, skipped: Collection[str] = ()) -> Json:
        fields = content.model_dump(mode="json")
        prose = list_prose_fields(content)
        for name, value in content:
            if name in skipped:
                continue
            if name in prose and isinstance(value, str):
                fields[name] = self._edit_text(value, prefix + name)
            elif name in prose or (isinstance(value, list) and all(isinstance(item, BaseModel) for item in value)):
                fields[name] = self._edit_items(value, prefix + name)
        return fields

    def _edit_items(self, items: list[Any], place: str) -> list[Any]:
        """Edit the items of a list, and drop those that lose their text."""
        kept: list[Any] = []
        for index, item in enumerate(items):
            if isinstance(item, str):
                if text := self._edit_text(item, f"{place}.{index}"):
                    kept.append(text)
                continue
            fields = self.edit_fields(item, f"{place}.{index}.")
            body = list_prose_fields(item)
            if "text" in body:  # A section's heading is nothing without it.
                body = ["text"]
            had_text = any(getattr(item, name) for name in body)
            if not had_text or any(fields[name] for name in body):
                kept.append(fields)
        return kept

    def _edit_text(self, text: str, place: str) -> str:
        matches = self._find_passages(text, place)
        for first, second in pairwise(matches):
            if second.start < first.end:
                both = f"{_quote_passage(first.replacement)} and {_quote_passage(second.replacement)}"
                self.faults.append(f"{both} overlap in `{place}`. Make them one.")
        for start, end, replacement in reversed(matches):
            if replacement.new.strip():
                text = _insert_new_text(text[:start], replacement, text[end:])
            else:
                text = _close_gap(text[:start], text[end:])
        return text.strip()

    def _find_passages(self, text: str, place: str) -> list[_Match]:
        """Find the passages that stand once in a text, in their order there."""
        matches = []
        for pattern, replacement in self._patterns:
            match = pattern.search(text)
            if match is None:
                continue
            self.found.add(replacement.old)
            if pattern.search(text, match.start() + 1):
                self.faults.append(f"{_quote_passage(replacement)} stands more than once in `{place}`. Quote more.")
            else:
                matches.append(_Match(match.start(), match.end(), replacement))
        return sorted(matches, key=lambda match: match.start)


def _compile_passage(passage: str) -> re.Pattern[str]:
    """Build a pattern in which any whitespace matches any other, and "5 days" is not found in "15 days"."""
    words = passage.split()
    pattern = r"\s+".join(map(re.escape, words))
    if re.match(_WORD_CHARACTER, words[0][0]):
        pattern = _WORD_START + pattern
    if re.match(_WORD_CHARACTER, words[-1][-1]):
        pattern += _WORD_END
    return re.compile(pattern)


def _insert_new_text(before: str, replacement: Replacement, after: str) -> str:
    """Put a new passage between two texts. They keep their own whitespace, unless the passage changes it."""
    old = replacement.old
    new = replacement.new.removeprefix(old.removesuffix(old.lstrip())).removesuffix(old.removeprefix(old.rstrip()))
    if new[0].isspace():
        before = before.rstrip()
    if new[-1].isspace():
        after = after.lstrip()
    return before + new + after


def _close_gap(before: str, after: str) -> str:
    """Join the text around a deleted passage, leaving no doubled space, extra blank line or empty bullet."""
    if not after.partition("\n")[0].strip():
        before = _LAST_BULLET.sub("", before)
    head = before.rstrip()
    tail = after.lstrip()
    left = before.removeprefix(head)
    right = after.removesuffix(tail)
    if "\n" in right:  # The next line keeps its indent.
        breaks = max(left.count("\n"), right.count("\n"))
        return head + "\n" * breaks + right.rpartition("\n")[2] + tail
    if "\n" not in left and re.match(r"[.,;:!?)](\s|$)", after):
        return head + after
    return head + (left or right) + tail


def _quote_passage(replacement: Replacement) -> str:
    return f"“{clip_to_line(replacement.old, 120)}”"
