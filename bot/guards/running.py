"""Running guards over one change: their examples, the files before it and the files after it, all in one pass."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.decoding import decode
from bot.guards.comparing import Renames, find_new_matches
from bot.guards.examples import Examples
from bot.guards.guard import BadGuard, Guard, Hit, SyntaxRule
from bot.guards.languages import find_grammar, find_grammar_by_name, holds_unparsed_code, may_be_script
from bot.guards.matching import Matches, SourceText, find_matches
from bot.guards.scope import PathIndex, has_generated_mark, has_role_in_scope, is_covered_by_globs
from bot.register.names import get_record_file
from bot.repository.reading import ast_grep
from bot.repository.reading.patterns import MAX_LINE_CHARS, Globs, Regex
from bot.repository.reading.versions import Change, FileSet


@dataclass
class Outcome:
    """What a run of guards found, and which guards and files it could not use."""

    new: dict[Guard, list[Hit]] = field(default_factory=dict)
    """For each guard that could be run, the matches that the change brings in."""
    waived: dict[Guard, list[Hit]] = field(default_factory=dict)
    """The matches whose waiver is new."""
    left_out: dict[Guard, list[Hit]] = field(default_factory=dict)
    """The new matches in files that are left out only as tests, prose or generated code."""
    moved_in: dict[Guard, list[Hit]] = field(default_factory=dict)
    """The old matches that enter the scope with their whole file."""
    failures: dict[Guard, BadGuard] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)
    """Files in scope that could not be read whole."""


class _SourceReader:
    """Reads each file of a version once, however many guards look at it."""

    def __init__(self, version: FileSet) -> None:
        self._version = version
        self._read: dict[str, SourceText | None] = {}
        self.unread: set[str] = set()

    def select_within_reach(self, guard: Guard, paths: Iterable[str]) -> list[str]:
        """Select the files that a guard would look at if it had `all_files`."""
        covered = [path for path in paths if is_covered_by_globs(guard, path)]
        if isinstance(guard.matcher, SyntaxRule):
            return [path for path in covered if self._may_be_in_language(guard.matcher, path)]
        return covered

    def _may_be_in_language(self, rule: SyntaxRule, path: str) -> bool:
        if find_grammar_by_name(rule, path) or holds_unparsed_code(rule, path):
            return True
        if not may_be_script(path):
            return False
        source = self._read_source(path)
        if source is None:
            return path in self.unread and "." not in path.rpartition("/")[2]
        return find_grammar(rule, path, source.text) is not None

    def read_for_guard(self, guard: Guard, paths: Iterable[str]) -> list[SourceText]:
        if isinstance(guard.matcher, Globs):
            return [SourceText(path, "") for path in paths]
        return list(filter(None, map(self._read_source, paths)))

    def _read_source(self, path: str) -> SourceText | None:
        if path not in self._read:
            self._read[path] = None
            data = self._version.read(path)
            text = decode(data or b"")
            if data is None or (text is None and (ast_grep.find_grammar(path) or data.startswith(b"#!"))):
                self.unread.add(path)
            elif text:
                self._read[path] = SourceText(path, text)
        return self._read[path]


class _Texts(NamedTuple):
    """The texts that one guard is run on."""

    before: list[SourceText]
    after: list[SourceText]
    left_out: list[SourceText]
    """Texts after the change whose matches are only counted."""
    in_scope_before: set[str]


class _ChangeReader:
    """Chooses and reads the texts of a change for each guard."""

    def __init__(self, version: FileSet, change: Change) -> None:
        self._change = change
        self._old_sources = _SourceReader(change.before)
        self._new_sources = _SourceReader(version)
        self.renames = Renames(change, version)
        self.unread: set[str] = set()

    def read_texts(self, guard: Guard) -> _Texts:
        paths = self._new_sources.select_within_reach(guard, self._change.touched)
        in_scope = {path for path in paths if has_role_in_scope(guard, path)}
        if isinstance(guard.matcher, SyntaxRule):
            unparsed = {path for path in paths if holds_unparsed_code(guard.matcher, path)}
            self.unread |= unparsed & in_scope
            paths = [path for path in paths if path not in unparsed]
        after = []
        left_out = []
        for source in self._new_sources.read_for_guard(guard, paths):
            if source.path in in_scope and (guard.all_files or not has_generated_mark(source.text)):
                after.append(source)
            elif source.path != get_record_file(guard.record):  # A record may well quote what it forbids.
                left_out.append(source)
        self.unread |= self._new_sources.unread & in_scope
        if isinstance(guard.matcher, Regex):
            self.unread.update(source.path for source in after if max(map(len, source.lines)) > MAX_LINE_CHARS)
        old_paths = self._change.before.paths
        in_scope_before = set()
        if after:
            within_reach = self._old_sources.select_within_reach(guard, old_paths)
            in_scope_before = {path for path in within_reach if has_role_in_scope(guard, path)}
        origins = {self.renames.find_old_path(source.path) for source in [*after, *left_out]}.intersection(old_paths)
        before = self._old_sources.read_for_guard(guard, sorted(in_scope_before | origins))
        if not guard.all_files:
            in_scope_before -= {source.path for source in before if has_generated_mark(source.text)}
        return _Texts(before, after, left_out, in_scope_before)


def run_guards(
    guards: Sequence[Guard], version: FileSet, change: Change, *, prove: bool = True, of_base: Collection[Guard] = ()
) -> Outcome:
    """Find the matches that a change brings in, for each guard. `version` is the state after the change.

    With `prove`, a guard must also pass its examples and have a file in scope. For those in `of_base`, a file that the
    change deletes counts.
    """
    outcome = Outcome()
    examples: dict[Guard, Examples] = {}
    if prove:
        listings = dict.fromkeys(guards, PathIndex(version.paths))
        if of_base:
            listings |= dict.fromkeys(of_base, PathIndex([*version.paths, *change.before.paths]))
        for guard, listing in listings.items():
            try:
                examples[guard] = Examples(guard, listing, version)
            except BadGuard as failure:
                outcome.failures[guard] = failure
        guards = list(examples)

    reader = _ChangeReader(version, change)
    texts = {guard: reader.read_texts(guard) for guard in guards}
    outcome.unread = reader.unread
    work = {guard: [*its.before, *its.after, *its.left_out] for guard, its in texts.items()}
    for guard, its_examples in examples.items():
        work[guard] += its_examples.sources
    found = find_matches(work)
    for guard in guards:
        try:
            if guard in found.failures:
                raise found.failures[guard]
            if prove:
                examples[guard].check_results(found)
        except BadGuard as failure:
            outcome.failures[guard] = failure
            continue
        _add_new_matches(outcome, guard, texts[guard], found, reader.renames)
    return outcome


def _add_new_matches(outcome: Outcome, guard: Guard, texts: _Texts, found: Matches, renames: Renames) -> None:
    """Compare a guard's matches before and after the change, and add the new ones to the outcome."""
    old = found.list_hits(guard, texts.before)
    after = found.list_hits(guard, texts.after)
    new = find_new_matches(old, after, texts.in_scope_before, renames)
    outcome.moved_in[guard] = [
        hit
        for hit in set(after).difference(new)
        if not hit.waived and renames.find_old_path(hit.path) not in texts.in_scope_before
    ]
    outcome.new[guard] = [hit for hit in new if not hit.waived]
    outcome.waived[guard] = [hit for hit in new if hit.waived]
    left_out = find_new_matches(old, found.list_hits(guard, texts.left_out), (), renames)
    outcome.left_out[guard] = [hit for hit in left_out if not hit.waived]
