"""Learn how a folder's records are named and numbered."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date

from pydantic import BaseModel, ConfigDict

from bot.register.filenames import get_record_folder, parse_record_name, parse_record_number, parse_record_prefix


class Series(BaseModel):
    """The pattern of the names in one folder."""

    model_config = ConfigDict(frozen=True)

    folder: str
    prefix: str = ""
    width: int = 4
    separator: str = "-"
    """Between the number and the slug. Empty where names have no slug."""
    word_separator: str = "-"
    ending: str = ".md"
    date_format: str | None = None
    next_number: int | None = 1
    """None where records are named by date, or by their slug alone."""

    def build_next_path(self, slug: str, day: date) -> str:
        words = slug.replace("-", self.word_separator)
        if self.date_format:
            name = f"{self.prefix}{day:{self.date_format}}{self.separator}{words}"
        elif self.next_number is None:
            name = words
        elif self.separator:
            name = f"{self.prefix}{self.next_number:0{self.width}}{self.separator}{words}"
        else:
            name = f"{self.prefix}{self.next_number:0{self.width}}"
        return posixpath.join(self.folder, name + self.ending)


def learn_series(folder: str, records: Sequence[str], taken: Iterable[str], default: Series) -> Series:
    """Learn the series of `folder`, which may be a category. `records` are those of all categories, oldest first."""
    names = {path: name for path in records if (name := parse_record_name(path))}
    if not names:
        if not records:
            return default.model_copy(
                update={"folder": folder, "next_number": _find_next_number(folder, default, [], taken)}
            )
        return Series(folder=folder, ending=posixpath.splitext(records[-1])[1], next_number=None)
    own = [name for path, name in names.items() if get_record_folder(path) == folder] or list(names.values())
    if default.date_format:
        # The folder's tool names records by date, so any numbered ones are from before it did.
        own = [name for name in own if name["date"]] or own
    # The commonest style wins, so one stray `2024-notes.md` decides nothing. A tie goes to the newest.
    [(style, _)] = Counter(map(_classify_name, reversed(own))).most_common(1)
    usual = [name for name in own if _classify_name(name) == style]
    newest = usual[-1]
    width = min((len(name["number"]) for name in usual if name["number"]), default=4)
    if (newest["number"] or "").startswith("0"):
        # One name with a zero too many is a slip, and two of the last three are a new habit.
        padded = [name["number"] for name in usual if (name["number"] or "").startswith("0")]
        [(width, _)] = Counter(map(len, reversed(padded[-3:]))).most_common(1)
    slugs = "".join(name["slug"] or "" for name in usual[-10:])
    uses_underscores = slugs.count("_") > slugs.count("-") or newest["separator"] == "_"
    [(suffix, _)] = Counter(name["suffix"] for name in reversed(usual[-5:])).most_common(1)
    series = Series(
        folder=folder,
        prefix=newest["prefix"] or "",
        width=width,
        separator=newest["separator"] or "",
        word_separator="_" if uses_underscores else "-",
        ending=(newest["page"] or "") + suffix,
    )
    if newest["date"]:
        date_format = "%Y-%m-%d" if newest["dash"] else "%Y%m%d"
        dated = {"date_format": date_format, "separator": series.separator or "-", "next_number": None}
        return series.model_copy(update=dated)
    counted = [path for path, name in names.items() if name in usual or not _is_year(name)]
    return series.model_copy(update={"next_number": _find_next_number(folder, series, counted, taken)})


def _find_next_number(folder: str, series: Series, records: list[str], taken: Iterable[str]) -> int | None:
    """Find the number after the highest number of the series, which may run through several categories."""
    if series.next_number is None:
        return None
    folders = {folder, *map(get_record_folder, records)}
    alike = [path for path in records if parse_record_prefix(path) == series.prefix.lower()]
    places = {(get_record_folder(path), _parse_number_or_zero(path)) for path in alike}
    # If many numbers come in several categories, each category counts for itself.
    counts_apart = len({number for _, number in places}) * 4 < len(places) * 3
    numbers = [
        _parse_number_or_zero(path)
        for path in [*records, *(path for path in taken if get_record_folder(path) in folders)]
        if get_record_folder(path) == folder
        or (parse_record_prefix(path) == series.prefix.lower() and not counts_apart)
    ]
    return max(numbers, default=0) + 1


def has_same_number(one: str, other: str) -> bool:
    """Whether two different paths hold the same number in the same folder."""
    if one == other or get_record_folder(one) != get_record_folder(other) or not _parse_number_or_zero(one):
        return False
    prefixes = {parse_record_prefix(one), parse_record_prefix(other)} - {""}
    return _parse_number_or_zero(one) == _parse_number_or_zero(other) and len(prefixes) < 2


def _parse_number_or_zero(path: str) -> int:
    return parse_record_number(path) or 0


def _is_year(name: re.Match[str]) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", name["number"] or ""))


def _classify_name(name: re.Match[str]) -> tuple[str, bool, bool]:
    """Sort a name into a style: by its prefix, whether it is dated, and whether its number looks like a year."""
    return (name["prefix"] or "").lower(), bool(name["date"]), _is_year(name)
