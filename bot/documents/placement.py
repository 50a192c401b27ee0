"""Where and in which style a document is to be written, and the files that come of it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Style = Literal["house", "full"]
"""`house` is as short as the record's neighbours, with the rest in the pull request. `full` keeps all in the file."""


@dataclass(frozen=True)
class Placement:
    """Where a document is to go, and in which style."""

    folder_setting: str | None = None
    style: Style = "full"
    taken: Collection[str] = ()
    """Paths on other branches, whose names and numbers are not free."""
    path: str | None = None
    """The document's path, if it has one already."""


@dataclass(frozen=True)
class Rendered:
    """A finished document, with every file that publishing it would change."""

    path: str
    heading: str
    markdown: str
    """The file's text, in whichever markup it has."""
    files: dict[str, bytes]
    """Every file that changes: the document first, then an index and the records that it supersedes or amends."""
    remarks: tuple[str, ...] = ()
    """What was not done, and a reviewer of the files should know."""
    description: str = ""
    """What the `house` style leaves to the pull request, in Markdown."""
    form: str = ""
    """Which file it takes after, such as "like 0012"."""
    faults: tuple[str, ...] = ()
    """What the model could do to make it more like its neighbours."""
