"""A new decision joins a one-file log in the log's own form, and reads back from it."""

import pytest

from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.citations import check_citations
from bot.documents.conventions.finding import discover_convention
from bot.documents.conventions.log_form import name_claimed_entries
from bot.documents.rendering import render_document
from bot.register.listing import find_records, read_records
from tests.unit.documents.samples import Files, adr, record_of

LOG = "DECISIONS.md"
LABELS = """\
# Decisions

## D-001: Use SQLite

**Date:** 2024-03-01
**Status:** Active

**Decision:** One file holds the data.

**Why:** Nobody runs a server.

---

## D-002: Page size

**Date:** 2024-04-01
**Status:** Active

**Decision:** A page has 50 items.

**Why:** It fits a screen.
"""
SUBHEADINGS = """\
# Log

| ID | Title | Status |
|---|---|---|
| 2 | [Page size](#adr-2-page-size) | Accepted |
| 1 | [Use SQLite](#adr-1-use-sqlite) | Accepted |

## ADR 2: Page size

### Context

Lists are long.

### Decision

A page has 50 items.

## ADR 1: Use SQLite

### Context

We need a store.

### Decision

One file holds the data.
"""
PROSE = "# Decisions\n\n## Use SQLite\n\nOne file holds the data.\n\n## Page size\n\nA page has 50 items."
TABLE = """\
# Decisions

| # | Date | Decision | Reason |
|---|---|---|---|
| 1 | 2024-03-01 | Use SQLite | Nobody runs a server |
| 2 | 2024-04-01 | Page size | It fits a screen |

Ask Ana about these.
"""
BOLD = """\
# Decisions

**Use SQLite.** One file holds the data.

**Page size.** A page has 50 items.

## Deferred decisions

**Sharding by customer.** Not before we must.
"""
DATED_LIST = "# Decisions\n\n- 2024-03-01: Use SQLite. It is one file.\n- 2024-04-01: Page size. It is 50.\n"
BY_DAY = "# Log\n\n## 2024-04-01\n\n- **Page size**: 50 items.\n\n## 2024-03-01\n\n- **Use SQLite**: one file.\n"
NUMBERED = "# Decisions\n\n1. **Use SQLite.** One file.\n2. **Page size.** It is 50.\n"
FORMS = {
    "labels": (
        LABELS,
        "It fits a screen.\n\n---\n\n## D-003: Cache pages\n\n**Date:** 2025-01-31\n**Status:** Active\n",
    ),
    "subheadings": (
        SUBHEADINGS,
        "|---|\n| 3 | [Cache pages](#adr-3-cache-pages) | Accepted |\n| 2 | [Page size](#adr-2-page-size) | "
        "Accepted |\n"
        "| 1 | [Use SQLite](#adr-1-use-sqlite) | Accepted |\n\n## ADR 3: Cache pages\n\n### Context\n\nPages are slow.",
    ),
    "prose": (PROSE, "50 items.\n\n## Cache pages\n\nWe keep a | page.\n"),
    "table": (TABLE, "a screen |\n| 3 | 2025-01-31 | Cache pages | We keep a \\| page. "),
    "bold": (BOLD, "50 items.\n\n**Cache pages.** We keep a | page. "),
    "dated list": (DATED_LIST, "It is 50.\n- 2025-01-31: Cache pages. We keep"),
    "by day": (BY_DAY, "# Log\n\n## 2025-01-31\n\n- **Cache pages**: We keep"),
    "numbered": (NUMBERED, "It is 50.\n3. **Cache pages.** We keep"),
}


async def write(files, *, approved=True, taken=(), path=None, **changes):
    doc = adr(**{"title": "Cache pages", "context": "Pages are slow.", "decision": "We keep a | page."} | changes)
    tree = Files(files)
    record = await record_of(doc, tree, approved_by=["Ana"] if approved else [], decisions=[])
    return await render_document(doc, record, tree, None, "house", taken, path)


def read(files):
    entries = read_records(find_records(list(files), files.__getitem__), list(files), files.__getitem__)
    return {entry.title.rstrip("."): entry for entry in entries}


@pytest.mark.parametrize("form", FORMS)
async def test_an_entry_takes_the_form_of_its_neighbours(form):
    log, expected = FORMS[form]
    written = await write({LOG: log})
    assert list(written.files) == [LOG] and expected in written.files[LOG].decode()
    entries = read(written.files)
    assert entries.keys() == {*read({LOG: log.encode()}), "Cache pages"}
    assert entries["Cache pages"].name == written.path and entries["Cache pages"].in_force
    assert "A CDN" in written.markdown + written.description
    again = await write(written.files)
    assert (again.path, again.files) == (written.path, written.files)


@pytest.mark.parametrize("form", FORMS)
async def test_a_proposal_says_so_and_supersedes_only_once_it_is_approved(form):
    files = {LOG: FORMS[form][0]}
    proposed = read((await write(files, approved=False, supersedes=f"{LOG}#page-size")).files)
    assert proposed["Cache pages"].status == "proposed" and proposed["Page size"].in_force
    written = await write(files, supersedes=f"{LOG}#page-size", amends=[f"{LOG}#use-sqlite"])
    entries = read(written.files)
    assert entries["Page size"].superseded_by == entries["Use SQLite"].amended_by == (written.path,)
    assert entries["Page size"].status_text.startswith("Superseded by Cache pages")
    assert entries["Use SQLite"].in_force and entries["Cache pages"].in_force


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_log_keeps_its_encoding_and_line_ends(encoding):
    saved = LABELS.replace("\n", "\r\n").encode(encoding)
    data = (await write({LOG: saved})).files[LOG]
    assert data.startswith(saved) and "\n" not in data.decode(encoding).replace("\r\n", "")


async def test_a_number_on_another_branch_is_skipped_and_a_published_one_is_kept():
    taken = name_claimed_entries(LOG, ["## D-004: Use Rust", "### 9. A step", "| D-005 | Use Go |", "7. Another step"])
    assert (await write({LOG: LABELS}, taken=taken)).path == f"{LOG}#d-006-cache-pages"
    overtaken = LABELS + "\n---\n\n## D-004: Use Rust\n\n**Decision:** So.\n"
    written = await write({LOG: overtaken}, path=f"{LOG}#d-003-an-earlier-title")
    assert [entry.number for entry in read(written.files).values()] == [1, 2, 3, 4]


async def test_a_folder_of_records_comes_first_and_may_supersede_entries():
    design = "openspec/changes/archive/2024-01-01-a/design.md"
    files = {
        "docs/adr/0001-use-django.md": "# 1. Use Django\n\n## Context\n\nc\n\n## Decision\n\nd\n",
        LOG: TABLE,
        design: "## Decisions\n\n### No cache\n\nIt is not needed.\n",
    }
    written = await write(files, supersedes=[f"{LOG}#page-size", f"{design}#no-cache"])
    assert list(written.files) == ["docs/adr/0002-cache-pages.md", LOG]
    entries = read({path: text.encode() for path, text in files.items()} | written.files)
    assert entries["Page size"].superseded_by == entries["No cache"].superseded_by == (written.path,)


async def test_the_model_is_told_of_the_log_and_may_cite_an_entry():
    tree = Files({LOG: LABELS})
    told = build_adr_instructions(await discover_convention(tree, None), "house")
    assert f"like `{LOG}#d-002-page-size`" in told and "Its “Why”: `context`" in told
    found, missing = await check_citations([f"{LOG}#page-size", f"{LOG}#page-colour"], "", tree)
    assert (found.label, found.problem) == (f"{LOG}:14-21", None)
    assert "has no such decision" in missing.problem
