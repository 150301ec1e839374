"""A turn's requests: which of its models is asked, and with which messages and tools."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

from aiservice.chat.config import Candidate, LoopConfig
from aiservice.chat.interceptors.tool_search import ToolSearch
from aiservice.chat.step import take_step
from aiservice.core.errors import (
    ContextLengthError,
    DefinitionError,
    ProviderError,
    RateLimitError,
    did_you_mean,
)
from aiservice.core.messages import Message, Text, with_instruction
from aiservice.core.model import ModelReply, Request, Settings
from aiservice.memory.shortening import halved
from aiservice.memory.windows import Turns
from aiservice.output.strategy import Strategy
from aiservice.output.typed import Output
from aiservice.runtime.context import RunContext
from aiservice.tools.prompts import NEW_INSTRUCTIONS
from aiservice.tools.toolbox import RunTools

_log = logging.getLogger("aiservice")


class Asker:
    """Makes one turn's requests. It shows the model rejected attempts as well as what memory is to keep."""

    def __init__(
        self, run: RunContext, models: Sequence[Candidate], overrides: Settings, config: LoopConfig, run_tools: RunTools
    ) -> None:
        self._run, self._models, self._overrides, self._config = run, models, overrides, config
        self.run_tools, self.is_first_round = run_tools, True
        self.sent: list[Message] = []
        """The running turn, as the model sees it."""
        self._system: list[Message] = []
        self._history: Turns = []
        self._search: ToolSearch | None = None
        self._add_search()
        self.use(0)

    def begin(self, system: list[Message], history: Turns, running: Sequence[Message]) -> None:
        self._system, self._history, self.sent = system, history, list(running)
        self._given_media = [media for message in running for media in message.media]

    def keep(self, message: Message) -> None:
        """Add a message to the later requests, and to what memory is to keep."""
        self._run.transcript.messages.append(message)
        self.sent.append(message)

    def use(self, position: int) -> None:
        """Go on with this one of the models, for the rest of the turn."""
        self.position = min(position, len(self._models) - 1)  # A stored reply may name a fallback that is gone.
        self.provider, settings = self._models[self.position]
        self.settings = settings | self._overrides
        output, run_tools = self._config.output, self.run_tools
        self.strategy = Strategy(output.schema if output else None, self.provider, run_tools.schemas)
        if self._run.events.chunks:
            self._run.events.chunks.answer_tool = self.strategy.tool_name
        if self.is_first_round:  # It forces only that round's call, and a toolset may withdraw the tool afterwards.
            check_tool_choice(self.settings.get("tool_choice"), run_tools.tools, self._run.call.name)

    async def ask(self, step: str, output: Output | None) -> ModelReply:
        run, run_tools = self._run, self.run_tools
        while True:
            settings = self.settings
            if not self.is_first_round and settings.get("tool_choice") != "none":
                settings = settings | {"tool_choice": None}
            messages, note, instructions = [*self._system], None, run_tools.instructions
            if self._history:
                messages += chain.from_iterable(self._history)
                note = Message.system("\n\n".join(run_tools.notes)) if run_tools.notes else None
            elif run_tools.notes:
                instructions = instructions + run_tools.notes
            messages += [note, *self.sent] if note else self.sent
            if instructions:
                messages = with_instruction(messages, "\n\n".join(instructions))
            request = Request(self.provider, messages, settings, run_tools.schemas, stream=run.events.wants_deltas)
            request.note, request.has_passing_parts = note, bool(self._config.retrieval)
            request.conversation = run.transcript.session and (run.call.options.scope, run.transcript.session)
            request.server_tools, request.answer_in = run_tools.server_tools, self.strategy.answer_in
            request.given_media, request.step, request.quoted_turns = self._given_media, step, run.quoted_turns
            request.parse = output.parse if output else str
            if reply := await take_step(run, self.strategy.ask(request), self._recover):
                return reply

    def _recover(self, error: ProviderError) -> bool:
        """After a failure before any output: whether the next model, or a shorter history, is worth a try."""
        too_long = isinstance(error, ContextLengthError)
        if self.position + 1 < len(self._models) and (too_long or error.retryable or isinstance(error, RateLimitError)):
            failed, cause = self.provider.name, f"{type(error).__name__}, {error.status or 'no status'}"
            self.use(self.position + 1)
            _log.warning(
                "%s failed (%s), so the run %s falls back on %s.", failed, cause, self._run.id, self.provider.name
            )
        elif too_long and self._history:
            self._history = halved(self._history)
        else:
            return False
        return True

    async def renew_tools(self) -> None:
        """New instructions follow the round's last result, so that all before it stays in vendors' caches."""
        self.run_tools, added = await self.run_tools.renewed()
        if added:
            last, text = self.sent[-1], NEW_INSTRUCTIONS.format(instructions="\n\n".join(added))
            self.sent[-1] = replace(last, parts=(*last.parts, Text(text)))
        self._add_search()
        self.use(self.position)

    def _add_search(self) -> None:
        run, config, run_tools = self._run, self._config, self.run_tools
        if self._search:
            run.interceptors.remove(self._search)
        if self._search or (config.tool_search is not None and len(run_tools.tools) > config.tool_search):
            self._search = ToolSearch(run_tools)
            run.interceptors.insert(0, self._search)


def check_tool_choice(choice: str | None, tools: Collection[str], where: str) -> None:
    if choice is not None and choice not in (known := ["auto", "none", *(["required"] if tools else []), *tools]):
        raise DefinitionError(
            f"{where}: tool_choice={choice!r} fits none of its tools. {did_you_mean(str(choice), known)}"
        )
