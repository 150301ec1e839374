"""What tokens cost, in US dollars."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

from aiservice.core.errors import DefinitionError, require_extra

_IN_GENAI_PRICES = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "gemini": "google",
    "vertex": "google",
    "bedrock": "aws",
    "xai": "x-ai",
}
_OWN_RATES = (
    ("web_searches", "web_searches_kcount"),
    ("output_image_tokens", "output_image_mtok"),
    ("output_audio_tokens", "output_audio_mtok"),
    ("cache_write_1h_tokens", "cache_write_1h_mtok"),
)
"""The units that never cost what plain tokens do."""

BATCH, BATCH_SHARE = "batch", 0.5


@dataclass(frozen=True)
class Price:
    """For a million tokens. Cached ones cost as much as other input unless they have a price of their own."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        for rate in (self.input, self.output, self.cached or 0, self.cache_write or 0):
            if not (isinstance(rate, int | float) and rate >= 0):
                raise DefinitionError(f"Price: {rate!r} is no price. Give dollars for a million tokens, from 0 up.")


Tariff: TypeAlias = Price | str | None
"""A price, or the `vendor:name` to look it up under, or None if there can be none."""


class Bill(NamedTuple):
    """One model call. Each is priced by itself, because rates can depend on a prompt's length."""

    tariff: Tariff
    input: int
    output: int
    cached: int
    cache_write: int
    details: tuple[tuple[str, int | float | str], ...] = ()
    """By name: the vendor's own `cost`, its `tier`, `unpriced` if a fee is not known, or a unit of genai-prices."""

    def with_details(self, **details: float | str) -> "Bill":
        return self._replace(details=tuple((dict(self.details) | details).items()))


@lru_cache(maxsize=4096)
def cost_of(bill: Bill) -> float | None:
    price, details = bill.tariff, dict(bill.details)
    own, tier = details.pop("cost", None), details.pop("tier", None)
    if isinstance(price, Price):
        rates = [price.input if rate is None else rate for rate in (price.input, price.cached, price.cache_write)]
        counts = bill.input - bill.cached - bill.cache_write, bill.cached, bill.cache_write
        cost = (sum(rate * count for rate, count in zip(rates, counts, strict=True)) + price.output * bill.output) / 1e6
        return cost * (BATCH_SHARE if tier == BATCH else 1)
    if own is not None:
        return float(own)
    vendor, _, model = (price or "").partition(":")
    if vendor in ("", "local", "ollama") or "unpriced" in details:
        return None
    require_extra("prices", "Looking a price up (or pass price= to chat_model)", "genai_prices")
    from genai_prices import Usage, calc_price

    units: Any = {"input_tokens": bill.input, "output_tokens": bill.output, **details}
    units |= {"cache_read_tokens": bill.cached, "cache_write_tokens": bill.cache_write}
    try:
        look_up = partial(calc_price, Usage(**units), model, provider_id=_IN_GENAI_PRICES.get(vendor, vendor))
        found = ordinary = look_up()
        if tier:
            found = look_up(price_context=dict.fromkeys(["processing", "service_tier", "speed"], str(tier)))
    except (LookupError, ValueError):
        return None
    if tier == BATCH and found.total_price == ordinary.total_price and not bill.cached:
        whole = cost_of(bill._replace(details=tuple(details.items())))  # Each vendor promises half for those.
        return whole and whole * BATCH_SHARE
    # The list passes over what it has no rate for: a tier, a search, or any token of some models.
    is_listed = [found.model_price.input_mtok is not None, not tier or found.total_price != ordinary.total_price]
    is_listed += [getattr(found.model_price, rate, None) is not None for unit, rate in _OWN_RATES if unit in details]
    return float(found.total_price) if all(is_listed) else None


def least_cost(bills: Iterable[Bill]) -> float | None:
    """For a limit. Where a tier or a fee has no listed price, the tokens still count, at their ordinary one."""
    costs = [cost_of(bill._replace(details=())) if cost_of(bill) is None else cost_of(bill) for bill in bills]
    return None if None in costs else sum(filter(None, costs))
