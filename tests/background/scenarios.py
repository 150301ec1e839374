"""Started runs on two workers, under lost connections and SIGKILL. Each prints what it saw as JSON.

    python -m tests.background.scenarios disconnects|killed|killed_on_temporal sqlite|postgres|redis [COUNT]

AISERVICE_TEST_SERVERS names the folder of the databases' and Temporal's programs.
"""

import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from aiservice import AiServices, attach, start, with_options
from tests.background.provider import StandIn, words
from tests.bulk.scenarios import Temporal, running, wait_until
from tests.servers import SERVERS

ROOT = Path(__file__).parents[2]


class Cluster(ExitStack):
    def __init__(self, store, pace=0.01, **variables):
        super().__init__()
        self.folder, self.provider = (
            Path(self.enter_context(tempfile.TemporaryDirectory())),
            self.enter_context(StandIn(pace)),
        )
        self.ledger, self.http = self.folder / "ledger", self.enter_context(httpx.Client(trust_env=False, timeout=90))
        self.ledger.touch()
        self.variables = {"MOCK": self.provider.url, "LEDGER": str(self.ledger), "LEASE": "3", "STORE": store}
        self.variables |= {"NAME": uuid.uuid4().hex, **variables}

    def run(self, *arguments, **keywords):
        log = self.folder / f"{uuid.uuid4().hex}.log"
        with log.open("w") as file:
            environment, command = os.environ | self.variables, [sys.executable, "-m", *arguments]
            process = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=file, stderr=file, **keywords)
        self.enter_context(process)
        self.callback(process.kill)
        process.said = log.read_text
        return process

    def worker(self, app=("--factory", "tests.background.shop:app")):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            number = listener.fileno()
            process = self.run("uvicorn", *app, "--fd", str(number), "--no-access-log", pass_fds=[number])
            process.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        wait_until(lambda: "startup complete" in process.said(), process)
        return process

    def start(self, worker, id, message):
        return self.http.post(f"{worker.url}/runs/start/chat", json={"id": id, "message": message}).json()["run_id"]

    def follow(self, worker, run_id, after, most=None):
        """Up to `most` events, after which it hangs up."""
        events, headers = [], {"last-event-id": str(after)}
        with self.http.stream("GET", f"{worker.url}/runs/follow", params={"run_id": run_id}, headers=headers) as sent:
            assert sent.status_code == 200, sent.read()
            for line in sent.iter_lines():
                events += [json.loads(line[6:])] if line.startswith("data: ") else []
                if len(events) == most:
                    break
        return events

    def effects(self):
        return Counter(self.ledger.read_text().split())


def shown_text(events):
    """As a reader shows it, who drops the steps that a takeover names."""
    dropped = {each["step"] for each in events if each["type"] == "retry"}
    return "".join(each["text"] for each in events if each["type"] == "text_delta" and each["step"] not in dropped)


def check(events):
    assert [each["number"] for each in events] == [*range(1, len(events) + 1)], "an event was lost or doubled"
    assert shown_text(events) == events[-1]["result"]["value"]


def disconnects(store, count=1000):
    """Readers hang up after a few events each, and go on with either worker."""
    with Cluster(store, pace=0.02) as cluster:
        workers, length = [cluster.worker(), cluster.worker()], 100

        def read(seed):
            lots, events, hung_up = random.Random(seed), [], -1
            run_id = cluster.start(lots.choice(workers), f"c{seed}", f"slow {length}")
            while not events or events[-1]["type"] != "response_end":
                events += cluster.follow(lots.choice(workers), run_id, len(events), lots.randint(1, 8))
                hung_up += 1
            check(events)
            assert shown_text(events) == words(length)
            return hung_up

        with ThreadPoolExecutor(6) as pool:
            hung_up = list(pool.map(read, range(count // 20 + 1)))
        assert sum(hung_up) >= count
        return {"runs": len(hung_up), "disconnects": sum(hung_up), "requests": len(cluster.provider.requests)}


def messages(count):
    """At the kill, some are within their tool, and the others are at some word of the answer after it."""
    return [
        f"call book {json.dumps({'name': f'n{n}', 'seconds': 60 * (n % 3 == 0), 'words': 150})}" for n in range(count)
    ]


def killed(store, count=30):
    with Cluster(store, pace=0.02) as cluster:
        doomed, heir = cluster.worker(), cluster.worker()
        run_ids = [cluster.start(doomed, f"c{number}", each) for number, each in enumerate(messages(count))]

        def read(run_id):
            events = []
            with suppress(httpx.TransportError):
                events += cluster.follow(doomed, run_id, 0, 3)
            return events + cluster.follow(heir, run_id, len(events))

        with ThreadPoolExecutor(count) as pool:
            logs = pool.map(read, run_ids)
            wait_until(lambda: len(cluster.effects()) == count, doomed)
            cluster.follow(heir, run_ids[1], 0, 20)
            doomed.kill()
            logs = list(logs)
        for events in logs:
            check(events)
        assert cluster.effects() == Counter(f"n{number}" for number in range(count))
        taken = sum(any(each["type"] == "retry" for each in events) for events in logs)
        assert taken == heir.said().count("is taken over") > count / 3
        return {"runs": count, "taken over": taken, "effects": cluster.effects().total()}


def killed_on_temporal(store, count=12):
    from tests.background.test_runs import Desk

    with running(Temporal) as temporal, Cluster(store, pace=0.02) as cluster:
        command = "aiservice.cli", "worker", "tests.background.shop:desk.chat", "--temporal", temporal.address
        doomed = cluster.run(*command)
        service = AiServices.create(Desk, cluster.provider.model(), store=store, name=cluster.variables["NAME"])
        desk = with_options(service, scope=("acme", 1), tags={"plan": "pro"})
        run_ids = [start(desk.chat, f"c{n}", each, engine=temporal.address) for n, each in enumerate(messages(count))]
        wait_until(lambda: len(cluster.effects()) == count, doomed)
        next(event for event in attach(desk.chat, run_ids[1]) if event.type == "text_delta")
        doomed.kill()
        cluster.run(*command)
        assert AiServices.recover(service) == []
        logs = [list(attach(desk.chat, run_id)) for run_id in run_ids]
        for run_id, events in zip(run_ids, logs, strict=True):
            assert [(each.number, each.meta["tags"]) for each in events] == [
                (number + 1, {"plan": "pro"}) for number in range(len(events))
            ]
            assert "".join(attach(desk.chat, run_id).output()) == events[-1].result.value
        assert cluster.effects() == Counter(f"n{number}" for number in range(count))
        assert {run.status for run in AiServices.runs(desk)} == {"done"}
        taken = sum(any(each.type == "retry" for each in events) for events in logs)
        assert taken > count / 3
        return {"runs": count, "taken over": taken, "effects": cluster.effects().total()}


if __name__ == "__main__":
    scenario, kind, *size = sys.argv[1:]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(running(SERVERS[kind])).url if kind in SERVERS else f"sqlite:///{folder}/runs.db"
        print(json.dumps(globals()[scenario](url, *map(int, size))))
