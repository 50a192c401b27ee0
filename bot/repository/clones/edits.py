"""Changing a file's text while keeping its encoding and line ends, and showing the change."""

import re
import tempfile
from pathlib import Path

from bot.decoding import UTF8, Encoding, decode, detect_encoding
from bot.errors import Problem
from bot.repository.git.command import build_git_command, start_git
from bot.repository.tree import MAX_FILE_BYTES


def encode_like_original(path: str, before: bytes | None, content: str) -> bytes:
    """Encodes a file's whole new text with the encoding and the line ends of its old text, where it can."""
    text = decode(before or b"") or ""
    if "\r" not in content and 0 < text.count("\r\n") == text.count("\n"):
        content = content.replace("\n", "\r\n")
    encoding = detect_encoding(before or b"") or UTF8
    if not _is_encodable(encoding, content):
        encoding = UTF8
    return _encode(path, content, encoding)


def replace_text(path: str, before: bytes, old: str, new: str) -> bytes:
    """Replaces the one place where `old` stands in a file's bytes, and keeps their encoding and line ends."""
    text = decode(before)
    encoding = detect_encoding(before)
    if text is None or encoding is None:
        raise Problem(f"`{path}` is a binary file, so it cannot be edited.")
    if not _is_encodable(encoding, text) or encoding.mark + text.encode(encoding.codec) != before:
        raise Problem(f"`{path}` has bytes that are not {encoding.codec}, which an edit would change. Write it whole.")
    if not old:
        raise Problem("The text to replace is empty. Quote the text that is there, or write the whole file.")
    # Line ends cannot be seen, so either kind matches. The lookahead counts overlapping matches too.
    pattern = r"(?:\r\n|(?<!\r)\n)".join(re.escape(line) for line in re.split(r"\r?\n", old))
    places = [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]
    if not places:
        raise Problem(f"The text to replace is not in `{path}`. Read the file, and quote it exactly.")
    if len(places) > 1:
        raise Problem(f"The text to replace is in `{path}` {len(places)} times. Quote more around it, to match once.")
    start, end = places[0]
    sample = text[start:end] if "\n" in old else text
    new = re.sub(r"\r?\n", _find_usual_line_end(sample), new)
    return _encode(path, text[:start] + new + text[end:], encoding)


def _find_usual_line_end(text: str) -> str:
    if text.count("\r\n") * 2 > text.count("\n"):
        return "\r\n"
    return "\n"


def _is_encodable(encoding: Encoding, text: str) -> bool:
    try:
        text.encode(encoding.codec)
    except UnicodeEncodeError:
        return False
    return True


def _encode(path: str, text: str, encoding: Encoding) -> bytes:
    if not _is_encodable(encoding, text):
        raise Problem(f"`{path}` is stored as {encoding.codec}, which cannot hold some of the new text.")
    data = encoding.mark + text.encode(encoding.codec)
    if len(data) > MAX_FILE_BYTES:
        raise Problem(f"`{path}` would be larger than 2 MB, the most that can be written.")
    return data


def render_diff(path: str, before: bytes | None, after: bytes | None) -> str:
    """Shows the change to a file's text as a unified diff. None stands for a file that does not exist."""
    if before == after:
        return ""
    old_name = "/dev/null" if before is None else f"a/{path}"
    new_name = "/dev/null" if after is None else f"b/{path}"
    old = decode(before or b"")
    new = decode(after or b"")
    if old is None or new is None:
        return f"Binary files {old_name} and {new_name} differ\n"
    return f"--- {old_name}\n+++ {new_name}\n{_compute_hunks(old, new)}"


def _compute_hunks(old: str, new: str) -> str:
    """Has git compute the hunks of a diff, since difflib takes minutes over a large file whose lines repeat."""
    with tempfile.TemporaryDirectory(prefix="codeplot-") as folder:
        Path(folder, "old").write_bytes(old.encode(errors="replace"))
        Path(folder, "new").write_bytes(new.encode(errors="replace"))
        command = build_git_command(["diff", "--no-index", "--text", "old", "new"], settings={}, variables={})
        output, _ = start_git(command, Path(folder)).communicate()
    return output.decode(errors="replace").partition("+++ b/new\n")[2]
