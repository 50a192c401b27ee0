"""What goes into the file, what into the pull request, and what only into the thread."""

import pytest

from bot.documents.changes import describe_changes
from bot.documents.rendering import render_document
from tests.unit.documents.samples import Files, adr, prd, record_of

PRD_PARTS = {
    "overview": ("## How it works", "A buyer presses Save."),
    "other_approaches": ("## Alternatives considered", "Bookmarks, which lose the filters."),
    "risks": ("## Risks and costs", "The table grows without end."),
}


async def render(doc, style="house", **reading):
    tree = Files()
    record = await record_of(doc, tree)
    record = record.model_copy(update={"report": record.report.model_copy(update=reading)})
    return await render_document(doc, record, tree, None, style)


def join_published(rendered):
    return f"{rendered.pull_request.opening}\n{rendered.pull_request.folded}"


@pytest.mark.parametrize("style", ["house", "full"])
@pytest.mark.parametrize("build", [adr, prd])
async def test_objections_and_provenance_are_in_the_description_and_not_in_the_file(build, style):
    doc = build(provenance="The limit is the team's own.")
    rendered = await render(doc, style, was_read=True, objections=["No cost is given."])
    for words in ("No cost is given", "The limit is the team"):
        assert words in rendered.pull_request.opening and words not in rendered.markdown
    assert "verified" not in rendered.markdown.lower()


async def test_a_long_provenance_leaves_the_opening_within_200_words():
    doc = adr(summary="We cache pages. " * 50, provenance="This is mine. " * 50, to_check=["Is it so? " * 9] * 3)
    assert len((await render(doc)).pull_request.opening.split()) <= 200


@pytest.mark.parametrize("plan_is_mine", [False, True])
async def test_the_whole_plan_and_the_links_are_for_the_thread_alone(plan_is_mine):
    rendered = await render(adr(plan_is_mine=plan_is_mine))
    published = join_published(rendered)
    assert ("Add the cache client" in published) is not plan_is_mine
    assert "Add the cache client" in rendered.description and "(not published)" in rendered.description
    for words in ("A test stores and reads a key", "#L41-L58"):
        assert words in rendered.description and words not in published + rendered.markdown


@pytest.mark.parametrize("plan_is_mine", [False, True])
async def test_only_the_writers_own_plan_may_be_empty(plan_is_mine):
    record = await record_of(adr(plan=[], plan_is_mine=plan_is_mine), Files())
    assert bool(record.report.problems) is not plan_is_mine


@pytest.mark.parametrize("style", ["house", "full"])
@pytest.mark.parametrize("field", PRD_PARTS)
async def test_a_prd_has_an_optional_section_only_if_it_is_filled(field, style):
    heading, words = PRD_PARTS[field]
    assert heading not in (await render(prd(), style)).markdown
    section = (await render(prd(**{field: words}), style)).markdown.split(f"\n\n{heading}\n\n")[1]
    assert section.split("\n\n## ")[0].removeprefix("- ") == words


@pytest.mark.parametrize(
    "build, changes, line",
    [
        (adr, {"plan_is_mine": True}, "Changed whether the plan is published"),
        (prd, {"other_approaches": ["Bookmarks"]}, "Added alternative “Bookmarks”"),
        (prd, {"risks": ["It grows"]}, "Added risk “It grows”"),
    ],
)
def test_a_revision_is_told_without_the_names_of_fields(build, changes, line):
    assert describe_changes(build(), build(**changes)) == [line]


async def test_an_empty_plan_leaves_no_empty_section():
    rendered = await render(adr(plan=[], plan_is_mine=True), "full")
    assert "## Implementation plan\n\n#" not in rendered.markdown
