"""One MCP server's connection, made again whenever it is found broken."""

import asyncio
import contextlib
import os
import tempfile
from typing import TYPE_CHECKING, Any, TextIO

from bot.errors import Problem
from bot.mcp_client.config import ServerConfig
from bot.network import load_tls_context
from bot.repository.git.environment import inherit_environment

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, Tool

LIVENESS_TIMEOUT_SECONDS = 5


class McpConnection:
    """The connection to one MCP server, and the tools that it listed."""

    def __init__(self, config: ServerConfig, start_timeout: float) -> None:
        self.tools: list[Tool] = []
        self._config = config
        self._start_timeout = start_timeout
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._lock = asyncio.Lock()
        self._calls = 0
        self._refusal = ""

    async def open(self) -> "Client":
        """Return a client that works, connecting again if need be. Raises a Problem that says why there is none."""
        async with self._lock:
            if self._client and (self._calls or await self._is_responding(self._client)):
                return self._client
            await self.close()
            ready: asyncio.Future[Client | str] = asyncio.get_running_loop().create_future()
            self._closing.clear()
            self._holder = asyncio.create_task(self._hold_open(ready))
            await asyncio.wait([ready], timeout=self._start_timeout)
            outcome: Client | str = f"it did not start within {self._start_timeout:g} seconds"
            if ready.done():
                outcome = ready.result()
            if isinstance(outcome, str):
                await self.close()
                raise Problem(outcome)
            return outcome

    async def call_tool(self, tool: str, arguments: dict[str, Any], timeout: float) -> "CallToolResult":
        client = await self.open()
        self._calls += 1
        try:
            return await asyncio.wait_for(client.call_tool(tool, arguments), timeout)
        finally:
            self._calls -= 1

    async def close(self) -> None:
        if self._holder:
            if not self._client:
                self._holder.cancel()
            self._closing.set()
            await asyncio.wait([self._holder])
            self._holder = None

    def describe_error(self, error: BaseException) -> str:
        """Describe an error in one line, without the configuration's secrets."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        return self._redact_secrets(str(error) or type(error).__name__).splitlines()[0][:300]

    def _redact_secrets(self, text: str) -> str:
        for secret in sorted({*self._config.secrets, self._config.url} - {""}, key=len, reverse=True):
            text = text.replace(secret, "[redacted]")
        return text

    async def _is_responding(self, client: "Client") -> bool:
        """Check the connection before a call. A call that fails may have had its effect, so it is never repeated."""
        try:
            await asyncio.wait_for(client.list_tools(), LIVENESS_TIMEOUT_SECONDS)
        except Exception:
            return False
        return True

    async def _hold_open(self, ready: "asyncio.Future[Client | str]") -> None:
        """Connect, set `ready` to the client or to the cause of the failure, and stay connected until closed.

        It runs as a task of its own: the SDK must enter and leave a client in one task, which a crash cancels.
        """
        with tempfile.TemporaryFile("w+") as stderr:
            try:
                async with contextlib.AsyncExitStack() as stack:
                    client = await self._connect(stack, stderr)
                    self.tools = await _list_all_tools(client)
                    self._client = client
                    ready.set_result(client)
                    await self._closing.wait()
            except Exception as error:
                if not ready.done():
                    ready.set_result(self.describe_error(error) + self._refusal + self._read_last_error_line(stderr))
            finally:
                self._client = None

    def _read_last_error_line(self, stderr: TextIO) -> str:
        """Read the last line that the server wrote to stderr, in brackets, to end an error message with."""
        with open(stderr.fileno(), "rb", closefd=False) as raw:
            raw.seek(max(raw.seek(0, os.SEEK_END) - 20_000, 0))
            lines = self._redact_secrets(raw.read().decode(errors="replace")).strip().splitlines()
        if not lines:
            return ""
        return f" ({lines[-1][:300]})"

    async def _connect(self, stack: contextlib.AsyncExitStack, stderr: TextIO) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.sse import sse_client
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async def note_status(response: httpx2.Response) -> None:
            """Notes the HTTP status, which the SDK's error leaves out. It tells a wrong token from other failures."""
            self._refusal = f" (HTTP {response.status_code})" if response.is_error else ""

        def build_http_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
            """Builds the client for either remote transport, in place of the one that the SDK would ask for."""
            return httpx2.AsyncClient(
                headers=dict(config.headers),
                timeout=httpx2.Timeout(30, read=None),
                verify=load_tls_context(),
                event_hooks={"response": [note_status]},
            )

        config = self._config
        self._refusal = ""
        if config.transport == "stdio":
            # Of our environment, the SDK passes on only PATH, HOME, USER, LOGNAME, SHELL and TERM.
            environment = inherit_environment("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE") | dict(config.env)
            launch = StdioServerParameters(
                command=config.command, args=list(config.args), env=environment, cwd=config.cwd
            )
            transport = stdio_client(launch, errlog=stderr)
        elif config.transport == "sse":
            transport = sse_client(config.url, httpx_client_factory=build_http_client)
        else:
            http = await stack.enter_async_context(build_http_client())
            transport = streamable_http_client(config.url, http_client=http)
        return await stack.enter_async_context(Client(transport, cache=None))


async def _list_all_tools(client: "Client") -> "list[Tool]":
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools
