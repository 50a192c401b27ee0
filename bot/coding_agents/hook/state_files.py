"""The files in which hooks keep what they know. Several hooks may run at once."""

import hashlib
import json
import os
from typing import Any


def hash_words(*words: str) -> str:
    """Make a file's name of any texts."""
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:32]


def read_stamp(path: str) -> str | None:
    """Read a value that changes whenever a file or folder does. It is None if there is none."""
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return f"{facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_size}"


def list_watched_names(folder: str, endings: tuple[str, ...]) -> list[str]:
    """List a folder's subfolders, and its files with these endings. A new source file leaves the list as it is."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return []
    return sorted(entry.name for entry in entries if entry.name.endswith(endings) or entry.is_dir())


def load_json(path: str) -> Any:
    """Load a file that `save_json` wrote. Returns None if it is missing or damaged."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (FileNotFoundError, ValueError):
        return None


def save_json(path: str, value: Any) -> None:
    """Save a value so that no other hook reads half of it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    unfinished = f"{path}.{os.getpid()}"
    with open(unfinished, "w", encoding="ascii") as file:
        file.write(json.dumps(value))
    os.replace(unfinished, path)


class Marks:
    """A set that is kept as empty files in a folder, so that adding to it needs no lock."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def has(self, *words: str) -> bool:
        return os.path.exists(os.path.join(self._folder, hash_words(*words)))

    def add(self, *words: str) -> bool:
        """Add a mark, and return whether it is new. Of hooks that add it at once, one is told so."""
        os.makedirs(self._folder, exist_ok=True)
        try:
            open(os.path.join(self._folder, hash_words(*words)), "x").close()
        except FileExistsError:
            return False
        return True

    def clear(self) -> None:
        import shutil

        shutil.rmtree(self._folder, ignore_errors=True)
