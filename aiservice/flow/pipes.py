"""A node's chunks on their way to its readers, each of which goes at its own pace."""

import math
from collections.abc import Callable
from typing import Any, Self

from aiservice.flow.fields import field_in
from aiservice.flow.node_tasks import NodeTasks, Signal, drive
from aiservice.runtime.values import MISSING

_AHEAD = 64
"""How many chunks a node may be ahead of its fastest reader. Waiting for a slower one could be a deadlock."""


class Pipe:
    def __init__(self, tasks: NodeTasks, chunks: list[Any], is_whole: bool = False) -> None:
        self.chunks, self.is_whole, self.is_paused = chunks, is_whole, False
        self.claims: list[Claim] = []
        self.signal = Signal(tasks)

    def claim(self, field: str | None = None) -> "Claim":
        self.claims.append(claim := Claim(self, field))
        return claim

    async def put(self, chunk: Any) -> bool:
        """False once nobody wants more."""
        self.chunks.append(chunk)
        self.signal.changed()
        if self._lead() > _AHEAD:
            await self.signal.until(lambda: not _AHEAD // 2 < self._lead() < math.inf)
        return self._lead() < math.inf

    def _lead(self) -> float:
        return len(self.chunks) - max([each.position for each in self.claims])

    def end(self, is_paused: bool = False) -> None:
        self.is_whole, self.is_paused = not is_paused, is_paused
        self.signal.changed()


class Claim:
    """An edge's interest in a pipe. Until its node reads, it wants all that there is."""

    def __init__(self, pipe: Pipe, field: str | None) -> None:
        """With `field`, its node reads just that of each chunk."""
        self.pipe, self.field, self.position = pipe, field, math.inf

    def reader(self, pause: Callable[[], Exception]) -> "ChunkReader":
        return (_FieldReader if self.field else ChunkReader)(self, pause)

    def move(self, position: float) -> None:
        self.position = position
        self.pipe.signal.changed()


class ChunkReader:
    """What a node is given for an iterator parameter. It serves `for` and `async for` alike."""

    def __init__(self, claim: Claim, pause: Callable[[], Exception]) -> None:
        self._claim, self._pipe, self._pause, self._read = claim, claim.pipe, pause, 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        pipe = self._pipe
        if self._read == len(pipe.chunks):
            await pipe.signal.until(lambda: self._read < len(pipe.chunks) or pipe.is_whole or pipe.is_paused)
        if pipe.is_paused:
            raise self._pause()
        if self._read == len(pipe.chunks):
            raise StopAsyncIteration
        self._read += 1
        self._claim.move(self._read)
        return pipe.chunks[self._read - 1]

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        try:
            return drive(self.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None


class _FieldReader(ChunkReader):
    async def __anext__(self) -> Any:
        while (found := field_in(await super().__anext__(), self._claim.field or "")) is MISSING:
            pass
        return found
