"""`Repository`: documents that can be searched by keywords and by meaning."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import partial
from itertools import accumulate, islice, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired, Self, TypeAlias, TypedDict, Unpack

from aiservice.chat.embeddings import EmbeddingModel, embedding_model
from aiservice.chat.retrieval import ASYNC_SEARCHES
from aiservice.core.documents import Document, Hit
from aiservice.core.errors import DefinitionError, ProviderError, require_extra
from aiservice.core.ids import Scope, outer_scope, scope_name
from aiservice.core.jsontext import JsonObject
from aiservice.core.model import check_keywords
from aiservice.core.records import Record, RecordFormat
from aiservice.rag.database import Database
from aiservice.rag.filters import Condition, Group, Has, Where, as_json, condition_of, facets_of, hashed
from aiservice.rag.index import Ranking, StoredDocument, VectorIndex, document_of
from aiservice.rag.ingestion import BATCH, Ingestion, IngestReport
from aiservice.rag.loaders import Loading, LoadKeywords
from aiservice.rag.ranking import Rerank, check_k, fused, reranked, reranker_of
from aiservice.rag.splitting import Splitter, Splitting, cut
from aiservice.rag.words import length_of, query_terms, terms_of
from aiservice.runtime.call import OPTIONS
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.sync.threads import to_thread

_PIECE = re.compile(r"(?s)(.*#[0-9a-f]{12}-)(\d{6,})")
_CANDIDATES, _RERANKED, _LONGEST_QUERY = 100, 30, 10_000


Holding: TypeAlias = Literal["documents", "documents by scope", "turns"]


class _Header(Record):
    embeddings: str
    width: int
    holds: NotRequired[Holding]


_HEADER = RecordFormat(_Header, "a repository", 2, written_as=1)


class IngestKeywords(LoadKeywords, total=False):
    metadata: Mapping[str, Any]
    """Added to each piece's, for `where=`."""
    name: str | None
    """What the folder is known by, in place of its absolute path."""
    chunk_size: int
    """The most characters in a piece. The embedding model's window may allow fewer."""
    splitter: Splitter | None
    """Your own, from a section's text to its pieces."""
    progress: bool | None
    """By default, a bar is shown on a terminal."""


class SearchKeywords(TypedDict, total=False):
    min_similarity: float | None
    """The least cosine between the query and a hit."""
    neighbours: int
    """How many of the pieces before and after each hit are returned with it."""


class Repository:
    """Without a URL it is in memory, and with `embeddings=None` it searches by keywords alone.

    In place of a URL it takes a function that opens a `VectorIndex` of your own.
    With `by_scope=True`, each scope has documents of its own, and a use that has no scope is refused.
    Repositories with different names are apart, in one database. Threads and event loops can share one.
    """

    def __init__(
        self,
        url: str | Callable[[], VectorIndex] | None = None,
        embeddings: EmbeddingModel | str | None = "local",
        *,
        reranker: Rerank | str | None = None,
        name: str = "knowledge",
        by_scope: bool = False,
    ) -> None:
        require_extra("rag", "A repository", "numpy", "Stemmer", "semantic_text_splitter", "tqdm")
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise DefinitionError(f"Repository: name= takes up to 40 of a-z, 0-9 and _, from a letter, not {name!r}.")
        if not isinstance(embeddings, EmbeddingModel | str | None):
            raise DefinitionError('Repository: embeddings= takes "local", "vendor:name", embedding_model(...) or None.')
        self._model = self._given = embedding_model(embeddings) if isinstance(embeddings, str) else embeddings
        self._reranker, self._database = reranker_of(reranker), Database(url, name)
        self._header: _Header | None = None
        self._holds: Holding = "documents by scope" if by_scope else "documents"
        self._scope: Scope | None = None
        try:
            self._adopt(self._database.now(lambda index: index.header()))
        except DefinitionError:
            self.close()
            raise

    def of_scope(self, scope: object) -> Self:
        """The part that is one scope's, whichever scope is in force where it is used."""
        if self._holds == "documents":
            raise DefinitionError(
                "of_scope() is for a divided repository. Make it with Repository(..., by_scope=True)."
            )
        return self._view(self._holds, scope_name(scope, "of_scope()"))

    def _view(self, holds: Holding, scope: Scope | None) -> Self:
        view = copy(self)
        view._holds, view._scope = holds, scope
        return view

    def _owner(self, outer: bool = False) -> list[str]:
        """The facet of the scope whose documents are meant, if it is divided, or of the served caller's around that."""
        if self._holds == "documents" or (self._holds == "turns" and self._scope is None):
            return []
        if (scope := self._scope) is None and not (scope := OPTIONS.get().scope):
            raise DefinitionError(
                f"{self._database.name} is divided by scope, and there is none here. "
                'Use repository.of_scope("acme"), or call it from a service that has a scope.'
            )
        return [hashed(None, outer_scope(scope), "outer") if outer else hashed(None, scope)]

    async def _all_of(self, scope: Scope) -> Condition:
        """With the scopes that a served caller of that name has opened within their own."""
        if await self._exists() and "holds" not in (self._header or ()):
            raise DefinitionError(
                f"{self._database.name} is not divided by scope, so none of it is one scope's. Use delete(where=...)."
            )
        return Has([hashed(None, scope), hashed(None, scope, "outer")])

    async def _export_scope(self, scope: Scope) -> list[JsonObject]:
        return [
            {
                "kind": "document",
                "service": "",
                "id": each.id,
                "records": [{"text": each.text, "metadata": each.metadata}],
            }
            for each in await self._documents(await self._all_of(scope))
        ]

    async def _erase_scope(self, scope: Scope) -> None:
        if await self._delete(await self._all_of(scope)):  # Qdrant also keeps the names of files that have no pieces.
            files = await self._database.run(lambda index: index.files(f"{hashed(None, scope)}|"))
            await self._database.run(lambda index: index.write([], dict.fromkeys(files, "")), writes=True)

    def _within(self, condition: Condition | None) -> Condition | None:
        return Group("all", [Has(owner), *filter(None, [condition])]) if (owner := self._owner()) else condition

    def __call__(self, query: str) -> list[Hit]:
        """Search the documents."""
        self._check_holding()
        return self.search(query)

    async def _retrieve(self, query: str) -> list[Hit]:
        if await self._exists():
            self._check_holding()  # As a retriever, it would show everyone's turns to each user.
        return await self.asearch(query)

    def search(
        self, query: str, k: int = 4, where: Where | None = None, **keywords: Unpack[SearchKeywords]
    ) -> list[Hit]:
        """The best `k` of the documents that pass `where`, best first.

        It fuses the best 100 by BM25 and the best 100 by cosine, by reciprocal rank. It reads the query's first 10,000
        characters, as words and never as syntax. Keywords ignore case, accents and English endings, and text without
        spaces, such as Chinese, is matched by characters and pairs. In `where`, None equals only a stored None.
        """
        return run_sync(lambda _: self.asearch(query, k, where, **keywords))

    async def asearch(
        self, query: str, k: int = 4, where: Where | None = None, **keywords: Unpack[SearchKeywords]
    ) -> list[Hit]:
        """`search`, for async code."""
        check_k(k)
        least, reach = self._checked_search(keywords)
        condition = self._within(condition_of(where))
        found = await self._rankings(query, condition, min(max(k, _CANDIDATES), 2**31)) if k else []
        ranking = fused([record for _, record in each] for each in found)
        if least is not None and found:
            near = {record for cosine, record in found[-1] if cosine >= least}
            ranking = [each for each in ranking if each[0] in near]
        hits = [
            Hit(document_of(record), score) for record, score in ranking[: max(k, _RERANKED * bool(self._reranker))]
        ]
        hits = (await reranked(self._reranker, query[:_LONGEST_QUERY], hits))[:k]
        return await self._with_neighbours(hits, reach, condition) if reach and hits else hits

    def _checked_search(self, keywords: SearchKeywords) -> tuple[float | None, int]:
        check_keywords(keywords, SearchKeywords.__optional_keys__, "search()")
        least, reach = keywords.get("min_similarity"), keywords.get("neighbours", 0)
        if least is not None and not (self._given and isinstance(least, int | float) and -1 <= least <= 1):
            raise DefinitionError("search(): min_similarity= takes a cosine from -1 to 1, and needs embeddings=.")
        if not (isinstance(reach, int) and 0 <= reach <= 100):
            raise DefinitionError(f"search(): neighbours= takes a number of pieces from 0 to 100, not {reach!r}.")
        return least, reach

    async def _rankings(self, query: str, condition: Condition | None, most: int) -> list[Ranking]:
        """By keywords and by meaning, each best first."""
        if not isinstance(query, str):
            raise DefinitionError(f"search() takes the query as text, not {type(query).__name__}.")
        if not (query.strip() and await self._exists()):
            return []
        query, vector = query[:_LONGEST_QUERY], None
        terms, parts = await to_thread(lambda: (query_terms(query), self._parts(query)))
        if parts:
            vector = _unit((await self._vectors(parts, query=True)).mean(axis=0))
            self._check_width(len(vector))
        if not (terms or parts):
            return []
        found = await self._database.run(lambda index: index.search(terms, vector, condition, most))
        return [sorted(each, key=lambda pair: (-pair[0], pair[1])) for each in found]

    async def _with_neighbours(self, hits: list[Hit], reach: int, condition: Condition | None) -> list[Hit]:
        def around(id: str) -> list[str]:
            if not (piece := _PIECE.fullmatch(id)):
                return [id]
            return [f"{piece[1]}{int(piece[2]) + step:06}" for step in range(-reach, reach + 1)]

        scores: dict[str, float] = {}
        for hit in hits:
            scores = scores | dict.fromkeys([id for id in around(hit.document.id) if id not in scores], hit.score)
        wanted = Group("all", [self._having(scores), *filter(None, [condition])])
        documents = {each.id: each for each in [*await self._documents(wanted), *(hit.document for hit in hits)]}
        return [Hit(documents[id], score) for id, score in scores.items() if id in documents]

    def _having(self, ids: Iterable[str]) -> Has:
        owner = self._owner()
        return Has([hashed(id, *owner) for id in ids])

    def save(self, documents: Iterable[Document]) -> list[str]:
        """Add documents, each whole, in place of any that have their ids. Returns the ids.

        A document without an id gets a hash of its content. One that is longer than the model's window is embedded in
        parts, and is found by its nearest part. Metadata is JSON, so dates, UUIDs and paths become text.
        """
        listed = _checked(documents)  # Here, as a generator may be bound to this thread.
        return run_sync(lambda _: self._save(listed))

    async def asave(self, documents: Iterable[Document]) -> list[str]:
        """`save`, for async code."""
        return await self._save(_checked(documents))

    async def _save(self, documents: list[Document]) -> list[str]:
        self._owner()
        last = iter({each.id: each for each in documents}.values())
        while batch := list(islice(last, BATCH)):
            await self._write([(each, None) for each in batch], {})
        return [each.id for each in documents]

    def delete(self, ids: Iterable[str] | str | None = None, *, where: Where | None = None) -> int:
        """Delete those that have one of the ids and pass the filter. Returns how many there were."""
        condition = self._chosen(ids, where)
        return run_sync(lambda _: self._delete(condition))

    async def adelete(self, ids: Iterable[str] | str | None = None, *, where: Where | None = None) -> int:
        """`delete`, for async code."""
        return await self._delete(self._chosen(ids, where))

    def _chosen(self, ids: Iterable[str] | str | None, where: Where | None) -> Condition:
        parts = [condition] if (condition := condition_of(where)) else []
        if ids is not None:
            listed = [ids] if isinstance(ids, str) else list(ids)
            if not all(isinstance(each, str) for each in listed):
                raise DefinitionError("delete() takes ids as texts. For a hit, pass hit.document.id.")
            parts.append(self._having(listed))
        if not parts:
            raise DefinitionError('delete() needs ids or a filter. To delete every document, pass where={"$and": []}.')
        return Group("all", [*parts, *filter(None, [self._within(None)])])

    async def _delete(self, condition: Condition) -> int:
        return await self._database.run(lambda index: index.delete(condition), True) if await self._exists() else 0

    def documents(self, where: Where | None = None) -> list[Document]:
        """All that pass the filter, in the order of their ids."""
        return run_sync(lambda _: self.adocuments(where))

    async def adocuments(self, where: Where | None = None) -> list[Document]:
        """`documents`, for async code."""
        return await self._documents(self._within(condition_of(where)))

    async def _documents(self, condition: Condition | None) -> list[Document]:
        records = await self._database.run(lambda index: index.records(condition)) if await self._exists() else []
        return sorted(map(document_of, records), key=lambda each: each.id)

    def ingest(self, folder: str | PathLike[str], **keywords: Unpack[IngestKeywords]) -> IngestReport:
        """Load, split and embed the files that have changed, and remove those that are gone. It also takes one file.

        A missing folder is an error, and deletes nothing. A piece that you `save` over no longer belongs to its file:
        `ingest` writes the file's own text back, but does not remove yours if the file is gone.
        """
        return run_sync(lambda _: self.aingest(folder, **keywords))

    async def aingest(self, folder: str | PathLike[str], **keywords: Unpack[IngestKeywords]) -> IngestReport:
        """`ingest`, for async code."""
        check_keywords(keywords, IngestKeywords.__optional_keys__, "ingest()")
        if folder == "":
            raise DefinitionError('ingest(): the path is empty. For the working directory, pass ".".')
        metadata = as_json(dict(keywords.get("metadata") or {}), "ingest(): metadata=")
        window = self._model.share_of_window if self._model else lambda _: 0
        splitting = Splitting(keywords.get("chunk_size", 1000), window, keywords.get("splitter"))
        loading = Loading(keywords, "ingest()")
        work = Ingestion(Path(folder).expanduser(), keywords.get("name"), metadata, loading, splitting)
        work.prefix = "".join(f"{owner}|" for owner in self._owner()) + work.prefix
        stored = await self._database.run(lambda index: index.files(work.prefix)) if await self._exists() else {}
        return await work.run(stored, self._write, keywords.get("progress"))

    def close(self) -> None:
        """Close its connections. If it is used again, it makes new ones."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def _write(self, documents: list[tuple[Document, str | None]], files: Mapping[str, str]) -> None:
        entry_of = partial(_entry, owner=self._owner(), outer=self._owner(outer=True), has_title=self._holds == "turns")
        entries, parts = await to_thread(
            lambda: ([entry_of(*each) for each in documents], [self._parts(each.text) for each, _ in documents])
        )
        texts, width, model = [text for each in parts for text in each], 0, self._model
        if self._model and (texts or not await self._exists()):
            vectors = await self._vectors(texts or ["width"])
            width = vectors.shape[1]
            for entry, (start, end) in zip(entries, pairwise([0, *accumulate(map(len, parts))]), strict=True):
                entry.vectors = vectors[start:end] if end > start else None
        if not self._header:
            made = _Header(embeddings=self._model.name if self._model else "", width=width)
            if self._holds != "documents":  # A release that knows no scopes would show all of them to everyone.
                made |= {"holds": self._holds, "version": 2}
            await self._database.run(lambda index: index.create(_HEADER.encode(made).decode(), width), writes=True)
            await self._exists()
        self._check_holding()
        if self._model is not model:  # Another process has made the repository meanwhile, without a task prefix.
            await self._write(documents, files)
            return
        if texts or (entries and not self._model):
            self._check_width(width)
        await self._database.run(lambda index: index.write(entries, files), writes=True)

    def _parts(self, text: str) -> list[str]:
        return cut(text, self._model.share_of_window) if self._model else []

    async def _vectors(self, texts: list[str], query: bool = False) -> Any:
        import numpy as np

        assert self._model
        batches = []
        for start in range(0, len(texts), BATCH):  # As lists of floats, they take eight times the room.
            vectors = await self._model.aembed(texts[start : start + BATCH], query=query)
            if len(vectors) != len(texts[start : start + BATCH]):
                raise ProviderError(f"{self._model.name} gave {len(vectors)} vectors, and not one for each text.")
            if len({*map(len, vectors)}) != 1 or not np.isfinite(batch := np.array(vectors, "<f4")).all():
                raise ProviderError(f"{self._model.name} gave vectors of different lengths, or not of numbers.")
            batches.append(_unit(batch))
        return np.concatenate(batches)

    async def _exists(self) -> bool:
        """It is made by the first write, which may be another process's."""
        if not self._header:
            self._adopt(await self._database.run(lambda index: index.header()))
        return bool(self._header)

    def _adopt(self, stored: str | None) -> None:
        header = _HEADER.decode(stored.encode()) if stored else None
        model = self._given._for_repository(header["embeddings"] if header else None) if self._given else None
        if header and model and (header["embeddings"] != model.name or model.dimensions not in (None, header["width"])):
            raise self._mismatch(header, model.dimensions)
        if header and "turns" not in (self._holds, header.get("holds")):
            self._check_holding(header)
        self._header, self._model = header, model

    def _check_holding(self, header: _Header | None = None) -> None:
        if (header := header or self._header) and (holds := header.get("holds", "documents")) != self._holds:
            raise DefinitionError(
                f"{self._database.name} holds {holds}, and cannot be used for {self._holds}. "
                "Pass the by_scope= that it was built with, or build another under a new name=. "
                "Recall needs a repository of its own."
            )

    def _check_width(self, width: int) -> None:
        if self._header and self._header["width"] != width:
            raise self._mismatch(self._header, width)

    def _mismatch(self, header: _Header, width: int | None) -> DefinitionError:
        def named(name: str, width: int | None) -> str:
            return f"embeddings={name or None!r}" + (f" ({width} dimensions)" if width else "")

        return DefinitionError(
            f"{self._database.name} was built with {named(header['embeddings'], header['width'])}, "
            f"not {named(self._model.name if self._model else '', width)}. "
            "Open it with the same model, or build another under a new name=."
        )


def _unit(vectors: Any) -> Any:
    return vectors / ((vectors * vectors).sum(axis=-1, keepdims=True) ** 0.5).clip(1e-12)


def _checked(documents: Iterable[Document]) -> list[Document]:
    """All of them before any is written, so that a mistake changes nothing."""
    checked = []
    for each in [documents] if isinstance(documents, Document) else documents:
        match each:
            case Document(str(text), str() | None as id, Mapping() as given):
                metadata = as_json(given, f"The metadata of the document {id or text[:30]!r}")
                checked.append(Document(text, id or hashed(text, sorted(metadata.items())), metadata))
            case _:
                raise DefinitionError(
                    f'save() takes [Document("text", id="text", metadata={{...}})], not {each!r:.80}.'
                )
    return checked


def _entry(document: Document, file: str | None, owner: list[str], outer: list[str], has_title: bool) -> StoredDocument:
    key, record = hashed(document.id, *owner), json.dumps([document.id, document.text, document.metadata])
    facets = list(dict.fromkeys([*((name, None) for name in (key, *owner, *outer)), *facets_of(document.metadata)]))
    terms = terms_of(f"{document.metadata['title']} {document.text}" if has_title else document.text)
    return StoredDocument(key, record, " ".join(terms), length_of(terms), facets, file)


ASYNC_SEARCHES[Repository] = Repository._retrieve
