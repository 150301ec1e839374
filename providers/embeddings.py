"""Embedding endpoints: each vendor's request and batch limits, and one reader for all their replies."""

import asyncio
import re
import struct
from base64 import b64decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from aiservice.core.embeddings import Counted, Embeddings, TextsGate
from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject
from aiservice.core.usage import Usage, total

from .dialect import Reported, Unreadable
from .endpoints import Endpoint, google_path, is_own_host
from .engines import Response
from .transport import Transport, read_json

_AT_ONCE = 4
_QUERY_PREFIX, _DOCUMENT_PREFIX = "task: search result | query: ", "title: none | text: "
"""Gemini's embedding models from the second on were trained to read their task from these words."""


@dataclass(frozen=True)
class _Form:
    path: str
    body: Callable[[list[str], bool], JsonObject]
    """Of a batch, and whether it is of queries. Fields that are None are left out."""
    most_texts: int
    most_tokens: int = 10**9
    for_one: "_Form | None" = None
    """If a single text goes to another path."""


def _form(endpoint: Endpoint, size: int | None, task_prefix: bool) -> _Form:
    """No vendor is allowed to shorten a text silently, where it can be told not to."""
    model, prefix = endpoint.model, endpoint.prefix

    def openai(path: str = "/embeddings", most: tuple[int, int] = (96, 100_000), **fields: object) -> _Form:
        return _Form(path, lambda texts, _: {"model": model, "input": texts, "dimensions": size, **fields}, *most)

    def cohere(texts: list[str], query: bool) -> JsonObject:
        kind = "search_query" if query else "search_document"
        return {
            "texts": texts,
            "input_type": kind,
            "embedding_types": ["float"],
            "output_dimension": size,
            "truncate": "NONE",
        }

    def task(query: bool) -> str | None:
        return None if task_prefix else "RETRIEVAL_QUERY" if query else "RETRIEVAL_DOCUMENT"

    def vertex_gemini(text: str, query: bool) -> JsonObject:
        config = {"taskType": task(query), "outputDimensionality": size, "autoTruncate": False}
        return {"content": {"parts": [{"text": text}]}, "embedContentConfig": config}

    invoke = f"/model/{quote(model, safe='')}/invoke"
    match prefix:
        case "openai" | "openai-chat" | "openai-responses" if is_own_host(endpoint.vendor, endpoint.url):
            return openai(most=(2048, 300_000), encoding_format="base64")
        case "openai" | "openai-chat" | "openai-responses" | "azure" | "openrouter" | "together":
            return openai()
        case "dashscope":
            return openai(most=(10, 10**9))
        case "zai":
            return openai(most=(64, 10**9))
        case "mistral":
            return openai(most=(128, 16_000), dimensions=None, output_dimension=size)
        case "perplexity":
            has_version = urlsplit(endpoint.url).path.rstrip("/").endswith("/v1")
            return openai("/embeddings" if has_version else "/v1/embeddings", (512, 120_000))
        case "ollama":
            return openai("/api/embed", truncate=False)
        case "voyage":
            return _Form(
                "/embeddings",
                lambda texts, query: {
                    "model": model,
                    "input": texts,
                    "input_type": "query" if query else "document",
                    "output_dimension": size,
                    "truncation": False,
                    "encoding_format": "base64",
                },
                128,
                120_000,
            )
        case "cohere":
            return _Form("/v2/embed", lambda texts, query: {"model": model, **cohere(texts, query)}, 96)
        case "gemini":
            name = f"models/{model.removeprefix('models/')}"
            return _Form(
                google_path(endpoint, "batchEmbedContents"),
                lambda texts, query: {
                    "requests": [
                        {
                            "model": name,
                            "content": {"parts": [{"text": text}]},
                            "taskType": task(query),
                            "outputDimensionality": size,
                        }
                        for text in texts
                    ]
                },
                100,
            )
        case "vertex" if "gemini" in model:
            # Its limits are not known. These are the lower of the Gemini API's and of Vertex AI's for older models.
            return _Form(
                google_path(endpoint, "batchEmbedContents"),
                lambda texts, query: {"requests": [vertex_gemini(text, query) for text in texts]},
                100,
                20_000,
                _Form(google_path(endpoint, "embedContent"), lambda texts, query: vertex_gemini(texts[0], query), 1),
            )
        case "vertex":
            return _Form(
                google_path(endpoint, "predict"),
                lambda texts, query: {
                    "instances": [{"content": text, "task_type": task(query)} for text in texts],
                    "parameters": {"autoTruncate": False, "outputDimensionality": size},
                },
                250,
                20_000,
            )
        case "bedrock" if "cohere" in model:
            return _Form(invoke, cohere, 96)
        case "bedrock" if "nova" in model:
            return _Form(
                invoke,
                lambda texts, query: {
                    "taskType": "SINGLE_EMBEDDING",
                    "singleEmbeddingParams": {
                        "embeddingPurpose": "GENERIC_RETRIEVAL" if query else "GENERIC_INDEX",
                        "embeddingDimension": size,
                        "text": {"value": texts[0], "truncationMode": "NONE"},
                    },
                },
                1,
            )
        case "bedrock":
            return _Form(invoke, lambda texts, _: {"inputText": texts[0], "dimensions": size}, 1)
    raise DefinitionError(
        f"{prefix} has no embedding endpoint that aiservice knows. If it has one like OpenAI's, use "
        'embedding_model("openai:<name>", base_url=..., api_key=...).'
    )


class RemoteEmbedder:
    def __init__(self, transport: Transport, gate: TextsGate, dimensions: int | None, task_prefix: bool) -> None:
        endpoint = transport.endpoint
        self.takes_task_prefix = bool(re.match(r"(gemini|vertex):(models/)?gemini-embedding-[2-9]", endpoint.name))
        if task_prefix and not self.takes_task_prefix:
            raise DefinitionError(f"{endpoint.name} takes no task_prefix=, which is for gemini-embedding-2.")
        # A repository knows its vectors by this name, and must not mix those with a prefix and those without.
        self.name = f"{endpoint.name} with task_prefix" if task_prefix else endpoint.name
        self._transport, self._form = transport, _form(endpoint, dimensions, task_prefix)
        self._dimensions, self._task_prefix, self._gate = dimensions, task_prefix, gate

    async def embed(self, texts: list[str], query: bool) -> Embeddings:
        if self._task_prefix:
            texts = [(_QUERY_PREFIX if query else _DOCUMENT_PREFIX) + text for text in texts]
        waiting, done = enumerate(self._batches(texts)), {}

        async def work() -> None:
            for number, batch in waiting:
                done[number] = await self._embed_batch(batch, query)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(_AT_ONCE, len(texts))):
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        embeddings = Embeddings(vector for number in sorted(done) for vector in done[number][0])
        embeddings.usage = total([usage for _, usage in done.values()])
        return embeddings

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        tokens = 0
        for text in texts:
            at_most = len(text.encode(errors="replace"))  # No token is shorter than a byte.
            if batch and (len(batch) == self._form.most_texts or tokens + at_most > self._form.most_tokens):
                yield batch
                batch, tokens = [], 0
            batch.append(text)
            tokens += at_most
        if batch:
            yield batch

    async def _embed_batch(self, texts: list[str], query: bool) -> tuple[list[list[float]], Usage]:
        counted = Counted()

        async def read(response: Response) -> list[list[float]]:
            body = await read_json(response)
            try:
                vectors = [self._vector(each) for each in _vectors(body)]
            except (LookupError, TypeError, ValueError, struct.error):
                raise Reported(body) from None
            if len(vectors) != len(texts):
                raise Unreadable(f"sent {len(vectors)} vectors for {len(texts)} texts.")
            counted.tokens = billed_tokens(body) or int(response.headers.get("x-amzn-bedrock-input-token-count", 0))
            return vectors

        form = self._form.for_one if self._form.for_one and len(texts) == 1 else self._form
        body, gate = _without_none(form.body(texts, query)), partial(self._gate, texts, counted)
        return await self._transport.ask(form.path, body, read, gate), counted.usage

    def _vector(self, sent: str | list[float]) -> list[float]:
        if not isinstance(sent, str):
            return list(map(float, sent))
        data = b64decode(sent)
        if len(data) == self._dimensions or self.name.startswith("perplexity:") or ":pplx" in self.name:
            return list(map(float, memoryview(data).cast("b")))
        return list(struct.unpack(f"<{len(data) // 4}f", data))


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value


def _vectors(body: Any) -> list[Any]:
    match body:
        case {"data": list(items)}:
            return [item["embedding"] for item in sorted(items, key=lambda item: item.get("index") or 0)]
        case {"embeddings": {"float": list(vectors)}}:
            return vectors
        case {"embeddings": list(items)}:
            return [item.get("values") or item["embedding"] if isinstance(item, dict) else item for item in items]
        case {"predictions": list(items)}:
            return [item["embeddings"]["values"] for item in items]
    return [body["embedding"]["values"] if isinstance(body["embedding"], dict) else body["embedding"]]


def billed_tokens(body: Any) -> int:
    match body:
        case (
            {"usage": {"prompt_tokens": int(count)}}
            | {"usage": {"total_tokens": int(count)}}
            | {"usageMetadata": {"promptTokenCount": int(count)}}
            | {"meta": {"billed_units": {"input_tokens": int(count)}}}
            | {"prompt_eval_count": int(count)}
            | {"inputTextTokenCount": int(count)}
        ):
            return count
        case {"predictions": list(items)}:
            return int(sum(item["embeddings"].get("statistics", {}).get("token_count", 0) for item in items))
    return 0
