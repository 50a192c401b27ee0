"""Regular expressions and globs from a repository or a model. RE2 matches both, in linear time."""

import re
from collections.abc import Sequence

MAX_GLOBS = 100
_MAX_GLOB_LENGTH = 500
_MAX_PROGRAM_SIZE = 20_000
_MAX_LINE = 10_000
_WILDCARD = re.compile(r"[*?/]|\[.*]|\\.")


class Regex:
    """Raises ValueError, with the cause, for an expression that cannot be used."""

    def __init__(self, source: str) -> None:
        import re2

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

    def find(self, line: str) -> str | None:
        """The first match in a line's first 10,000 characters."""
        found = self._compiled.search(line[:_MAX_LINE].encode(errors="replace"))
        return found.group().decode(errors="replace") if found else None

    def place_in(self, line: str) -> int | None:
        """Where the first match starts, in a line of any length."""
        data = line.encode(errors="replace")
        found = self._compiled.search(data)
        return len(data[: found.start()].decode(errors="replace")) if found else None


class Globs:
    """Globs that read as in .gitignore. Raises ValueError, with the cause, for one that cannot be used."""

    def __init__(self, globs: Sequence[str]) -> None:
        import re2
        from pathspec import GitIgnoreSpec

        if len(globs) > MAX_GLOBS or any(len(glob) > _MAX_GLOB_LENGTH for glob in globs):
            raise ValueError(f"there may be {MAX_GLOBS} globs, of {_MAX_GLOB_LENGTH} characters each")
        self.globs = [re.sub(r"^\./", "/", glob.strip()) for glob in globs]
        try:
            self._spec = GitIgnoreSpec.from_lines(self.globs, backend="re2")
        except (re2.error, re.error, ValueError):
            raise ValueError("a glob is malformed") from None
        # A path matches a glob only if it holds the glob's longest plain part, which is far quicker to test.
        self.plain_parts = [max(_WILDCARD.split(glob), key=len) for glob in self.globs if not glob.startswith("!")]

    def match(self, path: str) -> bool:
        for part in self.plain_parts:
            if part in path:
                return self._spec.match_file(path.encode(errors="replace").decode())
        return False
