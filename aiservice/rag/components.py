"""`@EmbeddingModel` and `@Repository`, for flows in YAML."""

import logging
from collections.abc import Callable
from typing import Any

from aiservice.chat import embeddings as models
from aiservice.chat.retrieval import Search, Sources, without_sources
from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import as_text
from aiservice.flow.yaml.components import Context
from aiservice.flow.yaml.expressions import expression
from aiservice.rag.ranking import check_k
from aiservice.rag.repository import Repository
from aiservice.registry import Registry
from aiservice.runtime.callables import wrapping
from aiservice.runtime.context import this_run
from aiservice.runtime.frames import Visibility, hidden

_log = logging.getLogger("aiservice")


def embedding_model(
    registry: Registry, where: str, /, model: str = "local", dimensions: int | None = None
) -> Callable[..., Any]:
    embedder = models.embedding_model(model, dimensions=dimensions)

    async def embed(message: str | list[str]) -> Any:
        return (await embedder.aembed([message]))[0] if isinstance(message, str) else [*await embedder.aembed(message)]

    return embed


def repository(
    registry: Registry,
    place: str,
    /,
    retriever: str | None = None,
    url: str | None = None,
    embeddings: str | None = "local",
    documentSources: list[str] | None = None,
    k: int | None = None,
    where: dict[str, str] | None = None,
) -> Callable[..., Any]:
    """Puts the sources before the message, for a `@ChatModel`. `where` has an expression for each key to equal."""
    if (retriever is None) == (url is None and documentSources is None) or (retriever and where):
        raise DefinitionError("Repository takes a registered retriever, or else a url or documentSources, with where.")
    check_k(k or 0)
    source = registry.get("retriever", retriever) if retriever else Repository(url, embeddings)
    search, unread = Search(source, place), [*(documentSources or ())]
    wanted = {key: expression(each, place) for key, each in (where or {}).items()}

    async def retrieve(context: Context, message: Any) -> str:
        query = without_sources(text := as_text(message), run := this_run())
        for folder in unread[:]:
            if (report := await source.aingest(folder)).failed:
                _log.warning("%s: not all of %s could be read.\n%s", place, folder, report)
        unread.clear()
        with hidden(Visibility.OFF_RECORD):
            if type(source) is Repository:  # A subclass may add a filter of its own.
                equal = {key: {"$eq": each(context)} for key, each in wanted.items()}
                hits = await source.asearch(query, 4 if k is None else k, equal)
            else:
                hits = (await search(run, query))[:k]
        numbers = await (sources := Sources.of(run)).add(hits)
        return sources.shown(numbers, text) if numbers else text

    return wrapping(retrieve, source, needs=search.needs)
