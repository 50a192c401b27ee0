"""What the hooks remember of one session of an agent in one repository. It is kept in the git directory."""

import os
import time
from typing import NamedTuple

from bot.coding_agents.hook.event import Event
from bot.coding_agents.hook.state_files import Marks, hash_words, load_json, save_json
from bot.coding_agents.hook.work_trees import WorkTree

_KEPT_SECONDS = 30 * 86_400


class StartingPoint(NamedTuple):
    """A work tree as it was when the session began."""

    commit: str
    """The id of HEAD or, before the first commit, of the empty tree."""
    stamps: dict[str, str | None]
    """The stamp of each file that differed from the commit. Its content is in `Session.locate_copy`, if that fitted."""


class Session:
    def __init__(self, tree: WorkTree, event: Event) -> None:
        self.tree = tree
        self._folder = os.path.join(tree.sessions_folder, hash_words(event.session))
        self._start_file = os.path.join(self._folder, f"start-{hash_words(tree.root)}.json")
        self._edited_folder = os.path.join(self._folder, "edited")
        self.context = Marks(os.path.join(self._folder, f"context-{hash_words(event.subagent)}"))
        """What the agent was given since its last compaction."""
        self.unread = Marks(os.path.join(self._folder, f"unread-{hash_words(event.subagent)}"))
        """What it was given during the current batch of calls, and so has yet to read."""
        self._batch_mark = ("batch", event.subagent)
        self.told = Marks(os.path.join(self._folder, "told"))
        """The findings and failures that were reported."""
        self.returns = Marks(os.path.join(self._folder, "returns"))
        """Each time in a row that the agent was sent back."""

    @property
    def has_start(self) -> bool:
        return os.path.exists(self._start_file)

    @property
    def reports_batches(self) -> bool:
        """Whether the agent has been seen to tell of the end of a batch. If not, `unread` is never emptied."""
        return self.told.has(*self._batch_mark)

    def end_batch(self) -> None:
        self.told.add(*self._batch_mark)
        self.unread.clear()

    def load_start(self) -> StartingPoint | None:
        if saved := load_json(self._start_file):
            return StartingPoint(*saved)
        return None

    def save_start(self, start: StartingPoint) -> None:
        save_json(self._start_file, start)

    def locate_copy(self, path: str) -> str:
        """Name the file that keeps what an uncommitted file held at the start."""
        return os.path.join(self._folder, "copies", hash_words(self.tree.root, path))

    def add_edited_root(self, root: str) -> None:
        """Remember a work tree in which the agent edits, so that the stop checks it from any folder."""
        save_json(os.path.join(self._edited_folder, hash_words(root)), root)

    def list_edited_roots(self) -> list[str]:
        if not os.path.isdir(self._edited_folder):
            return []
        return sorted(filter(None, (load_json(entry.path) for entry in os.scandir(self._edited_folder))))

    def remove_old_sessions(self) -> None:
        """Remove what is kept of the repository's other sessions that were last started or resumed a month ago."""
        import shutil

        os.utime(self._folder)
        for entry in os.scandir(self.tree.sessions_folder):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(entry.path, ignore_errors=True)
