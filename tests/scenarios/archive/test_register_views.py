"""The register in Slack: its filter by date, and a record's whole text."""

import pytest

from tests.fakes.git_repos import commit, git, make_repository
from tests.harness import SHOP
from tests.past_sessions import MARKUP
from tests.scenarios.archive.test_archive import click, command, shown

TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4" * 3
LINES = [f"Reason {number}: a < b & {'c' * 60}." for number in range(500)]
LONG = "docs/adr/0003-use|kafka.md"


def record(title, status, date, decision="We store orders in it."):
    return f"# {title}\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"


@pytest.fixture
def repo(tmp_path):
    records = {
        "docs/adr/0001-use-mysql.md": record("1. Use MySQL", "Rejected", "2024-01-01"),
        "docs/adr/0002-use-redis.md": record("2. Use Redis", "Accepted", "2024-02-01"),
        LONG: record("3. Use Kafka", "Accepted", "2024-03-01", "\n".join([MARKUP, "<!channel>", TOKEN, *LINES])),
        "docs/adr/0004-use-nginx.md": record("4. Use Nginx", "Accepted", "soon"),
    }
    return make_repository(tmp_path / "acme" / "shop", SHOP | records)


def titles(view):
    return [title for title in ("MySQL", "Redis", "Kafka", "Nginx") if f"Use {title}" in view.text]


async def test_the_register_is_filtered_by_date(bot, ana):
    view = await command(ana, "decisions")
    assert len(titles(view)) == 4 and "no date" not in view.text
    view = await shown(ana, ana.enter(view, "Before", "2024-03-01"))
    assert titles(view) == ["MySQL", "Redis"] and "1 record with no date" in view.text
    assert titles(await click(ana, view, "rejected")) == ["MySQL"]
    for typed, expected in {
        "after:2024-02-01": ["Redis", "Kafka"],
        "Accepted BEFORE:2024-03-01 after:0001-01-01": ["Redis"],
        "orders after:2024-01-02": ["Redis"],
        "after:2025-01-01 before:2024-01-01": [],
    }.items():
        assert titles(await command(ana, f"decisions {typed}")) == expected, typed
    await ana.command("decisions after:2024-02-30")
    await ana.private_note("takes a date")


async def test_a_record_is_read_whole_page_by_page(bot, repo, ana):
    first = await click(ana, await command(ana, "decisions kafka"), "Read")
    second = await click(ana, first, "Next")
    assert "Page 2 of 2" in second.text and second.buttons == ["Guard this", "Previous"]
    text = f"{first.text}\n{second.text}"
    assert [line for line in text.splitlines() if line.startswith("Reason")] == LINES
    assert MARKUP in text and "<!channel>" in text and TOKEN not in text

    git(repo, "rm", "-q", LONG)
    commit(repo, {"README.md": "No more Kafka"})
    assert "no longer in the register" in (await click(ana, second, "Previous")).text


async def test_a_record_opens_only_while_its_channel_can_be_seen(bot, slack, ana, ben):
    hidden = slack.add_channel("walrus-works", [ana, ben], kind="private_channel")
    listed = await command(ben, "decisions redis", hidden)
    hidden.members.remove(ben.id)
    assert "We store orders" not in (await click(ben, listed, "Read")).text
