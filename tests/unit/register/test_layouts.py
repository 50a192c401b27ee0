"""Decisions that are kept in one file, by a spec tool, or as enhancement proposals."""

import json
from datetime import date

import pytest

from bot.errors import Problem
from bot.guards.rulebook import read_rulebook
from bot.register.register import Register, build_record_json
from bot.register.scope.reading import read_declared_scopes
from tests.real_records import FOLDER

LOG = "DECISIONS.md"
SAMPLES = FOLDER.parent / "layouts"


class Version:
    """The files of one version of a repository, in memory."""

    def __init__(self, files):
        self.paths = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}

    def has(self, path):
        return path in self.paths

    def read(self, path):
        return self.paths.get(path)


def read(files):
    return Register.read(Version(files))


def summarise(text, path=LOG):
    return [(entry.number, entry.title, entry.status) for entry in read({path: text}).entries]


def test_the_samples_of_real_layouts_are_read_with_their_titles_and_statuses():
    if not SAMPLES.is_dir():
        pytest.skip("the reference data is absent: samples of real layouts")
    for name, sample in json.loads((SAMPLES / "expected.json").read_text()).items():
        entries = read({path: (SAMPLES / name / path).read_bytes() for path in sample["files"]}).entries
        expected = [(record["path"], record["title"], record["status"]) for record in sample["records"]]
        assert sorted((entry.path, entry.title, entry.status) for entry in entries) == sorted(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Log\n\n## Page size\n\nIt is 50.\n", [(None, "Page size", "unknown")]),
        ("## SHA-256 for digests\n\nIt is enough.\n", [(None, "SHA-256 for digests", "unknown")]),
        ("## D-7: Cache\n\n**Status: Proposed**\n\nSo.\n", [(7, "Cache", "proposed")]),
        ("## D7 — Cache\n\n**Date:** 2031-03-01 · **Status:** rejected\n", [(7, "Cache", "rejected")]),
        ("## ADR 7. Cache\n\n### Status\n\nDeprecated\n\n### Decision\n\nSo.\n", [(7, "Cache", "deprecated")]),
        ("## 7. Cache (superseded)\n\nSo.\n", [(7, "Cache", "superseded")]),
        ("## 7. ~~Cache~~\n\nSo.\n", [(7, "Cache", "deprecated")]),
        ("## 7. Cache\n\nSo.\n\n**Rejected:** a CDN.\n\nRejected: Varnish.\n", [(7, "Cache", "unknown")]),
        ("## 2031-03-01 (evening) - Cache\n\n- **#3 Low.** A finding.\n", [(None, "Cache", "unknown")]),
        ("## 2031-03-01\n\n**Decision:** Cache. It is slow.\n", [(None, "Cache", "unknown")]),
        ("## 2031-03-01\n\n- Cache\n- Queue\n", [(None, "Cache", "unknown"), (None, "Queue", "unknown")]),
        ("## Storage\n\n### D1: Cache\n\nSo.\n\n## Template\n\n### D0: Name\n\nSo.\n", [(1, "Cache", "unknown")]),
        ("| ID | Decision | Status |\n|-|-|-|\n| D-07 | Cache | Proposed |\n", [(7, "Cache", "proposed")]),
        ("## Rejected\n\n| Idea | Why |\n|-|-|\n| Cache | Stale |\n", [(None, "Cache", "rejected")]),
        ("- **D7** (2031-03-01): Cache. It is slow.\n  - Why: load.\n", [(7, "Cache", "unknown")]),
        ("**Cache it.** It is slow.\n\n**Why:** load.\n", [(None, "Cache it.", "unknown")]),
        ("# Log\n\n```\n## D1: Cache\n```\n\n<!--\n**Cache.** So.\n-->\n\n## D2: [Title]\n\nSo.\n", []),
        ("| ADR | Title |\n|-|-|\n| [1](adr/0001-a.md) | Cache |\n\n- [Queue](adr/0002-b.md)\n", []),
        ("# Statuses\n\n- **Accepted**: in force.\n- **Rejected**: not so.\n", []),
    ],
)
def test_the_forms_of_a_log(text, expected):
    assert summarise(text) == expected


def test_a_log_in_another_markup_or_encoding_reads_alike():
    expected = [(1, "Cache", "proposed"), (2, "Queue", "unknown")]
    markdown = "# Log\n\n## 1. Cache\n\nStatus: Proposed\n\n## 2. Queue\n\nSo.\n"
    assert summarise(markdown.replace("\n", "\r\n").encode("utf-16")) == expected
    assert summarise(markdown.replace("#", "="), "docs/09_architecture_decisions.adoc") == expected
    rst = "Log\n===\n\n1. Cache\n--------\n\n:Status: Proposed\n\n2. Queue\n--------\n\nSo.\n"
    assert summarise(rst, "docs/decision-log.rst") == expected


@pytest.mark.parametrize(
    "path",
    [
        "docs/making-decisions.md",
        "templates/DECISIONS.md",
        "tests/DECISIONS.md",
        "docs/design.md",
        "specs/001-a/research.md",
        "docs/steps/01-install.md",
    ],
)
def test_other_pages_hold_no_decisions(path):
    assert summarise("# Page\n\n## Voting\n\nWe vote.\n\n## Appeals\n\nWe listen.\n", path) == []


RELATED = """\
# Decisions

## D-1: Page size

It is 50. See `shop/pages.py`.

## D-2: Larger pages

**Applies to:** `shop/**`

It is 100. Supersedes D-1. Note that D-3 was superseded by D-1 once.

## D-3: Queue

So.
"""


def test_an_entry_has_a_name_a_text_a_scope_and_relations_of_its_own():
    files = {f"docs/{LOG}": RELATED, "shop/pages.py": ""}
    register = read(files)
    old, new, other = register.entries
    assert (old.name, build_record_json(old)["anchor"]) == (f"docs/{LOG}#d-1-page-size", "d-1-page-size")
    for name in (old.name, f"{LOG}#page-size", f"docs/{LOG}#D-1", "1", "D-1"):
        assert register.find_record(name) is old
    assert register.read_text(old) == "## D-1: Page size\n\nIt is 50. See `shop/pages.py`.\n"
    assert (old.superseded_by, old.cites, other.cites) == ((new.name,), ("shop/pages.py",), ())
    assert new.in_force and other.in_force
    assert read_declared_scopes(register.entries, register, Version(files)) == {new.name: ["shop/**"]}
    with pytest.raises(Problem, match="fits several records"):
        register.find_record(f"docs/{LOG}")


def test_a_guard_follows_the_status_of_its_own_entry():
    guard = "record: {}\nmessage: No.\nregex: import redis\nexamples:\n  breaks: [import redis]\n  fine: [allowed]\n"
    records = {"old": f"{LOG}#page-size", "new": f"{LOG}#d-2", "gone": f"{LOG}#colour", "whole": LOG}
    files = {f".codeplot/guards/{name}.yml": guard.format(record) for name, record in records.items()}
    rulebook = read_rulebook(Version(files | {LOG: RELATED}))
    assert [each.record for each in rulebook.in_force] == [f"{LOG}#d-2-larger-pages", LOG]
    assert [each.name for each in rulebook.skipped] == ["old"]
    assert [f"is no entry of {LOG}" in str(failure) for failure in rulebook.failures] == [True]


def test_spec_tools_are_read_only_and_rank_below_records():
    design = (
        "## Context\n\nSlow.\n\n## Decisions\n\n- Decision: Cache pages in a cache\n- Alternatives considered: none\n"
    )
    register = read(
        {
            "openspec/changes/a/design.md": design,
            "openspec/changes/archive/2031-03-01-b/design.md": design,
            "specs/001-a/research.md": "# Research\n\n## Which cache?\n\n**Decision**: Cache in Redis\n",
            "z/DECISIONS.md": "## Page size\n\nIt is 50, so that a cache stays small.\n",
        }
    )
    assert [(entry.title, entry.status, entry.date, entry.is_read_only) for entry in register.entries] == [
        ("Page size", "unknown", None, False),
        ("Cache pages in a cache", "proposed", None, True),
        ("Cache pages in a cache", "accepted", date(2031, 3, 1), True),
        ("Cache in Redis", "unknown", None, True),
    ]
    assert register.list_records("cache")[0].title == "Page size"


def test_a_proposal_is_in_force_only_if_it_says_so():
    body = "\nAbstract\n========\n\nIt is quick.\n"
    table = ".. list-table::\n\n   * - Title\n     - Logs\n   * - Status\n     - Accepted\n"
    register = read(
        {
            "peps/pep-0333.rst": f"PEP: 333\nTitle: Gateways\nStatus: Final\nSuperseded-By: 3333\n{body}",
            "peps/pep-3333.rst": f"PEP: 3333\nTitle: New gateways\nStatus: Final\nCreated: 26-Sep-2010\n{body}",
            "peps/pep-0004.rst": f"PEP: 4\nTitle: Unsure\n{body}",
            "oeps/processes/oep-0026-logs.rst": f"OEP-26: Logs\n############\n\n{table}{body}",
            "keps/sig-a/12-pods/README.md": "# KEP-12: Pods\n",
            "keps/sig-a/12-pods/kep.yaml": "status: implementable\n",
            "keps/sig-a/13-nodes/README.md": "# KEP-13: Nodes\n",
            "keps/sig-a/13-nodes/kep.yaml": "status: [",
        }
    )
    assert {entry.title: register.describe_status(entry) for entry in register.entries} == {
        "Gateways": "superseded by ADR 3333",
        "New gateways": "accepted",
        "Unsure": "not in force: no status was found",
        "Logs": "accepted",
        "Pods": "accepted",
        "Nodes": "not in force: no status was found",
    }
    assert {entry.title for entry in register.entries if entry.in_force} == {"New gateways", "Logs", "Pods"}


def test_a_proposal_may_keep_its_fields_in_an_html_table():
    rows = {"Title": "Sign packages", "Status": "Rejected", "Created": "May 20, 2022"}
    table = "".join(f"<tr><td> {name} </td><td> {value} </td></tr>\n" for name, value in rows.items())
    (entry,) = Register.read(Version({"cep-0009.md": f"<table>\n{table}</table>\n\n## Abstract\n\nSign.\n"})).entries
    assert (entry.title, entry.status, entry.date) == ("Sign packages", "rejected", date(2022, 5, 20))


@pytest.mark.parametrize("saved", ["caf\xe9", "cafe\u0301"])
@pytest.mark.parametrize("typed", ["caf\xe9", "cafe\u0301"])
def test_an_anchor_is_the_same_however_its_accents_are_saved(saved, typed):
    register = Register.read(Version({LOG: f"# Decisions\n\n## D-1: Open the {saved}\n\nAt nine.\n"}))
    assert register.find_record(f"{LOG}#open-the-{typed}").anchor == "d-1-open-the-caf\xe9"
