"""The scopes of a repository's records in force, with the paths of their guards."""

from bot.guards.guard import Guard, SyntaxRule
from bot.guards.rulebook import Rulebook
from bot.register.register import Register
from bot.register.scope.matching import WHOLE_REPOSITORY, Scope
from bot.register.scope.reading import read_record_scopes
from bot.repository.reading.ast_grep import ENDINGS_BY_GRAMMAR
from bot.repository.reading.patterns import Globs
from bot.repository.reading.versions import FileSet


def read_scopes(version: FileSet, register: Register, rulebook: Rulebook) -> list[Scope]:
    """Work out what each record in force governs. `find_governing` answers for a path from the result."""
    in_force = [entry for entry in register.entries if entry.in_force]
    guarded = [build_guard_scope(guard) for guard in rulebook.in_force]
    return guarded + read_record_scopes(in_force, register, version)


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
