"""Which sessions statistics are about: those of a period, a repository and some channels."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.repo import Repo
from bot.settings.forms import parse_duration
from bot.wording import clip_to_line, format_time
from storage.archive import Channels

MAX_PERIOD_CHARS = 40
MAX_REPO_CHARS = 500
_DAYS_IN = {"today": 0, "yesterday": 1}
_LONG_UNITS = {"mo": 30, "month": 30, "quarter": 91, "y": 365, "yr": 365, "year": 365}


@dataclass(frozen=True)
class RepoChoice:
    """A repository as someone typed it. It is only compared with those of past sessions, and never read."""

    text: str
    key: str = ""

    def matches(self, repo: Repo) -> bool:
        name = repo.name.casefold()
        return repo.key == self.key or self.text.casefold() in (name, name.rpartition("/")[2])


@dataclass(frozen=True)
class Selection:
    channels: Channels = None
    since: float | None = None
    """Sessions that began before this time are left out."""
    repo: RepoChoice | None = None
    place: str = ""
    """The channels in words, such as "in #payments"."""

    def describe(self) -> str:
        """Say in a sentence which sessions are counted."""
        words = ["Sessions"]
        if self.repo:
            words.append(f"on {clip_to_line(self.repo.text, 100)}")
        if self.place:
            words.append(self.place)
        if self.since:
            words.append(f"that began since {format_time(self.since).removesuffix(' 00:00 UTC')}")
        if len(words) == 1:
            return "All sessions."
        return " ".join(words) + "."


def parse_repo_choice(text: str) -> RepoChoice:
    """Read a repository's name, `owner/name`, URL or path."""
    text = text.strip()
    if not text or len(text) > MAX_REPO_CHARS:
        raise Problem("Name a repository as owner/name, or by its URL or its path.")
    with suppress(Problem):
        repo = parse_repo(text)
        if "://" in text or "@" in text:  # An address may hold a password, which the page must not repeat.
            return RepoChoice(repo.key, repo.key)
        return RepoChoice(text, repo.key)
    return RepoChoice(text.rpartition("@")[2])


def parse_since(text: str) -> float | None:
    """Read a date in UTC, or a duration before now, as the time at which a period starts. None is all time."""
    words = re.sub(r"^(?:since|(?:the )?(?:last|past)) | ago$", "", " ".join(text.lower().split()))
    if words in ("", "all", "all time"):
        return None
    now = time.time()
    try:
        since = _read_start(words, now)
    except (ValueError, OverflowError):
        advice = "Give a date such as 2026-01-31, or a duration such as 30d, 12w or 6 months."
        raise Problem(f"I cannot read that period. {advice}") from None
    if since > now:
        raise Problem("That date is in the future. Give the day on which the period starts, in UTC.")
    if since <= 0:
        return None
    return since


def _read_start(words: str, now: float) -> float:
    if len(words) > MAX_PERIOD_CHARS or re.fullmatch(r"[\d.]+", words):  # A bare number has no unit.
        raise ValueError(words)
    if words in _DAYS_IN:
        return (now // 86_400 - _DAYS_IN[words]) * 86_400
    if re.fullmatch(r"\d{4}-\d\d", words):
        words += "-01"
    if re.match(r"\d{4}-", words):
        start = datetime.fromisoformat(words.upper())
        return start.replace(tzinfo=start.tzinfo or UTC).timestamp()
    if words.isalpha() and len(words) > 2:
        words = f"1 {words}"
    counted = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+?)s?", words)
    if counted and counted[2] in _LONG_UNITS:
        return now - float(counted[1]) * _LONG_UNITS[counted[2]] * 86_400
    return now - parse_duration(words)
