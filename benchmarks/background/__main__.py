import argparse
import asyncio
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace
from statistics import median, quantiles
from typing import Protocol

from aiservice import AiServices, ChatModel, Message, attach, memory_id, open_store, start
from aiservice.testing import ScriptedModel

from .. import databases, environments
from ..contenders import CONTENDERS, OURS
from ..mock.server import Mock
from ..mock.wire import Reply
from ..workloads import Workload
from . import __doc__ as about

MOST_GROWTH, MOST_LAG_MS, MOST_RATIO = 2, 100, 0.5
DELTAS, ANSWER_SECONDS = ("word ",) * 50, 8


class Chat(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...


async def pages(url: str | None, many: int) -> list[float]:
    """Milliseconds for a page among 100, and for one at the head and one in the middle among many."""
    store = open_store(url)
    services = [AiServices.create(Chat, ScriptedModel(), store=store, name=f"Of{count}") for count in (100, many)]
    for service, count in zip(services, (100, many), strict=True):
        for first in range(0, count, 100):
            written = (AiServices.memory(service, f"c{number}") for number in range(first, first + 100))
            await asyncio.gather(*(each.aadd(Message.user("Hello."), Message.assistant("Hi.")) for each in written))

    async def page(service: Chat, after: str | None) -> float:
        began = time.perf_counter()
        assert len(await AiServices.aconversations(service, 50, after)) == 50
        return 1000 * (time.perf_counter() - began)

    rows = [(services[0], None), (services[1], None), (services[1], f"c{many // 2}")]
    return [*map(median, zip(*[[await page(*row) for row in rows] for _ in range(31)], strict=True))]


class Clock:
    name = address = "clock"
    tariff = None

    def __init__(self, words: int) -> None:
        self.words = words

    def output_mode(self, schema: object, with_tools: bool) -> str:
        return "native"

    async def complete(self, request: object, reply, publish) -> None:
        await asyncio.sleep(0.5)  # For the reader to attach.
        for _ in range(self.words):
            reply.text(f"{time.time()} ")
            await publish()
            await asyncio.sleep(0.02)


def lag(url: str, words: int) -> tuple[float, float, float]:
    """The median and the 95th percentile in milliseconds, and the writes a second."""
    command = [sys.executable, "-m", __package__, "--read", url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        reader.stdout.readline()
        service, began = AiServices.create(Chat, ChatModel(Clock(words)), store=url), time.monotonic()
        run_id = start(service.chat, "c1", "What is the time?")
        ages = json.loads(reader.communicate(run_id)[0])
    writes = len(asyncio.run(open_store(url).read(f"run//Chat/{run_id}/")))
    assert len(ages) == words
    return median(ages), quantiles(ages, n=20)[-1], writes / (time.monotonic() - began)


def read(url: str) -> None:
    service = AiServices.create(Chat, ScriptedModel(), store=url)
    print(len(AiServices.runs(service)), flush=True)
    print([1000 * (time.time() - float(word)) for word in attach(service.chat, sys.stdin.read()).output()])


async def held(name: str, count: int, seconds: float) -> tuple[float, int]:
    """Milliseconds of CPU for each run, and the most requests that the mock had open at once."""
    peer, is_whole = replace(CONTENDERS["agno"], stores={"sqlite": ("agno[os,sqlite]",)}), name == "agno"
    python = sys.executable if name == OURS else environments.python_for(peer, "openai", "sqlite")
    asked: list[float] = []
    workload = Workload("", "", lambda *_: asked.append(time.monotonic()) or Reply(DELTAS))
    workload = replace(workload, latency=seconds) if is_whole else replace(workload, pace=seconds / len(DELTAS))
    async with Mock("openai", workload).listening() as mock:
        with tempfile.TemporaryDirectory() as folder:
            arguments = f"{__package__}.contenders", name, mock.url, f"{folder}/runs.db", str(count), "".join(DELTAS)
            process = await asyncio.create_subprocess_exec(
                python,
                "-m",
                *arguments,
                stdout=subprocess.PIPE,
                cwd=environments.ROOT,
                env=environments.variables(peer),
            )
            cpu = json.loads((await process.communicate())[0].splitlines()[-1])
    assert mock.served == count + 1
    return 1000 * cpu / count, max(sum(at <= each < at + seconds for each in asked) for at in asked)


def main() -> None:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", default=["pages", "lag", "held"])
    parser.add_argument("--stores", nargs="+", default=databases.STORES)
    parser.add_argument("--read", help=argparse.SUPPRESS)
    given, missed = parser.parse_args(), False
    if given.read:
        return read(given.read)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    stores = ["sqlite"] if given.quick else given.stores
    for store in ["in-process", *stores] if "pages" in given.only else ():
        with nullcontext() if store == "in-process" else databases.fresh(store) as url:
            few, head, middle = asyncio.run(pages(url, 300 if given.quick else 100_000))
        print(
            f"A page on {store}: {few:.1f} ms among 100; among many, {head:.1f} ms, and {middle:.1f} ms in the middle"
        )
        missed |= max(head, middle) > MOST_GROWTH * few
    for store in stores if "lag" in given.only else ():
        with databases.fresh(store) as url:
            middle, high, writes = lag(url, 20 if given.quick else 500)
        print(f"Lag on {store}: median {middle:.0f} ms, 95% under {high:.0f} ms, at {writes:.0f} writes a second")
        missed |= high > MOST_LAG_MS
    cpu: dict[str, float] = {}
    for name in ([OURS] if given.quick else [OURS, "agno", "agno streamed"]) if "held" in given.only else ():
        cpu[name], at_once = asyncio.run(held(name, *((20, 0.1) if given.quick else (1000, ANSWER_SECONDS))))
        ratio = cpu[OURS] / cpu[name]
        print(f"Held by {name}: {cpu[name]:.1f} ms of CPU for each run, {at_once} at once. Ours takes {ratio:.2f}.")
        missed |= name != OURS and cpu[OURS] > MOST_RATIO * cpu[name]
    sys.exit(missed and not given.quick)


main()
