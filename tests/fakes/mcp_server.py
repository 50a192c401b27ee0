"""A real MCP server. Run it bare for stdio, or with `streamable-http` or `sse` and a port."""

import asyncio
import json
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations

HOSTS = TransportSecuritySettings(allowed_hosts=["127.0.0.1:*", "tickets.test"])

server = MCPServer("tickets", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def read_ticket(number: int) -> str:
    """Read a ticket."""
    return f"Ticket {number}: product pages are slow"


@server.tool(name="tickets.delete", annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
def delete_ticket(number: int) -> str:
    """Delete a ticket."""
    return f"Deleted ticket {number}"


@server.tool()
def about(context: Context) -> str:
    """Tell this server's process id and environment, and the request's headers."""
    headers = getattr(context.request_context.request, "headers", {})
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ), "headers": dict(headers)})


@server.tool()
async def hang() -> str:
    """Never answer."""
    await asyncio.Event().wait()


@server.tool()
def crash() -> str:
    """Exit in the middle of the call."""
    os._exit(1)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run(sys.argv[1], port=int(sys.argv[2]), transport_security=HOSTS)
    else:
        server.run()
