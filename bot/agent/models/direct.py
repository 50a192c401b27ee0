"""Anthropic's own API, or a server that speaks it."""

from typing import Any

from bot.agent.models.provider import Provider, SdkClient, revealed
from bot.settings import Settings


def _connect(settings: Settings, options: dict[str, Any]) -> SdkClient:
    from anthropic import AsyncAnthropic

    workspace = settings.anthropic_workspace_id
    return AsyncAnthropic(
        api_key=revealed(settings.anthropic_api_key) or "none",
        base_url=settings.anthropic_base_url,
        default_headers={"anthropic-workspace-id": workspace} if workspace else None,
        **options,
    )


ANTHROPIC = Provider(
    name="anthropic",
    label="Anthropic",
    connect=_connect,
    price_list="anthropic",
    credentials="ANTHROPIC_API_KEY",
    address="ANTHROPIC_BASE_URL",
    has_models_api=True,
)
