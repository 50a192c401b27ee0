"""Codeplot puts a stream together by itself, so it is held to what the SDK makes of the same events."""

import pytest
from anthropic.lib.streaming._messages import accumulate_event
from hypothesis import given
from hypothesis import strategies as st

from bot.agent.reply import IncomingReply
from tests.fakes.model.streaming import events

WORDS = st.text(min_size=1).filter(str.strip)
INPUTS = st.dictionaries(WORDS, st.text() | st.integers(0, 2**31) | st.lists(st.text(), max_size=3), max_size=3)
BLOCKS = st.one_of(
    st.builds(lambda text: {"type": "text", "text": text}, WORDS),
    st.builds(lambda text: {"type": "thinking", "thinking": text, "signature": "c2ln"}, st.text()),
    st.builds(lambda given: {"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": given}, INPUTS),
    st.builds(lambda given: {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": given}, INPUTS),
    st.just({"type": "redacted_thinking", "data": "b3BhcXVl"}),
    st.just({"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": []}),
)
USAGE = {"input_tokens": 7, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300, "output_tokens": 4_000}


def streamed(*blocks):
    message = {"id": "m", "role": "assistant", "content": blocks, "stop_reason": "end_turn", "usage": USAGE}
    return [event for event in events(message) if event["type"] != "ping"]


def taking(stream):
    incoming = IncomingReply()
    for event in stream:
        incoming.add_event(event)
    return incoming


def count_spent(incoming):
    return sum(count for kind, count in incoming.count_usage("5m").items() if kind != "cache_read")


@given(st.lists(BLOCKS, max_size=5))
def test_a_reply_is_what_the_sdk_makes_of_its_events(blocks):
    theirs, buffers = None, {}
    for event in streamed(*blocks):
        theirs = accumulate_event(event=event, current_snapshot=theirs, json_bufs=buffers)
    ours = taking(streamed(*blocks))
    assert ours.build_reply().content == [block.to_dict(exclude_none=True) for block in theirs.content] == blocks
    assert (count_spent(ours), ours.count_usage("5m")["cache_read"], ours.build_reply().context_tokens) == (
        4_027,
        300,
        327,
    )


def test_usage_that_the_last_event_leaves_out_is_kept():
    stream = streamed({"type": "text", "text": "Hello"})
    stream[-2]["usage"] = {"input_tokens": None, "output_tokens": 9}
    assert count_spent(taking(stream)) == 36


def test_web_searches_add_to_what_is_spent_and_not_to_the_context():
    stream = streamed({"type": "text", "text": "Hello"})
    stream[-2]["usage"] = {**USAGE, "input_tokens": 50_000}
    incoming = taking(stream)
    assert (count_spent(incoming), incoming.build_reply().context_tokens) == (54_020, 327)


@pytest.mark.parametrize(
    ("written", "read"), [("", {}), ('{"path": "a', {}), ("[1]", {}), ('{"n": NaN}', {"n": "NaN"})]
)
def test_an_input_that_is_no_json_object_can_still_go_back_to_the_api(written, read):
    stream = streamed({"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {}})
    stream[2]["delta"]["partial_json"] = written
    assert taking(stream).build_reply().content[0]["input"] == read
