"""What a vendor's usage says about its price, beyond the counts of tokens. See `Bill.details`."""

from collections.abc import Iterable
from typing import Any

from aiservice.core.jsontext import JsonObject
from aiservice.core.prices import Bill
from aiservice.core.usage import Usage

_ORDINARY_TIERS = "default", "auto", "standard", "on_demand", "unspecified"
_TICKS_IN_A_DOLLAR = 1e10


def usage_of(*counts: Any, **details: Any) -> Usage:
    """From a vendor's numbers in the order of `Usage`. Any of them, or of the details, may be missing."""
    numbers: list[Any] = [int(count or 0) for count in counts]
    known = tuple([(name, value) for name, value in details.items() if value or (name == "cost" and value == 0)])
    if not known:
        return Usage(*numbers)
    bare = Usage(*numbers)
    bill = Bill(None, bare.input_tokens, bare.output_tokens, bare.cached_tokens, bare.cache_write_tokens, known)
    return Usage(*numbers, bills=(bill,))  # type: ignore[misc]


def tier_named(name: object) -> str | None:
    """None for the ordinary one."""
    tier = str(name).lower().removeprefix("on_demand_").removeprefix("service_tier_")
    return tier if name and tier not in _ORDINARY_TIERS else None


def own_figure(usage: JsonObject) -> float | None:
    """In dollars, where the vendor or a gateway says what it has charged."""
    match usage:
        case {"is_byok": True}:  # OpenRouter then charges only its fee, and the model's maker the rest.
            upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost")
            return None if upstream is None else float(upstream + (usage.get("cost") or 0))
        case {"cost": int(cost) | float(cost)} | {"cost": {"total_cost": int(cost) | float(cost)}}:
            return float(cost)
        case {"cost_in_usd_ticks": int(ticks)}:
            return ticks / _TICKS_IN_A_DOLLAR
    return None


def openai_details(usage: JsonObject, read: JsonObject, written: JsonObject, tier: object) -> JsonObject:
    """`read` and `written` are the details of the input's and the output's tokens."""
    return {
        "cost": own_figure(usage),
        "tier": tier and tier_named(tier),
        "unpriced": usage.get("prompt_audio_seconds") and 1,
        "input_audio_tokens": read.get("audio_tokens"),
        "input_image_tokens": read.get("image_tokens"),
        "output_audio_tokens": written.get("audio_tokens"),
        "output_image_tokens": written.get("image_tokens"),
    }


def by_modality(unit: str, counts: Iterable[JsonObject] | None) -> JsonObject:
    """From one of Gemini's lists. `unit` has a place for the modality."""
    named = ((str(each.get("modality")).lower(), each.get("tokenCount")) for each in counts or ())
    return {unit.format(modality): count for modality, count in named if modality in ("audio", "image", "video")}
