"""The gateway's own requests to the registries. It follows their redirects, and adds their credentials."""

import base64
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from bot.errors import Problem
from bot.network import describe_connection_failure, load_tls_context
from bot.sandbox.installs.registries import Registry
from bot.web_fetch import MAX_REDIRECTS, Resolver, Route, choose_route
from storage.secrets.scope import Scope

_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class RegistryToken:
    """A credential for a registry, and the addresses that it may be sent to."""

    value: str = field(repr=False)
    scope: Scope

    def build_auth_header(self, registry: Registry, url: URL) -> dict[str, str]:
        """Build the Authorization header for an address, or none if the token may not go there.

        It goes nowhere outside its scope, and over plain HTTP only to a registry that the operator gave so.
        """
        if not self.scope.covers(str(url)) or not (url.scheme == "https" or registry.is_same_origin(url)):
            return {}
        has_user = ":" in self.value
        if registry.language == "npm" and not has_user:
            return {"Authorization": f"Bearer {self.value}"}
        pair = self.value if has_user else f"__token__:{self.value}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


class RegistryDenied(Problem):
    """The registry does not take this credential."""


Trial = Callable[[RegistryToken], Awaitable[None]]
"""Raises RegistryDenied unless the token opens what was refused."""
Authorize = Callable[[Registry, Trial], Awaitable[RegistryToken | None]]


class _CheckedNames(AbstractResolver):
    """Answers only with addresses that were checked: a second look-up of a name could answer differently."""

    def __init__(self) -> None:
        self.addresses: dict[tuple[str, int], Sequence[str]] = {}

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        return [
            ResolveResult(hostname=host, host=address, port=port, family=0, proto=0, flags=socket.AI_NUMERICHOST)
            for address in self.addresses.get((host, port), [])
        ]

    async def close(self) -> None:
        self.addresses.clear()


class RegistryClient:
    """An HTTP client that reaches only public addresses, the registries and the hosts that the operator listed."""

    def __init__(self, registries: Sequence[Registry], listed_hosts: Sequence[str], resolver: Resolver) -> None:
        self._listed = [*listed_hosts, *(f"{each.url.host_subcomponent}:{each.url.port}" for each in registries)]
        self._resolver = resolver
        self._names = _CheckedNames()
        self._routes: dict[URL, Route] = {}
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._names, ssl=load_tls_context()),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=120),
            headers={"User-Agent": "Codeplot"},
            read_bufsize=1 << 20,
        )

    async def close(self) -> None:
        await self._http.close()

    async def send_request(
        self, method: str, registry: Registry, url: URL, headers: Mapping[str, str], token: RegistryToken | None
    ) -> aiohttp.ClientResponse:
        """Send an HTTP request, and follow its redirects.

        Each redirect is checked, and given the credential or not, as if it had been asked for.
        """
        for _ in range(MAX_REDIRECTS + 1):
            route = await self._check_address(url)
            credential = {}
            if token:
                credential = token.build_auth_header(registry, url)
            try:
                response = await self._http.request(
                    method,
                    url.with_user(None),
                    headers={**headers, **credential},
                    allow_redirects=False,
                    proxy=route.proxy,
                )
            except (aiohttp.ClientError, TimeoutError) as error:
                # Not chained: the error's text can quote a header, and so a credential.
                raise Problem(f"{url.host} could not be reached ({describe_connection_failure(error)}).") from None
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                return response
            response.release()
            url = url.join(URL(response.headers["Location"], encoded=True))
        raise Problem(f"{registry.url.host} redirects more than {MAX_REDIRECTS} times.")

    async def _check_address(self, url: URL) -> Route:
        """Return the route to a URL, or raise Problem if it may not be reached. Tell the resolver what to answer."""
        if url.scheme not in ("http", "https") or not url.raw_host or not url.port:
            raise Problem("The registry leads to an address that is neither http:// nor https://.")
        if url.origin() not in self._routes:
            route = await choose_route(str(url.origin()), url.raw_host, url.port, self._listed, self._resolver)
            if route.proxy:
                await self._admit_proxy(URL(route.proxy))
            else:
                self._names.addresses[url.raw_host, url.port] = route.addresses
            self._routes[url.origin()] = route
        return self._routes[url.origin()]

    async def _admit_proxy(self, proxy: URL) -> None:
        """Let the client find the proxy, wherever that is: the operator chose it."""
        host = proxy.raw_host or ""
        port = proxy.port or 0
        try:
            self._names.addresses[host, port] = await self._resolver(host, port)
        except OSError:
            raise Problem(f"The proxy {host} was not found. Check HTTPS_PROXY.") from None
