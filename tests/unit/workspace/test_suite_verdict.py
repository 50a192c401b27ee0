from unittest.mock import Mock

import pytest

from bot.agent.state.work import Work
from bot.sandbox.suite_commands import find_reported_failure
from bot.workspace.ignored_source import FileListing, record_ignored_source
from bot.workspace.suite_verdict import SuiteEvidence
from bot.workspace.weakened_tests import FileChange
from storage import events as ev

FILES = ["shop/vat.py", "tests/conftest.py", "tests/test_vat.py", "tests/api/test_cart.py", "ci/check.sh"]
FILES += ["web/a.test.js", "web/b.test.js", "pkg/a/a_test.go", "pkg/b/b_test.go"]
TWO = "def test_rate():\n    assert VAT == 20\n\ndef test_type():\n    assert type(VAT) is int\n"
ONE = TWO.partition("\n\n")[2]


def judge(*commands, changes=None, output="", is_a_copy=False):
    """A command that starts with "!!" failed."""
    runs = [
        ev.SuiteRan(
            checkout="shop",
            command=command.removeprefix("!!"),
            exit_code=command.startswith("!!"),
            digest="now",
            reported_failure=find_reported_failure(output),
        )
        for command in commands
    ]
    changed = {path: FileChange(*texts) for path, texts in (changes or {}).items()}
    check = SuiteEvidence(runs, "now", FILES, changed, [], is_a_copy).judge_tests("None ran.")
    assert check.passed == check.text.startswith("passed")
    return check.text


@pytest.mark.parametrize(
    "commands",
    [
        ["pytest -q -n 4 --tb short -p no:cacheprovider 2>&1 | tail"],
        ["pytest tests/ > test.log"],
        ["python -m unittest discover -s tests"],
        ["go test ./..."],
        ["cd web && npm test"],
        ["bash ci/check.sh"],
        ["make ci"],
        ["!!pytest tests/test_vat.py::test_rate", "python -m pytest -q"],
        ["!!npx jest web/a.test.js", "npm run test"],
        ["!!pytest -x", "pytest", "pytest -k rate"],
    ],
    ids=" + ".join,
)
def test_a_whole_suite_that_passed_is_said_to_have(commands):
    assert judge(*commands).startswith("passed")


@pytest.mark.parametrize(
    "command",
    [
        *("true", "exit 0", "echo tests passed", "test -e tests", "cat tests/test_vat.py", "python -c 'import tests'"),
        *("sh -c 'pytest || true'", "! pytest", "sh ci/check.sh; echo $?", "pytest --collect-only", "ruff check"),
        *(
            "python shop/vat.py",
            "bash -n ci/check.sh",
            "node -e test",
            "TEST=test true",
            "/usr/bin/test 1",
            "env test 1",
        ),
    ],
)
def test_a_mark_makes_no_test_of_another_command(command):
    assert judge(command).startswith("not run") and judge("!!pytest", command).startswith("failed. `pytest`")


@pytest.mark.parametrize(
    "command",
    [
        *("pytest tests/test_vat.py", "pytest -q tests/api", "pytest -k 'not rate'", "pytest --deselect=tests/x.py"),
        *("python -m unittest tests.test_vat", "python tests/test_vat.py", "cd tests/api && pytest", "cargo test rate"),
        *("npm test -- -t adds", "npx vitest run web/a.test.js", "go test ./pkg/a", "go test -run TestA ./..."),
    ],
)
def test_some_of_the_tests_are_not_the_tests(command):
    assert "only some of the tests" in judge(command)
    assert "`make test` exited with 1, and was not run again" in judge("!!make test", command)


def test_tests_that_may_have_imported_an_old_copy_prove_nothing():
    assert "installed as a copy" in judge("pytest", changes={"shop/vat.py": ("19", "20")}, is_a_copy=True)


def test_one_suite_does_not_answer_for_another():
    assert "`npm test` exited with 1, and was not run again" in judge("!!npm test", "pytest")


@pytest.mark.parametrize("output", ["==== 1 failed, 3 passed in 0.1s ====", "FAILED (failures=1)", "# fail 2"])
def test_a_script_that_swallows_a_failure_has_not_passed(output):
    assert judge("sh ci/check.sh", output=f"…\n{output}\n").startswith("failed")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"tests/test_vat.py": (TWO, ONE)}, "removed test_rate from tests/test_vat.py"),
        ({"tests/test_vat.py": (TWO, TWO.replace("test_rate", "_test_rate"))}, "removed test_rate"),
        ({"tests/test_vat.py": (TWO, ""), "tests/old_vat.py": ("", TWO)}, "removed test_rate, test_type"),
        ({"tests/test_vat.py": (TWO, TWO.replace("assert VAT == 20", "pass"))}, "removed 1 assertion"),
        ({"tests/test_vat.py": (TWO, "@pytest.mark.xfail\n" + TWO)}, "added `@pytest.mark.xfail`"),
        ({"tests/conftest.py": ("", "collect_ignore = ['test_vat.py']")}, "collect_ignore"),
        ({"pyproject.toml": ("", "addopts = \"-k 'not rate'\"")}, "addopts"),
        ({"web/a.test.js": ("it('adds', f)", "it.skip('adds', f)")}, "added `it.skip("),
        ({"web/a.test.js": ("it('adds', f)", "// it('adds', f)")}, "removed adds"),
        ({"pkg/a/a_test.go": ("func TestA(t) {\n}", "func TestA(t) {\n\tt.Skip()\n}")}, "t.Skip()"),
        ({"src/lib.rs": ("#[test]\nfn adds() {}", "#[test]\n#[ignore]\nfn adds() {}")}, "#[ignore]"),
        ({"package.json": ('{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}')}, "the script “test”"),
        ({"ci/check.sh": ("pytest", "true")}, "wrote or changed ci/check.sh"),
    ],
)
def test_the_tests_that_a_run_removed_or_skipped_are_named(changes, said):
    verdict = judge("sh ci/check.sh", changes=changes)
    assert verdict.startswith("not proven") and said in verdict


@pytest.mark.parametrize(
    "changes",
    [
        {"tests/test_vat.py": (ONE, TWO)},
        {"tests/test_vat.py": (TWO, ""), "tests/api/test_vat.py": ("", TWO)},
        {"tests/test_vat.py": (TWO, ONE), "tests/test_rate.py": ("", TWO.partition("\n\n")[0])},
        {"shop/vat.py": ("def test_connection(): ...", "rows.skip(3)")},
        {"package.json": ('{"scripts": {"test": "jest"}}', '{"scripts": {"test": "jest"}, "type": "module"}')},
    ],
)
def test_ordinary_changes_leave_a_pass_standing(changes):
    assert judge("pytest", changes=changes).startswith("passed")


@pytest.mark.parametrize(
    ("command", "kept", "ignored", "is_source"),
    [
        ("python move.py && npm test", [], "local/vat.json", True),
        ("cat > lib/rates.py", ["vat.json"], "lib/rates.py", True),
        ("cp a.js dist/ && npm test", ["vat.json"], "dist/a.js", True),
        ("npm run build 2>&1", ["vat.json"], "dist/a.js", False),
        ("./report.sh", ["vat.json"], "out/report.log", False),
    ],
)
def test_source_that_git_ignores_is_told_from_what_a_build_makes(command, kept, ignored, is_source):
    session = Mock(state=Mock(work=Work()))
    after = FileListing(set(kept), {ignored})
    assert bool(record_ignored_source(session, "shop", command, FileListing({"vat.json"}, set()), after)) == is_source
