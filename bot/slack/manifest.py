"""The Slack app's manifest, for Socket Mode or for HTTP mode."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bot.errors import Problem

EVENTS_PATH = "/slack/events"


def build_manifest(url: str | None = None) -> dict[str, Any]:
    """Build the app's manifest: for HTTP mode if the server's public URL is given, and else for Socket Mode."""
    import yaml

    app: dict[str, Any] = yaml.safe_load(_find_manifest_file().read_text(encoding="utf-8"))
    if url:
        endpoint = _build_events_url(url)
        app["settings"]["socket_mode_enabled"] = False
        app["settings"]["event_subscriptions"]["request_url"] = endpoint
        app["settings"]["interactivity"]["request_url"] = endpoint
        for command in app["features"]["slash_commands"]:
            command["url"] = endpoint
    return app


def render_manifest_yaml(url: str | None = None) -> str:
    import yaml

    return yaml.safe_dump(build_manifest(url), sort_keys=False, allow_unicode=True, width=120)


def build_create_app_link() -> str:
    """Build a link that opens Slack's "Create an app" with the manifest filled in."""
    compact = json.dumps(build_manifest(), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


def list_bot_scopes() -> list[str]:
    return list(build_manifest()["oauth_config"]["scopes"]["bot"])


def _find_manifest_file() -> Path:
    in_wheel = Path(__file__).with_name("manifest.yml")
    if in_wheel.exists():
        return in_wheel
    return Path(__file__).parents[2] / "manifest.yml"


def _build_events_url(url: str) -> str:
    """Build the URL that Slack sends events to, from the server's public address. Raises Problem unless it is HTTPS."""
    scheme, _, rest = url.strip().rpartition("://")
    if scheme.lower() not in ("", "https") or not rest.strip("/"):
        raise Problem("Slack only calls https:// addresses. Give the server's public one: https://codeplot.example.com")
    return f"https://{rest.rstrip('/').removesuffix(EVENTS_PATH)}{EVENTS_PATH}"
