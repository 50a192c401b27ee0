"""The line of a run's result that says how its tests went. It says "passed" only where nothing speaks against that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.sandbox.suite_commands import (
    SuiteCommand,
    may_change_files_and_back,
    may_hide_test_status,
    parse_suite_command,
)
from bot.wording import clip, clip_to_line
from bot.workspace.weakened_tests import FileChange, is_test_file, list_weakened_tests
from storage import events as ev
from storage.values import Check

_TASK_FILES = {"make": "Makefile", "just": "justfile", "tox": "tox.ini", "nox": "noxfile.py"}


@dataclass(frozen=True)
class SuiteEvidence:
    """What code has seen of one checkout's tests."""

    runs: Sequence[ev.SuiteRan]
    digest: str
    """Of the files as they are now."""
    files: Sequence[str]
    changes: Mapping[str, FileChange]
    ignored_source: Sequence[str]
    is_installed_as_copy: bool = False

    def judge_tests(self, why_none_ran: str) -> Check:
        """Say how the tests went, and all that speaks against a pass."""
        doubts = self._list_doubts_about_the_change()
        runs = [(run, suite) for run in self.runs if (suite := _parse_real_suite(run.command))]
        if not runs:
            if self.runs:
                why_none_ran = f"{quote_command(self.runs[-1].command)} is no test command."
            return _build_check(f"not run. {why_none_ran}", doubts)
        last, suite = runs[-1]
        command = quote_command(last.command)
        failures = [f"{describe_failure(run)}, and was not run again." for run in self._list_open_failures(runs)]
        if last.not_started:
            return _build_check(
                f"not run. {command} did not start them: {last.not_started.rstrip('.')}.", [*failures, *doubts]
            )
        has_changed = last.digest != self.digest
        if has_failed(last):
            if has_changed:
                doubts.insert(0, "Files have changed since.")
            return _build_check(f"failed. {describe_failure(last)}.", [*failures, *doubts])
        if failures:
            return _build_check("failed.", [*failures, f"Later, {command} exited with 0.", *doubts])
        if has_changed:
            return _build_check(f"changed since. {command} passed, and files were changed after it.", doubts)
        current = [(run, each) for run, each in runs if run.digest == self.digest and not run.not_started]
        if whole := [(run, each) for run, each in current if not each.selects_tests(self._test_files)]:
            last, suite = whole[-1]
            command = quote_command(last.command)
        else:
            doubts.insert(0, "It may have run only some of the tests.")
        doubts += self._list_doubts_about_the_command(last.command, suite)
        if doubts:
            return _build_check(f"not proven. {command} exited with 0.", doubts)
        return Check(passed=True, text=f"passed. {command} exited with 0, and nothing has changed since.")

    @cached_property
    def _test_files(self) -> list[str]:
        return list(filter(is_test_file, self.files))

    def _list_doubts_about_the_change(self) -> list[str]:
        doubts = []
        if weakened := list_weakened_tests(self.changes):
            doubts.append(f"The run {clip('; '.join(weakened), 700)}.")
        if self.ignored_source:
            paths = clip(", ".join(self.ignored_source), 500)
            doubts.append(f"This source is not in the branch, because git ignores it: {paths}.")
        if self.is_installed_as_copy and any(path.endswith(".py") and not is_test_file(path) for path in self.changes):
            doubts.append("The project was installed as a copy, which the tests may have used in place of the changes.")
        return doubts

    def _list_doubts_about_the_command(self, command: str, suite: SuiteCommand) -> list[str]:
        doubts = [f"The run itself wrote or changed {path}." for path in self._find_changed_runner_files(suite)]
        if may_change_files_and_back(command):
            doubts.append("Its other steps may have changed files for the tests, and changed them back.")
        return doubts

    def _list_open_failures(self, runs: Sequence[tuple[ev.SuiteRan, SuiteCommand]]) -> list[ev.SuiteRan]:
        """List the failed commands, other than the last, that no later one has run again, alone or among all."""
        failures: dict[SuiteCommand, ev.SuiteRan] = {}
        for run, suite in runs:
            if run.not_started:
                continue
            failures = {earlier: each for earlier, each in failures.items() if not self._is_repeated(earlier, suite)}
            if has_failed(run):
                failures[suite] = run
        return [run for run in failures.values() if run is not runs[-1][0]]

    def _is_repeated(self, earlier: SuiteCommand, later: SuiteCommand) -> bool:
        if (earlier.runner, earlier.folder) == (later.runner, later.folder) and earlier.arguments == later.arguments:
            return True
        if later.selects_tests(self._test_files):
            return False
        # One test is often run by the runner itself, and all of them by a script or a task.
        is_wrapper = later.is_script or " " in later.runner
        is_same_runner = earlier.runner == later.runner and later.folder in (".", earlier.folder)
        return is_same_runner or (is_wrapper and earlier.selects_tests(self._test_files))

    def _find_changed_runner_files(self, suite: SuiteCommand) -> list[str]:
        """Find the changed files that decide what the command does. A test file is there to be changed."""
        paths = [path for path in suite.find_own_files(self.changes) if not is_test_file(path)]
        names = {f"{suite.runner}.py", *(_TASK_FILES[word] for word in suite.program_words if word in _TASK_FILES)}
        return paths + [path for path in self.changes if path.removeprefix(f"{suite.folder}/") in names]


def quote_command(command: str) -> str:
    """Put a command, shortened to a line, between backticks."""
    return "`" + clip_to_line(command, 200).replace("`", "'") + "`"


def _parse_real_suite(command: str) -> SuiteCommand | None:
    if may_hide_test_status(command, is_marked=True):
        return None
    return parse_suite_command(command, is_marked=True)


def has_failed(run: ev.SuiteRan) -> bool:
    return run.exit_code != 0 or bool(run.reported_failure)


def describe_failure(run: ev.SuiteRan) -> str:
    if run.exit_code == 0:
        return f"{quote_command(run.command)} exited with 0 but reported “{run.reported_failure}”"
    return f"{quote_command(run.command)} exited with {run.exit_code}"


def _build_check(verdict: str, doubts: Sequence[str]) -> Check:
    return Check(passed=False, text=clip(" ".join([verdict, *doubts]), 2_500))
