"""The folder that takes a record, where a repository has several that could."""

import pytest

from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.checks import check_document
from bot.documents.conventions.finding import discover_convention
from tests.unit.documents.samples import Files, adr
from tests.unit.documents.test_house_style import BODY, house

RECORD = f"# A\n\n## Status\n\nAccepted\n{BODY}"
TEMPLATE = "# Title\n\n## Context\n\nWhy?\n\n## Decision\n\nWhat?\n\n## Fallout\n\nAnd then?\n"
PROPOSALS = {"proposals/001-a.md": RECORD, "proposals/002-b.md": RECORD}
GROUPS = {
    f"ideas/{name}.md": RECORD
    for name in (
        "core/3-a/README",
        "core/5-b/README",
        "core/8-c/8-c",
        "core/9-d/README",
        "web/3-e/README",
        "web/4-f/README",
    )
}
NAME = "cache-product-pages"


async def tell(files, setting=None):
    return build_adr_instructions(await discover_convention(Files(files), setting), "house")


@pytest.mark.parametrize("page", ["000-template.md", "README.md"])
async def test_an_empty_folder_named_for_decisions_wins_and_the_proposals_are_offered(page):
    files = PROPOSALS | {f"decision-records/{page}": TEMPLATE}
    assert (await house(files)).path.startswith("decision-records/")
    assert "several folders: decision-records, proposals." in await tell(files)
    assert (await house(files, folder="proposals")).path == f"proposals/003-{NAME}.md"


@pytest.mark.parametrize("page", ["shop/decisions/README.md", "decisions/README.md", "skills/adr/template.md"])
async def test_a_module_or_a_skill_of_that_name_does_not_win(page):
    assert (await house(PROPOSALS | {page: TEMPLATE})).path.startswith("proposals/003-")


async def test_a_first_number_is_as_wide_as_the_templates():
    assert (await house({"decisions/000-template.md": TEMPLATE})).path == f"decisions/001-{NAME}.md"


async def test_each_groups_folder_is_offered_and_followed():
    told = await tell(GROUPS)
    assert "several folders: ideas/core, ideas/web." in told and "category folders" not in told
    assert not (await check_document(adr(folder="ideas/web"), Files(GROUPS))).problems
    assert (await house(GROUPS, folder="ideas/web")).path == f"ideas/web/5-{NAME}/README.md"


async def test_any_folder_with_a_records_template_is_followed():
    files = PROPOSALS | {"notes/choices/template.md": TEMPLATE}
    assert "any existing folder" in await tell(files)
    result = await house(files, folder="notes/choices")
    assert result.path == f"notes/choices/0001-{NAME}.md"
    assert any("ADR folder" in remark for remark in result.remarks)


@pytest.mark.parametrize("folder", ["ideas", "ideas/core/8-c", "blog", "templates", "missing"])
async def test_another_folder_is_a_failed_check(folder):
    files = GROUPS | {"blog/template.md": "# Title\n\n## Story\n", "templates/adr-template.md": TEMPLATE}
    [problem] = (await check_document(adr(folder=folder), Files(files))).problems
    assert "none of ideas/core, ideas/web" in problem
    assert (await house(files, folder=folder)).path == f"ideas/core/10-{NAME}/README.md"


async def test_a_category_that_is_named_as_the_folder_keeps_the_shared_numbering():
    files = {f"docs/adr/{name}.md": RECORD for name in ("ops/001-a", "web/002-b", "web/003-c")}
    assert (await house(files, folder="docs/adr/ops")).path == f"docs/adr/ops/004-{NAME}.md"


async def test_the_channels_folder_leaves_no_choice():
    assert "`folder`" not in await tell(GROUPS, "ideas/core")
    assert (await discover_convention(Files(GROUPS), "ideas/core", chosen="ideas/web")).folder == "ideas/core"
