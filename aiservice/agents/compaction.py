"""Keeping a long run within the model's window. Only requests are shortened: memory and `Result` keep everything."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import takewhile
from typing import Any

from aiservice.agents import prompts
from aiservice.agents.toolsets import planning
from aiservice.chat.model import ChatModel
from aiservice.core.errors import ContextLengthError, DefinitionError, ToolError
from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message
from aiservice.core.model import Request
from aiservice.core.tokens import estimate_tokens, tokens_in
from aiservice.memory.shortening import fitted
from aiservice.memory.summary import transcript_line
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.current import emit
from aiservice.runtime.frames import Visibility, hidden
from aiservice.runtime.interceptors import Proceed
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.tools.bound import BoundTool

_LARGE, _GLIMPSE, _SMALLEST_WINDOW = 50_000, 4000, 1000


class _SummaryRecord(StepRecord):
    value: str
    end: int
    """How many rounds it stands for."""


_SUMMARY_STEP = StepFormat(_SummaryRecord)


def _summary_step(run: RunContext) -> DurableStep[_SummaryRecord]:
    return DurableStep(run, _SUMMARY_STEP, "summary", is_optional=True)


@dataclass
class _Memo:
    """Of one run."""

    window: int
    step: DurableStep[_SummaryRecord]
    summary: str = ""
    summarised: int = 0
    """How many rounds of tool calls the summary stands for."""
    rounds: int = 0
    counted: int = 0
    task: Message | None = None
    large: dict[str, str] = field(default_factory=dict)
    ids: dict[int, tuple[Message, str]] = field(default_factory=dict)

    @property
    def page(self) -> int:
        """In characters, of which some scripts need a token for each."""
        return min(_LARGE, self.window // 2)

    def id_of(self, result: Message) -> str:
        if id(result) not in self.ids:
            self.ids[id(result)] = result, (name := sha256(result.text.encode()).hexdigest()[:8])
            self.large[name] = result.text
        return self.ids[id(result)][1]


class Compaction:
    innermost = True

    def __init__(self, window: int, where: str) -> None:
        if not isinstance(window, int) or window < _SMALLEST_WINDOW:
            raise DefinitionError(
                f"{where}: context_window= is a number of tokens from {_SMALLEST_WINDOW} up, or None."
            )
        self.window = window
        self.tool = BoundTool(self.read_result, {"idempotent": True, "always_visible": True})

    async def read_result(self, id: str, offset: int = 0) -> str:
        """Read on in a tool's result that was too large to be shown whole.

        Args:
            offset: The character to begin with.
        """
        run = this_run()
        memo = self._memo(run)
        if id not in memo.large:  # The run has been resumed.
            for each in run.transcript.messages:
                if each.role == "tool":
                    memo.id_of(each)
        if id not in memo.large:
            raise ToolError(f"There is no result {id!r}.")
        return _page(memo.large[id], id, max(offset, 0), memo.page - 200)

    def _memo(self, run: RunContext) -> _Memo:
        if self not in run.notes:
            memo = run.notes[self] = _Memo(self.window, _summary_step(run))
            while record := memo.step.record:
                memo.summary, memo.summarised, memo.step = record["value"], record["end"], _summary_step(run)
        found: _Memo = run.notes[self]
        return found

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        run = this_run()
        memo = self._memo(run)
        memo.rounds += sum(bool(each.tool_calls) for each in run.transcript.messages[memo.counted :])
        memo.counted = len(run.transcript.messages)
        while True:
            head, rounds = self._view(request, memo)
            if _size(request, head, rounds) > (room := memo.window * 3 // 4):
                if old := _too_old(rounds, memo.window):
                    await self._summarise(run, request, memo, head, old)
                    head, rounds = self._view(request, memo)
                head = _newest_turns(head, room - _size(request, [], rounds))
            try:
                return await proceed(replace(request, messages=[*head, *(m for each in rounds for m in each)]))
            except ContextLengthError:  # Its window is smaller than we were told.
                smaller = min(memo.window, _size(request, head, rounds)) * 2 // 3
                if not (rounds or memo.summary) or smaller < _SMALLEST_WINDOW:
                    raise
                memo.window = smaller

    def _view(self, request: Request, memo: _Memo) -> tuple[list[Message], list[list[Message]]]:
        """All up to the task, and the rounds since that are not summarised. It reads no more than it returns."""
        messages, rounds = request.messages, list[list[Message]]()
        end = start = len(messages)
        while len(rounds) < memo.rounds - memo.summarised and start:
            start -= 1
            if messages[start].tool_calls and request.answer_in(messages[start]) is None:
                rounds.append(_shortened(messages[start:end], memo))
                end = start
        if not memo.summary:
            return _shortened(messages[:end], memo, is_round=False), rounds[::-1]
        if memo.task is None:
            first = [n for n, each in enumerate(messages) if each.tool_calls and request.answer_in(each) is None]
            before = messages[: first[-memo.rounds]] if len(first) >= memo.rounds else messages
            memo.task = next(each for each in reversed(before) if each.role == "user")
        if not rounds and memo.rounds == memo.summarised:  # What has been added after the last round still counts.
            after = list(takewhile(lambda each: each.role != "tool", reversed(messages)))
            rounds = [after[::-1]] if after else []
        task = Message.user(*memo.task.parts, prompts.EARLIER_STEPS.format(summary=memo.summary))
        return [*(each for each in messages[:1] if each.role == "system"), *filter(None, [request.note]), task], rounds[
            ::-1
        ]

    async def _summarise(
        self, run: RunContext, request: Request, memo: _Memo, head: list[Message], rounds: list[list[Message]]
    ) -> None:
        old = [*(each for each in head if each.role != "system"), *(m for each in rounds for m in each)]
        text = await _summary_of([transcript_line(each) for each in old], ChatModel(request.provider), memo.window // 2)
        plan = (
            planning.plan_in(run.transcript.messages)
            if any(each.name == "write_plan" for each in request.tools)
            else None
        )
        memo.summary = (text or "...")[: memo.window // 8] + (
            prompts.CURRENT_PLAN.format(plan=planning.shown(plan)) if plan else ""
        )
        memo.summarised = min(memo.summarised + len(rounds), memo.rounds)
        step, memo.step = memo.step, _summary_step(run)
        emit("compaction", memo.summarised)
        await step.finish({"value": memo.summary, "end": memo.summarised})


def _too_old(rounds: list[list[Message]], window: int) -> list[list[Message]]:
    """All but the newest quarter of the window. The last round stays unless it is too large by itself."""
    room = window // 4
    for kept, each in enumerate(reversed(rounds)):
        if (room := room - tokens_in(each)) < (0 if kept else -window // 4):
            return rounds[: len(rounds) - kept]
    return rounds[:-1][:1]


def _newest_turns(head: list[Message], room: int) -> list[Message]:
    """Without those of a session's earlier turns that do not fit. They go in steps, so that the start lasts."""
    system = [each for each in head[:1] if each.role == "system"]
    if (excess := tokens_in(head) - room) <= 0:
        return head
    step, start = max(room // 2, 1), len(system)
    excess += -excess % step
    for position in range(start, len(head)):
        if head[position].role == "user":  # With the note before it, if it has one.
            start = position - (position > len(system) and head[position - 1].role == "system")
            if excess <= 0:
                break
        excess -= tokens_in([head[position]])
    return [*system, *head[start:]]


async def _summary_of(lines: list[str], model: ChatModel, room: int) -> str:
    while True:
        text = "\n\n".join(fitted(lines, room))
        try:
            with hidden(Visibility.OFF_RECORD):
                return (await model.acall(text, system=prompts.SUMMARISE, tool_choice=None)).text.strip()
        except ContextLengthError:
            if (room := min(room, estimate_tokens(text)) // 2) < _SMALLEST_WINDOW // 4:
                raise


def _size(request: Request, head: list[Message], rounds: list[list[Message]]) -> int:
    tools = sum(estimate_tokens(each.description + as_text(each.json)) for each in request.tools)
    return tools + tokens_in(head) + sum(map(tokens_in, rounds))


def _shortened(messages: Sequence[Message], memo: _Memo, is_round: bool = True) -> list[Message]:
    """The results of one round share a page, so that no round is too large by itself."""
    longest = memo.page
    if is_round and sum(len(each.text) for each in messages[1:]) > longest:
        longest //= len(messages) - 1
    return [
        Message.tool(
            each.tool_call_id or "",
            _page(each.text, memo.id_of(each), 0, min(_GLIMPSE, longest)),
            *each.media,
            is_error=each.is_error,
        )
        if each.role == "tool" and len(each.text) > max(longest, 200)
        else each
        for each in messages
    ]


def _page(text: str, id: str, start: int, length: int) -> str:
    end = min(start + length, len(text))
    return text[start:end] + (
        prompts.MORE.format(start=start, end=end, size=len(text), id=id) if end < len(text) else ""
    )
