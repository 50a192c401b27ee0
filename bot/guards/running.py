"""Running guards over one change: their examples, the files before it and the files after it, all in one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.decoding import decode
from bot.guards.comparing import Renames, find_new_matches
from bot.guards.examples import Examples
from bot.guards.guard import BadGuard, Guard, Hit
from bot.guards.matching import SourceText, find_matches
from bot.guards.scope import PathIndex, has_generated_mark, is_in_scope
from bot.repository.reading.patterns import Globs
from bot.repository.reading.versions import Change, FileSet


@dataclass
class Outcome:
    """What a run of guards found, and which guards and files it could not use."""

    new: dict[Guard, list[Hit]] = field(default_factory=dict)
    """For each guard that could be run, the matches that the change brings in."""
    failures: list[BadGuard] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    """Files in scope that are too large, or are symbolic links."""


class _SourceReader:
    """Reads each file of a version once, however many guards look at it."""

    def __init__(self, version: FileSet) -> None:
        self._version = version
        self._read: dict[str, SourceText | None] = {}
        self.unread: set[str] = set()

    def read_for_guard(self, guard: Guard, paths: Iterable[str]) -> list[SourceText]:
        """Read the files that a guard looks at. Generated ones are left out, unless it has `all_files`."""
        if isinstance(guard.matcher, Globs):
            return [SourceText(path, "") for path in paths]
        sources = filter(None, map(self._read_source, paths))
        return [source for source in sources if guard.all_files or not has_generated_mark(source.text)]

    def _read_source(self, path: str) -> SourceText | None:
        if path not in self._read:
            data = self._version.read(path)
            if data is None:
                self.unread.add(path)
            self._read[path] = None
            if data and (text := decode(data)):
                self._read[path] = SourceText(path, text)
        return self._read[path]


def run_guards(guards: Sequence[Guard], version: FileSet, change: Change, *, prove: bool = True) -> Outcome:
    """Find the matches that a change brings in, for each guard. `version` is the state after the change.

    With `prove`, a guard must also pass its examples and have a file in scope.
    """
    outcome = Outcome()
    examples: dict[Guard, Examples] = {}
    if prove:
        listing = PathIndex(version.paths)
        for guard in guards:
            try:
                examples[guard] = Examples(guard, listing)
            except BadGuard as failure:
                outcome.failures.append(failure)
        guards = list(examples)

    renames = Renames(change, version)
    old_sources = _SourceReader(change.before)
    new_sources = _SourceReader(version)
    before = {}
    after = {}
    in_scope_before = {}
    for guard in guards:
        after[guard] = new_sources.read_for_guard(guard, (path for path in change.touched if is_in_scope(guard, path)))
        in_scope_before[guard] = {path for path in change.before.paths if after[guard] and is_in_scope(guard, path)}
        origins = {renames.find_old_path(source.path) for source in after[guard]}.intersection(change.before.paths)
        before[guard] = old_sources.read_for_guard(guard, sorted(in_scope_before[guard] | origins))
    outcome.unread = new_sources.unread

    work = {guard: [*before[guard], *after[guard]] for guard in guards}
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
            outcome.failures.append(failure)
            continue
        old = found.list_hits(guard, before[guard])
        new = found.list_hits(guard, after[guard])
        outcome.new[guard] = find_new_matches(old, new, in_scope_before[guard], renames)
    return outcome
