"""The examples' embeddings. They are kept in the service's store, so that each text is embedded once.

Each set of examples has one log, in the scope of the call that embedded it. So erasing a tenant erases those of its
own examples, and costs a service that all tenants share no more than embedding its examples again.
"""

import logging
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from aiservice.chat.embeddings import EmbeddingModel
from aiservice.core.errors import StoreError
from aiservice.core.records import Record, RecordFormat
from aiservice.core.store import Store, parent_of, store_key
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.values import digest

_BATCH = 100
_KEPT_SECONDS = 30 * 24 * 3600
"""A method's new set of examples takes the place of any that is older than this."""

_log = logging.getLogger("aiservice")


class _VectorsRecord(Record):
    vectors: dict[str, str]
    """In base64, by the hash of the model's name and the text."""


_VECTORS = RecordFormat(_VectorsRecord, "the examples' embeddings")


def within_window(model: EmbeddingModel, text: str) -> str:
    """As much of the text's start as the model reads."""
    while (share := model.share_of_window(text)) > 1:
        text = text[: int(0.95 * len(text) / share)]
    return text if text.strip() else "(empty)"


async def embedded(model: EmbeddingModel, texts: list[str]) -> Any:
    """Rows of length 1."""
    vectors = np.array(await model.aembed(texts), np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def nearest_first(vectors: Any, vector: Any) -> Any:
    return np.argsort(-np.einsum("ij,j->i", vectors, vector), kind="stable")


async def kept_vectors(model: EmbeddingModel, texts: list[str], store: Store, method_key: str) -> Any:
    """`method_key` is that of the method in the scope of the call that needs them."""
    hashes = [digest([model.name, model.dimensions, text]) for text in texts]
    wanted, key = dict(zip(hashes, texts, strict=True)), method_key + store_key(digest(set(hashes)))
    kept: dict[str, str] = {}
    try:
        kept = await _read(store, key) or await _of_another_scope(store, key, wanted)
        kept = kept or await _taken_over(store, key, wanted)
    except StoreError as error:
        _log.warning("The examples are embedded anew, as their vectors could not be read: %s", error)
    for batch in _batches(each for each in wanted.items() if each[0] not in kept):
        rows = await embedded(model, [*batch.values()])
        new = {hash: b64encode(row.astype("<f4").tobytes()).decode() for hash, row in zip(batch, rows, strict=True)}
        kept |= new
        await _write(store, key, new)
    return np.array([np.frombuffer(b64decode(kept[hash]), "<f4") for hash in hashes])


async def _of_another_scope(store: Store, key: str, wanted: Collection[str]) -> dict[str, str]:
    """Those of the very same examples, so that tenants who share a service do not each pay for them."""
    for other in await _in_all_scopes(store, key):
        if len(kept := await _read(store, other)) == len(wanted):
            return kept
    return {}


async def _taken_over(store: Store, key: str, wanted: Collection[str]) -> dict[str, str]:
    """Move what is still needed out of the scope's earlier sets. One with little in common may still be in use."""
    kept: dict[str, str] = {}
    outdated = {*await _in_all_scopes(store, parent_of(key), _KEPT_SECONDS)}
    for other in await store.keys(parent_of(key)):
        vectors = await _read(store, other)
        kept |= (shared := {hash: vector for hash, vector in vectors.items() if hash in wanted})
        if 2 * len(shared) > min(len(vectors), len(wanted)):
            outdated.add(other)
    for batch in _batches(kept.items()):
        await _write(store, key, batch)
    for other in outdated - {key}:
        await _write(store, other, None)
    return kept


async def _in_all_scopes(store: Store, prefix: str, idle_seconds: float = 0) -> list[str]:
    kind, _, rest = prefix.split("/", 2)
    return [key for key in await store.keys(store_key(kind), idle_seconds) if key.split("/", 2)[2].startswith(rest)]


def _batches(pairs: Iterable[tuple[str, str]]) -> Iterator[dict[str, str]]:
    left = iter([*pairs])
    return iter(lambda: dict(islice(left, _BATCH)), {})


async def _read(store: Store, key: str) -> dict[str, str]:
    records = await store.read(key)
    try:
        return {hash: vector for record in records for hash, vector in _VECTORS.decode(record)["vectors"].items()}
    except StoreError:
        await _write(store, key, None)  # Or every later process would embed them too.
        raise


async def _write(store: Store, key: str, vectors: dict[str, str] | None) -> None:
    """With None, the log is deleted."""
    try:
        async with holding(store, key, "the examples' embeddings") as lease:
            if vectors is None:
                await store.delete(key, lease)
            else:
                await store.append(key, [_VECTORS.encode({"vectors": vectors})], lease)
    except StoreError as error:
        _log.warning("The examples' vectors could not be stored: %s", error)
