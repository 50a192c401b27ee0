"""Build a work tree's index, with a stamp of each file and folder whose change would outdate it."""

import os
import posixpath
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from bot.coding_agents.governance import Governance, read_governance
from bot.coding_agents.hook.starting_point import find_head
from bot.coding_agents.hook.state_files import list_watched_names, read_stamp
from bot.coding_agents.hook.work_trees import WorkTree
from bot.errors import Problem
from bot.guards.inheriting import read_joined_rulebook
from bot.register.folders import is_named_for_records
from bot.register.inheritance.config import CONFIG_PATH
from bot.register.inheritance.personal_sources import PersonalSources
from bot.register.local import OpenDecisions
from bot.register.markups import SUFFIXES
from bot.register.scope.globbing import is_plain
from bot.repository.reading.personal_git import PersonalGit, open_work_tree
from bot.repository.reading.versions import FileSet
from bot.repository.reading.working_files import WorkingFiles

_WATCHED_ENDINGS = (*SUFFIXES, ".yml", ".yaml", ".adr-dir")
_MAX_OTHER_FOLDERS = 200
"""So many folders without a record are watched for a first one. In any other, it is found at the next commit."""
_OUTDATED = "changed while it was read"


class _RecordingFiles:
    """A work tree's files, which notes each that is read."""

    def __init__(self, files: FileSet) -> None:
        self._files = files
        self.read_paths: set[str] = set()

    @property
    def paths(self) -> Collection[str]:
        return self._files.paths

    def has(self, path: str) -> bool:
        return self._files.has(path)

    def read(self, path: str) -> bytes | None:
        self.read_paths.add(path)
        return self._files.read(path)


def build_index(tree: WorkTree) -> dict[str, Any]:
    """Read the records, guards and config, with no network. What cannot be read is kept among the `failures`."""
    began = time.time_ns()
    with open_work_tree(Path(tree.root)) as git, PersonalSources(git, offline=True) as sources:
        files = _RecordingFiles(WorkingFiles(git))
        opened = OpenDecisions(files, sources)
        rulebook = read_joined_rulebook(files, sources.open_source, sources.repo_names)
        failures = list(map(str, rulebook.failures))
        watched = {CONFIG_PATH, *files.read_paths}
        try:
            register = opened.register
            # The code that is read from here on, to infer scopes, changes too often to be watched.
            watched |= {*files.read_paths, *_list_source_files(opened)}
            governance = read_governance(files, register, rulebook)
        except Problem as problem:
            governance = Governance([], {})
            failures = [str(problem)]
            watched |= files.read_paths
        folders = _list_folders(tree.root, watched, files.paths)
        watched_files = [*(os.path.join(tree.root, path) for path in watched), *_list_head_files(git, tree)]
        return governance._asdict() | {
            "head": find_head(git),
            "is_literal": [all(map(_is_literal_place, scope.globs)) for scope in governance.scopes],
            "failures": failures,
            "endings": _WATCHED_ENDINGS,
            "files": {file: _stamp_file(file, began) for file in watched_files},
            "folders": {folder: _stamp_folder(folder, began) for folder in folders},
        }


def _is_literal_place(glob: str) -> bool:
    """Whether a glob spells out one file or folder from the root, as `/shop/cache.py` does."""
    return glob.startswith("/") and is_plain(glob) and "" not in glob.split("/")[1:]


def _list_source_files(opened: OpenDecisions) -> Iterable[str]:
    """List what changes when an inherited repository does: a submodule's files, or the folder of a copy."""
    from bot.register.inheritance.copies import SourceCopy

    for source in opened.inheritance.config.inherits:
        if source.repo:
            yield str(SourceCopy(source).git_dir.parent)
            continue
        yield f"{source.folder}/.git"
        if files := opened.inheritance.opened.get(source.name):
            yield from (f"{source.folder}/{path}" for path in files.paths if path.endswith(_WATCHED_ENDINGS))


def _list_head_files(git: PersonalGit, tree: WorkTree) -> list[str]:
    """List git's files of which one changes whenever HEAD comes to name another commit."""
    branch = git.try_command("symbolic-ref", "--quiet", "HEAD") or "HEAD"
    names = dict.fromkeys(["HEAD", branch, "packed-refs", "reftable/tables.list"])
    return [os.path.join(folder, name) for folder in {tree.git_dir, tree.common_dir} for name in names]


def _list_folders(root: str, watched: Iterable[str], paths: Iterable[str]) -> set[str]:
    """List the folders in which a new record or guard may appear: those above a watched file, and likely others."""
    folders = _list_folders_above(path for path in watched if not os.path.isabs(path))
    others = _list_folders_above(path for path in paths if path.endswith(SUFFIXES)) - folders
    folders.update(sorted(others, key=lambda folder: (folder.count("/"), folder))[:_MAX_OTHER_FOLDERS])
    # git lists no empty folder, and a folder is often made just before its first file.
    waiting = list(folders)
    while waiting:
        folder = waiting.pop()
        for name in list_watched_names(os.path.join(root, folder), ()):
            inner = posixpath.join(folder, name)
            if inner not in folders and _may_hold_records(inner) and not os.path.islink(os.path.join(root, inner)):
                folders.add(inner)
                waiting.append(inner)
    return {os.path.join(root, folder) for folder in folders}


def _may_hold_records(folder: str) -> bool:
    return is_named_for_records(folder) or folder in ("doc", "docs") or folder.startswith(".codeplot")


def _list_folders_above(paths: Iterable[str]) -> set[str]:
    folders = {""}
    for path in paths:
        while (path := posixpath.dirname(path)) not in folders:
            folders.add(path)
    return folders


def _stamp_file(path: str, began: int) -> str | None:
    """Stamp a file or folder. One that has changed since the reading began gets a stamp that nothing matches."""
    stamp = read_stamp(path)
    if stamp and began <= os.lstat(path).st_ctime_ns <= time.time_ns():
        return _OUTDATED
    return stamp


def _stamp_folder(folder: str, began: int) -> tuple[str | None, list[str] | None]:
    names = list_watched_names(folder, _WATCHED_ENDINGS)
    stamp = _stamp_file(folder, began)
    if stamp == _OUTDATED:
        return stamp, None
    return stamp, names
