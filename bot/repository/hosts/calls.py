"""HTTP requests to a host's API: typed answers, paging, redirects, conditional requests, and what a refusal means."""

import asyncio
import importlib
import logging
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote, urlencode, urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError

from bot.errors import Problem
from bot.network import describe_connection_failure, load_tls_context
from bot.repository.failures import (
    AccessDenied,
    RateLimited,
    Refusal,
    find_known_refusal,
    mask_secrets,
    summarize_errors,
)
from bot.wording import format_duration

if TYPE_CHECKING:
    import httpx

logger = logging.getLogger(__name__)

MAX_ANSWER_BYTES = 16 * 1024 * 1024
MAX_ANSWER_SECONDS = 180
MAX_REDIRECTS = 4
_REPOSITORY_IN_A_PATH = re.compile(
    r"/(?:(?:repositories|projects)/\d+|repos/(?P<name>[^/]+/[^/]+)|projects/(?P<quoted>[^/]+))(?=/|$)"
)
CheckMove = Callable[[str], None]
"""Is given the project that a redirect leads to, such as `acme/store`, and raises Problem if it may not be followed."""
CheckWrite = Callable[[], Awaitable[None]]
"""Is awaited just before each write, and raises if the write is no longer wanted."""
PAGE_SIZE = 50
"""The most that every host gives in one page."""
MAX_LIST_ITEMS = 10_000


class Shape(BaseModel):
    """The fields that Codeplot reads of one of a host's JSON objects."""

    model_config = ConfigDict(defer_build=True, hide_input_in_errors=True)


S = TypeVar("S", bound=Shape)
T = TypeVar("T")
_Unwrap = Callable[[Any], list[Any]]
"""Takes the list of objects out of an answer's JSON."""


class AlreadyOpen(Problem):
    """The branch has an open pull request."""


class TooLarge(Problem):
    """The answer is larger than the host gives, or than Codeplot reads."""


class _Named(Shape):
    full_name: str = ""
    path_with_namespace: str = ""


class Calls:
    """Makes HTTP requests below one address.

    `remembered` holds each answer with its ETag, for a later `Calls` to reuse.
    """

    def __init__(
        self,
        client: "httpx.AsyncClient",
        address: str,
        refusals: Sequence[Refusal],
        secrets: Sequence[str],
        remembered: Mapping[str, Any],
        size_field: str,
        check_move: CheckMove | None,
        check_write: CheckWrite | None,
    ) -> None:
        self._check_move = check_move
        self._check_write = check_write
        self._client = client
        self.address = address
        """It changes when the host says that the repository has been renamed."""
        self._refusals = refusals
        self._secrets = secrets
        self._size_field = size_field
        self.server = urlsplit(address).netloc
        self.remembered = dict(remembered)
        self.gaps: list[str] = []

    async def read_one(self, path: str, shape: type[S]) -> S:
        """Reads one object."""
        found, _ = await self._read_objects(path, shape, lambda content: [_require(content, dict)])
        return found[0]

    async def read_list(self, path: str, shape: type[S]) -> list[S]:
        """Reads a list that the host gives in one answer."""
        found, _ = await self._read_objects(path, shape, lambda content: _require(content, list))
        return found

    async def read_pages(
        self,
        path: str,
        shape: type[S],
        query: Mapping[str, str] | None = None,
        *,
        within: str = "",
        most: int = MAX_LIST_ITEMS,
        page_size: int = PAGE_SIZE,
    ) -> list[S]:
        """Reads a list page by page. `within` names the field that holds it, if it is not the whole answer.

        A list that is cut at MAX_LIST_ITEMS is noted in `gaps`. A caller that asks for fewer says so itself.
        """

        def unwrap(content: Any) -> list[Any]:
            if within:
                content = content[within] or []
            return _require(content, list)

        found: list[S] = []
        number = 1
        while len(found) < most:
            # Pages are asked for by number: the token must not follow a link to wherever it leads.
            asked = {**(query or {}), "page": number, self._size_field: page_size}
            page, has_next = await self._read_objects(f"{path}?{urlencode(asked)}", shape, unwrap)
            found += page
            # A full page keeps its ETag when another comes after it, so the next one is always asked for.
            if not page or not (has_next or len(page) >= page_size):
                break
            number += 1
        if len(found) >= MAX_LIST_ITEMS:
            name = path.rpartition("/")[2]
            self.gaps.append(f"I read only the first {MAX_LIST_ITEMS:,} entries of a list of {name}.")
        return found[:most]

    async def send_json(self, method: str, path: str, shape: type[S], **fields: Any) -> S:
        """Sends the fields as JSON, and returns the object that the host answers with."""
        if self._check_write:
            await self._check_write()
        response = await self._send_request(method, path, {}, fields)
        return self._parse_objects(response, shape, lambda content: [_require(content, dict)])[0]

    async def take_back(self, method: str, path: str, **fields: Any) -> None:
        """Deletes or closes a double. `check_write` is not asked, since it is an overtaken worker that must do this."""
        await self._send_request(method, path, {}, fields or None)

    async def read_text(self, path: str, accept: str = "text/plain") -> str:
        return (await self._send_request("GET", path, {"Accept": accept})).text

    async def read_tail(self, path: str, most_bytes: int) -> bytes:
        """Reads the end of a download of any size. It may be on another server, which is not given the token."""
        tail = b""
        # A small compressed piece could unpack to a very large one.
        async with self._open_answer("GET", path, {"Accept-Encoding": "identity"}, may_leave_host=True) as streamed:
            async for chunk in streamed.aiter_bytes():
                tail = (tail + chunk)[-most_bytes:]
        return tail

    async def _read_objects(self, path: str, shape: type[S], unwrap: _Unwrap) -> tuple[list[S], bool]:
        """Reads the objects of one answer, from memory if they are unchanged, and whether there is a next page."""
        known = self.remembered.get(path)
        headers = {}
        found: list[S] = []
        if known:
            with suppress(ValidationError):  # An earlier release may have kept fewer fields.
                found = [shape.model_validate(each) for each in known["found"]]
                headers["If-None-Match"] = known["etag"]
        response = await self._send_request("GET", path, headers)
        if known and headers and response.status_code == 304:
            return found, known["has_next"]
        found = self._parse_objects(response, shape, unwrap)
        has_next = "next" in response.links
        if etag := response.headers.get("etag"):
            self.remembered[path] = {"etag": etag, "found": [each.model_dump() for each in found], "has_next": has_next}
        return found, has_next

    def _parse_objects(self, response: "httpx.Response", shape: type[S], unwrap: _Unwrap) -> list[S]:
        try:
            # Forgejo lists a pull request that it cannot load as null.
            return [shape.model_validate(each) for each in unwrap(response.json()) if each is not None]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise self._explain_unusable_answer(error) from None

    async def _send_request(
        self, method: str, path: str, headers: Mapping[str, str], fields: Mapping[str, Any] | None = None
    ) -> "httpx.Response":
        async with self._open_answer(method, path, headers, fields) as streamed:
            return await self._read_whole(streamed)

    @asynccontextmanager
    async def _open_answer(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        fields: Mapping[str, Any] | None = None,
        *,
        may_leave_host: bool = False,
    ) -> AsyncIterator["httpx.Response"]:
        """Yields the answer to a request, with its content unread. Raises Problem unless it is a success."""
        import httpx

        try:
            async with asyncio.timeout(MAX_ANSWER_SECONDS):
                request = self._client.build_request(method, self.address + path, headers=headers, json=fields)
                async with aclosing(await self._follow_redirects(request, may_leave_host)) as streamed:
                    if not (streamed.is_success or streamed.status_code == 304):
                        raise self._explain_refusal(await self._read_whole(streamed))
                    if "html" in streamed.headers.get("content-type", ""):
                        raise self._explain_web_page(streamed.status_code)
                    yield streamed
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            raise self._explain_unusable_answer(error) from None

    async def _follow_redirects(self, request: "httpx.Request", may_leave_host: bool) -> "httpx.Response":
        """Sends a request, and again wherever it is redirected. The token stays with the repository that it is for."""
        home = request.url
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._client.send(request, stream=True)
            if response.next_request is None:
                return response
            await response.aclose()
            # httpx's own next request would turn a POST into a GET.
            target = response.next_request.url
            is_home = (target.scheme, target.netloc) == (home.scheme, home.netloc)
            if not (is_home or (may_leave_host and target.scheme in ("https", home.scheme))):
                raise Problem(
                    f"{self.server} redirects to another server, which Codeplot does not give the token. "
                    "If the repository has moved, use its new address."
                )
            if not (is_home and await self._is_allowed_repository(target)):
                request.headers.pop("Authorization", None)
                request.headers.pop("Cookie", None)
            elif response.status_code in (301, 308):
                self._adopt_new_address(str(request.url), str(target))
            request.url = target
            request.headers["Host"] = target.netloc.decode()
        raise Problem(f"{self.server} redirects in a loop.")

    async def _is_allowed_repository(self, target: "httpx.URL") -> bool:
        """Returns whether a redirect on the same server leads to a repository. Raises Problem for a forbidden one."""
        if self._check_move is None:
            return True
        path = target.raw_path.decode().partition("?")[0]
        found = _REPOSITORY_IN_A_PATH.search(path)
        if found is None or ".." in unquote(path).split("/"):
            return False
        address = str(target.copy_with(raw_path=path[: found.end()].encode()))
        if address != self.address:
            self._check_move(found["name"] or unquote(found["quoted"] or "") or await self._read_name(address))
        return True

    async def _read_name(self, address: str) -> str:
        """Reads the name of a repository whose address is an id. GitHub and GitLab redirect to those."""
        async with aclosing(await self._client.send(self._client.build_request("GET", address), stream=True)) as answer:
            response = await self._read_whole(answer)
        if not response.is_success:
            raise self._explain_refusal(response)
        named = self._parse_objects(response, _Named, lambda content: [_require(content, dict)])[0]
        if name := named.full_name or named.path_with_namespace:
            return name
        raise Problem(f"{self.server} redirects to a repository that it does not name. Use its new address.")

    def _adopt_new_address(self, old_url: str, new_url: str) -> None:
        """Sends later requests straight to a renamed repository. GitLab redirects reads, but refuses writes."""
        below = old_url.removeprefix(self.address)
        if new_url.endswith(below):
            self.address = new_url.removesuffix(below)

    async def _read_whole(self, streamed: "httpx.Response") -> "httpx.Response":
        import httpx

        content = bytearray()
        async for chunk in streamed.aiter_bytes():
            content += chunk
            if len(content) > MAX_ANSWER_BYTES:
                raise TooLarge(f"The answer of {self.server} is larger than {MAX_ANSWER_BYTES >> 20} MB.")
        streamed.headers.pop("content-encoding", None)  # The content is unpacked already.
        return httpx.Response(streamed.status_code, headers=streamed.headers, content=bytes(content))

    def _explain_unusable_answer(self, error: Exception) -> Problem:
        # The error's own text can quote a header.
        logger.warning("A request to %s failed: %s", self.server, describe_connection_failure(error))
        return Problem(f"{self.server} gave no usable answer. Try again.")

    def _explain_web_page(self, status: int) -> Problem:
        return Problem(
            f"{self.server} answered {status} with a page that is not from its API. "
            "A proxy or a sign-in page may be in the way."
        )

    def _explain_refusal(self, response: "httpx.Response") -> Problem:
        """Turns an HTTP answer that is no success into the problem to show."""
        status = response.status_code
        headers = response.headers
        said = mask_secrets(response.text, self._secrets)
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        mentions_limit = is_spent or "retry-after" in headers or "rate limit" in said.lower()
        if status == 429 or (status == 403 and mentions_limit):
            return _explain_rate_limit(self.server, headers)
        if known := find_known_refusal(self._refusals, said):
            return known
        is_from_api = not said or said.lstrip().startswith("{")
        if status in (401, 403, 404, 407) and not is_from_api:
            return self._explain_web_page(status)  # It says nothing about the token.
        if status in (401, 403, 404):
            return AccessDenied(f"{self.server} does not let this token do that.", is_missing=status == 404)
        if status == 406:
            return TooLarge(f"{self.server} says that this is too large to send.")
        if status in (409, 422) and "already exists" in said:
            return AlreadyOpen(f"{self.server} says that the branch has an open request already.")
        logger.warning("%s answered %d: %s", self.server, status, summarize_errors(said))
        if status in (400, 409, 422) and said.startswith("{"):
            # These are about the request itself, such as a rule of the project, and trying again would not help.
            return Problem(f"{self.server} answered {status}: {summarize_errors(said)}")
        return Problem(f"{self.server} answered {status}.")


def _require(content: Any, kind: type[T]) -> T:
    if not isinstance(content, kind):
        raise TypeError
    return content


def _explain_rate_limit(server: str, headers: "httpx.Headers") -> RateLimited:
    reset = headers.get("ratelimit-reset", "")
    # This reset time comes with every answer, and counts only once the hourly allowance is spent.
    if headers.get("x-ratelimit-remaining") == "0":
        reset = headers.get("x-ratelimit-reset", "")
    seconds = 0.0
    if headers.get("retry-after", "").isdecimal():
        seconds = int(headers["retry-after"])
    elif reset.isdecimal():
        seconds = int(reset) - time.time()
    if not 1 <= seconds < 86_400:
        return RateLimited(f"{server} is limiting requests. Try again in a few minutes.")
    return RateLimited(f"{server} is limiting requests. Try again in {format_duration(seconds)}.", seconds=seconds)


@asynccontextmanager
async def open_calls(
    address: str,
    token: str | None,
    *,
    accept: str,
    size_field: str = "per_page",
    refusals: Sequence[Refusal] = (),
    secrets: Sequence[str] = (),
    remembered: Mapping[str, Any] | None = None,
    check_move: CheckMove | None = None,
    check_write: CheckWrite | None = None,
) -> AsyncIterator[Calls]:
    """Yields an HTTP client for one address of a host's API. It sends the token to that server alone."""
    certificates = await asyncio.to_thread(_load_certificates)
    import httpx

    headers = {"Accept": accept}
    if token:
        # A token may have been given as user:token.
        headers["Authorization"] = f"Bearer {token.partition(':')[2] or token}"
    async with httpx.AsyncClient(headers=headers, verify=certificates, follow_redirects=False, timeout=30) as client:
        hidden = [*secrets, token or ""]
        yield Calls(client, address, refusals, hidden, remembered or {}, size_field, check_move, check_write)


def _load_certificates() -> ssl.SSLContext:
    """Imports httpx and reads the trusted certificates, which both take too long for the event loop."""
    importlib.import_module("httpx")
    return load_tls_context()
