"""Keep secrets out of everything that is stored, logged, shown or sent to a model."""

import base64
import copy
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any
from urllib.parse import quote, quote_plus

from storage.secrets import patterns
from storage.secrets.library import Span
from storage.secrets.patterns import KEY_BEGIN, KEY_END, UNSPACED

REDACTED = "[redacted]"
_MIN_SECRET_CHARS = 6
_BREAK = re.compile(rf"[\s{UNSPACED}]")
_QUOTES = "\"'`´“”„‟‘’‚‛«»‹›"
_WORD = re.compile(r"[A-Za-z][a-z]{0,9}")


class _Finder:
    """Finds any number of strings in one pass, and takes new ones without being rebuilt.

    It samples `width` characters of the text at every `step`. A string of `width + step - 1` characters or more
    always holds a whole sample, so indexing `step` pieces of it is enough. They come from its end, because tokens of
    one kind share their start.
    """

    def __init__(self, width: int, step: int) -> None:
        self.width = width
        self.step = step
        self.shortest = width + step - 1
        self._pieces: dict[str, tuple[tuple[str, int], ...]] = {}

    def add(self, value: str) -> None:
        for offset in range(len(value) - self.shortest, len(value) - self.width + 1):
            piece = value[offset : offset + self.width]
            self._pieces[piece] = (*self._pieces.get(piece, ()), (value, offset))

    def find(self, text: str) -> Iterator[Span]:
        pieces = self._pieces
        width = self.width
        if not pieces:
            return
        sampled = [at for at in range(0, len(text), self.step) if text[at : at + width] in pieces]
        for at in sampled:
            for value, offset in pieces[text[at : at + width]]:
                if at >= offset and text.startswith(value, at - offset):
                    yield at - offset, at - offset + len(value)


class Redactor:
    """Replaces the values it has learnt, in their usual encodings, and secrets of well-known shapes."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._known: set[str] = set()
        self._phrases: list[str] = []
        self._spared: Collection[str] = ()
        self._long = _Finder(width=8, step=8)
        self._short = _Finder(width=4, step=3)
        for value in values:
            self.learn(value)

    def learn(self, value: str) -> None:
        """Hide this value from now on, in each of its usual encodings."""
        value = value.strip()
        if len(value) < _MIN_SECRET_CHARS:
            return
        forms = _list_encodings(value) - self._known
        # A password such as "postgres" is also a word. Blanking it would spoil every text, and so give it away.
        if _WORD.fullmatch(value):
            forms.discard(value)
        for form in forms:
            if len(form) >= _MIN_SECRET_CHARS and form not in REDACTED:
                self._add_form(form)

    def _add_form(self, form: str) -> None:
        self._known.add(form)
        if len(form) >= self._long.shortest:
            self._long.add(form)
        else:
            self._short.add(form)
        if _BREAK.search(form):
            self._phrases.append(form)

    def redact(self, text: str) -> str:
        """Replace each secret in a text. The number of lines stays the same, so that line numbers in citations hold."""
        while True:
            redacted = _replace_spans(text, self._find_spans(text))
            if redacted == text:
                return text
            text = redacted  # A replacement can put a word boundary before another secret, so look again.

    def spare_values(self, made_up: Collection[str]) -> "Redactor":
        """Make a view that leaves these values alone, though they look like secrets. Learnt ones stay hidden."""
        view = copy.copy(self)
        view._spared = made_up
        return view

    def find_secrets(self, text: str) -> set[str]:
        """Return the strings of a text that `redact` would hide."""
        return {text[start:end] for start, end in self._find_spans(text)} - {REDACTED}

    def _find_spans(self, text: str) -> Iterator[Span]:
        shaped = (
            (start, end) for start, end in patterns.find_well_known_secrets(text) if text[start:end] not in self._spared
        )
        return chain(self._long.find(text), self._short.find(text), shaped)

    def redact_typed(self, text: str) -> str:
        """Redact what a person typed. It also hides "the password is …", and a random word sent alone."""
        text = self.redact(text)
        return _replace_spans(text, patterns.find_typed_secrets(text))

    def redact_data(self, value: Any) -> Any:
        """Redact every string in nested mappings, lists and tuples, keys included."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, Mapping):
            return {self.redact_data(key): self.redact_data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact_data(item) for item in value]
        if isinstance(value, tuple):
            return tuple(self.redact_data(item) for item in value)
        return value

    def redact_safe_prefix(self, text: str) -> str:
        """Redact as much of a text that is still arriving as can be shown: a prefix of its final form."""
        while (end := self._find_safe_end(text)) < len(text):
            text = text[:end]
        return self.redact(text)

    def _find_safe_end(self, text: str) -> int:
        """Find where to cut a growing text, so that it ends inside no word, private key or learnt phrase."""
        last_break = _BREAK.search(text[::-1])
        if last_break is None:
            return 0
        end = len(text) - last_break.start()
        closed = max((match.end() for match in KEY_END.finditer(text)), default=0)
        if open_key := KEY_BEGIN.search(text, closed):
            end = min(end, open_key.start())
        for phrase in self._phrases:
            starts = range(max(0, end - len(phrase) + 1), end)
            end = next((at for at in starts if phrase.startswith(text[at:end])), end)
        return end


def clean_token(text: str) -> str:
    """Strip a pasted token of what a copy from a terminal, a header or a chat brings along.

    Raise ValueError if what is left cannot be a token.
    """
    token = re.sub("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]", "", text)
    before = None
    while token != before:
        before = token
        token = token.strip().strip(_QUOTES)
        token = re.sub(r"^(?:(?:authorization|token):\s*|(?:bearer|token|export)\s+)", "", token, flags=re.IGNORECASE)
        token = re.sub(
            r"^(?:[A-Z][A-Z_]*|\w*(?i:token|key|secret|password)|[A-Z][A-Z0-9]*_[A-Z0-9_]+)\s*=(?!=|$)", "", token
        )
    if not token:
        raise ValueError("The token is empty.")
    if re.search(r"\s", token):
        raise ValueError("The token has a space or a line break inside it. Paste the token alone.")
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("The token holds a character that tokens do not have. Copy it again from where it was made.")
    return token


def _list_encodings(value: str) -> set[str]:
    """List the forms in which a value may appear: its lines, and as JSON, hex, URL encoding and base64."""
    raw = value.encode("utf-8", "replace")
    lines = [line.strip() for line in value.splitlines()]
    forms = {line for line in lines if len(lines) == 1 or not (KEY_BEGIN.search(line) or KEY_END.search(line))}
    escaped = json.dumps(value)[1:-1]
    forms |= {escaped, escaped.replace("/", "\\/"), json.dumps(value, ensure_ascii=False)[1:-1]}
    forms |= {raw.hex(), raw.hex().upper()}
    for encoded in (quote(raw), quote(raw, safe=""), quote_plus(raw)):
        forms |= {encoded, re.sub(r"%[0-9A-F]{2}", lambda escape: escape[0].lower(), encoded)}
    for shift in range(3):
        # Inside a longer text, such as `user:token`, the characters at either end also depend on the neighbours.
        whole = base64.b64encode(bytes(shift) + raw).decode()
        first = (shift * 8 + 5) // 6
        last = (shift + len(raw)) * 8 // 6
        for form in (whole[first:last], whole[first:]):
            forms |= {form, form.replace("+", "-").replace("/", "_"), quote(form, safe="")}
    return forms


def _replace_spans(text: str, spans: Iterable[Span]) -> str:
    parts: list[str] = []
    at = 0
    for start, end in sorted(spans):
        if start >= at:
            parts += [text[at:start], REDACTED]
        at = max(at, end)
    return "".join([*parts, text[at:]])
