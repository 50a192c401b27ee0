"""What an install may ask for: GET and HEAD, with no body, of the packages in the operator's registries.

No request is passed on as it came. The gateway works out which package is meant and asks the registry for that, so a
lock file that was made against another registry works too.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from cachetools import LRUCache
from yarl import URL

from bot.errors import Problem
from bot.sandbox.installs.package_files import IndexPage, npm_tarball_of, project_name, python_project_of
from bot.sandbox.installs.registries import Registry
from bot.sandbox.installs.registry_client import Authorize, RegistryClient, RegistryDenied, RegistryToken
from bot.web_fetch import Resolver, system_resolver
from bot.wording import one_line

MAX_PAGE_BYTES = 64 << 20
MOST_REFUSALS_KEPT = 5
_INDEX_FORMATS = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_NPM_BRIEF = "application/vnd.npm.install-v1+json"
_PASSED_BACK = ("Content-Type", "Content-Range", "Accept-Ranges", "Last-Modified")
_NPM_PATH = re.compile(r"(?=.{1,400}$)(?:[@\w~][\w.+~-]*(?:/-/|/|%2[fF]|$))+")
"""It cannot lead upward, or to `-/`, where a registry tells about the account and its tokens."""
_DENIED = (401, 403)


class Gateway:
    def __init__(self, registries: Sequence[Registry], client: RegistryClient, authorize: Authorize) -> None:
        self.refusals: dict[str, None] = {}
        """What it would not or could not do, for the agent to read."""
        self._registries = {registry.language: registry for registry in registries}
        self._client, self._authorize = client, authorize
        self._tokens: dict[Registry, RegistryToken | None] = {}
        self._authorizing = asyncio.Lock()
        self._pages: LRUCache[str, IndexPage] = LRUCache(MAX_PAGE_BYTES, lambda page: len(page.body))

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            if request.method not in ("GET", "HEAD") or request.body_exists:
                raise Problem(f"Only GET and HEAD with no body are allowed, not this {request.method}.")
            return await self._answer(request)
        except (Problem, ValueError, KeyError, aiohttp.ClientError) as error:
            why = str(error) if isinstance(error, Problem) else "A request or a registry's answer could not be read."
            if len(self.refusals) < MOST_REFUSALS_KEPT:
                self.refusals[one_line(why, 300)] = None
            return web.Response(status=403, text=why)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        url, index, npm = request.url, self._registries.get("python"), self._registries.get("npm")
        file_name = url.name.removesuffix(".metadata")
        if index and (project := python_project_of(file_name)):
            page = self._pages.get(project) or await self._page(index, project)
            if not (address := await asyncio.to_thread(page.address_of, file_name)):
                raise Problem(f"The index at {index.url.host} has no file {file_name}.")
            if file_name != url.name:
                address = address.with_path(f"{address.raw_path}.metadata", encoded=True, keep_query=True)
            return await self._pass_on(request, index, address)
        if index and re.fullmatch(r"\w[\w.-]{0,200}/?", path := index.path_of(url) or ""):
            page = await self._page(index, project_name(path.rstrip("/")))
            return web.Response(body=page.body, headers={"Content-Type": page.content_type})
        if npm and _NPM_PATH.fullmatch(path := npm.path_of(url) or npm_tarball_of(url) or ""):
            return await self._pass_on(request, npm, URL(f"{npm.url}{path}", encoded=True))
        raise Problem(f"{url.host}{url.path[:100]} is no package of a registry that the operator allows.")

    async def _page(self, index: Registry, project: str) -> IndexPage:
        body = bytearray()
        async with await self._get("GET", index, index.url / f"{project}/", {"Accept": _INDEX_FORMATS}) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_PAGE_BYTES:
                    raise Problem(f"The index's page for {project} is larger than 64 MB.")
        page = IndexPage(response.url, response.headers.get("Content-Type", "text/html"), bytes(body))
        self._pages[project] = page
        return page

    async def _pass_on(self, request: web.BaseRequest, registry: Registry, url: URL) -> web.StreamResponse:
        async with await self._get(request.method, registry, url, _headers_for(request, url)) as response:
            passed = {name: response.headers[name] for name in _PASSED_BACK if name in response.headers}
            answer = web.StreamResponse(status=response.status, headers=passed)
            if "Content-Encoding" not in response.headers:
                answer.content_length = response.content_length
            await answer.prepare(request)
            try:
                async for chunk in response.content.iter_any():
                    await answer.write(chunk)
            except (aiohttp.ClientError, OSError):
                if request.transport:
                    request.transport.abort()  # Or the installer would take half a file for all of it.
            return answer

    async def _get(
        self, method: str, registry: Registry, url: URL, headers: Mapping[str, str]
    ) -> aiohttp.ClientResponse:
        """A successful response. Of any other, the installer gets only the status, as its body may quote a token."""
        token = self._tokens.get(registry)
        response = await self._client.request(method, registry, url, headers, token)
        if response.status in _DENIED and token is None:
            response.release()
            if token := await self._token_for(registry, url):
                response = await self._client.request(method, registry, url, headers, token)
        if response.ok:
            return response
        response.release()
        if response.status == 404:
            raise web.HTTPNotFound
        if response.status == 429 or response.status >= 500:
            raise web.HTTPServiceUnavailable  # Installers try again on this.
        raise Problem(f"{registry.url.host} answered HTTP {response.status} for {url.path[:100]}.")

    async def _token_for(self, registry: Registry, url: URL) -> RegistryToken | None:
        async def trial(token: RegistryToken) -> None:
            async with await self._client.request("GET", registry, url, {}, token) as response:
                if response.status in _DENIED:
                    raise RegistryDenied(f"{registry.url.host} refused access (HTTP {response.status}).")

        async with self._authorizing:
            if registry not in self._tokens:
                self._tokens[registry] = await self._authorize(registry, trial)
        return self._tokens[registry]


def _headers_for(request: web.BaseRequest, url: URL) -> dict[str, str]:
    """Made anew, so that no header can carry anything out."""
    headers = {"Accept": "application/json, */*"}
    if _NPM_BRIEF in request.headers.get("Accept", ""):
        headers["Accept"] = f"{_NPM_BRIEF}, application/json;q=0.8, */*;q=0.1"
    if url.name.endswith((".whl", ".gz", ".tgz", ".bz2", ".zip")):
        headers["Accept-Encoding"] = "identity"
    if re.fullmatch(r"bytes=\d{0,12}-\d{0,12}", request.headers.get("Range", "")):
        headers["Range"] = request.headers["Range"]
    return headers


@asynccontextmanager
async def open_gateway(
    registries: Sequence[Registry],
    listed_hosts: Sequence[str],
    authorize: Authorize,
    resolver: Resolver = system_resolver,
) -> AsyncIterator[Gateway]:
    client = RegistryClient(registries, listed_hosts, resolver)
    try:
        yield Gateway(registries, client, authorize)
    finally:
        await client.close()
