"""Edits to a repository's files. All are planned before any is made, so a file that cannot be read changes nothing."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bot.decoding import SETTINGS_ENCODINGS, detect_encoding
from bot.errors import Problem
from bot.repository.tree import MAX_FILE_BYTES

Rewrite = Callable[[str | None], str | None]
"""Gives a file's new text from its old. None stands for no file. It raises ValueError for a text it cannot use."""


class FileEdit(NamedTuple):
    path: str
    before: bytes | None
    after: bytes | None


def plan_edit(root: Path, path: str, rewrite: Rewrite) -> FileEdit:
    """Work out a file's new bytes, in the encoding that it has. Raises Problem, which names the file."""
    try:
        before = _read_file(root, path)
        encoding = detect_encoding(before or b"", SETTINGS_ENCODINGS)
        if encoding is None:
            raise ValueError("it is not a text file")
        old_text = None
        if before is not None:
            old_text = before.removeprefix(encoding.mark).decode(encoding.codec)
        new_text = rewrite(old_text)
        if new_text is None:
            return FileEdit(path, before, None)
        if any(folder.is_file() for folder in (root / path).parents):
            raise ValueError("a file stands where its folder should be")
        return FileEdit(path, before, encoding.mark + new_text.encode(encoding.codec))
    except OSError as error:
        cause = error.strerror
    except RecursionError:
        cause = "it is nested too deeply"
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON ({error.msg}, at line {error.lineno}, column {error.colno})"
    except ValueError as error:
        cause = str(error)
    raise Problem(f"{path} cannot be edited: {cause}. No file was changed.")


def _read_file(root: Path, path: str) -> bytes | None:
    file = Path(os.path.realpath(root / path))
    if not file.is_relative_to(root) or ".git" in file.relative_to(root).parts:
        raise ValueError("it is behind a link that leads out of the repository")
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError("it is larger than 2 MB")
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def apply_edit(root: Path, edit: FileEdit) -> None:
    """Write or delete a file. A folder that is left empty goes too."""
    file = Path(os.path.realpath(root / edit.path))
    try:
        if edit.after is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(edit.after)
            return
        file.unlink()
        for folder in file.parents:
            if any(folder.iterdir()):
                break
            folder.rmdir()
    except OSError as error:
        raise Problem(f"{edit.path} could not be written: {error.strerror}.") from None
