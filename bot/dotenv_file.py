"""Read a dotenv file, however an editor or a copy from a web page has left it."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import parse_stream

from bot.decoding import read_text
from bot.errors import Problem

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\x1a]")
_CURLY_VALUE = re.compile(r"^([^=#\n]+=[ \t]*)[“”„‘’«](.*?)[“”‘’»](?=[ \t]*(?:#.*)?$)", re.MULTILINE)
_SHELL_PREFIX = re.compile(r"^[ \t]*(?:(?:export|set)[ \t]+(?=\w)|\$env:)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Dotenv:
    """Values and line numbers by upper-case name. As in a shell, the last of a repeated name wins."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    lines: dict[str, int] = field(default_factory=dict)
    unreadable: list[int] = field(default_factory=list)


def read_dotenv(path: Path) -> Dotenv:
    try:
        return parse_dotenv(read_text(path))
    except OSError as error:
        raise Problem(f"{path} could not be read: {error.strerror}.") from None


def _normalize_line_end(line_end: re.Match[str]) -> str:
    """Turn a run of carriage returns into line feeds. Before a line feed they belong to it; else each ends a line."""
    if line_end[0].endswith("\n"):
        return "\n"
    return line_end[0].replace("\r", "\n")


def parse_dotenv(text: str) -> Dotenv:
    """Parse a dotenv file's text. Nothing is interpolated: a `$` in a password is a `$`."""
    text = _INVISIBLE.sub("", text).replace("\u00a0", " ").replace("\u202f", " ")
    text = _SHELL_PREFIX.sub("", re.sub(r"\r+\n?", _normalize_line_end, text))
    found = Dotenv()
    for binding in parse_stream(io.StringIO(_CURLY_VALUE.sub(r"\1'\2'", text))):
        source = binding.original.string
        # The parser counts from the blank lines before an entry.
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        if binding.key and binding.value is not None and _NAME.fullmatch(binding.key):
            found.values[binding.key.upper()] = binding.value.strip()
            found.lines[binding.key.upper()] = line
        elif binding.error or binding.key:
            found.unreadable.append(line)
    return found
