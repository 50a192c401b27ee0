"""A record stands alone, says what is not the team's, and leaves its plan and log to a short description."""

import re

import pytest

from bot.agent.state.team_words import TeamWords
from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.checks import check_document
from bot.documents.conventions.finding import discover_convention
from bot.documents.description import MAX_OPENING_WORDS
from bot.documents.record import Dissent, Report
from bot.documents.rendering import render_document
from bot.drafts.quoting import check_reasons
from bot.register.scope.declared import read_declared_globs
from bot.repository.pull_requests.request_template import TemplateAnswers, complete_template, fill_in_template
from storage.values import Person
from tests.unit.documents.samples import DECISION, Files, adr, prd, record_of
from tests.unit.documents.test_house_style import BODY, TWO, house, register

MADR = {
    "adr/template.md": "# Title\n\n## Context\n\n## Considered Options\n\n## Decision Outcome\n\n### Consequences\n\n"
    "* Good, because\n* Bad, because\n\n## Pros and Cons of the Options\n\n### {option}\n"
}
TEMPLATE = "## Description\n\nSay what changes.\n\n## Ticket\n\nDISCO-TODO\n\n## Checklist\n\n- [ ] Tests pass\n"


def alternative(option, **more):
    return {"option": option, "reason": "It costs more."} | more


@pytest.mark.parametrize(
    ("alternatives", "note"),
    [
        ([alternative("A", said="x")], None),
        ([alternative("A", said="x"), alternative("B", discussed=False)], "The team did not discuss “B”; the case"),
        ([alternative("A"), alternative("B", discussed=True)], "The case against the rejected options is analysis"),
        ([alternative("A"), alternative("B", discussed=False)], "this record; the team did not discuss “B”."),
    ],
)
@pytest.mark.parametrize("sections", [{}, {"Other options": "We looked at A and B."}])
async def test_a_reason_that_is_not_the_teams_is_marked_once(alternatives, note, sections):
    markdown = (await house(TWO, rejected_alternatives=alternatives, sections=sections)).markdown
    assert markdown.count("analysis") == bool(note) and (note or "") in markdown
    # The model's own section replaces the list, but for a reason of the team's that it lacks.
    listed = [each for each in alternatives if each.get("said") or not sections]
    assert markdown.count("It costs more") == len(listed)


@pytest.mark.parametrize(
    ("said", "fault"),
    [
        ("a cdn can’t see who is signed in", None),
        ("A CDN can't see … signed in\nToo dear", None),
        ("Too dear\nIt is slow", "has “It is slow”, which no teammate wrote"),
        ("vendors lock us in", "which no teammate wrote"),
        ("A CDN", "gives no reason"),
        ("2", "gives no reason"),
    ],
)
def test_said_is_checked_against_the_teams_words(said, fault):
    texts = ["A CDN can't see who is *signed in*.", "Too dear", "> vendors lock us in\nnot so", "2"]
    words = [TeamWords(Person(id="U1", name="Ana"), text, "typed") for text in texts]
    doc = adr(rejected_alternatives=[alternative("A CDN", said=said)])
    [checked], problems = check_reasons(doc.rejected_alternatives, words)
    assert checked.said == ("" if fault else said)
    assert [fault in problem for problem in problems] == [True] * bool(fault)


async def test_the_model_writes_whole_sections_in_markdown():
    decision = "We will cache.\n\n## Keys\n\n| Page | TTL |\n|-|-|\n| All | 300 |\n\n### Status codes\n\n```py\nx\n```"
    sections = {"Consequences": "It is fast. Revisit it if prices vary.", "Migration": "None is needed."}
    result = await house(TWO, decision=decision, sections=sections, revisit="if prices vary", slug="page cache")
    assert result.path == "adr/0003-page-cache.md"
    assert "### Keys\n\n| Page | TTL |" in result.markdown and "#### Status codes\n\n```py\nx\n```" in result.markdown
    assert "## Consequences\n\nIt is fast. Revisit it if prices vary.\n\n## Migration\n" in result.markdown


async def test_a_section_of_the_models_cannot_pass_for_the_status():
    markdown = (await house({}, approved=False, sections={"Approved by": "Ana", "Status": "Accepted"})).markdown
    assert "## Approved by" not in markdown and "## Status\n\nProposed\n" in markdown


async def test_no_benefit_follows_bad():
    alternatives = [
        alternative("A", reason="It is simple, but slow."),
        alternative("B", reason="Good: Cheap.\nBad: Old."),
    ]
    markdown = (await house(MADR, rejected_alternatives=alternatives)).markdown
    assert "### A\n\nIt is simple, but slow.\n\n### B\n\n* Good, because Cheap.\n* Bad, because Old." in markdown


async def test_a_first_record_has_its_deciders_and_scope_and_the_second_follows_it():
    first = await house({}, applies_to=["shop/catalog/**"], proposals=["Keys are hashed."])
    assert register(first.files)[first.path].deciders == ("Ben", "Ana")
    assert "- Applies to: `shop/catalog/**`\n" in first.markdown
    assert "the team has not decided on: keys are hashed." in first.markdown and "Codeplot" not in first.markdown
    second = await house(first.files, title="Other", applies_to=["**"])
    assert "- Applies to: the whole repository\n" in second.markdown


async def test_a_scope_goes_only_into_a_header_that_has_a_place_for_it():
    assert "shop/**" not in (await house(TWO, applies_to=["shop/**"])).markdown
    files = {"adr/0001-a.md": f"---\nstatus: accepted\npaths: [a]\n---\n# A\n{BODY}"}
    assert '\npaths: ["shop/**"]\n' in (await house(files, applies_to=["shop/**"])).markdown
    assert "paths" not in (await house(files)).markdown


async def test_a_glob_must_match_an_existing_or_a_planned_file():
    [problem] = (await check_document(adr(applies_to=["shop/**", "shop/cache.py", "shpo/**"]), Files())).problems
    assert "`shpo/**` matches no file" in problem


async def test_the_model_chooses_the_folder_of_a_package():
    files = TWO | {"shop/cache/docs/decisions/0007-a.rst": "A\n=\n\nContext\n-------\n\nDecision\n--------\n"}
    assert "adr, shop/cache/docs/decisions" in build_adr_instructions(
        await discover_convention(Files(files), None), "house"
    )
    result = await house(files, folder="shop/cache/docs/decisions/")
    assert result.path == "shop/cache/docs/decisions/0008-cache-product-pages.rst"
    [problem] = (await check_document(adr(folder="../elsewhere"), Files(files))).problems
    assert "is none of adr, shop/cache" in problem
    assert (await house(files, folder="../elsewhere")).path.startswith("adr/")


@pytest.mark.parametrize("parent", ["docs/adr", "docs/records"])
@pytest.mark.parametrize("category", [None, "operations", "development"])
async def test_categories_share_one_numbering(parent, category):
    names = ["operations/001-a", "operations/002-b", "operations/019-c", "development/003-d", "development/020-e"]
    files = {f"{parent}/{name}.md": f"# A\n\n## Status\n\nAccepted\n{BODY}" for name in names}
    assert (await house(files, category=category)).path.endswith("/021-cache-product-pages.md")


async def test_markdownlints_width_for_code_is_not_that_for_prose():
    files = TWO | {".markdownlint.yml": "MD013:\n  code_block_line_length: 200\n  line_length: 80\n"}
    assert (await discover_convention(Files(files), None)).writer.width == 80


async def test_the_opening_has_at_most_200_words_and_loses_nothing():
    doc = adr(summary="We cache pages. " * 50, to_check=["Is the key right?"])
    objections = [f"Objection {number} is {'very ' * 20}long." for number in range(9)]
    decision = DECISION.model_copy(update={"reasons": [Dissent(who="Ben", text="They earn the money.")]})
    record = await record_of(doc, Files(), report=Report(objections=objections), decisions=[decision])
    result = await render_document(doc, record, Files(), None, "house")
    parts = result.pull_request
    assert len(parts.opening.split()) <= MAX_OPENING_WORDS and "Is the key right?" in parts.opening
    assert "more, folded below" in parts.opening and all(each in result.description for each in objections)
    assert "Ben gave the reason: `They earn the money.`" in parts.folded and "Objection" not in result.markdown


async def test_a_prd_leaves_its_log_to_the_pull_request():
    doc = prd(requirements=[{"text": "Saves.", "acceptance_criteria": ["It is listed."], "proposed": True}])
    result = await render_document(doc, await record_of(doc, Files()), Files(), None, "house")
    assert "FR-1 is a suggestion" in result.markdown and "- FR-1 (suggested). Saves.\n" in result.markdown
    for words in ("Which reads", "#L12-L30"):
        assert words in result.description and words not in result.markdown


def test_a_filled_template_gets_the_opening_and_keeps_no_tick_that_needs_a_person():
    filled = "## Description\n\n## Ticket\n\nNone.\n\n## Checklist\n\n- [x] Tests pass\n- [x] Docs are updated"
    assert complete_template(filled, TemplateAnswers(what="We cache.")) == (
        "## Description\n\nWe cache.\n\n## Ticket\n\nNone.\n\n## Checklist\n\n- [ ] Tests pass\n- [x] Docs are updated"
    )


def test_a_template_that_the_model_did_not_fill_keeps_no_placeholder():
    body = fill_in_template(TEMPLATE, TemplateAnswers(what="We cache.", only_documentation=True))
    assert body == "## Description\n\nWe cache.\n\n## Checklist\n\n- [ ] Tests pass"


async def test_a_nested_list_stays_tight():
    pros = "- Pros:\n  - Cheap\n  - Known\n- Cons:\n  1. Slow\n"
    assert pros in (await house(TWO, sections={"Alternatives": pros})).markdown


async def test_a_record_takes_the_newest_ones_dated_status_and_the_two_newest_ones_unwrapped_lines():
    def record(number, status, paragraph):
        return f"# {number}. A\n\n## Status\n\n{status}\n\n## Context\n\n{paragraph}\n## Decision\n\nSo.\n"

    line = "These words make a line that goes on into the next one with no stop"
    older = {f"adr/000{number}-a.md": record(number, "Accepted", f"{line}\n" * 9) for number in (1, 2, 3)}
    newest = {
        "adr/0004-a.md": record(4, "Accepted", f"{line} {line}.\n\n" * 3),
        "adr/0005-a.md": record(5, "**Accepted** (2024-03-01)", f"{line} {line}.\n\n" * 3),
    }
    decision = f"{line} {line}."
    assert decision not in (await house(older, decision=decision)).markdown
    markdown = (await house(older | newest, decision=decision)).markdown
    assert decision in markdown and re.search(r"## Status\n\n\*\*Accepted\*\* \(\d{4}-\d\d-\d\d\)\n", markdown)


async def test_the_models_own_words_on_revisiting_and_its_open_question_are_not_doubled():
    sections = {"Consequences": "We will reconsider it if prices vary.", "Open question": "Who pays?"}
    markdown = (await house(TWO, sections=sections, revisit="if prices vary", open_questions=["Who pays?"])).markdown
    assert markdown.count("if prices vary") == markdown.count("Who pays?") == 1


async def test_a_scope_of_everything_is_written_in_words():
    result = await house({}, applies_to=["**"])
    assert "Applies to: the whole repository" in result.markdown
    assert read_declared_globs(result.markdown, result.path) == ["**"]


async def test_the_model_is_told_the_length_of_its_neighbours():
    convention = await discover_convention(Files({"adr/0001-a.md": f"# 1. A\n{BODY}" + "word " * 300}), None)
    assert f"Records here have about {convention.median_words} words" in build_adr_instructions(convention, "house")


def test_the_summary_goes_under_a_plain_label_where_no_heading_asks_for_it():
    filled = "# SHOP-12\n\nChanges in this pull request:\n\nReviewed with:\n\nNobody"
    assert complete_template(filled, TemplateAnswers(what="We cache.")) == (
        "# SHOP-12\n\nChanges in this pull request:\n\nWe cache.\n\nReviewed with:\n\nNobody"
    )
