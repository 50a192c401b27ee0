"""A repository's tree, folded until it fits a budget."""

from collections import deque
from dataclasses import dataclass, field

from bot.repository.reading.file_roles import classify_file
from bot.wording import format_count

_INDENT = "  "
# In a tree that must be folded, one crowded folder should not take the room of the others.
_FILES_SHOWN_AT_FIRST = 12
_BULK_FOLDERS = {
    "migrations",
    "migrate",
    "locale",
    "locales",
    "translations",
    "i18n",
    "images",
    "img",
    "icons",
    "fonts",
}
"""Folders of many files whose names tell little about the design."""


@dataclass
class _Folder:
    name: str
    depth: int
    count: int = 0
    has_source: bool = False
    folders: dict[str, "_Folder"] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    shown: int | None = None  # How many of its files are listed; None while it is folded.

    @property
    def heading(self) -> str:
        label = f"{_INDENT * (self.depth - 1)}{self.name}/"
        if self.shown is None:
            return f"{label} ({format_count(self.count, 'file')})"
        return label

    @property
    def file_lines(self) -> list[str]:
        if self.shown is None:
            return []
        names = self.files[: self.shown]
        hidden = len(self.files) - self.shown
        if hidden:
            names.append(f"… {format_count(hidden, 'file')} more")
        return [_INDENT * self.depth + name for name in names]

    def count_characters(self) -> int:
        """Counts the characters of its own lines, with its folders as they are before they are opened."""
        lines = []
        if self.depth:
            lines.append(self.heading)
        if self.shown is not None:
            lines += self.file_lines
            for name, folder in self.folders.items():
                lines.append(f"{_INDENT * self.depth}{name}/ ({format_count(folder.count, 'file')})")
        return sum(len(line) + 1 for line in lines)


class _Budget:
    """Opens folders for as long as their lines fit into the characters that are left."""

    def __init__(self, characters: int) -> None:
        self._characters = characters

    def open_folders(self, first: list[_Folder], *, only_source: bool) -> list[_Folder]:
        """Opens these folders and those under them, level by level. Returns those skipped for having no source."""
        opened = []
        skipped = []
        waiting = deque(first)
        while waiting and self._characters > 0:
            folder = waiting.popleft()
            is_root = folder.depth == 0
            if only_source and not is_root and not folder.has_source:
                skipped.append(folder)
                continue
            fits = self._try_to_show(folder, min(len(folder.files), _FILES_SHOWN_AT_FIRST))
            if fits or is_root:
                opened.append(folder)
                waiting.extend(folder.folders.values())
        for folder in opened:
            if folder.shown != len(folder.files):
                self._try_to_show(folder, len(folder.files))
        return skipped

    def _try_to_show(self, folder: _Folder, file_count: int) -> bool:
        """Lists that many of a folder's files if they fit, and says whether they did."""
        shown_before = folder.shown
        size_before = folder.count_characters()
        folder.shown = file_count
        cost = folder.count_characters() - size_before
        if cost > self._characters:
            folder.shown = shown_before
            return False
        self._characters -= cost
        return True


def render_file_tree(files: list[str], max_chars: int) -> str:
    """Draws the paths as an indented tree of at most `max_chars`.

    Source gets the room first, and a folded folder shows its count.
    """
    root = _build_folders(files)
    root.shown = min(len(root.files), _FILES_SHOWN_AT_FIRST)
    budget = _Budget(max_chars - root.count_characters())
    without_source = budget.open_folders([root], only_source=True)
    budget.open_folders(without_source, only_source=False)
    return _cut_to_fit("\n".join(_render_lines(root)), max_chars, root.count)


def _build_folders(files: list[str]) -> _Folder:
    root = _Folder("", 0, len(files))
    for path in sorted(files):
        *parents, name = path.replace("\n", " ").split("/")
        is_source = classify_file(path) == "source" and not _BULK_FOLDERS.intersection(parents)
        folder = root
        for parent in parents:
            if parent not in folder.folders:
                folder.folders[parent] = _Folder(parent, folder.depth + 1)
            folder = folder.folders[parent]
            folder.count += 1
            if is_source:
                folder.has_source = True
        folder.files.append(name)
    return root


def _render_lines(root: _Folder) -> list[str]:
    lines = []
    stack = [root]
    while stack:
        folder = stack.pop()
        if folder.depth:
            lines.append(folder.heading)
        if folder.shown is not None:
            lines += folder.file_lines
            stack += reversed(folder.folders.values())
    return lines


def _cut_to_fit(text: str, max_chars: int, total: int) -> str:
    """Cuts the text to `max_chars`, for a root that is too crowded even with every folder folded."""
    if len(text) <= max_chars:
        return text
    note = f"… {format_count(total, 'file')} in all"
    kept = text[: text.rfind("\n", 0, max(max_chars - len(note), 0)) + 1]
    return (kept + note)[: max(max_chars, 0)]
