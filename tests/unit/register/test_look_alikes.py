"""Pages that only look like records, and words that only look like markup or like each other."""

import pytest

from bot.documents.conventions.folders import choose_record_folders
from bot.register.listing import find_records, read_records
from bot.register.register import Register
from bot.repository.clones.user_directory import WorkingTree
from tests.fakes.git_repos import make_repository
from tests.guard_samples import RECORD, RECORD_TEXT

REPORT = "# Test report\n\nDate: 2024-05-01\n\n## Summary\n\nAll 40 cases pass.\n\n## Steps\n\nRun them.\n"


def read_register(files):
    data = {path: text.encode() for path, text in files.items()}
    return Register(read_records(find_records(list(data), data.__getitem__), list(data), data.__getitem__), data)


@pytest.mark.parametrize(
    "path", ["qa/adr-0002-test-report.md", "ADR-7-notes.md", "docs/adr/qa/adr-0001-test-report.md"]
)
def test_a_page_that_is_only_named_after_a_record_is_none(path):
    assert list(read_register({RECORD: RECORD_TEXT, path: REPORT}).by_name) == [RECORD]


@pytest.mark.parametrize(("text", "folders"), [(REPORT, []), (RECORD_TEXT, ["qa"])])
async def test_a_new_record_goes_beside_records_and_not_beside_reports(tmp_path, text, folders):
    tree = WorkingTree(make_repository(tmp_path / "shop", {"qa/adr-0002-test-report.md": text}))
    assert [home.folder for home in await choose_record_folders(tree, await tree.list_files(), None, None)] == folders


def test_a_record_needs_sections_only_outside_a_folder_of_records():
    files = {"notes/adr-0001-a.md": RECORD_TEXT, "docs/adr/adr-0001-b.md": REPORT, "log/adr-0001-c.md": REPORT}
    files |= {"notes/adr-0002-d.md": RECORD_TEXT, "notes/adr-0003-free-form.md": REPORT}
    assert sorted(read_register(files | {".adr-dir": "log"}).by_name) == sorted(files)


@pytest.mark.parametrize(
    "name", ["0000-plantilla", "0000-plantilla-de-adr", "000-Vorlage", "adr-000-modèle", "0000-modelo", "0000-шаблон"]
)
def test_a_template_in_another_language_is_no_record(name):
    real = "docs/adr/0002-modelo-de-datos.md"
    assert list(read_register({f"docs/adr/{name}.md": RECORD_TEXT, real: RECORD_TEXT}).by_name) == [real]


@pytest.mark.parametrize(
    "code", ["httpx/_transports/default.py", "pkg/__init__.py", "__main__.py", "shop/**", "*.py", "self._pool"]
)
@pytest.mark.parametrize(("suffix", "quote"), [("md", "`"), ("md", ""), ("rst", "``")])
def test_a_gist_keeps_code_as_it_is_written(code, suffix, quote):
    text = f"Title\n=====\n\nDecision\n--------\n\nWe keep {quote}{code}{quote} **as** it _is now_.\n"
    assert read_register({f"docs/adr/0001-a.{suffix}": text}).entries[0].gist == f"We keep {code} as it is now."


@pytest.mark.parametrize("language", ["C#", "C++", "C", "F#"])
def test_a_search_tells_languages_apart_by_their_signs(language):
    files = {
        f"docs/adr/000{number}-a.md": f"# Use {name}\n\n## Decision\n\nWe write {name}.\n"
        for number, name in enumerate(["C#", "C", "F#", "C++"], 1)
    }
    assert [entry.title for entry in read_register(files).list_records(f"why {language}?")] == [f"Use {language}"]


MANUAL = "# Decisions\n\nThey are in docs/adr.\n\n## Reading them\n\nOpen one.\n\n## In Slack\n\nType the command.\n"


@pytest.mark.parametrize("path", ["docs/decisions.md", "docs/adr.md", "DECISIONS.md"])
def test_a_page_of_prose_about_a_folder_of_records_is_no_log(path):
    assert list(read_register({RECORD: RECORD_TEXT, path: MANUAL}).by_name) == [RECORD]


@pytest.mark.parametrize(
    ("path", "entry"),
    [
        ("docs/decisions.md", "## Use one queue\n\nTwo were too many.\n"),
        ("docs/decisions.md", "## Queues\n\nWe chose one.\n"),
        ("docs/decisions.md", "## D-4: Queues\n\nOne.\n"),
        ("docs/decisions.md", "## Queues\n\n**Status:** Accepted\n"),
        ("worker/DECISIONS.md", "## Queues\n\nOne is enough.\n"),
    ],
)
def test_a_log_stays_one_in_a_repository_that_has_a_folder_too(path, entry):
    register = read_register({RECORD: RECORD_TEXT, path: f"# Decisions\n\n{entry}"})
    assert [each.path for each in register.entries] == [RECORD, path]


def test_a_whole_first_record_is_found_alone_in_a_folder_of_any_name():
    whole = "# 1. Use Redis\n\n## Status\n\nAccepted\n\n## Context\n\nIt is slow.\n\n## Decision\n\nUse Redis.\n"
    files = {
        "docs/arch/001-redis.md": whole,
        "docs/guide/001-intro.md": "# Intro\n\nStatus: draft\n\n## Background\n\nHello.\n",
        "docs/notes/017-redis.md": whole,
    }
    assert list(read_register(files).by_name) == ["docs/arch/001-redis.md"]
