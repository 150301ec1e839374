"""What a dialect is: two pure translations, and the few helpers that all of them need."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Protocol, Self

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject, mend_surrogates
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.model import OutputMode, Request, Schema, Settings
from aiservice.core.reply import Reply

from .endpoints import Endpoint
from .failures import page_text, shorten
from .history import Abilities

_NEVER = -9999.0
"""OpenAI's log probability for a token that is all but impossible. Other servers write null."""


class Framer(Protocol):
    def feed(self, data: bytes) -> Iterable[Any]:
        """The JSON values that these bytes complete. Empty bytes mark the end. Raises `ValueError`."""


class Decoder(Protocol):
    """Writes one answer to a `Reply`. Raises `Reported` for an error that the answer holds."""

    finished: bool
    """Whether the provider has said that a streamed answer is complete."""
    ended: bool
    """Whether it has also said that nothing more will come, not even the usage."""

    def whole(self, body: JsonObject) -> None: ...

    def chunk(self, chunk: JsonObject) -> None: ...

    def close(self) -> None:
        """Write what was held back."""


class Dialect(Protocol):
    framer: ClassVar[Callable[[], Framer]]
    decoder: ClassVar[Callable[[Reply], Decoder]]
    headers: ClassVar[Mapping[str, str]]
    """Besides the key and the content type."""
    abilities: Abilities

    def __init__(self, endpoint: Endpoint) -> None: ...

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode: ...

    def path(self, stream: bool) -> str: ...

    def encode(self, request: Request) -> JsonObject:
        """With the conversation last, so that each request of it begins with the same bytes."""


class Reported(Exception):
    """An error inside a successful response, as the provider wrote it."""

    def __init__(self, body: object) -> None:
        self.body = body


class Unreadable(Exception):
    """A successful response that is not a whole answer. The message follows the model's name."""

    @classmethod
    def body(cls, body: bytes) -> Self:
        shown = shorten(page_text(body), 500) or "(an empty body)"
        return cls(f"sent something other than a reply: {shown}\nCheck base_url, and any proxy on the way.")


def is_forced(tool_choice: str | None) -> bool:
    return tool_choice not in (None, "auto", "none")


def renamed(settings: Mapping[str, Any], **names: str) -> JsonObject:
    """The settings that are given, under a vendor's names for them. `stop` is always a list."""
    fields = {theirs: settings[ours] for ours, theirs in names.items() if settings.get(ours) is not None}
    if isinstance(fields.get(names.get("stop", "")), str):
        fields[names["stop"]] = [settings["stop"]]
    return fields


def server_tools(request: Request, forms: Mapping[str, JsonObject], endpoint: Endpoint) -> list[JsonObject]:
    """`forms` are by class name. Options join a form's fields or, in one that is a single object, that object's."""
    encoded = []
    for tool in request.server_tools:
        kind = type(tool).__name__
        if kind != "ServerTool" and kind not in forms:
            raise DefinitionError(
                f"{endpoint.name} has no {kind} in this dialect. Use a tool of your own, or another model."
            )
        form = forms.get(kind, {})
        match list(form.items()):
            case [(name, dict() as inner)]:
                encoded.append({name: inner | tool.options})
            case _:
                encoded.append(form | tool.options)
    return encoded


def logprobs_in(tokens: Iterable[JsonObject] | None) -> list[TokenLogprob]:
    """From OpenAI's form, which Ollama has too."""
    return [
        TokenLogprob(
            mend_surrogates(token["token"]),
            _NEVER if token["logprob"] is None else float(token["logprob"]),
            {
                mend_surrogates(top["token"]): float(top["logprob"])
                for top in token.get("top_logprobs") or ()
                if top["logprob"] is not None
            },
        )
        for token in tokens or ()
    ]


def alternatives_asked(settings: Settings) -> int | None:
    """The number in `logprobs=`, if it is one."""
    asked = settings.get("logprobs")
    return None if isinstance(asked, bool) else asked or None
