"""The examples' embeddings. They are kept in the service's store, so that each text is embedded once."""

import logging
from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from aiservice.chat.embeddings import EmbeddingModel
from aiservice.core.errors import StoreError
from aiservice.core.records import Record, RecordFormat
from aiservice.core.store import Store
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.values import digest

_BATCH = 100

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


async def kept_vectors(model: EmbeddingModel, texts: list[str], store: Store, key: str) -> Any:
    hashes = [digest([model.name, model.dimensions, text]) for text in texts]
    known: dict[str, str] = {}
    try:
        for record in await store.read(key):
            known |= _VECTORS.decode(record)["vectors"]
    except StoreError as error:
        _log.warning("The examples are embedded anew, as their vectors could not be read: %s", error)
    missing = [*{hash: text for hash, text in zip(hashes, texts, strict=True) if hash not in known}.items()]
    for start in range(0, len(missing), _BATCH):
        batch = dict(missing[start : start + _BATCH])
        rows = await embedded(model, [*batch.values()])
        new = {hash: b64encode(row.astype("<f4").tobytes()).decode() for hash, row in zip(batch, rows, strict=True)}
        known |= new
        try:
            async with holding(store, key, "the examples' embeddings") as lease:
                await store.append(key, [_VECTORS.encode({"vectors": new})], lease)
        except StoreError as error:
            _log.warning("The examples' vectors could not be stored: %s", error)
    return np.array([np.frombuffer(b64decode(known[hash]), "<f4") for hash in hashes])
