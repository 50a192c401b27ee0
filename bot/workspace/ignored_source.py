"""Noticing source that a command puts where git ignores it, and so keeps off the branch."""

import re
from pathlib import PurePosixPath

from bot.agent.session import Session
from bot.repository.clones.checkout import ListingChanges
from bot.sandbox.suite_commands import parse_suite_command
from storage import events as ev

MAX_PATHS_KEPT = 50
_SOURCE = re.compile(
    r"\.(pyi?|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|cs|swift|rb|php|exs?|c|cc|cpp|h|hpp|sh|sql|proto)$"
)
_DEPENDENCIES = re.compile(r"(^|/)(node_modules|site-packages|\.?venv|\.tox|\.nox|\.\w*cache)/")
_BUILD = re.compile(
    r"\b(make|cmake|tsc|npm|npx|pnpm|yarn|cargo|go|mvnw?|gradlew?|dotnet|setup\.py|coverage|-m build)\b"
)
_PLACES_FILES = re.compile(r"\b(mv|cp|tee|rsync|ln|touch)\b|(?:^|[;&|] *)install |>\s*[\w.\"']")


def record_ignored_source(
    session: Session, name: str, command: str, before: ListingChanges, after: ListingChanges
) -> list[str]:
    """Log the source that a command has put where git ignores it, and return it. What a build makes is no source."""
    new = {path for path in after.ignored - before.ignored if not _DEPENDENCIES.search(path)}
    vanished = [PurePosixPath(path) for path in (after.deleted - before.deleted) | (before.added - after.added)]
    names = {path.name for path in vanished}
    endings = {path.suffix for path in vanished if path.suffix}  # A file may be renamed as it moves.
    added = {path for path in new if PurePosixPath(path).name in names or PurePosixPath(path).suffix in endings}
    is_build = _BUILD.search(command) or parse_suite_command(command)
    if not is_build or _PLACES_FILES.search(command):
        added.update(filter(_SOURCE.search, new))
    known = set(session.state.work.ignored_source.get(name, []))
    now = sorted((known - (before.ignored - after.ignored)) | added)[:MAX_PATHS_KEPT]
    if set(now) != known:
        session.emit(ev.SourceIgnored(checkout=name, paths=now))
    return sorted(added)
