import pytest

from bot.sandbox.suite_commands import find_why_no_tests_ran, is_only_tests, may_hide_test_status, parse_suite_command

TESTS = [
    *("pytest", "cd api && .venv/bin/pytest -q", "uv run --no-sync pytest", "python3 -B -m unittest discover"),
    *("CI=1 npm test", "npm run test:unit", "npx vitest run", "node --test", "go test ./...", "make -C api test"),
    *("timeout 60 python -m pytest 2>&1 | tail -20", "python manage.py test", "(cd web && yarn test)"),
    *(
        "pytest\n",
        "pytest && ruff check",
        "ruff check; pytest",
        "sh run_tests.sh",
        "./scripts/test",
        "corepack pnpm test",
        "d=$(mktemp -d) && cp -r data $d && pytest",
        "n=$((1 + 2)) && pytest -n $n",
        "PYTHONPATH=$(dirname $(pwd)) pytest -n $(nproc) | tail",
        "(cd web && yarn test) && (cd api && pytest) | tail",
    ),
]
OTHERS = [
    *("which pytest", "grep -r pytest .", "pytest --version", "pytest --collect-only", "npm run lint", "ls tests"),
    *("cat > run.sh <<EOF\npytest\necho done\nEOF", "test -e x", "echo 'npm test'", "pip show pytest"),
]


@pytest.mark.parametrize("command", TESTS)
def test_a_test_command_is_known(command):
    assert parse_suite_command(command) and not may_hide_test_status(command)


@pytest.mark.parametrize("command", OTHERS)
def test_another_command_is_none(command):
    assert not parse_suite_command(command) and not may_hide_test_status(command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest || true",
        "pytest; echo $?",
        "pytest\nls",
        "npm test &",
        "pytest; pytest",
        "true || pytest",
        "trap 'exit 0' EXIT; pytest",
        "echo $(pytest)",
        "d=$(mktemp -d) && echo $(cd $(pwd) && pytest)",
        "pytest -k '$(' || true; echo ')'",
        "d=$(mktemp -d) || pytest",
        "(true) || pytest",
        "(pytest) &",
        "set +o pipefail; pytest | tail",
        "pytest() { true; }; pytest",
        "sh run_tests.sh; echo $?",
    ],
)
def test_what_would_hide_a_failure_is_noticed(command):
    assert may_hide_test_status(command)


@pytest.mark.parametrize(
    "command", ["pytest $(cat some)", "PYTEST_ADDOPTS=$(cat some) pytest", "pytest -n $(nproc) tests/test_a.py"]
)
def test_a_substitution_may_leave_tests_out_or_change_files(command):
    assert parse_suite_command(command).selects_tests(["tests/test_a.py", "tests/test_b.py"])
    assert not is_only_tests(command)


def test_a_runner_that_never_started_is_told_from_a_failure():
    assert find_why_no_tests_ran(127, "bash: pytest: command not found\n") == "bash: pytest: command not found"
    assert find_why_no_tests_ran(1, "/usr/bin/python3: No module named pytest\n") == "No module named pytest"
    assert find_why_no_tests_ran(0, "Ran 0 tests in 0.000s\n\nOK\n") and not find_why_no_tests_ran(
        1, "1 failed, 3 passed"
    )
