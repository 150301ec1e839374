"""From a request to the bytes that one model takes: which API, which settings, which fields."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from aiservice.core.jsontext import JsonObject, as_text, encode
from aiservice.core.messages import Message, with_instruction
from aiservice.core.model import Request

from . import prompts
from .caching import OPENAI_MARK_FIELDS, with_turns_apart
from .claude import BINDING_BETA
from .credentials import Headers
from .dialect import Dialect, is_forced
from .endpoints import load
from .history import TargetModel, adapt, are_same
from .reasoning import reasoning_in, will_think
from .traits import Traits
from .transport import Transport
from .vendors import RESPONSES, SWITCH_TO_RESPONSES


class Encoded(NamedTuple):
    route: "ApiRoute"
    path: str
    body: bytes
    stop: str | Sequence[str] | None
    """The stop sequences that the model was not told, if there are any."""


class ApiRoute:
    """One API of a model, for one state of our knowledge of it."""

    def __init__(self, transport: Transport, traits: Traits, to_responses: bool = False) -> None:
        endpoint = transport.endpoint
        dialect, identity = endpoint.vendor.dialect, endpoint.identity
        if to_responses:  # The two APIs cannot read each other's echoes.
            dialect, identity = RESPONSES, identity.replace(endpoint.prefix, f"{endpoint.prefix}-responses", 1)
        if to_responses or endpoint.prefix == "perplexity":
            traits = replace(traits, refuses=traits.refuses | {"stop"})
        assert dialect is not None
        self.traits, self.to_responses = traits, to_responses
        self.dialect: Dialect = load(dialect)(replace(endpoint, traits=traits))
        self.reader = TargetModel(endpoint.name, identity, self.dialect.abilities)
        self.headers = transport.headers(self.dialect.headers)
        self._takes_late_system = traits.caches_at_marks and endpoint.vendor.is_openai
        if traits.drops_stale_thinking and endpoint.prefix != "bedrock":
            betas = ",".join(filter(None, [self.headers.get("anthropic-beta"), BINDING_BETA]))
            self.headers = Headers(self.headers, {"anthropic-beta": betas})

    def encode(self, request: Request) -> Encoded:
        fitted = _fitted(request, self.traits)
        if fitted.note:
            fitted = _with_note_placed(fitted, self._takes_late_system, self.traits.caches_system)
        if fitted.quoted_turns and (self._takes_late_system or self.traits.caches_system):
            fitted = with_turns_apart(fitted)
        messages = adapt(fitted.messages, self.reader, request.given_media)
        if not are_same(messages, fitted.messages):
            fitted = replace(fitted, messages=messages)
        body = self.dialect.encode(fitted)
        for path in self.traits.refuses & OPTIONAL_FIELDS:
            outer, _, field = path.rpartition(".")
            (body.get(outer, {}) if outer else body).pop(field, None)
        body = _merged(body, request.settings.get("extra_body") or {})
        untold = None if fitted.settings.get("stop") else request.settings.get("stop")
        stream = request.stream or self.dialect.abilities.must_stream(body)
        return Encoded(self, self.dialect.path(stream), encode(body), untold)


OPTIONAL_FIELDS = frozenset(
    {"stream_options", "include", "reasoning.summary", "cache_control", "prompt_cache_key", *OPENAI_MARK_FIELDS}
)
"""Fields that we add of our own accord, and that change no answer."""


class Routes:
    """A model's routes, each made on first use."""

    def __init__(self, transport: Transport, traits: Traits) -> None:
        self.traits, self._transport = traits, transport
        self.can_switch = transport.endpoint.prefix in SWITCH_TO_RESPONSES
        self.usual = ApiRoute(transport, traits)
        self._responses: ApiRoute | None = None

    def with_traits(self, traits: Traits) -> "Routes":
        return self if traits == self.traits else Routes(self._transport, traits)

    def route_for(self, request: Request) -> ApiRoute:
        needs = self.traits.responses_with
        if needs is None or not self.can_switch or not needs <= features_of(request):
            return self.usual
        self._responses = self._responses or ApiRoute(self._transport, self.traits, to_responses=True)
        return self._responses


def features_of(request: Request) -> frozenset[str]:
    """What a request has that Chat Completions may refuse."""
    reasoning = reasoning_in(request.settings)
    has = {"tools": request.tools or request.server_tools, "reasoning": reasoning and reasoning.on}
    return frozenset(feature for feature, present in has.items() if present)


def _fitted(request: Request, traits: Traits) -> Request:
    """The request without what the model refuses, or with the nearest thing that it takes."""
    settings, refused = request.settings, traits.refuses
    changes: Any = {}
    if settings:
        reasoning = reasoning_in(settings)
        if will_think(reasoning, traits):
            refused |= traits.refuses_while_thinking
        changes = dict.fromkeys(refused & settings.keys())
        if reasoning and not reasoning.on and not traits.reasons:
            changes["reasoning"] = None
        if not traits.forces_tools and is_forced(settings.get("tool_choice")):
            changes["tool_choice"] = None
        if traits.max_output and (settings.get("max_tokens") or 0) > traits.max_output:
            changes["max_tokens"] = traits.max_output
    if changes:
        request = replace(request, settings=settings | changes)
    if "output" in refused or (request.server_tools and not traits.combines_tools):
        asked = request.output and prompts.AS_JSON.format(schema=as_text(request.output.json))
        messages = with_instruction(request.messages, asked) if asked else request.messages
        request = replace(request, messages=messages, output=None, json_mode=False)
    return request


def _with_note_placed(request: Request, as_system: bool, is_marked: bool) -> Request:
    """Many chat templates drop a late system message. Where there are cache marks, it follows the question's."""
    messages = list(request.messages)
    at = next((at for at, message in enumerate(messages[:-1]) if message is request.note), None)
    if at is None or messages[at + 1].role != "user":
        return request
    note, question = messages[at : at + 2]
    framed = prompts.NOTE.format(text=note.text)
    if as_system or (is_marked and not request.has_passing_parts):
        messages[at : at + 2] = [question, note if as_system else Message.user(framed)]
    else:
        messages[at : at + 2] = [Message.user(framed, *question.parts)]
    return replace(request, messages=messages)


def _merged(body: JsonObject, extra: Mapping[str, Any]) -> JsonObject:
    """Nested objects are merged, so that one field can be added to an object that we fill too."""
    for key, value in extra.items():
        both_objects = isinstance(value, Mapping) and isinstance(body.get(key), dict)
        body[key] = _merged(dict(body[key]), value) if both_objects else value
    return body
