"""Calls to Slack's Web API. They are paced, and never sent again when it is unknown whether Slack took them."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urljoin, urlsplit

import aiohttp
from cachetools import TTLCache
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from bot import metrics
from bot.agent.services import FrontEndUnavailable
from bot.errors import Problem
from bot.network import describe_connection_failure, find_proxy, load_tls_context
from bot.slack.pacing import Pacer
from storage.inbox import Attachment
from storage.values import Json

TIMEOUT_SECONDS = 15
DEFAULT_RETRY_AFTER_SECONDS = 5
MAX_REDIRECTS = 3
RESPONSE_URL_TTL_SECONDS = 25 * 60
TRANSIENT_ERRORS = ("internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org")
BAD_TOKEN_ERRORS = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
FILE_HOSTS = (".slack.com", ".slack-gov.com")
JSON_METHODS = ("chat.postMessage", "chat.update", "chat.postEphemeral", "chat.startStream", "chat.appendStream")


class SlackRefused(Exception):
    """Slack answered no, and would again."""

    def __init__(self, method: str, error: str, answer: Json | None = None) -> None:
        super().__init__(f"{method}: {error}")
        self.method = method
        self.error = error
        self.answer = answer or {}


class Unreachable(FrontEndUnavailable):
    """Slack may or may not have taken the call."""


class Throttled(FrontEndUnavailable):
    """Slack's rate limit holds this method back. The message is the method's name."""


def build_sdk_client(token: str, api_url: str, http: aiohttp.ClientSession | None = None) -> AsyncWebClient:
    # The SDK's own retry resends a post on a dropped connection, which doubles it.
    sdk = AsyncWebClient(
        token, base_url=api_url, session=http, retry_handlers=[], timeout=TIMEOUT_SECONDS, ssl=load_tls_context()
    )
    # Left to itself, the SDK sends everything through any proxy in the environment, whatever NO_PROXY says.
    sdk.proxy = find_proxy(api_url)
    return sdk


def open_http_session() -> aiohttp.ClientSession:
    """Open the pool of connections that a Client uses."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=load_tls_context()), timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    )


class Client:
    """Calls Slack within its rate limits, and turns its failures into SlackRefused, Unreachable or Throttled."""

    def __init__(self, token: str, api_url: str, http: aiohttp.ClientSession, pace: float) -> None:
        self.sdk = build_sdk_client(token, api_url, http)
        self.pacer = Pacer(pace)
        self.token_refused = False
        self.response_urls: TTLCache[tuple[str, str], str] = TTLCache(1_000, RESPONSE_URL_TTL_SECONDS)
        """By channel and `ts`, for messages that were clicked. Each can replace its message at no cost in edits."""
        self._http = http

    async def call(self, method: str, *, wait_if_throttled: bool = True, **arguments: Any) -> Json:
        """Call a Web API method, and return its answer.

        A rate limit is waited out, or raises Throttled if not `wait_if_throttled`.
        """
        arguments = {name: value for name, value in arguments.items() if value is not None}
        while True:
            if not wait_if_throttled and self.pacer.get_blocked_seconds(method):
                raise Throttled(method)
            delay = self.pacer.reserve_call(method, arguments.get("channel", ""))
            while delay:
                await asyncio.sleep(delay)
                delay = self.pacer.get_blocked_seconds(method)
            try:
                return await self._send_call(method, arguments)
            except Throttled:
                continue

    async def list_items(self, method: str, field: str, **arguments: Any) -> AsyncIterator[Any]:
        """Yield the items under `field` from every page of a Web API method."""
        cursor = None
        while True:
            page = await self.call(method, cursor=cursor, limit=200, **arguments)
            for item in page.get(field, []):
                yield item
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def stage_file(self, name: str, content: bytes) -> str:
        """Upload a file, which nobody sees until files.completeUploadExternal shares it. Gives its id."""
        ticket = await self.call("files.getUploadURLExternal", filename=name, length=len(content))
        await self.post_to_url(ticket["upload_url"], data=content)
        return str(ticket["file_id"])

    async def post_to_url(self, url: str, **body: Any) -> None:
        """POST to an upload or response URL that Slack has handed out. These take no token."""
        try:
            async with self._http.post(url, allow_redirects=False, proxy=find_proxy(url), **body) as response:
                if response.status >= 400:
                    raise Unreachable(f"an upload or response address answered {response.status}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unreachable(describe_connection_failure(error)) from None

    async def download_file(self, attachment: Attachment, limit: int) -> bytes:
        """Download a file from Slack. Reading stops soon after `limit` bytes."""
        response, data = await self._get_file(attachment.url, limit)
        # Followed here, since aiohttp would drop the token on the way to Slack's other file hosts.
        for _ in range(MAX_REDIRECTS):
            if 300 <= response.status < 400 and "Location" in response.headers:
                response, data = await self._get_file(urljoin(str(response.url), response.headers["Location"]), limit)
        sign_in_page = response.content_type == "text/html" and len(data) != attachment.size
        if response.status != 200 or sign_in_page:
            raise Problem("Slack would not hand it over. Paste its text, or check that I have the files:read scope.")
        return data

    def is_slack_url(self, address: str) -> bool:
        """Whether an address is Slack's, so that the token may be sent there."""
        url = urlsplit(address)
        api = urlsplit(self.sdk.base_url)
        if url.scheme == api.scheme and url.netloc == api.netloc:
            return True
        return url.scheme == "https" and (url.hostname or "").endswith(FILE_HOSTS)

    async def _get_file(self, url: str, limit: int) -> tuple[aiohttp.ClientResponse, bytes]:
        if not self.is_slack_url(url):
            raise Problem("It is not stored in Slack. Paste its text, or upload the file itself.")
        headers = {"Authorization": f"Bearer {self.sdk.token}"}
        data = bytearray()
        try:
            async with self._http.get(url, headers=headers, allow_redirects=False, proxy=find_proxy(url)) as response:
                while len(data) <= limit and (chunk := await response.content.read(65_536)):
                    data += chunk
        except (aiohttp.ClientError, TimeoutError):
            raise Problem("The download from Slack failed. Please send it again.") from None
        return response, bytes(data)

    async def _send_call(self, method: str, arguments: Json) -> Json:
        try:
            if method in JSON_METHODS or any(isinstance(value, dict | list) for value in arguments.values()):
                response = await self.sdk.api_call(method, json=arguments)
            else:
                response = await self.sdk.api_call(
                    method, data={name: _format_form_value(value) for name, value in arguments.items()}
                )
        except SlackApiError as error:
            raise self._classify_failure(method, error.response) from None
        except (aiohttp.ClientError, SlackClientError, TimeoutError, ValueError) as error:
            raise Unreachable(f"{method}: {describe_connection_failure(error)}") from None
        if not isinstance(response.data, dict):
            raise Unreachable(f"{method}: the answer was not JSON")
        self.token_refused = False
        return response.data

    def _classify_failure(self, method: str, response: Any) -> Exception:
        """Return the exception for a failed call, and take note of a rate limit or a refused token."""
        status = getattr(response, "status_code", None) or getattr(response, "status", 0)
        data = getattr(response, "data", None)
        error = data.get("error", "") if isinstance(data, dict) else ""
        if status == 429 or error in ("ratelimited", "rate_limited"):
            self.pacer.block_method(method, _read_retry_after(response))
            metrics.RATE_LIMITS.labels(method).inc()
            return Throttled(method)
        if status >= 500 or error in TRANSIENT_ERRORS or not error:
            return Unreachable(f"{method}: {error or status}")
        if error in BAD_TOKEN_ERRORS:
            self.token_refused = True
        return SlackRefused(method, error, data)


def _read_retry_after(response: Any) -> float:
    """Read the seconds that a rate-limited response asks to wait, or guess if it does not say."""
    headers = {name.lower(): str(value) for name, value in response.headers.items()}
    seconds = headers.get("retry-after", "")
    if seconds.replace(".", "", 1).isdigit():
        return float(seconds)
    return DEFAULT_RETRY_AFTER_SECONDS


def _format_form_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
