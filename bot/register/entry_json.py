"""A record's entry to and from JSON, for the cache. `build_record_json` is the form that users get."""

from datetime import date
from typing import Any

from bot.register.entry import RecordEntry


def dump_entry(entry: RecordEntry) -> dict[str, Any]:
    """Give the fields that differ from their defaults, in types that JSON has."""
    fields = {name: value for name, value in vars(entry).items() if value != getattr(RecordEntry, name, ...)}
    for name, value in fields.items():
        if isinstance(value, date):
            fields[name] = {"date": value.isoformat()}
        elif isinstance(value, range):
            fields[name] = {"range": [value.start, value.stop]}
    return fields


def load_entry(fields: dict[str, Any]) -> RecordEntry:
    return RecordEntry(**{name: _load_value(value) for name, value in fields.items()})


def _load_value(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(value)
    if not isinstance(value, dict):
        return value
    if "date" in value:
        return date.fromisoformat(value["date"])
    return range(*value["range"])
