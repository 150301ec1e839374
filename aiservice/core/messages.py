"""Messages and their parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Discriminator, TypeAdapter

from aiservice.core.jsontext import JsonObject, as_text, mend_surrogates
from aiservice.core.media import Audio, File, Image, Media, media_in
from aiservice.core.model_json import read_arguments

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]


@dataclass(frozen=True, slots=True)
class Text:
    """A passage of a message."""

    text: str
    echo: JsonObject | None = field(default=None, kw_only=True, repr=False)
    """What the vendor wants back with this part, such as a signature. No other vendor is sent it."""
    type: Literal["text"] = field(default="text", kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Thinking:
    """The model's reasoning, or its provider's summary of that."""

    text: str
    echo: JsonObject | None = field(default=None, kw_only=True, repr=False)
    type: Literal["thinking"] = field(default="thinking", kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: JsonObject = field(default_factory=dict)
    malformed: str | None = field(default=None, kw_only=True, repr=False)
    """What the model wrote, if that was not a JSON object. `arguments` is then empty."""
    written: str | None = field(default=None, kw_only=True, repr=False, compare=False)
    """What the model wrote, if that was not strict JSON, or had digits that the floats in `arguments` have lost."""
    key: str = field(default="", kw_only=True, repr=False, compare=False)
    """For a tool that takes `Injected[ToolCall]`: an idempotency key, the same over retries of this call."""
    echo: JsonObject | None = field(default=None, kw_only=True, repr=False)
    type: Literal["tool_call"] = field(default="tool_call", kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Opaque:
    """What only the vendor that sent it can read, such as the record of a search that it ran."""

    echo: JsonObject = field(repr=False)
    type: Literal["opaque"] = field(default="opaque", kw_only=True, repr=False)


Part: TypeAlias = Annotated[Text | Thinking | ToolCall | Image | Audio | File | Opaque, Discriminator("type")]


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a conversation. Make it with `system`, `user`, `assistant` or `tool`."""

    role: Role
    parts: tuple[Part, ...]
    tool_call_id: str | None = None
    """The call that a tool message answers."""
    is_error: bool = False
    vendor: str | None = None
    """Who wrote an assistant message, and so may be sent the `echo` of its parts."""

    @classmethod
    def system(cls, text: str) -> Self:
        """Instructions for the model."""
        return cls("system", _parts([text]))

    @classmethod
    def user(cls, *content: str | Part) -> Self:
        """What the user says: texts and media."""
        return cls("user", _parts(content))

    @classmethod
    def assistant(cls, *content: str | Part) -> Self:
        """A reply, such as an earlier one or an example."""
        return cls("assistant", _parts(content))

    @classmethod
    def tool(cls, call_id: str, *content: str | Part, is_error: bool = False) -> Self:
        """The result of the tool call with that id."""
        return cls("tool", _parts(content), call_id, is_error)

    @property
    def text(self) -> str:
        """Its text parts, joined."""
        if len(parts := self.parts) == 1 and type(only := parts[0]) is Text:
            return only.text
        return "".join([part.text for part in parts if type(part) is Text])

    @property
    def thinking(self) -> str:
        """Its reasoning, joined."""
        return "".join([part.text for part in self.parts if type(part) is Thinking])

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The calls that it makes, in order."""
        return [part for part in self.parts if type(part) is ToolCall]

    @property
    def media(self) -> list[Image | Audio | File]:
        """Its images, audio and files."""
        return media_in(self.parts)

    def to_json(self) -> str:
        """All of it, as `from_json` reads it."""
        return _adapter().dump_json(self, exclude_none=True).decode()

    @classmethod
    def from_json(cls, text: str | bytes) -> "Message":
        """The message that `to_json` wrote."""
        return _adapter().validate_json(text)


def written_arguments(call: ToolCall) -> str:
    """As JSON or, if they were not, as the model wrote them."""
    return as_text(call.arguments) if call.malformed is None else call.malformed


def exact_arguments(call: ToolCall) -> tuple[JsonObject, bool]:
    """With the digits that the model wrote, unless they have been replaced since; and whether they were strict JSON."""
    if call.written and (read := read_arguments(call.written))[0] == call.arguments:
        return read
    return call.arguments, True


def with_instruction(messages: Sequence[Message], instruction: str) -> list[Message]:
    """Add to the system message, which comes first."""
    if messages and messages[0].role == "system":
        return [Message.system(f"{messages[0].text}\n\n{instruction}"), *messages[1:]]
    return [Message.system(instruction), *messages]


def _parts(content: Iterable[str | Part]) -> tuple[Part, ...]:
    return tuple([_part(item) for item in content])


def _part(item: str | Part) -> Part:
    if isinstance(item, str):
        return Text(mend_surrogates(item))
    if isinstance(item, Text | Thinking | ToolCall | Media | Opaque):
        return item
    raise TypeError(
        f"A message holds text and parts, not {type(item).__name__}. Pass text, or Message.user(...) and its kin."
    )


@cache
def _adapter() -> TypeAdapter[Message]:
    return TypeAdapter(Message)
