"""Small turns of phrase that every front end shares."""

from collections.abc import Iterable


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - 1, 0)].rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(text[: limit * 8].split()), limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def either(names: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(names))
    return f"{', '.join(first)} or {last}" if first else last


def duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")
