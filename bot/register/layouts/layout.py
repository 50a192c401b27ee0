"""What Codeplot knows of one way of keeping decisions."""

import re
from collections.abc import Callable, Sequence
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


@dataclass(frozen=True, kw_only=True)
class RecordLayout:
    """Which files hold a layout's decisions, and how to read them."""

    paths: re.Pattern[str]
    """Is found in the path of such a file. Its group `folder`, if any, is the folder that numbers them."""
    read: Callable[[str, str, str], list[FoundRecord]]
    """Reads a file's decisions from its path, its text and the text of its `companion`."""
    companion: str | None = None
    """The name of a file beside it that holds its status."""
    needs_status: bool = False
    """Whether a decision that states no status is out of force."""
    is_read_only: bool = False

    def find_folder(self, path: str) -> str:
        """Find what a file's decisions are numbered in. A file with several is its own folder."""
        found = self.paths.search(path)
        if found is None or "folder" not in found.groupdict():
            return path
        if found["folder"]:
            return path[: found.end("folder")]
        return path.rpartition("/")[0]
