"""Asking Slack whether the tokens work, for the guided set-up and for `doctor`."""

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.errors import Problem
from bot.network import describe_connection_failure
from bot.settings.schema import Settings
from bot.slack.client import build_sdk_client
from bot.slack.manifest import list_bot_scopes

BOT_TOKEN_PLACE = "Install App → Bot User OAuth Token"
REINSTALL = "Paste the output of `codeplot manifest` under App Manifest, and then reinstall the app."
APP_TOKEN_PLACE = "Basic Information → App-Level Tokens, with the scope connections:write"


async def check_bot_token(settings: Settings) -> str:
    """Check that the bot token works and has every scope. Returns who the bot is, or raises Problem."""
    assert settings.slack_bot_token
    token = settings.slack_bot_token.get_secret_value()
    if token.startswith(("xapp-", "xoxp-")):
        raise Problem(f"That is not a bot token, which starts with xoxb-. It is under {BOT_TOKEN_PLACE}.")
    answer = await _call_with_token(settings, "auth.test", token, BOT_TOKEN_PLACE)
    granted = {name.lower(): value for name, value in answer.headers.items()}.get("x-oauth-scopes")
    # A proxy may drop the header, and then the scopes cannot be told.
    if granted is not None and (lacking := sorted(set(list_bot_scopes()) - set(granted.replace(",", " ").split()))):
        raise Problem(f"The app lacks the scopes {', '.join(lacking)}. {REINSTALL}")
    bot = f"@{answer['user']} in {answer['team']}"
    if not granted:
        return f"{bot}, scopes not reported"
    return f"{bot}, with every scope"


async def check_app_token(settings: Settings) -> str:
    """Check that the app-level token can open a socket, or raise Problem.

    It asks for a socket's address and does not connect, so a running server loses no event.
    """
    assert settings.slack_app_token
    token = settings.slack_app_token.get_secret_value()
    if token.startswith("xox"):
        raise Problem(f"That is not an app-level token, which starts with xapp-. Make one under {APP_TOKEN_PLACE}.")
    await _call_with_token(settings, "apps.connections.open", token, APP_TOKEN_PLACE)
    return "Socket Mode can connect"


async def _call_with_token(settings: Settings, method: str, token: str, place: str) -> AsyncSlackResponse:
    """Call a method with this token. If it is refused, the Problem names the `place` where the right one is."""
    try:
        return await build_sdk_client(token, settings.slack_api_url).api_call(method)
    except SlackApiError as error:
        data = getattr(error.response, "data", None)
        code = None
        if isinstance(data, dict):
            code = data.get("error")
        if code in (None, "ratelimited", "internal_error", "service_unavailable"):
            raise Problem("Slack gave no proper answer. Try again in a minute, and check SLACK_API_URL.") from None
        raise Problem(f"Slack refused the token ({code}). The right one is under {place}.") from None
    except (SlackClientError, aiohttp.ClientError, TimeoutError) as error:
        cause = describe_connection_failure(error)
        raise Problem(
            f"Slack could not be reached ({cause}). Check the network, any proxy, and SLACK_API_URL."
        ) from None
