"""The fake Anthropic API: checks each request, and answers from a script."""

import asyncio
import inspect
import traceback
from collections import defaultdict, deque

from aiohttp import web

from tests.fakes.loopback import listen
from tests.fakes.model.checks import faults_in
from tests.fakes.model.relay import Relay
from tests.fakes.model.replies import HttpError, http_error, text
from tests.fakes.model.request import Request, count_tokens
from tests.fakes.model.streaming import stream
from tests.fakes.waiting import PATIENCE, Changes

ROLES = {"Architect", "Product manager", "Forge", "Scout", "Loom", "Anvil", "Summariser"}
ROLES |= {"Investigator", "Test writer", "Refactorer", "Documenter", "Fixer"}


def error_response(error):
    headers = {} if error.retry_after is None else {"retry-after": f"{error.retry_after:g}"}
    if error.retry_after == 0:
        headers["retry-after-ms"] = "1"  # The SDK reads a plain zero as "back off as usual".
    return web.json_response(error.body, status=error.status, headers=headers)


class FakeModel:
    api_key = "sk-ant-api03-fake-model-key"

    def __init__(self):
        self.window = 200_000
        self.windows = {}  # By model, where it differs from `window`.
        self.unknown_models = set()  # These answer 404 everywhere.
        self.has_models_api = True
        self.recording = True
        self.requests, self.violations = [], []
        self.count = 0
        self._scripts, self._fallbacks = defaultdict(deque), {}
        self._cached, self._paused = set(), set()
        self._changes = Changes()

    async def __aenter__(self):
        app = web.Application(client_max_size=32 << 20)
        app.router.add_post("/v1/messages", self._messages)
        app.router.add_get("/v1/models/{id}", self._describe)
        self._runner, self.url = await listen(app)
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()

    def script(self, *replies, role=None):
        """Queue replies: each a Reply, an HTTP error, a string, or a plain or async function of the request."""
        assert role is None or role in ROLES, f"No such role: {role}"
        self._scripts[role].extend(replies)

    def always(self, reply, role=None):
        assert role is None or role in ROLES, f"No such role: {role}"
        self._fallbacks[role] = reply

    def relay(self, folder, role=None):
        self.always(Relay(folder), role)

    @property
    def unused(self):
        """The scripted replies that nothing has asked for yet."""
        return [reply for script in self._scripts.values() for reply in script]

    def requests_of(self, role):
        return [request for request in self.requests if request.role == role]

    async def wait_for_requests(self, count, role=None, timeout=PATIENCE):
        """Wait until there have been `count` requests, and return those so far."""
        __tracebackhide__ = True
        await self._changes.until(
            lambda: (len(self.requests_of(role)) if role else self.count) >= count,
            lambda: f"no request {count}. So far: {[r.role for r in self.requests]}. Violations: {self.violations}",
            timeout,
        )
        return self.requests_of(role) if role else self.requests

    def _refuse(self, status, why):
        self.violations.append(why)
        return http_error(status, why)

    def _admit(self, http_request, model):
        bearer = http_request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key not in (http_request.headers.get("x-api-key"), bearer):
            return self._refuse(401, "invalid x-api-key")
        return http_error(404, f"model: {model}") if model in self.unknown_models else None

    async def _describe(self, http_request):
        model = http_request.match_info["id"]
        if error := self._admit(http_request, model) or (not self.has_models_api and http_error(404, "Not found")):
            return error_response(error)
        identity = {"type": "model", "id": model, "display_name": model, "created_at": "2026-01-01T00:00:00Z"}
        limits = {"max_input_tokens": self.windows.get(model, self.window), "max_tokens": 64_000}
        return web.json_response({**identity, **limits, "lifecycle": "active", "capabilities": None})

    def _check(self, request):
        try:
            fault = next(faults_in(request, self._paused), None)
        except (KeyError, TypeError, AttributeError):
            fault = f"The request is malformed:\n{traceback.format_exc()}"
        if not fault and request.tokens > (window := self.windows.get(request.model, self.window)):
            fault = f"prompt is too long: {request.tokens} tokens > {window} maximum"
        return fault and self._refuse(400, fault)

    async def _next_reply(self, request):
        for role in (request.role, None):
            if self._scripts[role] or role in self._fallbacks:
                found = self._scripts[role].popleft() if self._scripts[role] else self._fallbacks[role]
                break
        else:
            return self._refuse(400, f"No reply is scripted for {request.role}, who was told: {request.last[-600:]}")
        try:
            found = found(request) if callable(found) else found
            found = await found if inspect.isawaitable(found) else found
        except Exception:
            return self._refuse(400, f"The scripted function failed:\n{traceback.format_exc()}")
        return text(found) if isinstance(found, str) else found

    async def _messages(self, http_request):
        body = await http_request.json()
        self.count += 1
        request = Request(body, self.count)
        if self.recording:
            self.requests.append(request)
        self._changes.notify()
        script = self._admit(http_request, body.get("model")) or self._check(request) or await self._next_reply(request)
        if isinstance(script, HttpError):
            return error_response(script)
        message = self._compose(request, script)
        await asyncio.sleep(script.delay)
        if body.get("stream"):
            return await stream(http_request, message, script)
        if script.gate:
            await script.gate.hold()
        if script.breaks == "drop":
            http_request.transport.close()
        return error_response(http_error(529, "Overloaded")) if script.breaks else web.json_response(message)

    def _compose(self, request, script):
        content = [dict(block) for block in script.blocks]
        for index, block in enumerate(content):
            if block["type"] == "tool_use":
                block.setdefault("id", f"toolu_{request.number:06d}_{index}")
            elif block["type"] == "thinking":
                resumed = request.turns[-1][0] == "assistant"
                block["signature"] = request.signature(block["thinking"], -2 if resumed else -1)
        calls = any(block["type"] == "tool_use" for block in content)
        if script.stop_reason == "pause_turn":
            self._paused.add(request.prefixes[-1][0])
        request.usage = {**self._input_usage(request), "output_tokens": script.output_tokens or count_tokens(content)}
        return {
            "id": f"msg_{request.number:06d}",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": content,
            "stop_reason": script.stop_reason or ("tool_use" if calls else "end_turn"),
            "stop_sequence": None,
            "usage": request.usage,
        }

    def _input_usage(self, request):
        read = written = 0
        if request.cache_marks:
            read = max((tokens for key, tokens in request.prefixes if key in self._cached), default=0)
            written = max(request.tokens - read - 3, 0)  # The API always counts a few tokens as plain input.
            self._cached.update(key for key, _ in request.prefixes)
        plain = request.tokens - read - written
        return {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
