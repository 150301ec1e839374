"""A job with batch=True that is killed again and again. It prints what it saw as JSON.

python -m tests.bulk.batch_scenario openai|responses|anthropic|gemini ITEMS KILLS
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from aiservice import AiServices, bulk, ceilings, tool
from tests.bulk.batch_vendor import BatchVendor, model_at


class Double(BaseModel):
    double: int


class Doubler(Protocol):
    def ask(self, text: str) -> Double: ...


@tool(idempotent=True)
async def double(number: int) -> str:
    return f"Doubled: {2 * number}"


def doubler(url, vendor, **keywords):
    return AiServices.create(Doubler, model_at(url, vendor), tools=[double], **keywords).ask


def numbers(count):
    return [f"Number {number}" for number in range(count)]


def requests_for(count):
    return sum(1 + (number % 3 == 0) + (number % 5 == 0) for number in range(count))


def job(url, vendor, count, store):
    ceilings.lease_seconds = 2
    items = [*bulk.map(doubler(url, vendor, store=store), numbers(int(count)), batch=True, job="doubles")]
    print(json.dumps([repr(item.error) if item.error else item.value.double for item in items]))


def killed(vendor, count, kills):
    """A third of the kills come as a batch arrives, before its sender hears of that. The others are at random."""
    lots, hit = random.Random(0), 0
    with BatchVendor(seconds=1) as stand_in, tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            __spec__.name,
            "job",
            stand_in.url,
            vendor,
            str(count),
            f"sqlite:///{folder}/j.db",
        ]
        for attempt in range(kills + 1):
            events = []
            with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as process:
                stand_in.on_submit = lambda: process.kill() if attempt < kills and attempt % 3 == 0 else None  # noqa: B023
                stand_in.on_question = lambda: events.append(1)  # noqa: B023
                while attempt < kills and process.poll() is None and not events:
                    time.sleep(0.01)
                if attempt < kills:
                    time.sleep(lots.uniform(0, 1 + count / 2500))
                    hit += process.poll() in (None, -9)
                    process.kill()
                output = process.stdout.read()
    assert json.loads(output) == [2 * number for number in range(count)]
    assert {*stand_in.billed.values()} == {1} and len(stand_in.billed) == requests_for(count)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    return {
        "items": count,
        "kills": hit,
        "requests": len(stand_in.billed),
        "batches": len(stand_in.batches),
        "MB": peak,
    }


if __name__ == "__main__":
    if sys.argv[1] == "job":
        job(*sys.argv[2:])
    else:
        print(json.dumps(killed(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
