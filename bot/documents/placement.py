"""Where and in which style a document is to be written, and the files that come of it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Style = Literal["house", "full"]
"""`house` leaves the plan and the log to the pull request. `full` keeps everything in the file."""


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
class Description:
    """The parts of a document's pull request, in Markdown."""

    summary: str = ""
    """What is decided, in a few sentences."""
    opening: str = ""
    """The summary, the status, what to check and what was not verified."""
    template: str = ""
    """The repository's template, as the model filled it in."""
    folded: str = ""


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
    left_to_tools: tuple[str, ...] = ()
    """A sentence for each generated file, which is left alone on purpose."""
    on_approval: tuple[str, ...] = ()
    """What approving it will change in other files."""
    left_out: tuple[tuple[str, str], ...] = ()
    """What the `house` style leaves to the pull request: each part's title, and its Markdown."""
    notes: tuple[tuple[str, str], ...] = ()
    """What the `house` style shows in the thread alone, since reviewers found it in their way. Titled likewise."""
    pull_request: Description = Description()
    description: str = ""
    """The pull request's text and the notes, as the thread is shown them. Empty if it adds nothing to the file."""
    form: str = ""
    """Which file it takes after, such as "like 0012"."""
    faults: tuple[str, ...] = ()
    """What the model could do to make it more like its neighbours."""
