"""What a layout has read of one decision, before the register makes an entry of it."""

from collections.abc import Sequence
from dataclasses import dataclass

_MAX_VALUE_CHARACTERS = 1_000


@dataclass(frozen=True, kw_only=True)
class FoundRecord:
    """What a layout has read of one decision."""

    title: str
    number: int | None = None
    fields: Sequence[tuple[str, str]] = ()
    """What a record's header would state, by name: its status, date, deciders and so on."""
    sentences: Sequence[str] = ()
    """What it says of other records, or of when to revisit it."""
    decision: str = ""
    anchor: str | None = None
    lines: range | None = None

    def write_page(self) -> str:
        """Write what it states as the header of an ordinary record, so that one reader serves every layout."""
        header = [f"- {name}: {_flatten(value)}" for name, value in self.fields]
        header += map(_flatten, self.sentences)
        return "\n\n".join(["# Title", *header, "## Decision"])


def _flatten(text: str) -> str:
    return " ".join(text[:_MAX_VALUE_CHARACTERS].split())
