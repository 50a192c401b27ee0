"""What a fetch may ask for: GET and HEAD, with no body, of the packages in the operator's registries.

No request is passed on as it came. The gateway works out which package is meant and asks the registry for that, so a
lock file that was made against another registry works too.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from aiohttp import web
from cachetools import LRUCache
from yarl import URL

from bot.errors import Problem
from bot.sandbox.installs.package_files import (
    IndexPage,
    normalize_project_name,
    parse_npm_tarball_path,
    parse_python_project,
)
from bot.sandbox.installs.poetry_index import build_poetry_answer, parse_poetry_request
from bot.sandbox.installs.recording import NPM_BRIEF, Recording
from bot.sandbox.installs.registries import Registry
from bot.sandbox.installs.registry_client import Authorize, RegistryClient, RegistryDenied, RegistryToken
from bot.web_fetch import Resolver, resolve_host

MAX_PAGE_BYTES = 64 << 20
_INDEX_FORMATS = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_HEADERS_PASSED_BACK = ("Content-Type", "Content-Range", "Accept-Ranges", "Last-Modified")
_NPM_PATH = re.compile(r"(?=.{1,400}$)(?:[@\w~][\w.+~-]*(?:/-/|/|%2[fF]|$))+")
"""It cannot lead upward, or to `-/`, where a registry tells about the account and its tokens."""
_DENIED_STATUSES = (401, 403)


class Gateway:
    """Answers one fetch's HTTP requests from the operator's registries, and refuses all others."""

    def __init__(
        self, registries: Sequence[Registry], client: RegistryClient, authorize: Authorize, recording: Recording
    ) -> None:
        self._recording = recording
        self._registries = {registry.language: registry for registry in registries}
        self._client = client
        self._authorize = authorize
        self._tokens: dict[Registry, RegistryToken | None] = {}
        self._authorizing = asyncio.Lock()
        self._pages: LRUCache[str, IndexPage] = LRUCache(MAX_PAGE_BYTES, lambda page: len(page.body))

    async def handle_request(self, request: web.BaseRequest) -> web.StreamResponse:
        """Serve an installer's HTTP request and record the answer, or refuse it."""
        try:
            if request.method not in ("GET", "HEAD") or request.body_exists:
                raise Problem(f"Only GET and HEAD with no body are allowed, not this {request.method}.")
            return await self._route_request(request)
        except web.HTTPNotFound:
            return self._record_whole_answer(request, web.Response(status=404))
        except web.HTTPServiceUnavailable:
            return self._record_whole_answer(request, web.Response(status=503))  # Installers try again on this.
        except Problem as problem:
            return self._recording.refuse_request(request, str(problem))
        except (ValueError, KeyError, aiohttp.ClientError):
            return self._recording.refuse_request(request, "A request or a registry's answer could not be read.")

    def _record_whole_answer(self, request: web.BaseRequest, answer: web.Response) -> web.Response:
        file = self._recording.make_body_file()
        if isinstance(answer.body, bytes) and request.method == "GET":
            file.write_bytes(answer.body)
        self._recording.add_answer(request, answer, file)
        return answer

    async def _route_request(self, request: web.BaseRequest) -> web.StreamResponse:
        """Serve a Python file, a Python index page or an npm path. Raises Problem for any other address."""
        url = request.url
        if index := self._registries.get("python"):
            if project := parse_python_project(url.name.removesuffix(".metadata")):
                return await self._serve_python_file(request, index, project)
            path = index.find_relative_path(url) or ""
            if re.fullmatch(r"\w[\w.-]{0,200}/?", path):
                page = await self._fetch_index_page(index, normalize_project_name(path.rstrip("/")))
                answer = web.Response(body=page.body, headers={"Content-Type": page.content_type})
                return self._record_whole_answer(request, answer)
            if asked := parse_poetry_request(request):
                project = normalize_project_name(asked[0])
                page = self._pages.get(project) or await self._fetch_index_page(index, project)
                answer = await asyncio.to_thread(build_poetry_answer, page, project, asked[1])
                return self._record_whole_answer(request, answer)
        if npm := self._registries.get("npm"):
            path = npm.find_relative_path(url) or parse_npm_tarball_path(url) or ""
            if _NPM_PATH.fullmatch(path):
                return await self._stream_from_registry(request, npm, URL(f"{npm.url}{path}", encoded=True))
        raise Problem(f"{url.host}{url.path[:100]} is no package of a registry that the operator allows.")

    async def _serve_python_file(self, request: web.BaseRequest, index: Registry, project: str) -> web.StreamResponse:
        """Serve a wheel, a source archive or its metadata, from where the project's index page says that it is."""
        file_name = request.url.name.removesuffix(".metadata")
        page = self._pages.get(project) or await self._fetch_index_page(index, project)
        address = await asyncio.to_thread(page.find_file_url, file_name)
        if not address:
            raise Problem(f"The index at {index.url.host} has no file {file_name}.")
        if file_name != request.url.name:
            address = address.with_path(f"{address.raw_path}.metadata", encoded=True, keep_query=True)
        return await self._stream_from_registry(request, index, address)

    async def _fetch_index_page(self, index: Registry, project: str) -> IndexPage:
        body = bytearray()
        async with await self._request_with_token(
            "GET", index, index.url / f"{project}/", {"Accept": _INDEX_FORMATS}
        ) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_PAGE_BYTES:
                    raise Problem(f"The index's page for {project} is larger than 64 MB.")
        page = IndexPage(response.url, response.headers.get("Content-Type", "text/html"), bytes(body))
        self._pages[project] = page
        return page

    async def _stream_from_registry(self, request: web.BaseRequest, registry: Registry, url: URL) -> web.StreamResponse:
        async with await self._request_with_token(
            request.method, registry, url, _build_headers(request, url)
        ) as response:
            passed = {name: response.headers[name] for name in _HEADERS_PASSED_BACK if name in response.headers}
            answer = web.StreamResponse(status=response.status, headers=passed)
            if "Content-Encoding" not in response.headers:
                answer.content_length = response.content_length
            await answer.prepare(request)
            file = self._recording.make_body_file()
            try:
                await self._copy_body(response, file, request, answer)
            except (aiohttp.ClientError, OSError):
                if request.transport:
                    request.transport.abort()  # Or the installer would take half a file for all of it.
            return answer

    async def _copy_body(
        self, response: aiohttp.ClientResponse, file: Path, request: web.BaseRequest, answer: web.StreamResponse
    ) -> None:
        """Record a registry's answer and pass it on, in that order, since an installer may hang up at its end."""
        with file.open("wb", buffering=0) as body:
            while True:
                chunk = await response.content.readany()
                body.write(chunk)
                is_complete = response.content.at_eof()
                if is_complete:
                    self._recording.add_answer(request, answer, file)
                await answer.write(chunk)
                if is_complete:
                    return

    async def _request_with_token(
        self, method: str, registry: Registry, url: URL, headers: Mapping[str, str]
    ) -> aiohttp.ClientResponse:
        """Ask a registry, again with a token if it refuses, and return its successful response.

        Of any other response the installer gets only the status, as its body may quote a token.
        """
        token = self._tokens.get(registry)
        response = await self._client.send_request(method, registry, url, headers, token)
        if response.status in _DENIED_STATUSES and token is None:
            response.release()
            if token := await self._find_token(registry, url):
                response = await self._client.send_request(method, registry, url, headers, token)
        if response.ok:
            return response
        response.release()
        if response.status == 404:
            raise web.HTTPNotFound
        if response.status == 429 or response.status >= 500:
            raise web.HTTPServiceUnavailable
        raise Problem(f"{registry.url.host} answered HTTP {response.status} for {url.path[:100]}.")

    async def _find_token(self, registry: Registry, url: URL) -> RegistryToken | None:
        """Find a token that opens this address. Each registry's is looked for only once."""

        async def trial(token: RegistryToken) -> None:
            async with await self._client.send_request("GET", registry, url, {}, token) as response:
                if response.status in _DENIED_STATUSES:
                    raise RegistryDenied(f"{registry.url.host} refused access (HTTP {response.status}).")

        async with self._authorizing:
            if registry not in self._tokens:
                self._tokens[registry] = await self._authorize(registry, trial)
        return self._tokens[registry]


def _build_headers(request: web.BaseRequest, url: URL) -> dict[str, str]:
    """Build the headers for a registry anew, so that none of the installer's can carry anything out."""
    headers = {"Accept": "application/json, */*"}
    if NPM_BRIEF in request.headers.get("Accept", ""):
        headers["Accept"] = f"{NPM_BRIEF}, application/json;q=0.8, */*;q=0.1"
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
    recording: Recording,
    resolver: Resolver = resolve_host,
) -> AsyncIterator[Gateway]:
    """Open a gateway to the registries for one fetch, and close its connections afterwards."""
    client = RegistryClient(registries, listed_hosts, resolver)
    try:
        yield Gateway(registries, client, authorize, recording)
    finally:
        await client.close()
