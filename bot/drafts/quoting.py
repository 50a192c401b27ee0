"""Checking the model's quotations against what people wrote. Names, links and words come from the stored message."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.agent.state.team_words import TeamWords
from bot.documents.adr.content import Alternative, Position
from bot.documents.record import CheckedPosition
from bot.errors import Problem
from bot.wording import clip_to_line
from storage.values import Quotable

MAX_QUOTATION_CHARACTERS = 600
_MIN_REASON_LETTERS = 4
"""Fewer are an answer such as "2" or "yes", which gives no reason."""
_PASSAGE_BREAK = re.compile(r"\n|\[?(?:…|\.{3})\]?")
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？\n]")
_QUOTED_LINE = re.compile(r"^>.*", re.MULTILINE)
_EMPHASIS_MARKS = "*_`~"
_QUOTES = "'\"‘’“”"


class Quotation(NamedTuple):
    message: Quotable
    words: str
    """The whole sentences that hold it, so that no "not" before it is lost."""


def find_quotation(quote: str, messages: Sequence[Quotable]) -> Quotation:
    """Find the newest message that holds the quoted words.

    Raises a Problem, which does not repeat the words, unless exactly one person wrote them.
    """
    if len(quote) > MAX_QUOTATION_CHARACTERS:
        raise Problem(f"its quotation is over {MAX_QUOTATION_CHARACTERS} characters. Quote one sentence")
    pattern = _build_quote_pattern(quote)
    found = []
    for message in messages:
        own_words = remove_quoted_lines(message.text)
        if pattern and (match := pattern.search(own_words)):
            found.append(Quotation(message, _widen_to_sentences(own_words, match)))
    if not found:
        raise Problem("its quotation is not in the message. Copy the person's words exactly, with nothing left out")
    if len({each.message.person.id for each in found}) > 1:
        raise Problem("several people wrote those words. Give the message's number, or quote more")
    return found[-1]


def find_whole_sentences(quote: str, text: str) -> str | None:
    """Find the whole sentences of a text that hold the quoted words. None if the words are not there."""
    pattern = _build_quote_pattern(quote[: MAX_QUOTATION_CHARACTERS * 2])
    if pattern and (match := pattern.search(text)):
        return _widen_to_sentences(text, match)
    return None


def check_positions(
    positions: Sequence[Position], messages: Sequence[Quotable]
) -> tuple[list[tuple[Position, CheckedPosition]], list[str]]:
    """Check each position's quotation. Returns the positions that pass, and what is wrong with the others."""
    holding = []
    problems = []
    for place, position in enumerate(positions, 1):
        meant = [message for message in messages if position.message in (None, message.number)]
        try:
            message, words = find_quotation(position.quote, meant)
        except Problem as problem:
            problems.append(f"Position {place} is left out: {problem}.")
            continue
        checked = CheckedPosition(
            user=message.person.id,
            who=message.person.name,
            stance=clip_to_line(re.sub('["“”]', "", position.stance), 120).rstrip(
                "."
            ),  # It must not pass for their words.
            quotation=words,
            url=message.url,
        )
        holding.append((position, checked))
    return holding, problems


def check_reasons(
    alternatives: Sequence[Alternative], team_words: Sequence[TeamWords]
) -> tuple[list[Alternative], list[str]]:
    """Check each alternative's `said`. Returns them all, without the words that fail, and what is wrong with those."""
    texts = [remove_quoted_lines(words.text) for words in team_words]
    checked = []
    problems = []
    for alternative in alternatives:
        if fault := _find_fault_in_said(alternative, texts):
            problems.append(
                f"The `said` of “{alternative.option}” {fault}. Copy a teammate's reason exactly, or leave `said` out, "
                "and the reason is marked as analysis."
            )
            checked.append(alternative.model_copy(update={"said": ""}))
        else:
            checked.append(alternative)
    return checked, problems


def check_names(field: str, names: Sequence[str], team_words: Sequence[TeamWords]) -> list[str]:
    """Report each name in a field that no teammate wrote or confirmed. A guest cannot say who decided.

    That a name was written does not show what was said of that person, which the second reader checks.
    """
    texts = [remove_quoted_lines(words.text) for words in team_words if not words.person.guest]
    return [
        f"`{field}` has “{clip_to_line(name, 100)}”, whom no teammate named. Copy the names, or leave it out."
        for name in names
        if not any(find_whole_sentences(name, text) for text in texts)
    ]


def _find_fault_in_said(alternative: Alternative, texts: Sequence[str]) -> str:
    if not alternative.said:
        return ""
    if passage := find_missing_passage(alternative.said, texts):
        return f"has “{clip_to_line(passage, MAX_QUOTATION_CHARACTERS)}”, which no teammate wrote or confirmed"
    if not gives_a_reason(alternative.said, alternative.option):
        return f"is “{alternative.said}”, which gives no reason"
    return ""


def remove_quoted_lines(message: str) -> str:
    """Take out of a message what its author quotes or forwards, which is not their own."""
    return _QUOTED_LINE.sub("\0", message)


def find_missing_passage(said: str, texts: Sequence[str]) -> str | None:
    """Find the first of the quoted passages that none of the texts holds."""
    for passage in _PASSAGE_BREAK.split(said):
        pattern = _build_quote_pattern(passage)
        if pattern and not any(map(pattern.search, texts)):
            return passage
    return None


def gives_a_reason(said: str, name: str) -> bool:
    """Whether quoted words say enough, beyond the name of what they are about, to be a reason."""
    return sum(map(str.isalpha, said.lower().replace(name.lower(), ""))) >= _MIN_REASON_LETTERS


def _build_quote_pattern(quote: str) -> re.Pattern[str] | None:
    """Build a pattern that matches the words whatever their case, spacing, emphasis and style of quotation marks."""
    bare = quote.translate(dict.fromkeys(map(ord, _EMPHASIS_MARKS))).strip(f" \n.…{_QUOTES}")
    if not bare:
        return None
    pieces = []
    for character in " ".join(bare.split()):
        if character == " ":
            pieces.append(r"\s++")
        elif character in _QUOTES:
            pieces.append(f"[{_QUOTES}]")
        else:
            pieces.append(re.escape(character))
    return re.compile(rf"(?<![a-z0-9]){f'[{_EMPHASIS_MARKS}]*+'.join(pieces)}(?![a-z0-9])", re.IGNORECASE)


def _widen_to_sentences(text: str, match: re.Match[str]) -> str:
    """Return the whole sentences around a match, or the match between ellipses if those are too long."""
    start = max((mark.end() for mark in _SENTENCE_END.finditer(text, 0, match.start() + 1)), default=0)
    following = _SENTENCE_END.search(text, match.end() - 1)
    end = following.end() if following else len(text)
    sentences = text[min(start, match.start()) : end]
    if len(sentences) > MAX_QUOTATION_CHARACTERS:
        return f"…{' '.join(match[0].split())}…"
    return " ".join(sentences.split())
