"""Try the globs of a proposed scope on a repository's files."""

from collections.abc import Sequence

from bot.register.scope.globbing import find_covering_glob, matches_glob
from bot.register.scope.matching import WHOLE_REPOSITORY, list_candidates
from bot.repository.reading.patterns import Globs
from bot.wording import clip_to_line, format_inline_code


def explain_bad_glob(glob: str, sorted_paths: Sequence[str]) -> str | None:
    """Say why a glob cannot be in a scope, or return None if it is well formed and matches a file."""
    shown = format_inline_code(clip_to_line(glob, 100))
    try:
        Globs([glob])
    except ValueError as error:
        return f"{shown} cannot be used, since {error}"
    glob = glob.removeprefix("!")
    if glob == WHOLE_REPOSITORY or any(matches_glob(glob, path) for path in list_candidates(glob, sorted_paths)):
        return None
    return f"{shown} matches no file"


def list_covered_files(globs: Sequence[str], sorted_paths: Sequence[str]) -> set[str]:
    candidates = {path for glob in globs if not glob.startswith("!") for path in list_candidates(glob, sorted_paths)}
    return {path for path in candidates if find_covering_glob(globs, path)}
