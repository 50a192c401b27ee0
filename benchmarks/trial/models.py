"""Who answers the trial's model requests: the Anthropic API, or players who read a folder for each part."""

import asyncio
import json
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from anthropic import AsyncAnthropic
from pydantic import BaseModel, ValidationError

from benchmarks.trial.case import TrialError

Json = dict[str, Any]
PARTS = ("codeplot", "second-reader", "general", "team", "judge")
MAX_TOKENS = 32_000
MAX_UNUSABLE_REPLIES = 4
POLL_SECONDS = 0.3


class Models(Protocol):
    async def answer(self, part: str, case: str, body: Json) -> list[Json]:
        """Give the content blocks that answer a request to the Messages API."""

    def finish(self, case: str, parts: Iterable[str]) -> None:
        """Note that these parts will get no more requests for the case."""


class Api:
    def __init__(self, client: AsyncAnthropic, model: str) -> None:
        self.client = client
        self.model = model

    async def answer(self, part: str, case: str, body: Json) -> list[Json]:
        options = {"max_tokens": MAX_TOKENS, "thinking": {"type": "adaptive"}, "cache_control": {"type": "ephemeral"}}
        async with self.client.messages.stream(model=self.model, **options, **body) as stream:
            message = await stream.get_final_message()
        return [block.to_dict(exclude_none=True) for block in message.content]

    def finish(self, case: str, parts: Iterable[str]) -> None:
        """Do nothing, since the API waits for no end."""


class Relay:
    """The trial's side of the folders that relay.py describes."""

    def __init__(self, folder: Path, cases: list[str]) -> None:
        self.folder = folder
        for part in PARTS:
            # What a run that was cut off left waiting is asked anew.
            shutil.rmtree(folder / part, ignore_errors=True)
            (folder / part).mkdir(parents=True)
            _write_whole(folder / part / "cases.json", cases)

    async def answer(self, part: str, case: str, body: Json) -> list[Json]:
        name = f"{case}-{secrets.token_hex(3)}"
        request = self.folder / part / f"{name}.request"
        reply = request.with_suffix(".reply")
        _write_whole(request, {"case": case, "body": body})
        try:
            while not reply.exists():
                await asyncio.sleep(POLL_SECONDS)
        finally:
            request.unlink()
        blocks: list[Json] = json.loads(reply.read_text(encoding="utf-8"))
        for number, block in enumerate(blocks):
            if block["type"] == "tool_use":
                block["id"] = f"toolu_{secrets.token_hex(6)}_{number}"
        return blocks

    def finish(self, case: str, parts: Iterable[str]) -> None:
        for part in parts:
            (self.folder / part / f"{case}.finished").touch()


def _write_whole(path: Path, value: object) -> None:
    """Write JSON so that a reader never sees half of it."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value), encoding="utf-8")
    draft.rename(path)


def read_prompt(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


class Conversation:
    """One model's context. Each tool is a pydantic model, whose docstring is the tool's description."""

    def __init__(self, models: Models, part: str, case: str, system: list[str], tools: dict[str, type[BaseModel]]):
        self._models = models
        self._part = part
        self._case = case
        self._tools = tools
        self._head = {
            "system": [{"type": "text", "text": text} for text in system],
            "tools": [_describe_tool(name, tool) for name, tool in tools.items()],
        }
        self._messages: list[Json] = []
        self._call_ids: list[str] = []

    async def send(self, text: str = "", results: Iterable[str] = ()) -> list[BaseModel]:
        """Send a result for each of the last calls, and some text. Give the next calls, once all are valid."""
        for _ in range(MAX_UNUSABLE_REPLIES):
            blocks = await self._exchange(text, results)
            try:
                return self._parse_calls(blocks)
            except TrialError as error:
                results = ["Not done."] * len(self._call_ids)
                text = str(error)
        raise TrialError(f"The {self._part} gave {MAX_UNUSABLE_REPLIES} unusable replies. {text}")

    async def _exchange(self, text: str, results: Iterable[str]) -> list[Json]:
        content = [
            {"type": "tool_result", "tool_use_id": call_id, "content": result}
            for call_id, result in zip(self._call_ids, results, strict=True)
        ]
        if text:
            content.append({"type": "text", "text": text})
        self._messages.append({"role": "user", "content": content})
        blocks = await self._models.answer(self._part, self._case, {**self._head, "messages": self._messages})
        self._messages.append({"role": "assistant", "content": blocks})
        self._call_ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        return blocks

    def _parse_calls(self, blocks: list[Json]) -> list[BaseModel]:
        calls = [block for block in blocks if block["type"] == "tool_use"]
        if not calls or any(call["name"] not in self._tools for call in calls):
            raise TrialError(f"Nobody sees plain text. Call one of your tools: {', '.join(self._tools)}.")
        try:
            return [self._tools[call["name"]].model_validate(call["input"]) for call in calls]
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise TrialError(f"A call's input is wrong, so make your calls again. {faults}") from None


def _describe_tool(name: str, tool: type[BaseModel]) -> Json:
    schema = tool.model_json_schema()
    return {"name": name, "description": schema.pop("description"), "input_schema": schema}
