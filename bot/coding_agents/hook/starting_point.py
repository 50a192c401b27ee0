"""Save a work tree as it is when a session begins, and find what has changed since. It writes no git object."""

import os
from pathlib import Path

from bot.coding_agents.hook.session import Session, StartingPoint
from bot.coding_agents.hook.state_files import read_stamp
from bot.errors import Problem
from bot.repository.reading.personal_git import PersonalGit, open_work_tree
from bot.repository.reading.versions import Change, FileSet
from bot.repository.reading.working_files import WorkingFiles

_MAX_COPIED_FILES = 2_000
_MAX_COPIED_BYTES = 20 * 1024 * 1024


def find_head(git: PersonalGit) -> str:
    """Find the id of HEAD or, before the first commit, of the empty tree."""
    head = git.find_commit("HEAD") or git.try_command("hash-object", "-t", "tree", "--stdin")
    if not head:
        raise Problem(f"git cannot read the repository in {git.folder}.")
    return head


def save_starting_point(session: Session) -> None:
    """Save HEAD, and what differs from it. A person's unfinished work is then not taken for the agent's."""
    with open_work_tree(Path(session.tree.root)) as git:
        git.switch_off_filters()
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
        paths = [row[3:] for row in git.read_fields(git.start_command("status", *options))]
        # Guards come first, then the tracked files, which git lists before the others.
        paths.sort(key=lambda path: not path.startswith(".codeplot/"))
        stamps = {path: read_stamp(os.path.join(git.folder, path)) for path in paths}
        version = WorkingFiles(git)
        room = _MAX_COPIED_BYTES
        for path in paths[:_MAX_COPIED_FILES]:
            if stamps[path] and (data := version.read(path)) is not None and len(data) <= room:
                room -= len(data)
                copy = Path(session.locate_copy(path))
                copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                copy.write_bytes(data)
        session.save_start(StartingPoint(find_head(git), stamps))


class _FilesAtStart:
    """The changed files as they were at the start: from their copies, or else from the commit."""

    def __init__(self, committed: FileSet, left_out: set[str], copies: dict[str, Path]) -> None:
        self._committed = committed
        self._copies = copies
        self.paths = dict.fromkeys([*(path for path in committed.paths if path not in left_out), *copies]).keys()

    def has(self, path: str) -> bool:
        return path in self.paths

    def read(self, path: str) -> bytes | None:
        if path in self._copies:
            return self._copies[path].read_bytes()
        if self.has(path):
            return self._committed.read(path)
        return None


def narrow_change(session: Session, start: StartingPoint, version: FileSet, since_commit: Change) -> Change:
    """Turn the change since the start's commit into the change since the start itself."""
    unchanged = set()
    missing = set()
    copies = {}
    for path, stamp in start.stamps.items():
        if stamp == read_stamp(os.path.join(session.tree.root, path)):
            unchanged.add(path)
        elif stamp is None:
            missing.add(path)
        elif os.path.exists(session.locate_copy(path)):
            copies[path] = Path(session.locate_copy(path))
    candidates = dict.fromkeys([*since_commit.touched, *filter(version.has, start.stamps)])
    touched = [path for path in candidates if path not in unchanged]
    return Change(_FilesAtStart(since_commit.before, unchanged | missing, copies), touched)
