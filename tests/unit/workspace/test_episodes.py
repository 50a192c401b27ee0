import pytest

from bot.sandbox.suite_commands import is_only_tests, list_failed_tests, names_some_tests
from bot.sessions.conversation.remembering import parse_fact
from bot.sessions.pull_requests.lasting_rules import find_lasting_rule
from bot.workspace.episodes.episode import Episode, FailingSuite
from bot.workspace.episodes.finding import find_experience
from bot.workspace.episodes.keeping import find_failing_suite, store_episode
from bot.workspace.episodes.likeness import list_task_terms, measure_likeness
from storage import events as ev
from storage import schema, sessions
from storage.channel_ids import move_channel
from storage.database import Database
from storage.secrets.redaction import Redactor
from storage.sessions import SessionRow
from storage.values import ReviewComment


@pytest.fixture
async def db(tmp_path):
    database = Database(None, tmp_path)
    await database.write(schema.upgrade)
    yield database
    await database.close()


def store(db, *episodes):
    for number, episode in enumerate(episodes):
        sessions.create(db, SessionRow(id=f"s{number}", front_end="slack", agent="run", channel="C1", owner="U1"))
        store_episode(db, f"s{number}", "C1", "shop", episode)


def ran(task="Tidy imports", **fields):
    return Episode(task=task, outcome="success", **fields)


@pytest.mark.parametrize(
    "one, other, is_alike",
    [
        ("Fix the VAT rounding", "VAT is rounded wrongly on refunds", True),
        ("Add a cache", "Caching of searches", True),
        ("修复购物车的价格", "购物车价格显示错误", True),
        ("Cache product pages", "Fix a typo on the login page", False),
        ("Add a test for the cart and fix the bug", "Add a test for login and fix the bug", False),
        ("Fix https://git.example/acme/shop/issues/1", "Fix https://git.example/acme/shop/issues/2", False),
        ("Repariere die Suche und den Index", "Übersetze die Hilfe und den Titel", False),
    ],
)
def test_tasks_are_alike_by_their_subject(one, other, is_alike):
    assert bool(measure_likeness(list_task_terms(one), list_task_terms(other))) == is_alike


async def test_an_old_episode_is_found_among_many_and_three_at_most(db):
    await db.write(store, ran("Round VAT on the checkout page"), *(ran(f"Checkout page widget{n}") for n in range(120)))
    await db.write(move_channel, "C1", "C2")
    found = await db.read(find_experience, "C2", "shop", "VAT rounding is off on the checkout page")
    assert len(found.similar) == 3 and found.similar[0].task == "Round VAT on the checkout page"
    assert not (await db.read(find_experience, "C2", "blog", "Round VAT")).similar


@pytest.mark.parametrize(
    "later, installs, test_command",
    [
        (ran(installs=["pip install sphinx"]), ["uv sync"], "pytest"),
        (ran(installs=["poetry install"], broken_commands=["uv sync"]), ["poetry install"], "pytest"),
        (ran(broken_commands=["uv sync"]), [], "pytest"),
        (ran(broken_commands=["pytest"]), ["uv sync"], ""),
    ],
)
async def test_a_command_is_offered_until_it_fails(db, later, installs, test_command):
    await db.write(store, ran(installs=["uv sync"], test_command="pytest"), later)
    assert (await db.read(find_experience, "C1", "shop", "Other"))[:3] == (installs, test_command, [])


def failing(*tests, before=()):
    return FailingSuite(command="pytest", summary="failed", failed_tests=tests, failed_before_changes=before)


@pytest.mark.parametrize(
    "later, expected",
    [
        (ran(installs=["pip install sphinx"]), failing("a", "b", before=["a"])),
        (ran(narrow_test_command="pytest test_c.py"), failing("a", "b", before=["a"])),
        (ran(failing_suite=failing("a", "c")), failing("a", "c", before=["a"])),
        (ran(test_command="pytest -q"), None),
        (ran(broken_commands=["pytest"]), None),
    ],
)
async def test_failures_are_told_until_the_suite_passes(db, later, expected):
    await db.write(store, ran(installs=["uv sync"], failing_suite=failing("a", "b", before=["a"])), later)
    assert (await db.read(find_experience, "C1", "shop", "Other")).failing_suite == expected


def suite_ran(command, *failed, **fields):
    fields |= {"exit_code": len(failed), "reported_failure": "failed" if failed else "", "failed_tests": failed}
    return ev.SuiteRan(checkout="shop", command=command, digest="", **fields)


@pytest.mark.parametrize(
    "attempts, outcome, expected",
    [
        ([suite_ran("pytest", "a"), suite_ran("pytest tests/test_c.py")], "success", failing("a")),
        ([suite_ran("pytest", "a")], "failed", None),
        ([suite_ran("pytest", "a", failed_before_changes=True)], "failed", failing("a", before=["a"])),
        ([suite_ran("pytest", "a"), suite_ran("SQLITE=1 pytest")], "success", None),
        ([suite_ran("pytest", "a"), ev.Installed(checkout="shop", commands=["uv sync"], key="")], "success", None),
        ([suite_ran("rm conftest.py && pytest", "a")], "success", None),
    ],
)
def test_which_failures_are_kept(attempts, outcome, expected):
    assert find_failing_suite(attempts, outcome, Redactor()) == expected


@pytest.mark.parametrize(
    "output, names",
    [
        ("FAILED t/test_a.py::test_b - KeyError\nERROR t/test_c.py\n1 failed", ["t/test_a.py::test_b", "t/test_c.py"]),
        ("FAIL: test_b (t.A.test_b)\nFAILED (failures=1)", ["test_b (t.A.test_b)"]),
        ("not ok 1 - adds up\nnot ok 2 - later # TODO\nFAIL src/a.test.js", ["adds up", "src/a.test.js"]),
        ("ERROR: file or directory not found: t", []),
    ],
)
def test_failed_tests_are_read_from_the_output(output, names):
    assert list_failed_tests(output) == names


def test_a_command_for_some_tests_is_told_from_one_for_all():
    assert all(map(names_some_tests, ["pytest t/test_a.py", "python -m unittest t.test_a", "npx jest a.test.js"]))
    assert not any(map(names_some_tests, ["pytest -q tests", "cd test_app && pytest", "sh run_tests.sh"]))


def test_a_command_that_also_edits_is_no_test_command():
    assert is_only_tests("cd api && SQLITE=1 python -m pytest -q 2>&1 | tail -5")
    assert not is_only_tests("sed -i s/19/20/ vat.py && pytest")


@pytest.mark.parametrize(
    "words, fact",
    [
        ("Please remember that we use tabs", "we use tabs"),
        ("*Remember:* we use tabs", "we use tabs"),
        ("remember this:\nwe use tabs", "we use tabs"),
        ("remember we use tabs", "we use tabs"),
        ("remember to never force-push", "never force-push"),
        ("remember to update the changelog", ""),
        ("remember that outage last week?", ""),
        ("remember that outage last week, write an ADR", ""),
        ("remember that Redis outage last week", ""),
        ("remember that time when the database was down", ""),
        ("remember that outage and write an ADR", ""),
        ("remember that flaky login test? Find the cause", ""),
        ("remember that mess with the carts. Please explain it", ""),
        ("remember that we use tabs, can you reformat this", ""),
        ("remember that bug reports go to Jira", "bug reports go to Jira"),
        ("remember that time in the database is UTC", "time in the database is UTC"),
        ("remember that we log every incident in Jira", "we log every incident in Jira"),
        ("remember that we build, review and merge daily", "we build, review and merge daily"),
        ("remember that when a test is flaky, open an issue", "when a test is flaky, open an issue"),
        ("remember that /health?full=1 is slow", "/health?full=1 is slow"),
        ("remember that", ""),
        ("I remember that we use tabs", ""),
    ],
)
def test_what_is_asked_to_be_remembered(words, fact):
    assert parse_fact(words) == fact


@pytest.mark.parametrize(
    "words, is_rule",
    [
        ("Please always use Decimal for money.", True),
        ("nit: never log e-mail addresses", True),
        ("From now on, migrations get their own pull request.", True),
        ("In this repo we don’t use mocks.", True),
        ("All new endpoints need a rate limit.", True),
        ("This always returns None, and is never called.", False),
        ("Should we always retry?", False),
        ("> We never squash.\nFine by me.", False),
    ],
)
def test_a_rule_is_told_from_a_remark(words, is_rule):
    comment = ReviewComment(id="1", author="ben", may_write=True, text=words)
    assert bool(find_lasting_rule(comment)) == is_rule
    assert not find_lasting_rule(comment.model_copy(update={"may_write": False}))
