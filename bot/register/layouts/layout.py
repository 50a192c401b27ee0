"""What Codeplot knows of one way of keeping decisions."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bot.register.found_record import FoundRecord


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
