"""Monorepos, and the less usual ways in which teams keep and mark their records."""

import tomllib

import pytest
import yaml

from bot.documents.adr.guidance import build_guidance
from bot.documents.adr.status import mark_superseded
from bot.documents.checks import check_document
from bot.documents.conventions.finding import discover_convention
from bot.register.outline import Outline
from bot.register.status import read_status_text
from bot.repository.repo import Repo
from tests.unit.documents.samples import Files, adr, prd, rendered

SLUG = "cache-product-pages-in-redis"
BODY = "\n## Context\n\nc\n\n## Decision\n\nd\n"
OLD = f"# 4. Old\n\n## Status\n\nAccepted\n{BODY}"
PACKAGES = (
    "project:\n  adrFolder: ./why\n  packages:\n    - {name: api, path: ./api, adrFolder: ./notes/api}\n    - x\n"
)
ROOT = {"docs/adr/0004-whole.md": OLD}


def on(folder):
    return Repo(url="https://github.com/acme/shop.git", folder=folder)


@pytest.mark.parametrize(
    ("files", "within", "start"),
    [
        (ROOT | {"api/docs/adr/0001-a.md": OLD}, "api", "api/docs/adr/0002"),
        (ROOT | {"api/docs/adr/0001-a.md": OLD}, "api/src/orders", "api/docs/adr/0002"),
        (ROOT | {"api/docs/adr/0001-a.md": OLD}, "api-v2", "docs/adr/0005"),
        (ROOT | {"api/docs/adr/0001-a.md": OLD}, None, "docs/adr/0005"),
        ({".adr-dir": "why", "api/.adr-dir": "log\n"}, "api", "api/log/0001"),
        ({".adr-dir": "why", "api/adr/07-a.md": OLD}, "api", "api/adr/08"),
        (ROOT | {"api/.adr-dir": "../docs/adr"}, "api", "docs/adr/0005"),
        (ROOT | {"api/.adr-dir": "../../outside"}, "api", "docs/adr/0005"),
        ({"api/docs/adr/0001-a.md": OLD}, "web", "docs/decisions/0001"),
        ({"services/billing/adr/0001-a.md": OLD}, "services/cart", "docs/decisions/0001"),
        ({"website/docs/adr/0001-a.md": OLD}, "api", "website/docs/adr/0002"),
        ({".log4brains.yml": PACKAGES}, "api/src", "notes/api/20250131"),
        ({".log4brains.yml": PACKAGES}, "web", "why/20250131"),
        ({"api/.log4brains.yml": "project: {adrFolder: ./why}"}, "api", "api/why/20250131"),
        ({"doc/architecture/0001-record-architecture-decisions.md": OLD}, None, "doc/architecture/0002"),
        ({"docs/design-decisions/0004-a.md": OLD}, None, "docs/design-decisions/0005"),
        ({"docs/entscheidungen/0004-a.md": OLD}, None, "docs/entscheidungen/0005"),
        (ROOT | {"docs/adr/assets/0099-notes.md": ""}, None, "docs/adr/0005"),
        ({"adr/09-storage/README.md": "", "adr/09-storage/04-a.md": OLD}, None, "adr/05"),
    ],
)
async def test_the_nearest_folder_takes_the_record(files, within, start):
    assert (await rendered(adr(), files, repo=on(within))).path == f"{start}-{SLUG}.md"
    assert (await rendered(adr(), files, "chosen", repo=on(within))).path == f"chosen/0001-{SLUG}.md"


async def test_a_package_uses_the_projects_template_and_its_own_folder_for_a_prd():
    files = {".log4brains.yml": PACKAGES, "why/template.md": f"# T{BODY}## Cost\n", "api/docs/prds/a.md": ""}
    assert "\n## Cost\n" in (await rendered(adr(), files, repo=on("api"))).markdown
    assert (await rendered(prd(), files, repo=on("api"))).path == "api/docs/prds/saved-searches.md"


async def test_a_package_is_bound_by_the_wider_records_and_rules_and_not_by_its_neighbours():
    files = ROOT | {f"{name}/{file}": f"{OLD}{name}" for name in ("api", "web") for file in ("adr/1-a.md", "AGENTS.md")}
    tree = Files(files | {"api/CONTRIBUTING.md": "Be brief.", "CONTRIBUTING.md": "Be kind."})
    text = await build_guidance(tree, await discover_convention(tree, None, "api"), 5000, "api")
    assert all(words in text for words in ("api/adr/1-a.md", "0004-whole.md", "api/AGENTS.md", "Be brief.", "Be kind."))
    assert "web/" not in text
    assert not (await check_document(adr(supersedes="1"), tree, within="api")).problems
    result = await rendered(adr(supersedes="4"), files, repo=on("api"), approved_by=["Ana"])
    assert f"(../../api/adr/2-{SLUG}.md)" in result.files["docs/adr/0004-whole.md"].decode()


async def test_a_folder_for_each_record():
    files = {"docs/adr/0004-old/README.md": OLD}
    result = await rendered(adr(supersedes="4"), files, approved_by=["Ana"])
    assert list(result.files) == [f"docs/adr/0005-{SLUG}/README.md", *files]
    assert await rendered(adr(supersedes="4"), files | result.files, approved_by=["Ana"]) == result


async def test_another_threads_record_of_the_same_title_is_not_replaced():
    first = await rendered(adr(), thread_url="https://example.org/1")
    assert (await rendered(adr(), first.files, thread_url="https://example.org/1")).path == first.path
    assert (await rendered(adr(), first.files, thread_url="https://example.org/2")).path != first.path


async def test_line_ends_follow_the_records():
    result = await rendered(adr(), {"adr/4-a.md": "\ufeff" + OLD.replace("\n", "\r\n")})
    assert result.files[result.path].decode() == result.markdown.replace("\n", "\r\n")


async def test_front_matter_keeps_its_shape():
    old = f"---\nid: ADR-004\ntitle: Old\ndeciders:\n  - Cy\n---\n# ADR-004: Old\n## Changelog\n{BODY}"
    markdown = (await rendered(adr(title="True"), {"adr/004-a.md": old, "adr/template.md": old})).markdown
    assert yaml.safe_load(markdown.split("---\n")[1]) == {"id": "ADR-005", "title": "True", "deciders": ["Ben"]}
    assert "## Changelog\n\n- 2025-01-31: Proposed\n" in markdown
    markdown = (await rendered(adr(title="New"), {"adr/004-a.md": f'+++\ntitle = "ADR004: Old"\n+++{BODY}'})).markdown
    assert tomllib.loads(markdown.split("+++\n")[1]) == {"title": "ADR005: New"}


async def test_a_reviewer_is_told_what_is_left_to_do():
    files = ROOT | {"docs/adr/README.md": "<!-- adrlog -->\n- [Whole](0004-whole.md)", "docs/adr/index.md": "Welcome"}
    result = await rendered(adr(supersedes="4"), files)
    [index] = result.left_to_tools
    assert not result.remarks
    assert "`docs/adr/README.md` is generated" in index and "once this is approved" in result.on_approval[0]


LINK = "Superseded by [New](5.md)"


@pytest.mark.parametrize(
    ("path", "text", "new"),
    [
        ("a.md", "# A\n\n| Date | Status | By |\n|-|-|-|\n| 2020 | {} | Cy |\n" + BODY, LINK),
        ("a.md", "# A\n\n## Status\n\n| Status | Date |\n|-|-|\n| {} | 2020 |\n" + BODY, LINK),
        ("a.md", "# A\n\n**Status:** {} | **Date:** 2020\n" + BODY, LINK),
        ("a.md", "# A\n\n## Status: {}\n" + BODY, LINK),
        ("a.md", "# A\n\n## Metadata\n\n- **Status**: {}\n" + BODY, LINK),
        ("a.md", "# A\n\n## Status\n\n- Date: 2020\n- Status: {}\n" + BODY, LINK),
        ("a.md", "\ufeff# A\r\n\r\n## Status\r\n\r\n{}\r\n\r\nSuperseded by: none\r\n", LINK),
        ("a.md", '---\nstatus: "{}" # or rejected\n---\n# A\n' + BODY, LINK),
        ("a.md", '+++\nstatus = "{}"\n+++\n' + BODY, LINK),
        ("a.adoc", "= A\n\n== Status\n\n{}\n\n== Decision\n\nd\n", "Superseded by link:5.md[New]"),
        ("a.adoc", "= A\n:status: {}\n\n== Decision\n\nd\n", "Superseded by link:5.md[New]"),
        ("a.rst", "###\nA\n###\n\nStatus\n******\n\n{}\n\nDecision\n********\n", "Superseded by `New <5.md>`__"),
    ],
)
def test_a_status_is_read_and_replaced_where_it_stands(path, text, new):
    assert read_status_text(Outline(text.format("Accepted").removeprefix("\ufeff"), path)) == "Accepted"
    changed = mark_superseded(text.format("Accepted").encode(), path, "New", "5.md")
    assert changed.decode() == text.format(new)
    assert mark_superseded(changed, path, "New", "5.md") == changed
