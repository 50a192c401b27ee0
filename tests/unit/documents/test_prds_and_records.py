"""A PRD is never read as a decision record, and its number never stands for a record's."""

import pytest

from bot.documents.checks import check_document
from bot.errors import Problem
from bot.register.register import Register
from bot.sessions.start.handover import apply_edit
from storage.events import RecordEdited
from storage.values import Source
from tests.unit.documents.samples import Files, adr, prd
from tests.unit.documents.test_dates_and_places import register
from tests.unit.documents.test_prd_form import BODY, BOLD, RST_RECORD, SPHINX, two_records, write

HEADER = "# {}. Old\n\nStatus: Accepted\n"


@pytest.mark.parametrize(
    "name", ["docs/prd/billing/000{}-a.md", "docs/specs/PRD-00{}-a.md", "docs/product/prd-{}-a.md"]
)
async def test_prds_in_a_category_or_with_a_prefix_make_no_folder_of_records(name):
    text = (await write({})).markdown
    files = {name.format(number): text for number in (1, 2)}
    assert not register(files)
    assert (await write(files, adr())).path.startswith("docs/decisions/0001-")


@pytest.mark.parametrize("name", ["docs/decisions/adr/000{}-old.md", "docs/000{}-old.md"])
@pytest.mark.parametrize("style", ["house", "full"])
async def test_a_merged_prd_changes_neither_the_register_nor_the_next_record(name, style):
    records = two_records(name, HEADER)
    first = await write(records, style=style)
    merged = records | {first.path: first.markdown}
    assert set(register(merged)) == set(records)
    assert (await write(merged, adr())).files == (await write(records, adr())).files


async def test_prds_that_people_keep_among_the_records_are_left_out():
    text = (await write({})).markdown
    files = BOLD | {"docs/adrs/prd/0007-a.md": text, "docs/adrs/PRD-0008-b.md": text}
    assert set(register(files)) == set(BOLD)
    assert (await write(files, adr())).files == (await write(BOLD, adr())).files


@pytest.mark.parametrize("path", ["docs/adrs/prd/0003-a.md", "infra/prd/adr/0001-a.md"])
def test_a_record_about_production_stays(path):
    assert path in register(BOLD | {path: "# A\n" + BODY})


async def test_a_record_does_not_go_into_the_folder_of_prds():
    files = {"docs/prd/a.md": (await write({})).markdown}
    assert (await write(files, adr(folder="docs/prd"))).path.startswith("docs/decisions/0001-")


@pytest.mark.parametrize("name", ["PRD 1", "prd-0001", "docs/prds/0001-old.md"])
async def test_a_draft_cannot_supersede_a_prd(name):
    files = BOLD | {"docs/prds/0001-old.md": (await write({})).markdown}
    problems = (await check_document(adr(supersedes=name), Files(files))).problems
    assert any("names no one existing ADR" in problem for problem in problems)


@pytest.mark.parametrize("name", ["PRD 0001", "[PRD 0001](../prds/0001-x.md)", "[the PRD](../prds/0001-old.md)"])
def test_a_record_that_supersedes_a_prd_retires_no_record(name):
    newer = {"docs/adrs/0003-new.md": f"# 3. New\n\nStatus: Accepted\n\nSupersedes {name}\n{BODY}"}
    assert register(BOLD | newer)["docs/adrs/0001-old.md"].in_force


def test_a_prds_number_finds_no_record():
    records = Register(list(register(BOLD).values()), {})
    assert records.find_record("ADR 1").number == 1
    with pytest.raises(Problem, match="no decision record"):
        records.find_record("PRD 1")


async def test_a_prd_with_no_number_says_what_it_is_beside_numbered_records():
    assert (await write(BOLD, path="docs/prd/saved-searches.md")).markdown.startswith("# PRD: Saved searches\n")


@pytest.mark.parametrize(
    "files",
    [
        {"prd/README.md": "# Production\n", "prd/main.tf": "", "stg/main.tf": ""},
        {"docs/runbooks/prd/restart.md": "# Restart\n", "docs/runbooks/dev/restart.md": "# Restart\n"},
        {"prd/main.tf": "", "dev/main.tf": ""} | two_records("adr/000{}-old.md", HEADER),
    ],
)
async def test_a_prd_does_not_go_into_the_folder_of_the_production_environment(files):
    assert (await write(files)).path.startswith("docs/prd/")


MKDOCS = {"mkdocs.yml": "nav:\n  - Home: index.md\n", "docs/index.md": "# Home\n"}
LISTED = {"README.md": "- [A](docs/a.md)\n- [B](docs/b.md)\n", "docs/a.md": "# A\n", "docs/b.md": "# B\n"}


@pytest.mark.parametrize("style", ["house", "full"])
@pytest.mark.parametrize(
    "files", [SPHINX, SPHINX | RST_RECORD, MKDOCS, LISTED, two_records("docs/adr/000{}-old.adoc", "= {}. Old\n")]
)
async def test_a_prd_that_is_saved_twice_has_one_file_and_one_line_in_the_contents(files, style):
    doc = prd(problem="See [the guide](../guide.md): `a_b` is *slow*. " * 5)
    first = await write(files, doc, style)
    second = await write(files | first.files, doc, style)
    assert second.files == {first.path: first.files[first.path]}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("docs/prd/a.rst", "PRD: Alerts\n===========\n\n::\n\n    x\n"),
        ("docs/prd/a.md", "---\ntitle: 'PRD: Alerts'\n---\n\n## Problem\n\n```sh\n# a comment\n```\n"),
        ("docs/prd/a.md", "# PRD: Alerts\n"),
    ],
)
def test_an_edited_prd_is_designed_under_its_title_in_any_markup(path, text):
    source = Source(session_id="s", kind="prd", document={}, markdown="")
    edit = RecordEdited(repo="shop", version=1, path=path, text=text, diff="", gist="", is_merged=False, signers=[])
    assert apply_edit(source, edit).heading == "PRD: Alerts"
