"""`ChatModel`: a model that can be called directly, or stand behind a service."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack, overload

from aiservice.chat.config import Candidate
from aiservice.chat.intercepted import intercepted
from aiservice.chat.keywords import LoopKeywords, config_from, retrieval_in, settings_in
from aiservice.chat.loop import Loop
from aiservice.chat.providers import providers
from aiservice.chat.rates import RateLimiter
from aiservice.core.errors import DefinitionError
from aiservice.core.media import Audio, File, Image
from aiservice.core.messages import Message
from aiservice.core.model import SETTINGS, OutputMode, Provider, Settings, check_keywords
from aiservice.core.prices import Price
from aiservice.core.result import Result
from aiservice.core.store import Store
from aiservice.output.typed import TypedOutput
from aiservice.runtime.call import OPTIONS, Call
from aiservice.runtime.chunks import OutputChunks, TextChunks
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import RunContext
from aiservice.runtime.execute import execute, execute_sync
from aiservice.runtime.stream import Run
from aiservice.tools.toolbox import Toolbox

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
_ASKED = "(messages)"  # No parameter can have this name, so no tool can take it.
Input: TypeAlias = str | Message | Sequence[Message] | Sequence[str | Image | Audio | File]


class CallKeywords(LoopKeywords, total=False):
    system: str | None
    auto_tool_call: bool
    """If false, the model's tool calls are returned in `Result.tool_calls` and not run."""


class ChatModel:
    """Make one with `chat_model`, or from a `Provider` of your own. Threads and event loops can share it."""

    def __init__(self, provider: Provider, fallback: Iterable["ChatModel"] = (), **settings: Unpack[Settings]) -> None:
        check_keywords(settings, SETTINGS, provider.name)
        self.provider = provider
        shared = settings | Settings(extra_body=None)  # Another vendor would refuse this one's own fields.
        self.candidates: list[Candidate] = [(provider, settings)]
        """This model and its fallbacks, each with its settings."""
        self.candidates += [(other, shared | own) for model in fallback for other, own in model.candidates]

    @property
    def name(self) -> str:
        return self.provider.name

    def __repr__(self) -> str:
        return f"ChatModel({self.name!r})"

    @overload
    def call(self, input: Input, /, **keywords: Unpack[CallKeywords]) -> Result[str]: ...
    @overload
    def call(self, input: Input, /, *, output: type[T], **keywords: Unpack[CallKeywords]) -> Result[T]: ...
    @overload
    def call(self, input: Input, /, *, output: object, **keywords: Unpack[CallKeywords]) -> Result[Any]: ...
    def call(self, input: Input, /, *, output: object = None, **keywords: Unpack[CallKeywords]) -> Result[Any]:
        """Send text or messages, run the tools that the model calls, and return the answer, as `output` if given."""
        return execute_sync(self._prepare(input, output, keywords))

    @overload
    async def acall(self, input: Input, /, **keywords: Unpack[CallKeywords]) -> Result[str]: ...
    @overload
    async def acall(self, input: Input, /, *, output: type[T], **keywords: Unpack[CallKeywords]) -> Result[T]: ...
    @overload
    async def acall(self, input: Input, /, *, output: object, **keywords: Unpack[CallKeywords]) -> Result[Any]: ...
    def acall(self, input: Input, /, *, output: object = None, **keywords: Unpack[CallKeywords]) -> Any:
        """`call`, to be awaited."""
        # Not `async def`: the options that count are those around the call, wherever it is awaited.
        return execute(self._prepare(input, output, keywords))

    @overload
    def stream(self, input: Input, /, **keywords: Unpack[CallKeywords]) -> Run[str]: ...
    @overload
    def stream(self, input: Input, /, *, output: type[T], **keywords: Unpack[CallKeywords]) -> Run[T]: ...
    @overload
    def stream(self, input: Input, /, *, output: object, **keywords: Unpack[CallKeywords]) -> Run[Any]: ...
    def stream(self, input: Input, /, *, output: object = None, **keywords: Unpack[CallKeywords]) -> Run[Any]:
        """`call`, as a lazy stream of events."""
        return Run(self._prepare(input, output, keywords))

    def _prepare(self, input: Input, output: object, keywords: CallKeywords) -> Call[Any]:
        check_keywords(keywords, CallKeywords.__optional_keys__ | {"output"}, self.name)
        if keywords.get("rewrite_query") and not keywords.get("retriever"):
            raise DefinitionError(f"{self.name}: rewrite_query= needs a retriever=.")
        messages = _messages(input)
        system = [Message.system(text)] if (text := keywords.get("system")) else []
        toolbox = Toolbox(keywords.get("tools") or (), self.name)
        typed = None if output in (str, None) else _typed_output(output)
        fixed: Any = {"auto_tool_call": keywords.get("auto_tool_call", True), "reports_unfinished": output is None}
        retrieval = retrieval_in(keywords, self.name, resolve_model)
        config = config_from(keywords, self.name, typed, self.candidates, retrieval=retrieval, **fixed)
        options = OPTIONS.get()
        settings = options.settings | settings_in(keywords)
        # What tells this call from others in the journal of a run around it.
        asked = system, messages, list(toolbox.tools), typed and typed.schema.name
        last = max((number for number, each in enumerate(messages) if each.role == "user"), default=len(messages) - 1)

        async def answer(run: RunContext, message: Message) -> Any:
            run.transcript.messages += [*messages[:last], message, *messages[last + 1 :]]
            run.transcript.question = message.text
            loop = Loop(run, self, settings, config, await toolbox.equip(run))
            return await loop.answer(system, [], run.transcript.messages)

        def work(run: RunContext) -> Awaitable[Any]:
            return intercepted(run, config.interceptors, messages[last], partial(answer, run))

        name = self.name.partition(":")[2] or self.name
        call = Call(name, work, {_ASKED: asked}, OutputChunks if typed else TextChunks, config.listeners, options)
        call.codec = Codec(output, f"The result of {name}") if typed else None
        return call


def chat_model(
    model: str,
    *,
    base_url: str | None = None,
    api_key: str | Callable[[], str | Awaitable[str]] | None = None,
    headers: Mapping[str, str] | None = None,
    http_client: "httpx.AsyncClient | Callable[[], httpx.AsyncClient] | None" = None,
    timeout: float | None = 600,
    max_retries: int = 2,
    rpm: float | None = None,
    tpm: float | None = None,
    store: Store | str | None = None,
    price: Price | tuple[float, ...] | Mapping[str, float] | None = None,
    fallback: ChatModel | str | Sequence[ChatModel | str] = (),
    output_mode: OutputMode | None = None,
    native_tools: bool = True,
    like: str | None = None,
    thinks_first: bool | None = None,
    cumulative_streams: bool | None = None,
    **settings: Unpack[Settings],
) -> ChatModel:
    """A model by its `vendor:name`.

    Args:
        base_url: Another server that speaks the vendor's dialect. It is sent `api_key`, never a key from the
            environment.
        api_key: The key or, for a token that expires, a function that is asked for it before each attempt.
            A preview and a replayed cassette do not ask it.
        headers: Sent with every request, in place of any of ours with the same name in any case. A malformed name,
            a line break, a character outside ASCII, `Content-Length` or `Transfer-Encoding` is a `DefinitionError`.
        http_client: An `httpx.AsyncClient`, or a function that makes one for each event loop.
        timeout: Seconds that the provider may stay silent.
        rpm: Requests per minute, to keep within.
        tpm: Tokens per minute, to keep within.
        store: Where processes that share those limits keep count.
        price: In US dollars for a million tokens, if it is not the listed one. A tuple or a dict stands for a `Price`.
        fallback: Models to try in turn after an outage, a rate limit or a context overflow.
        output_mode: How typed output is asked for, if not in the vendor's best way.
        native_tools: False for a model that was not trained on tool calls; it then picks tools through a schema.
        like: The usual name of the model behind a deployment's name or an ARN, for what it takes and refuses.
        thinks_first: Whether a streamed reply begins as thinking, with no `<think>` tag before its `</think>`.
        cumulative_streams: True for a server that sends the whole text so far in each chunk.
    """
    if not isinstance(model, str):
        raise DefinitionError(f'chat_model() takes "vendor:name", such as "openai:gpt-6.1-sol", not {model!r}.')
    provider = providers.connect(
        model,
        base_url=base_url,
        api_key=api_key,
        headers=headers,
        http_client=http_client,
        timeout=timeout,
        max_retries=max_retries,
        output_mode=output_mode,
        native_tools=native_tools,
        like=like,
        traits={"thinks_first": thinks_first, "cumulative_streams": cumulative_streams},
        gate=None if (rpm, tpm, store) == (None, None, None) else RateLimiter(model, rpm, tpm, store),
    )
    if price is not None:
        provider.tariff = _price(price, model)

    def by_name(other: str) -> ChatModel:
        same_server = not base_url and other.partition(":")[0] == model.partition(":")[0]
        shared = headers if same_server else None
        return chat_model(other, headers=shared, http_client=http_client, timeout=timeout, max_retries=max_retries)

    others = [
        by_name(each) if isinstance(each, str) else each
        for each in ([fallback] if isinstance(fallback, str | ChatModel) else fallback or ())
    ]
    return ChatModel(provider, others, **settings)


def _price(price: Price | tuple[float, ...] | Mapping[str, float], model: str) -> Price:
    try:
        return price if isinstance(price, Price) else Price(**price) if isinstance(price, Mapping) else Price(*price)
    except TypeError:
        raise DefinitionError(f"{model}: price= takes Price(input, output), in dollars for a million tokens.") from None


def resolve_model(model: ChatModel | str | None, where: str) -> ChatModel:
    if model is None and not (model := os.environ.get("AISERVICE_MODEL")):
        raise DefinitionError(
            f'{where} has no model. Pass one, such as model="openai:gpt-6.1-sol" or "local:tiny", '
            "or set AISERVICE_MODEL."
        )
    if not isinstance(model, str | ChatModel):
        raise DefinitionError(f'{where}: model= takes "vendor:name" or chat_model(...), not {type(model).__name__}.')
    return chat_model(model) if isinstance(model, str) else model


def _messages(input: Input) -> list[Message]:
    items: list[Any] = [input] if isinstance(input, str | dict) or not isinstance(input, Iterable) else list(input)
    if not items:
        raise DefinitionError("There is nothing to send. Pass text or at least one message.")
    messages: list[Message] = []
    for are_messages, group in groupby(items, lambda item: isinstance(item, Message)):
        run = list(group)
        messages += run if are_messages else [Message.user(*run)]
    return messages


def _typed_output(hint: Any) -> TypedOutput:
    # Only classes are cached: `Literal[1, 2] == Literal[2, 1]`, and other hints may not be hashable.
    return _class_output(hint) if isinstance(hint, type) else TypedOutput(hint, "output=")


@lru_cache(maxsize=256)
def _class_output(cls: type) -> TypedOutput:
    return TypedOutput(cls, "output=")
