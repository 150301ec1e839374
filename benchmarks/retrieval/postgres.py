"""How long a search of a large repository in PostgreSQL takes, and how much it finds of what an exact scan finds.

    python -m benchmarks.retrieval.postgres [--chunks 200000]

Times are medians, by the clock and as the CPU time of client and server together. The exact scan is that of the same
documents in SQLite.
"""

import argparse
import time
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import psycopg

from aiservice import EmbeddingModel
from aiservice.rag import Document, Repository
from benchmarks import databases
from tests.servers import Postgres

from .worker import QUERIES, Random, texts, vector

FILTERS = {
    "no filter": None,
    "0.1% pass": {"thousandth": 7},
    "1% pass": {"hundredth": 7},
    "4% pass": {"hundredth": {"$in": [1, 2, 3, 4]}},
    "10% pass": {"tenth": 7},
    "half pass": {"hundredth": {"$lt": 50}},
    "99.9% pass": {"thousandth": {"$ne": 7}},
    "8% pass, with topics of their own": {"is_apart": True},
}


def fill(repository: Repository, chunks: int) -> None:
    def document(number: int, text: str) -> Document:
        shares = {"tenth": number % 10, "hundredth": number % 100, "thousandth": number % 1000}
        return Document(text, str(number), shares | {"is_apart": vector(text)[0] > 0.065})

    repository.save(document(*each) for each in enumerate(texts(chunks)))


def cpu_seconds(server: Postgres) -> float:
    """Of this process and all the server's, on Linux."""
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    return (
        time.process_time() + sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in children) / 1e9
    )


def compare(server: Postgres, large: Repository, exact: Repository, count: int) -> None:
    for name, where in FILTERS.items():
        walls, cpus, shares = [], [], []
        for query in islice(QUERIES, 2 * count):
            cpu, wall = cpu_seconds(server), time.perf_counter()
            found = {hit.document.id for hit in large.search(query, 10, where)}
            walls.append(1000 * (time.perf_counter() - wall))
            cpus.append(1000 * (cpu_seconds(server) - cpu))
            shares.append(fmean(hit.document.id in found for hit in exact.search(query, 10, where)))
        times = f"{median(walls[count:]):.0f} ms, {median(cpus[count:]):.0f} ms of CPU"
        print(f"{name}: {times}, finds {fmean(shares):.1%}", flush=True)


def opened(url: str) -> Repository:
    return Repository(url, EmbeddingModel(Random(), window=1024))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.retrieval.postgres")
    parser.add_argument("--chunks", type=int, default=200_000)
    parser.add_argument("--buffers", default="2GB", help="the server's shared_buffers")
    given, server = parser.parse_args(), Postgres().start()
    try:
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET shared_buffers = '{given.buffers}'")
        server.crash()
        with databases.fresh("sqlite") as file, opened(server.start().url) as large, opened(file) as exact:
            start = cpu_seconds(server)
            fill(large, given.chunks)
            print(f"{given.chunks:,} chunks saved in {cpu_seconds(server) - start:.0f} s of CPU", flush=True)
            fill(exact, given.chunks)
            with psycopg.connect(server.url, autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")  # As the server does by itself, within minutes.
                connection.execute("CHECKPOINT")
            compare(server, large, exact, 50)
    finally:
        server.remove()
