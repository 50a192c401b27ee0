"""Find the repository of a path. Starting git to ask would take as long as all the rest of a hook."""

import os
from typing import NamedTuple

_STATE_FOLDER = os.path.join("codeplot", "hooks")


class WorkTree(NamedTuple):
    root: str
    git_dir: str
    common_dir: str
    """The git directory that all worktrees of the repository share."""

    @property
    def index_file(self) -> str:
        return os.path.join(self.git_dir, _STATE_FOLDER, "index.json")

    @property
    def sessions_folder(self) -> str:
        return os.path.join(self.common_dir, _STATE_FOLDER, "sessions")

    def format_path(self, path: str) -> str:
        """Turn an absolute path into one from the root, as git writes it."""
        return os.path.relpath(path, self.root).replace(os.sep, "/")


def find_work_trees(path: str) -> list[WorkTree]:
    """Find the work tree that holds a path, which need not exist, and then those of which that is a submodule."""
    found: list[WorkTree] = []
    folder = os.path.realpath(path)
    while True:
        if tree := _open_work_tree(folder):
            if found and not found[-1].git_dir.startswith(os.path.join(tree.git_dir, "modules", "")):
                return found
            found.append(tree)
        if os.path.dirname(folder) == folder:
            return found
        folder = os.path.dirname(folder)


def _open_work_tree(root: str) -> WorkTree | None:
    git_dir = _follow_pointer(os.path.join(root, ".git"), "gitdir: ") or os.path.join(root, ".git")
    if not os.path.isfile(os.path.join(git_dir, "HEAD")):
        return None
    return WorkTree(root, git_dir, _follow_pointer(os.path.join(git_dir, "commondir"), "") or git_dir)


def _follow_pointer(file: str, label: str) -> str | None:
    """Read a file in which git names a folder, if there is such a file."""
    if not os.path.isfile(file):
        return None
    with open(file, "rb") as opened:
        target = os.fsdecode(opened.readline(4096)).rstrip("\r\n").removeprefix(label)
    return os.path.realpath(os.path.join(os.path.dirname(file), target))
