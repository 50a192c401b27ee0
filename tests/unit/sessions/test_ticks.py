import pytest

from bot.sessions.ticks import Ticks, parse_ticks
from storage.values import Option, Request

OPTIONS = [Option(label=label) for label in ("A CDN", "Replicas", "More RAM")]
FACT = Request(id="r1", kind="question", agent="Architect", question="Ruled out?", options=OPTIONS, several=True)


@pytest.mark.parametrize("words", ["1 and 3", "3, 1", "1,3", "1 3.", "#1 & #3", "Both 1 and 3", "１、３", "1+3"])
def test_these_tick_the_first_and_the_third(words):
    assert parse_ticks(words, FACT) == Ticks([1, 3])


@pytest.mark.parametrize(
    ("words", "ticks"),
    [
        ("1 and 3, because of the bill", Ticks([1, 3], "because of the bill")),
        ("1 and 3. Both cost too much.", Ticks([1, 3], "Both cost too much.")),
        ("1, 3\nAlso Varnish", Ticks([1, 3], "Also Varnish")),
        ("2 and also Varnish", Ticks([2], "and also Varnish")),
        ("all of them", Ticks([1, 2, 3])),
    ],
)
def test_own_words_may_follow(words, ticks):
    assert parse_ticks(words, FACT) == ticks


@pytest.mark.parametrize(
    "words",
    ["2 and 3 are wrong", "1: no, 2: yes", "1. no\n2. yes", "1 and 4", "1.5 seconds", "1,200", "1 and 3?", "3 times"],
)
def test_these_are_left_for_the_agent_to_read(words):
    assert parse_ticks(words, FACT) is None


@pytest.mark.parametrize("words", ["１，３。", "１\u3000３", "1と3", "١، ٣", "١ و ٣", "１＋３"])
def test_ticks_count_in_any_script(words):
    assert parse_ticks(words, FACT) == Ticks([1, 3])
