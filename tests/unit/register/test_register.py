"""Reading a repository's records, whoever wrote them."""

import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import Problem
from bot.register.listing import find_records, read_records
from tests.harness import git
from tests.real_records import NAMES, expected, sample_files, sample_repo

BODY = "\n## Context\n\nIt is slow.\n\n## Decision\n\nWe will **cache**.\n\n## Consequences\n\nFast.\n"


def register(files, setting=None):
    data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    records = find_records(sorted(data), data.__getitem__, setting)
    return {entry.path: entry for entry in read_records(records, sorted(data), data.__getitem__)}


def one(text, path="adr/0007-a.md", **others):
    return register({path: text} | others)[path]


def with_status(status):
    return f"# A\n\n## Status\n\n{status}\n{BODY}"


@pytest.mark.parametrize("name", NAMES)
def test_real_folders_are_read_as_labelled(name):
    entries = register(sample_files(name))
    found = {path: (e.title, e.status, list(e.superseded_by), e.folder) for path, e in entries.items()}
    facts = expected(name)
    assert found == {
        r["path"]: (r["title"], r["status"], [r["superseded_by"]] if r["superseded_by"] else [], facts["folder"])
        for r in facts["records"]
    }
    assert all(entry.gist for entry in entries.values())


def test_a_working_tree_is_read_through_any_function(tmp_path):
    root = sample_repo("openedx", tmp_path / "r")
    paths = git(root, "ls-files").split()

    def read(path):
        return (tmp_path / "r" / path).read_bytes()

    entries = read_records(find_records(paths, read), paths, read)
    assert [entry.number for entry in entries] == [1, 3, 7, 9, 11, 13, 15, 18]


def test_everything_that_a_record_says():
    text = (
        "---\nstatus: accepted\ndate: 2024-03-01\ndeciders:\n  - Ana\n  - Ben\nrevisit: by 1 March 2026\n---\n"
        f"# ADR-007: Use `redis`\n{BODY}See `shop/cache.py:3-9`, `shop/gone.py`, shop/views, and/or [x](../setup.py).\n"
        "Not `application/json`, https://example.org/a/b.py or `example.org/a.py`."
    )
    entry = one(text, **{"shop/cache.py": "", "shop/views/a.py": "", "setup.py": ""})
    assert (entry.number, entry.title, entry.status, entry.date) == (7, "Use redis", "accepted", date(2024, 3, 1))
    assert (entry.deciders, entry.gist, entry.revisit_on) == (("Ana", "Ben"), "We will cache.", date(2026, 3, 1))
    assert entry.cites == ("shop/cache.py", "shop/gone.py", "shop/views", "setup.py")
    assert one(f"# A\n{BODY}\nRevisit when traffic doubles.\n").revisit == "when traffic doubles."


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("ACCEPTED Not Implemented", "accepted"),
        ("Not yet approved", "proposed"),
        ("~~Accepted~~ Deprecated", "deprecated"),
        ("Accepted\n\nSuperceded by a wiki page", "superseded"),
        ("Accepted, partially superseded by ADR-9", "accepted"),
        ("Accepted\n\nSuperseded by: N/A", "accepted"),
        ("<!-- one of proposed, accepted -->\nRejected", "rejected"),
        ("2020-01-01 Proposed\n\n2020-02-01 Accepted", "accepted"),
        ("proposed | accepted | rejected", "unknown"),
        ("![Accepted](https://example.org/badge.svg)", "accepted"),
        ("✅ Akzeptiert", "accepted"),
        ("", "unknown"),
    ],
)
def test_the_meaning_of_a_status(words, status):
    assert one(with_status(words)).status == status


@pytest.mark.parametrize(
    ("heading", "title"),
    [("7. A", "A"), ("[ADR-0007] A", "A"), ("ADR 007 - A", "A"), ("ADR: A", "A")]
    + [(kept, kept) for kept in ("Use 2 queues", "2025 hosting", "HTTP 2: why")],
)
def test_a_title_loses_only_its_own_number(heading, title):
    assert one(f"# {heading}\n{BODY}").title == title


def test_a_relation_is_known_from_either_side_but_a_proposal_supersedes_nothing():
    entries = register(
        {
            "adr/0001-a.md": with_status("Accepted"),
            "adr/0002-b.rst": "B\n===\n\nStatus\n------\n\nSuperseded by :doc:`0004-d`\n",
            "adr/0003-c.adoc": "= C\n\n== Status\n\nAccepted\n\nAmended by link:0004-d.md[D replaces it]\n",
            "adr/0004-d.md": with_status("Accepted\n\nSupersedes:\n\n- ADR-1"),
            "adr/0005-e.md": with_status("Proposed\n\nSupersedes [D](0004-d.md)"),
        }
    )
    a, b, c, d, e = entries.values()
    assert [entry.status for entry in (a, b, c, d)] == ["superseded", "superseded", "accepted", "accepted"]
    assert (set(d.supersedes), d.amends, d.superseded_by) == ({a.path, b.path}, (c.path,), ())
    assert (a.status_text, a.superseded_by, e.supersedes) == ("Accepted", (d.path,), (d.path,))


def test_every_folder_is_found_and_nothing_else():
    record = with_status("Accepted")
    records = ["docs/adr/1-a.md", "docs/adr/use-redis.md", "api/decisions/web/01-a/README.md", "why/3-a.md"]
    records += ["rfcs/0001-a.md", "rfcs/0002-b.md", "chosen/1-a.md"]
    others = {f"{name}.md": "# Hello\n\n## Install\n" for name in ("guide/01-a", "guide/02-b", "docs/adr/process")}
    others |= dict.fromkeys(["docs/adr/template.md", "docs/adr/README.md", "vendor/x/adr/1-a.md"], record)
    assert set(register(dict.fromkeys(records, record) | others | {".adr-dir": "why\n"}, "chosen")) == set(records)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_however_it_was_saved(codec):
    entry = one(with_status("Accepté").replace("# A", "# Café crème").replace("\n", "\r\n").encode(codec))
    assert (entry.title, entry.status) == ("Café crème", "accepted")


def test_a_heading_typed_with_a_no_break_space():
    assert one(f"#\xa0Use\xa0Redis\n{BODY}").title == "Use Redis"


def test_a_file_that_cannot_be_read_is_listed_with_the_reason():
    files = {
        "adr/1-big-one.md": "x" * 1_100_000,
        "adr/2-b.md": bytes(range(256)) * 4,
        "adr/3-c.md": with_status("Final"),
    }
    big, binary, good = register(files).values()
    assert (big.title, big.status, big.in_force, good.status) == ("Big one", "unknown", False, "accepted")
    assert "1 MB" in big.problem and "not a text file" in binary.problem


def test_too_many_records_are_refused_before_any_is_read():
    with pytest.raises(Problem, match="10,000"):
        find_records([f"adr/{number}-a.md" for number in range(10_001)], pytest.fail)


PIECES = ["# ", "= ", "Status", ":", "|", "---", "\n", "\n", "Supersedes ", "[a](", "1", ")", "`", "Date", "- ", " "]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["md", "rst", "adoc"]))
def test_no_text_stops_the_list(text, suffix):
    assert one(text, f"adr/1-a.{suffix}").title


def test_it_is_light_to_import():
    code = "import sys, bot.register.listing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "asyncio", "sqlalchemy", "bot.repository", "markdown_it", "yaml"} & set(loaded)
