"""Anthropic's own API, or a server that speaks it."""

from typing import Any

from bot.agent.models.provider import Provider, SdkClient, reveal_secret
from bot.settings.schema import Settings


def _build_client(settings: Settings, options: dict[str, Any]) -> SdkClient:
    from anthropic import AsyncAnthropic

    headers = {}
    if settings.anthropic_workspace_id:
        headers["anthropic-workspace-id"] = settings.anthropic_workspace_id
    return AsyncAnthropic(
        api_key=reveal_secret(settings.anthropic_api_key) or "none",
        base_url=settings.anthropic_base_url,
        default_headers=headers,
        **options,
    )


ANTHROPIC = Provider(
    name="anthropic",
    label="Anthropic",
    connect=_build_client,
    price_list="anthropic",
    credentials="ANTHROPIC_API_KEY",
    address="ANTHROPIC_BASE_URL",
    has_models_api=True,
    takes_encoded_body=True,
)
