"""`codeplot decisions lint` finds each kind of fault, and keeps quiet about what only looks like one."""

import json

import pytest
from typer.testing import CliRunner

from bot.cli.commands import app
from tests.harness import make_repo

ONE = "docs/adr/0001-use-redis.md"
TWO = "docs/adr/0002-use-valkey.md"
INDEX = "docs/adr/README.md"
TABLE = "# Decisions\n\n| No. | Title | Status |\n|---|---|---|\n"
ROW_ONE = "| [1](0001-use-redis.md) | Use Redis | Accepted |\n"
ROW_TWO = "| [2](0002-use-valkey.md) | Use Valkey | Accepted |\n"
LOG = "# Decisions\n\n## D-001: Use Redis\n\nStatus: Accepted\n\nIt is fast.\n\n## D-00{}: Use Valkey\n\n{}\n"
INDEXED_LOG = (
    f"{TABLE}| [D-001](#d-001-try-redis) | Try Redis | Accepted |\n| D-002 | Try Valkey | Rejected |\n\n"
    "## D-001: Try Redis\n\nStatus: Accepted\n\nIt is fast.\n\n## D-002: Try Valkey\n\nStatus: Rejected\n\nIt is new.\n"
)


def write_record(title: str, status: str = "Accepted", decision: str = "We do so.") -> str:
    """The status is on line 5, and after a status of one line the decision is on line 13."""
    return f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\nIt is slow.\n\n## Decision\n\n{decision}\n"


SOUND = {ONE: write_record("Use Redis"), TWO: write_record("Use Valkey"), "shop/cache.py": "", "shop/a b (1).py": ""}


def lint(tmp_path, files: dict) -> list[tuple[str, int, str]]:
    result = CliRunner().invoke(app, ["decisions", "lint", "--json", "--repo", str(make_repo(tmp_path / "r", files))])
    findings = json.loads(result.stdout)
    assert result.exit_code == min(len(findings), 1)
    return [(each["path"], each["line"], each["kind"]) for each in findings]


def with_decision(text: str) -> dict:
    return {ONE: write_record("Use Redis", decision=text)}


FAULTS = [
    ({"docs/adr/0002-use-x.md": write_record("Use X")}, ("docs/adr/0002-use-x.md", 1, "number")),
    ({"docs/adr/rejected/002-x.md": write_record("X", "Rejected")}, ("docs/adr/rejected/002-x.md", 1, "number")),
    ({"DECISIONS.md": LOG.format(1, "It is free.").replace("Use", "Try")}, ("DECISIONS.md", 9, "number")),
    (with_decision("See [the plan](plan.md)."), (ONE, 13, "link")),
    (with_decision("![A picture](img/a.png)"), (ONE, 13, "link")),
    (with_decision("[plan]: ../plan.md"), (ONE, 13, "link")),
    (with_decision("The cache is in `shop/gone.py`."), (ONE, 13, "path")),
    ({"docs/adr/0003-x.rst": "X\n=\n\nSee :doc:`0009-gone`.\n"}, ("docs/adr/0003-x.rst", 4, "link")),
    ({"docs/adr/0003-x.adoc": "= X\n\nSee link:gone.adoc[it].\n"}, ("docs/adr/0003-x.adoc", 3, "link")),
    ({"DECISIONS.md": LOG.format(2, "See [it](#d-007).").replace("Use", "Try")}, ("DECISIONS.md", 11, "link")),
    ({".codeplot/config.yml": "scopes:\n  docs/adr/0007-x.md: ['**']\n"}, (".codeplot/config.yml", 2, "path")),
    ({ONE: write_record("Use Redis", "Superseded by ADR-0009")}, (ONE, 5, "link")),
    ({ONE: write_record("Use Redis", "Superseded by ADR-0002")}, (TWO, 5, "succession")),
    ({TWO: write_record("Use Valkey", "Accepted\n\nSupersedes [1](0001-use-redis.md)")}, (ONE, 5, "succession")),
    ({"DECISIONS.md": LOG.format(2, "Supersedes D-001.").replace("Use", "Try")}, ("DECISIONS.md", 5, "succession")),
    ({INDEX: TABLE + ROW_ONE}, (INDEX, 5, "index")),
    ({INDEX: TABLE + ROW_ONE + ROW_TWO.replace("Accepted", "Proposed")}, (INDEX, 6, "index")),
    ({INDEX: "- [Redis](0001-use-redis.md) (rejected)\n- [Valkey](0002-use-valkey.md)\n"}, (INDEX, 1, "index")),
    ({INDEX: TABLE + ROW_ONE + ROW_TWO + "| [3](0003-gone.md) | Gone | Accepted |\n"}, (INDEX, 7, "link")),
    ({INDEX: TABLE + ROW_ONE + ROW_TWO + "| 3 | Gone | Accepted |\n| 4 | To come | Draft |\n"}, (INDEX, 7, "index")),
    ({"DECISIONS.md": INDEXED_LOG.replace("Valkey | Rejected", "Valkey | Accepted")}, ("DECISIONS.md", 6, "index")),
    ({"DECISIONS.md": f"{INDEXED_LOG}\n## D-003: Try X\n\nIt is new.\n"}, ("DECISIONS.md", 6, "index")),
    ({ONE: write_record("Use Redis", "{proposed | accepted}")}, (ONE, 5, "status")),
    ({ONE: write_record("Use Redis", "Ask the team").replace("\n", "\r\n")}, (ONE, 5, "status")),
]


@pytest.mark.parametrize(("files", "expected"), FAULTS)
def test_a_fault_is_found_once_with_its_file_and_line(tmp_path, files, expected):
    assert lint(tmp_path, SOUND | files) == [expected]


def test_what_only_looks_like_a_fault_is_none(tmp_path):
    harmless = (
        "[a](../../shop/cache.py#L3) [b](/shop) [c](0002-use-valkey) [d](0002-use-valkey.html) [e](#context)\n"
        "[f](<../../shop/a b (1).py>) [g](../../shop/a%20b%20(1).py) [h](../../../issues/3) [i](mailto:a@example.org)\n"
        "`[j](gone.md)` <!-- [k](gone.md) --> [l]({url})\n\n- An item\n\n  ```\n  [m](gone.md)\n  ```\n\n"
        "We removed `shop/old.py`.\n\nIt is as in `django/core/cache.py`, and in `shop/build/bundle.js`."
    )
    files = {
        ONE: write_record("Use Redis", "Superseded by [2](0002-use-valkey.md)", "It is in `shop/gone.py`."),
        TWO: write_record("Use Valkey", decision=f"This replaces ADR 1.\n\n{harmless}"),
        "docs/adr/0002a-more.md": write_record("More"),
        "docs/adr/0002-use-valkey.de.md": write_record("Valkey nutzen"),
        "docs/adr/0003-idea.md": write_record("An idea", "Proposed\n\nSupersedes ADR-0004"),
        "docs/adr/0004-plain.md": "# No status\n\nWe do so.\n",
        "docs/adr/0005-api.md": "# An API\n\n## Design\n\n### State\n\nA struct.\n\n## Status\n\nAccepted\n",
        "docs/adr/0006-roll-out.md": "# Roll out\n\n## Design\n\n### Status\n\n#### Policy Status\n\nA field.\n",
        "docs/adr/0007-menu.md": write_record("A menu", decision="It is in `shop/menu.h`."),
        "shop/src/menu.h": "",
        "docs/adr/2024-01-01-old.md": write_record("Old", "Superseded by [it](2024-02-01-new.md)"),
        "docs/adr/2024-02-01-new.md": write_record("New", decision="This supersedes `-old.md`."),
        "DECISIONS.md": INDEXED_LOG,
        "web/docs/adr/0001-use-vue.md": write_record("Use Vue"),
        INDEX: "Copy [the first record](0001-use-redis.md) to start one.\n",
    }
    assert lint(tmp_path, SOUND | files) == []


def test_the_report_says_what_to_do(tmp_path):
    repo = make_repo(tmp_path / "r", SOUND | with_decision("See [the cache](../../cache.py)."))
    result = CliRunner().invoke(app, ["decisions", "--repo", str(repo), "lint"])
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        f"{ONE}:13: link: The link to ../../cache.py is dead. If it is now shop/cache.py, point there.",
        "I found 1 fault in this repository's 2 records.",
    ]


@pytest.mark.parametrize(
    ("files", "opening"),
    [
        ({}, "This repository has no record that I can check."),
        (SOUND, "I found 0 faults in this repository's 2 records."),
    ],
)
def test_the_report_says_what_was_not_checked(tmp_path, files, opening):
    research = {"specs/001-a/research.md": "# Research\n\n## Which cache?\n\n**Decision**: See [this](gone.md)\n"}
    repo = make_repo(tmp_path / "r", files | research)
    result = CliRunner().invoke(app, ["decisions", "--repo", str(repo), "lint"])
    assert result.stdout == f"{opening} Not checked: 1 OpenSpec or spec-kit decision.\n"
