"""What is posted on a host commands nobody, and says what it leaves out."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.repository.hosts.posted_text import escape_for_host
from bot.repository.pull_requests.opening import Wording, _prepare_wording


@given(
    st.lists(st.sampled_from(["/merge", "@ben", "&#64;cy", "\n", "\r", " ", "\t", "`", "> ", "_", "é"])).map("".join)
)
def test_no_command_or_mention_is_left_and_nothing_else_changes(text):
    posted = escape_for_host(text)
    assert not re.search(r"(?m)^\s*/|(?<![a-z])(@|&#64;)\w", posted)
    assert posted.replace("\u200b", "") == text.replace("\r", "")


def test_addresses_stay_whole():
    text = "Signed-off-by: Ana <ana@example.org> https://example.org/@ana"
    assert escape_for_host(text) == text


@pytest.mark.parametrize(
    "reason", ["It is too slow. " * 30, "Слишком медленно. " * 30, "遅すぎる。" * 90, "x" * 70_000]
)
@pytest.mark.parametrize("fence", ["", "````text\n"])
def test_a_long_description_says_what_it_left_out_and_where_that_is(reason, fence):
    votes = "\n".join(f"- Voter {number}: {reason}" for number in range(200 if len(reason) < 1_000 else 1))
    credit = "Published with Codeplot by Ana. [The conversation](https://example.org/thread)"
    body = _prepare_wording(Wording("Cache", f"Why\n\n<details>\n\n{fence}{votes}\n\n</details>\n\n{credit}")).body
    shown, _, note = body.partition("</details>")
    assert len(body) < 61_000 and shown.count("````") in (0, 2)
    assert "left out" in note and "in the conversation" in note and "- Voter " in note and credit in note
