"""What a vendor's refusal teaches about its model. No table stays true, so a refused request gets another try.

Each remedy is the nearest request that the refusal leaves open. `RemoteModel` sends the first that it has not tried,
and remembers it only if the vendor then accepts it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from aiservice.core.errors import ContextLengthError, ProviderError
from aiservice.core.media import Media
from aiservice.core.messages import Opaque
from aiservice.core.model import Request

from .dialect import is_forced
from .families import traits_of
from .history import turn_start, with_parts, without_thinking
from .reasoning import EFFORTS, LEVELS, Reasoning, reasoning_in
from .routes import OPTIONAL_FIELDS, features_of
from .traits import Traits

_UNKNOWN_FIELD = (
    r"unsupported.parameter|unknown.(parameter|field|name)|unrecogni[sz]ed|not permitted|extraneous|extra_forbidden"
)
_REFUSES = (
    rf"{_UNKNOWN_FIELD}|unsupported|(not|n't) (\w+ )?(support|accept|allow|enabled)|deprecated|unavailable|mandatory"
    r"|cannot (both )?be|must be (one of|verified)|only (\w+ )?(support|allowed|the default)|invalid.value|please use"
)
_SETTINGS = {
    "temperature": "temperature",
    "top_p": "top.?p\\b",
    "stop": r"\bstop(.?sequences)?\b",
    "seed": "seed",
    "logprobs": "logprobs",
}
_REFUSED_FOR_THINKING = "temperature", "top_p", "logprobs"
_OUT_OF_RANGE = r"must be (less|greater|between|at )|minimum|maximum|range"
_MOST_TOKENS = (
    r"(?:max\w*tokens|maximum tokens)[^+]*?(?: > |at most |or equal to |\[1, ?|limit of |inclusive\) to )"
    r"\W?(\d{3,})( \(exclusive)?"
)
_MEDIA = r"image|audio|video|media|mime|modal|vision|\bfile|document|pdf|content block"
_NAMES_NOTHING = "request contains an invalid argument"
"""All that Google says of an image that it cannot read."""


@dataclass(frozen=True)
class Remedy:
    kind: str
    """Each kind is tried once in a call."""
    note: str
    """For the log. It follows the model's name."""
    traits: dict[str, Any] = field(default_factory=dict)
    request: Request | None = None
    """A change to this request alone."""
    media: frozenset[int] | None = None
    """The keys of media that the model is told of and not sent."""


def remedies(error: ProviderError, request: Request, traits: Traits, can_switch: bool) -> Iterator[Remedy]:
    said = f"{error.said} {error.param or ''}".lower()
    if type(error) is ProviderError and not error.retryable:
        names_responses = re.search(r"v1/responses|responses (api|endpoint)", said)
        if can_switch and names_responses:
            features = features_of(request)
            needs = features if traits.responses_with is None else features & traits.responses_with
            yield Remedy("responses", "needs the Responses API for this request", {"responses_with": needs})
        yield from _for_history(said, request, traits)
        # A refusal that points to the other API is of tools beside reasoning, not of either.
        if re.search(_REFUSES, said) and not names_responses:
            if reasoning := reasoning_in(request.settings):
                yield from _for_reasoning(said, reasoning, traits)
            yield from _for_settings(said, request, traits)
    if type(error) in (ProviderError, ContextLengthError) and (most := re.search(_MOST_TOKENS, said)):
        limit = int(most[1]) - bool(most[2])
        yield Remedy("max_output", f"writes at most {limit} tokens", {"max_output": limit})
    # Local servers answer 500 to a medium that their model cannot take.
    is_refusal = error.status in (400, 415, 422) or (error.status == 500 and re.search(_REFUSES, said))
    is_about_output = error.code in ("content_filter", "json_validate_failed", "tool_use_failed")
    may_be_media = re.search(_MEDIA, said) or _NAMES_NOTHING in said
    if type(error) is ProviderError and is_refusal and may_be_media and not is_about_output:
        yield from _for_media(request)


def _for_history(said: str, request: Request, traits: Traits) -> Iterator[Remedy]:
    refuses_to_drop = traits.drops_stale_thinking and re.search(r"block_binding|\bbeta\b", said)
    is_stale = "bound to a different conversation" in said
    if is_stale and traits.drops_stale_thinking is None:
        yield Remedy("drop_block", "is asked to drop thinking whose context changed", {"drops_stale_thinking": True})
    if (
        is_stale
        or refuses_to_drop
        or re.search(r"invalid .?signature|invalid_encrypted_content|could not be verified", said)
    ):
        learned = {"drops_stale_thinking": False} if refuses_to_drop and not is_stale else {}
        bare = replace(request, messages=without_thinking(request.messages))
        yield Remedy("thinking", "refuses its earlier thinking, so that is left out", learned, bare)
    if re.search(r"container.*(not found|expired)", said):
        messages = with_parts(
            request.messages,
            lambda part: None if type(part) is Opaque and part.echo.get("type") == "container" else part,
        )
        yield Remedy("container", "has lost its container, and gets a new one", {}, replace(request, messages=messages))


def _for_reasoning(said: str, reasoning: Reasoning, traits: Traits) -> Iterator[Remedy]:
    if not re.search(r"reasoning(?!\.summary| summar|\.encrypted)|thinking|effort|'(none|minimal|xhigh|max)'", said):
        return
    if re.search(r"tool.?choice", said):
        return
    if "reasoning_effort: extra inputs" in said and not traits.is_claude:  # Anthropic's words, from behind an ARN.
        yield Remedy("claude", "is Claude", vars(traits_of("bedrock", "claude-4.6")))
    if re.search(r"type\.enabled|budget", said):
        yield Remedy("thinking_by", "takes an effort, not a budget", {"thinking_by": "effort"})
    elif re.search(r"adaptive thinking is not|thinking level is not", said):
        yield Remedy("thinking_by", "takes a budget, not an effort", {"thinking_by": "budget"})
    sent = reasoning.among(traits.efforts or EFFORTS)
    if not re.search(_UNKNOWN_FIELD, said):
        offer = re.split(r"supported (?:values|levels)|one of|please use|expected", said, maxsplit=1)
        named = tuple(effort for effort in EFFORTS if re.search(rf"(?<![a-z]){effort}\b", offer[-1]))
        if len(offer) > 1 and named:
            yield Remedy("effort", f"takes the efforts {', '.join(named)}", {"efforts": named})
        elif sent not in LEVELS or named:
            others = [effort for effort in traits.efforts or ("none", *LEVELS) if effort not in (sent, *named)]
            yield Remedy("effort", f"does not take the effort {sent}", {"efforts": tuple(others)})
    if not reasoning.on:
        yield Remedy("reasoning", "cannot be told not to think, so it is not told", {"reasons": False})
    elif not re.search(r"supported (values|levels)", said):
        yield _without("reasoning", reasoning.effort, traits)


def _for_settings(said: str, request: Request, traits: Traits) -> Iterator[Remedy]:
    settings: Any = request.settings
    for name, pattern in _SETTINGS.items():
        if settings.get(name) is not None and re.search(pattern, said) and not re.search(_OUT_OF_RANGE, said):
            remedy = _without(name, settings[name], traits)
            reasoning = reasoning_in(settings)
            may_think = reasoning.on if reasoning else not traits.is_claude
            if name in _REFUSED_FOR_THINKING and may_think:  # With reasoning=False, it may still be taken.
                learned = {"refuses_while_thinking": traits.refuses_while_thinking | {name}}
                remedy = replace(remedy, traits=learned if reasoning else learned | {"thinks_by_default": True})
            yield remedy
    for path in sorted(OPTIONAL_FIELDS):
        if re.search(rf"(?<!\w)(?<!\w\.){re.escape(path)}\b", said):
            yield Remedy(path, f"does not take {path}, so it is sent without", {"refuses": traits.refuses | {path}})
    if re.search(r"cache.?point", said):
        yield Remedy("cache_point", "refused a cache point, so it is sent none", {"caches_system": False})
    if "max_completion_tokens" in said:
        other = "max_completion_tokens" if "max_tokens" in said else "max_tokens"
        yield Remedy("token_limit", f"takes its limit as {other}", {"token_limit_field": other})
    if is_forced(settings.get("tool_choice")) and re.search(r"tool.?choice", said):
        yield Remedy("tool_choice", "cannot be forced to call a tool, so it is left to choose", {"forces_tools": False})
    refuses_mode = re.search(r"response_format|json.schema|json mode|text\.format|output_config\.format", said)
    if refuses_mode and not re.search(
        r"invalid schema|format\.schema", said
    ):  # That is about one schema, not about the model.
        yield Remedy(
            "output", "has no schema mode, so it is asked in the prompt", {"refuses": traits.refuses | {"output"}}
        )


def _without(name: str, value: object, traits: Traits) -> Remedy:
    return Remedy(name, f"does not take {name}={value!r}, so it is sent without", {"refuses": traits.refuses | {name}})


def _for_media(request: Request) -> Iterator[Remedy]:
    """The newest medium alone, then each type, then all. Never those of the message that is being answered."""
    if not (media := optional_media(request)):
        return
    types = dict.fromkeys(medium.media_type for medium in reversed(media))
    groups = [media[-1:], *([medium for medium in media if medium.media_type == type] for type in types), media]
    for number, group in enumerate(groups):
        names = ", ".join(dict.fromkeys(medium.media_type or medium.kind for medium in group))
        note = f"refuses {names} in the conversation, so it is told of that in its place"
        yield Remedy(f"media {number}", note, media=frozenset(map(media_key, group)))


def optional_media(request: Request) -> list[Media]:
    """Those of earlier turns and of tools, which the caller cannot take back."""
    start = turn_start(request.messages)
    asked = request.messages[start].media if request.given_media is None else request.given_media
    needed = [medium for medium in request.messages[start].media if medium in asked]
    return [medium for message in request.messages for medium in message.media if medium not in needed]


def media_key(medium: Media) -> int:
    return hash(medium.base64 or medium.url)
