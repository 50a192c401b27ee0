"""A model's reply, put together from the events of its stream.

The SDK can do this too, but it parses a tool's whole input again for each piece of it, so the time to read a long
file or document would grow with the square of its length.
"""

import json
from contextlib import suppress
from dataclasses import dataclass

from bot.agent.context.turns import estimate_text_tokens
from storage.values import Json

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_FIELD_BY_DELTA_TYPE = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


@dataclass(frozen=True)
class Reply:
    content: list[Json]
    stop_reason: str
    context_tokens: int
    """The size of the context that it answered, as the API counted it."""


class IncomingReply:
    """A reply that is still arriving."""

    def __init__(self) -> None:
        self.text = ""
        self._blocks: dict[int, Json] = {}
        self._usage: Json = {}
        self._stop_reason: str | None = None
        self._input_at_start = 0

    def count_usage(self, lifetime: str) -> dict[str, int]:
        """Count each thing that has its own price. Cache writes that the API does not divide up have `lifetime`."""
        written = self._sum_usage("cache_creation_input_tokens")
        written_for_an_hour = 0
        if by_lifetime := self._usage.get("cache_creation"):
            written_for_an_hour = by_lifetime.get("ephemeral_1h_input_tokens") or 0
        elif lifetime == "1h":
            written_for_an_hour = written
        server_tools = self._usage.get("server_tool_use") or {}
        counts = {
            "input": self._sum_usage("input_tokens"),
            "output": self._count_output_tokens(),
            "cache_write": max(written - written_for_an_hour, 0),
            "cache_write_1h": written_for_an_hour,
            "cache_read": self._sum_usage("cache_read_input_tokens"),
            "web_search": server_tools.get("web_search_requests") or 0,
        }
        return {kind: count for kind, count in counts.items() if count}

    def _count_output_tokens(self) -> int:
        """Count the output tokens, or estimate them for a stream that has not ended."""
        output = self._sum_usage("output_tokens")
        if self._stop_reason is None and self._blocks:
            output = max(output, estimate_text_tokens(json.dumps(self._blocks, ensure_ascii=False)))
        return output

    def add_event(self, event: Json) -> None:
        """Take in the stream's next event."""
        match event.get("type"):
            case "message_start":
                self._usage = event["message"].get("usage") or {}
                self._input_at_start = self._sum_usage(*_INPUT_COUNTS)
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                self._extend_block(event["index"], event["delta"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
                self._usage |= _drop_nulls(event.get("usage") or {})  # Totals so far, not increments.

    def build_reply(self) -> Reply:
        """Build the finished reply. Raises ConnectionError if the stream ended too early."""
        if self._stop_reason is None:
            raise ConnectionError("the stream ended before the reply did")
        finished = [_finish_block(block) for block in self._blocks.values()]
        content = [block for block in finished if block]
        # The totals count the context once for each web search. Some compatible servers give nothing but totals.
        return Reply(content, self._stop_reason, self._input_at_start or self._sum_usage(*_INPUT_COUNTS))

    def _extend_block(self, index: int, delta: Json) -> None:
        field = _FIELD_BY_DELTA_TYPE.get(delta["type"])
        if field is None:
            return
        block = self._blocks[index]
        block[field] = (block.get(field) or "") + delta[field]
        if field == "text":
            self.text += delta[field]

    def _sum_usage(self, *names: str) -> int:
        return sum(self._usage.get(name) or 0 for name in names)


def _finish_block(block: Json) -> Json | None:
    """Put a block in the form in which it goes back to the API. Returns None for one that the API would refuse."""
    # An input that is no JSON stays empty, so the call is sent back to the model for what it lacks.
    with suppress(KeyError, ValueError):
        block["input"] = json.loads(block.pop("partial_json"), strict=False, parse_constant=str)
    # Half a surrogate pair is valid JSON, and cannot be stored.
    units = json.dumps(block, ensure_ascii=False).encode("utf-16", "surrogatepass")
    block = json.loads(units.decode("utf-16", "replace"))
    match block["type"]:
        case "text" if not (block.get("text") or "").strip():
            return None
        case "text":
            return {"type": "text", "text": block["text"]}
        case "tool_use":
            arguments = block["input"] if isinstance(block.get("input"), dict) else {}
            return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": arguments}
        case "thinking" if not block.get("signature"):
            return None
    return _drop_nulls(block)


def _drop_nulls(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
