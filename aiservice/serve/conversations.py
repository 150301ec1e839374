"""A caller's conversations, as far as they may see them."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from aiservice.core.errors import DefinitionError, OutputError
from aiservice.core.ids import Session, session_name
from aiservice.core.jsontext import as_text
from aiservice.core.media import Media
from aiservice.core.messages import Message, Part, Text, Thinking, ToolCall
from aiservice.core.store import LogPlace
from aiservice.memory.conversation import Conversation, ConversationHeading, StoredConversations
from aiservice.memory.turns import StoredTurn
from aiservice.output.typed import TypedOutput
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.redaction import DONE, FAILED, shown_call
from aiservice.service.turn import is_plain


class CallersConversations:
    """Those of one service. Where the memory id is trusted, the caller has just the one that it names."""

    def __init__(self, binding: Binding, method: str, caller: Caller, reveal: Collection[str]) -> None:
        remembering = [each for each in binding.endpoints.values() if each.plan and each.plan.memory]
        named = binding.endpoint(method).runnable.storage if method else None
        homes = {(id(each.runnable.storage.store), each.runnable.storage.name): each for each in remembering}
        found = [each for home, each in homes.items() if named is None or home == (id(named.store), named.name)]
        if len(found) != 1:
            cause = "Several services have conversations. Name a method of one" if found else "That has no memory"
            raise Refused(422 if found else 404, f"method: {cause}.")
        storage, self._reveal = found[0].runnable.storage, reveal
        self._siblings = [each for each in remembering if each.runnable.storage.name == storage.name]
        self._stored = StoredConversations(storage, caller.scope)
        given = (caller.trusted[name] for each in self._siblings if (name := each.memory_id or "") in caller.trusted)
        self.only = next((session_name(id, "inject=") for id in given), None if found[0].memory_id else "")
        self._is_plain = all(is_plain(each.plan) for each in self._siblings if each.plan)

    def get(self, id: object) -> Conversation:
        """What was sent for a trusted memory id is passed over, as in a call."""
        return self._stored.get(self.only if self.only is not None else as_memory_id(id, "id"))

    async def page(self, limit: int, after: object, before: LogPlace | None) -> list[Conversation]:
        if self.only is None:
            return await self._stored.page(limit, after and as_memory_id(after, "after"), before)
        only = self.get(None)
        only.listed = await only.aheading()
        return [only] if only.listed.updated and not (after or before) else []

    def title(self, heading: ConversationHeading) -> str:
        return heading.said if heading.said is not None else heading.title if self._is_plain else ""

    def shown(self, turns: list[StoredTurn]) -> list[StoredTurn]:
        """Without the turns of methods that are not served, and without what a template has added to a message."""
        served = {name: each for each in self._siblings for name in (each.runnable.name, *each.runnable.was)}
        return [self._turn(turn, served.get(turn.method or "")) for turn in turns if turn.method in (None, *served)]

    def _turn(self, turn: StoredTurn, endpoint: ServedCallable | None) -> StoredTurn:
        is_traced = "trace" in self._reveal
        return replace(
            turn,
            messages=[self._message(message, turn, endpoint) for message in turn.messages],
            model=turn.model if is_traced else None,
            usage=turn.usage if is_traced else replace(turn.usage, bills=()),
            sources=turn.sources if "sources" in self._reveal else [],
        )

    def _message(self, message: Message, turn: StoredTurn, endpoint: ServedCallable | None) -> Message:
        if message.role == "assistant":
            return Message.assistant(*self._parts(message, endpoint))
        if message.role == "tool":  # Never an error's text: with `on_tool_error=`, that is an exception's.
            told = FAILED if message.is_error else message.text if "tools" in self._reveal else DONE
            return Message.tool(message.tool_call_id or "", told, is_error=message.is_error)
        is_as_sent = turn.said is None and (turn.method or self._is_plain)
        return message if is_as_sent else Message.user(turn.said or "")

    def _parts(self, message: Message, endpoint: ServedCallable | None) -> Iterator[Part | str]:
        tools, writers = "tools" in self._reveal, [endpoint] if endpoint else self._siblings
        is_text = tools or all(each.answers_in_text for each in writers)
        for part in message.parts:
            if isinstance(part, Text) and is_text:
                yield part.text
            elif isinstance(part, Thinking) and "reasoning" in self._reveal:
                yield Thinking(part.text)
            elif isinstance(part, ToolCall):
                yield shown_call(part, self._reveal)
            elif isinstance(part, Media):
                yield part
        output = endpoint.plan.returns.output if endpoint and endpoint.plan else None
        if endpoint and isinstance(output, TypedOutput) and not (is_text or message.tool_calls):
            with suppress(OutputError):  # Through its type, which may keep fields from callers.
                yield as_text(endpoint.as_json(output.parse(message.text)))


def as_memory_id(sent: object, field: str) -> Session:
    try:
        return session_name(tuple(sent) if isinstance(sent, list) else sent, field)
    except DefinitionError as error:
        raise Refused(422, str(error)) from None
