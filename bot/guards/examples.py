"""Proving a guard by its own examples, in each language among the files in its scope."""

from bot.decoding import decode
from bot.guards.guard import BadGuard, Guard, SyntaxRule
from bot.guards.languages import find_grammar, find_grammar_by_name, may_be_script
from bot.guards.matching import Matches, SourceText
from bot.guards.scope import PathIndex, is_in_scope
from bot.repository.reading.ast_grep import ENDINGS_BY_GRAMMAR
from bot.repository.reading.patterns import Globs
from bot.repository.reading.versions import FileSet
from bot.wording import clip_to_line, join_with_or


class Examples:
    """A guard's examples, as texts to run it on. Making them raises BadGuard if it lacks a file in scope."""

    def __init__(self, guard: Guard, listing: PathIndex, version: FileSet) -> None:
        self._guard = guard
        if isinstance(guard.matcher, Globs):
            self._breaks = [SourceText(path.strip().removeprefix("./"), path) for path in guard.breaks]
            self._fine = [SourceText(path.strip().removeprefix("./"), path) for path in guard.fine]
        else:
            endings = _find_endings_in_scope(guard, listing, version)
            self._breaks = [SourceText(f"example{ending}", text) for ending in endings for text in guard.breaks]
            self._fine = [SourceText(f"example{ending}", text) for ending in endings for text in guard.fine]

    @property
    def sources(self) -> list[SourceText]:
        return [*self._breaks, *self._fine]

    def check_results(self, found: Matches) -> None:
        """Raise BadGuard for the first example that does not come out as the guard says."""
        for source in self._breaks:
            if not self._is_reported(source, found):
                raise self._build_failure(source, "should break it, and does not")
        for source in self._fine:
            if self._is_reported(source, found):
                raise self._build_failure(source, "should be fine, and breaks it")

    def _is_reported(self, source: SourceText, found: Matches) -> bool:
        if isinstance(self._guard.matcher, Globs) and not is_in_scope(self._guard, source.path):
            return False
        return any(not hit.waived for hit in found.list_hits(self._guard, [source]))

    def _build_failure(self, source: SourceText, what: str) -> BadGuard:
        where = ""
        if isinstance(self._guard.matcher, SyntaxRule):
            where = f" in a {source.path.removeprefix('example')} file"
        return BadGuard(self._guard.path, f"its example `{clip_to_line(source.text, 200)}` {what}{where}.")


def _find_endings_in_scope(guard: Guard, listing: PathIndex, version: FileSet) -> list[str]:
    """Find one file ending for each grammar in use. A regular expression has no grammar, and needs no ending."""
    choices: list[tuple[str, ...]] = [("",)]
    kind = "file"
    if isinstance(guard.matcher, SyntaxRule):
        choices = [ENDINGS_BY_GRAMMAR[grammar] for grammar in guard.matcher.grammars]
        kind = f"{join_with_or(guard.matcher.grammars)} file"
    in_use = [endings[0] for endings in choices if next(listing.find_paths_in_scope(guard, endings), None)]
    if in_use:
        return in_use
    if guard.source is not None:
        return []
    if not guard.needs_file_in_scope:
        return [choices[0][0]]
    if isinstance(guard.matcher, SyntaxRule):
        for path in listing.find_covered_paths(guard):
            if grammar := _read_grammar(guard.matcher, path, version):
                return [ENDINGS_BY_GRAMMAR[grammar][0]]
    advice = "Check `include` and `exclude`."
    if not guard.all_files:
        advice += " Tests, prose and generated files are in scope only with `all_files: true`."
    raise BadGuard(guard.path, f"no {kind} is in its scope. {advice}")


def _read_grammar(rule: SyntaxRule, path: str, version: FileSet) -> str | None:
    """Find the grammar of a file that has none of the usual endings."""
    if may_be_script(path):
        return find_grammar(rule, path, decode(version.read(path) or b"") or "")
    return find_grammar_by_name(rule, path)
