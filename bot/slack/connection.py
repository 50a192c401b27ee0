"""The Bolt app, and its connection to Slack in Socket Mode or over HTTP."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.response import BoltResponse
from tenacity import AsyncRetrying, RetryError, retry_if_exception_type, stop_after_attempt, wait_exponential

from bot import metrics
from bot.agent.services import FrontEndUnavailable, Services
from bot.errors import Problem
from bot.network import find_proxy
from bot.settings.schema import BadSetting
from bot.slack.client import Client, SlackRefused, Unreachable, open_http_session
from bot.slack.front_end import Slack
from bot.slack.inbound.catching_up import CatchUp, store_missed_replies
from bot.slack.inbound.intake import route_payload
from storage import sessions
from storage.database import Unavailable
from storage.values import Json

log = logging.getLogger(__name__)

PING_INTERVAL_SECONDS = 2.5
"""The SDK gives a socket up after four pings with no answer."""


class Connection:
    """Receives Slack's payloads, passes each to `inbound/intake.py`, and acknowledges it once it is stored."""

    def __init__(self, slack: Slack, received_until: float) -> None:
        self.slack = slack
        self.catch_up = CatchUp(slack, self.is_healthy, received_until)
        self._app = self._build_bolt_app()
        self._socket: AsyncSocketModeHandler | None = None

    @property
    def is_over_http(self) -> bool:
        return self.slack.services.settings.slack_app_token is None

    async def is_healthy(self) -> bool:
        """Whether Slack accepts the bot's token and, in Socket Mode, the socket is open."""
        client = self.slack.client
        if client.token_refused:
            with suppress(SlackRefused, FrontEndUnavailable, TimeoutError):
                await asyncio.wait_for(client.call("auth.test"), 2)
        if client.token_refused:
            return False
        return self.is_over_http or (self._socket is not None and await self._socket.client.is_connected())

    async def handle_http_request(self, request: web.Request) -> web.Response:
        """Handle POST /slack/events. Bolt checks the signature."""
        try:
            bolt_request = await to_bolt_request(request)
        except (ValueError, LookupError, TypeError, AttributeError):
            return web.Response(status=400, text="That is not a request from Slack.")
        return await to_aiohttp_response(await self._app.async_dispatch(bolt_request))

    async def open_socket(self) -> None:
        """Connect in Socket Mode, if that is in use. Call it once the rest is ready, since events arrive at once."""
        token = self.slack.services.settings.slack_app_token
        client = self.slack.client
        if token is None:
            return
        socket = self._socket = AsyncSocketModeHandler(
            self._app, token.get_secret_value(), _get_library_logger(), client.sdk, ping_interval=PING_INTERVAL_SECONDS
        )
        socket.client.message_listeners.append(self._note_gap_on_reconnect)
        try:
            # By itself the SDK would try a bad token for ever.
            opened = await client.sdk.apps_connections_open(app_token=token.get_secret_value())
        except Exception as error:
            reason = getattr(error, "response", {}).get("error") or type(error).__name__
            raise BadSetting(f"SLACK_APP_TOKEN did not open a connection ({reason}).") from None
        socket.client.wss_uri = opened["url"]
        socket.client.proxy = find_proxy(opened["url"])
        await socket.connect_async()  # type: ignore[no-untyped-call]

    async def close_socket(self) -> None:
        if socket := self._socket:
            self._socket = None
            await socket.close_async()  # type: ignore[no-untyped-call]

    async def _note_gap_on_reconnect(self, _: Any, message: Json, __: Any) -> None:
        if message.get("type") == "hello":
            self.catch_up.note_gap()

    def _build_bolt_app(self) -> AsyncApp:
        slack = self.slack
        secret = self.slack.services.settings.slack_signing_secret
        me = AuthorizeResult(
            enterprise_id=slack.me.get("enterprise_id"),
            team_id=slack.me["team_id"],
            bot_id=slack.me.get("bot_id"),
            bot_user_id=slack.bot_user,
        )

        async def authorize() -> AuthorizeResult:
            return me

        # A global middleware, because Bolt acks an event before its listener runs, and it must be stored first.
        async def store_then_acknowledge(body: Json) -> BoltResponse:
            try:
                with metrics.ACKS.time():
                    return BoltResponse(status=200, body=await route_payload(slack, body) or "")
            except (FrontEndUnavailable, *Unavailable) as error:
                log.warning("An event could not be stored, so it is not acknowledged: %s", type(error).__name__)
            except Exception:
                log.exception("An event could not be handled, so it is not acknowledged")
            metrics.FAILURES.labels("ack").inc()
            self.catch_up.note_gap()
            return BoltResponse(status=503, body="")

        os.environ.pop("SLACK_CLIENT_SECRET", None)  # With it, Bolt would silently turn to OAuth.
        app = AsyncApp(
            name="codeplot",
            logger=_get_library_logger(),
            client=slack.client.sdk,
            authorize=authorize,
            signing_secret=secret.get_secret_value() if secret else None,
            request_verification_enabled=self.is_over_http,
        )
        app.use(store_then_acknowledge)
        return app


@asynccontextmanager
async def connect_to_slack(services: Services) -> AsyncIterator[Connection]:
    """Check the bot's token, make Slack the services' front end, and yield the connection, which is not yet open."""
    settings = services.settings
    assert settings.slack_bot_token
    async with open_http_session() as http:
        client = Client(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, http, settings.slack_pace)
        services.front_end = slack = Slack(services, client, await _identify_bot(client), store_missed_replies)
        # Read before any work is taken up, which would make it the present.
        connection = Connection(slack, await services.db.read(sessions.read_last_activity, slack.name))
        try:
            yield connection
        finally:
            await connection.close_socket()
            await slack.close()


async def _identify_bot(client: Client) -> Json:
    """Ask Slack who the bot is, trying three times. Raises if the token is refused or Slack cannot be reached."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(Unreachable), stop=stop_after_attempt(3), wait=wait_exponential(0.5, exp_base=4)
    )
    try:
        return await retrying(client.call, "auth.test")
    except SlackRefused as refusal:
        raise BadSetting(f"SLACK_BOT_TOKEN was refused by Slack ({refusal.error}).") from None
    except RetryError as error:
        raise Problem(
            f"Slack cannot be reached at {client.sdk.base_url} ({error.last_attempt.exception()}). "
            "Check the network and SLACK_API_URL."
        ) from None


def _get_library_logger() -> logging.Logger:
    """Return the logger for Bolt and its socket. Below ERROR they log whole payloads, which can hold a token."""
    library = logging.getLogger("slack_bolt.codeplot")
    library.setLevel(logging.ERROR)
    return library
