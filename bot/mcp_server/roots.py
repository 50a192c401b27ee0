"""Asking an MCP client for its roots: the folders in which it works."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.session import ServerSession
from mcp.shared.exceptions import MCPError
from mcp.types import ListRootsRequest, ListRootsResult
from pydantic import ValidationError

_ANSWER_SECONDS = 5


async def _ask_for_roots(context: Context) -> ListRoots | ListRootsResult:
    """Ask a client that offers roots. One that then fails to give them has none."""
    if context.client_capabilities and context.client_capabilities.roots:
        if not context.session.can_send_request:
            return ListRoots()  # The newer protocol asks in the tool's result, which the library sees to.
        with suppress(MCPError, ValidationError):
            session: ServerSession = context.session
            return await session.send_request(ListRootsRequest(), ListRootsResult, _ANSWER_SECONDS)
    return ListRootsResult(roots=[])


def _list_root_folders(answer: Annotated[ListRootsResult, Resolve(_ask_for_roots)]) -> list[Path]:
    return [Path(url2pathname(urlsplit(str(root.uri)).path)) for root in answer.roots]


Roots = Annotated[list[Path], Resolve(_list_root_folders)]
"""A tool's parameter of this type is filled in by the server, and the agent does not see it."""
