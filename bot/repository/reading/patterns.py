"""Regular expressions and globs from a repository or a model. RE2 matches both, in linear time."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

MAX_GLOBS = 100
_MAX_GLOB_CHARS = 500
_MAX_PROGRAM_SIZE = 20_000
MAX_LINE_CHARS = 10_000
_WILDCARD = re.compile(r"[*?/]|\[.*]|\\.")
_SEES_TEXT_ENDS = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-")
"""Syntax with which a line may match by itself, and not among others."""


class Regex:
    """A regular expression in RE2's syntax. Raises ValueError, with the cause, for one that cannot be used."""

    def __init__(self, source: str) -> None:
        import re2

        self.source = source
        options = re2.Options()
        options.log_errors = False
        options.never_capture = True
        try:
            self._compiled = re2.compile(source.encode(errors="replace"), options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise ValueError(f"{cause}. RE2's syntax has no look-around and no back-references") from None
        if self._compiled.programsize > _MAX_PROGRAM_SIZE:
            raise ValueError("it is too large. Use fewer or smaller counted repeats")

    def __reduce__(self) -> tuple[type["Regex"], tuple[str]]:
        return Regex, (self.source,)

    @cached_property
    def _compiled_for_lines(self) -> Any:
        import re2

        return re2.compile(b"(?m)" + self._compiled.pattern, self._compiled.options)

    def may_match_any(self, lines: Sequence[str]) -> bool:
        """Whether `find_match` may find something in one of these lines. It takes one search for them all."""
        text = "\n".join(lines)
        if len(text) > MAX_LINE_CHARS or _SEES_TEXT_ENDS.search(self.source):
            return True
        return self._compiled_for_lines.search(text.encode(errors="replace")) is not None

    def find_match(self, line: str) -> str | None:
        """Finds the text of the first match in a line's first 10,000 characters."""
        found = self._compiled.search(line[:MAX_LINE_CHARS].encode(errors="replace"))
        if not found:
            return None
        matched: bytes = found.group()
        return matched.decode(errors="replace")

    def find_match_start(self, line: str) -> int | None:
        """Finds the index at which the first match starts, in a line of any length."""
        data = line.encode(errors="replace")
        found = self._compiled.search(data)
        if not found:
            return None
        return len(data[: found.start()].decode(errors="replace"))


class Globs:
    """Globs that read as in .gitignore. Raises ValueError, with the cause, for one that cannot be used."""

    def __init__(self, globs: Sequence[str]) -> None:
        import re2
        from pathspec import GitIgnoreSpec

        if len(globs) > MAX_GLOBS or any(len(glob) > _MAX_GLOB_CHARS for glob in globs):
            raise ValueError(f"there may be {MAX_GLOBS} globs, of {_MAX_GLOB_CHARS} characters each")
        self.globs = [re.sub(r"^\./", "/", glob.strip()) for glob in globs]
        try:
            self._spec = GitIgnoreSpec.from_lines(self.globs, backend="re2")
        except (re2.error, re.error, ValueError):
            raise ValueError("a glob is malformed") from None
        # A path matches a glob only if it holds the glob's longest plain part, which is far quicker to test.
        self.plain_parts = [max(_WILDCARD.split(glob), key=len) for glob in self.globs if not glob.startswith("!")]

    def __reduce__(self) -> tuple[type["Globs"], tuple[list[str]]]:
        return Globs, (self.globs,)

    def matches_path(self, path: str) -> bool:
        """Whether the globs cover a path."""
        for part in self.plain_parts:
            if part in path:
                return self._spec.match_file(path.encode(errors="replace").decode())
        return False
