"""Loopback servers and ports, and the guard that keeps tests on them."""

import contextlib
import ipaddress
import itertools
import os
import socket

from aiohttp import web

# Below the range that the system hands out by itself, and apart from those of the test processes beside this one.
_PORTS = itertools.cycle(range(first := 12_000 + os.getpid() % 40 * 500, first + 500))


def free_port():
    """A port that nothing else takes before its server has started, or while that restarts."""
    for port in itertools.islice(_PORTS, 500):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("No test port is free")


async def listen(app):
    """Serve an aiohttp application on a free port. Returns its runner and its URL."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def guard_connect(connect, refused):
    """Wrap socket.connect so that it notes and refuses every address beyond this machine."""

    def guarded(sock, address):
        if sock.family in (socket.AF_INET, socket.AF_INET6) and not is_loopback(address[0]):
            refused.append(address[0])
            raise ConnectionRefusedError(f"Tests may open loopback sockets only, not {address[0]}")
        return connect(sock, address)

    return guarded


def guard_lookup(getaddrinfo, refused):
    """The same for name look-ups, which would otherwise pass or fail with the machine's network."""

    def guarded(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        if name and name != "0.0.0.0" and not is_loopback(name):
            refused.append(name)
            raise socket.gaierror(socket.EAI_NONAME, f"Tests may look up loopback names only, not {name}")
        return getaddrinfo(host, *args, **kwargs)

    return guarded
