"""A record is dated as its neighbours are, and joins them also where their names have no number."""

from datetime import date

import pytest

from bot.documents.checks import check_document
from tests.unit.documents.samples import Files, adr
from tests.unit.documents.test_house_style import BODY, TITLE, house, register

UNNUMBERED = ("queues", "search")


def build_records(*headers):
    return {f"adr/000{n}-old.md": f"# Old {n}\n{header}\n{BODY}" for n, header in enumerate(headers, 1)}


@pytest.mark.parametrize(
    ("headers", "written"),
    [
        (["2023-04-05", "2023-05-06"], "2025-01-31"),
        (["\n19-04-2023", "\n06-05-2023"], "\n31-01-2025"),
        (["\n_April 5, 2023_"], "\n_January 31, 2025_"),
        (["\n2023-04-05", "\n2023-05-06", ""], "\n2025-01-31"),
    ],
)
@pytest.mark.parametrize("approved", [True, False])
async def test_a_date_with_no_label_is_followed_and_read_back(headers, written, approved):
    files = build_records(*headers)
    result = await house(files, approved=approved)
    assert result.markdown.startswith(f"# {TITLE}\n{written}\n\n")
    entry = register(files | result.files)[result.path]
    assert entry.date == date(2025, 1, 31)
    assert (entry.status == "proposed") is not approved


async def test_a_date_in_the_opening_words_is_not_the_records_date():
    files = build_records("\nThe old service ends on\n2023-04-05")
    assert register(files)["adr/0001-old.md"].date is None
    assert "2025-01-31" not in (await house(files)).markdown


@pytest.mark.parametrize(
    ("statuses", "written"),
    [
        (["Accepted", "Accepted July 2021"], "Accepted January 2025"),
        (["Accepted (3 March 2021)"], "Accepted (31 January 2025)"),
        (["Accepted on 2021-03-04", "Accepted on 2021-03-05", "Accepted"], "Accepted on 2025-01-31"),
        (["Accepted July 2021", "Accepted", "Accepted"], "Accepted"),
        (["Accepted for release 2021"], "Accepted"),
    ],
)
async def test_a_status_is_dated_as_the_newest_is_or_as_most_are(statuses, written):
    files = build_records(*(f"\n## Status\n\n{status}" for status in statuses))
    assert f"## Status\n\n{written}\n\n" in (await house(files)).markdown


async def test_front_matter_is_followed_where_no_record_gives_a_status_in_another_way():
    front = "---\ntitle: Old 1\ncreation-date: 2021-03-04\nstatus: accepted\n---\n"
    files = build_records("", "")
    files["adr/0001-old.md"] = front + files["adr/0001-old.md"]
    text = (await house(files, approved=False)).markdown
    assert text.startswith(f"---\ntitle: {TITLE}\ncreation-date: 2025-01-31\nstatus: proposed\n---\n")


async def test_unnumbered_records_are_found_in_a_folder_named_for_them_wherever_it_lies():
    files = {f"web/content/decisions/{name}.md": f"---\ntitle: {name}\n---\n{BODY}" for name in UNNUMBERED}
    result = await house(files)
    assert result.path == "web/content/decisions/cache-product-pages.md"
    assert result.markdown.startswith(f"---\ntitle: {TITLE}\n---\n\n## Context")
    assert set(register(files | result.files)) == {*files, result.path}


@pytest.mark.parametrize(
    ("folder", "body"), [("web/content/decisions", "\n## Usage\n\nCall it.\n"), ("examples/decisions", BODY)]
)
async def test_other_pages_in_such_a_folder_are_not_records(folder, body):
    files = {f"{folder}/{name}.md": f"# {name}\n{body}" for name in UNNUMBERED}
    assert not register(files)
    assert (await house(files, folder=folder)).path.startswith("docs/decisions/0001-")


async def test_a_folder_of_any_name_that_the_writer_names_is_followed_if_it_holds_records():
    files = {f"notes/choices/{name}.md": f"# {name}\n{BODY}" for name in UNNUMBERED}
    assert not (await check_document(adr(folder="notes/choices"), Files(files))).problems
    result = await house(files, folder="notes/choices")
    assert result.path == "notes/choices/cache-product-pages.md"
    assert any("ADR folder" in remark for remark in result.remarks)


@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("**Date** 2023-04-05\n\n**Status** Accepted", "**Date** 2025-01-31\n\n**Status** Proposed"),
        ("Date 19/04/2023", "Date 31/01/2025\n\nStatus: Proposed"),
        ("- Date - 2023-04-05\n- Status - Accepted", "- Date - 2025-01-31\n- Status - Proposed"),
    ],
)
async def test_labels_with_no_colon_are_followed_and_read_back(header, written):
    files = build_records(f"\n{header}")
    result = await house(files, approved=False)
    assert result.markdown.startswith(f"# {TITLE}\n\n{written}\n\n## Context")
    entry = register(files | result.files)[result.path]
    assert (entry.date, entry.status) == (date(2025, 1, 31), "proposed")


@pytest.mark.parametrize(
    ("attribute", "written"), [(":status: accepted\n", ":status: proposed"), ("", "\nStatus: Proposed")]
)
async def test_asciidoc_gets_its_author_and_revision_lines(attribute, written):
    old = f"= Old\nCy Lee <cy@example.com>\nv0.3, 19.04.2023\n{attribute}{BODY.replace('##', '==')}"
    files = {"adr/0001-old.adoc": old}
    result = await house(files, approved=False)
    assert result.markdown.startswith(f"= {TITLE}\nAna\nv0.1, 31.01.2025\n{written}\n\n== Context")
    assert register(files | result.files)[result.path].date == date(2025, 1, 31)


async def test_a_changelog_is_dated_as_the_others_are():
    files = build_records("\n## Changelog\n\n- 19.04.2023: First draft", "\n## Changelog\n\n- 02.05.2023: First draft")
    assert "## Changelog\n\n- 31.01.2025: " in (await house(files)).markdown


async def test_a_log4brains_folder_that_has_gone_from_numbers_to_dates_stays_with_dates():
    files = build_records("", "", "") | {"adr/20240102-newer.md": f"# Newer\n{BODY}"}
    assert (await house(files)).path == "adr/0004-cache-product-pages.md"
    files[".log4brains.yml"] = "project:\n  adrFolder: adr\n"
    assert (await house(files)).path == "adr/20250131-cache-product-pages.md"


@pytest.mark.parametrize("header", ["2023-04-05", "\n2023-04-05"])
async def test_a_superseded_record_keeps_its_date_with_no_label(header):
    files = build_records(header)
    entry = register(files | (await house(files, supersedes=["adr/0001-old.md"])).files)["adr/0001-old.md"]
    assert (entry.date, entry.status) == (date(2023, 4, 5), "superseded")


@pytest.mark.parametrize(
    ("paths", "body"),
    [
        (["src/decisions/NOTES.md"], BODY),
        (["src/decisions/engine.md", "src/decisions/rules.md"], "\n## Background\n\nb\n\n## Open questions\n\nq\n"),
        ([".claude/skills/adr/SKILL.md", ".claude/skills/adr/reference.md"], BODY),
        (["generator/templates/docs/adr/short.md", "generator/templates/docs/adr/long.md"], BODY),
    ],
)
def test_notes_instructions_and_templates_in_a_folder_named_for_records_are_not_in_force(paths, body):
    assert not register(dict.fromkeys(paths, f"# Title\n{body}"))


@pytest.mark.parametrize("name", ["Deciders", "Participants", "Approvers", "Date"])
async def test_the_writer_adds_nothing_to_a_section_that_is_filled_from_the_log(name):
    files = build_records(*[f"\n## {name}\n\nBob, 2023-04-05"] * 2)
    written = (await house(files, sections=[{"name": name, "text": "Eve, 2019-01-01"}])).markdown
    assert f"## {name}\n" in written and "Eve" not in written
