"""Views: how much of a conversation the model is shown."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

from aiservice.core.errors import DefinitionError
from aiservice.core.messages import Message
from aiservice.core.tokens import estimate_tokens, tokens_in
from aiservice.memory.log import ConversationLog

Turns: TypeAlias = list[list[Message]]


@dataclass(frozen=True, slots=True)
class Past:
    """A conversation as it was when a turn began."""

    conversation: ConversationLog
    end: int
    write: Callable[[Any, str, str], Awaitable[str | None]] | None
    """Asks a model (by default the turn's), with a system and a user message; None if that failed.

    It is None for a turn that is resumed, which must see what it saw.
    """

    async def newest(
        self, room: int, size: Callable[[list[Message]], int] = len, page: int = 16, start: int = 0
    ) -> tuple[Turns, int]:
        """The newest whole turns whose `size`s fit in `room`, and the position up to which turns were left out."""
        kept: Turns = []
        edge = self.end
        async with aclosing(self.conversation.newest_turns(start, self.end, page)) as turns:
            async for position, turn in turns:
                if (room := room - size(turn)) < 0:
                    return kept[::-1], edge
                kept.append(turn)
                edge = position
        return kept[::-1], start


@runtime_checkable
class Window(Protocol):
    """What `memory=` takes."""

    async def view(self, past: Past, running: list[Message]) -> Turns:
        """The earlier turns to send ahead of the running one."""


def check_size(window: object, size: object, least: int = 1) -> None:
    if not isinstance(size, int) or size < least:
        raise DefinitionError(f"{type(window).__name__} takes a whole number from {least} up, not {size!r}.")


@dataclass(frozen=True)
class MessageWindow:
    """The newest whole turns that fit in `size` messages, counting the one being sent."""

    size: int = 100

    def __post_init__(self) -> None:
        check_size(self, self.size)

    async def view(self, past: Past, running: list[Message]) -> Turns:
        """The earlier turns that fit beside the running one."""
        return (await past.newest(self.size - len(running), len, self.size // 2 + 1))[0]


@dataclass(frozen=True)
class TokenWindow:
    """The newest whole turns that fit in `size` tokens, counting the message being sent."""

    size: int
    _: KW_ONLY
    count: Callable[[str], int] = estimate_tokens
    """Counts a text's tokens. By default they are estimated from its length."""

    def __post_init__(self) -> None:
        check_size(self, self.size)

    async def view(self, past: Past, running: list[Message]) -> Turns:
        """The earlier turns that fit beside the running one."""
        return (await past.newest(self.size - self._tokens(running), self._tokens))[0]

    def _tokens(self, messages: list[Message]) -> int:
        return tokens_in(messages, self.count)
