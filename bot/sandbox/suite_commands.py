"""Working out from a shell command's text whether it runs tests, and from its output whether they started."""

import re
from pathlib import PurePosixPath

from bot.sandbox.command_risk import split_simple_commands

_LAUNCHER = (
    r"(?:\w+=\S* |(?:env|time|nice|xvfb-run|exec) |timeout \S+ |(?:npx|bunx|uvx) (?:-\S+ )*"
    r"|(?:uv|poetry|pdm|hatch|pipenv|bundle|pnpm|npm|yarn) (?:run|exec) "
    r"(?:(?:--(?:with|group|extra|python) \S+|-\S+) )*"
    r"|(?:python[\d.]*|coverage run) (?:-[WX] \S+ |-\S+ )*?-m )*"
)
_RUNNER = (
    r"pytest|py\.test|unittest|nose2|tox|nox|jest|vitest|mocha|ava|tap|rspec|phpunit|ctest|bats"
    r"|(?:npm|pnpm|yarn|bun) (?:(?:--prefix|-w|--workspace|--filter|-C) \S+ |-\S+ )*(?:run |run-script )?(?:t|test\S*)"
    r"|(?:node|tsx) (?:-\S+ )*--test"
    r"|(?:go|cargo|deno|dotnet|mix|swift|hatch|playwright|rake|rails|bazel|zig build) (?:test|nextest)"
    r"|(?:make|just|mvnw?|gradlew?) (?:\S+ )*?(?:tests?|check|verify)"
    r"|(?:python[\d.]* )?(?:manage\.py test|runtests\.py)"
)
_TESTS = re.compile(rf"{_LAUNCHER}(?:{_RUNNER})(?: |$)")
_RUNS_NONE = {"--version", "--help", "-h", "--collect-only", "--co", "--listTests", "--no-run", "--fixtures"}
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? ?['\"]?(\w+)['\"]?[^\n]*\n.*?^\s*\1$")
_NEVER_STARTED = re.compile(
    r"(?m)No module named '?(?:pytest|tox|nox|nose2|coverage)'?$|Missing script: .*|no test specified"
    r"|^Ran 0 tests|no tests ran|No tests? (?:files )?found|Failed to spawn: .*"
)
_NOT_FOUND_EXIT_CODE = 127


def is_test_command(command: str) -> bool:
    """Return whether any part of a shell command starts a known test runner."""
    return any(_is_runner(words) for words, _ in _split_commands(command))


def may_hide_test_status(command: str) -> bool:
    """Return whether the command could exit with 0 although its tests fail, even with `pipefail`."""
    parts = _split_commands(command)
    first = next((at for at, (words, _) in enumerate(parts) if _is_runner(words)), len(parts))
    separators = [separator.strip("()\n") for _, separator in parts[first:]]
    return separators[-1:] == ["&"] or any(each not in ("&&", "|", "|&") for each in separators[:-1])


def find_why_no_tests_ran(exit_code: int, output: str) -> str:
    """Find the words of a test command's output that show that no test started. Returns "" if the tests started."""
    if exit_code == _NOT_FOUND_EXIT_CODE:
        return output.strip().rpartition("\n")[2] or "the program was not found"
    found = _NEVER_STARTED.search(output[-2_000:])
    if found and (exit_code != 0 or found[0] == "Ran 0 tests"):
        return found[0]
    return ""


def _split_commands(command: str) -> list[tuple[list[str], str]]:
    return [(words, separator) for words, separator in split_simple_commands(_HERE_DOCUMENT.sub("", command)) if words]


def _is_runner(words: list[str]) -> bool:
    names = [word if "=" in word else PurePosixPath(word).name for word in words[:12]]
    line = " ".join(name.replace(" ", "_") for name in names)
    return bool(_TESTS.match(line)) and not _RUNS_NONE.intersection(words)
