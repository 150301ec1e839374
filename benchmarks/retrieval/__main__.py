import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack

from aiservice.rag import Repository
from benchmarks import databases, environments

from . import quality

PEERS = {"lancedb": ("lancedb", "numpy"), "chroma": ("chromadb",)}


def measure(label: str, python: object, *arguments: object) -> dict:
    command = [python, "-m", "benchmarks.retrieval.worker", *map(str, arguments)]
    figures = json.loads(subprocess.check_output(command, cwd=environments.ROOT))
    shown = (
        f"{name} {1000 * each:,.1f} ms" if isinstance(each, float) else f"{name} {each:,}"
        for name, each in figures.items()
    )
    print(f"  {label}: {', '.join(shown)}", flush=True)
    return figures


def speed(chunks: int, store: str, quick: bool) -> None:
    print(f"{chunks:,} chunks, {store}")
    with databases.fresh(store) as url, tempfile.TemporaryDirectory() as folder:
        built = measure("ingest", sys.executable, "ingest", chunks, url, folder)
        assert (built["embedded"], built["embedded again"]) == (chunks, 0)
        ours = measure("aiservice", sys.executable, "ours", chunks, url, "random")
        if quick:
            return
        measure("with the local model", sys.executable, "ours", chunks, url, "local")
    for name, requirements in PEERS.items():
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(name, environments._environment(f"retrieval-{name}", requirements), name, chunks, folder)
        if name == "lancedb":
            print(f"  aiservice takes {ours['search'] / figures['search']:.3f} of LanceDB's time")


def relevance() -> None:
    if not quality.collection():
        sys.exit("Set AISERVICE_TEST_DATA to the folder that holds cranfield/.")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        urls = {store: stack.enter_context(databases.fresh(store)) for store in ("sqlite", "postgres")}
        for store, url in (urls | {"qdrant": f"qdrant:///{folder}"}).items():
            with quality.fill(Repository(url)) as repository:
                print(f"{store}, hybrid: {quality.ndcg(repository):.4f}", flush=True)
            with Repository(url, None) as repository:
                print(f"{store}, keywords: {quality.ndcg(repository):.4f}", flush=True)
        with Repository(urls["sqlite"], reranker="local") as repository:
            print(f"sqlite, hybrid and reranked: {quality.ndcg(repository):.4f}")


parser = argparse.ArgumentParser(prog="python -m benchmarks.retrieval")
parser.add_argument("--quality", action="store_true", help="nDCG@10 on Cranfield, in place of speed")
parser.add_argument("--quick", action="store_true", help="2,000 chunks, without the peers or a model")
parser.add_argument("--chunks", type=int, nargs="+", default=[1000, 10_000, 100_000])
parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite", help="the server's CPU is not counted")
given = parser.parse_args()
if given.quality:
    relevance()
else:
    for size in [2000] if given.quick else given.chunks:
        speed(size, given.store, given.quick)
