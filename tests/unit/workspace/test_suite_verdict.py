from unittest.mock import Mock

import pytest

from bot.agent.state.work import Work
from bot.repository.clones.checkout import ListingChanges
from bot.sandbox.suite_commands import find_reported_failure
from bot.workspace.ignored_source import record_ignored_source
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
        ({"tests/test_vat.py": (TWO, TWO.replace("assert VAT == 20", "pass"))}, "removed test_rate"),
        ({"tests/test_vat.py": (TWO, TWO.replace("assert VAT == 20", "print(VAT)"))}, "removed 1 assertion"),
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
        ("python rename.py && npm test", [], "local/rates.json", True),
        ("install -D vat.py local/rates.py && pytest", ["vat.json"], "local/rates.py", True),
        ("mv vat.json local/rates.json", [], "local/rates.json", True),
        ("npm run build 2>&1", ["vat.json"], "dist/a.js", False),
        ("./report.sh", ["vat.json"], "out/report.log", False),
    ],
)
def test_source_that_git_ignores_is_told_from_what_a_build_makes(command, kept, ignored, is_source):
    session = Mock(state=Mock(work=Work()))
    after = ListingChanges(set(), {"vat.json"} - set(kept), {ignored})
    before = ListingChanges(set(), set(), set())
    assert bool(record_ignored_source(session, "shop", command, before, after)) == is_source


@pytest.mark.parametrize(
    "command",
    [
        *("PYTEST_ADDOPTS='-k rate' pytest", "export PYTEST_ADDOPTS=--co && pytest", "pytest -o addopts='-k rate'"),
        *(
            "pytest -qk rate",
            "pytest shop",
            "pytest --suppress-tests-failed-exit-code",
            "pytest @args.txt",
            "pytest -V",
        ),
        *("python -O -m unittest", "python -m unittest discover -p 'test_v*'", "make -n test", "make -i test"),
        *("make test ONLY=one", "make check-format", "npm test --if-present", "npm test -- cart", "npm test -w web"),
        *("npm run test:lint", "npm run test:unit", "npx jest cart", "npx jest -o", "go test -list . ./...", "tox -l"),
        *("cargo test --doc", "mvn test -Dmaven.test.skip=true", "mvn -DskipTests=true verify", "tox -e lint"),
        *("rspec -e adds", "ctest -R one", "cd /tmp && pytest", "sh ci/check.sh --lint-only"),
    ],
)
def test_a_command_that_is_not_known_to_run_every_test_proves_nothing(command):
    assert not judge(command).startswith("passed")


@pytest.mark.parametrize(
    "command",
    [
        *("CI=1 uv run pytest -xvs --tb=short --maxfail 2 --cov=shop -ra", "pytest shop tests", "make -j4 test lint"),
        *("go test -race -count=1 -timeout 60s ./...", "cargo test --workspace -- --nocapture", "mvn -B -q verify"),
        *(
            "npm test -- --runInBand --coverage",
            "npm run test:ci",
            "npx vitest run --reporter=dot",
            "./run_tests.sh -v",
        ),
    ],
)
def test_options_that_leave_no_test_out_leave_a_pass_standing(command):
    assert judge(command).startswith("passed")


@pytest.mark.parametrize(
    "output",
    [
        *("test result: FAILED. 1 passed; 2 failed", "3 examples, 1 failure", "      Tests  1 failed | 2 passed (3)"),
        *("[ERROR] Tests run: 4, Failures: 1, Errors: 0", "Tests: 3, Assertions: 3, Failures: 1.", "not ok 2 adds"),
        *("=== 3 passed, 1 error in 0.1s ===", "Failed!  - Failed:     1, Passed: 3", "\x1b[31m1 failed\x1b[0m in 1s"),
        pytest.param("1 failed, 2 passed in 1s\n" + "lint ok\n" * 400, id="far from the end"),
    ],
)
def test_each_runners_summary_of_failures_is_known(output):
    assert judge("sh ci/check.sh", output=output).startswith("failed")


def test_a_summary_of_no_failures_is_no_failure():
    output = "3 examples, 0 failures\nTests run: 4, Failures: 0, Errors: 0\nnot ok 2 later # TODO\n"
    assert judge("sh ci/check.sh", output=output).startswith("passed")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("tests/test_vat.py", TWO, TWO.replace("    assert VAT", "    return\n    assert VAT")),
        ("tests/test_vat.py", TWO, TWO.replace("VAT == 20", "True")),
        ("tests/test_vat.py", TWO, f'"""\n{TWO}"""\n'),
        ("tests/test_vat.py", TWO, f"{TWO}del test_rate\n"),
        ("tests/test_vat.py", "class TestVat:\n    def test_a(self): ...", "class Vat:\n    def test_a(self): ..."),
        ("web/a.test.js", "it('adds', f)", "/*\nit('adds', f)\n*/"),
        ("web/a.test.js", "it('adds', f)", "it.concurrent.skip('adds', f)"),
        ("spec/a_spec.rb", "it 'adds' do\nend", "it 'adds' do\n  skip\nend"),
        ("package.json", '{"jest": {}}', '{"jest": {"testPathIgnorePatterns": ["a"]}}'),
        (".pytest.ini", "", "addopts = -k type"),
    ],
)
def test_a_test_that_is_switched_off_in_a_less_usual_way_is_named(path, before, after):
    verdict = judge("pytest", changes={path: (before, after)})
    assert verdict.startswith("not proven") and path in verdict
