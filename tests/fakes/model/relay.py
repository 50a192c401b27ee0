"""Hands each request to someone else, such as another model, through a folder."""

import asyncio
import json
from pathlib import Path

from tests.fakes.model.replies import reply
from tests.fakes.model.request import readable


class Relay:
    """A reply function: writes request-N.json and request-N.txt, and awaits content blocks in reply-N.json."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._shown = {}  # (role, prefix digest): the request that first showed it

    async def __call__(self, request):
        self._write(f"request-{request.number}.json", json.dumps(request.body, indent=1, ensure_ascii=False))
        self._write(f"request-{request.number}.txt", self._news(request))
        while True:
            try:
                return reply(*json.loads((self.folder / f"reply-{request.number}.json").read_text()))
            except (FileNotFoundError, json.JSONDecodeError):  # Not written yet, or half written.
                await asyncio.sleep(0.05)

    def _write(self, name, content):
        draft = self.folder / f".{name}"
        draft.write_text(content)
        draft.rename(self.folder / name)

    def _news(self, request):
        keys = [(request.role, key) for key, _ in request.prefixes]
        known = sum(key in self._shown for key in keys)
        parts = [f"# Request {request.number}, to {request.role}"]
        if known:
            earlier = self._shown[keys[known - 1]]
            parts.append(f"(The system prompt, the tools and {known - 1} messages are as in request {earlier}.)")
        else:
            tools = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in request.body.get("tools", []))
            parts += [f"## System\n{request.system}", f"## Tools\n{tools or 'None'}"]
        parts += [f"## {role}\n{readable(blocks)}" for role, blocks in request.turns[max(known - 1, 0) :]]
        for key in keys:
            self._shown.setdefault(key, request.number)
        return "\n\n".join(parts) + "\n"
