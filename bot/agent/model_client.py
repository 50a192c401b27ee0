"""The only code that calls a model, whoever serves it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import tenacity
from pydantic_core import to_json

from bot import metrics
from bot.agent import cut_context
from bot.agent.models import caching
from bot.agent.models.catalogue import PROVIDERS
from bot.agent.models.errors import (
    ModelProblem,
    ModelUnavailable,
    SearchRefused,
    UnknownModelId,
    explain_failure,
    explain_sign_in_failure,
)
from bot.agent.models.facts import DEFAULT_WINDOW_TOKENS, ModelFacts, infer_facts_from_name, parse_model_description
from bot.agent.models.prices import PriceListing, Prices, look_up_listing, read_prices
from bot.agent.models.provider import SdkClient
from bot.agent.models.sdk import load_sdk
from bot.agent.reply import IncomingReply, Reply
from bot.network import load_tls_context
from bot.settings.schema import Settings
from storage.values import Json

log = logging.getLogger(__name__)

MAX_STREAM_ATTEMPTS = 3
"""Tries in quick succession. After those the session waits, without its worker."""
MAX_QUICK_RETRY_SECONDS = 2
MAX_PAUSES = 5
MAX_SILENCE_SECONDS = 300

OnBilled = Callable[[dict[str, int], float | None], None]
"""Is given each stream's count of each kind of token, and its dollars if known, also if it broke or was stopped."""


class ModelClient:
    """Calls the configured provider's models, and knows what each can do."""

    def __init__(self, settings: Settings) -> None:
        """Raises BadSetting if the provider or the file of prices cannot be used."""
        self.provider = PROVIDERS[settings.model_provider]
        self.provider.check_settings(settings)
        self.may_search = settings.web_search != "off"
        """False once the API has refused it. No capability says that an organisation has turned it off."""
        self._settings = settings
        self._own_prices: dict[str, Prices] = {}
        if settings.prices:
            self._own_prices = read_prices(settings.prices)
        self._client: SdkClient = None
        self._facts: dict[str, ModelFacts] = {}
        self._model_ids: dict[str, list[str]] = {}
        self._tokens_read_whole: dict[str, int] = {}
        self._facts_lock = asyncio.Lock()
        self._connect_lock = asyncio.Lock()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def load_facts(self, name: str) -> ModelFacts:
        """Return what a model can do. It is looked up until that has worked once, and assumed meanwhile."""
        if name not in self._facts:
            async with self._facts_lock:
                if name not in self._facts:
                    listing = await self._read_price_listing(name)
                    try:
                        facts = await self._combine_facts(name, listing)
                    except ModelProblem:
                        # The call that follows meets the same fault and reports it. The next one asks again.
                        return self._assume_facts(listing)
                    if not listing.was_read:
                        return facts
                    self._facts[name] = facts
        return self._facts[name]

    async def look_up_facts(self, name: str) -> ModelFacts:
        """Look a model up in the price list, and in the Models API if there is one. Raises ModelProblem if it fails."""
        return await self._combine_facts(name, await self._read_price_listing(name))

    async def explain_uncounted_cost(self, *names: str) -> str | None:
        """Explain why a cost cap that is set cannot count one of these models, or return None if there is no such."""
        if not (self._settings.session_cost_cap or self._settings.daily_cost_cap):
            return None
        unpriced = [name for name in dict.fromkeys(names) if (await self._read_price_listing(name)).prices is None]
        if not unpriced:
            return None
        return f"A cost cap is set, and it cannot count {' or '.join(unpriced)}. CODEPLOT_PRICES must give a price."

    async def _combine_facts(self, name: str, listing: PriceListing) -> ModelFacts:
        if self.provider.has_models_api:
            facts = parse_model_description(await self._fetch_model_description(name))
        else:
            facts = infer_facts_from_name(name, listing.window, searches=self.provider.searches)
        return replace(facts, window=self._settings.context_window or facts.window, prices=listing.prices)

    async def generate_reply(
        self,
        name: str,
        system: str,
        tools: list[Json],
        messages: list[Json],
        max_tokens: int,
        *,
        think: bool = False,
        cache: bool = True,
        on_text: Callable[[str], None] | None = None,
        on_billed: OnBilled | None = None,
        lifetime: caching.Lifetime = "5m",
        effort: str | None = None,
    ) -> Reply:
        """Have a model write one reply, with quick retries. Raises ModelProblem if it cannot.

        `cache` marks the messages as a growing conversation. `on_text` is given all the text so far.
        """
        facts = await self.load_facts(name)
        prices = facts.prices

        def report_usage(incoming: IncomingReply) -> None:
            if on_billed:
                used = incoming.count_usage(lifetime)
                on_billed(used, prices.compute_dollars(used) if prices else None)

        if cache:
            messages = caching.mark_conversation(messages, lifetime)
        body: Json = {
            "max_tokens": max_tokens,
            "system": [caching.add_cache_mark({"type": "text", "text": system}, lifetime)],
            "messages": messages,
        }
        if tools:
            body["tools"] = tools
        if think:
            body["thinking"] = {"type": "adaptive"}
        if effort:
            body["output_config"] = {"effort": effort}
        reply = await self._stream_under_a_known_id(
            name, partial(self._stream_through_pauses, body, report_usage, on_text)
        )
        if self.provider.has_models_api and self._settings.anthropic_base_url and not facts.listed:
            sent = cut_context.estimate_fewest_tokens(system, tools, messages)
            if cut_context.is_counted_short(reply.context_tokens, sent):
                await self._require_room_for(name, sent, report_usage)
        return reply

    async def _require_room_for(self, name: str, tokens: int, report_usage: Callable[[IncomingReply], None]) -> None:
        """Raise ContextCut if a compatible server cuts a text of this size.

        A low count alone proves nothing, since some servers count only what their cache lacks. Such a server is tried
        again only once the context has grown by a quarter.
        """
        if tokens <= self._tokens_read_whole.get(name, 0) * 1.25:
            return
        text = cut_context.build_probe_text(tokens)
        body = {
            "max_tokens": 1,
            "system": [{"type": "text", "text": cut_context.PROBE_PROMPT}],
            "messages": [{"role": "user", "content": [{"type": "text", "text": text}]}],
        }
        probe = await self._stream_under_a_known_id(
            name, partial(self._stream_through_pauses, body, report_usage, None)
        )
        if cut_context.is_counted_short(probe.context_tokens, tokens):
            raise cut_context.ContextCut(probe.context_tokens, tokens)
        self._tokens_read_whole[name] = tokens

    async def _stream_under_a_known_id(self, name: str, stream: Callable[[str], Awaitable[Reply]]) -> Reply:
        """Stream a reply under the first of a model's ids that the provider knows, and keep to that id from then on."""
        model_ids = await self._list_model_ids(name)
        remaining = list(model_ids)
        while True:
            try:
                reply = await stream(remaining[0])
            except UnknownModelId:
                del remaining[0]
                if not remaining:
                    raise
                continue
            if remaining != model_ids:
                log.warning("%s does not offer %s, so %s is used", self.provider.label, model_ids[0], remaining[0])
                self._model_ids[name] = remaining
                self._facts.pop(name, None)  # Its price may differ.
            return reply

    async def _stream_through_pauses(
        self,
        body: Json,
        report_usage: Callable[[IncomingReply], None],
        on_text: Callable[[str], None] | None,
        model_id: str,
    ) -> Reply:
        """Stream a reply, and ask for the rest each time that the API pauses it, as it may for web searches."""
        body = {"model": model_id, **body}
        reply: Reply = await _build_retry_policy()(self._stream_reply, body, report_usage, on_text)
        for _ in range(MAX_PAUSES):
            if reply.stop_reason != "pause_turn":
                break
            so_far = [*body["messages"], {"role": "assistant", "content": reply.content}]
            more: Reply = await _build_retry_policy()(
                self._stream_reply, {**body, "messages": so_far}, report_usage, None
            )
            reply = Reply([*reply.content, *more.content], more.stop_reason, reply.context_tokens)
        return reply

    @asynccontextmanager
    async def _open_event_stream(self, client: SdkClient, body: Json) -> AsyncIterator[AsyncIterator[Any]]:
        """Send a model request, and yield its reply's events as plain dicts.

        `messages.create` copies the whole request and builds a typed object for each event. With it, the `reply`
        benchmark on SQLite is 2.7 times the floor, against a target of 2.5.
        """
        from anthropic import AsyncStream

        plain = AsyncStream[object]
        if self.provider.takes_encoded_body:
            content = to_json({**body, "stream": True})
            events = await client.post("/v1/messages", content=content, cast_to=object, stream=True, stream_cls=plain)
            async with events:
                yield events
        else:
            async with client.messages.with_streaming_response.create(**body, stream=True) as response:
                yield await response.parse(to=plain)

    async def _stream_reply(
        self, body: Json, report_usage: Callable[[IncomingReply], None], on_text: Callable[[str], None] | None
    ) -> Reply:
        """Make one model request and read its stream. Any failure is raised as a ModelProblem."""
        client = await self._connect()
        from anthropic import APIError

        has_response = False
        incoming = IncomingReply()
        try:
            async with self._open_event_stream(client, body) as events:
                has_response = True
                async for event in events:
                    shown = incoming.text
                    incoming.add_event(event)
                    if on_text and incoming.text != shown:
                        on_text(incoming.text)
            return incoming.build_reply()
        except Exception as error:
            metrics.FAILURES.labels("model").inc()
            log.warning("The model call failed: %s: %s", type(error).__name__, error)
            if not has_response and not isinstance(error, APIError):
                raise explain_sign_in_failure(error, self.provider) from error
            problem = explain_failure(error, body["model"], self.provider)
            if isinstance(problem, SearchRefused):
                self.may_search = False
            raise problem from error
        finally:
            if has_response:
                report_usage(incoming)

    def _assume_facts(self, listing: PriceListing) -> ModelFacts:
        """Guess a model's facts while the Models API is down. Too small a window would compress long sessions."""
        settings = self._settings
        window = settings.context_window
        if not window and not settings.anthropic_base_url:  # Another server may serve anything under this name.
            window = listing.window
        return ModelFacts(window=window or DEFAULT_WINDOW_TOKENS, prices=listing.prices)

    async def _fetch_model_description(self, name: str) -> Json:
        """Fetch a model's entry in the Models API. It is empty if the server does not know the model or the API."""
        client = await self._connect()
        try:
            return dict((await client.with_options(timeout=10, max_retries=1).models.retrieve(name)).to_dict())
        except Exception as error:
            problem = explain_failure(error, name, self.provider)
            if getattr(error, "status_code", None) in (400, 404, 405, 501) and problem.cause != "model workspace":
                return {}
            raise problem from error

    async def _read_price_listing(self, name: str) -> PriceListing:
        """Read a model's entry in the price list, with the operator's own prices in place of the list's."""
        model_ids = []
        try:
            model_ids = await self._list_model_ids(name)
            for model_id in model_ids:
                listing = await asyncio.to_thread(look_up_listing, self.provider.price_list, model_id)
                if listing.prices:
                    break
        except Exception as error:  # A fault in the price library must not stop a session.
            log.warning("The price list could not be read, so the cost of %s shows in tokens: %s", name, error)
            listing = PriceListing(was_read=False)
        own_prices = [self._own_prices[key] for key in (name, *model_ids) if key in self._own_prices]
        return replace(listing, prices=next(iter(own_prices), listing.prices))

    async def _list_model_ids(self, name: str) -> list[str]:
        if name not in self._model_ids:
            try:
                self._model_ids[name] = await asyncio.to_thread(self.provider.list_model_ids, self._settings, name)
            except Exception as error:
                raise explain_sign_in_failure(error, self.provider) from error
        return self._model_ids[name]

    async def _connect(self) -> SdkClient:
        """Return the SDK's client, which is made on first use."""
        async with self._connect_lock:
            if self._client is None:
                try:
                    self._client = await asyncio.to_thread(self._build_client)
                except Exception as error:
                    raise explain_sign_in_failure(error, self.provider) from error
        return self._client

    def _build_client(self) -> SdkClient:
        load_sdk()
        import anthropic

        options = {
            "timeout": anthropic.Timeout(MAX_SILENCE_SECONDS, connect=10),
            # The default's pool is slow with many streams open.
            "http_client": anthropic.DefaultAioHttpClient(verify=load_tls_context()),
            "max_retries": 0,  # Its own retries would miss a stream that breaks, and repeat a lasting 429.
        }
        return self.provider.connect(self._settings, options)


def _build_retry_policy() -> tenacity.AsyncRetrying:
    """Build the policy that retries a stream a few times, if its failure should pass within seconds."""
    jitter = tenacity.wait_random_exponential(multiplier=0.25)

    def will_pass_soon(error: BaseException) -> bool:
        return isinstance(error, ModelUnavailable) and error.retry_after <= MAX_QUICK_RETRY_SECONDS

    def compute_wait_seconds(attempts: tenacity.RetryCallState) -> float:
        assert attempts.outcome
        error = attempts.outcome.exception()
        assert isinstance(error, ModelUnavailable)
        return error.retry_after + jitter(attempts)

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(will_pass_soon),
        stop=tenacity.stop_after_attempt(MAX_STREAM_ATTEMPTS),
        wait=compute_wait_seconds,
        reraise=True,
    )
