"""Finding the tests that a change removes or skips, by the usual forms of the common test runners."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from bot.repository.reading.file_roles import classify_file
from bot.wording import clip_to_line, format_count
from bot.workspace.lost_cases import Case, count_cases, list_collected_tests, parse_python

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|tests?)\.\w+$|[._-](test|spec)\.\w+$|Tests?\.\w+$|(^|/)__tests__/[^/]+$")
_TEST_NAME = re.compile(
    r"^[ \t]*(?:async )?(?:def|func|(?:public )?(?:function|void)) +([Tt]est\w*+)"
    r"(?![^\n]*\n\s*return;?$)|^class (Test\w*)"
    r"|^[ \t]*[xf]?(?:it|test|specify)(?:\.\w+)*[ (]\s*(?:'([^'\n]+)'|\"([^\"\n]+)\"|`([^`\n]+)`)"
    r"|(?:#\[(?:\w+::)?test\]|@Test|\[(?:Fact|Test)\])[^({]{0,200}?(\w+)\(",
    re.MULTILINE,
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest|self)\.(?:skip|xfail|importorskip|expectedFailure|SkipTest)"
    r"|^[ \t]*@(?:skip|expectedFailure)"
    r"|raise SkipTest|__test__ *= *False|^del test|^(?:skip|pending)(?:\(|$)"
    r"|\b(?:it|test|describe|suite|context|this|t)(?:\.\w+)?\.(?:skip|only|todo|failing|fails|fixme|Skip)"
    r"|^[ \t]*(?:xit|xtest|xdescribe|fit|fdescribe|skip|pending)\b[ (]+['\"]|\{ *(?:skip|todo) *:|#\[ignore"
    r"|@(?:Disabled|Ignore)\b|\[Ignore|Skip *= *\"|markTestSkipped|^//go:build ignore"
)
_SETTINGS_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.mocharc\S*"
    r"|(jest|vitest?)\.config\S*)$"
)
_LEAVES_OUT = re.compile(
    r"--deselect|--ignore|[ \"'=]-[km][ \"']|--collect-only|collect_ignore|norecursedirs|testpaths"
    r"|python_(files|functions)|pytest_(collection_modifyitems|ignore_collect|sessionfinish|runtest_makereport)"
    r"|testPathIgnorePatterns|testMatch|testRegex|^[ \t]*exclude *:"
)
_ASSERTION = re.compile(
    r"(?m)^[ \t]*(?:await )?(?:self\.)?(?:assert|expect\(|require\.|t\.(?:Error|Fatal))"
    r"(?!\w*[ (]?(?:[Tt]rue|1) ?(?:[),]|$))"
)
_COMMENTED_OUT = re.compile(r"(?ms)(\"{3}|'{3}).*?(?:\1|\Z)|^[ \t]*/\*.*?(?:\*/|\Z)")


class FileChange(NamedTuple):
    """A file's text before and after a change. It is empty where the file is not there."""

    before: str
    after: str


def is_test_file(path: str) -> bool:
    """Return whether a file is named as test runners want theirs. A fixture or a helper is not."""
    role = classify_file(path)
    return role != "generated" and bool(_TEST_FILE.search(path)) and not path.endswith((".sh", ".md", ".yml", ".json"))


def list_weakened_tests(changes: Mapping[str, FileChange]) -> list[str]:
    """Say which tests a change removes or skips, a phrase each. A test that only moves to another test file stays."""
    names_after = Counter(
        name
        for path, change in changes.items()
        if _may_hold_tests(path, change)
        for name in _list_tests(path, change.after)
    )
    lost_assertions = sum(_count_removed_assertions(change) for path, change in changes.items() if is_test_file(path))
    dropped_cases = _count_dropped_cases(changes)
    found = []
    for path, change in changes.items():
        names_before = Counter(_list_tests(path, change.before))
        kept = names_before & names_after
        names_after -= kept
        if gone := list(names_before - kept):
            found.append(f"removed {', '.join(gone)} from {path}")
        elif is_test_file(path) and change.before and not change.after and not kept:
            found.append(f"removed {path}")
        elif is_test_file(path) and lost_assertions > 0 and (count := _count_removed_assertions(change)) > 0:
            found.append(f"removed {format_count(count, 'assertion')} from {path}")
        if dropped_cases[path] and not gone:
            found.append(f"removed or replaced {format_count(dropped_cases[path], 'case')} in {path}")
        found += [f"added `{clip_to_line(line, 80)}` to {path}" for line in _list_added_skips(path, change)]
        found += [f"changed the script “{name}” in {path}" for name in _list_changed_test_scripts(path, change)]
    return found


def _may_hold_tests(path: str, change: FileChange) -> bool:
    """Return whether a runner would find tests in a file. Renaming a test file is a way of removing its tests."""
    return is_test_file(path) or bool(_list_tests(path, change.before)) or path.endswith(".rs")


def _is_test_code(path: str) -> bool:
    return classify_file(path) == "test" or path.endswith(".rs")  # Rust keeps its tests beside the code.


def _count_dropped_cases(changes: Mapping[str, FileChange]) -> Counter[str]:
    """Count the cases that each file's tables lose. A case that only moves to another file stays."""
    lost: dict[str, Counter[Case]] = {}
    gained: Counter[Case] = Counter()
    for path in filter(_is_test_code, changes):
        before = count_cases(path, changes[path].before)
        after = count_cases(path, changes[path].after)
        lost[path] = before - after
        gained += after - before
    return Counter({path: (cases - gained).total() for path, cases in lost.items()})


def _list_tests(path: str, text: str) -> list[str]:
    if not _is_test_code(path):
        return []
    if module := parse_python(path, text):
        return list_collected_tests(module)
    return ["".join(groups) for groups in _TEST_NAME.findall(_COMMENTED_OUT.sub("", text))]


def _count_removed_assertions(change: FileChange) -> int:
    return len(_ASSERTION.findall(change.before)) - len(_ASSERTION.findall(change.after))


def _list_added_skips(path: str, change: FileChange) -> list[str]:
    added = Counter(map(str.strip, change.after.splitlines())) - Counter(map(str.strip, change.before.splitlines()))
    if _SETTINGS_FILE.search(path):
        return [line for line in added if _SKIP.search(line) or _LEAVES_OUT.search(line)]
    if _is_test_code(path):
        return [line for line in added if _SKIP.search(line)]
    return []


def _list_changed_test_scripts(path: str, change: FileChange) -> list[str]:
    if PurePosixPath(path).name == "package.json":
        with suppress(ValueError, AttributeError):
            before = json.loads(change.before).get("scripts", {})
            after = json.loads(change.after).get("scripts", {})
            return [name for name in before if name.startswith("test") and after.get(name) != before[name]]
    return []
