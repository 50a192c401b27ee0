"""A company's network on loopback: the real tinyproxy, and behind it a gateway with a private certificate authority.

`network.publish("slack.test", slack.url)` makes a fake reachable as https://slack.test. No resolver knows such a name,
so the proxy is the only way there. tinyproxy hands every request to the gateway, which knows only what was published.
"""

import asyncio
import contextlib
import shutil
import socket
from urllib.parse import urlsplit

import pytest

from bot.sandbox.gateway_certificates import Authority
from tests.fakes.loopback import free_port
from tests.fakes.waiting import eventually

PASSWORD = "gate-keeper-4821"


class CompanyNetwork:
    def __init__(self, folder):
        self.asked = []  # The host of each tunnel or request that the proxy passed on.
        self.certificate = folder / "company.pem"
        self._folder = folder
        self._authority = Authority()
        self._ports = {}
        self._connections = set()

    async def __aenter__(self):
        if not shutil.which("tinyproxy"):
            pytest.skip("tinyproxy is not installed")
        self.certificate.write_text(self._authority.pem)
        self._gateway = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = free_port()
        config = self._folder / "tinyproxy.conf"
        config.write_text(
            f"Listen 127.0.0.1\nPort {self.port}\nTimeout 60\nMaxClients 100\nLogLevel Critical\n"
            f"BasicAuth codeplot {PASSWORD}\nUpstream http 127.0.0.1:{self._gateway.sockets[0].getsockname()[1]}\n"
        )
        self._proxy = await asyncio.create_subprocess_exec("tinyproxy", "-d", "-c", config)
        await eventually(self._is_listening)
        return self

    async def __aexit__(self, *error):
        self._proxy.kill()
        await self._proxy.wait()
        self._gateway.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    @property
    def url(self):
        return f"http://codeplot:{PASSWORD}@127.0.0.1:{self.port}"

    @property
    def settings(self):
        return {"HTTPS_PROXY": self.url, "HTTP_PROXY": self.url, "SSL_CERT_FILE": str(self.certificate)}

    def publish(self, name, url):
        """Makes a loopback server reachable under a name, over HTTPS and plain HTTP. Gives its HTTPS address."""
        self._ports[name] = urlsplit(url).port
        return f"https://{name}"

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _accept(self, reader, writer):
        self._connections.add(asyncio.create_task(self._pass_on(reader, writer)))

    async def _pass_on(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            head = await reader.readuntil(b"\r\n\r\n")
            method, target, _ = head.decode().split(" ", 2)
            host = urlsplit(f"//{target}" if method == "CONNECT" else target).hostname
            self.asked.append(host)
            if host not in self._ports:
                writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                return
            answers, requests = await asyncio.open_connection("127.0.0.1", self._ports[host])
            with contextlib.closing(requests):
                if method == "CONNECT":
                    writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                    await writer.start_tls(self._authority.build_tls_context(host))
                else:
                    requests.write(head)
                await asyncio.gather(_copy(reader, requests), _copy(answers, writer))


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
