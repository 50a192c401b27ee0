"""Working out from a shell command's text which tests it runs, and from its output whether they started."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.sandbox.command_risk import split_simple_commands

_LAUNCHER = (
    r"(?:\w+=\S* |(?:env|time|nice|xvfb-run|exec|corepack) |timeout \S+ |(?:npx|bunx|uvx) (?:-\S+ )*"
    r"|(?:uv|poetry|pdm|hatch|pipenv|bundle|pnpm|npm|yarn) (?:run|exec) "
    r"(?:(?:--(?:with|group|extra|python) \S+|-\S+) )*"
    r"|(?:pnpm|yarn) (?=jest|vitest|mocha|playwright)"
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
_KNOWN_RUNNER = re.compile(rf"{_LAUNCHER}(?P<runner>{_RUNNER})(?: |$)")
_INTERPRETER = r"(?:(?:(?:ba|da|z)?sh|python[\d.]*|node|tsx|ruby|perl|php) (?:-[^cen\s]\S* |-e[ux]* (?=\S+\.sh))*)?"
_TASK_RUNNER = r"(?:make|just|(?:npm|pnpm|yarn|bun)(?: run)?) "
_NAMED_FOR_TESTS = r"\S*?(?<![a-z])(?:(?:run|unit)?tests?|specs?|checks?|ci|verify|e2e)(?![a-z])\S*"
_MARKED_RUNNER = re.compile(rf"{_LAUNCHER}(?:{_INTERPRETER}|{_TASK_RUNNER})(?P<runner>{_NAMED_FOR_TESTS})(?: |$)")
_SCRIPT_NAME = re.compile(r"run[_-]?tests?(\.\w+)?|tests?(\.\w+)?|test_\w+\.(py|sh)")
_RUNS_NONE = {"--version", "--help", "-h", "--collect-only", "--co", "--listTests", "--no-run", "--fixtures"}
_RUNS_NONE |= {"--dry-run", "--setup-only", "--setup-plan", "--list", "--markers", "--notest", "-DskipTests"}
_SELECTING_OPTION = re.compile(
    r"-k.*|-[mtg]$|-{1,2}(?:run|skip|short|Dtest|deselect|ignore\S*|lf|last-failed|f?grep|filter|tests?|example|tag"
    r"|testNamePattern|testPath\w+|test-(?:name|skip)-pattern|test-only|onlyChanged|changed|shard|exclude\S*)(?:=|$)"
)
_CHANGES_THE_STATUS = re.compile(r"(?:trap|exit|return|alias|function|eval|set \+\S*|if|while|until|!)(?: |$)")
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? ?['\"]?(\w+)['\"]?[^\n]*\n.*?^\s*\1$")
_NEVER_STARTED = re.compile(
    r"(?m)No module named '?(?:pytest|tox|nox|nose2|coverage)'?$|Missing script: .*|no test specified"
    r"|no tests ran|Failed to spawn: .*"
)
_NONE_TO_RUN = re.compile(r"(?m)^Ran 0 tests|^No tests? (?:files )?found|^[#ℹ] tests 0$|^=* ?\d+ skipped(?= in )")
_FAILURE_SUMMARY = re.compile(
    r"(?m)^(?:=+ |Tests:? +)?[1-9]\d* failed\b.*|^FAILED \(.*|^[#ℹ] fail [1-9]\d*$|^ *[1-9]\d* failing$|^FAIL\t.*"
)
_NOT_FOUND_EXIT_CODE = 127


@dataclass(frozen=True)
class SuiteCommand:
    """The part of a shell command that runs tests."""

    runner: str
    """Such as `pytest` or `npm test`, or a script's name."""
    folder: str
    """Where a `cd` before it leads."""
    program_words: tuple[str, ...]
    """Its words up to the runner's last."""
    arguments: tuple[str, ...]
    is_script: bool = False

    def find_own_files(self, files: Collection[str]) -> list[str]:
        """Find the files of the checkout that this command is made of, such as a script."""
        return [path for path in map(self._resolve_path, self.program_words) if path in files]

    def selects_tests(self, test_files: Collection[str]) -> bool:
        """Return whether it leaves out some tests, by an option, by a name, or by its paths among `test_files`."""
        if any(map(_SELECTING_OPTION.match, self.arguments)):
            return True
        operands = [word for word in self.arguments if not word.startswith("-") and word not in ("discover", "run")]
        if any("::" in word for word in operands) or (operands and self.runner.startswith("cargo")):
            return True
        named = [self._resolve_path(word) for word in operands if re.search(r"(?i)test|spec", word)]
        named += [path for path in map(self._resolve_path, operands) if _select_files(test_files, path)]
        if self.is_script:
            named += self.find_own_files(test_files)
        if not named:
            named = [self.folder]
        selections = [_select_files(test_files, path) for path in named]
        if named != [self.folder] and not all(selections):
            return True  # It is a test's own name.
        selected = set().union(*selections)
        endings = {PurePosixPath(path).suffix for path in selected}
        return any(path not in selected and PurePosixPath(path).suffix in endings for path in test_files)

    def _resolve_path(self, word: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, word.removesuffix("..."))).removeprefix("/workspace/")


def parse_suite_command(command: str, *, is_marked: bool = False) -> SuiteCommand | None:
    """Find the first part of a shell command that runs tests, or return None.

    A command that the agent has marked may also run a script or a task that is named for tests. A mark makes no test
    of `true`, `grep` or `python -c`.
    """
    folder = "."
    for words, _ in _split_commands(command):
        if words[0] == "cd" and len(words) > 1:
            folder = posixpath.normpath(posixpath.join(folder, words[1].replace("/workspace", ".", 1)))
        elif found := _parse_runner(words, folder, is_marked):
            return found
    return None


def may_hide_test_status(command: str, *, is_marked: bool = False) -> bool:
    """Return whether the command could exit with 0 although its tests fail or never run, even with `pipefail`."""
    parts = _split_commands(command)
    runners = [at for at, (words, _) in enumerate(parts) if _parse_runner(words, ".", is_marked)]
    if not runners:
        return False
    for words, separator in parts[: runners[0]]:
        if "||" in separator or "()" in separator or _CHANGES_THE_STATUS.match(" ".join(words)):
            return True
        if words[-1].endswith("$"):  # The tests would run inside `$(…)`.
            return True
    separators = [separator.strip("()\n") for _, separator in parts[runners[0] :]]
    return separators[-1] == "&" or any(each not in ("&&", "|", "|&") for each in separators[:-1])


def find_why_no_tests_ran(exit_code: int, output: str) -> str:
    """Find the words of a test command's output that show that no test started. Returns "" if the tests started."""
    if exit_code == _NOT_FOUND_EXIT_CODE:
        return output.strip().rpartition("\n")[2] or "the program was not found"
    found = _NONE_TO_RUN.search(output[-2_000:])
    if exit_code != 0 and not found:
        found = _NEVER_STARTED.search(output[-2_000:])
    if found is None:
        return ""
    return found[0].strip("= ")


def find_reported_failure(output: str) -> str:
    """Find the line in which a test runner sums up its failures. A script may exit with 0 after it."""
    found = _FAILURE_SUMMARY.search(output[-2_000:])
    if found is None:
        return ""
    return found[0].strip("= ")


def _split_commands(command: str) -> list[tuple[list[str], str]]:
    return [(words, separator) for words, separator in split_simple_commands(_HERE_DOCUMENT.sub("", command)) if words]


def _parse_runner(words: list[str], folder: str, is_marked: bool) -> SuiteCommand | None:
    if _RUNS_NONE.intersection(words):
        return None
    redirections = [at for at, word in enumerate(words) if re.fullmatch(r"&?[<>]+[&|]?", word)]
    words = words[: min(redirections, default=len(words))]
    spelled = [word.replace(" ", "_") for word in words[:12]]
    line = " ".join(word if "=" in word else PurePosixPath(word).name or word for word in spelled)
    found = _KNOWN_RUNNER.match(line)
    is_script = found is None
    if is_script:
        found = _MARKED_RUNNER.match(" ".join(spelled))
        if found is None or re.fullmatch(r"(/.*/)?test|.*=.*", found["runner"]):
            return None  # The shell's own `test` runs none.
        if not (is_marked or _SCRIPT_NAME.fullmatch(PurePosixPath(found["runner"]).name)):
            return None
    assert found
    length = len(found[0].split())
    runner = found["runner"].removeprefix("./").replace(" run ", " ")
    return SuiteCommand(runner, folder, tuple(words[:length]), tuple(words[length:]), is_script)


def _select_files(test_files: Collection[str], named: str) -> set[str]:
    """Select the test files that a path or a Python module's name stands for."""
    starts = (f"{named}/", f"{named.replace('.', '/')}/", f"{named.replace('.', '/')}.py")
    return {path for path in test_files if named in (".", path) or path.startswith(starts)}
