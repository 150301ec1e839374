"""Retrievers made of retrievers: several as one, and one as a tool."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from aiservice.chat.model import ChatModel, resolve_model
from aiservice.chat.retrieval import Search, Sources
from aiservice.core.documents import Hit
from aiservice.core.errors import DefinitionError
from aiservice.core.messages import Message
from aiservice.core.model import Request
from aiservice.rag import prompts
from aiservice.rag.ranking import Rerank, check_k, fused, reranked, reranker_of
from aiservice.runtime.call import Call
from aiservice.runtime.callables import wrapping
from aiservice.runtime.context import RunContext, current_frame, this_run
from aiservice.runtime.execute import execute
from aiservice.runtime.frames import Visibility, hidden
from aiservice.runtime.interceptors import Proceed
from aiservice.runtime.sync.threads import settle
from aiservice.tools.bound import BoundTool
from aiservice.tools.declare import DeclaredToolset, Offer

_MORE = 3
_NOTHING = "Nothing was found. Try other words."
_FOUND = "Found the sources {numbers}. They are shown only in the turn that searched for them."


def fuse(
    *retrievers: Callable[..., Any],
    k: int = 4,
    reranker: Rerank | str | None = None,
    expand_query: ChatModel | str | None = None,
) -> Callable[[str], Awaitable[list[Hit]]]:
    """An async retriever that asks all of these. With the model `expand_query`, it also asks in other words."""
    check_k(k)
    if not retrievers:
        raise DefinitionError("fuse() needs at least one retriever.")
    searches, rerank = [Search(each, "fuse()") for each in retrievers], reranker_of(reranker)
    model = None if expand_query is None else resolve_model(expand_query, "fuse(): expand_query=")

    async def queries(query: str) -> list[str]:
        if not model:
            return [query]
        with hidden(Visibility.OFF_RECORD):
            more = await model.acall(query, system=prompts.MORE_QUERIES.format(count=_MORE), output=list[str])
        return [*dict.fromkeys(filter(str.strip, [query, *more.value[:_MORE]]))]

    async def search(query: str) -> list[Hit]:
        """Search the documents."""

        async def ask_all(run: RunContext) -> list[list[Hit]]:
            asked = product(await queries(query), searches)
            await settle(tasks := [asyncio.create_task(retriever(run, words)) for words, retriever in asked])
            if errors := [error for task in tasks if (error := task.exception())]:
                raise errors[0]
            return [task.result() for task in tasks]

        around, _ = current_frame()
        found = await execute(Call("fuse", ask_all), caller=around.caller if around else None)
        hits = [Hit(*each) for each in fused([hit.document for hit in hits] for hits in found.value)]
        return (await reranked(rerank, query, hits))[:k]

    return wrapping(
        search,
        retrievers,
        k,
        reranker,
        *filter(None, [model]),
        needs={name for each in searches for name in each.needs},
    )


class SearchTool(DeclaredToolset):
    """A retriever for `tools=`: the model decides when to search, and for what. Its hits are sources too."""

    def __init__(
        self,
        retriever: Callable[..., Any],
        name: str = "search",
        description: str = "Search the documents.",
        *,
        approval: bool | Callable[..., Any] = False,
    ) -> None:
        self._search = Search(retriever, f"SearchTool {name}")
        self._tool = BoundTool(self._find, {"name": name, "description": description, "idempotent": True})
        self._tool = self._tool.with_approval(approval)
        self.trusted_names = {*self._search.needs, *self._tool.needs}

    def declaration(self) -> object:
        """Its tool and its retriever. A bulk job is known by these."""
        return [self._tool, self._search.function]

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        run = this_run()
        Sources.of(run)  # After a resume, a search that had finished is not run, but its hits still count.
        if _SHOWING not in run.interceptors:
            run.interceptors.insert(0, _SHOWING)
        return Offer([self._tool])

    async def _find(self, query: str) -> str:
        run = this_run()
        with hidden():
            hits = await self._search(run, query)
        return _FOUND.format(numbers=await Sources.of(run).add(hits)) if hits else _NOTHING


class _Showing:
    """Memory keeps a tool's result. So that only names the sources, and each request has their text put in."""

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        run = this_run()
        sources, this_turn = Sources.of(run), {id(message) for message in run.transcript.messages}
        found = {_FOUND.format(numbers=numbers): numbers for numbers in sources.searches}
        messages = [
            Message.tool(each.tool_call_id, sources.shown(found[each.text]))
            if each.tool_call_id and id(each) in this_turn and each.text in found
            else each
            for each in request.messages
        ]
        return await proceed(replace(request, messages=messages))


_SHOWING = _Showing()
