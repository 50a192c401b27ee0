"""A repository's tree, folded until it fits a budget."""

from collections import deque
from dataclasses import dataclass, field

from bot.wording import count

_INDENT = "  "
# In a tree that must be folded, one crowded folder should not take the room of the others.
_FILES_SHOWN_AT_FIRST = 12


@dataclass
class _Folder:
    name: str
    depth: int
    count: int = 0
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
    """An indented tree of at most `max_chars`. Folders open level by level; a folded one shows its count of files."""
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

    opened, waiting = [root], deque(root.folders.values())
    while waiting and room > 0:
        folder = waiting.popleft()
        if show(folder, min(len(folder.files), _FILES_SHOWN_AT_FIRST)):
            opened.append(folder)
            waiting.extend(folder.folders.values())
    for folder in opened:
        if folder.shown != len(folder.files):
            show(folder, len(folder.files))
    return _cut("\n".join(_lines(root)), max_chars, root.count)


def _grow(files: list[str]) -> _Folder:
    root = _Folder("", 0, len(files))
    for path in sorted(files):
        *parents, name = path.replace("\n", " ").split("/")
        folder = root
        for parent in parents:
            if parent not in folder.folders:
                folder.folders[parent] = _Folder(parent, folder.depth + 1)
            folder = folder.folders[parent]
            folder.count += 1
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
