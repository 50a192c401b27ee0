"""Running guards over texts. All the syntax rules share one run of ast-grep."""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.guards.guard import BadGuard, Guard, Hit, NeighbouringLines, SyntaxRule
from bot.guards.languages import extract_code, find_grammar
from bot.guards.statements import read_statement_words
from bot.guards.waivers import find_waiver
from bot.repository.reading import ast_grep
from bot.repository.reading.patterns import Globs, Regex

BASE_SECONDS = 5
_SECONDS_PER_MEGABYTE = 3
_MAX_NEIGHBOUR_DISTANCE_LINES = 3
"""How many lines from a match its neighbours may be."""
_MAX_TEXT_CHARACTERS = 1000
_LINES_PER_SEARCH = 64


@dataclass(frozen=True, eq=False)
class SourceText:
    """A file in one version, or a guard's example."""

    path: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")


TextsByGuard = Mapping[Guard, Sequence[SourceText]]
"""The texts that each guard is to be run on."""


class Matches:
    """What guards matched, and which of them could not be run."""

    def __init__(self) -> None:
        self.hits: defaultdict[tuple[Guard, SourceText], list[Hit]] = defaultdict(list)
        self.failures: dict[Guard, BadGuard] = {}

    def list_hits(self, guard: Guard, sources: Sequence[SourceText]) -> list[Hit]:
        """List what a guard matched in these texts, in order."""
        return [hit for source in sources for hit in sorted(self.hits.get((guard, source), ()))]


def find_matches(work: TextsByGuard) -> Matches:
    """Run each guard on its texts, with whichever matcher it has."""
    found = Matches()
    for guard, sources in work.items():
        if isinstance(guard.matcher, Globs):
            for source in sources:
                if guard.matcher.matches_path(source.path):
                    found.hits[guard, source].append(Hit(source.path, 1))
        elif isinstance(guard.matcher, Regex):
            _find_regex_matches(guard, guard.matcher, sources, found)
    _find_syntax_matches(
        {guard: sources for guard, sources in work.items() if isinstance(guard.matcher, SyntaxRule)}, found
    )
    return found


def _compute_time_limit(sources: Sequence[SourceText]) -> float:
    """Compute how many seconds a matcher may take on these texts."""
    return BASE_SECONDS + _SECONDS_PER_MEGABYTE * sum(len(source.text) for source in sources) / 1e6


def _find_regex_matches(guard: Guard, regex: Regex, sources: Sequence[SourceText], found: Matches) -> None:
    seconds = _compute_time_limit(sources)
    deadline = time.monotonic() + seconds
    for source in sources:
        for number, text in _search_lines(regex, source.lines):
            if text is not None:
                found.hits[guard, source].append(_build_hit(guard, source, number, number, text))
            if time.monotonic() > deadline:
                cause = f"its `regex` was stopped, since it takes more than {seconds:.0f} seconds."
                found.failures[guard] = BadGuard(guard.path, cause)
                return


def _search_lines(regex: Regex, lines: list[str]) -> Iterator[tuple[int, str | None]]:
    """Yield a line's number and its match, if any, after each search. One search rules out most blocks of lines."""
    for first in range(0, len(lines), _LINES_PER_SEARCH):
        block = lines[first : first + _LINES_PER_SEARCH]
        if regex.may_match_any(block):
            yield from enumerate(map(regex.find_match, block), first)
        else:
            yield first, None


def _find_syntax_matches(work: TextsByGuard, found: Matches) -> None:
    """Run the syntax rules, and add their matches and failures to `found`.

    ast-grep does not say which rule made it fail, so after a failure each half of the guards is run by itself.
    """
    if not work:
        return
    try:
        matches = list(_scan_with_ast_grep(work))
    except (ast_grep.RuleRefused, ast_grep.PastLimits) as error:
        guards = list(work)
        if len(guards) == 1:
            what = "was stopped, since"
            if isinstance(error, ast_grep.RuleRefused):
                what = "is refused by ast-grep:"
            found.failures[guards[0]] = BadGuard(guards[0].path, f"its `rule` {what} {str(error).rstrip('.')}.")
            return
        for half in (guards[::2], guards[1::2]):
            _find_syntax_matches({guard: work[guard] for guard in half}, found)
        return
    for guard, source, hit in matches:
        found.hits[guard, source].append(hit)


def _scan_with_ast_grep(work: TextsByGuard) -> Iterator[tuple[Guard, SourceText, Hit]]:
    """Write the texts and the rules to a temporary folder, run ast-grep on it once, and yield each match."""
    guards = list(work)
    rules = []
    names: dict[tuple[SourceText, str], str] = {}
    wanted: dict[tuple[str, str], tuple[Guard, SourceText]] = {}
    for number, guard in enumerate(guards):
        assert isinstance(guard.matcher, SyntaxRule)
        for grammar in guard.matcher.grammars:
            rules.append({**guard.matcher.config, "id": f"{number}-{grammar}", "language": grammar})
        for source in work[guard]:
            if found := find_grammar(guard.matcher, source.path, source.text):
                name = names.setdefault((source, found), f"files/{len(names)}{ast_grep.ENDINGS_BY_GRAMMAR[found][0]}")
                wanted[f"{number}-{found}", name] = guard, source
    with tempfile.TemporaryDirectory(prefix="codeplot-check-") as scratch:
        folder = Path(scratch)
        (folder / "files").mkdir()
        for (source, _), name in names.items():
            # ast-grep's own way to suppress a match needs no reason, so it is not honoured.
            text = extract_code(source.path, "\n".join(source.lines)).replace("ast-grep-ignore", "ast-grep_ignore")
            (folder / name).write_bytes(text.encode(errors="replace"))
        documents = (json.dumps(rule, default=str, skipkeys=True, ensure_ascii=False) for rule in rules)
        (folder / "rules.yml").write_bytes("\n---\n".join(documents).encode(errors="replace"))
        arguments = ["--rule", "rules.yml", "--json=stream", "--no-ignore=parent", "--no-ignore=global", "files"]
        output = ast_grep.run_command(
            folder, "scan", *arguments, seconds=_compute_time_limit([source for source, _ in names])
        )
    for row in filter(None, output.split("\n")):
        match = json.loads(row)
        if pair := wanted.get((match["ruleId"], match["file"])):
            guard, source = pair
            first = match["range"]["start"]["line"]
            last = match["range"]["end"]["line"]
            yield guard, source, _build_hit(guard, source, first, last, match["text"])


def _build_hit(guard: Guard, source: SourceText, first: int, last: int, text: str) -> Hit:
    """Build the hit for a match from line `first` to line `last`, counted from 0."""
    lines = source.lines
    above = lines[max(first - _MAX_NEIGHBOUR_DISTANCE_LINES, 0) : first]
    below = lines[last + 1 : last + 1 + _MAX_NEIGHBOUR_DISTANCE_LINES]
    return Hit(
        path=source.path,
        line=first + 1,
        text=_normalise_spaces(text),
        whole_line=_normalise_spaces(lines[first]),
        surroundings=NeighbouringLines(_find_first_nonblank(reversed(above)), _find_first_nonblank(below)),
        waiver=find_waiver(guard.name, lines, first, last),
        statement=read_statement_words(lines, first, last),
    )


def _find_first_nonblank(lines: Iterable[str]) -> str:
    return next(filter(None, map(_normalise_spaces, lines)), "")


def _normalise_spaces(text: str) -> str:
    return " ".join(text[:_MAX_TEXT_CHARACTERS].split())
