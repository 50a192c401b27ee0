"""A PRD takes after earlier PRDs, or else after the decision records, and is never taken for one of those."""

import pytest

from bot.documents.kinds.prd import PRD
from bot.documents.rendering import render_document
from bot.documents.sibling_writing import build_sibling_instructions
from bot.register.listing import find_records
from tests.unit.documents.samples import Files, adr, prd, record_of

BODY = "\n## Context\n\nc\n\n## Decision\n\nd\n\n## Consequences\n\nq\n"
PLAIN = "# PRD: Saved searches\n\n- Status: Proposed\n- Owner: Ana\n- Date: 2025-01-31\n"


async def write(files, doc=None, style="house", **placement):
    doc, tree = doc or prd(), Files(files)
    return await render_document(doc, await record_of(doc, tree), tree, None, style, **placement)


def two_records(name, header):
    return {name.format(number): header.format(number) + BODY for number in (1, 2)}


BOLD = two_records("docs/adrs/000{}-old.md", "# ADR {}: Old\n\n**Date**: 2020-01-01\n\n**Status**: Accepted\n")


@pytest.mark.parametrize(
    ("files", "path", "header"),
    [
        ({}, "docs/prd/saved-searches.md", PLAIN),
        ({"doc/a.md": "# A\n", "doc/b.md": "# B\n"}, "doc/prd/saved-searches.md", PLAIN),
        ({"prd/main.tf": ""}, "docs/prd/saved-searches.md", PLAIN),
        (
            BOLD,
            "docs/prds/0001-saved-searches.md",
            "# PRD 1: Saved searches\n\n**Date**: 2025-01-31\n\n**Status**: Proposed\n\n**Owner**: Ana\n",
        ),
        (
            two_records("docs/adr/adr-0{}-old.md", "# {}. Old\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n"),
            "docs/prd/prd-01-saved-searches.md",
            "# 1. Saved searches\n\nDate: 2025-01-31\n\nStatus: Proposed\n\nOwner: Ana\n",
        ),
        (
            two_records("doc/decisions/000{}-old.md", "---\nstatus: accepted\nnav_order: {}\n---\n# Old\n"),
            "doc/prd/0001-saved-searches.md",
            "---\nstatus: proposed\nowner: Ana\ndate: 2025-01-31\n---\n\n# PRD: Saved searches\n",
        ),
        (
            two_records("adr/000{}-old.md", "# Old\n\n| Field | Value |\n|---|---|\n| Status | Accepted |\n"),
            "prd/0001-saved-searches.md",
            PLAIN,
        ),
    ],
)
async def test_the_first_prd_takes_after_the_records(files, path, header):
    result = await write(files)
    assert (result.path, result.markdown.partition("\n## Problem")[0]) == (path, header)


async def test_the_next_prd_takes_after_the_first_and_skips_taken_numbers():
    first = await write(BOLD)
    files = BOLD | {first.path: first.markdown}
    second = await write(files, prd(title="Alerts"), taken=["docs/prds/0002-elsewhere.md"])
    assert second.path == "docs/prds/0003-alerts.md"
    assert second.markdown.startswith(
        "# PRD 3: Alerts\n\n**Date**: 2025-01-31\n\n**Status**: Proposed\n\n**Owner**: Ana\n\n## Problem"
    )
    assert (await write(files, path=first.path)).markdown == first.markdown


async def test_prds_that_have_no_numbers_get_none_from_the_records():
    result = await write(BOLD | {"docs/prd/old.md": (await write({}, prd(title="Old"))).markdown})
    assert result.path == "docs/prd/saved-searches.md" and result.markdown.startswith(PLAIN)


@pytest.mark.parametrize("style", ["house", "full"])
async def test_a_prd_that_is_saved_again_keeps_its_number(style):
    first = await write(BOLD, style=style)
    assert (await write(BOLD | {first.path: first.markdown}, style=style)).path == first.path


async def test_numbered_prds_are_no_decision_records():
    text = (await write({})).markdown
    files = {f"docs/prd/000{number}-feature.md": text for number in (1, 2, 3)}
    assert not find_records(sorted(files), lambda path: files[path].encode())
    assert (await write(files, adr())).path.startswith("docs/decisions/0001-")


async def test_the_writer_is_told_the_path_and_the_newest_neighbour():
    first = await build_sibling_instructions(PRD.sibling, Files(BOLD), None, None)
    assert "`docs/prds/0001-SLUG.md`" in first and "first" in first
    later = await build_sibling_instructions(PRD.sibling, Files(BOLD | {"docs/prds/0001-a.md": "# A\n"}), None, None)
    assert "`docs/prds/0002-SLUG.md`" in later and "Read `docs/prds/0001-a.md`" in later


@pytest.mark.parametrize(
    ("criteria", "rows"),
    [
        (["Saved → listed", "`a|b` → kept"], "| FR-1 | Saved | listed |\n| FR-1 | `a\\|b` | kept |\n"),
        (["Saved → listed", "It is quick."], "| FR-1 | Saved → listed |\n| FR-1 | It is quick. |\n"),
        (["`a → b` is kept"], "| FR-1 | `a → b` is kept |\n"),
    ],
)
@pytest.mark.parametrize("files", [{}, BOLD])
async def test_the_criteria_are_one_table(files, criteria, rows):
    text = "Subscribers are told when a page is:\n\n- moved\n- removed"
    written = (await write(files, prd(requirements=[{"text": text, "acceptance_criteria": criteria}]))).markdown
    assert "  - removed\n\n## Acceptance criteria\n" in written and f"|\n{rows}\n## Non-goals" in written


SPHINX = {"docs/conf.py": "", "docs/index.rst": "Shop\n====\n\n.. toctree::\n\n   usage\n", "docs/usage.rst": ""}
RST_RECORD = {"docs/decisions/0001-old.rst": "Old\n###\n\nStatus\n******\n\nAccepted\n\nContext\n*******\n\nc\n"}


@pytest.mark.parametrize("style", ["house", "full"])
@pytest.mark.parametrize(
    ("records", "name", "line"), [({}, "saved-searches", "-"), (RST_RECORD, "0001-saved-searches", "*")]
)
async def test_a_prd_takes_the_markup_of_the_documents_and_is_listed_among_them(records, name, line, style):
    first = await write(SPHINX | records, style=style)
    assert first.path == f"docs/prd/{name}.rst" and f"\nProblem\n{line * 7}\n" in first.markdown
    assert "## " not in first.markdown and f"   usage\n   prd/{name}\n".encode() in first.files["docs/index.rst"]

    merged = SPHINX | records | {path: data.decode() for path, data in first.files.items()}
    assert b"alerts\n" in (await write(merged, prd(title="Alerts"))).files["docs/index.rst"]
    unlisted = await write(merged | SPHINX, prd(title="Alerts"))
    assert list(unlisted.files) == [unlisted.path]


async def test_an_approval_leaves_out_what_is_suggested():
    doc = prd(requirements=[{"text": "Saves.", "acceptance_criteria": ["Saved → Listed"], "proposed": True}])
    facts = await record_of(doc, Files(), approved_by=["Ana"])
    written = (await render_document(doc, facts, Files(), None, "house")).markdown
    assert "The approval does not cover FR-1" in written and "| FR-1 (suggested) | Saved | Listed |" in written


async def test_a_path_in_a_criterion_is_an_example_and_one_in_a_requirement_is_a_citation():
    example = "`shop/catalog/mine.py` is saved."
    as_case = prd(requirements=[{"text": "Saves.", "acceptance_criteria": [example]}])
    as_claim = prd(requirements=[{"text": example, "acceptance_criteria": ["It is listed."]}])
    assert not (await record_of(as_case, Files())).report.problems
    assert "mine.py" in (await record_of(as_claim, Files())).report.problems[0]


async def test_user_stories_and_the_release_have_a_section_only_if_there_are_any():
    assert "## User stories" not in (await write({}, prd(user_stories=[]))).markdown
    assert "## Release" not in (await write({})).markdown
    assert "\n## Release\n\nBehind a gate.\n" in (await write({}, prd(release="Behind a gate."))).markdown
