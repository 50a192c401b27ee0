"""Fetching a web page for the model, without letting a URL reach into the server's own network."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import socket
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.errors import Problem
from bot.network import describe_connection_failure, find_proxy, load_tls_context

if TYPE_CHECKING:
    import httpx  # It brings rich and pygments with it, which an idle server does without.

MAX_PAGE_BYTES = 2 * 1024 * 1024
MAX_REDIRECTS = 5
HEADERS = {"User-Agent": "Codeplot", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8", "Accept-Encoding": "gzip"}
GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
NAT64 = ipaddress.ip_network("64:ff9b::/96")
PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")  # Older Pythons call most of it global.
_USUAL_PORTS = {"http": 80, "https": 443}

Resolver = Callable[[str, int], Awaitable[Sequence[str]]]


@dataclass(frozen=True)
class Page:
    """A fetched page's text, and its address after any redirects."""

    url: str
    text: str


@dataclass(frozen=True)
class Route:
    """How to reach a host: by its name through a proxy, or directly at the addresses that were checked."""

    proxy: str | None = field(repr=False)
    addresses: Sequence[str]


class Unauthorized(Problem):
    """The site wants a credential, or a better one."""

    def __init__(self, url: str, status: int) -> None:
        import httpx

        super().__init__(f"{_format_url(httpx.URL(url))} refused access (HTTP {status}).")
        self.url = url
        self.status = status


async def resolve_host(host: str, port: int) -> Sequence[str]:
    """Look up a host's IP addresses with the system's resolver."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public_address(address: str) -> bool:
    """Return whether an IP address is on the public internet, and not private, local, reserved or multicast."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in PROTOCOL_ASSIGNMENTS
    # Three kinds of IPv6 address carry an IPv4 address, which then decides.
    if ip in NAT64:
        return is_public_address(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
    if inner := ip.ipv4_mapped or ip.sixtofour:
        return is_public_address(str(inner))
    return ip.is_global and ip in GLOBAL_UNICAST


async def fetch_page(
    url: str,
    *,
    listed_hosts: Sequence[str],
    header_for: Callable[[str], Awaitable[dict[str, str]]],
    resolver: Resolver = resolve_host,
    timeout: float = 30,
) -> Page:
    """Fetch a page as text. Each redirect is checked, and given its own credential, as if it had been asked for."""
    import httpx

    target = _parse_url(url)
    try:
        async with asyncio.timeout(timeout):
            for _ in range(MAX_REDIRECTS + 1):
                # The headers come first: `header_for` may refuse the host, whose owner would learn of a look-up.
                headers = await header_for(str(target))
                port = target.port or _USUAL_PORTS[target.scheme]
                route = await choose_route(str(target), target.raw_host.decode(), port, listed_hosts, resolver)
                async with _open_response(target, route, headers) as response:
                    if response.has_redirect_location:
                        target = _parse_url(response.headers["location"], target)
                        continue
                    await _check_status(target, response)
                    body = await _read_body(target, response)
                return Page(str(target), await asyncio.to_thread(_convert_to_text, target, response, body))
    except TimeoutError:
        raise Problem(f"{_format_url(target)} did not load within {timeout:g} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL, zlib.error, UnicodeError) as error:
        # Not chained: the error's text can quote a header, and so a credential.
        cause = describe_connection_failure(error)
        raise Problem(f"{_format_url(target)} could not be loaded ({cause}).") from None
    raise Problem(f"{_format_url(target)} redirects more than {MAX_REDIRECTS} times.")


def _format_url(url: httpx.URL) -> str:
    """Format an address for messages. Its query is left out, since that may hold a secret."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path[:200]}"


def _parse_url(text: str, came_from: httpx.URL | None = None) -> httpx.URL:
    """Parse an HTTP or HTTPS address, relative to the page that redirected to it. Raises Problem for any other."""
    import httpx

    try:
        url = came_from.join(text.strip()) if came_from else httpx.URL(text.strip())
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise Problem("Only well-formed http:// and https:// addresses can be fetched.")
    if url.userinfo:
        raise Problem("An address with a user name or password in it cannot be fetched. Leave them out.")
    return url.copy_with(fragment=None)


async def choose_route(url: str, host: str, port: int, listed_hosts: Sequence[str], resolver: Resolver) -> Route:
    """Choose how to reach a URL. Raises Problem if its host may lead to a private network and is not listed."""
    proxy = find_proxy(url)
    name = f"[{host}]" if ":" in host else host
    is_listed = bool({host, name, f"{name}:{port}"} & {entry.lower() for entry in listed_hosts})
    if proxy and is_listed:
        return Route(proxy, [host])
    try:
        addresses = await resolver(host, port)
    except OSError:
        addresses = []
    if not addresses and proxy:
        raise Problem(
            f"The host {host} was not found, so its address cannot be checked. "
            "If only the proxy can find it, the operator can list it in CODEPLOT_FETCH_HOSTS."
        )
    if not addresses:
        raise Problem(f"The host {host} was not found.")
    if not is_listed and not all(map(is_public_address, addresses)):
        raise Problem(f"{host} is on a private network, and the operator has not listed it.")
    if not proxy:
        return Route(None, addresses)
    # The proxy looks the name up again, and may get another answer. Only a certificate then proves who answers.
    if not url.startswith("https:") and host not in addresses:
        raise Problem(
            f"Behind a proxy, plain http:// reaches only hosts that the operator has listed. Use https://{name}."
        )
    return Route(proxy, [host])


@contextlib.asynccontextmanager
async def _open_response(url: httpx.URL, route: Route, credential: dict[str, str]) -> AsyncIterator[httpx.Response]:
    """Send a GET by the route that was checked: a second look-up of the name could answer differently."""
    import httpx

    headers = {**HEADERS, **credential, "Host": url.netloc.decode()}
    extensions = {"sni_hostname": url.raw_host.decode()}
    # A client for each hop, so that no cookie or connection passes between hosts.
    async with httpx.AsyncClient(
        proxy=route.proxy, verify=load_tls_context(), trust_env=False, timeout=httpx.Timeout(None, connect=10)
    ) as client:
        for address in route.addresses:
            request = client.build_request("GET", url.copy_with(host=address), headers=headers, extensions=extensions)
            try:
                response = await client.send(request, stream=True)
                break
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if address == route.addresses[-1]:
                    raise
        async with contextlib.aclosing(response):
            yield response


async def _check_status(url: httpx.URL, response: httpx.Response) -> None:
    """Raise Unauthorized if a response wants a credential, and Problem for any other failure."""
    import httpx

    status = response.status_code
    if await _is_rate_limited(url, response):
        raise Problem(f"{url.host} is limiting the rate of requests. Try again later.")
    if status in (401, 403):
        raise Unauthorized(str(url), status)
    if not response.is_success:
        raise Problem(
            f"{_format_url(url)} answered HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip() + "."
        )


async def _is_rate_limited(url: httpx.URL, response: httpx.Response) -> bool:
    """Return whether a response refuses because of too many requests. Some hosts say that with a 403."""
    if response.status_code != 403:
        return response.status_code == 429
    headers = response.headers
    if "retry-after" in headers or "0" in (headers.get("ratelimit-remaining"), headers.get("x-ratelimit-remaining")):
        return True
    body = await _read_body(url, response)
    return b"rate limit" in body[:2000].lower()


async def _read_body(url: httpx.URL, response: httpx.Response) -> bytes:
    """Read and unpack a response's body. Raises Problem as soon as it passes the size limit."""
    encoding = response.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip", "deflate"):
        raise Problem(f"{_format_url(url)} is compressed in a way that cannot be read.")
    # Unpacked here, with a bound: httpx would unpack each chunk whole, however large it turned out.
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    received = 0
    async for chunk in response.aiter_raw():
        received += len(chunk)
        if encoding == "identity":
            body += chunk
        else:
            body += unpacker.decompress(chunk, MAX_PAGE_BYTES + 1 - len(body))
        if max(received, len(body)) > MAX_PAGE_BYTES:
            raise Problem(f"{_format_url(url)} is larger than the limit of 2 MB.")
    return bytes(body)


def _convert_to_text(url: httpx.URL, response: httpx.Response, body: bytes) -> str:
    """Turn a body into text, and HTML into Markdown. Raises Problem for what is not text."""
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    text = _decode_body(body, response.headers.get("content-type"))
    if "\0" in text or body.startswith(b"%PDF") or (kind.startswith(("image/", "audio/")) and "xml" not in kind):
        raise Problem(f"{_format_url(url)} is not text, so it cannot be read.")
    starts_as_html = text.lstrip().lower().startswith(("<!doctype html", "<html"))
    is_html = "html" in kind or (not kind and starts_as_html)
    if not is_html:
        return text
    from markdownify import markdownify

    try:
        text = markdownify(text, heading_style="ATX", escape_underscores=False, strip=["img"]).strip()
    except RecursionError:
        raise Problem(f"{_format_url(url)} is nested too deeply to be read.") from None
    return text or "(This page has no text. It may be drawn by JavaScript, which is not run.)"


def _decode_body(body: bytes, content_type: str | None) -> str:
    """Decode a page in the encoding that a browser would choose."""
    from w3lib.encoding import html_to_unicode

    # The line end says that the page is whole: a last byte outside ASCII would pass for the start of a UTF-8 letter.
    encoding, _ = html_to_unicode(content_type, body + b"\n")
    return body.decode(encoding, errors="replace").removeprefix("\ufeff")
