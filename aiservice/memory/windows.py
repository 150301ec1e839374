"""Views: how much of a conversation the model is shown.

A vendor's cache holds a request only as far as it begins like an earlier one. So a large window keeps its start for as
long as it can, and then drops its older half at once. Each turn is stored with that start, for the next to go on from.
"""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError
from aiservice.core.messages import Message
from aiservice.core.tokens import estimate_tokens, tokens_in
from aiservice.memory.log import ConversationLog
from aiservice.memory.shortening import question_and_answer

Turns: TypeAlias = list[list[Message]]
Measure: TypeAlias = Callable[[list[Message]], int]

FEWEST_STEPPED_MESSAGES, FEWEST_STEPPED_TOKENS = 32, 3000
"""Half of a smaller window is hardly more than the 1,024 tokens from which vendors cache."""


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
        self, room: int, size: Measure = len, page: int = 16, start: int = 0, whole: bool = False
    ) -> tuple[Turns, int]:
        """The newest whole turns whose `size`s fit in `room`, and the position up to which turns were left out.

        Of a turn that is larger than all the room, it gives the question and the answer, unless it has to be `whole`.
        """
        kept: Turns = []
        edge = self.end
        async with aclosing(self._fitting(room, size, page, start, None if whole else room)) as turns:
            async for position, turn, used in turns:
                if used > room:
                    return kept[::-1], edge
                kept.append(turn)
                edge = position
        return kept[::-1], start

    async def window(
        self, name: str, size: int, running: int, measure: Measure, is_exact: bool, page: int = 16
    ) -> Turns:
        """The turns that fit in `size` beside `running`. Unless it is exact, the window of that name moves in steps."""
        room, half = size - running, size // 2
        if is_exact:
            return (await self.newest(room, measure, page))[0]
        kept: Turns = []
        name = f"{name} {round(math.log(size, 1.25))}"  # Windows of nearly one size share a start.
        starts, step = self.conversation.starts, None  # It is filled as the turns are read.
        async with aclosing(self._fitting(room, measure, page, 0, half)) as turns:
            async for position, turn, used in turns:
                if step and position < starts.get(name, 0):
                    starts[name] = min(starts[name], step[1])
                    break
                if used > room:
                    count, starts[name] = step or (len(kept), position + 1)
                    return kept[:count][::-1]
                kept.append(turn)
                if step is None and used >= half:
                    step = len(kept), position
        return kept[::-1]

    async def _fitting(
        self, room: int, measure: Measure, page: int, start: int, large: int | None
    ) -> AsyncGenerator[tuple[int, list[Message], float], None]:
        """Each turn, last first, with the room used so far. The last, or a `large` one, is shortened to fit."""
        used, per_byte = 0.0, 2 * room / ceilings.payload_bytes  # Media must leave room in the request, too.
        async with aclosing(self.conversation.newest_turns(start, self.end, page)) as turns:
            async for position, turn, stored_bytes in turns:
                size: float = measure(turn)
                if size < stored_bytes * per_byte:
                    size = stored_bytes * per_byte
                if used + size > room and large and (size > large or not used):
                    turn = _shortened(turn, measure, room - used, max(min(large, room) // 2, 0))
                    size = measure(turn)
                yield position, turn, (used := used + size)


def _shortened(turn: list[Message], measure: Measure, room: float, cut_to: int) -> list[Message]:
    """Its texts are cut only if they must be, and if that helps."""
    short = question_and_answer(turn)
    tokens = estimate_tokens(short[0].text + short[1].text)
    if (size := measure(short)) > room or tokens > ceilings.payload_bytes // 16:
        return question_and_answer(turn, min(tokens * cut_to // max(size, 1), ceilings.payload_bytes // 16))
    return short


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
    """The newest whole turns, in at most `size` messages with the one being sent."""

    size: int = 100
    _: KW_ONLY
    exact: bool = False
    """Whether it shows all that fit, and so moves at every turn. A small window always does."""

    def __post_init__(self) -> None:
        check_size(self, self.size)

    async def view(self, past: Past, running: list[Message]) -> Turns:
        """The earlier turns that fit beside the running one."""
        is_exact = self.exact or self.size < FEWEST_STEPPED_MESSAGES
        return await past.window("messages", self.size, len(running), len, is_exact, self.size // 2 + 1)


@dataclass(frozen=True)
class TokenWindow:
    """The newest whole turns, in at most `size` tokens with the message being sent."""

    size: int
    _: KW_ONLY
    count: Callable[[str], int] = estimate_tokens
    """Counts a text's tokens. By default they are estimated from its length."""
    exact: bool = False
    """Whether it shows all that fit, and so moves at every turn. A small window always does."""

    def __post_init__(self) -> None:
        check_size(self, self.size)

    async def view(self, past: Past, running: list[Message]) -> Turns:
        """The earlier turns that fit beside the running one."""
        is_exact = self.exact or self.size < FEWEST_STEPPED_TOKENS
        return await past.window("tokens", self.size, self._tokens(running), self._tokens, is_exact)

    def _tokens(self, messages: list[Message]) -> int:
        return tokens_in(messages, self.count)
