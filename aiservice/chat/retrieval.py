"""`retriever=`: a search before the model is asked. The model is shown the hits; memory never is."""

import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from aiservice.chat import prompts
from aiservice.core.documents import Document, Hit, Retrieved, as_stored
from aiservice.core.errors import DefinitionError
from aiservice.core.messages import Message
from aiservice.core.usage import NO_USAGE, Usage, total
from aiservice.memory.windows import Turns
from aiservice.runtime.codec import Codec, UnstorableError
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import Visibility, hidden
from aiservice.runtime.journal.records import VALUE_STEP, ValueRecord
from aiservice.runtime.journal.steps import DurableStep, dumped
from aiservice.templates import Template
from aiservice.tools.callback import Callback

if TYPE_CHECKING:
    from aiservice.chat.model import ChatModel

_MESSAGES_FOR_REWRITE = 7

_HITS = Codec(list[Hit], "What the retriever found")
_SHOWN = re.compile(r"(?s)<source>\n\[\d+\] .*\n</source>\n[^\n]*\n*")

ASYNC_SEARCHES: dict[type, Callable[..., Any]] = {}
"""For the library's own retrievers, the method that needs no thread. A subclass has none: it may add a filter."""


class Search(Callback):
    """A user's function from a query, and any `Injected` values, to hits, documents or texts."""

    def __init__(self, function: Callable[..., Any], where: str) -> None:
        method = ASYNC_SEARCHES.get(type(function))
        super().__init__(partial(method, function) if method else function, where)
        if len(self._plain) != 1:
            raise DefinitionError(
                f"{where} takes a function of one query, not of ({', '.join(self._plain)}). "
                "Give its other parameters defaults, or declare them as Injected[...]."
            )

    async def __call__(self, run: RunContext, *values: object) -> list[Hit]:
        found = await super().__call__(run, *values)
        if isinstance(found, Iterator):  # A generator's code has yet to run, and may block or be bound to its thread.
            found = await run.in_thread(partial(list, found))
        elif isinstance(found, AsyncIterator):
            found = [each async for each in found]
        if isinstance(found, Iterable) and not isinstance(found, str | dict):
            documents = [Document(each) if isinstance(each, str) else each for each in found]
            hits = [Hit(each) if isinstance(each, Document) else each for each in documents]
            if all(isinstance(each, Hit) for each in hits):
                return hits
        raise DefinitionError(f"{self.where} must return a list of hits, documents or texts, not {found!r:.80}.")


class Sources:
    """What one run has found. It is journalled, so that a number means the same after a resume."""

    def __init__(self, run: RunContext) -> None:
        self.hits: list[Hit] = []
        self.searches: list[list[int]] = []
        """The numbers of the hits that each search found."""
        self.template: Template | None = None
        self.questions: dict[str, str] = {}
        """What was asked, by the message that the template made of it."""
        self._emitted: list[list[Hit]] = []
        self._run, self._outer = run, _passed_down(run)
        self._step = self._next_step()
        while self._step.record:
            self._note(_HITS.load(self._step.record.get("value")))

    def _next_step(self) -> DurableStep[ValueRecord]:
        return DurableStep(self._run, VALUE_STEP, "sources", is_optional=True)

    @classmethod
    def of(cls, run: RunContext) -> "Sources":
        sources: Sources = run.notes.get(cls) or run.notes.setdefault(cls, cls(run))
        return sources

    async def add(self, hits: list[Hit], usage: Usage = NO_USAGE) -> list[int]:
        """Returns their numbers. A document that was found before keeps the one it has."""
        if self._outer:
            await self._outer.add(hits)
        step, numbers = self._step, self._note(hits)
        if self._run.journal:
            record = dumped(_HITS, as_stored(hits))
            await step.finish(record if isinstance(record, UnstorableError) else {**record, "usage": usage})
        return numbers

    def _note(self, hits: list[Hit]) -> list[int]:
        run, before = self._run, len(self.hits)
        numbers = {hit.document: number for number, hit in enumerate(self.hits, 1)}
        for hit in [*self._outer.hits, *hits] if self._outer else hits:
            if numbers.setdefault(hit.document, len(self.hits) + 1) > len(self.hits):
                self.hits.append(hit)
        self.searches.append(list(dict.fromkeys(numbers[hit.document] for hit in hits)))
        self._step = self._next_step()
        self._emitted.append(self.hits[before:])
        run.events.emit([Retrieved("sources", self._emitted[-1], origin=run.origin)])
        return self.searches[-1]

    def restore(self, documents: Mapping[str, Document]) -> None:
        """Put these, by id, in place of those that the journal has without their text."""
        for hits in (self.hits, *self._emitted):
            hits[:] = [Hit(documents.get(hit.document.id, hit.document), hit.score) for hit in hits]

    def shown(self, numbers: Sequence[int], question: str = "") -> str:
        hits = [
            {
                "number": number,
                "title": _framed(hit.title),
                "text": _framed(hit.text),
                "metadata": hit.document.metadata,
            }
            for number in numbers
            for hit in [self.hits[number - 1]]
        ]
        sources = "\n".join("<source>\n[{number}] {title}\n{text}\n</source>".format_map(hit) for hit in hits)
        if not self.template:
            advice = f"{prompts.HOW_TO_CITE} [{numbers[0]}]. {prompts.CLOSING}"
            return f"{sources}\n{advice}" + f"\n\n{question}" * bool(question)
        text = self.template.render({"sources": sources, "hits": hits, "question": question}).strip()
        text += f"\n\n{question}" if question and "question" not in self.template.names else ""
        self.questions[text] = question
        return text


def _framed(text: str) -> str:
    """A document must not be able to end its own frame, and go on as the user or as another source."""
    return re.sub(r"(?i)<(?=/?source\b)", "&lt;", text)


def sources_template(source: str | None, where: str) -> Template | None:
    if source is None:
        return None
    if not isinstance(source, str) or not (template := Template(source, where)).names & {"sources", "hits"}:
        raise DefinitionError(f"{where} takes a text that shows {{{{ sources }}}}, or loops over hits.")
    template.check(("sources", "hits", "question"), where)
    return template


def _passed_down(run: RunContext) -> Sources | None:
    """The sources of the team or flow that the run is a member or a node of. The two must agree on what [1] is."""
    while run.parent and run.frame and not run.frame.tool and run.frame.visibility < Visibility.OFF_RECORD:
        run = run.parent
        if (sources := Sources.of(run)).hits:
            return sources
    return None


def without_sources(message: str, run: RunContext) -> str:
    """What was asked, before a team or an earlier node put its sources in."""
    for sources in filter(None, (each.notes.get(Sources) for each in run.lineage())):
        for shown, question in sources.questions.items():
            message = message.replace(shown, question)
    asked, cuts = _SHOWN.subn("", message)
    return asked.strip() if cuts else message


@dataclass(frozen=True)
class Retrieval:
    search: Search | None
    rewriter: "ChatModel | bool"
    """True stands for the call's own model."""
    template: Template | None = None

    async def add_to(
        self, sent: list[Message], run: RunContext, history: Turns, own: "Callable[[], ChatModel]"
    ) -> None:
        """Put the sources before the last user message. `own` gives the call's model."""
        last = max((number for number, each in enumerate(sent) if each.role == "user"), default=None)
        sources = Sources.of(run)
        sources.template = self.template
        if self.search is None or last is None or not sent[last].text.strip():
            return
        if not sources.searches:
            if run.journal and run.journal.is_check:
                return
            counted, span = len(run.transcript.usages), run.span.begin("step", "retrieve")
            try:
                # What a model says in here is no part of the answer.
                with run.timing(span.name, run.step), hidden(Visibility.OFF_RECORD, span=span):
                    query = await self._query([*chain.from_iterable(history), *sent[: last + 1]], own, run)
                    hits = await self.search(run, query)
            finally:
                span.end()
            await sources.add(hits, total(run.transcript.usages[counted:]))
        if numbers := sources.searches[0]:
            sent[last] = Message.user(sources.shown(numbers, sent[last].text), *sent[last].media)

    async def _query(self, conversation: list[Message], own: "Callable[[], ChatModel]", run: RunContext) -> str:
        said = [each for each in conversation if each.role in ("user", "assistant") and each.text]
        asked = without_sources(said[-1].text, run)
        if self.rewriter is False or len(said) < 2:
            return asked
        model = own() if self.rewriter is True else self.rewriter
        text = "\n".join(f"{each.role}: {without_sources(each.text, run)}" for each in said[-_MESSAGES_FOR_REWRITE:])
        result = await model.acall(text, system=prompts.REWRITE, tool_choice=None)
        return (result.finish_reason == "stop" and result.text.strip()) or asked
