"""A section that the writer adds stands where a reader expects it, whatever order the writer gave it in."""

import re

import pytest

from tests.unit.documents.test_house_style import house


async def list_headings(template, written):
    files = {"adr/0000-template.md": "# Title\n" + "".join(f"\n## {name}\n" for name in template)}
    sections = [{"name": name, "text": f"Some words, number {at}."} for at, name in enumerate(written)]
    text = (await house(files, sections=sections, rejected_alternatives=[], open_questions=[])).markdown
    return re.findall(r"^## (.+)", text, re.MULTILINE)


@pytest.mark.parametrize("name", ["Consequences", "Open Questions", "Risks", "Next steps", "Test plan", "Drawbacks"])
async def test_what_results_from_the_decision_comes_after_it(name):
    found = await list_headings(["Summary", "Motivation", "Proposal", "Status"], ["Summary", name])
    assert found == ["Summary", "Motivation", "Proposal", name, "Status"]


@pytest.mark.parametrize("name", ["Decision drivers", "Requirements", "Non-goals"])
async def test_what_the_options_are_judged_by_comes_before_them(name):
    written = ["Considered options", name, "Consequences", "Open questions"]
    found = await list_headings(["Context", "Considered options", "Decision"], written)
    assert found == ["Context", name, "Considered options", "Decision", "Consequences", "Open questions"]


async def test_a_repository_that_has_the_consequences_first_keeps_them_there():
    found = await list_headings(["Context", "Consequences", "Decision"], ["Consequences", "Open questions"])
    assert found == ["Context", "Consequences", "Decision", "Open questions"]


async def test_any_other_section_follows_the_one_written_before_it():
    found = await list_headings(["Context", "Considered options", "Decision"], ["Considered options", "Measurements"])
    assert found == ["Context", "Considered options", "Measurements", "Decision"]
