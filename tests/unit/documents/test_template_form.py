"""What a template and its records share, such as task lists and licence notices, is kept in a new record."""

import pytest

from bot.documents.checks import check_document
from bot.register.outline import Outline
from tests.unit.documents.samples import Files, adr
from tests.unit.documents.test_house_style import BODY, TWO, house, register

TEMPLATE = "adr/0000-template.md"
NOTICE = "<!--\nCopyright 2024 The Shop Authors\n\nSPDX-License-Identifier: MIT\n-->\n\n"
FRONT = "---\ntitle: old-idea\nauthors:\n  - bo\nreviewers:\n  - cy\nstatus: accepted\n---\n\n"


def build_records(top, ending="md", body=BODY):
    return {f"adr/000{n}-old-{n}.{ending}": top + body for n in (1, 2, 3)}


async def test_a_task_list_keeps_its_boxes_and_other_brackets_stay_text():
    tasks = "- [x] `redis` is chosen\n- [ ] Load is measured\n  - [X] on [staging]\n- [y] is no box\n\n[x] nor this"
    text = (await house(TWO, sections=[{"name": "Checks", "text": tasks}])).markdown
    assert "- [x] `redis` is chosen\n- [ ] Load is measured\n  - [X] on \\[staging\\]\n" in text
    assert "- \\[y\\] is no box\n\n\\[x\\] nor this" in text


async def test_a_licence_notice_and_the_front_matter_below_it_are_read_and_written():
    files = build_records(f"{NOTICE}{FRONT}# Old idea\n")
    result = await house(files)
    front = '---\ntitle: cache-product-pages\nauthors:\n  - "Ana"\nreviewers: []\nstatus: accepted\n---\n\n'
    assert result.markdown.startswith(f"{NOTICE}{front}# Cache product pages\n")
    assert not result.remarks
    entry = register(files | result.files)[result.path]
    assert (entry.title, entry.status_text) == ("Cache product pages", "Accepted")


async def test_a_record_with_a_notice_is_superseded_in_its_front_matter():
    result = await house(build_records(f"{NOTICE}{FRONT}# Old idea\n"), supersedes="1")
    old = result.files["adr/0001-old-1.md"].decode()
    assert old.startswith(f"{NOTICE}---\n")
    assert "superseded" in old.split("---")[1]


def test_rules_below_a_comment_are_not_front_matter():
    assert Outline(f"{NOTICE}---\n\n# Old idea\n\n---\n{BODY}").name == "Old idea"


@pytest.mark.parametrize(
    ("ending", "top", "title", "body"),
    [
        ("md", f"---\nstatus: accepted\n---\n\n{NOTICE}", "# Old\n", BODY),
        ("adoc", "// Copyright The Shop\n// All rights reserved.\n\n", "= Old\n", BODY.replace("##", "==")),
        ("rst", ".. SPDX-License-Identifier: MIT\n\n", "Old\n===\n", "\nContext\n-------\n\nc\n\nDecision\n--------\n"),
    ],
)
async def test_a_notice_keeps_its_place_in_each_markup(ending, top, title, body):
    assert (await house(build_records(top + title, ending, body))).markdown.startswith(top)


async def test_instructions_and_one_authors_notice_are_not_copied():
    files = build_records(f"{NOTICE}<!-- Fill in each section. -->\n# Old\n")
    assert (await house(files)).markdown.startswith(f"{NOTICE}# Cache")
    files = build_records("# Old\n") | {"adr/0004-new.md": f"{NOTICE}# New\n{BODY}"}
    assert (await house(files)).markdown.startswith("# Cache")


async def test_drawbacks_stand_for_the_consequences():
    files = {TEMPLATE: "# Title\n" + BODY.replace("Consequences", "Drawbacks")}
    written = adr(consequences=[], sections=[{"name": "Drawbacks", "text": "Redis is one more service to run."}])
    assert not [each for each in (await check_document(written, Files(files))).problems if "`consequences`" in each]
    problems = (await check_document(adr(consequences=[]), Files(files))).problems
    assert [each for each in problems if "`consequences`" in each]


@pytest.mark.parametrize(
    ("old", "new"), [("`old_idea`", "`page_cache`"), ("old-idea", "page-cache"), ("Old idea", "Cache product pages")]
)
async def test_a_feature_name_is_an_identifier_where_the_neighbours_have_one(old, new):
    files = build_records(f"# Old idea\n\n- Feature Name: {old}\n- RFC PR: shop#12\n")
    result = await house(files, slug="page cache", sections=[{"name": "Consequences", "text": "Fewer queries."}])
    assert f"- Feature Name: {new}\n- RFC PR: To be added\n" in result.markdown
    assert not result.faults


@pytest.mark.parametrize(
    ("more", "is_listed"), [(" A CDN loses, as pages show a signed-in customer's prices.", False), ("", True)]
)
async def test_an_optional_comparison_does_not_repeat_the_decision(more, is_listed):
    files = {TEMPLATE: f"# Title\n{BODY}\n## Pros and Cons of the Options <!-- optional -->\n\np\n"}
    text = (await house(files, decision=f"We will cache pages in Redis.{more}")).markdown
    assert ("Pros and Cons" in text) == is_listed
    assert text.count("signed-in") == 1


@pytest.mark.parametrize(("numbers", "following"), [("0008 0009 00011", "0012"), ("009 0010 0011", "0012")])
async def test_one_name_with_a_zero_too_many_does_not_set_the_width(numbers, following):
    files = {f"adr/{number}-old.md": f"# Old\n{BODY}" for number in numbers.split()}
    assert (await house(files)).path == f"adr/{following}-cache-product-pages.md"


async def test_an_approved_proposal_is_implementable_and_not_yet_implemented():
    files = {TEMPLATE: f"{NOTICE}---\nstatus: provisional|implemented|implementable\n---\n\n# Title\n{BODY}"}
    assert "\nstatus: implementable\n" in (await house(files)).markdown
