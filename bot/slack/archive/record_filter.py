"""Narrowing the register by status and by date, as typed after the command or chosen in its modal."""

import re
from dataclasses import dataclass

from bot.register.entry import RecordEntry
from bot.register.register import STATUSES
from bot.sessions.archive.query import parse_query
from bot.slack.payloads import Click
from bot.slack.views.blocks import (
    build_action_row,
    build_choice,
    build_option,
    build_plain_text,
    build_small_print,
    encode_action,
)
from bot.wording import format_count
from storage.usage import format_day
from storage.values import Json

ANY = "any"
_DATE_FILTER = re.compile(r"(?<!\S)(?:after|before):\S+", re.IGNORECASE)


@dataclass(frozen=True)
class RecordFilter:
    status: str = ""
    after: str = ""
    """A day such as 2026-01-31. As in a search, `after` includes its day, and `before` does not."""
    before: str = ""

    @property
    def has_dates(self) -> bool:
        return bool(self.after or self.before)

    @property
    def is_set(self) -> bool:
        return bool(self.status) or self.has_dates

    def keep_matching(self, entries: list[RecordEntry]) -> list[RecordEntry]:
        """Keep the records that match. One with no date matches no period."""
        entries = [entry for entry in entries if self.status in ("", entry.status)]
        if not self.has_dates:
            return entries
        end = self.before or "9999-99"
        return [entry for entry in entries if entry.date and self.after <= entry.date.isoformat() < end]


def split_typed_filter(text: str) -> tuple[str, RecordFilter]:
    """Split what was typed into the words to search for and a filter. Raises Problem for a date that is none."""
    dates = parse_query(" ".join(_DATE_FILTER.findall(text)))
    after = _format_bound(dates.after)
    before = _format_bound(dates.before)
    words = " ".join(_DATE_FILTER.sub(" ", text).split())
    if words.lower() in STATUSES:
        return "", RecordFilter(words.lower(), after, before)
    return words, RecordFilter("", after, before)


def _format_bound(at: float | None) -> str:
    if at is None:
        return ""
    return format_day(at)


def read_chosen_filter(click: Click) -> RecordFilter:
    """Read the filter from the fields of the modal that was clicked in."""

    def read(name: str) -> str:
        return str(click.values.get(encode_action("register", name)) or "")

    return RecordFilter(read("status").replace(ANY, ""), read("after"), read("before"))


def render_filter(chosen: RecordFilter, entries: list[RecordEntry]) -> list[Json]:
    """Render the filter's fields, and say how many records a period leaves out for having no date."""
    options = [build_option("Any status", ANY), *(build_option(status, status) for status in STATUSES)]
    elements = {"status": build_choice(options, [ANY, *STATUSES].index(chosen.status or ANY))}
    for name, day in (("after", chosen.after), ("before", chosen.before)):
        elements[name] = {"type": "datepicker"}
        if day:
            elements[name]["initial_date"] = day
    for name, element in elements.items():
        element.update(action_id=encode_action("register", name), placeholder=build_plain_text(name.capitalize()))
    blocks = [build_action_row(*elements.values())]
    undated = sum(entry.date is None for entry in RecordFilter(chosen.status).keep_matching(entries))
    if chosen.has_dates and undated:
        blocks.append(build_small_print(f"Left out: {format_count(undated, 'record')} with no date."))
    return blocks
