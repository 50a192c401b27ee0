"""The fake model, driven through the real SDK: each strict check can fail, and each fault happens."""

import asyncio
import json

import anthropic
import httpx2
import pytest

from tests.fakes.model import Gate, ask, call, http_error, reply, text, thinking
from tests.harness import eventually

USE = {"type": "tool_use", "id": "t1", "name": "read_file", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "the file"}
WORDS = {"type": "text", "text": "words"}


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


@pytest.fixture
async def client(model):
    async with anthropic.AsyncAnthropic(api_key=model.api_key, base_url=model.url, max_retries=0) as client:
        yield client


async def send(client, *messages, role="Architect", **options):
    options = {"model": "m", "max_tokens": 100, "system": f"You are {role}, at work.", **options}
    async with client.messages.stream(messages=messages or [user(WORDS)], **options) as stream:
        return await stream.get_final_message()


@pytest.mark.parametrize(
    ("messages", "options", "complaint"),
    [
        ([user(WORDS), assistant(USE), user(WORDS)], {}, "without `tool_result`"),
        ([user(WORDS), assistant(USE), user(WORDS, RESULT)], {}, "must come first"),
        ([user(RESULT)], {}, "unexpected `tool_use_id`"),
        ([user({"type": "text", "text": " "})], {}, "must be non-empty"),
        ([user()], {}, "non-empty content"),
        ([user({**WORDS, "parsed": 1})], {}, "text.parsed: Extra inputs"),
        ([assistant(WORDS), user(WORDS)], {}, "first message"),
        ([user(WORDS), assistant(WORDS)], {}, "end with a user message"),
        ([user(WORDS)], {"extra_body": {"temperature": 0}}, "temperature: Extra inputs"),
        ([user(WORDS)], {"tools": [{"name": "a.b", "input_schema": {"type": "object"}}]}, "not a valid name"),
        ([user({"type": "text", "text": "x" * 4000})], {"model": "small"}, r"too long: 10\d\d tokens > 500 maximum"),
        ([user(*[{**WORDS, "cache_control": {"type": "ephemeral"}}] * 5)], {}, "maximum of 4"),
        ([user(WORDS)], {}, "No reply is scripted for Architect"),
    ],
)
async def test_a_bad_request_is_refused(model, client, messages, options, complaint):
    model.windows["small"] = 500
    with pytest.raises(anthropic.BadRequestError, match=complaint):
        await send(client, *messages, **options)
    assert model.violations.pop()


async def test_thinking_and_the_cache_are_bound_to_the_prefix(model, client):
    model.script(thinking("Hmm") + text("One moment") + ask("Which?", "A", ("B", "why")), "Done")
    cached = {"cache_control": {"type": "ephemeral"}}
    long = {**WORDS, "text": "words " * 1_000}
    first = await send(client, user({**long, **cached}), **cached)
    assert first.stop_reason == "tool_use"
    assert first.content[2].input["options"] == [{"label": "A"}, {"label": "B", "detail": "why"}]
    rest = [assistant(*first.content), user({**RESULT, "tool_use_id": first.content[2].id})]

    second = await send(client, user(long), *rest, **cached)
    assert (first.usage.cache_read_input_tokens, model.requests[1].last) == (0, "the file")
    assert second.usage.cache_read_input_tokens == model.requests[0].tokens
    for opening, options in ((long, {"role": "Forge"}), (long, {"model": "n"}), ({**WORDS, "text": "other"}, {})):
        with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
            await send(client, user(opening), *rest, **options)
        model.violations.pop()


async def test_scripts_are_kept_by_role(model, client):
    model.script("anyone")
    model.script("first", role="Test writer")
    model.always(lambda request: f"{request.role} again", role="Test writer")
    said = [(await send(client, role=role)).content[0].text for role in ("Test writer", "Test writer", "Loom")]
    assert said == ["first", "Test writer again", "anyone"]
    assert len(await model.wait_for_requests(2, role="Test writer")) == 2


async def test_keys_models_and_plain_json(model, client):
    model.windows["small"], model.unknown_models = 500, {"gone"}
    assert (await client.models.retrieve("small")).max_input_tokens == 500
    with pytest.raises(anthropic.NotFoundError):
        await client.models.retrieve("gone")
    with pytest.raises(anthropic.AuthenticationError):
        await send(client.with_options(api_key="wrong"))
    assert model.violations.pop() == "invalid x-api-key"
    model.script(reply(call("read_file", path="x"), stop_reason="max_tokens"))
    message = await client.messages.create(model="m", max_tokens=9, messages=[user(WORDS)])
    assert (message.stop_reason, message.content[0].input) == ("max_tokens", {"path": "x"})


async def test_errors_before_and_in_mid_stream(model, client):
    model.script(http_error(429, retry_after=7), text("cut", breaks="error"), text("cut", breaks="drop"))
    with pytest.raises(anthropic.RateLimitError) as caught:
        await send(client)
    assert caught.value.response.headers["retry-after"] == "7"
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        await send(client)
    with pytest.raises((anthropic.APIConnectionError, httpx2.TransportError)):
        await send(client)


async def test_a_gate_holds_a_stream_and_sees_the_client_leave(model, client):
    gates = Gate(), Gate()
    model.script(*(text("a" * 16 + "b" * 16, gate=gate) for gate in gates))
    async with client.messages.stream(model="m", max_tokens=9, messages=[user(WORDS)]) as stream:
        assert await anext(stream.text_stream) == "a" * 16
        gates[0].release()
        assert (await stream.get_final_text()).endswith("b")
    leaving = asyncio.create_task(send(client))
    await gates[1].reached()
    leaving.cancel()
    await eventually(lambda: gates[1].abandoned)


async def test_the_relay_shows_only_what_is_new(model, client, tmp_path):
    model.relay(tmp_path)
    pending = asyncio.create_task(send(client))
    await eventually((tmp_path / "request-1.txt").exists)
    for number in (1, 2):
        (tmp_path / f"reply-{number}.json").write_text(json.dumps([USE]))
    assert (await pending).content[0].name == "read_file"
    await send(client, user(WORDS), assistant(USE), user(RESULT))
    first, second = ((tmp_path / f"request-{number}.txt").read_text() for number in (1, 2))
    assert "at work" in first and "words" in first
    assert "the file" in second and "at work" not in second and "words" not in second
