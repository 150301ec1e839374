"""Mixed load with faults in the provider, the stores and the tools: `python -m tests.stress.soak --minutes 60`."""

import argparse
import asyncio
import inspect
import json
import logging
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from pathlib import Path

from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

import aiservice
from aiservice import AiServices, Message, options
from aiservice.serve import asgi_app
from tests.serve.kit import ROOT, hosted
from tests.servers import SERVERS
from tests.stress import checks, load
from tests.stress.checks import API_KEY, CALLER_KEY, HEADER_KEY

AT_ONCE = 12
FEWEST_ROUNDS = 4
HUNG_SECONDS = 90
SABOTAGE = f"sabotage:{API_KEY}"


class Soak(SpanProcessor):
    def __init__(self, stack, databases):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.sieve, self.ledger = checks.Sieve(), checks.Ledger(self.folder / "ledger")
        self.outcomes, self.done, self.wrong, self.samples = Counter(), Counter(), {}, []
        self._watch()
        servers = {kind: SERVERS[kind]() for kind in databases}
        for server in servers.values():
            stack.callback(server.start().remove)
        ports = json.dumps({kind: server.port for kind, server in servers.items()})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
        self.faults = stack.enter_context(
            subprocess.Popen([sys.executable, "-m", "tests.stress.faults", ports], **pipes)
        )
        self.ports = json.loads(self.faults.stdout.readline())
        self.urls = {"sqlite": f"sqlite:///{self.folder}/store.db"} | {kind: each.url for kind, each in servers.items()}
        relayed = {kind: each.url.replace(f":{each.port}/", f":{self.ports[kind]}/") for kind, each in servers.items()}
        self.app = load.App(self.ports["provider"], self.urls | relayed, self.folder, self.ledger, self.on_event)
        for name, desk in self.app.desks.items():
            site = stack.enter_context(hosted(asgi_app(desk, auth=_identify, reveal="all")))
            keys = {"api_key": CALLER_KEY, "headers": {"x-gateway-key": HEADER_KEY}}
            self.app.remotes[name] = AiServices.connect(load.Desk, site.url, **keys)

    def _watch(self):
        logging.basicConfig(level=logging.DEBUG, handlers=[self.sieve])
        logging.captureWarnings(True)
        warnings.simplefilter("always")
        sys.unraisablehook = threading.excepthook = lambda info: self.note_wrong("no job", info.exc_value)
        self.tracer = TracerProvider()
        self.tracer.add_span_processor(self)
        aiservice.OpenTelemetry(tracer_provider=self.tracer, content=True).instrument()

    def on_event(self, event):
        self.sieve.look("event", repr(event))

    def on_end(self, span):
        self.sieve.look("span", span.to_json(indent=None))

    def note_wrong(self, job, error):
        self.wrong.setdefault((job, type(error)), "".join(traceback.format_exception(error))[-2500:])

    async def run(self, minutes, jobs, share, sabotage):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(3 * AT_ONCE))
        began, cpu = time.monotonic(), time.process_time()
        while len(self.samples) < FEWEST_ROUNDS or time.monotonic() - began < 60 * minutes:
            waiting = [load.JOBS[each % len(load.JOBS)] for each in range(jobs)]
            random.shuffle(waiting)

            async def work(waiting=waiting):
                while waiting:
                    await self.attempt(waiting.pop())
                    if (ahead := (time.process_time() - cpu) / share - (time.monotonic() - began)) > 1:
                        await asyncio.sleep(ahead)

            await asyncio.gather(*[work() for _ in range(AT_ONCE)])
            self.app.unread.clear()
            if sabotage:
                await self.sabotage()
            await asyncio.sleep(0.3)  # What was abandoned ends in the background.
            self.samples.append(checks.measure())
            print(f"{time.monotonic() - began:.0f} s, {self.outcomes.total()} jobs:", self.samples[-1], flush=True)
        self.cost = {"seconds": round(time.monotonic() - began), "cpu seconds": round(time.process_time() - cpu)}

    async def attempt(self, job):
        is_async = inspect.iscoroutinefunction(job)
        # A server has its own model, and a run on one from the options is not taken over.
        with (
            nullcontext()
            if job in (load.served, load.served_stream, load.started_run)
            else options(model=random.choice(self.app.models))
        ):
            task = asyncio.create_task(job(self.app) if is_async else asyncio.to_thread(job, self.app))
        while is_async and random.random() < 0.25:  # Some are cancelled again as they clean up.
            await asyncio.wait([task], timeout=random.uniform(0, 0.1))
            task.cancel()
        await asyncio.wait([task], timeout=HUNG_SECONDS)
        if not task.done():
            self.note_wrong(job.__name__, TimeoutError("It hangs."))
        elif task.cancelled():
            self.outcomes["cancelled"] += 1
        elif error := task.exception():
            self.outcomes[type(error).__name__] += 1
            self.sieve.look_at_error(error)
            # A server tells of a tool's exception only that it failed.
            if not isinstance(error, load.FAILURES) and type(error) is not aiservice.AiServiceError:
                self.note_wrong(job.__name__, error)
        else:
            self.outcomes["done"] += 1
            self.done[job.__name__] += 1

    async def sabotage(self, kept=[]):  # noqa: B006
        """Does all that the checks are there to find."""
        forever = threading.Event()
        kept += [b"x" * 2**23, [[] for _ in range(20_000)]]
        for _ in range(30):
            kept += [socket.socket(), Path(os.devnull).open(), asyncio.create_task(asyncio.Event().wait())]  # noqa: SIM115
            threading.Thread(target=forever.wait, daemon=True).start()
        logging.getLogger("asyncio").error(SABOTAGE)
        self.tracer.get_tracer("soak").start_span(SABOTAGE).end()
        self.on_event(SABOTAGE)

        def fail(app):
            raise ValueError(SABOTAGE)

        await self.attempt(fail)
        await AiServices.memory(self.reader("sqlite"), "sabotage").aadd(Message.user(SABOTAGE))
        self.ledger.note("turn", "sqlite/", "sabotage", "never sent", "never said")
        self.ledger.note("paid", "sabotage")

    def reader(self, store):
        """The service on a store that does not fail."""
        return AiServices.create(load.Desk, model=self.app.models[0], store=self.urls[store])

    def messages_of(self, place, user):
        store, _, scope = place.partition("/")
        with options(scope=scope) if scope else nullcontext():
            return AiServices.memory(self.reader(store), user).messages()

    async def search_stores(self):
        for store in map(aiservice.open_store, self.urls.values()):
            for key in await store.keys(""):
                for record in await store.read(key):
                    self.sieve.look("store", key + record.decode())

    def search_cassettes(self, message):
        shutil.copy(Path(__file__).with_name("recording.py"), self.folder)
        command = [sys.executable, "-m", "pytest", "-p", "aiservice.testing.plugin", "--aiservice-record"]
        variables = {"PORT": str(self.ports["provider"]), "MESSAGE": message, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [*command, self.folder / "recording.py"], cwd=ROOT, env=os.environ | variables, capture_output=True
        )
        assert done.returncode == 0, done.stdout.decode()
        for path in self.folder.glob("cassettes/*/*.yaml"):
            self.sieve.look("cassette", path.read_text(encoding="utf-8"))

    def report(self, sabotage):
        asyncio.run(self.search_stores())
        self.search_cassettes(f"ask-refuse-1 {SABOTAGE if sabotage else ''}")
        failures = [*checks.growth(self.samples), *self.ledger.faults(self.messages_of), *self.sieve.faults()]
        failures += [f"wrong outcome: of {job}\n{text}" for (job, _), text in self.wrong.items()]
        failures += [f"never succeeded: {job.__name__}" for job in load.JOBS if not self.done[job.__name__]]
        injected = json.loads(self.faults.communicate()[0])
        return {
            **self.cost,
            "outcomes": self.outcomes,
            "succeeded": self.done,
            "faults": injected | {"store error": sum(each.failures for each in self.app.stores.values())},
            "acknowledged turns": len(set(self.ledger.entries("turn"))),
            "searched for keys": self.sieve.seen,
            "early and late": checks.levels(self.samples),
            "failures": failures,
        }


def _identify(request):
    return "caller" if request.headers.get("authorization") == f"Bearer {CALLER_KEY}" else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--jobs", type=int, default=360, help="between two samples")
    parser.add_argument("--share", type=float, default=0.22, help="of one core, for the process under load")
    parser.add_argument("--databases", nargs="*", choices=SERVERS, default=list(SERVERS), help="beside SQLite")
    parser.add_argument("--sabotage", action="store_true", help="show that each check can fail")
    given = parser.parse_args()
    aiservice.ceilings.unread_stream_seconds = 1
    if given.sabotage:  # It is brief, and does not wait long for a lease whose release has failed.
        aiservice.ceilings.lease_seconds = 3
    with ExitStack() as stack:
        soak = Soak(stack, given.databases)
        asyncio.run(soak.run(given.minutes, given.jobs, given.share, given.sabotage))
        report = soak.report(given.sabotage)
    print(json.dumps(report))
    sys.exit("\n".join(report["failures"]) or None)


if __name__ == "__main__":
    main()
