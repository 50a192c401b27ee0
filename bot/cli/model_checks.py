"""`doctor`'s check of the models. Only a real request shows a spend limit or a feature that is turned off."""

from bot.agent.budget import WEB_SEARCH
from bot.agent.cut_context import PROBE_PROMPT, REMEDY, ContextCut, build_probe_text
from bot.agent.model_client import ModelClient
from bot.agent.models.errors import ContextRefused, ModelProblem, ModelUnavailable, NeedsOperator, SearchRefused
from bot.agent.models.facts import ModelFacts
from bot.cli.verdicts import Caution, UnlistedModel
from bot.errors import Problem
from bot.settings.schema import BadSetting, Settings

KEY_PLACE = "https://console.anthropic.com/settings/keys"
MODEL_ADVICE = {"model key": f"The API rejected the key. Make one at {KEY_PLACE}."}
"""For Anthropic's own API, by the cause of a failure."""
MAX_TOKENS = 32
PROBE_WORDS = 12_000
"""About as many tokens as the first request of an interview."""


async def check_models(settings: Settings) -> str:
    """Check that both models answer a real request, and name them. Raises Caution for what works only in part."""
    client = ModelClient(settings)
    cautions: list[str] = []
    try:
        facts = {name: await client.look_up_facts(name) for name in (settings.model, settings.fast_model)}
        unlisted = [name for name, found in facts.items() if not found.listed]
        is_compatible_server = (
            client.provider.has_models_api and settings.anthropic_base_url and len(unlisted) == len(facts)
        )
        if client.provider.has_models_api and unlisted and not is_compatible_server:
            raise UnlistedModel(_describe_unlisted_models(" or ".join(unlisted)))
        cautions += await _try_features(client, settings, facts[settings.model])
        if settings.fast_model in unlisted and settings.fast_model != settings.model:
            await _send_probe(client, settings.fast_model, "Hello")
        if is_compatible_server:
            cautions += await _try_window(client, settings, facts[settings.model])
    except ModelProblem as problem:
        raise _reword_for_operator(problem, client, settings) from None
    finally:
        await client.close()
    if uncounted := await client.explain_uncounted_cost(*facts):
        raise BadSetting(uncounted)
    if cautions:
        raise Caution(" ".join(cautions))
    models = ", ".join(f"{name} ({found.window:,} tokens)" for name, found in facts.items())
    return f"{client.provider.label} answered: {models}"


async def _try_features(client: ModelClient, settings: Settings, facts: ModelFacts) -> list[str]:
    """Make a tiny model request with all that sessions use. Return a caution if web search had to be left out."""
    effort = settings.effort if facts.takes_effort else None
    search = facts.searches and client.may_search
    try:
        await _send_probe(client, settings.model, "Hello", think=facts.thinks, effort=effort, search=search)
    except SearchRefused as refusal:
        await _send_probe(client, settings.model, "Hello", think=facts.thinks, effort=effort)
        return [f"{refusal.for_operator} Runs go on without it."]
    return []


async def _try_window(client: ModelClient, settings: Settings, facts: ModelFacts) -> list[str]:
    """Send a compatible server a long text, and return cautions. Ollama and its like cut one without saying so."""
    cautions = []
    if not settings.context_window:
        cautions.append(
            f"This server has no Models API, so {facts.window:,} tokens are assumed. Set CODEPLOT_CONTEXT_WINDOW."
        )
    words = min(PROBE_WORDS, facts.budget // 2)
    try:
        await _send_probe(client, settings.model, build_probe_text(words))
    except ContextRefused:
        cautions.append(f"The server refused a request of {words:,} tokens as too long, so {REMEDY}.")
    except ContextCut as cut:
        cautions.append(cut.for_operator)
    return cautions


async def _send_probe(
    client: ModelClient, name: str, text: str, *, think: bool = False, effort: str | None = None, search: bool = False
) -> None:
    """Send a model one message."""
    messages = [{"role": "user", "content": [{"type": "text", "text": text}]}]
    tools = [WEB_SEARCH] if search else []
    try:
        await client.generate_reply(
            name, PROBE_PROMPT, tools, messages, MAX_TOKENS, think=think, effort=effort, lifetime="1h"
        )
    except ModelProblem as problem:
        if problem.cause == "unknown model":
            raise UnlistedModel(_describe_unlisted_models(name)) from None
        raise


def _describe_unlisted_models(names: str) -> str:
    return f"The API does not list {names}. Check CODEPLOT_MODEL and CODEPLOT_FAST_MODEL."


def _reword_for_operator(problem: ModelProblem, client: ModelClient, settings: Settings) -> Problem:
    """Reword a model's failure for the operator, with how to mend it."""
    if problem.cause in MODEL_ADVICE and settings.model_provider == "anthropic":
        return Problem(MODEL_ADVICE[problem.cause])
    if problem.cause == "model connection":
        return Problem(f"The model's API could not be reached. Check the network and {client.provider.address}.")
    if problem.cause == "request refused":
        return Problem(f"The model's API refused a request: {problem.__cause__}")
    if isinstance(problem, NeedsOperator):
        return ModelProblem(problem.for_operator, problem.cause)
    if isinstance(problem, ModelUnavailable):
        return Caution(f"{problem.fault} That usually passes, so run this again in a minute.")
    return problem
