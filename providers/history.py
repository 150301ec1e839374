"""Any conversation, whoever wrote it, made fit for one model. Dialects are only given the result."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from hashlib import sha256
from operator import is_
from typing import NamedTuple

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.media import Audio, File, Image, Media
from aiservice.core.messages import Message, Opaque, Part, Text, Thinking, ToolCall

from . import prompts

_ILLEGAL_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class Abilities:
    takes: Callable[[Media], bool] = lambda _: False
    media_in_results: bool = False
    """Otherwise a tool's media follow in a user message."""
    media_in_replies: bool = False
    """Otherwise what the model generated follows in a user message."""
    takes_blank_text: bool = False
    """From the user or a tool. A blank reply gets a stand-in everywhere."""
    reports_cut_off: bool = True
    """Otherwise a reply of exactly `max_tokens` is taken to be cut off."""
    call_id: str = r"[\w-]{1,64}"
    must_stream: Callable[[JsonObject], bool] = lambda body: False
    """Whether the reply to a request is streamed even to a caller who wants it whole."""
    assemble: Callable[[list[JsonObject]], JsonObject] | None = None
    """Makes a whole reply of such a stream's chunks."""


class TargetModel(NamedTuple):
    """The model that a conversation is adapted for."""

    name: str
    identity: str
    """Whose echoes it can read."""
    abilities: Abilities


def adapt(messages: Sequence[Message], reader: TargetModel, given_media: Sequence[Media] | None) -> list[Message]:
    """Other vendors' echoes are gone, ids are legal and unique, nothing is empty, and media stand where they may."""
    adapted: list[Message] = []
    abilities = reader.abilities
    ids = _CallIds(abilities.call_id)
    moved: list[Part] = []
    for number, message in enumerate(messages, 1):
        parts = message.parts
        if moved and message.role != "tool":
            adapted.append(Message("user", (Text(prompts.ATTACHED), *moved)))
            moved = []
        if message.role == "tool" and (id := ids.answered(message.tool_call_id)) != message.tool_call_id:
            message = replace(message, tool_call_id=id)
        if len(parts) == 1 and type(text := parts[0]) is Text and text.echo is None and text.text.strip():
            adapted.append(message)  # Nearly every message, and a long history is sent at every step.
            continue
        own = message.vendor == reader.identity
        in_result = abilities.media_in_results and not message.is_error
        stay = {"user": True, "tool": in_result}.get(message.role, own and abilities.media_in_replies)
        own = own and (stay or not message.media)
        kept: list[Part] = []
        for part in parts:
            if isinstance(part, Media):
                is_given = given_media is None or part in given_media
                is_made = message.role == "tool" or message.vendor == reader.identity
                part = _taken(part, reader, has_stand_in=is_made or not is_given)
            elif isinstance(part, ToolCall):
                id, name = ids.called(part.id), _ILLEGAL_IN_NAME.sub("_", part.name)[:64]
                part = part if (id, name) == (part.id, part.name) else replace(part, id=id, name=name)
            if not own and isinstance(part, Thinking | Opaque):
                continue
            if not own and part.echo and not isinstance(part, Opaque):
                part = _without_echo(part)
            (moved if isinstance(part, Media) and not stay else kept).append(part)
        paused = own and number == len(messages)  # The provider wants such a reply back as it is.
        may_be_blank = paused or (abilities.takes_blank_text and message.role != "assistant" and not message.media)
        if not may_be_blank and not any(map(_says_something, kept)):
            kept.append(Text(prompts.SEE_ATTACHED if message.media else prompts.EMPTY))
        adapted.append(message if are_same(kept, parts) else replace(message, parts=tuple(kept)))
    if moved:
        adapted.append(Message("user", (Text(prompts.ATTACHED), *moved)))
    return adapted


def are_same(these: Sequence[object], those: Sequence[object]) -> bool:
    return len(these) == len(those) and all(map(is_, these, those))


def _without_echo(part: Text | Thinking | ToolCall | Image | Audio | File) -> Part:
    bare = copy(part)
    object.__setattr__(bare, "echo", None)
    return bare


def _says_something(part: Part) -> bool:
    return bool(part.text.strip()) if isinstance(part, Text) else not isinstance(part, (Thinking, Opaque))


def _taken(media: Image | Audio | File, reader: TargetModel, has_stand_in: bool) -> Part:
    if reader.abilities.takes(media):
        return media
    label = media.name or media.kind
    if (data := media.data) and re.match(r"text/|application/(.*\+)?(json|xml|yaml)$", media.media_type):
        try:
            return Text(prompts.TEXT_FILE.format(name=label, text=data.decode("utf-8-sig")))
        except UnicodeDecodeError:
            if not has_stand_in:
                raise DefinitionError(
                    f"{reader.name} is sent {label} as text, but it is not UTF-8. Save it so."
                ) from None
    if has_stand_in:  # The caller cannot change it, and an error would come back at every later turn.
        return stand_in(media)
    advice = "Pass its bytes or its Path, as aiservice downloads nothing, or use" if media.url else "Convert it, or use"
    raise DefinitionError(
        f"{reader.name} cannot take {label} ({media.media_type or media.kind}){' by URL' if media.url else ''}. "
        f"{advice} a model that can."
    )


def stand_in(media: Media) -> Text:
    return Text(prompts.NOT_SHOWN.format(name=media.name or media.kind, media_type=media.media_type or media.kind))


def with_parts(messages: Sequence[Message], change: Callable[[Part], Part | None]) -> list[Message]:
    """With each part changed or, for None, left out."""
    changed = []
    for message in messages:
        parts = [kept for part in message.parts if (kept := change(part)) is not None]
        changed.append(message if are_same(parts, message.parts) else replace(message, parts=tuple(parts)))
    return changed


def without_thinking(messages: Sequence[Message]) -> list[Message]:
    return with_parts(messages, lambda part: None if isinstance(part, Thinking) else part)


def turn_start(messages: Sequence[Message]) -> int:
    """The position of the last user message."""
    return next((index for index in range(len(messages) - 1, 0, -1) if messages[index].role == "user"), 0)


class _CallIds:
    """Vendors differ in the ids that they take, and some use one twice. The same history gives the same ids."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._latest: dict[str | None, str] = {}
        self._used: set[str] = set()

    def called(self, id: str) -> str:
        legal = id
        if id in self._used or not re.fullmatch(self._pattern, id, re.ASCII):
            legal = sha256(f"{id} {len(self._used)}".encode()).hexdigest()[:9]
        self._used.add(legal)
        self._latest[id] = legal
        return legal

    def answered(self, id: str | None) -> str | None:
        return self._latest.get(id, id)


def system_text(messages: Sequence[Message]) -> str:
    return "\n\n".join(message.text for message in messages if message.role == "system")


def answered_calls(messages: Sequence[Message]) -> dict[str | None, ToolCall]:
    return {call.id: call for message in messages if message.role == "assistant" for call in message.tool_calls}


def with_closing(messages: Sequence[Message], *content: str | Part) -> list[Message]:
    """Add to the last user message or, if the last is not the user's, start one."""
    if not messages or messages[-1].role != "user":
        return [*messages, Message.user(*content)]
    return [*messages[:-1], Message.user(*messages[-1].parts, "\n\n", *content)]


def in_prose(messages: Sequence[Message]) -> list[Message]:
    """Tool calls and their results as part of the user's message, for a request that can hold no tools."""
    told: list[Message] = []
    calls: dict[str | None, ToolCall] = {}
    for message in messages:
        if message.tool_calls:
            calls |= answered_calls([message])
            if message.text.strip() or message.media:
                told.append(Message.assistant(message.text, *message.media))
        elif message.role == "tool":
            call = calls.get(message.tool_call_id) or ToolCall("", "")
            wording = prompts.FAILURE if message.is_error else prompts.RESULT
            text = wording.format(name=call.name, arguments=as_text(call.arguments), result=message.text)
            told[-1:] = with_closing(told[-1:], text, *message.media)
        elif message.role == "user" and told and told[-1].role == "user":  # Chat templates want roles to alternate.
            told[-1:] = with_closing(told[-1:], *message.parts)
        else:
            told.append(message)
    return told
