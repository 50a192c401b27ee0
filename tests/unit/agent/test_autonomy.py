import pytest

from bot.agent.autonomy import Assessment, describe_level, list_reasons_to_ask


def call(*effects, **flags):
    return Assessment(frozenset(effects), "", **flags)


# The highest level at which each asks. 0 is never, and 10 always.
TABLE = {
    "bookkeeping": (call("note"), 0),
    "each iteration": (call("finish"), 2),
    "any tool": (call("read"), 3),
    "external call": (call("external"), 4),
    "file write": (call("write"), 5),
    "credential": (call("external", "credential"), 6),
    "destructive": (call("write", "destructive"), 8),
    "unnamed host": (call("external", unnamed_host=True), 8),
    "undeclared": (Assessment(None, ""), 10),
    "high risk": (call("read", high_risk=True), 10),
    "high cost": (call("read", high_cost=True), 10),
    "data loss": (call("external", data_loss=True), 10),
}


@pytest.mark.parametrize(("assessment", "highest"), TABLE.values(), ids=TABLE)
def test_ten_levels_against_each_effect(assessment, highest):
    assert [level for level in range(1, 11) if list_reasons_to_ask(level, assessment)] == list(range(1, highest + 1))


def test_allowing_writes_allows_nothing_else():
    assert not list_reasons_to_ask(1, call("write"), writes_allowed=True)
    for other in (call("write", "destructive"), call("write", high_risk=True), call("write", "external")):
        assert list_reasons_to_ask(5, other, writes_allowed=True)


def test_the_description_follows_the_table():
    assert "a file write" in describe_level(5) and "an external call" not in describe_level(5)
    assert "A person approves" not in describe_level(9) and "high risk" in describe_level(10)
