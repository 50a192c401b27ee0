"""A record looks like its neighbours, and comes with its index line and its links."""

import re

import pytest

from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.conventions.naming import build_slug
from bot.documents.conventions.series import has_same_number
from bot.documents.rendering import render_document
from bot.register.listing import find_records, read_records
from bot.register.outline import Outline
from tests.real_records import NAMES, expected, sample_files
from tests.unit.documents.samples import Files, adr, record_of

TITLE = "Cache product pages"
BODY = "\n## Context\n\nc\n\n## Decision\n\nd\n\n## Consequences\n\nq\n"
TWO = {f"adr/000{n}-old-{n}.md": f"# {n}. Old {n}\n\n## Status\n\nAccepted\n{BODY}" for n in (1, 2)}
NEW = "0003-cache-product-pages"


async def house(files, *, approved=True, taken=(), path=None, **changes):
    doc, tree = adr(**{"title": TITLE} | changes), Files(files)
    record = await record_of(doc, tree, approved_by=["Ana"] if approved else [])
    return await render_document(doc, record, tree, None, "house", taken, path)


def register(files):
    data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    records = find_records(sorted(data), data.__getitem__)
    return {entry.path: entry for entry in read_records(records, sorted(data), data.__getitem__)}


STARTS = {
    "asciidoc": f"= 41. {TITLE}\n\nDate: 2025-01-31\n\n== Status\n\nAccepted\n\n== Context\n",
    "buildpacks": f"# Meta\n[meta]: #meta\n- Name: {TITLE}\n- Start Date: 2025-01-31\n- Author(s): Ana\n"
    "- Status: Approved\n- RFC Pull Request: (leave blank)\n",
    "govuk-aws": f"# 40. {TITLE}\n\nDate: 2025-01-31\n\n## Status\n\nAccepted\n\n## Context\n",
    "log4brains": f"# {TITLE}\n\n- Status: accepted\n- Deciders: Ben, Ana\n- Date: 2025-01-31\n\n## Context and",
    "madr": f"---\nparent: Decisions\nnav_order: 19\n---\n\n# {TITLE}\n\n## Context and Problem Statement\n",
    "nats": f"# {TITLE}\n\n| Metadata | Value      |\n|----------|------------|\n| Date     | 2025-01-31 |\n"
    "| Author   | Ana        |\n| Status   | Approved   |\n",
    "opendatahub": f"# Open Data Hub - {TITLE}\n\n|                |            |\n| -------------- | ---------- |\n",
    "openedx": f".. _ADR-19:\n\n19. {TITLE}\n{'#' * 23}\n\nStatus\n******\n\n**Accepted**\n\nContext\n*******\n",
}


@pytest.mark.parametrize("name", NAMES)
async def test_a_record_for_a_real_folder(name):
    files, facts = sample_files(name), expected(name)
    result = await house(files)
    assert re.match(facts["next_name"], result.path)
    assert result.markdown.startswith(STARTS[name])
    assert list(result.files) == list(filter(None, [result.path, facts["index"]]))

    known = "".join(data.decode() for data in files.values())
    outline = Outline(result.markdown, result.path)
    added = {section.name for section in outline.sections if section.name not in known}
    assert added <= {"A CDN", "Alternatives considered", "Consequences", "Benefits", "Open questions"}
    assert "Who is on call" in result.markdown and "/blob/" not in result.markdown and "#L41" in result.description
    assert "Cy disagreed: Search is slower." in result.markdown and "Not discussed" not in result.markdown
    for words in ("A second request runs no query", "Which reads should get faster"):
        assert words in result.description and words not in result.markdown
    assert await house(files | result.files) == result, "once merged, it is not written a second time"


@pytest.mark.parametrize("name", NAMES)
async def test_the_register_reads_back_what_was_written(name):
    files = sample_files(name)
    first, second, third = [path for path, entry in register(files).items() if entry.status != "superseded"][:3]
    proposal = await house(files, approved=False, supersedes=[first, second])
    after = register(files | proposal.files)
    assert after[proposal.path].status == "proposed" and after[first].status != "superseded"

    result = await house(files, supersedes=[first, second], amends=third, revisit="On 2027-03-01")
    after = register(files | result.files)
    new = after[result.path]
    assert (new.title, new.in_force, new.deciders, str(new.revisit_on)) == (TITLE, True, ("Ben", "Ana"), "2027-03-01")
    assert (set(new.supersedes), new.amends) == ({first, second}, (third,))
    assert "shop/catalog/views.py" in new.cites
    alone = register({path: data for path, data in (files | result.files).items() if path != result.path})
    assert alone[first].status == alone[second].status == "superseded" != alone[third].status
    assert result.path.rpartition("/")[2].partition(".")[0] in result.files[third].decode()


async def test_the_model_fills_the_templates_sections_and_picks_a_category():
    files = sample_files("opendatahub")
    told = build_adr_instructions(await discover_convention(Files(files), None), "house")
    for words in (
        "ODH-ADR-0008-SLUG.md",
        "model-serving, operator",
        "about 647 words",
        "“Goals”: `sections`, required",
    ):
        assert words in told
    result = await house(files, category="operator", sections={"Goals": "- Fast pages", "Scope": "The | shop"})
    assert result.path.endswith("/operator/ODH-ADR-Operator-0015-cache-product-pages.md")
    assert "## Goals\n\n* Fast pages\n" in result.markdown and "| The \\| shop " in result.markdown
    assert "“Non-Goals”" in result.faults[0] and "## Risks" not in result.markdown


async def test_a_template_with_no_heading_named_decision():
    template = "- Name: (yours)\n\n## Motivation\n\n## Explanation\n\n## Prior art\n\nOptional.\n"
    result = await house({"adr/template.md": template})
    headings = [section.name for section in Outline(result.markdown).sections if section.level == 2]
    assert headings == ["Motivation", "Explanation", "Open questions"]
    assert result.markdown.startswith(f"- Name: {TITLE}\n") and "## Explanation\n\nWe will cache" in result.markdown


async def test_a_section_that_the_repository_lacks_is_not_lost():
    assert "\n## Cost\n\nNone.\n" in (await house(TWO, sections={"Cost": "None."})).markdown


async def test_a_summary_that_the_repository_lacks_comes_first():
    result = await house(TWO, sections={"Abstract": "We cache.", "Cost": "None."})
    headings = [section.name for section in Outline(result.markdown).sections if section.level == 2]
    assert headings[:5] == ["Status", "Abstract", "Context", "Decision", "Cost"]


@pytest.mark.parametrize(
    "sections",
    [
        {"Positive": "Fast.", "Negative": "Stale.", "Neutral": "Keys."},
        {"Consequences": "### Positive\n\nFast.\n\n### Negative\n\nStale.\n\n### Neutral\n\nKeys."},
        {"Positive": "Fast.", "Negative": "Stale.\n\n### Neutral\n\nKeys."},
    ],
)
async def test_the_sides_of_the_consequences_stand_level_however_the_model_nests_them(sections):
    sided = {path: text.replace("\nq\n", "\n### Positive\n\np\n\n### Negative\n\nn\n") for path, text in TWO.items()}
    result = await house(sided, sections=sections, consequences=[])
    level = "\n## Consequences\n\n### Positive\n\nFast.\n\n### Negative\n\nStale.\n\n### Neutral\n\nKeys.\n"
    assert level in result.markdown
    assert not result.faults


async def test_the_sides_of_an_alternative_do_not_become_consequences():
    sided = {path: text.replace("\nq\n", "\n### Positive\n\np\n\n### Negative\n\nn\n") for path, text in TWO.items()}
    alternative = "### A CDN\n\n#### Positive\n\nNear.\n\n#### Negative\n\nCostly."
    result = await house(sided, sections={"Alternatives": alternative, "Positive": "Fast.", "Negative": "Stale."})
    assert alternative in result.markdown
    assert "\n### Positive\n\nFast.\n\n### Negative\n\nStale.\n" in result.markdown


@pytest.mark.parametrize(("usual", "passes", "fails"), [(20, 850, 1_000), (800, 1_450, 1_650)])
async def test_a_draft_goes_back_only_past_a_thousand_words_and_twice_the_median(usual, passes, fails):
    files = {path: text + "word " * usual for path, text in TWO.items()}
    assert not (await house(files, decision="word " * passes)).faults
    result = await house(files, decision="word " * fails)
    assert "and may have" in result.faults[0] and "its neighbours about" in result.remarks[0]


async def test_headings_and_status_keep_their_language():
    old = (
        "# ADR-{0}: Alt\n\n## Status\n\nAkzeptiert\n\n## Kontext\n\nk\n\n## Entscheidung\n\ne\n\n## Konsequenzen\n\nk\n"
    )
    result = await house({f"adr/00{n}_alte_wahl.md": old.format(f"00{n}") for n in (1, 2)}, approved=False)
    assert result.path == "adr/003_cache_product_pages.md"
    assert result.markdown.startswith(f"# ADR-003: {TITLE}\n\n## Status\n\nVorgeschlagen\n\n## Kontext\n")


async def test_records_with_no_numbers():
    result = await house({"docs/adr/use-postgres.md": f"# Use Postgres\n\nStatus: Accepted\n{BODY}"})
    assert (result.path, result.heading) == ("docs/adr/cache-product-pages.md", f"ADR: {TITLE}")


async def test_numbers_taken_elsewhere_and_a_path_that_is_given():
    assert (await house(TWO, taken=["adr/0003-x.md", "other/0009-x.md"])).path == "adr/0004-cache-product-pages.md"
    moved = await house(TWO, path="adr/0021-renamed.md")
    assert (moved.path, moved.markdown.split("\n")[0]) == ("adr/0021-renamed.md", f"# 21. {TITLE}")
    assert has_same_number("adr/0003-a.md", "adr/0003-b.rst") and not has_same_number("adr/0003-a.md", "adr/0003-a.md")
    assert not any(
        has_same_number(*pair)
        for pair in [
            ("a/0003-a.md", "b/0003-b.md"),
            ("a/20240101-a.md", "a/20240101-b.md"),
            ("a/0000-a.md", "a/0000-b.md"),
        ]
    )


@pytest.mark.parametrize(
    ("page", "old", "new"),
    [
        ("adr/README.md", "* [{0}. Old {0}](000{0}-old-{0}.md)", f"* [3. {TITLE}]({NEW}.md)"),
        ("adr/README.md", "- [ADR-000{0}](./000{0}-old-{0}.md) - Old", f"- [ADR-0003](./{NEW}.md) - {TITLE}"),
        ("adr/README.md", "- ADR {0}: [Old](000{0}-old-{0}.md) (rejected)", f"- ADR 3: [{TITLE}]({NEW}.md) (accepted)"),
        ("README.md", "{0}. [Old](adr/000{0}-old-{0}.md): why so", f"3. [{TITLE}](adr/{NEW}.md)"),
        (
            "adr/index.md",
            "| [00{0}](000{0}-old-{0}.md) | Old | Proposed | 01.02.2020 | Zed |",
            f"| [003]({NEW}.md) | {TITLE} | Accepted | 31.01.2025 | |",
        ),
        ("adr/index.rst", "   Old <000{0}-old-{0}>", f"   {TITLE} <{NEW}>"),
        ("adr/index.rst", "- :doc:`Old <000{0}-old-{0}>`", f"- :doc:`{TITLE} <{NEW}>`"),
        ("adr/index.adoc", "* xref:000{0}-old-{0}.md[Old]", f"* xref:{NEW}.md[{TITLE}]"),
        ("mkdocs.yml", "  - '{0}: Old': adr/000{0}-old-{0}.md", f'  - "3: {TITLE}": adr/{NEW}.md'),
    ],
)
async def test_an_index_gets_a_line_in_its_own_form(page, old, new):
    def index(*lines):
        return "\ufeffCafé\r\n\r\n" + "".join(f"{line}\r\n" for line in lines) + "\r\nThe end"

    result = await house(TWO | {page: index(old.format(1), old.format(2))})
    assert result.files[page].decode() == index(old.format(1), old.format(2), new)
    newest_first = await house(TWO | {page: index(old.format(2), old.format(1))})
    assert newest_first.files[page].decode() == index(new, old.format(2), old.format(1))


async def test_an_index_by_status():
    page = "## Accepted\n\n- [A](0001-old-1.md)\n\n## Rejected\n\n- [B](0002-old-2.md)\n"
    files = TWO | {"adr/README.md": page}
    assert f"(0001-old-1.md)\n- [{TITLE}]" in (await house(files)).files["adr/README.md"].decode()
    assert "could not tell where" in (await house(files, approved=False)).remarks[0]
    table = "| ADR | Status |\n|-|-|\n| [A](0001-old-1.md) | Accepted |\n| [B](0002-old-2.md) | Accepted |"
    rows = (await house(TWO | {"adr/README.md": table}, supersedes="1")).files["adr/README.md"].decode().splitlines()
    assert [row.split("|")[2].strip() for row in rows[2:]] == ["Superseded", "Accepted", "Accepted"]


@pytest.mark.parametrize(
    ("more", "remark"),
    [
        ({"adr/README.md": "<!-- adrlog -->\n- [A](0001-old-1.md)\n- [B](0002-old-2.md)\n"}, "is generated"),
        ({"adr/README.md": "We chose [this](0001-old-1.md), and\nthen [that](0002-old-2.md).\n"}, "Add it by hand"),
        ({"adr/template.md": bytes(range(256))}, "`adr/template.md` has no sections"),
        ({"adr/0001-old-1.md": bytes(range(256)) * 4}, "was not marked as superseded: it is not text"),
    ],
)
async def test_what_cannot_be_understood_is_left_alone_and_said(more, remark):
    result = await house(TWO | more, supersedes="1")
    assert not set(more) & set(result.files) and remark in " ".join(result.remarks + result.left_to_tools)
    assert result.markdown.startswith(f"# 3. {TITLE}\n")


@pytest.mark.parametrize(
    ("title", "limit", "slug"),
    [
        ("Warn on old events for one release before removal", 45, "warn-on-old-events-for-one-release"),
        ("Warn on deprecated events for one named release", 40, "warn-on-deprecated-events"),
        ("Make every deploy job assume the administrator role", 35, "make-every-deploy-job-assume"),
        ("Let people opt in", 60, "let-people-opt-in"),
        ("x" * 70, 60, "x" * 60),
    ],
)
def test_a_slug_that_is_cut_ends_on_a_whole_phrase(title, limit, slug):
    assert build_slug(title, limit) == slug


async def test_the_model_is_told_where_fields_with_no_section_go_and_of_no_needless_conversion():
    record = "# 1. Use X\n\n## Status\n\nAccepted\n\n## Context\n\nA.\n\n## Decision\n\nB.\n\n## Consequences\n\nC.\n"
    told = build_adr_instructions(await discover_convention(Files({"docs/adr/0001-use-x.md": record}), None), "house")
    assert "`rejected_alternatives`: The neighbours have no heading" in told and "`consequences`: The" not in told
    assert "converts" not in told


async def test_alternatives_that_the_context_lists_are_not_repeated_and_are_marked_there():
    context = "Pages are slow. We could use:\n\n- the **CDN**, which cannot show a signed-in user's prices."
    text = (await house(TWO, context=context)).markdown
    assert "Alternatives considered" not in text and "signed-in customer" not in text
    assert text.index("cannot show") < text.index("The case against “A CDN” is analysis") < text.index("## Decision")

    others = [{"option": "A CDN", "reason": "Users' prices vary."}, {"option": "Page", "reason": "It hides products."}]
    decision = "We will cache in Redis."
    text = (await house(TWO, context=context, decision=decision, rejected_alternatives=others)).markdown
    assert "### Alternatives considered\n\n- **Page.** It hides products.\n\nThe case against" in text
    assert "prices vary" not in text and text.count("is analysis") == 1


async def test_an_alternative_is_known_by_its_words_in_any_order():
    context = "Pages are slow. We could keep them in git, but pages are painful to manage there."
    others = [{"option": "Pages in git", "reason": "They are painful to manage.", "said": "painful to manage"}]
    assert "Alternatives considered" not in (await house(TWO, context=context, rejected_alternatives=others)).markdown


async def test_a_reason_that_is_spread_over_sections_is_not_repeated():
    reason = "It may well be better, but nobody has tried one. Redis is already running."
    others = [{"option": "A CDN", "reason": reason, "said": reason}]
    for changes in (
        {"sections": {"Alternatives": "A CDN may well be better, but nobody has tried one."}},
        {"context": "A CDN may well be better, but nobody has tried one."},
    ):
        result = await house(TWO, decision="Redis is already running.", rejected_alternatives=others, **changes)
        assert result.markdown.count("already running") == 1


async def test_a_chosen_option_that_the_model_set_in_bold_is_not_named_twice():
    result = await house(sample_files("madr"), decision='**Chosen option: "Redis"**, because we run it.')
    assert result.markdown.count("Chosen option") == 1


SIGNED_IN = "Pages show prices for the signed-in customer."


@pytest.mark.parametrize(
    ("context", "reason"),
    [
        ("Our images already come from a CDN.", SIGNED_IN),
        ("Pages are slow, and the CDN serves only images.", "Too slow."),
        (f"A CDN will not do. {SIGNED_IN}", f"{SIGNED_IN} Legal forbids another vendor."),
    ],
)
async def test_an_alternative_that_is_mentioned_without_its_whole_reason_is_listed(context, reason):
    others = [{"option": "A CDN", "reason": reason, "said": reason}]
    text = (await house(TWO, context=context, rejected_alternatives=others)).markdown
    assert f"### Alternatives considered\n\n- **A CDN.** {reason}\n" in text


@pytest.mark.parametrize("heading", ["Considered Options", "Alternatives"])
@pytest.mark.parametrize("is_usual", [True, False])
async def test_the_teams_reason_is_added_to_a_comparison_that_lacks_it(heading, is_usual):
    files = TWO
    if is_usual:
        files = {path: text.replace("## Decision", f"## {heading}\n\no\n\n## Decision") for path, text in TWO.items()}
    others = [{"option": "A CDN", "reason": SIGNED_IN, "said": SIGNED_IN}]
    text = (await house(files, sections={heading: "- Redis\n- A CDN"}, rejected_alternatives=others)).markdown
    assert text.count(SIGNED_IN) == 1 and text.index(heading) < text.index(SIGNED_IN)

    reworded = {heading: "- Redis\n- An edge cache, which cannot hold each customer's own prices."}
    assert SIGNED_IN not in (await house(files, sections=reworded, rejected_alternatives=others)).markdown


async def test_the_index_follows_a_merged_proposal_that_is_accepted_and_keeps_a_persons_status():
    rows = "".join(f"| [Old {n}](000{n}-old-{n}.md) | Accepted |\n" for n in (1, 2))
    files = TWO | {"adr/README.md": f"| Title | Status |\n|---|---|\n{rows}"}
    proposal = await house(files, approved=False)
    merged = files | proposal.files
    assert merged["adr/README.md"].endswith(b"| Proposed |\n")
    assert (await house(merged, path=proposal.path)).files["adr/README.md"].endswith(b"| Accepted |\n")

    merged["adr/README.md"] = merged["adr/README.md"].replace(b"Proposed", b"Deprecated")
    assert (await house(merged, path=proposal.path)).files["adr/README.md"] == merged["adr/README.md"]


async def test_a_heading_that_starts_with_a_bracket_is_not_escaped_in_restructuredtext():
    headings = ("Context", "Decision", "(Rejected) Alternatives")
    old = "Old\n===\n" + "".join(f"\n{name}\n{'-' * len(name)}\n\nText.\n" for name in headings)
    result = await house({"adr/0001-old.rst": old})
    assert "\n\n(Rejected) Alternatives\n-----------------------\n" in result.markdown


@pytest.mark.parametrize(("ahead", "position"), [(0, 3), (1, 4)])
async def test_a_position_in_a_sites_menu_comes_after_the_neighbours(ahead, position):
    files = {
        path: f"---\nsidebar_position: {number + ahead}\n---\n\n{text}"
        for number, (path, text) in enumerate(TWO.items(), 1)
    }
    assert (await house(files)).markdown.startswith(f"---\nsidebar_position: {position}\n---\n")


@pytest.mark.parametrize(
    "field, day", [("Date", "2024-05-17"), ("Created", "2025-01-31"), ("Last updated", "2025-01-31")]
)
async def test_the_day_of_an_older_decision_is_not_given_as_that_of_the_file(field, day):
    files = {path: text.replace("## Status", f"{field}: 2020-01-01\n\n## Status") for path, text in TWO.items()}
    assert f"{field}: {day}\n" in (await house(files, decided_on="2024-05-17")).markdown


@pytest.mark.parametrize("field, name", [("Author", "Eve"), ("Owner", "Ana")])
async def test_only_a_field_whose_names_are_checked_takes_them_from_the_model(field, name):
    files = {path: text.replace("## Status", f"{field}: Ben\n\n## Status") for path, text in TWO.items()}
    assert f"{field}: {name}\n" in (await house(files, sections={field: "Eve"})).markdown


async def test_a_closing_copyright_stays_below_the_sections_that_are_added():
    files = {path: f"{text}\n## Copyright\n\nPublic domain.\n" for path, text in TWO.items()}
    written = (await house(files, sections={"Copyright": "Public domain."}, open_questions=["Who pays?"])).markdown
    assert written.endswith("- Who pays?\n\n## Copyright\n\nPublic domain.\n")
