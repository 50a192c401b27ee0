"""A compatible server that cuts a context without saying so gives an error, and no reply."""

import pytest

from bot.agent.cut_context import PROBE_PROMPT
from bot.agent.model_client import ModelClient
from bot.agent.models.errors import NeedsOperator
from bot.settings.schema import Settings

LONG = [{"role": "user", "content": [{"type": "text", "text": "Why do we cache the carts? " * 2_000}]}]


@pytest.fixture
async def ask(model):
    model.has_models_api = False
    settings = Settings.from_values({"ANTHROPIC_API_KEY": model.api_key, "ANTHROPIC_BASE_URL": model.url})
    client = ModelClient(settings)
    yield lambda: client.generate_reply(settings.model, PROBE_PROMPT, [], LONG, 32)
    await client.close()


async def test_a_cut_context_is_an_error_until_the_server_is_mended(model, ask):
    model.cuts_at = 4_096
    with pytest.raises(NeedsOperator, match=r"read 4,096 of.*OLLAMA_CONTEXT_LENGTH"):
        await ask()
    model.cuts_at = 64_000
    assert (await ask()).content
    assert len(model.requests) == 3


async def test_a_server_that_counts_only_what_its_cache_lacks_is_tried_once(model, ask, monkeypatch):
    def count_uncached(request):
        if "carts" in str(request.body):
            return {"input_tokens": 12, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
        return {"input_tokens": request.tokens, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}

    monkeypatch.setattr(model, "_input_usage", count_uncached)
    assert (await ask()).content and (await ask()).content
    assert len(model.requests) == 3
