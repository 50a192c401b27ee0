"""Working out from a shell command's text which tests it runs, and from its output whether they started."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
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
_RUNS_NONE = {"--version", "--help", "-h", "--collect-only", "--co", "--listTests", "--no-run", "--fixtures", "-V"}
_RUNS_NONE |= {"--dry-run", "--setup-only", "--setup-plan", "--list", "--markers", "--notest", "-DskipTests"}
_NAMED_FOR_OTHER_CHECKS = re.compile(r"lint|format|fmt|style|types?(?![a-z])|spell|licen[sc]e")
# Runners have too many ways of leaving tests out to list them, so only options that are known to leave none out count.
_HARMLESS_OPTION = re.compile(
    r"--|-[qvxsb]+|-r[fEsxXpPaAN]+|-[jn]\d+|-W\S+|-B|--?(?:race|cover|count=\d+|failfast)"
    r"|--(?:quiet|silent|verbose|no-header|no-summary|no-colors?|colors?|disable-warnings|showlocals|full-trace|buffer"
    r"|exitfirst|bail|no-fail-fast|strict\S*|ff|failed-first|cache-clear|no-cache|cov\S*|no-cov|ci|run|runInBand|noinput"
    r"|forceExit|detectOpenHandles|all|all-features|all-targets|workspaces?|recursive|release|locked|offline|nocapture"
    r"|output-on-failure|batch-mode|no-daemon|parallel|doctest-modules|watch(?:All)?=false)"
)
_HARMLESS_OPTION_WITH_VALUE = re.compile(
    r"-[npjW]|--?timeout|--(?:tb|color|maxfail|durations|capture|junit-?xml|log\S*|cov\S*|numprocesses|dist|basetemp"
    r"|import-mode|verbosity|parallel|settings|reporters?|test-reporter|format|maxWorkers|workers|testTimeout)"
)
_NARROWS_THE_PROGRAM = re.compile(
    r"\w*(?:ADDOPTS|FLAGS|OPTIMIZE|TESTS|FILTER|SKIP|ARGS|TOXENV|SPEC)\w*=.*|-(?:[inwxF]|OO?|pl|D.*)"
    r"|--(?:just-print|ignore-errors|if-present|filter|workspace)(?:=.*)?|test[:_-](?!(?:all|ci|cov\w*|run)$)[\w:-]+"
)
_TAKES_TARGETS = re.compile(r"(?:make|just|mvnw?|gradlew?) ")
_CHANGES_THE_STATUS = re.compile(r"(?:trap|exit|return|alias|function|eval|set \+\S*|if|while|until|!)(?: |$)")
_CHANGES_NO_FILE = {"cd", "export", "set", "source", ".", "echo", "ls", "pwd", "cat", "head", "tail", "grep", "tee"}
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? ?['\"]?(\w+)['\"]?[^\n]*\n.*?^\s*\1$")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_QUOTED_OR_SUBSTITUTION = re.compile(rf"""(?s){_QUOTED}|\$\((?P<inner>\([^()]*\)|(?:{_QUOTED}|[^()'"\\])*)\)""")
_SUBSTITUTED = "$SUBSTITUTED"
"""Stands for a `$(…)` that runs no tests."""
_MAX_NESTED_SUBSTITUTIONS = 3
_NEVER_STARTED = re.compile(
    r"(?m)No module named '?(?:pytest|tox|nox|nose2|coverage)'?$|Missing script: .*|no test specified"
    r"|no tests ran|Failed to spawn: .*"
)
_NONE_TO_RUN = re.compile(r"(?m)^Ran 0 tests|^No tests? (?:files )?found|^[#ℹ] tests 0$|^=* ?\d+ skipped(?= in )")
_FAILURE_SUMMARY = re.compile(
    r"(?m)^ *(?:=+ |Tests:? +)?[1-9]\d* failed\b.*|^FAILED \(.*|^[#ℹ] fail [1-9]\d*$|^ *[1-9]\d* failing$|^FAIL\t.*"
    r"|^(?:=+ )?(?:\d+ \w+, )*[1-9]\d* errors? in \d.*|^\d+ (?:examples?|runs|tests?),.* [1-9]\d* (?:failure|error).*"
    r"|^(?:\[\w+\] )?Tests(?: run)?: \d+,.* (?:Failures|Errors): [1-9].*|^(?:test result: FAILED|Failed! ).*"
    r"|^not ok \d+(?!.*# TODO).*"
)
_FAILED_TEST = re.compile(
    r"(?m)^(?:FAILED|ERROR) ([^\s(]\S*)(?: |$)|^(?:FAIL|ERROR): (\w+ \([\w.]+\))|^not ok \d+ - (?!.*# TODO)(.+)"
    r"|^ ?FAIL +(\S+)"
)
"""As pytest, unittest, TAP, and Jest or Vitest name one."""
_NAMES_TESTS = re.compile(r"^-[kt]$|::|(?:^|[/.])test_\w|[._](?:test|spec)\.\w+$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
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
    exported: tuple[str, ...] = ()
    """The variables that the command sets before it, as `NAME=value`."""

    def find_own_files(self, files: Collection[str]) -> list[str]:
        """Find the files of the checkout that this command is made of, such as a script."""
        return [path for path in map(self._resolve_path, self.program_words) if path in files]

    def selects_tests(self, test_files: Collection[str]) -> bool:
        """Return whether it may leave out some tests: by an option, a variable, a name or paths among `test_files`."""
        operands = self._list_operands()
        if operands is None or any(map(_NARROWS_THE_PROGRAM.fullmatch, self.exported + self.program_words)):
            return True
        if self.folder.startswith(("/", "..")) or (operands and self.runner.startswith("cargo")):
            return True
        named = list(map(self._resolve_path, operands))
        if self.is_script:
            named += self.find_own_files(test_files)
        if not named:
            named = [self.folder]
        selections = [_select_files(test_files, path) for path in named]
        if named != [self.folder] and not any(selections):
            return True  # It is a test's own name.
        selected = set().union(*selections)
        endings = {PurePosixPath(path).suffix for path in selected}
        return any(path not in selected and PurePosixPath(path).suffix in endings for path in test_files)

    def _list_operands(self) -> list[str] | None:
        """List the arguments that say which tests to run. Returns None if an option may leave some out."""
        operands = []
        previous = ""
        for word in self.arguments:
            if word.startswith("-"):
                if not (_HARMLESS_OPTION.fullmatch(word) or _HARMLESS_OPTION_WITH_VALUE.fullmatch(word.split("=")[0])):
                    return None
            elif not self._is_beside_the_selection(word, previous):
                operands.append(word)
            previous = word
        return operands

    def _is_beside_the_selection(self, word: str, previous: str) -> bool:
        """Whether a word is an option's value, a subcommand, a further target, or the 2 of `2>&1`."""
        if "unittest" in self.runner and previous == "-p":
            return False
        is_target = bool(_TAKES_TARGETS.match(self.runner)) and "=" not in word
        return is_target or word in ("discover", "run", "2") or bool(_HARMLESS_OPTION_WITH_VALUE.fullmatch(previous))

    def _resolve_path(self, word: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, word.removesuffix("..."))).removeprefix("/workspace/")


def parse_suite_command(command: str, *, is_marked: bool = False) -> SuiteCommand | None:
    """Find the first part of a shell command that runs tests, or return None.

    A command that the agent has marked may also run a script or a task that is named for tests. A mark makes no test
    of `true`, `grep` or `python -c`.
    """
    folder = "."
    exported: list[str] = []
    for words, _ in _split_commands(command):
        if words[0] == "cd" and len(words) > 1:
            folder = posixpath.normpath(posixpath.join(folder, words[1].replace("/workspace", ".", 1)))
        elif words[0] == "export":
            exported += words[1:]
        elif found := _parse_runner(words, folder, is_marked):
            return replace(found, exported=tuple(exported))
    return None


def has_step_after_tests(command: str) -> bool:
    """Return whether a command goes on to something else once its last tests have passed."""
    for words, separator in reversed(_split_commands(command)):
        if "&&" in separator:
            return True
        if _parse_runner(words, ".", is_marked=True):
            break
    return False


def may_change_files_and_back(command: str) -> bool:
    """Return whether a command has steps on both sides of some tests, so that those may have run on other files."""
    return bool(re.search("-T+-", _outline_steps(command)))


def is_only_tests(command: str) -> bool:
    """Return whether a command runs tests, and has no other step that could change files."""
    return set(_outline_steps(command)) == {"T"}


def names_some_tests(command: str) -> bool:
    """Return whether a command asks its runner for certain test files or tests, by name."""
    suite = parse_suite_command(command, is_marked=True)
    return suite is not None and any(map(_NAMES_TESTS.search, suite.arguments))


def _outline_steps(command: str) -> str:
    """Outline a command with a "T" for each step that runs tests, and a "-" for each other that may change files."""
    steps = ""
    for words, _ in _split_commands(command):
        if any(_SUBSTITUTED in word for word in words):
            steps += "-"
        if _parse_runner(words, ".", is_marked=True):
            steps += "T"
        elif words[0] not in _CHANGES_NO_FILE or any(word in (">", ">>", ">|") for word in words):
            steps += "-"
    return steps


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
    *between, last = [separator.strip("()\n") for _, separator in parts[runners[0] :]]
    return "&" in last or any(each not in ("&&", "|", "|&") for each in between)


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
    found = _FAILURE_SUMMARY.search(_COLOUR.sub("", output))
    if found is None:
        return ""
    return found[0].strip("= ")


def list_failed_tests(output: str) -> list[str]:
    """List the tests, or test files, that a runner's output names as failed."""
    return list(dict.fromkeys("".join(groups) for groups in _FAILED_TEST.findall(_COLOUR.sub("", output))))


def _split_commands(command: str) -> list[tuple[list[str], str]]:
    """Split a command into its steps, each with all that stands between it and the next, such as `)&&`."""
    command = _HERE_DOCUMENT.sub("", command)
    for _ in range(_MAX_NESTED_SUBSTITUTIONS):
        command = _QUOTED_OR_SUBSTITUTION.sub(_replace_substitution, command)
    steps: list[tuple[list[str], str]] = []
    for words, separator in split_simple_commands(command):
        if words:
            steps.append((words, separator))
        elif steps:
            steps[-1] = (steps[-1][0], steps[-1][1] + separator)
    return steps


def _replace_substitution(found: re.Match[str]) -> str:
    """Make one word of a `$(…)`, so that the step around it stays whole. One that runs tests is left as it is."""
    if found["inner"] is None:
        return found[0]
    if any(words and _parse_runner(words, ".", is_marked=True) for words, _ in split_simple_commands(found["inner"])):
        return found[0]
    return _SUBSTITUTED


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
    if _NAMED_FOR_OTHER_CHECKS.search(found["runner"].split()[-1]):
        return None
    length = len(found[0].split())
    runner = found["runner"].removeprefix("./").replace(" run ", " ")
    return SuiteCommand(runner, folder, tuple(words[:length]), tuple(words[length:]), is_script)


def _select_files(test_files: Collection[str], named: str) -> set[str]:
    """Select the test files that a path or a Python module's name stands for."""
    starts = (f"{named}/", f"{named.replace('.', '/')}/", f"{named.replace('.', '/')}.py")
    return {path for path in test_files if named in (".", path) or path.startswith(starts)}
