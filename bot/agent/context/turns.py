"""The model's context: what it was sent and has said, read from the log. It only grows, until a new one starts."""

import json
from collections import Counter
from collections.abc import Iterable

from storage import events as ev
from storage.values import Compression, Json, Part, Section, Turn

BYTES_PER_TOKEN = 3.5
"""A guess on the safe side. The API's own count corrects it after each reply."""
IMAGE_TOKENS = 1_600
LOW_AT_SHARE = 0.6
THINKING_BLOCK_TYPES = ("thinking", "redacted_thinking")
PORTABLE_BLOCK_TYPES = ("text", "image", "tool_use", "tool_result")
"""The blocks that a new context keeps. Thinking is signed for the old one, and a web search needs its tool."""


def estimate_text_tokens(text: str) -> int:
    """Estimate the tokens in a text."""
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN) + 1


def estimate_block_tokens(block: Json) -> int:
    """Estimate the tokens in a content block."""
    if block["type"] == "image":
        return IMAGE_TOKENS
    return estimate_text_tokens(json.dumps(block, ensure_ascii=False))


def estimate_turn_tokens(turns: Iterable[Turn]) -> int:
    """Estimate the tokens in some turns."""
    return sum(estimate_block_tokens(part.block) for turn in turns for part in turn.parts)


def build_text_part(text: str, section: Section = "recent") -> Part:
    return Part(block={"type": "text", "text": text}, section=section)


def format_block(block: Json) -> str:
    """Format a block as plain text, for a reader other than the agent itself."""
    match block["type"]:
        case "text":
            return str(block["text"])
        case "tool_result":
            return str(block["content"])
        case "tool_use":
            return f"{block['name']}({json.dumps(block['input'], ensure_ascii=False)})"
    return ""


def format_turns(turns: Iterable[Turn]) -> str:
    """Format turns as plain text that says who spoke."""
    lines = []
    for turn in turns:
        for part in turn.parts:
            if text := format_block(part.block):
                lines.append(_choose_label(turn, part) + text)
    return "\n".join(lines)


def _choose_label(turn: Turn, part: Part) -> str:
    if part.block["type"] == "tool_use":
        return "Agent called: "
    if part.block["type"] == "tool_result":
        return "Result: "
    if turn.role == "assistant":
        return "Agent: "
    return ""


class Context:
    """The conversation that the model is sent, with a running estimate of its size."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.fingerprint = ""
        """Of the model, prompt and tools that this context was started for."""
        self.budget = 0
        self.overhead = 0
        """The tokens that the prompt and the tools take."""
        self.sections: Counter[str] = Counter()
        """The estimated tokens in each section."""
        self.last_compression: Compression | None = None
        self._token_correction = 0
        self._calls_without_result: set[str] = set()
        self._waiting_searches: set[str] = set()
        self._tool_names: dict[str, str] = {}

    @property
    def used_tokens(self) -> int:
        """The tokens that the next model request will take, with its prompt and tools."""
        return self.overhead + self.sections.total() + self._token_correction

    @property
    def is_running_low(self) -> bool:
        """Whether the context is so full that people are warned of a compression."""
        return bool(self.budget) and self.used_tokens > self.budget * LOW_AT_SHARE

    @property
    def has_waiting_search(self) -> bool:
        """Whether a web search has yet to run. One beside other calls runs only once their results are in."""
        return bool(self._waiting_searches)

    @property
    def has_stranded_search(self) -> bool:
        """Whether a waiting search would get the request refused: only its own turn's tool results may follow it."""
        if not self._waiting_searches:
            return False
        in_last_reply = {part.block.get("id") for turn in self.turns[-2:] for part in turn.parts}
        only_results = all(part.block["type"] == "tool_result" for part in self.turns[-1].parts)
        return not (only_results and self._waiting_searches <= in_last_reply)

    @property
    def image_sizes(self) -> list[int]:
        """The size of each image, as it is sent."""
        blocks = (part.block for turn in self.turns for part in turn.parts)
        return [len(block["source"]["data"]) for block in blocks if block["type"] == "image"]

    def build_messages(self) -> list[Json]:
        """Build the messages of a model request."""
        return [{"role": turn.role, "content": [part.block for part in turn.parts]} for turn in self.turns]

    def apply(self, event: ev.Event) -> None:
        """Add to the context what an event means for the model."""
        match event:
            case ev.Told():
                self._add_part("user", build_text_part(event.text, event.section))
                for image in event.images:
                    self._add_part("user", Part(block=image))
            case ev.Replied():
                if event.context_tokens:
                    self._token_correction += event.context_tokens - self.used_tokens
                for block in event.content:
                    self._add_part("assistant", Part(block=block))
                self._tool_names.update((call["id"], call["name"]) for call in event.calls)
                self._calls_without_result.update(call["id"] for call in event.calls)
            case ev.CallDeferred():
                self._add_result(event.call_id, event.text, error=False)
            case ev.CallEnded():
                name = self._tool_names.pop(event.call_id)
                if event.call_id in self._calls_without_result:
                    self._add_result(event.call_id, event.text, error=event.status in ("failed", "refused"))
                else:
                    self._add_part(
                        "user", build_text_part(f"[Codeplot] Your pending {name} call has ended: {event.text}")
                    )
            case ev.ContextStarted():
                self._start_new_context(event)

    def _add_result(self, call_id: str, text: str, *, error: bool) -> None:
        self._calls_without_result.discard(call_id)
        block: Json = {"type": "tool_result", "tool_use_id": call_id, "content": text or "(nothing)"}
        if error:
            block["is_error"] = True
        self._add_part("user", Part(block=block))
        # Results come first in their message. This message has not been sent yet, so the order is still free.
        self.turns[-1].parts.sort(key=lambda part: part.block["type"] != "tool_result")

    def _add_part(self, role: str, part: Part) -> None:
        if not self.turns or self.turns[-1].role != role:
            self.turns.append(Turn.model_validate({"role": role, "parts": []}))
        self.turns[-1].parts.append(part)
        self.sections[part.section] += estimate_block_tokens(part.block)
        if part.block["type"] == "server_tool_use":
            self._waiting_searches.add(part.block["id"])
        elif part.block["type"] == "web_search_tool_result":
            self._waiting_searches.discard(part.block["tool_use_id"])

    def _start_new_context(self, event: ev.ContextStarted) -> None:
        """Start again from the event's turns, or else from the present ones, less the blocks that are not portable."""
        turns = self.turns if event.turns is None else event.turns
        self.fingerprint = event.fingerprint
        self.budget = event.budget
        self.overhead = event.overhead
        self.last_compression = event.compression or self.last_compression
        self.turns = []
        self.sections = Counter()
        self._token_correction = 0
        self._waiting_searches.clear()
        for turn in turns:
            for part in turn.parts:
                if part.block["type"] in PORTABLE_BLOCK_TYPES:
                    self._add_part(turn.role, part)
