"""The scopes of a repository's records in force, with the paths of their guards."""

from collections.abc import Iterable

from bot.guards.guard import Guard, SyntaxRule
from bot.guards.rulebook import Rulebook
from bot.register.entry import RecordEntry
from bot.register.register import Register
from bot.register.scope.matching import WHOLE_REPOSITORY, Scope, find_governing
from bot.register.scope.reading import read_record_scopes
from bot.repository.reading.ast_grep import ENDINGS_BY_GRAMMAR
from bot.repository.reading.patterns import Globs
from bot.repository.reading.versions import FileSet
from bot.repository.tree import is_within


def read_scopes(version: FileSet, register: Register, rulebook: Rulebook) -> list[Scope]:
    """Work out what each record in force governs. `find_governing` answers for a path from the result."""
    in_force = sorted((entry for entry in register.entries if entry.in_force), key=lambda entry: entry.is_read_only)
    guarded = [build_guard_scope(guard) for guard in rulebook.in_force]
    return guarded + read_record_scopes(in_force, register, version)


def find_records_for(
    path: str, version: FileSet, register: Register, rulebook: Rulebook
) -> list[tuple[RecordEntry, str]]:
    """Find the records in force that govern a file or folder, the most specific first, each with its scope's origin."""
    entries = rulebook.records | register.by_name
    found = find_governing(read_scopes(version, register, rulebook), path, list_files_inside(path, version.paths))
    return [(entries[each.record], each.origin) for each in found]


def list_files_inside(folder: str, paths: Iterable[str]) -> list[str]:
    """List the files below a path, as `find_governing` takes them. A file has none."""
    return sorted(path for path in paths if path != folder and is_within(path, folder))


def build_guard_scope(guard: Guard) -> Scope:
    """Describe the files that a guard looks at. One that forbids paths has just those paths."""
    globs = [WHOLE_REPOSITORY]
    if isinstance(guard.matcher, Globs):
        globs = guard.matcher.globs
    elif guard.include:
        globs = guard.include.globs
    if guard.exclude:
        globs = globs + [f"!{glob}" for glob in guard.exclude.globs if not glob.startswith("!")]
    endings: list[str] = []
    if isinstance(guard.matcher, SyntaxRule):
        endings = [ending for grammar in guard.matcher.grammars for ending in ENDINGS_BY_GRAMMAR[grammar]]
    is_source_only = not guard.all_files and not isinstance(guard.matcher, Globs)
    return Scope(guard.record, [*globs, "!/.codeplot/"], True, endings, is_source_only)
