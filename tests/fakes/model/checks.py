"""Why the Messages API would answer 400."""

import re

from tests.fakes.model.request import blocks_of, open_searches

REQUIRED = {"model", "max_tokens", "messages"}
OPTIONAL = {"cache_control", "container", "inference_geo", "metadata", "output_config", "service_tier"}
OPTIONAL |= {"stop_sequences", "stream", "system", "thinking", "tool_choice", "tools"}
BLOCK_FIELDS = {
    "text": {"text", "citations"},
    "tool_use": {"id", "name", "input", "caller"},
    "tool_result": {"tool_use_id", "content", "is_error"},
    "thinking": {"thinking", "signature"},
}


def faults_in(request, paused):
    """Yield each fault. `paused` holds the prefixes answered with pause_turn, which an assistant turn may follow."""
    body = request.body
    yield from (f"{key}: Extra inputs are not permitted" for key in sorted(set(body) - REQUIRED - OPTIONAL))
    yield from (f"{key}: Field required" for key in sorted(REQUIRED) if not body.get(key))
    yield from tool_faults(body.get("tools", []))
    yield from block_faults("system", blocks_of(body.get("system") or None))
    for index, message in enumerate(request.messages):
        if message["role"] not in ("user", "assistant"):
            yield f"messages.{index}: unexpected role {message['role']!r}"
        if not message["content"]:
            yield f"messages.{index}: all messages must have non-empty content"
        yield from block_faults(f"messages.{index}", blocks_of(message["content"]))
    if request.turns[0][0] != "user":
        yield "messages: the first message must use the user role"
    if request.turns[-1][0] != "user" and request.prefixes[-2][0] not in paused:
        yield "messages: the conversation must end with a user message"
    yield from pairing_faults(request.turns)
    for index, (_, blocks) in enumerate(request.turns):
        for block in blocks:
            if block["type"] == "thinking" and block.get("signature") != request.signature(block["thinking"], index):
                yield f"messages.{index}: Invalid `signature` in `thinking` block: it or what precedes it has changed"
    yield from cache_faults(request)
    yield from search_faults(request)


def cache_faults(request):
    if request.cache_marks > 4:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {request.cache_marks}."
    lifetimes = [place.lifetime for place in request.places if place.lifetime]
    if set(lifetimes) - {"1h", "5m"} or lifetimes != sorted(lifetimes):
        yield "cache_control: a ttl='1h' block must not come after a ttl='5m' block"


def search_faults(request):
    waiting = open_searches(request.turns)
    if not waiting or request.turns[-1][0] == "assistant":
        return
    only_results = all(block["type"] == "tool_result" for block in request.turns[-1][1])
    if waiting != open_searches(request.turns[-2:]) or not only_results or "web_search" not in request.tools:
        yield f"`web_search` tool use with id {waiting[0]} was found without a `web_search_tool_result` block"


def tool_faults(tools):
    names = [tool["name"] for tool in tools]
    if len(names) != len(set(names)):
        yield "tools: Tool names must be unique"
    for tool in tools:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]):
            yield f"tools: {tool['name']!r} is not a valid name"
        if tool.get("type", "custom") == "custom" and tool.get("input_schema", {}).get("type") != "object":
            yield f"tools: the input_schema of {tool['name']} must have the type 'object'"
        for key in tool.get("input_schema", {}).get("properties", {}):
            if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key):
                yield f"tools: Property keys should match pattern '^[a-zA-Z0-9_.-]{{1,64}}$', and {key!r} does not"


def block_faults(place, blocks):
    for block in blocks:
        kind = block["type"]
        if kind in BLOCK_FIELDS and (extra := set(block) - BLOCK_FIELDS[kind] - {"type", "cache_control"}):
            yield f"{place}: {kind}.{min(extra)}: Extra inputs are not permitted"
        if kind == "thinking" and "cache_control" in block:
            yield f"{place}: thinking.cache_control: Extra inputs are not permitted"
        if kind == "image" and len(block["source"]["data"]) > 5 * 2**20:
            yield f"{place}: image exceeds 5 MB maximum"
        if kind == "text" and not block["text"].strip():
            yield f"{place}: text content blocks must be non-empty"
        if kind == "tool_use" and not isinstance(block["input"], dict):
            yield f"{place}: tool_use.input must be an object"
        if kind == "tool_result" and block.get("is_error") and not block.get("content"):
            yield f"{place}: content cannot be empty if `is_error` is true"
        if kind == "tool_result" and isinstance(block.get("content"), list):
            yield from block_faults(place, block["content"])


def pairing_faults(turns):
    awaited, seen = [], set()
    for index, (role, blocks) in enumerate(turns):
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if stray := [key for key in results if key not in awaited or results.count(key) > 1]:
            yield f"messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks: {stray}"
        if unanswered := [key for key in awaited if key not in results]:
            yield f"messages.{index - 1}: `tool_use` ids were found without `tool_result` blocks after: {unanswered}"
        if any(block["type"] != "tool_result" for block in blocks[: len(results)]):
            yield f"messages.{index}: `tool_result` blocks must come first"
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if awaited and role != "assistant":
            yield f"messages.{index}: `tool_use` blocks belong to the assistant"
        if seen.intersection(awaited):
            yield f"messages.{index}: `tool_use` ids must be unique"
        seen.update(awaited)
