"""Amazon Bedrock."""

from typing import Any

from bot.agent.models.provider import Provider, SdkClient, reveal_secret
from bot.settings import Settings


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


def _resolve_model_id(name: str) -> str:
    """Turn a plain name into the model's global inference profile. An id or an ARN is used as it is."""
    if name.startswith("claude-"):
        return f"global.anthropic.{name}"
    return name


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
    model_id=_resolve_model_id,
)
