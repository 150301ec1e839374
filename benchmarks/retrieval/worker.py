"""One measurement, in a process of its own. It prints JSON. Times are CPU seconds.

The texts are made up, with word frequencies that follow Zipf's law. Their vectors are made up too, so that a
model's time hides nobody's. Like a model's, they lie in clusters and vary most in a few directions.
"""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from zlib import crc32

import numpy as np

from benchmarks.worker import _peak_mb

WIDTH, PER_FILE = 384, 100
WORDS = np.array([f"w{number}" for number in range(50_000)])
SHARES = np.cumsum(1 / np.arange(1, len(WORDS) + 1))
_chance = np.random.default_rng(0)
AXES = (_chance.standard_normal((WIDTH, WIDTH)) / np.arange(3, WIDTH + 3)[:, None] ** 0.7).astype(np.float32)
TOPICS = _chance.standard_normal((500, WIDTH), np.float32)
WARM_UP, TIMES = 100, 50


def texts(count: int, words: int = 130, seed: int = 0) -> Iterator[str]:
    chance = np.random.default_rng(seed)
    for _ in range(count):
        yield " ".join(WORDS[np.searchsorted(SHARES, chance.random(words) * SHARES[-1])]) + "."


def vector(text: str) -> list[float]:
    chance = np.random.default_rng(crc32(text.encode()))
    made = (TOPICS[chance.integers(len(TOPICS))] + chance.standard_normal(WIDTH, np.float32)) @ AXES
    return (made / np.linalg.norm(made)).tolist()


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def searching(search: Callable[[str], list], times: int = TIMES, warm_up: int = WARM_UP) -> float:
    """No query is asked twice."""

    def four(query: str) -> None:
        assert len(search(query)) == 4

    return median([timed(partial(four, next(QUERIES))) for _ in range(warm_up + times)][warm_up:])


QUERIES = texts(10**6, 8, seed=1)


class Random:
    name, count = "local", 0  # Under that name, the real model can search what it has built.

    async def embed(self, texts: list[str], query: bool) -> list[list[float]]:
        self.count += len(texts)
        return [vector(text) for text in texts]


def ingest(chunks: int, url: str, folder: str) -> dict:
    from aiservice import EmbeddingModel
    from aiservice.rag import Repository

    paragraphs, embedder = texts(chunks), Random()
    for number in range(chunks // PER_FILE):
        Path(folder, f"{number}.txt").write_text("\n\n".join(next(paragraphs) for _ in range(PER_FILE)))
    work = partial(Repository(url, EmbeddingModel(embedder, window=1024)).ingest, folder)
    first, embedded = timed(work), embedder.count
    return {"ingest": first, "embedded": embedded, "again": timed(work), "embedded again": embedder.count - embedded}


def ours(chunks: int, url: str, model: str) -> dict:
    from aiservice import EmbeddingModel
    from aiservice.rag import Document, Repository

    repository = Repository(url, "local" if model == "local" else EmbeddingModel(Random()))
    loop, narrow, wide = asyncio.new_event_loop(), {"source": "0.txt"}, {"source": {"$ne": "0.txt"}}
    figures = {
        "first search": searching(repository.search, 1, 0),
        "next ten": searching(repository.search, 10, 0),
        "search": searching(repository.search),
        "async": searching(lambda query: loop.run_until_complete(repository.asearch(query)), warm_up=0),
        "one file": searching(partial(repository.search, where=narrow), warm_up=0),
        "all but one file": searching(partial(repository.search, where=wide), warm_up=0),
    }
    repository.save([Document("One more.", "more")])
    return figures | {"after a save": searching(repository.search, 1, 0)}


def lancedb(chunks: int, folder: str) -> dict:
    import lancedb
    from lancedb.index import FTS, IvfPq

    rows = [{"text": text, "vector": np.array(vector(text), np.float32)} for text in texts(chunks)]
    table = lancedb.connect(folder).create_table("chunks", rows)
    table.create_index("text", config=FTS())

    def search(query: str) -> list:
        return table.search(query_type="hybrid").vector(vector(query)).text(query).limit(4).to_list()

    exact = searching(search)
    table.create_index("vector", config=IvfPq())
    return {"search": exact, "with its approximate index": searching(search)}


def chroma(chunks: int, folder: str) -> dict:
    import chromadb

    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    collection, made = client.create_collection("chunks", embedding_function=None), list(texts(chunks))
    for start in range(0, chunks, 5000):
        batch = made[start : start + 5000]
        collection.add([str(start + each) for each in range(len(batch))], [*map(vector, batch)], documents=batch)
    return {"vectors alone": searching(lambda query: collection.query([vector(query)], n_results=4)["ids"][0])}


if __name__ == "__main__":
    task, size, *rest = sys.argv[1:]
    measured = {each.__name__: each for each in (ingest, ours, lancedb, chroma)}[task](int(size), *rest)
    print(json.dumps(measured | {"peak MB": round(_peak_mb() * 2**20 / 1e6)}))
