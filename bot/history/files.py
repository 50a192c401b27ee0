"""Following today's code, folders and tools back through the history, to the change that brought each one in."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bot.history.paths import Tool, find_tool, is_own_code
from bot.history.walking import FileEdit


class NewFolder(NamedTuple):
    path: str
    """Where it is today."""
    files_today: int


class FileChanges(NamedTuple):
    """What a change added that is still there, under today's paths."""

    code: list[str]
    """The most edited first."""
    folders: list[NewFolder]
    tools: dict[Tool, str]
    """Each with a file that shows it."""
    later_edits: int
    """How often later changes edited that code."""


class FileTracker:
    """The code and the tools' files of the repository, as it was at the commit that the walk has reached."""

    def __init__(self) -> None:
        self._paths_today: dict[str, str] = {}
        self._folder_sizes: Counter[str] = Counter()
        self._folder_sizes_today: Counter[str] = Counter()
        self._edits: Counter[str] = Counter()
        """How often each file was edited after this commit, by today's path."""
        self._tool_files: Counter[Tool] = Counter()
        self._untraced_tools: set[Tool] = set()

    def add_file_of_today(self, path: str) -> None:
        if is_own_code(path):
            self._paths_today[path] = path
            for folder in _list_folders(path):
                self._folder_sizes[folder] += 1
                self._folder_sizes_today[folder] += 1
        if tool := find_tool(path):
            self._tool_files[tool] += 1
            self._untraced_tools.add(tool)

    def count_edits(self, paths: list[str]) -> None:
        for path in paths:
            if today := self._paths_today.get(path):
                self._edits[today] += 1

    def step_back(self, added: list[FileEdit], deleted: list[FileEdit]) -> FileChanges:
        """Undoes one commit's additions and deletions, and says what they brought in."""
        tools = self._undo_tools(added, deleted)
        added = [edit for edit in added if edit.path in self._paths_today or is_own_code(edit.path)]
        deleted = [edit for edit in deleted if is_own_code(edit.path)]
        for edit in deleted:
            self._folder_sizes.update(_list_folders(edit.path))
        for edit in added:
            for folder in _list_folders(edit.path):
                self._folder_sizes[folder] -= 1
        origins = _match_moves(added, deleted)
        code: dict[str, str] = {}
        for path, _, _ in added:
            today = self._paths_today.pop(path, None)
            if today and path in origins:
                self._paths_today[origins[path]] = today
            elif today:
                code[path] = today
        most_edited = sorted(code.values(), key=lambda path: -self._edits[path])
        later_edits = sum(self._edits[path] for path in most_edited)
        return FileChanges(most_edited, self._find_new_folders(code, origins), tools, later_edits)

    def _undo_tools(self, added: list[FileEdit], deleted: list[FileEdit]) -> dict[Tool, str]:
        self._tool_files.update(filter(None, (find_tool(edit.path) for edit in deleted)))
        new = {}
        for path, _, _ in added:
            if tool := find_tool(path):
                self._tool_files[tool] -= 1
                if tool in self._untraced_tools and not self._tool_files[tool]:
                    self._untraced_tools.remove(tool)
                    new[tool] = path
        return new

    def _find_new_folders(self, code: dict[str, str], moved: dict[str, str]) -> list[NewFolder]:
        """Finds the outermost folders that had no code before, the largest first. Renamed ones do not count."""
        moved_into = Counter(folder for path in moved for folder in _list_folders(path))
        new_files = Counter(folder for path in code for folder in _list_folders(path))
        found = set()
        for path, today in code.items():
            for folder in _list_folders(path):
                if self._folder_sizes[folder] <= 0 and moved_into[folder] < new_files[folder]:
                    found.add(_locate_folder_today(folder, today))
                    break
        folders = [NewFolder(folder, self._folder_sizes_today[folder]) for folder in sorted(found) if folder]
        return sorted(folders, key=lambda folder: -folder.files_today)


def _locate_folder_today(folder: str, file_today: str) -> str:
    """Finds a folder by its name in today's path of one of its files. Returns an empty text if it is gone."""
    if file_today.startswith(f"{folder}/"):
        return folder
    name = folder.rpartition("/")[2]
    return next((each for each in _list_folders(file_today) if each.rpartition("/")[2] == name), "")


def _match_moves(added: list[FileEdit], deleted: list[FileEdit]) -> dict[str, str]:
    """Finds where each added file came from, if a deleted one has its content, its path's end, or its name."""
    origins: dict[str, str] = {}
    if not deleted:
        return origins
    candidates: dict[tuple[str, ...], list[str]] = {}
    for edit in deleted:
        for key in _list_identities(edit.path, edit.before):
            candidates.setdefault(key, []).append(edit.path)
    taken = set()
    for edit in added:
        for key in _list_identities(edit.path, edit.after):
            paths = candidates.get(key, [])
            while paths and paths[-1] in taken:
                paths.pop()
            if paths:
                origins[edit.path] = paths[-1]
                taken.add(paths[-1])
                break
    return origins


def _list_identities(path: str, blob: str) -> list[tuple[str, ...]]:
    parts = path.rpartition(".")[0].split("/")  # Without the ending, a file that became TypeScript is the same.
    return [("content", blob), ("end", *parts[-2:]), ("name", parts[-1])]


def _list_folders(path: str) -> Iterator[str]:
    """Yields the folders that hold a file, the outermost first."""
    end = path.find("/")
    while end != -1:
        yield path[:end]
        end = path.find("/", end + 1)
