"""A new record takes its wrapping, numbers, links and headings from its folder."""

import pytest

from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.converting import MarkupWriter
from bot.register.markups import find_markup
from bot.repository.pull_requests.request_template import TemplateAnswers, complete_template
from tests.unit.documents.samples import Files
from tests.unit.documents.test_house_style import BODY, TITLE, TWO, house, register

LINE = "These words make a line that goes on into the next one with no stop"
WRAPPED = f"{LINE}\n{LINE}\nat all."
UNWRAPPED = f"{LINE} {LINE}.\n\n" * 9
SIDES = "## Context\n\n## Decision\n\n## Consequences\n\n### Positive\n\n### Negative\n\n### Neutral\n"
BARE = {
    "adr/template.md": "# [title]\n\n[the context]\n\n## Considered Options\n\n"
    "## Decision Outcome\n\n* [the choice]\n* [its consequences]\n"
}


def write_records(*paragraphs):
    return {
        f"adr/000{number}-a.md": f"# Queues\n\n## Context\n\n{paragraph}\n\n## Decision\n\nSo.\n"
        for number, paragraph in enumerate(paragraphs, 1)
    }


@pytest.mark.parametrize(
    ("oldest_first", "width"),
    [
        ([WRAPPED], 80),
        ([f"{LINE}\nat all."], None),
        ([WRAPPED, WRAPPED, UNWRAPPED], 80),
        ([WRAPPED, UNWRAPPED, WRAPPED, UNWRAPPED], None),
        ([UNWRAPPED, UNWRAPPED, WRAPPED], None),
        ([UNWRAPPED, UNWRAPPED, UNWRAPPED, WRAPPED, WRAPPED], 80),
    ],
)
async def test_the_newest_record_decides_on_wrapping_unless_it_is_an_exception(oldest_first, width):
    assert (await discover_convention(Files(write_records(*oldest_first)), None)).writer.width == width


@pytest.mark.parametrize(("count", "title"), [(1, f"# ADR 0002: {TITLE}\n"), (3, f"# {TITLE}\n")])
async def test_the_templates_numbered_title_holds_until_three_records_have_none(count, title):
    files = write_records(*["Why."] * count) | {"adr/template.md": f"# ADR {{ADR-NUMBER}}: {{NAME}}\n\n{SIDES}"}
    assert (await house(files)).markdown.startswith(title)


async def test_the_templates_neutral_consequences_are_offered_and_may_stay_out():
    files = {"adr/template.md": f"# Title\n\n{SIDES}"}
    convention = await discover_convention(Files(files), None)
    assert "“Neutral”: `sections`, optional" in build_adr_instructions(convention, "house")
    assert "Neutral" not in (await house(files)).markdown
    assert (await house(files, sections={"Neutral": "Keys change."})).markdown.count("### Neutral\n\nKeys change.") == 1


async def test_an_empty_table_of_contents_gets_its_first_line_and_then_its_second():
    files = TWO | {"adr/README.md": "# Records\n\n## Table of Contents:\n\n## Help\n\nAsk.\n"}
    first = await house(files)
    line = f"- [3. {TITLE}]({first.path.removeprefix('adr/')})\n"
    assert first.files["adr/README.md"].decode() == f"# Records\n\n## Table of Contents:\n\n{line}\n## Help\n\nAsk.\n"
    second = await house(files | first.files, title="Use queues")
    assert f"{line}- [4. Use queues](" in second.files["adr/README.md"].decode()


async def test_a_table_of_the_pages_own_contents_is_left_alone():
    result = await house(TWO | {"adr/README.md": "# Records\n\n## Contents\n\n- [Help](#help)\n\n## Help\n"})
    assert "adr/README.md" not in result.files and not result.remarks


@pytest.mark.parametrize(("label", "new"), [("1. Old", f"2. {TITLE}"), ("2025: a plan", TITLE), ("5 queues", TITLE)])
async def test_an_index_that_counts_for_itself_goes_on_counting(label, new):
    index = f"- [First](0001-old-1.md)\n- [{label}](0002-old-2.md)\n"
    result = await house(TWO | {"adr/README.md": index})
    assert result.files["adr/README.md"].decode().startswith(f"{index}- [{new}](")


@pytest.mark.parametrize("relation", ["supersedes", "amends"])
@pytest.mark.parametrize("site", ["", "docs", "docs/manual"])
async def test_the_doc_role_is_only_for_records_that_sphinx_builds(relation, site):
    old = "docs/decisions/0001-old.rst"
    files = {old: "Old\n===\n\nStatus\n------\n\nAccepted\n\nContext\n-------\n\nWhy.\n\nDecision\n--------\n\nSo.\n"}
    if site:
        files |= {f"{site}/conf.py": "", f"{site}/index.rst": "Manual\n======\n"}
    result = await house(files, **{relation: "1"})
    for text in (result.markdown, result.files[old].decode()):
        assert (":doc:`" in text) == (site == "docs")
        assert (".rst>`__" in text) == (site != "docs")
    if relation == "supersedes":
        assert register(files | result.files)[old].status == "superseded"


async def test_a_template_with_no_headings_for_context_and_consequences_gets_none():
    markdown = (await house(BARE, context="Pages are slow.")).markdown
    assert markdown.startswith(f"# {TITLE}\n\nPages are slow.\n\n## Considered Options\n")
    assert "# Consequences" not in markdown and "Redis is one more service to run." in markdown
    assert "Write no heading for them" in build_adr_instructions(await discover_convention(Files(BARE), None), "house")


@pytest.mark.parametrize("context", ["Slow.\n\nApplies to: `shop/**`", "Slow.\n\n### Load\n\nHigh."])
async def test_a_context_that_would_be_read_as_the_header_keeps_its_heading(context):
    assert (await house(BARE, context=context)).markdown.startswith(f"# {TITLE}\n\n## Context\n")


@pytest.mark.parametrize(
    ("markdown", "written"),
    [
        ("So:\n\n```Python\nA = 1\n```", "So:\n\n.. code-block:: python\n\n   A = 1"),
        ("So:\n\n```json\n{a: …}\n```", "So::\n\n   {a: …}"),
        ("So.\n\n```unknown\nA\n```", "So. ::\n\n   A"),
        ("So::\n\n```\nA\n```", "So:\\: ::\n\n   A"),
        ("- So:\n\n  ```\n  A\n  ```", "- So::\n\n     A"),
        ("So:\n\n```\n```\n\nNext.", "So:\n\nNext."),
        ("## So\n\n```\nA\n```", "So\n----\n\n::\n\n   A"),
    ],
)
def test_code_in_restructuredtext_keeps_a_language_that_it_is_valid_in(markdown, written):
    assert MarkupWriter(find_markup(".rst"), "-").convert_text(markdown) == written


def test_wrapping_keeps_a_short_link_on_one_line():
    written = MarkupWriter(find_markup(".md"), "-", 80).convert_text(f"{LINE} in [the report](a.md) of May.")
    assert written == f"{LINE} in\n[the report](a.md) of May."


async def test_a_title_takes_the_newer_form_and_no_mixture_of_two():
    titles = [*(f"Decision Record: Old {word}" for word in "abc"), "4. Newer", "5. Newer", "6. Newest"]
    files = {f"adr/000{number}-a.md": f"# {title}\n{BODY}" for number, title in enumerate(titles, 1)}
    assert (await house(files)).markdown.startswith(f"# 7. {TITLE}\n")


async def test_the_header_has_the_records_capitals_and_bullets_where_the_template_differs():
    files = {
        "adr/template.md": f"# Title\n\n* Status: [proposed | accepted]\n{BODY}",
        "adr/0001-a.md": f"# Queues\n\n- Status: Accepted\n{BODY}\n- One\n",
    }
    assert (await house(files)).markdown.startswith(f"# {TITLE}\n\n- Status: Accepted\n")


@pytest.mark.parametrize(
    "completed",
    [
        "# SHOP-12\n\nWhat does this change?\n\nWe cache.",
        "## Summary and related issue\n\nWe cache.\n\n## Testing\n\nNone.",
        "## Ticket\n\nNone.\n\n## Beschreibung\n\nWe cache.",
        "## Overview\n\n### Ticket\n\nNone.\n\n### Changes\n\nWe cache.",
        "## What should reviewers know?\n\nNothing.\n\n## What changes?\n\nWe cache.",
        "## Description\n\nWe cache.\n\nSee the record.\n\n## Screenshots",
        "We cache.\n\n## Testing\n\n## Checklist\n\nDone:\n- [ ] Tests pass",
    ],
)
def test_the_summary_goes_into_the_part_that_the_model_left_empty(completed):
    filled = completed.replace("We cache.", "")
    assert complete_template(filled, TemplateAnswers(what="We cache.")) == completed


HOOKS = "- id: markdownlint\n  args: [adr]\n- id: gen-api\n  args: [api]\n- id: gen-docs\n  args: [adr]\n"


@pytest.mark.parametrize(
    ("mark", "hooks", "note"),
    [
        ('<!-- adrlog -- Refresh it using "adr-log -i", or via "npm" -->', HOOKS, ": `adr-log -i` adds this record"),
        ("Made so: `adr generate toc > README.md`.", "", ": `adr generate toc > README.md` adds this record"),
        ("<!-- adrlog -->", HOOKS, ": the pre-commit hook `gen-docs` adds this record"),
        ("<!-- adrlog -->", "", ": `adr-log` adds this record"),
        ("<!-- Do not edit. -->", "", ", so it is left to its tool."),
    ],
)
async def test_a_generated_index_stays_and_the_description_names_its_tool(mark, hooks, note):
    index = f"{mark}\n\n- [A](0001-old-1.md)\n- [B](0002-old-2.md)\n"
    result = await house(TWO | {"adr/README.md": index, ".pre-commit-config.yaml": hooks})
    assert list(result.files) == [result.path]
    assert f"**Other files:** `adr/README.md` is generated{note}" in result.description
    assert "Not done" not in result.description


async def test_a_proposal_says_that_the_older_record_waits_and_calls_that_no_fault():
    result = await house(TWO, approved=False, supersedes="1")
    assert list(result.files) == [result.path]
    assert "**Other files:** `adr/0001-old-1.md` stays as it is for now" in result.description
    assert "Not done" not in result.description
