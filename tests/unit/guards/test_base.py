"""A change is judged by its base, and the check says what it did not check."""

import os

import pytest

from bot.guards import reports
from bot.guards.working_tree import check_folder
from tests.fakes.git_repos import commit, git, make_repository
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, GUARDED, OLD, RECORD, RECORD_TEXT
from tests.unit.guards.test_guards import WITHOUT, found, guard, put

CODE = {"shop/views.py": "def index():\n    return 'Bye'\n"}
REGEX = {"regex": r"redis\.Redis\(", "include": ["shop/**"], "examples": {"breaks": ["redis.Redis()"]}}
NEWER = "# 2. Anywhere\n\n## Status\n\nAccepted\n\nSupersedes ADR 1\n"


def strict(**fields):
    return guard(**{"level": "error"} | fields)


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "shop", GUARDED | {GUARD: strict()})


def findings(report):
    return [(each["path"], each["level"]) for each in reports.build_json_report(report)]


WEAKER = {
    "deleted": {GUARD: None},
    "deleted with its record": {GUARD: None, RECORD: None},
    "renamed out of the folder": {GUARD: None, f"{GUARD}.off": strict()},
    "excludes a file": {GUARD: strict(exclude=["shop/cache.py", "shop/views.py"])},
    "excludes a file to come": {GUARD: strict(exclude=["shop/cache.py", "shop/later/*.py"])},
    "includes less": {GUARD: strict(include=["shop/*.py"])},
    "negates a glob": {GUARD: strict(include=["shop/**", "!shop/later.py"])},
    "only warns": {GUARD: guard()},
    "has a narrower rule": {GUARD: strict(rule={"pattern": "redis.Redis(host=$A)"})},
    "serves a proposal": {
        GUARD: strict(record="docs/adr/0002-b.md"),
        "docs/adr/0002-b.md": RECORD_TEXT.replace("Accepted", "Proposed"),
    },
    "has its record set back": {RECORD: RECORD_TEXT.replace("Accepted", "Draft")},
}


@pytest.mark.parametrize("files", WEAKER.values(), ids=WEAKER)
def test_a_weakened_guard_is_a_finding_with_code_and_a_note_without(repo, files):
    put(repo, files)
    report = check_folder(repo, "HEAD")
    assert findings(report) == [] and any(GUARD in note for note in report.news)
    put(repo, CODE)
    assert findings(check_folder(repo, "HEAD")) == [(GUARD, "error")]
    put(repo, {"shop/views.py": BREACH})
    assert sorted(findings(check_folder(repo, "HEAD"))) == [(GUARD, "error"), ("shop/views.py", "error")]


def test_a_file_that_was_only_saved_again_is_no_change_to_the_code(repo):
    put(repo, {GUARD: None})
    os.utime(repo / "shop/views.py", (1, 1))
    assert findings(check_folder(repo, "HEAD")) == []


NO_WEAKER = {
    "reworded": {GUARD: strict(message="Use the cache.")},
    "renamed": {GUARD: None, ".codeplot/guards/cache.yaml": strict()},
    "includes more": {GUARD: strict(include=["**"])},
    "matches more": {GUARD: strict(rule={"any": [{"pattern": "redis.Redis($$$)"}, {"pattern": "redis.Pool()"}]})},
    "follows a renamed file": {
        GUARD: strict(exclude=["shop/caching.py"]),
        "shop/cache.py": None,
        "shop/caching.py": GUARDED["shop/cache.py"],
    },
    "follows a renamed folder": {GUARD: strict(include=["store/**"], exclude=["store/cache.py"])}
    | {path: None for path in GUARDED if path.startswith("shop/")}
    | {path.replace("shop/", "store/"): text for path, text in GUARDED.items() if path.startswith("shop/")},
}


@pytest.mark.parametrize("files", NO_WEAKER.values(), ids=NO_WEAKER)
def test_an_edit_that_narrows_nothing_is_quiet(repo, files):
    put(repo, files | {"tools/new.py": "pass\n"})
    report = check_folder(repo, "HEAD")
    assert (findings(report), report.notes, report.failures, len(report.checked)) == ([], [], [], 1)


@pytest.mark.parametrize(
    ("regex", "places"), [(r"redis\.Redis\(|memcache\.", []), (r"redis\.Redis\(\)", [f"{GUARD}:1"])]
)
def test_a_regex_may_gain_a_choice(repo, regex, places):
    commit(repo, {GUARD: guard(**REGEX)})
    put(repo, CODE | {GUARD: guard(**REGEX | {"regex": regex})})
    assert found(repo) == places


@pytest.mark.parametrize(
    "retiring", [{RECORD: RECORD_TEXT.replace("Accepted", "Deprecated")}, {"docs/adr/0002-anywhere.md": NEWER}]
)
@pytest.mark.parametrize("removing", [{}, {GUARD: None}])
def test_retiring_the_record_is_a_note_and_the_base_still_judges(repo, retiring, removing):
    put(repo, CODE | retiring | removing)
    report = check_folder(repo, "HEAD")
    assert findings(report) == [] and "retires its record" in report.news[0]
    put(repo, {"shop/new.py": BREACH})
    assert found(repo) == ["shop/new.py:3"]
    commit(repo, {"shop/new.py": "pass\n"})
    put(repo, {"shop/new.py": BREACH})
    assert found(repo) == []


def test_a_guard_that_the_change_adds_judges_it_too(repo):
    put(repo, {".codeplot/guards/plain.yml": guard(**REGEX), "shop/new.py": BREACH})
    assert sorted(findings(check_folder(repo, "HEAD"))) == [("shop/new.py", "error"), ("shop/new.py", "warning")]


BROKEN = {
    "no YAML": {GUARD: "record: [\n"},
    "a false example": {GUARD: strict(examples={"breaks": ["pass"]})},
    "no record": {GUARD: strict(record="docs/adr/0009-gone.md")},
    "an unreadable status": {RECORD: RECORD_TEXT.replace("Accepted", "Mulling")},
}


@pytest.mark.parametrize("files", BROKEN.values(), ids=BROKEN)
def test_a_bad_guard_gives_no_all_clear_and_gives_way_to_its_mend(repo, files):
    commit(repo, files)
    for base in ("HEAD", None):
        report = check_folder(repo, base)
        assert [failure.path for failure in report.failures] == [GUARD]
        assert "no breach" not in reports.format_text_report(report)
    put(repo, {GUARD: strict(), RECORD: RECORD_TEXT, "shop/new.py": BREACH})
    report = check_folder(repo, "HEAD")
    assert (findings(report), report.failures) == ([("shop/new.py", "error")], [])
    assert "cannot be run" in report.news[0]


@pytest.mark.parametrize("files", BROKEN.values(), ids=BROKEN)
def test_a_change_that_breaks_a_guard_is_still_judged_by_it(repo, files):
    put(repo, files | {"shop/new.py": BREACH})
    report = check_folder(repo, "HEAD")
    assert ("shop/new.py", "error") in findings(report) and len(report.failures) == 1


def test_a_new_waiver_is_a_note_and_an_old_one_is_not(repo):
    waiver = "  # codeplot: allow redis-client because it is a probe\n"
    put(repo, {"shop/new.py": f"redis.Redis(){waiver}", "shop/old.py": OLD.replace("')\n", f"'){waiver}")})
    report = check_folder(repo, "HEAD")
    assert findings(report) == [] and len(report.news) == 2
    assert "shop/new.py:1" in report.news[0] and "because it is a probe" in report.news[0]
    commit(repo, {"shop/views.py": "pass\n"})
    put(repo, {"shop/new.py": f"import redis\nredis.Redis(){waiver}"})
    assert check_folder(repo, "HEAD").notes == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("shop/vendor/payouts.py", BREACH),
        ("shop/ab_test.py", BREACH),
        ("shop/testing/flags.py", BREACH),
        ("shop/dist/orders.py", BREACH),
        ("shop/api.py", f"# @generated\n{BREACH}"),
        ("shop/zeros.py", BREACH.encode() + bytes(range(256))),
    ],
)
def test_a_match_in_a_file_that_is_left_out_is_counted(repo, path, text):
    put(repo, {path: text, "shop/test_clean.py": "pass\n", "tests/test_outside.py": BREACH})
    report = check_folder(repo, "HEAD")
    (note,) = report.notes
    assert path in note and "test_" not in note
    assert findings(report) == [] and "no breach." not in reports.format_text_report(report)


def test_a_line_too_long_for_a_regex_is_named(repo):
    commit(repo, {GUARD: guard(**REGEX)})
    put(repo, {"shop/long.py": f"x = [{'1, ' * 5000}redis.Redis()]\n"})
    assert "shop/long.py" in check_folder(repo, "HEAD").notes[0]


@pytest.mark.parametrize("text", [GUARD_TEXT, guard(**REGEX)], ids=["rule", "regex"])
@pytest.mark.parametrize(
    ("added", "is_reported"),
    [
        ("store = redis.Redis(host='carts')\n", True),
        ("client = redis.Redis(host='carts')\n", True),
        ("queue = redis.Redis()\n", True),
        ("def jobs(url):\n    return redis.Redis(url)\n", True),
        ('client = redis.Redis(\n    host="sessions",\n)\n', False),
        ('client=redis.Redis( host = "sessions" )\n', False),
        ('client = (\n    redis.Redis(host="sessions")\n)\n', False),
        ('class A:\r\n\tclient = redis.Redis(\r\n\t\thost="sessions",\r\n\t)\r\n', False),
    ],
)
def test_a_mended_match_excuses_only_itself_in_another_file(repo, text, added, is_reported):
    commit(repo, {GUARD: text})
    put(repo, {"shop/old.py": WITHOUT, "shop/new.py": added})
    assert bool(found(repo)) == is_reported


@pytest.mark.parametrize(
    "sparse", [["shop"], ["--sparse-index", "shop"], ["--no-cone", "/shop/"], ["shop", ".codeplot"]]
)
def test_a_sparse_checkout_takes_guards_and_records_from_git(repo, sparse):
    git(repo, "sparse-checkout", "set", *sparse)
    put(repo, {"shop/new.py": BREACH})
    assert not (repo / RECORD).exists()
    assert found(repo) == ["shop/new.py:3"]
    assert found(repo, None) == ["shop/new.py:3", "shop/old.py:5"]


@pytest.mark.parametrize("origin", ["shop/cache.py", "tools/flush.py"])
def test_a_match_that_moves_into_the_scope_with_its_file_is_noted(repo, origin):
    put(repo, {origin: None, "shop/payouts.py": GUARDED[origin]})
    report = check_folder(repo, "HEAD")
    assert findings(report) == [] and "moved into a guard's scope: shop/payouts.py" in report.news[0]
