"""Jobs that are killed, and workers on a real Temporal server. Each prints what it saw as JSON.

    python -m tests.bulk.scenarios interrupted|outages|speedup|capacity [ITEMS]

AISERVICE_TEST_SERVERS names the folder of `temporal` and PostgreSQL's programs.
"""

import csv
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from bisect import bisect_right
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.loopback import Loopback, http
from tests.servers import Postgres, Server

ROOT = Path(__file__).parents[2]
TOKENS = 100
COMMAND = (
    "import os, aiservice.cli as c, aiservice as a; a.ceilings.lease_seconds = float(os.environ['LEASE']); c.main()"
)


class Temporal(Server):
    program, module = "temporal", "temporalio"
    crash_signal = signal.SIGKILL

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def launch(self):
        options = f"--headless --ip 127.0.0.1 --port {self.port} --db-filename temporal.db --env-file none.yaml"
        return self.run("temporal", "server", "start-dev", *options.split())

    def probe(self):
        options = f"--address {self.address} --env-file none.yaml --disable-config-file --command-timeout 5s"
        return self.run("temporal", "operator", "namespace", "describe", "-n", "default", *options.split())


class Provider(Loopback):
    """Echoes, after a call of the tool if there is one. Its replies are made up."""

    def __init__(self, latency=0.0):
        super().__init__(self._reply)
        self.latency, self.asked, self.times = latency, [], []

    def handle_error(self, request, client_address):
        pass  # Half a request, from a process that was killed.

    def _reply(self, request):
        last = request["messages"][-1]
        text = last["content"] if isinstance(last["content"], str) else last["content"][0]["type"]
        self.asked.append((request["messages"][0]["content"], last["role"]) if request.get("tools") else text)
        self.times.append(time.monotonic())
        time.sleep(self.latency)
        message = {"content": f"re: {text}"}
        if text.startswith("status "):
            return http({"error": {"message": "No."}}, int(text.split()[1]))
        if "response_format" in request:
            message = {"content": json.dumps({"said": text, "letters": len(text), "tags": ["a"]})}
        elif request.get("tools") and last["role"] == "user":
            function = {"name": "book", "arguments": json.dumps({"text": text})}
            message = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        usage = {"prompt_tokens": TOKENS - 10, "completion_tokens": 10}
        return http({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})


class Site(ExitStack):
    """A folder, a provider, and the commands that have been started on them."""

    def __init__(self, latency=0.0, **variables):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.provider, self.ledger = self.enter_context(Provider(latency)), self.folder / "ledger"
        self.variables = {"MOCK": self.provider.url, "LEDGER": str(self.ledger), "LEASE": "15", **variables}
        self.ledger.touch()

    def start(self, *arguments, **variables):
        log = self.folder / f"{time.monotonic_ns()}.log"
        command, environment = [sys.executable, "-c", COMMAND, *map(str, arguments)], os.environ | self.variables
        with log.open("w") as file:
            process = self.enter_context(
                subprocess.Popen(command, cwd=ROOT, env=environment | variables, stdout=file, stderr=file)
            )
        process.said = log.read_text
        self.callback(process.kill)
        return process

    def worker(self, *arguments, **variables):
        process = self.start("worker", *arguments, **variables)
        wait_until(lambda: "Working on" in process.said(), process)
        return process

    def job(self, method, items, *options):
        """Every tenth input repeats the one before it."""
        self.texts = [f"item {number - (number % 10 == 9)}" for number in range(items)]
        (self.folder / "in.csv").write_text("\n".join(["text", *self.texts]))
        files = self.folder / "in.csv", "-o", self.folder / "out.csv"
        return self.start("map", f"tests.bulk.jobs:desk.{method}", *files, *options)

    def output(self):
        with (self.folder / "out.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert [row["text"] for row in rows] == self.texts
        assert not any(row["error"] for row in rows if "outcome is unknown" not in row["error"])
        return rows

    def tools(self):
        """Checks that none ran twice. Returns how many were cut off, so that the model was told of that."""
        ran, rows = Counter(self.ledger.read_text().splitlines()), self.output()
        finished = [row["text"] for row in rows if row["result"] == f"re: {row['text']}"]
        assert Counter(finished) <= ran <= Counter(self.texts)
        assert len(finished) + sum("outcome is unknown" in row["error"] for row in rows) == len(rows)
        return len(rows) - len(finished)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.said()
        time.sleep(0.002)


@contextmanager
def running(kind):
    server = kind().start()
    try:
        yield server
    finally:
        server.remove()


def interrupted(items=2000, stops=20, concurrency=8):
    """Stopped by turns with Ctrl-C and SIGKILL: mostly after some number of requests, sometimes after some time."""
    chance = random.Random(items)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it, and so would ours.
    with Site(latency=0.01, LEASE="2") as site:
        asked = site.provider.asked
        for number in range(stops):
            job = site.job("order", items, "--concurrency", concurrency)
            if number % 5 == 4:
                time.sleep(chance.uniform(0, 1.5))
            else:
                enough = len(asked) + chance.randint(1, 2 * items // (stops + 1))
                wait_until(lambda: len(asked) >= enough, job)  # noqa: B023
            job.send_signal(signal.SIGKILL if number % 2 else signal.SIGINT)
            job.wait()
            assert not [each.name for each in site.folder.iterdir() if each.suffix == ".tmp" or each.name == "out.csv"]
        job = site.job("order", items, "--concurrency", concurrency)
        assert job.wait() == 0 or "outcome is unknown" in job.said(), job.said()
        repaid = len(asked) - 2 * items
        assert 0 <= repaid <= stops * concurrency
        return {"items": items, "stops": stops, "calls paid again": repaid, "tools cut off": site.tools()}


def outages(items=10_000, tpm=210_000, temporal=None, store=None):
    """Three workers: one is killed after a fifth of the job, and the server after two fifths."""
    with Site(latency=0.05, TPM=str(tpm)) as site:
        temporal = temporal or site.enter_context(running(Temporal))
        shared = "--temporal", temporal.address, "--store", store or site.enter_context(running(Postgres)).url
        workers = [site.worker("tests.bulk.jobs:desk", *shared, "--concurrency", 8) for _ in range(3)]
        job, times = site.job("order", items, *shared, "--job", site.folder.name), site.provider.times
        wait_until(lambda: len(times) > 0.4 * items, job)
        workers[0].kill()
        wait_until(lambda: len(times) > 0.8 * items, job)
        temporal.crash()
        time.sleep(items / 500)
        temporal.start()
        assert job.wait() == 0 or "outcome is unknown" in job.said(), job.said()
        times.sort()
        span = min(60, items / 100)
        busiest = max(bisect_right(times, at + span) - number for number, at in enumerate(times)) * TOKENS
        seen = {"items": items, "seconds": round(times[-1] - times[0]), "calls paid again": len(times) - 2 * items}
        seen |= {"tools cut off": site.tools(), "busiest share of tpm": round(busiest / (tpm * span / 60), 3)}
        # A span shorter than a minute may hold all of the 0.6 seconds that the limiter lets callers catch up.
        assert seen["busiest share of tpm"] <= 1 + (span < 60) * 0.7 / span, seen
        assert 0 <= seen["calls paid again"] <= 8, seen
        return seen


def speedup(items=2400, latency=1.5, concurrency=16):
    """One worker beside three, each lot on its own servers. Timed from the first request to the last reply."""

    def seconds(workers):
        with running(Temporal) as temporal, running(Postgres) as postgres, Site(latency) as site:
            shared = "--temporal", temporal.address, "--store", postgres.url
            for _ in range(workers):
                site.worker("tests.bulk.jobs:desk.say", *shared, "--concurrency", concurrency)
            job, times = site.job("say", items, *shared), site.provider.times
            assert job.wait() == 0, job.said()
            assert [row["result"] for row in site.output()] == [f"re: {each}" for each in site.texts]
            assert len(times) == items
            return round(max(times) + latency - min(times), 1)

    with ThreadPoolExecutor() as pool:
        one, three = pool.map(seconds, (1, 3))
    return {"items": items, "seconds": [one, three], "speedup": round(one / three, 2)}


def capacity(items=5000, tpm=0):
    """Three workers on an instant provider. The CPU is in milliseconds an item, with each process's start."""

    def cpu(process):
        used = os.wait4(process.pid, 0)[2]
        return 1000 * (used.ru_utime + used.ru_stime) / items

    with running(Temporal) as temporal, running(Postgres) as postgres, Site(TPM=str(tpm)) as site:
        shared = "--temporal", temporal.address, "--store", postgres.url
        workers = [site.worker("tests.bulk.jobs:desk.say", *shared, "--concurrency", 64) for _ in range(3)]
        spent = {"job": cpu(site.job("say", items, *shared))}
        times = site.provider.times
        assert len(site.output()) == len(times)
        for each in (*workers, temporal.process):
            each.kill()
        spent |= {"workers": sum(map(cpu, workers)), "temporal": cpu(temporal.process)}
    return {"items a second": round(items / (times[-1] - times[0]))} | {k: round(v, 2) for k, v in spent.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*map(json.loads, sys.argv[2:]))))
