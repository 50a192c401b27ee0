"""The only code that calls a model, whoever serves it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

import tenacity

from bot import metrics
from bot.agent.models import caching
from bot.agent.models.catalogue import PROVIDERS
from bot.agent.models.errors import ModelProblem, SearchRefused, Unready, explain, not_signed_in
from bot.agent.models.facts import DEFAULT_WINDOW, Facts, from_models_api, from_name
from bot.agent.models.prices import PriceListing, listing_of, read_prices
from bot.agent.models.provider import SdkClient
from bot.agent.reply import Incoming, Reply
from bot.settings import Settings
from storage.values import Json

log = logging.getLogger(__name__)

STREAM_ATTEMPTS = 3
"""Tries in quick succession. After those the session waits, without its worker."""
SHORT_WAIT = 2
MAX_PAUSES = 5
SILENCE = 300

OnSpent = Callable[[int, int], None]
"""Is given the tokens and the cache reads of each stream, also of one that broke or was stopped."""
OnBilled = Callable[[dict[str, int], float | None], None]
"""Is given the same stream's count of each kind, and its dollars if the prices are known."""


class Model:
    def __init__(self, settings: Settings) -> None:
        """Raises BadSetting if the provider or the file of prices cannot be used."""
        self.provider = PROVIDERS[settings.model_provider]
        self.provider.check(settings)
        self.may_search = settings.web_search == "auto"
        """False once the API has refused it. No capability says that an organisation has turned it off."""
        self._settings = settings
        self._own_prices = read_prices(settings.prices) if settings.prices else {}
        self._client: SdkClient = None
        self._facts: dict[str, Facts] = {}
        self._lock, self._connecting = asyncio.Lock(), asyncio.Lock()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def facts(self, name: str) -> Facts:
        if name not in self._facts:
            async with self._lock:
                if name not in self._facts:
                    try:
                        self._facts[name] = await self.look_up(name)
                    except ModelProblem:
                        # The call that follows meets the same fault and reports it. The next one asks again.
                        return await self._assumed(name)
        return self._facts[name]

    async def look_up(self, name: str) -> Facts:
        """Asks the Models API, if there is one, and the price list. Raises ModelProblem if the API fails."""
        listing = await self._listing(name)
        if self.provider.has_models_api:
            facts = from_models_api(await self._describe(name))
        else:
            facts = from_name(name, listing.window, searches=self.provider.searches)
        prices = self._own_prices.get(name) or self._own_prices.get(self.provider.model_id(name)) or listing.prices
        return replace(facts, window=self._settings.context_window or facts.window, prices=prices)

    async def reply(
        self,
        name: str,
        system: str,
        tools: list[Json],
        messages: list[Json],
        max_tokens: int,
        *,
        on_spent: OnSpent | None = None,
        think: bool = False,
        cache: bool = True,
        on_text: Callable[[str], None] | None = None,
        on_billed: OnBilled | None = None,
        lifetime: caching.Lifetime = "5m",
        effort: str | None = None,
    ) -> Reply:
        """One reply. `cache` marks the messages as a growing conversation. `on_text` is given all the text so far."""
        prices = (await self.facts(name)).prices

        def account(incoming: Incoming) -> None:
            if on_spent:
                on_spent(incoming.spent, incoming.cache_reads)
            if on_billed:
                used = incoming.kinds(lifetime)
                on_billed(used, prices.dollars(used) if prices else None)

        body: Json = {
            "model": self.provider.model_id(name),
            "max_tokens": max_tokens,
            "system": [caching.marked({"type": "text", "text": system}, lifetime)],
            "messages": caching.with_marks(messages, lifetime) if cache else messages,
        }
        if tools:
            body["tools"] = tools
        if think:
            body["thinking"] = {"type": "adaptive"}
        if effort:
            body["output_config"] = {"effort": effort}
        reply: Reply = await _retrying()(self._stream, body, account, on_text)
        for _ in range(MAX_PAUSES):
            if reply.stop_reason != "pause_turn":
                break
            so_far = [*body["messages"], {"role": "assistant", "content": reply.content}]
            more: Reply = await _retrying()(self._stream, {**body, "messages": so_far}, account, None)
            reply = Reply([*reply.content, *more.content], more.stop_reason, reply.context_tokens)
        return reply

    async def _stream(
        self, body: Json, account: Callable[[Incoming], None], on_text: Callable[[str], None] | None
    ) -> Reply:
        client = await self._connect()
        from anthropic import APIError

        answered, incoming = False, Incoming()
        try:
            async with await client.messages.create(**body, stream=True) as events:
                answered = True
                async for event in events:
                    shown = incoming.text
                    incoming.add(event.to_dict(warnings=False))  # Compatible servers may stray from the types.
                    if on_text and incoming.text != shown:
                        on_text(incoming.text)
            return incoming.reply()
        except Exception as error:
            metrics.FAILURES.labels("model").inc()
            log.warning("The model call failed: %s: %s", type(error).__name__, error)
            if not answered and not isinstance(error, APIError):
                raise not_signed_in(error, self.provider) from error
            problem = explain(error, body["model"], self.provider)
            if isinstance(problem, SearchRefused):
                self.may_search = False
            raise problem from error
        finally:
            if answered:
                account(incoming)

    async def _assumed(self, name: str) -> Facts:
        """Facts for the time that the Models API is down. Too small a window would have long sessions compressed."""
        listing, settings = await self._listing(name), self._settings
        usual_window = None if settings.anthropic_base_url else listing.window
        window = settings.context_window or usual_window or DEFAULT_WINDOW
        return Facts(window=window, prices=self._own_prices.get(name) or listing.prices)

    async def _describe(self, name: str) -> Json:
        client = await self._connect()
        try:
            return dict((await client.with_options(timeout=10, max_retries=1).models.retrieve(name)).to_dict())
        except Exception as error:
            problem = explain(error, name, self.provider)
            if getattr(error, "status_code", None) in (400, 404, 405, 501) and problem.cause != "model workspace":
                return {}
            raise problem from error

    async def _listing(self, name: str) -> PriceListing:
        try:
            return await asyncio.to_thread(listing_of, self.provider.price_list, self.provider.model_id(name))
        except Exception as error:  # A fault in the price library must not stop a session.
            log.warning("The price list could not be read, so the cost of %s shows in tokens: %s", name, error)
            return PriceListing()

    async def _connect(self) -> SdkClient:
        # The SDK takes a second to load and doubles an idle server's memory, so it waits for the first session.
        async with self._connecting:
            if self._client is None:
                try:
                    self._client = await asyncio.to_thread(self._new_client)
                except Exception as error:
                    raise not_signed_in(error, self.provider) from error
        return self._client

    def _new_client(self) -> SdkClient:
        import anthropic

        options = {
            "timeout": anthropic.Timeout(SILENCE, connect=10),
            "http_client": anthropic.DefaultAioHttpClient(),  # The default's pool is slow with many streams open.
            "max_retries": 0,  # Its own retries would miss a stream that breaks, and repeat a lasting 429.
        }
        return self.provider.connect(self._settings, options)


def _retrying() -> tenacity.AsyncRetrying:
    def passes_soon(error: BaseException) -> bool:
        return isinstance(error, Unready) and error.retry_after <= SHORT_WAIT

    def asked_for(tries: tenacity.RetryCallState) -> float:
        error = tries.outcome and tries.outcome.exception()
        return error.retry_after if isinstance(error, Unready) else 0

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(passes_soon),
        stop=tenacity.stop_after_attempt(STREAM_ATTEMPTS),
        wait=lambda tries: asked_for(tries) + tenacity.wait_random_exponential(multiplier=0.25)(tries),
        reraise=True,
    )
