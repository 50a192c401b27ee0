"""The file of facts beside a record that has a directory to itself."""

import pytest

from tests.unit.documents.test_folder_choice import NAME, RECORD
from tests.unit.documents.test_house_style import house

FACTS = "title: a-b\nauthors:\n  - '@x'\nreviewers: ['@y']\ncreated: 2020-01-01\nlast-updated: 2020-01-02\nstatus: {}\n"
NEW = f"ideas/3-{NAME}"


def write_records(name, text):
    pages = {"README.md": RECORD, name: text}
    return {f"ideas/{record}/{page}": body for record in ("1-a", "2-b") for page, body in pages.items()}


@pytest.mark.parametrize(
    ("theirs", "approved", "status"),
    [("implementable", False, "provisional"), ("provisional", True, "implementable"), ("Done", True, "Accepted")],
)
async def test_it_has_only_the_known_facts_and_the_rest_is_named(theirs, approved, status):
    result = await house(write_records("metadata.yaml", FACTS.format(theirs)), approved=approved)
    assert result.files[f"{NEW}/metadata.yaml"].decode() == (
        f"title: {NAME}\nauthors:\n- Ana\ncreated: 2025-01-31\nlast-updated: 2025-01-31\nstatus: {status}\n"
    )
    assert "`metadata.yaml` lacks `reviewers`" in result.description


@pytest.mark.parametrize(("name", "text"), [("metadata.json", '{"status": "done"}'), ("metadata.yaml", "a: [")])
async def test_one_that_cannot_be_written_is_named(name, text):
    result = await house(write_records(name, text))
    assert f"{NEW}/{name}" not in result.files
    assert "was not written" in result.remarks[-1] and result.remarks[-1] in result.description


async def test_an_existing_one_is_left_alone():
    result = await house(write_records("metadata.yaml", FACTS.format("done")), path="ideas/2-b/README.md")
    assert list(result.files) == ["ideas/2-b/README.md"] and "was not updated" in result.remarks[-1]


async def test_an_attachment_is_no_file_of_facts():
    result = await house(write_records("deployment.yaml", "status: ready\n"))
    assert list(result.files) == [f"{NEW}/README.md"] and not result.remarks
