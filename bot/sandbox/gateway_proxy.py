"""The one port of an install's sandbox that leads out: a proxy that hands each request, decrypted, to a handler.

The sandbox's first program listens on its own loopback network and passes the socket out, so no byte is relayed twice.
Installers keep their registries' real addresses, and so do the lock files that they read and write.
"""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import web

if TYPE_CHECKING:
    from bot.sandbox.gateway_certificates import Authority

PORT = 3128
CERTIFICATE = "/etc/codeplot-gateway.pem"
MAX_CONNECTIONS = 200
OPEN_PORT_SCRIPT = f"""
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as server, socket.create_server(("127.0.0.1", {PORT}), backlog=512) as door:
    socket.send_fds(server, [b"."], [door.fileno()])
os.execv(sys.argv[2], sys.argv[2:])
"""
"""Runs in the sandbox. Its arguments are the descriptor to pass the socket through, and the next program."""

_PROXY = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"]
_TRUST = [
    "SSL_CERT_FILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
]
VARIABLES = dict.fromkeys(_PROXY, f"http://127.0.0.1:{PORT}") | dict.fromkeys(_TRUST, CERTIFICATE)
VARIABLES["NODE_USE_ENV_PROXY"] = "1"
_CONNECT = re.compile(rb"CONNECT \[?([\w.:-]{1,253})\]?:\d+ ")
_TLS_HANDSHAKE = b"\x16"

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


@dataclass(frozen=True)
class ProxyLink:
    """What a sandbox needs to use the proxy: a descriptor to pass its socket through, and a certificate to trust."""

    descriptor: int
    certificate: str


@asynccontextmanager
async def open_proxy(handler: Handler) -> AsyncIterator[ProxyLink]:
    """Run a proxy for one sandbox, which gives each of its HTTP requests to `handler`."""
    from bot.sandbox.gateway_certificates import Authority

    authority = Authority()
    server = web.Server(handler, access_log=None, handler_cancellation=True)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        serving = asyncio.create_task(_accept_connections(ours, server, authority))
        try:
            yield ProxyLink(theirs.fileno(), authority.pem)
        finally:
            serving.cancel()
            await asyncio.wait([serving])
            server.pre_shutdown()
            await server.shutdown(0.1)


async def _accept_connections(channel: socket.socket, server: web.Server, authority: "Authority") -> None:
    """Receive the listening socket from the sandbox, and accept its connections until cancelled."""
    await _wait_until_readable(channel)
    _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    admitting: set[asyncio.Task[None]] = set()
    with socket.socket(fileno=descriptors[0]) as listener:
        listener.setblocking(False)
        async with asyncio.TaskGroup() as tasks:
            while True:
                while len(admitting) + len(server.connections) >= MAX_CONNECTIONS:
                    await asyncio.sleep(0.05)
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                task = tasks.create_task(_admit_connection(connection, server, authority))
                admitting.add(task)
                task.add_done_callback(admitting.discard)


async def _admit_connection(connection: socket.socket, server: web.Server, authority: "Authority") -> None:
    """Gives a connection to the HTTP server. A tunnel that is asked for ends here, and leads to no other host."""
    loop = asyncio.get_running_loop()
    tls = None
    with connection, suppress(OSError, ValueError):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if await _peek_first_byte(connection) == b"C":
            host = await _read_tunnel_host(connection)
            await loop.sock_sendall(connection, b"HTTP/1.1 200 OK\r\n\r\n")
            if await _peek_first_byte(connection) == _TLS_HANDSHAKE:
                tls = authority.build_tls_context(host)
        await loop.connect_accepted_socket(server, connection.dup(), ssl=tls)


async def _read_tunnel_host(connection: socket.socket) -> str:
    """Read a CONNECT request, and return the host that it asks for."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        more = await asyncio.get_running_loop().sock_recv(connection, 4096)
        head += more
        if not more or len(head) > 8192:
            raise ValueError("The request has no end.")
    if not (asked := _CONNECT.match(head)):
        raise ValueError("It asks for no tunnel.")
    return asked[1].decode()


async def _peek_first_byte(connection: socket.socket) -> bytes:
    await _wait_until_readable(connection)
    return connection.recv(1, socket.MSG_PEEK)


async def _wait_until_readable(connection: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(connection, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(connection)
