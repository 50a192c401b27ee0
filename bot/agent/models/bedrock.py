"""Amazon Bedrock."""

import re
from typing import Any

from bot.agent.models.provider import Provider, SdkClient, reveal_secret
from bot.settings.schema import Settings

_GEOGRAPHIES = {
    "us-gov-": ("us-gov",),
    "us-": ("us", "global"),
    "ca-": ("ca", "us", "global"),
    "eu-": ("eu", "global"),
    **dict.fromkeys(["ap-northeast-1", "ap-northeast-3"], ("jp", "apac", "global")),
    **dict.fromkeys(["ap-southeast-2", "ap-southeast-4", "ap-southeast-6"], ("au", "apac", "global")),
    "ap-south-": ("in", "apac", "global"),
    "ap-": ("apac", "global"),
}
"""By the start of a region's name, the narrowest first. AWS does not offer each model in each of them."""
_OLDER_MODELS = {
    "claude-haiku-4-5": "claude-haiku-4-5-20251001",
    "claude-sonnet-4-0": "claude-sonnet-4-20250514",
    "claude-sonnet-4-5": "claude-sonnet-4-5-20250929",
    "claude-opus-4-0": "claude-opus-4-20250514",
    "claude-opus-4-1": "claude-opus-4-1-20250805",
    "claude-opus-4-5": "claude-opus-4-5-20251101",
    "claude-opus-4-6": "claude-opus-4-6-v1",
}
"""Those whose id on Bedrock has a date or a version."""


def _build_client(settings: Settings, options: dict[str, Any]) -> SdkClient:
    from anthropic import AsyncAnthropicBedrock

    credentials: dict[str, Any] = {
        "aws_profile": settings.aws_profile,
        "aws_access_key": reveal_secret(settings.aws_access_key_id),
        "aws_secret_key": reveal_secret(settings.aws_secret_access_key),
        "aws_session_token": reveal_secret(settings.aws_session_token),
    }
    if settings.aws_bearer_token_bedrock:
        credentials = {"api_key": reveal_secret(settings.aws_bearer_token_bedrock)}
    return AsyncAnthropicBedrock(
        aws_region=settings.aws_region, base_url=settings.anthropic_bedrock_base_url, **credentials, **options
    )


def _list_model_ids(settings: Settings, name: str) -> list[str]:
    """List the inference profiles for a plain name, the region's geography first. An id or an ARN stays as it is."""
    if not name.startswith("claude-"):
        return [name]
    model = _OLDER_MODELS.get(name, name)
    if re.search(r"-\d{8}$", model):
        model += "-v1:0"
    region = settings.aws_region or _read_profile_region(settings.aws_profile)
    geographies = next((found for start, found in _GEOGRAPHIES.items() if region.startswith(start)), ("global",))
    return [f"{geography}.anthropic.{model}" for geography in geographies]


def _read_profile_region(profile: str | None) -> str:
    from botocore.session import Session  # type: ignore[import-untyped]

    return Session(profile=profile).get_config_variable("region") or ""


BEDROCK = Provider(
    name="bedrock",
    label="Amazon Bedrock",
    connect=_build_client,
    price_list="aws",
    credentials="AWS_REGION and the AWS credentials, which need bedrock:InvokeModelWithResponseStream",
    address="AWS_REGION",
    asks=("aws_region", "aws_profile", "aws_bearer_token_bedrock"),
    package="botocore",
    searches=False,
    list_model_ids=_list_model_ids,
)
