"""The fake Anthropic API: checks each request, and answers from a script."""

import asyncio
import inspect
import traceback
from collections import defaultdict, deque

from aiohttp import web

from tests.fakes.loopback import listen
from tests.fakes.model import billing, clouds
from tests.fakes.model.checks import faults_in
from tests.fakes.model.content import content_of
from tests.fakes.model.relay import Relay
from tests.fakes.model.replies import HttpError, call, http_error, text
from tests.fakes.model.request import Request, count_tokens
from tests.fakes.model.streaming import stream
from tests.fakes.waiting import PATIENCE, Changes

ROLES = {"Architect", "Product manager", "Forge", "Scout", "Loom", "Anvil", "Summariser"}
ROLES |= {"Investigator", "Test writer", "Refactorer", "Documenter", "Fixer", "Doctor"}
ROLES |= {"Guide", "Warden", "Surveyor", "Lookout", "Picket", "Reader"}
MAX_BYTES = 32 * 10**6
NO_SEARCH = "Web search is not enabled for this organization."
NO_WORKSPACE = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
YES = {"supported": True}
CAPABILITIES = {
    "effort": {**YES, **dict.fromkeys(("low", "medium", "high", "xhigh", "max"), YES)},
    "image_input": YES,
    "pdf_input": YES,
    "server_tools": {**YES, "web_search": YES},
    "thinking": {**YES, "types": {"adaptive": YES, "enabled": {"supported": False}}},
}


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
        self.capabilities = CAPABILITIES
        self.hides_text = True  # What is written before a tool call comes back as an empty thinking block.
        self.search_allowed = True  # An organisation may turn web search off, which no capability shows.
        self.workspace = None  # If set, the key needs this id in a header.
        self.cuts_at = None  # Like Ollama, it reads only so many tokens and says nothing.
        self.dollars = 0
        self.recording = True
        self.requests, self.violations = [], []
        self.count = 0
        self._scripts, self._fallbacks = defaultdict(deque), {"Doctor": "OK"}
        self.always(call("report_problems", problems=[]), role="Reader")
        self._cache, self._paused = billing.Cache(), set()
        self._changes = Changes()

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/messages", self._messages)
        app.router.add_post(clouds.BEDROCK_PATH, self._cloud("bedrock", clouds.from_bedrock))
        app.router.add_post(clouds.VERTEX_PATH, self._cloud("vertex", clouds.from_vertex))
        app.router.add_post(clouds.FOUNDRY_PATH, self._cloud("foundry", clouds.from_foundry))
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
        relay = Relay(folder)
        self.always(relay, role)
        if role is None:
            self.always(relay, "Reader")

    def skip(self, seconds):
        """Cache entries age as if so much time had passed."""
        self._cache.skipped += seconds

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
        if self.workspace and http_request.headers.get("anthropic-workspace-id") != self.workspace:
            return http_error(400, NO_WORKSPACE)
        return http_error(404, f"model: {model}") if model in self.unknown_models else None

    async def _describe(self, http_request):
        model = http_request.match_info["id"]
        if error := self._admit(http_request, model) or (not self.has_models_api and http_error(404, "Not found")):
            return error_response(error)
        identity = {"type": "model", "id": model, "display_name": model, "created_at": "2026-01-01T00:00:00Z"}
        limits = {"max_input_tokens": self.windows.get(model, self.window), "max_tokens": 64_000}
        return web.json_response({**identity, **limits, "lifecycle": "active", "capabilities": self.capabilities})

    def _check(self, request):
        try:
            fault = next(faults_in(request, self._paused), None)
        except (KeyError, TypeError, AttributeError):
            fault = f"The request is malformed:\n{traceback.format_exc()}"
        if not fault and request.tokens > (window := self.windows.get(request.model, self.window)):
            fault = f"prompt is too long: {request.tokens} tokens > {window} maximum"
        if not fault and "web_search" in request.tools and not self.search_allowed:
            return http_error(400, NO_SEARCH)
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
        return await self._answer(http_request, body, "anthropic", self._admit(http_request, body.get("model")))

    def _cloud(self, provider, unwrap):
        async def handle(http_request):
            try:
                body = unwrap(http_request, await http_request.read())
            except clouds.Unfit as unfit:
                return error_response(self._refuse(*unfit.args))
            unknown = http_error(404, "Not found") if body["model"] in self.unknown_models else None
            return await self._answer(http_request, body, provider, unknown)

        return handle

    async def _answer(self, http_request, body, provider, refusal):
        self.count += 1
        request = Request(body, self.count, provider=provider)
        if self.recording:
            self.requests.append(request)
        self._changes.notify()
        if len(await http_request.read()) > MAX_BYTES:
            refusal = self._refuse(413, "Request exceeds the maximum allowed number of bytes.")
        script = refusal or self._check(request) or await self._next_reply(request)
        if isinstance(script, HttpError):
            return error_response(script)
        message = self._compose(request, script)
        await asyncio.sleep(script.delay)
        if provider == "bedrock":
            return await stream(http_request, message, script, clouds.aws_frame, "application/vnd.amazon.eventstream")
        if body.get("stream"):
            return await stream(http_request, message, script)
        if script.gate:
            await script.gate.hold()
        if script.breaks == "drop":
            http_request.transport.close()
        return error_response(http_error(529, "Overloaded")) if script.breaks else web.json_response(message)

    def _compose(self, request, script):
        content = content_of(request, script, self.hides_text)
        calls = any(block["type"] == "tool_use" for block in content)
        if script.stop_reason == "pause_turn":
            self._paused.add(request.prefixes[-1][0])
        output = script.output_tokens or count_tokens(script.blocks)  # Hidden text is paid for too.
        request.usage = {**self._input_usage(request), "output_tokens": output}
        if searches := sum(block["type"] == "web_search_tool_result" for block in content):
            request.usage["server_tool_use"] = {"web_search_requests": searches}
        request.dollars = billing.dollars(request.model, request.usage)
        self.dollars += request.dollars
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
        if self.cuts_at:
            read = min(request.tokens, self.cuts_at)
            return {"input_tokens": read, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
        return self._cache.use(request)
