"""What a model call costs. Prices are not in the API: they come from the operator's file, or from a price list."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from bot.decoding import read_text
from bot.settings.schema import BadSetting

Kind = Literal["input", "output", "cache_write", "cache_write_1h", "cache_read", "web_search"]
INPUT_KINDS = ("input", "cache_write", "cache_write_1h", "cache_read")
MULTIPLES_OF_INPUT_PRICE = {"cache_write": 1.25, "cache_write_1h": 2, "cache_read": 0.1}
"""Anthropic's usual multiples, for prices that leave these out."""
DOLLARS_PER_THOUSAND_SEARCHES = 10
_LIBRARY_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "cache_read": "cache_read_mtok",
    "web_search": "web_searches_kcount",
}
"""The field in which genai-prices holds each kind's price."""


@dataclass(frozen=True)
class Prices:
    """What one model charges."""

    rates: Mapping[str, float]
    """Dollars for a million tokens of each kind, and for a thousand web searches."""
    above: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    """The rates that differ for a request of more than so many input tokens."""

    def compute_dollars(self, used: Mapping[str, int]) -> float:
        """Compute the dollars that one model request cost, from its count of each kind."""
        rates = dict(self.rates)
        input_tokens = sum(used.get(kind, 0) for kind in INPUT_KINDS)
        for threshold, dearer in sorted(self.above.items()):
            if input_tokens > threshold:
                rates.update(dearer)
        for kind, multiple in MULTIPLES_OF_INPUT_PRICE.items():
            rates.setdefault(kind, rates["input"] * multiple)
        rates.setdefault("web_search", DOLLARS_PER_THOUSAND_SEARCHES)
        for_tokens = sum(used.get(kind, 0) * rates[kind] for kind in (*INPUT_KINDS, "output")) / 1_000_000
        for_searches = used.get("web_search", 0) * rates["web_search"] / 1_000
        return for_tokens + for_searches


@dataclass(frozen=True)
class PriceListing:
    """What the price list says of a model."""

    window: int | None = None
    prices: Prices | None = None
    was_read: bool = True
    """False if the look-up failed, which is not to be remembered."""


@cache
def look_up_listing(provider: str, model: str) -> PriceListing:
    """Look up a model's window and prices in genai-prices. The first call loads the library, so use a thread."""
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider)
    except LookupError:
        return PriceListing()
    return PriceListing(found.model.context_window, _convert_prices(found.model_price))


def _convert_prices(library_prices: object) -> Prices | None:
    """Convert the library's prices, each a number or a base with tiers. None without an input and an output price."""
    rates: dict[str, float] = {}
    above: dict[int, dict[str, float]] = {}
    for kind, field_name in _LIBRARY_FIELDS.items():
        price = getattr(library_prices, field_name, None)
        if price is None:
            continue
        rates[kind] = float(getattr(price, "base", price))
        for tier in getattr(price, "tiers", []):
            above.setdefault(tier.start, {})[kind] = float(tier.price)
    if "input" not in rates or "output" not in rates:
        return None
    return Prices(rates, above)


def read_prices(path: Path) -> dict[str, Prices]:
    """Read the operator's file of prices, by model. Raises BadSetting with what is wrong in it."""
    form = TypeAdapter(dict[str, dict[Kind, Annotated[float, Field(ge=0, allow_inf_nan=False)]]])
    try:
        models = form.validate_json(read_text(path))
    except OSError as error:
        raise BadSetting(f"CODEPLOT_PRICES cannot be read: {path}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = " → ".join([str(path), *(str(step) for step in fault["loc"] if step != "[key]")])
        raise BadSetting(f"CODEPLOT_PRICES is not valid at {place}: {fault['msg']}") from None
    for name, rates in models.items():
        if not {"input", "output"} <= set(rates):
            raise BadSetting(f"CODEPLOT_PRICES needs both an `input` and an `output` price for {name}")
    return {name.strip(): Prices({str(kind): rate for kind, rate in rates.items()}) for name, rates in models.items()}
