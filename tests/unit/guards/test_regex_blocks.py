"""Searching many lines at once never rules out a line that matches by itself."""

from hypothesis import example, given
from hypothesis import strategies as st

from bot.repository.reading.patterns import Regex

PIECES = ["a", "b", "^", "$", r"\A", r"\z", r"\b", r"\B", r"\s*", "|", "(?-m)", "(?i-m:^a)", "(?s).", "[^a]", "é"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4), st.lists(st.text("ab é\r", max_size=3), max_size=4))
@example([r"\A", "a"], ["b", "a"])
@example(["a", r"\z"], ["a", "b"])
@example(["(?-m)", "^", "a"], ["b", "a"])
@example(["^", "a", "$"], ["b", "a", "b"])
@example(["a", "$"], ["a" * 10_000 + "b"])
def test_a_block_with_a_matching_line_is_searched(pieces, lines):
    regex = Regex("".join(pieces))
    assert regex.may_match_any(lines) or all(regex.find_match(line) is None for line in lines)


def test_a_block_with_no_match_is_ruled_out():
    assert not Regex("^import redis").may_match_any(["import os", "# import redis"])
