"""A rule reads every file in its language, however it is named, or the check says that it did not."""

import pytest

from bot.guards import reports
from bot.guards.working_tree import check_folder
from tests.fakes.git_repos import commit, make_repository
from tests.guard_samples import BREACH, GUARD, GUARDED, RECORD, RECORD_TEXT
from tests.unit.guards.test_base import REGEX
from tests.unit.guards.test_guards import guard, put

CALL = "connect(1);\n"


def list_reported_paths(report):
    return sorted(each["path"] for each in reports.build_json_report(report, every_match=True))


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "shop", GUARDED)


def test_python_is_read_under_any_name(repo):
    python = {
        "shop/bin/flush": f"#!/usr/bin/env python3\n{BREACH}",
        "shop/bin/windows": f"\ufeff#! /usr/bin/python3.12 -u\n{BREACH}".replace("\n", "\r\n"),
        "shop/bin/inline": f"#!/usr/bin/env -S uv run --script\n{BREACH}",
        "shop/bin/deploy.prod": f"#!/opt/pypy/bin/pypy3\n{BREACH}",
        "shop/form.cgi": f"#!/usr/bin/python\n{BREACH}",
    }
    python |= dict.fromkeys(["shop/tray.pyw", "shop/LOUD.PY", "shop/app.wsgi", "shop/SConstruct"], BREACH)
    others = {
        "shop/bin/shell": f"#!/opt/python/bin/bash\n{BREACH}",
        "shop/NOTES": BREACH,
        "shop/bin/tool": b"\x7fELF\0\0",
    }
    put(repo, python | others)
    report = check_folder(repo, "HEAD")
    assert (list_reported_paths(report), report.notes) == (sorted(python), [])


def test_an_old_match_in_a_script_is_not_new(repo):
    script = f"#!/usr/bin/env python\n{BREACH}"
    commit(repo, {"shop/flush": script})
    put(repo, {"shop/flush": f"{script}print('Done')\n"})
    assert reports.summarize_report(check_folder(repo, "HEAD")) == "1 guard checked: no breach."


@pytest.mark.parametrize(
    ("language", "files"),
    [
        ("python", {"app/run": f"#!/usr/bin/env python\n{CALL}"}),
        ("ruby", {"app/Rakefile": CALL, "app/config.ru": CALL, "app/run": f"#!/usr/bin/env ruby\n{CALL}"}),
        (
            "javascript",
            {"app/cli": f"#!/usr/bin/env node\n{CALL}", "app/A.vue": f"<p>'</p>\n<script>\n{CALL}</script>"},
        ),
        ("typescript", {"app/A.svelte": f'<script lang="ts" generics="T extends A<B>">{CALL}</script>\n<p>a</p>'}),
    ],
)
def test_a_guard_may_cover_such_files_alone(tmp_path, language, files):
    text = guard(language=language, rule={"pattern": "connect($A)"}, include=["app"], examples={"breaks": [CALL]})
    report = check_folder(make_repository(tmp_path / "app", {RECORD: RECORD_TEXT, GUARD: text} | files), None)
    assert (list_reported_paths(report), report.failures) == (sorted(files), [])


@pytest.mark.parametrize("path", ["shop/study.ipynb", "shop/fast.pyx", "shop/settings.py.j2"])
def test_python_that_cannot_be_parsed_is_named(repo, path):
    put(repo, {path: BREACH})
    report = check_folder(repo, "HEAD")
    assert report.unread == [path] and "no breach." not in reports.summarize_report(report)


@pytest.mark.parametrize("matcher", [{}, REGEX], ids=["rule", "regex"])
def test_a_guard_with_no_include_counts_what_it_leaves_out(repo, matcher):
    commit(repo, {GUARD: guard(**matcher | {"include": None})})
    files = dict.fromkeys(["vendor/pay.py", "shop/third_party/a.py", "shop/ab_test.py", "dist/b.py"], BREACH)
    put(repo, files | {RECORD: f"{RECORD_TEXT}\nNobody calls `redis.Redis()`.\n"})
    assert check_folder(repo, "HEAD").left_out == sorted(files)
