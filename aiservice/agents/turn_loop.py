"""`TurnLoop`: an agent that works through an inbox, for as long as it is left to."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Literal, get_args

from aiservice.agents.inbox import Inbox, Note, Turn
from aiservice.core.errors import Cancelled, DefinitionError, Paused
from aiservice.core.threads import shielded, wake
from aiservice.runtime.call import Listener, new_id
from aiservice.runtime.callables import stream
from aiservice.runtime.journal.branches import outlasting_pause
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.stream import Run
from aiservice.runtime.sync.channel import SafePoint, run_sync
from aiservice.runtime.values import digest

When = Literal["idle", "turn", "tools", "model", "now"]

_POLL_SECONDS = 0.2  # For what other processes push.


class TurnLoop:
    """Works through a stored inbox, in one durable turn after another, until it is stopped.

    An inbox belongs to its name, the loop's arguments and the scope, and one loop at a time works on it. What other
    processes push is seen within 0.2 seconds. Several texts in one turn are joined. A cancellation waits up to 30
    seconds for `on_turn`.
    """

    def __init__(
        self,
        agent: Callable[..., Any],
        inbox: str = "main",
        *,
        pick: Callable[[list[Any]], Sequence[Any]] | None = None,
        on_turn: Callable[[Turn], object] | None = None,
        on_event: Listener | None = None,
        skip: type[Exception] | tuple[type[Exception], ...] = (),
        **arguments: Any,
    ) -> None:
        """
        Args:
            agent: Or a team, a flow or a service method. The inbox is kept in its store.
            inbox: Its name, within the current scope.
            pick: Is given the waiting items, and returns those for the next turn. By default a turn takes one.
            on_turn: Is given each turn that has ended.
            on_event: Is given each event of each turn.
            skip: Errors that end just their turn. Any other ends the loop, and its turn is tried again by the next.
            arguments: For each call, such as `session`.
        """
        if not isinstance(agent, Runnable):
            raise DefinitionError(f"TurnLoop takes an agent, a team, a flow or a service method, not {agent!r}.")
        self._parameter = next((name for name in agent.codecs if name not in arguments), "")
        agent.bind((), {self._parameter: None, **arguments})
        self._agent, self._arguments, self._codec = agent, arguments, agent.codecs[self._parameter]
        self._pick, self._on_turn, self._on_event, self._skip = pick, on_turn, on_event, skip
        self._options, self._name = agent.options, inbox
        self._whose = digest(arguments)  # Or one user's items would be handled in another's session.
        self._stop: When | None = None
        self._idle_seconds, self._idle_since = 0.0, 0.0
        """How long it may be idle, once it has been told to stop then, and from when that counts."""
        self._running: Run[Any] | None = None
        self._is_preempted = False
        self._news: asyncio.Future[None] | None = None

    def _key(self, kind: str) -> str:
        return self._agent.storage.key(kind, self._options.scope, self._agent.name, self._name, self._whose)

    def _inbox(self) -> Inbox:
        return Inbox(self._agent.storage.store, self._key("inbox"))

    def push(self, item: Any, preempt: SafePoint | None = None, *, replace: bool = False) -> None:
        """Add an item to the inbox, from any thread or process. Once this returns, it is stored.

        Args:
            preempt: The running turn stops at that safe point, and goes on after this item's.
            replace: It does not go on.
        """
        run_sync(lambda _: self.apush(item, preempt, replace=replace))

    async def apush(self, item: Any, preempt: SafePoint | None = None, *, replace: bool = False) -> None:
        """`push`, to await."""
        if preempt not in (None, *get_args(SafePoint)) or (replace and not preempt):
            raise DefinitionError('push(): preempt= is "model" or "tools", and replace= needs one of them.')
        note: Note = {"type": "pushed", "id": new_id(), "item": self._codec.dump(item)}
        if preempt:
            note["preempt"], note["replace"] = preempt, replace
        await self._inbox().add(note)
        self._wake()

    def stop(self, when: When = "turn", *, after: float | timedelta = 0) -> None:
        """End `run`, from any thread and also beforehand. A turn that is stopped midway goes on in the next run.

        Args:
            when: Once the inbox is empty; after this turn; at a safe point; or at once.
            after: With "idle", the seconds for which it first waits for more. Each new item starts them again.
        """
        if when not in (order := get_args(When)):
            raise DefinitionError(f"stop({when!r}): choose from {', '.join(order)}.")
        seconds = after.total_seconds() if isinstance(after, timedelta) else after
        if not (isinstance(seconds, int | float) and seconds >= 0) or (seconds and when != "idle"):
            raise DefinitionError('stop(): after= takes seconds or a timedelta, as in stop("idle", after=30).')
        if when == "idle":
            self._idle_seconds, self._idle_since = seconds, time.monotonic()
        self._stop = max(when, self._stop or when, key=order.index)
        self._pass_stop_on()
        self._wake()

    def _pass_stop_on(self) -> None:
        if (running := self._running) and (when := self._stop) and when != "idle" and when != "turn":
            running.cancel(None if when == "now" else when)

    def _wake(self) -> None:
        if news := self._news:
            wake(news)

    def unhandled(self) -> list[Any]:
        """The items that no turn has finished with, in order."""
        return run_sync(lambda _: self.aunhandled())

    async def aunhandled(self) -> list[Any]:
        """`unhandled`, to await."""
        await (inbox := self._inbox()).read_on()
        return self._items(inbox.unhandled)

    def _items(self, notes: list[Note]) -> list[Any]:
        return [self._codec.load(each.get("item")) for each in notes]

    def run(self) -> list[Any]:
        """Take turns until it is stopped. Returns the unhandled items."""
        return run_sync(lambda _: self.arun())

    async def arun(self) -> list[Any]:
        """`run`, to await."""
        store, inbox = self._agent.storage.store, self._inbox()
        while not (lease := await store.lease(self._key("loop"), wait=False)):  # Another is at work, or has just died.
            if self._stop not in (None, "idle"):
                self._stop = None
                return await self.aunhandled()
            await asyncio.sleep(_POLL_SECONDS)
        try:
            return await self._take_turns(inbox)
        finally:
            with shielded():
                await lease.release()

    async def _take_turns(self, inbox: Inbox) -> list[Any]:
        self._idle_since = time.monotonic()
        try:
            while self._stop in (None, "idle"):
                self._news = asyncio.get_running_loop().create_future()
                is_last_look, waiting = self._idle_seconds_left() <= 0, len(inbox.waiting)
                await inbox.read_on()
                if len(inbox.waiting) > waiting:  # Even if `pick` leaves it for later.
                    self._idle_since, is_last_look = time.monotonic(), is_last_look and not self._idle_seconds
                known = set(inbox.urgent)
                if id := await self._next_turn(inbox):
                    await self._take(inbox, id, known)
                    self._idle_since = time.monotonic()
                    continue
                await inbox.tidy()
                if is_last_look:
                    break
                await asyncio.wait([self._news], timeout=min(self._idle_seconds_left(), _POLL_SECONDS))
            await inbox.read_on()
            return self._items(inbox.unhandled)
        finally:
            self._stop = self._news = None

    def _idle_seconds_left(self) -> float:
        return self._idle_since + self._idle_seconds - time.monotonic() if self._stop == "idle" else math.inf

    async def _next_turn(self, inbox: Inbox) -> str | None:
        """What has pre-empted goes first, then the turns that were stopped, the last of them first, then the rest."""
        if any(each["replace"] for each in inbox.urgent.values()):
            for id, notes in list(inbox.turns.items()):
                await self._end(inbox, Turn(id, self._items(notes)))
            await inbox.read_on()
        if inbox.waiting and (inbox.urgent or not inbox.turns) and (picked := await self._picked(inbox)):
            await inbox.add({"type": "begun", "id": (id := new_id()), "items": [each["id"] for each in picked]})
            await inbox.read_on()
            return id
        return next(reversed(inbox.turns), None)

    async def _picked(self, inbox: Inbox) -> list[Note]:
        if self._pick is None:
            return [next(iter((inbox.urgent or inbox.waiting).values()))]
        waiting = list((inbox.urgent | inbox.waiting).values())
        left, picked = list(zip(items := self._items(waiting), waiting, strict=True)), []
        for item in (await stream(self._pick, items)).value:
            if (found := next((pair for pair in left if pair[0] == item), None)) is None:
                raise DefinitionError(f"pick= returned {item!r}, which is not waiting. Return some of the items given.")
            left.remove(found)
            picked.append(found[1])
        return picked

    async def _take(self, inbox: Inbox, id: str, known: set[str]) -> None:
        """`known` are the pre-empting items that it was chosen in spite of."""
        items = self._items(inbox.turns[id])
        given = items[0] if len(items) == 1 else items
        if len(items) > 1 and all(isinstance(each, str) for each in items):
            given = "\n\n".join(items)
        call = self._agent.prepare_call(
            self._options._replace(run_id=id, resumes=frozenset()), (), {self._parameter: given, **self._arguments}
        )
        run = self._running = Run(call)
        self._pass_stop_on()
        reading = asyncio.create_task(self._read(run, id, items))
        self._is_preempted = False
        try:
            while not reading.done():
                await inbox.read_on()
                for new in inbox.urgent.keys() - known:
                    self._is_preempted = True
                    run.cancel(after=inbox.urgent[new]["preempt"])
                either: list[Any] = [reading, self._news]
                await asyncio.wait(either, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
                self._news = asyncio.get_running_loop().create_future()
        finally:
            self._running = None
            reading.cancel()
            with shielded():
                await asyncio.wait([reading])
            if not reading.cancelled():
                reading.exception()  # Marks it as seen, in case this task is being cancelled.
        if turn := reading.result():
            await self._end(inbox, turn)

    async def _read(self, run: Run[Any], id: str, items: list[Any]) -> Turn | None:
        """None if it was stopped midway."""
        try:
            async with run:
                async for event in run:
                    if self._on_event and inspect.isawaitable(heard := self._on_event(event)):
                        await heard
                return Turn(id, items, await run)
        except Paused as paused:
            return Turn(id, items, paused=paused)
        except Exception as error:
            if isinstance(error, Cancelled) and (self._is_preempted or self._stop not in (None, "idle", "turn")):
                return None
            if isinstance(error, self._skip):
                return Turn(id, items, error=error)
            raise

    async def _end(self, inbox: Inbox, turn: Turn) -> None:
        """A cancellation waits for this, or a turn that has been reported would stay open and be reported again."""

        async def report() -> None:
            if self._on_turn:
                await stream(self._on_turn, turn)
            await inbox.add({"type": "ended", "id": turn.run_id})
            if turn.paused is None:
                await self._agent.storage.forget(self._options.scope, turn.run_id)

        await outlasting_pause(report, lambda: True)
