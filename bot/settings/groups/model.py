"""Which models are used, and how much they may spend."""

from typing import Annotated, Literal

from pydantic import Field

from bot.settings.forms import Count, Dollars, Duration, FullPath, Group, Lower, Token, WebUrl


class ModelSettings(Group):
    model_provider: Annotated[Literal["anthropic", "bedrock", "vertex", "foundry"], Lower] = Field(
        "anthropic", description="Who serves the models: `anthropic`, `bedrock`, `vertex` or `foundry`."
    )
    anthropic_api_key: Token | None = Field(None, description="The model key. Optional with a base URL.")
    anthropic_base_url: WebUrl | None = Field(None, description="Any server that speaks the Messages API.")
    anthropic_workspace_id: str | None = Field(None, description="For a key that is not tied to one workspace.")
    model: str = Field("claude-sonnet-5-6", description="The model that interviews and builds.")
    fast_model: str = Field("claude-haiku-5-5", description="The model that summarises and serves Scout and Loom.")
    context_window: Count | None = Field(None, gt=0, description="The model's window, in tokens.")
    effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"] | None, Lower] = Field(
        None, description="How hard the agents think: `low`, `medium`, `high`, `xhigh` or `max`."
    )
    web_search: Annotated[Literal["auto", "on", "off"], Lower] = Field(
        "auto",
        description="`auto` offers a run web search while all that it has read is public; `on` always; or `off`.",
    )
    pack_tokens: Count = Field(30_000, ge=0, description="The largest pack that goes to the model whole.")
    model_patience: Duration = Field(600, ge=0, description="How long an overloaded or unreachable model is retried.")
    prices: FullPath | None = Field(None, description="A JSON file of dollars for a million tokens, by model and kind.")
    session_token_cap: Count = Field(2_000_000, gt=0, description="Tokens for a session, cache reads aside.")
    daily_token_cap: Count | None = Field(None, gt=0, description="Tokens for a day, cache reads aside.")
    session_cost_cap: Dollars | None = Field(None, gt=0, description="Dollars for a session.")
    daily_cost_cap: Dollars | None = Field(None, gt=0, description="Dollars for a day.")
