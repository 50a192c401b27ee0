"""A repository's tree, folded until it fits a budget."""

from collections import deque
from dataclasses import dataclass, field

from bot.repository.reading.file_roles import role_of
from bot.wording import count

_INDENT = "  "
# In a tree that must be folded, one crowded folder should not take the room of the others.
_FILES_SHOWN_AT_FIRST = 12
_BULK = {"migrations", "migrate", "locale", "locales", "translations", "i18n", "images", "img", "icons", "fonts"}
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

    def heading(self) -> str:
        label = f"{_INDENT * (self.depth - 1)}{self.name}/"
        return label if self.shown is not None else f"{label} ({count(self.count, 'file')})"

    def file_lines(self) -> list[str]:
        if self.shown is None:
            return []
        rest = len(self.files) - self.shown
        names = self.files[: self.shown] + ([f"… {count(rest, 'file')} more"] if rest else [])
        return [_INDENT * self.depth + name for name in names]

    def size(self) -> int:
        """The characters of its own lines, with its folders as they are before they are opened."""
        lines = [self.heading()] if self.depth else []
        if self.shown is not None:
            lines += self.file_lines()
            lines += [
                f"{_INDENT * self.depth}{name}/ ({count(sub.count, 'file')})" for name, sub in self.folders.items()
            ]
        return sum(len(line) + 1 for line in lines)


def outline(files: list[str], max_chars: int) -> str:
    """An indented tree of at most `max_chars`. Source gets the room first, and a folded folder shows its count."""
    root = _grow(files)
    root.shown = min(len(root.files), _FILES_SHOWN_AT_FIRST)
    room = max_chars - root.size()

    def show(folder: _Folder, files: int) -> bool:
        nonlocal room
        before, size = folder.shown, folder.size()
        folder.shown = files
        cost = folder.size() - size
        if cost > room:
            folder.shown = before
            return False
        room -= cost
        return True

    def open_up(first: list[_Folder], put_off: list[_Folder] | None) -> None:
        """Opens folders level by level. Those without source go into `put_off`, if it is given."""
        opened, waiting = [], deque(first)
        while waiting and room > 0:
            folder = waiting.popleft()
            if put_off is not None and folder.depth and not folder.has_source:
                put_off.append(folder)
            elif show(folder, min(len(folder.files), _FILES_SHOWN_AT_FIRST)) or folder is root:
                opened.append(folder)
                waiting.extend(folder.folders.values())
        for folder in opened:
            if folder.shown != len(folder.files):
                show(folder, len(folder.files))

    without_source: list[_Folder] = []
    open_up([root], without_source)
    open_up(without_source, None)
    return _cut("\n".join(_lines(root)), max_chars, root.count)


def _grow(files: list[str]) -> _Folder:
    root = _Folder("", 0, len(files))
    for path in sorted(files):
        *parents, name = path.replace("\n", " ").split("/")
        is_source = role_of(path) == "source" and not _BULK.intersection(parents)
        folder = root
        for parent in parents:
            if parent not in folder.folders:
                folder.folders[parent] = _Folder(parent, folder.depth + 1)
            folder = folder.folders[parent]
            folder.count += 1
            folder.has_source |= is_source
        folder.files.append(name)
    return root


def _lines(root: _Folder) -> list[str]:
    lines, stack = [], [root]
    while stack:
        folder = stack.pop()
        if folder.depth:
            lines.append(folder.heading())
        if folder.shown is not None:
            lines += folder.file_lines()
            stack += reversed(folder.folders.values())
    return lines


def _cut(text: str, max_chars: int, total: int) -> str:
    """For a root that is too crowded even with every folder folded."""
    if len(text) <= max_chars:
        return text
    note = f"… {count(total, 'file')} in all"
    kept = text[: text.rfind("\n", 0, max(max_chars - len(note), 0)) + 1]
    return (kept + note)[: max(max_chars, 0)]
