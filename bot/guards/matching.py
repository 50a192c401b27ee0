"""Running guards over texts. All the syntax rules share one run of ast-grep."""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.guards.guard import BadGuard, Guard, Hit, SyntaxRule
from bot.guards.scope import grammar_for
from bot.guards.waivers import is_waived
from bot.repository.reading import ast_grep
from bot.repository.reading.patterns import Globs, Regex

BASE_SECONDS = 5
_SECONDS_FOR_A_MEGABYTE = 3
_NEAR = 3
"""How many lines from a match its neighbours may be."""
_MAX_TEXT = 1000


@dataclass(frozen=True, eq=False)
class SourceText:
    """A file in one version, or a guard's example."""

    path: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")


Work = Mapping[Guard, Sequence[SourceText]]
"""The texts that each guard is to be run on."""


class Matches:
    """What guards matched, and which of them could not be run."""

    def __init__(self) -> None:
        self.hits: defaultdict[tuple[Guard, SourceText], list[Hit]] = defaultdict(list)
        self.failures: dict[Guard, BadGuard] = {}

    def in_all(self, guard: Guard, sources: Sequence[SourceText]) -> list[Hit]:
        return [hit for source in sources for hit in sorted(self.hits.get((guard, source), ()))]


def find(work: Work) -> Matches:
    found = Matches()
    for guard, sources in work.items():
        if isinstance(guard.matcher, Globs):
            for source in sources:
                if guard.matcher.match(source.path):
                    found.hits[guard, source].append(Hit(source.path, 1))
        elif isinstance(guard.matcher, Regex):
            _find_lines(guard, guard.matcher, sources, found)
    _find_syntax({guard: sources for guard, sources in work.items() if isinstance(guard.matcher, SyntaxRule)}, found)
    return found


def _seconds_for(sources: Sequence[SourceText]) -> float:
    return BASE_SECONDS + _SECONDS_FOR_A_MEGABYTE * sum(len(source.text) for source in sources) / 1e6


def _find_lines(guard: Guard, regex: Regex, sources: Sequence[SourceText], found: Matches) -> None:
    seconds = _seconds_for(sources)
    deadline = time.monotonic() + seconds
    for source in sources:
        for number, line in enumerate(source.lines):
            if (text := regex.find(line)) is not None:
                found.hits[guard, source].append(_hit(guard, source, number, number, text))
            if time.monotonic() > deadline:
                cause = f"its `regex` was stopped, since it takes more than {seconds:.0f} seconds."
                found.failures[guard] = BadGuard(guard.path, cause)
                return


def _find_syntax(work: Work, found: Matches) -> None:
    """ast-grep does not say which rule made it fail, so after a failure each half of the guards is run by itself."""
    if not work:
        return
    try:
        matches = list(_scan(work))
    except (ast_grep.RuleRefused, ast_grep.PastLimits) as error:
        guards = list(work)
        if len(guards) == 1:
            what = "is refused by ast-grep:" if isinstance(error, ast_grep.RuleRefused) else "was stopped, since"
            found.failures[guards[0]] = BadGuard(guards[0].path, f"its `rule` {what} {str(error).rstrip('.')}.")
            return
        for half in (guards[::2], guards[1::2]):
            _find_syntax({guard: work[guard] for guard in half}, found)
        return
    for guard, source, hit in matches:
        found.hits[guard, source].append(hit)


def _scan(work: Work) -> Iterator[tuple[Guard, SourceText, Hit]]:
    guards = list(work)
    rules = []
    names: dict[tuple[SourceText, str], str] = {}
    wanted: dict[tuple[str, str], tuple[Guard, SourceText]] = {}
    for number, guard in enumerate(guards):
        assert isinstance(guard.matcher, SyntaxRule)
        for grammar in guard.matcher.grammars:
            rules.append({**guard.matcher.config, "id": f"{number}-{grammar}", "language": grammar})
        for source in work[guard]:
            if found := grammar_for(guard.matcher, source.path):
                name = names.setdefault((source, found), f"files/{len(names)}{ast_grep.ENDINGS[found][0]}")
                wanted[f"{number}-{found}", name] = guard, source
    with tempfile.TemporaryDirectory(prefix="codeplot-check-") as scratch:
        folder = Path(scratch)
        (folder / "files").mkdir()
        for (source, _), name in names.items():
            # ast-grep's own way to suppress a match needs no reason, so it is not honoured.
            text = "\n".join(source.lines).replace("ast-grep-ignore", "ast-grep_ignore")
            (folder / name).write_bytes(text.encode(errors="replace"))
        documents = (json.dumps(rule, default=str, skipkeys=True, ensure_ascii=False) for rule in rules)
        (folder / "rules.yml").write_bytes("\n---\n".join(documents).encode(errors="replace"))
        arguments = ["--rule", "rules.yml", "--json=stream", "--no-ignore=parent", "--no-ignore=global", "files"]
        output = ast_grep.run(folder, "scan", *arguments, seconds=_seconds_for([source for source, _ in names]))
    for row in filter(None, output.split("\n")):
        match = json.loads(row)
        if pair := wanted.get((match["ruleId"], match["file"])):
            first, last = match["range"]["start"]["line"], match["range"]["end"]["line"]
            yield *pair, _hit(*pair, first, last, match["text"])


def _hit(guard: Guard, source: SourceText, first: int, last: int, text: str) -> Hit:
    lines = source.lines
    above, below = lines[max(first - _NEAR, 0) : first], lines[last + 1 : last + 1 + _NEAR]
    return Hit(
        path=source.path,
        line=first + 1,
        text=_evened(text),
        whole_line=_evened(lines[first]),
        surroundings=(_first_filled(reversed(above)), _first_filled(below)),
        waived=is_waived(guard.name, lines, first, last),
    )


def _first_filled(lines: Iterable[str]) -> str:
    return next(filter(None, map(_evened, lines)), "")


def _evened(text: str) -> str:
    return " ".join(text[:_MAX_TEXT].split())
