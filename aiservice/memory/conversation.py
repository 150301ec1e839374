"""`Conversation`, the handle on what a memory id has stored, and the list of a scope's conversations."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from aiservice.core.errors import DefinitionError, ResumeError, StoreError, UnknownId
from aiservice.core.ids import Scope, Session, session_name
from aiservice.core.jsontext import mend_surrogates
from aiservice.core.messages import Message
from aiservice.core.store import LogPlace, key_part
from aiservice.memory.log import ConversationLog, delete_conversation
from aiservice.memory.turns import TITLE, TURN, WHOLE_TURN, StoredTurn, Titled, copy_of, split_turns, turn_of, turns_in
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.runtime.sync.channel import run_sync
from aiservice.stores.listing import check_limit, newest, states

_DEFAULT_TITLE, _LONGEST_TITLE = 80, 1000
_OPENING = 3
"""The records that are read for a title. Those of a run come before its turn."""


class ConversationHeading(NamedTuple):
    title: str = ""
    updated: datetime | None = None
    said: str | None = None
    """The title without what a template has added to the first message, or None if that is not known."""


class Conversation:
    """One stored conversation. `AiServices.memory` gives it, and `AiServices.conversations` lists them."""

    listed: ConversationHeading | None = None
    place: LogPlace | None = None
    """Where it stood in the list that it came from."""

    def __init__(self, id: Session, log: ConversationLog) -> None:
        self.id = id
        """Its memory id, as text or as a tuple of texts."""
        self.log = log

    def __repr__(self) -> str:
        return f"<Conversation {self.id!r}>"

    @property
    def title(self) -> str:
        """What it was renamed to or, by default, the start of its first message."""
        return (self.listed or run_sync(lambda _: self.aheading())).title

    @property
    def updated(self) -> datetime | None:
        """When it was last written to, or None if it never was."""
        return (self.listed or run_sync(lambda _: self.aheading())).updated

    def messages(self) -> list[Message]:
        """The whole conversation, of which the model sees a window."""
        return run_sync(lambda _: self.amessages())

    def turns(self) -> list[StoredTurn]:
        """The same as turns, each with its id, its time, its model, its usage and its sources."""
        return run_sync(lambda _: self.aturns())

    def add(self, *messages: Message) -> None:
        """Append messages, after the turn that is running. A tool call must come with its result."""
        run_sync(lambda _: self.aadd(*messages))

    def rewind(self, turn_id: str) -> None:
        """Take that turn and all later ones out, in one step. It is refused while a turn runs or waits."""
        run_sync(lambda _: self.arewind(turn_id))

    def fork(self, id: object, before: str | None = None) -> "Conversation":
        """Copy the turns, or those before the one with that id, to a new conversation, and return that."""
        return run_sync(lambda _: self.afork(id, before))

    def rename(self, title: str) -> None:
        """Give it a title. Its place in the list stays the same."""
        run_sync(lambda _: self.arename(title))

    def clear(self) -> None:
        """Delete the conversation, with its title, its summaries and its runs."""
        run_sync(lambda _: self.aclear())

    async def amessages(self) -> list[Message]:
        """`messages`, to await."""
        return [message for turn in await self.aturns() for message in turn.messages]

    async def aturns(self) -> list[StoredTurn]:
        """`turns`, to await."""
        return [*turns_in(await self.log.records()).values()]

    async def aadd(self, *messages: Message) -> None:
        """`add`, to await."""
        turns, self.listed = split_turns(messages), None
        async with self.log.turn() as lease:
            await self.log.expire(lease)
            await self.log.append([{"messages": turn} for turn in turns], lease)

    async def arewind(self, turn_id: str) -> None:
        """`rewind`, to await."""
        log, self.listed = self.log, None
        if (free := await log.storage.store.lease(log.key, wait=False)) is None:
            # To wait for that turn would be to drop one that the caller has not seen.
            raise ResumeError("The conversation cannot be rewound during a turn. Wait for its end, or cancel its run.")
        async with log.turn(lease=free) as lease:
            if (position := await log.position_of(turn_id)) is None:
                raise self._no_turn(turn_id)
            await log.rewind(position, lease)

    async def afork(self, id: object, before: str | None = None) -> "Conversation":
        """`fork`, to await."""
        if self.id == "":
            raise DefinitionError("The service declares no memory id, so it has one conversation and cannot fork it.")
        session, records = session_name(id, "fork()"), await self.log.records()
        turns, other = [*turns_in(records).values()], ConversationLog(self.log.storage, self.log.scope, session)
        if not records:
            raise self._unknown()
        if before is not None and before not in (ids := [turn.id for turn in turns]):
            raise self._no_turn(before)
        async with other.turn() as lease:
            await other.expire(lease)
            if lease.length:
                raise ResumeError(f"There is already a conversation {session!r}. Use another id, or clear() it.")
            copies = [*map(copy_of, turns if before is None else turns[: ids.index(before)])]
            await other.append(copies or [{"messages": []}], lease)
        return Conversation(session, other)

    async def arename(self, title: str) -> None:
        """`rename`, to await."""
        if not (isinstance(title, str) and title.strip() and len(title) <= _LONGEST_TITLE):
            raise DefinitionError(f"A title is a text of 1 to {_LONGEST_TITLE} characters.")
        storage, key, self.listed = self.log.storage, sibling_key(self.log.key, "title"), None
        if await self._last_written():
            await storage.put(key, TITLE.encode({"title": mend_surrogates(title)}))
            if await self._last_written():  # It does not wait for a turn, so it may have been cleared meanwhile.
                return
            await storage.put(key, None)
        raise self._unknown()

    async def aclear(self) -> None:
        """`clear`, to await."""
        log, forgotten, self.listed = self.log, set[str](), None
        while True:
            async with log.turn() as lease:
                if not (runs := await log.runs() - forgotten):
                    return await delete_conversation(log.storage, log.key, lease)
            # Not while holding the conversation, for which a run that is being resumed may be waiting.
            for run_id in runs:
                await log.storage.forget(log.scope, run_id)
            forgotten |= runs

    async def aheading(self) -> ConversationHeading:
        """Its `title` and when it was `updated`, to await."""
        store, key = self.log.storage.store, self.log.key
        updated, titles, opening = await asyncio.gather(
            self._last_written(), store.read(sibling_key(key, "title")), store.read(key, 0, _OPENING)
        )
        if updated is None:
            return ConversationHeading()
        with suppress(StoreError):  # A corrupt conversation is listed too, so that it can be deleted.
            titled = Titled()
            for record in titles:
                titled |= TITLE.decode(record)
            if "/#" in key and opening:
                self.id = self.log.session = WHOLE_TURN.decode(opening[0]).get("memory_id") or self.id
            if title := titled.get("title"):
                return ConversationHeading(title, updated, title)
            if start := titled.get("start"):
                opening = await store.read(key, start, start + _OPENING)
            records = [*map(WHOLE_TURN.decode, opening)]
            stored = [turn_of(record, 0) for record in records if record["messages"]]
            for first in (stored or [*(await self.log.unfinished(records)).values()])[:1]:
                text = first.messages[0].text
                said = text if first.said is None and first.run_id else first.said
                return ConversationHeading(_start_of(text), updated, said and _start_of(said))
        return ConversationHeading("", updated)

    async def _last_written(self) -> datetime | None:
        for data in await self.log.storage.store.read(self.log.key, -1):
            try:
                last = TURN.decode(data)
            except StoreError:
                return datetime.fromtimestamp(0, UTC)
            return None if self.log.storage.has_expired(last) else datetime.fromtimestamp(last["at"], UTC)
        return None

    def _unknown(self) -> UnknownId:
        return UnknownId(f"There is no conversation {self.id!r:.200} in this scope. See AiServices.conversations().")

    def _no_turn(self, id: object) -> UnknownId:
        return UnknownId(f"The conversation has no turn {id!r:.100}. Take the `id` of one of its turns().")


def _start_of(text: str) -> str:
    return " ".join(text.lstrip()[: 4 * _DEFAULT_TITLE].split())[:_DEFAULT_TITLE]


class StoredConversations:
    """Those of one service in one scope."""

    def __init__(self, storage: RunStorage, scope: Scope) -> None:
        self._storage, self._scope = storage, scope

    def get(self, id: Session) -> Conversation:
        return Conversation(id, ConversationLog(self._storage, self._scope, id))

    async def page(self, limit: int, after: object, before: LogPlace | None = None) -> list[Conversation]:
        """`after` is a listed conversation, or an id. `before` is the place of one."""
        check_limit(limit)
        storage, found, before = self._storage, list[Conversation](), before or await self._place_of(after)
        while places := await newest(storage.store, storage.key("memory", self._scope), limit - len(found), before):
            is_last, before = len(places) < limit - len(found), places[-1]
            found += filter(None, await asyncio.gather(*map(self._listed, places)))
            if is_last or len(found) == limit:
                break
        return found

    async def _listed(self, place: LogPlace) -> Conversation | None:
        id = key_part(place[1], 3)
        conversation = Conversation(id, ConversationLog(self._storage, self._scope, id, place[1]))
        conversation.listed, conversation.place = await conversation.aheading(), place
        return conversation if conversation.listed.updated else None

    async def _place_of(self, after: object) -> LogPlace | None:
        if after is None:
            return None
        if isinstance(after, Conversation) and after.place:
            return after.place
        conversation = after if isinstance(after, Conversation) else self.get(session_name(after, "after="))
        [state] = await states(self._storage.store, [conversation.log.key])
        if not state.length:
            raise conversation._unknown()
        return state.written, conversation.log.key
