"""A model's reply, put together from the events of its stream.

The SDK can do this too, but it parses a tool's whole input again for each piece of it, so the time to read a long
file or document would grow with the square of its length.
"""

import json
from contextlib import suppress
from dataclasses import dataclass

from bot.agent.context.turns import estimate
from storage.values import Json

_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_FIELDS = {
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


class Incoming:
    def __init__(self) -> None:
        self.text = ""
        self._blocks: dict[int, Json] = {}
        self._usage: Json = {}
        self._stop_reason: str | None = None
        self._first_input = 0

    @property
    def cache_reads(self) -> int:
        return self._tokens("cache_read_input_tokens")

    @property
    def spent(self) -> int:
        """Input, output and cache writes."""
        return self._tokens("input_tokens", "cache_creation_input_tokens") + self._output()

    def kinds(self, lifetime: str) -> dict[str, int]:
        """The count of each thing that has its own price. Writes not divided by lifetime have the given one."""
        written = self._tokens("cache_creation_input_tokens")
        long = written if lifetime == "1h" else 0
        if divided := self._usage.get("cache_creation"):
            long = divided.get("ephemeral_1h_input_tokens") or 0
        counts = {
            "input": self._tokens("input_tokens"),
            "output": self._output(),
            "cache_write": max(written - long, 0),
            "cache_write_1h": long,
            "cache_read": self.cache_reads,
            "web_search": (self._usage.get("server_tool_use") or {}).get("web_search_requests") or 0,
        }
        return {kind: count for kind, count in counts.items() if count}

    def _output(self) -> int:
        """Output tokens, which are estimated for a stream that has not ended."""
        output = self._tokens("output_tokens")
        if self._stop_reason is None and self._blocks:
            output = max(output, estimate(json.dumps(self._blocks, ensure_ascii=False)))
        return output

    def add(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._usage = event["message"].get("usage") or {}
                self._first_input = self._tokens(*_INPUT)
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta" if name := _FIELDS.get(event["delta"]["type"]):
                block, piece = self._blocks[event["index"]], event["delta"][name]
                block[name] = (block.get(name) or "") + piece
                if name == "text":
                    self.text += piece
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
                self._usage |= _given(event.get("usage") or {})  # Totals so far, not increments.

    def reply(self) -> Reply:
        if self._stop_reason is None:
            raise ConnectionError("the stream ended before the reply did")
        content = [block for raw in self._blocks.values() if (block := _finished(raw))]
        # The totals count the context once for each web search. Some compatible servers give nothing but totals.
        return Reply(content, self._stop_reason, self._first_input or self._tokens(*_INPUT))

    def _tokens(self, *names: str) -> int:
        return sum(self._usage.get(name) or 0 for name in names)


def _finished(block: Json) -> Json | None:
    """A block in the form in which it goes back to the API, or None for one that the API would refuse."""
    # An input that is no JSON stays empty, so the call is sent back to the model for what it lacks.
    with suppress(KeyError, ValueError):
        block["input"] = json.loads(block.pop("partial_json"), strict=False, parse_constant=str)
    # Half a surrogate pair is valid JSON, and cannot be stored.
    units = json.dumps(block, ensure_ascii=False).encode("utf-16", "surrogatepass")
    block = json.loads(units.decode("utf-16", "replace"))
    match block["type"]:
        case "text":
            return {"type": "text", "text": block["text"]} if (block.get("text") or "").strip() else None
        case "tool_use":
            arguments = block["input"] if isinstance(block.get("input"), dict) else {}
            return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": arguments}
        case "thinking" if not block.get("signature"):
            return None
    return _given(block)


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
