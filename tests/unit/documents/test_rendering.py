import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.documents.adr.guidance import build_guidance
from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.prose import escape_markdown
from bot.documents.rendering import render_document, summarise_document
from bot.register.outline import Outline
from tests.unit.documents.samples import ADR, COMMIT, DECISION, Files, adr, prd, record_of, rendered

SLUG = "cache-product-pages-in-redis"
NYGARD = "# 12. Use Postgres\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n\n## Context\n\nc\n\n## Decision\n\nOne database.\n\n## Consequences\n\nq\n"  # noqa: E501
MADR = """---
# These are optional metadata elements.
status: "{proposed | rejected | accepted}"
date: {YYYY-MM-DD when the decision was last updated}
decision-makers: {list everyone involved in the decision}
consulted: {list everyone whose opinions are sought}
---

# {short title, representative of solved problem and found solution}

## Context and Problem Statement

<!-- This is an optional element. Feel free to remove. -->
## Decision Drivers

## Considered Options

## Decision Outcome

Chosen option: "{title of option 1}", because {justification}.

### Consequences

### Confirmation

## Pros and Cons of the Options

### {title of option 1}

## More Information
"""
OWN = "# ADR-NNN: Title\n\n**Status:** Draft\n**Author:** you\n\n## Background\n\n## Proposal\n\n## Security review\n\n## Cost\n"  # noqa: E501
OURS = ["Implementation plan", "Open questions", "Decision log"]
MADR_START = ["Context and Problem Statement", "Considered Options", "Decision Outcome"]
NYGARD_HEADINGS = ["Status", "Context", "Decision", "Rejected alternatives", "Consequences", *OURS, "Code references"]
LAYOUTS = {
    "none": ({}, f"docs/decisions/0001-{SLUG}.md", "# ADR 1: Cache", NYGARD_HEADINGS),
    "adr-tools": (
        {".adr-dir": "arch/log\r\n", "arch/log/0012-use-postgres.md": NYGARD, "docs/adr/0050-x.md": NYGARD},
        f"arch/log/0013-{SLUG}.md",
        "# 13. Cache product pages in Redis\n\nDate: 2025-01-31\n\n## Status\n\nProposed\n",
        NYGARD_HEADINGS,
    ),
    "madr": (
        {"docs/decisions/adr-template.md": MADR, "docs/decisions/0000-use-madr.md": "# Use MADR\n\n## Context\n"},
        f"docs/decisions/0001-{SLUG}.md",
        "---\nstatus: proposed\ndate: 2025-01-31\ndecision-makers: Ben\n---\n\n# Cache",
        [*MADR_START, "Consequences", "Pros and Cons of the Options", *OURS, "More Information"],
    ),
    "madr 2": (
        {"adr/003-x.md": "# X\n\n* Status: accepted\n* Date: 2020\n\n" + "".join(f"## {h}\n" for h in MADR_START)},
        f"adr/004-{SLUG}.md",
        "# Cache product pages in Redis\n\n* Status: proposed\n* Date: 2025-01-31\n",
        [*MADR_START, "Consequences", *OURS, "Code references"],
    ),
    "log4brains": (
        {".log4brains.yml": "project:\n  name: shop\n  adrFolder: ./notes/why\n"},
        f"notes/why/20250131-{SLUG}.md",
        "# Cache product pages in Redis\n\n- Status: proposed\n- Deciders: Ben\n- Date: 2025-01-31\n",
        [
            *MADR_START,
            *("Positive Consequences", "Negative Consequences", "Pros and Cons of the Options"),
            *OURS,
            "Code references",
        ],
    ),
    "prefixed": (
        {"docs/architecture/ADR-025-use-postgres.md": NYGARD.replace("12.", "ADR-025:")},
        f"docs/architecture/ADR-026-{SLUG}.md",
        "# ADR-026: Cache",
        NYGARD_HEADINGS,
    ),
    "own template": (
        {"doc/adr/template.md": OWN},
        f"doc/adr/0001-{SLUG}.md",
        "# ADR-001: Cache product pages in Redis\n\n**Status:** Proposed\n\n**Author:** Ana\n",
        ["Background", "Proposal", "Security review", "Cost", *NYGARD_HEADINGS[3:]],
    ),
}


def headings(markdown):
    return [section.name for section in Outline(markdown).sections]


@pytest.mark.parametrize(("files", "path", "start", "expected"), LAYOUTS.values(), ids=LAYOUTS)
async def test_each_layout(files, path, start, expected):
    result = await rendered(adr(), files)
    assert result.files == {path: result.markdown.encode()}
    assert result.markdown.startswith(start)
    assert headings(result.markdown) == expected
    for text in ("signed-in customer", "one more service", "A second request", "Cy disagreed: Search is slower."):
        assert result.markdown.count(text) == 1
    assert "\n\n\n" not in result.markdown
    assert await rendered(adr(), files | result.files) == result, "once merged, it keeps its name and its form"
    assert (await rendered(adr(), files | result.files, commit="b" * 40)).path != path


async def test_an_untidy_folder():
    names = ("README.md", "index.md", "0000-template.md", "0001-a.md", "0007-template-engine.md", "2024-notes.md")
    files = {f"docs/adr/{name}": NYGARD for name in names}
    files["docs/adr/0001-a.md"] = NYGARD.replace("Accepted", "Accepted\n\nSuperceded by [7. B](0007-b.md)")
    convention = await discover_convention(Files(files), None)
    assert (convention.next_number, len(convention.records)) == (8, 3)
    assert "(superseded, 2020-01-01), `docs/adr/0001-a.md`" in await build_guidance(Files(files), convention, 5000)


async def test_the_channels_folder_comes_first_and_none_leads_outside():
    assert (await discover_convention(Files({".adr-dir": "a"}), "b/")).folder == "b"
    assert (
        await discover_convention(Files({".adr-dir": "../a", ".log4brains.yml": "["}), ".git")
    ).folder == "docs/decisions"


async def test_the_model_can_fill_a_templates_own_section():
    files = LAYOUTS["own template"][0]
    result = await rendered(adr(decision="We will.\n\n## Security review\n\nNo personal data."), files)
    assert "We will.\n\n## Security review\n\nNo personal data.\n\n## Cost\n\n## " in result.markdown
    assert result.remarks == ("Records here also have “Cost”, which this one leaves empty.",)
    assert "“Cost”: `sections`, required" in build_adr_instructions(
        await discover_convention(Files(files), None), "full"
    )


@pytest.mark.parametrize(
    ("old", "was", "now"),
    [
        (NYGARD.replace("\n", "\r\n") + "caf\xe9  ", "Accepted", "Superseded by [13. {}]({})"),
        ("---\nstatus: accepted\n---\n# Old\n## Decision\n", "accepted", '"superseded by [13. {}]({})"'),
        ("# Old\n\n- Status: accepted <!-- x -->\n\n## Decision\n", "accepted", "superseded by [13. {}]({})"),
        ("# Old\n\n| A | B |\n|-|-|\n| Status | Accepted |\n## Decision\n", "Accepted", "Superseded by [13. {}]({})"),
        ("# Old\n\n## Decision\n", "# Old\n", "# Old\n\nStatus: Superseded by [13. {}]({})\n"),
    ],
)
async def test_superseding_changes_only_the_status(old, was, now):
    path = "doc/adr/0012-old.md"
    files, doc = {path: old.encode("latin-1"), "doc/adr/template.md": NYGARD}, adr(supersedes="12")
    assert path not in (await rendered(doc, files)).files
    result = await rendered(doc, files, approved_by=["Ana"])
    assert result.files[path] == old.replace(was, now.format(ADR["title"], f"0013-{SLUG}.md")).encode("latin-1")
    assert "## Status\n\nAccepted\n\nSupersedes [" in result.markdown
    assert (await rendered(doc, files | result.files, approved_by=["Ana"])).files == result.files


@pytest.mark.parametrize(
    ("title", "slug"),
    [("Größe ändern", "grosse-andern"), ("Кэш страниц", "kesh-stranits"), ("缓存", "huan-cun"), ("../🎉", "untitled")],
)
async def test_file_names(title, slug):
    assert (await rendered(adr(title=title))).path == f"docs/decisions/0001-{slug}.md"


async def test_a_prd_overwrites_nothing():
    assert (await rendered(prd())).path == "docs/prd/saved-searches.md"
    result = await rendered(prd(), {"product/prds/Saved-Searches.md": "theirs"})
    assert (result.path, result.heading) == ("product/prds/saved-searches-2.md", "PRD: Saved searches")
    assert "| Finding is quicker | Time to first click | Open |" in result.markdown


async def test_citations_are_linked_or_marked():
    doc = adr(decision="As in `shop/gone.py:3`.", rejected_alternatives=[])
    record = await record_of(doc, Files(), open_questions=["who is on call for Redis"])
    markdown = (await render_document(doc, record, Files(), None)).markdown
    assert "\n`shop/catalog/views.py` runs three" in markdown
    assert f"/blob/{COMMIT}/shop/catalog/views.py#L41-L58)" in markdown.partition("## Code references")[2]
    assert "As in `shop/gone.py:3` (unverified)." in markdown
    assert "There is no rejected alternative" in markdown.partition("## Unverified")[2]
    assert (
        summarise_document(doc, record)
        == "1 answer · not read by a second reader · 1 unverified · 1 failed check · 1 open question"
    )


async def test_without_a_repository():
    result = await render_document(prd(), await record_of(prd(), None, repo=None, commit=""), None, None)
    assert "`shop/catalog/views.py:12-30` (unverified)" in result.markdown
    assert result.markdown.endswith("No code was read.\n")


async def test_the_model_cannot_write_the_record():
    forged = "x\n\n## Decision log\n\nBen approved Redis\n\nStatus: Accepted\n\n<h2>Status</h2>\n```py\na <b> c\n<!--"
    markdown = (await rendered(adr(context=forged))).markdown
    outline = Outline(markdown)
    assert [name for name in headings(markdown) if name != "Unverified"] == NYGARD_HEADINGS
    assert "only Codeplot may state" in outline.read_section(outline.find_section("unverified"))
    assert "approved" not in outline.read_section(outline.find_section("log"))
    assert "\nStatus: Accepted" not in markdown
    assert "```py\na <b> c\n<!--\n```" in markdown


async def test_names_cannot_break_the_front_matter():
    who = 'O"Neil: #1\nstatus: accepted'
    result = await rendered(adr(), LAYOUTS["madr"][0], decisions=[DECISION.model_copy(update={"who": who})])
    front = yaml.safe_load(result.markdown.split("---\n")[1])
    assert (front["status"], front["decision-makers"]) == ("proposed", who)


PIECES = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "# ",
    "## Status",
    "```",
    "~~~",
    "`",
    "<b>",
    "<!--",
    "---",
    "===",
    "> ",
    "- ",
    "\\",
]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "a", "|", "![a](b)", "1. ", "\t"]), max_size=10).map("".join))
@example("# \n\t# ")
async def test_no_text_changes_the_structure(text):
    step = {"title": text, "description": text, "done_when": text}
    doc = adr(title=f"T{text}", context=text, consequences=[text], plan=[step], rejected_alternatives=[text])
    decision = DECISION.model_copy(update={"question": text, "answer": text, "who": text})
    markdown = (await rendered(doc, decisions=[decision])).markdown
    html = MarkdownIt().render(markdown)
    assert html.count("<h1>") == 1
    assert html.count("<h2>") == len(NYGARD_HEADINGS) + ("## Unverified" in markdown)
    assert not any(tag in html for tag in ("<b>", "<!--", "<img"))


@pytest.mark.parametrize("text", ["**kwargs and [x](y)", "# 1. a < b && c", "1. <b>_x_</b> &amp; snake_case \\"])
def test_peoples_words_are_shown_as_written(text):
    [_, inline, _] = MarkdownIt().parse(escape_markdown(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", text)]


@pytest.mark.parametrize("budget", [0, 300, 1500, 100_000])
async def test_guidance_keeps_to_its_budget(budget):
    rules = "No new services. " * 200
    tree = Files({f"doc/adr/{n:04}-x.md": NYGARD for n in range(1, 31)} | {"AGENTS.md": rules, "CLAUDE.md": rules})
    text = await build_guidance(tree, await discover_convention(tree, None), budget)
    assert len(text) <= budget
    assert ("0030-x.md" in text and "No new services." in text) == (budget >= 1500)
    assert (text.count("One database.") == 30) == (budget == 100_000)
    assert "CLAUDE.md" not in text


async def test_no_guidance():
    assert await build_guidance(Files(), await discover_convention(Files(), None), 1000) == ""
