"""A view that keeps the gist of what it leaves out."""

from collections import deque
from dataclasses import KW_ONLY, dataclass
from typing import Any

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message
from aiservice.memory import prompts
from aiservice.memory.turns import SUMMARY, Summarised
from aiservice.memory.windows import Past, Turns, check_size
from aiservice.runtime.journal.storage import sibling_key

_CALLS_PER_TURN = 4
"""A long conversation that has no summary yet is caught up with over several turns."""
_LONGEST_PASSAGE = 8000


@dataclass(frozen=True)
class Summary:
    """Past `size` messages, a model sums up all but the newest `keep`. The log itself stays whole."""

    size: int = 100
    _: KW_ONLY
    keep: int | None = None
    """By default, a quarter of `size`."""
    model: Any = None
    """A `ChatModel` or its name. By default, the turn's own."""
    instructions: str = prompts.SUMMARISE

    def __post_init__(self) -> None:
        check_size(self, self.size)
        if self.keep is not None and self.keep not in range(self.size):
            raise DefinitionError(f"Summary: keep={self.keep!r} must be a whole number below its size, {self.size}.")

    async def view(self, past: Past, running: list[Message]) -> Turns:
        """The summary as a first turn, and the turns since. It brings the summary up to date if they do not fit."""
        summary = await _summary_then(past)
        room, page, began = self.size - len(running), self.size // 2 + 1, summary["end"]
        turns, edge = await past.newest(room, len, page, summary["end"], whole=True)
        if edge > summary["end"] and past.write and not past.conversation.has_expired():
            keep = self.size // 4 if self.keep is None else self.keep
            _, edge = await past.newest(keep, len, page, summary["end"], whole=True)
            summary = await self._catch_up(past, summary, edge)
        if edge > began:
            turns, _ = await past.newest(room, len, page, summary["end"])
        if not summary["text"]:
            return turns
        # As a turn, not in the system message: it is made of what users wrote.
        told = [Message.user(prompts.EARLIER.format(summary=summary["text"])), Message.assistant(prompts.TAKEN_IN)]
        return [told, *turns]

    async def _catch_up(self, past: Past, summary: Summarised, edge: int) -> Summarised:
        conversation, oldest = (
            past.conversation,
            deque[tuple[int, list[Message]]](maxlen=_CALLS_PER_TURN * self.size + 1),
        )
        async for position, turn, _ in conversation.newest_turns(summary["end"], edge, self.size):
            oldest.appendleft((position, turn))
        for _ in range(_CALLS_PER_TURN):
            if not oldest or past.write is None:
                break
            lines, last = list[str](), oldest[0][0] + self.size
            while oldest and oldest[0][0] < last:
                lines += map(transcript_line, oldest.popleft()[1])
            end = oldest[0][0] if oldest else edge
            earlier = [prompts.EARLIER.format(summary=summary["text"])] if summary["text"] else []
            if not (text := await past.write(self.model, self.instructions, "\n\n".join([*earlier, *lines]))):
                break  # The newest turns are shown meanwhile, and the next turn tries again.
            summary = {"text": text, "end": end, "made_for": past.end}
            await conversation.storage.put(sibling_key(conversation.key, "summary"), SUMMARY.encode(summary))
        return summary


async def _summary_then(past: Past) -> Summarised:
    """The newest, but for those made after the turn began."""
    key, back = sibling_key(past.conversation.key, "summary"), 1
    while past.end and len(records := await past.conversation.storage.store.read(key, -back)) == back:
        if (summary := SUMMARY.decode(records[0]))["made_for"] <= past.end:
            return summary
        back += 1
    return {"text": "", "end": 0, "made_for": 0}


def transcript_line(message: Message) -> str:
    calls = [f"[calls {call.name} with {as_text(call.arguments)}]" for call in message.tool_calls]
    media = [f"[{each.name or each.kind}]" for each in message.media]
    text = message.text[:_LONGEST_PASSAGE] if message.role == "tool" else message.text
    return " ".join([f"{message.role}:", text, *calls, *media])
