"""What the chat core asks of a model, whoever serves it."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, get_args

from aiservice.core.batch_api import SendInBatch
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.media import Media
from aiservice.core.messages import Message
from aiservice.core.prices import Tariff
from aiservice.core.reply import Reply
from aiservice.core.server_tools import ServerTool
from aiservice.core.usage import NO_USAGE, Usage

OutputMode: TypeAlias = Literal["native", "tool", "json_mode", "prompt"]
"""How a schema reaches the model. `json_mode` is `prompt`, with the vendor's switch that forces some JSON."""

Effort: TypeAlias = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Settings(TypedDict, total=False):
    """None leaves a setting to the provider."""

    temperature: float | None
    max_tokens: int | None
    top_p: float | None
    stop: str | Sequence[str] | None
    seed: int | None
    reasoning: bool | Effort | int | None
    tool_choice: str | None
    """`auto`, `none`, `required` or a tool's name."""
    prompt_cache: bool | None
    """For vendors that cache only when asked. By default we ask for the part that is likely to be sent again."""
    logprobs: bool | int | None
    """True fills `Result.logprobs`. A number also asks for that many alternatives to each token."""
    extra_body: Mapping[str, Any] | None


_KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["temperature", "top_p"], (int | float, "a number")),
    **dict.fromkeys(["max_tokens", "seed"], (int | float, "a whole number")),
    "stop": (Sequence, "a text or a list of texts"),
    "reasoning": (int | str, "True, False, a number of tokens or an effort"),
    "logprobs": (int, "True, False or a number of alternatives"),
    "extra_body": (Mapping, "a dict of the request's fields"),
}


def check_keywords(given: Mapping[str, object], known: frozenset[str], where: str) -> None:
    if name := min(given.keys() - known, default=None):
        raise DefinitionError(f"{where}: {name!r} is not a setting. {did_you_mean(name, known)}")
    for name in given.keys() & _KINDS.keys():
        kind, wanted = _KINDS[name]
        if not isinstance(value := given[name], kind) and value is not None:
            raise DefinitionError(f"{where}: {name}= takes {wanted}, not a {type(value).__name__}.")
    if isinstance(effort := given.get("reasoning"), str) and effort not in (efforts := get_args(Effort)):
        raise DefinitionError(f"{where}: reasoning={effort!r} is not an effort. {did_you_mean(effort, efforts)}")


SETTINGS = Settings.__optional_keys__


@dataclass(frozen=True, eq=False)
class Schema:
    """A named JSON Schema whose root is an object: a tool's parameters, or the shape of an answer."""

    name: str
    description: str
    json: JsonObject
    rewritten: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """A dialect's cache of its own form of the schema."""


@dataclass(slots=True)
class Request:
    """What a model is asked. To change it in `around_model`, pass on a copy from `dataclasses.replace`."""

    provider: "Provider"
    messages: Sequence[Message]
    settings: Settings
    tools: Sequence[Schema] = ()
    output: Schema | None = None
    """For the provider's native schema mode."""
    json_mode: bool = False
    stream: bool = False
    server_tools: Sequence[ServerTool] = ()
    choice_is_ours: bool = False
    """`tool_choice` only asks for the typed answer, so it may give way where the model cannot be forced."""
    given_media: Sequence[Media] | None = None
    """Those that the caller has just passed, as against memory's. None if all are."""
    held_back: bool = False
    """Readers see nothing of the reply until the interceptors have returned it."""
    answer_in: Callable[[Message], str | None] = lambda message: None if message.tool_calls else message.text
    """A reply's answer as text, or None if it calls tools."""
    parse: Callable[[str], Any] = str
    spent: list[Usage] = field(default_factory=list)
    """The usage of each time that it, or a copy of it, was sent."""
    unshown: Sequence[Message] = ()
    """Those of its messages that guardrails keep from all but the provider."""
    note: Message | None = None
    """Among its messages, a system message that follows the history, because it is for this turn alone."""
    step: str = ""
    """The key of its step in a stored run, which is the same in every attempt."""
    conversation: Hashable = None
    """Is equal for the requests of one stored conversation."""
    quoted_turns: Sequence[str] = ()
    """Earlier turns that its first user message may quote one after another, as a team's request does."""
    in_batch: "SendInBatch | None" = None
    """Takes it in place of the network, if its provider has a batch API."""
    has_passing_parts: bool = False
    """Whether later turns will see its question otherwise, such as without the sources."""
    has_example_turns: bool = False
    """Its earlier turns are examples that were chosen for this call, so no other request begins with them."""
    received: list[Any] = field(default_factory=list, repr=False)
    """What the provider answered each time, as `ModelReply.raw` has it."""


@dataclass(frozen=True, slots=True)
class ModelReply:
    """A model's whole reply, as `around_model` gets it and may replace it."""

    message: Message
    finish_reason: str = "stop"
    usage: Usage = NO_USAGE
    raw: Any = None
    events: Sequence[Event] = ()
    """Those that were held back and are not of its text, such as citations."""
    parsed: tuple[Any] | None = None
    """The answer's value, if an interceptor has settled it."""
    logprobs: Sequence[TokenLogprob] | None = None


DRY_RUN: ContextVar[Callable[[Request], None] | None] = ContextVar("aiservice.dry_run", default=None)
"""Is shown each request just before it would be sent."""

Gate: TypeAlias = Callable[[Request, Reply], AbstractAsyncContextManager[None]]
"""Is around each attempt at a request."""


Publish: TypeAlias = Callable[[], Awaitable[None]]
"""Hands a reply's new events on. It waits while their reader is behind."""


class Provider(Protocol):
    """What answers the requests of a `ChatModel`, over HTTP or in any other way."""

    name: str
    address: str
    """Tells it from any other model that could answer differently."""
    tariff: Tariff
    """Its `Price`, the `vendor:name` to look one up under, or None."""

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        """How an answer of that schema is to be asked for."""

    async def complete(self, request: Request, reply: Reply, publish: Publish) -> None:
        """Write the model's answer to `reply`, calling `publish` as it grows, or raise."""
