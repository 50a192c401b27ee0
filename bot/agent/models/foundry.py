"""Microsoft Foundry. A model's name there is that of its deployment."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from bot.agent.models.provider import Provider, SdkClient, reveal_secret
from bot.settings.schema import BadSetting, Settings


def _build_client(settings: Settings, options: dict[str, Any]) -> SdkClient:
    from anthropic import AsyncAnthropicFoundry

    place: dict[str, Any] = {"resource": settings.anthropic_foundry_resource}
    if settings.anthropic_foundry_base_url:
        place = {"base_url": settings.anthropic_foundry_base_url}
    if key := reveal_secret(settings.anthropic_foundry_api_key):
        return AsyncAnthropicFoundry(api_key=key, **place, **options)
    return AsyncAnthropicFoundry(azure_ad_token_provider=_build_entra_token_provider(), **place, **options)


def _build_entra_token_provider() -> Callable[[], Awaitable[str]]:
    try:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ModuleNotFoundError:
        raise BadSetting("Set ANTHROPIC_FOUNDRY_API_KEY, or install codeplot-slack[foundry] for Entra ID.") from None
    token = get_bearer_token_provider(DefaultAzureCredential(), "https://ai.azure.com/.default")
    return lambda: asyncio.to_thread(token)


FOUNDRY = Provider(
    name="foundry",
    label="Microsoft Foundry",
    connect=_build_client,
    price_list="azure",
    credentials="ANTHROPIC_FOUNDRY_API_KEY, or the Entra ID sign-in and its role on the resource",
    address="ANTHROPIC_FOUNDRY_RESOURCE",
    needs=(("anthropic_foundry_resource", "anthropic_foundry_base_url"),),
    asks=("anthropic_foundry_resource", "anthropic_foundry_api_key"),
)
