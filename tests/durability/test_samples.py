"""What was stored in each released format opens, whole, in this version. The samples are never made again.

`python -m tests.durability.test_samples` writes those of a new format version.
"""

import asyncio
import json
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Protocol

import httpx
import pytest

from aiservice import (
    AiServices,
    Image,
    Message,
    Paused,
    ProviderError,
    Summary,
    Thinking,
    ToolCall,
    ask,
    erase_scope,
    export_scope,
    memory_id,
    open_store,
    options,
    resume,
    step,
    tool,
    with_options,
    workflow,
)
from aiservice.core.records import VERSION
from tests.durability.test_databases import own_server
from tests.fakes import Say, Script, call
from tests.servers import find_program

SAMPLES = Path(__file__).parent / "samples"
FIRST_TURN = [
    Message.user("What is this? é😀", Image(b"\x89PNG...", name="a.png")),
    Message(
        "assistant", (Thinking("Hm.", echo={"signature": "s"}), ToolCall("c", "look", {"n": None})), vendor="anthropic"
    ),
    Message.tool("c", "No.", is_error=True),
    Message.assistant("A cat."),
]


class Desk(Protocol):
    @memory_id("user")
    def chat(self, user: tuple[str, int], text: str) -> str: ...


def application(url, *replies):
    script, done = Script(*replies), []

    @tool(approval=True)
    def refund(cents: int) -> str:
        done.append(f"refund {cents}")
        return "paid"

    def look() -> str:
        done.append("look")
        return "seen"

    @step
    def book(room: str) -> date:
        done.append("book")
        return date(2027, 1, 2)

    @workflow(store=url)
    def trip(room: str) -> str:
        return f"{book(room).day} {ask('Nights?', int)} {ask('Breakfast?', bool)}"

    return (
        AiServices.create(Desk, script.model, store=url, tools=[refund, look], memory=Summary(4, keep=0)),
        trip,
        script,
        done,
    )


def write(url):
    both = Say(calls=[("look", {}), ("refund", {"cents": 5})])
    desk, trip, _, _ = application(url, "The gist.", both, call("look"), httpx.Response(400), "Finished.")
    with options(scope="acme"):
        AiServices.memory(desk, ("ada", 1)).add(*FIRST_TURN)
        for run_id, user in (("waiting", ("ada", 1)), ("failed", ("bob", 2)), ("finished", ("eve", 3))):
            with suppress(Paused, ProviderError), options(run_id=run_id):
                desk.chat(user, "Help")
    with suppress(Paused), options(run_id="trip"):
        trip("suite")
    with suppress(Paused):
        resume(trip, "trip", {AiServices.paused(trip)[0].requests[0].id: 3})
    open_store(url).close()


@contextmanager
def restored(sample, tmp_path):
    if sample.suffix == ".db":
        yield f"sqlite:///{shutil.copy(sample, tmp_path)}"
        return
    with own_server(sample.stem) as server:
        if sample.stem == "postgres":
            subprocess.run([find_program("psql"), "-q", "-v", "ON_ERROR_STOP=1", "-f", sample, server.url], check=True)
        else:
            import redis

            with redis.Redis.from_url(server.url) as client:
                for command in json.loads(sample.read_bytes()):
                    client.execute_command(*command)
        yield server.url


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("name", ["sqlite.db", "postgres.sql", "redis.json"])
@pytest.mark.slow
def test_a_stored_sample_opens_and_its_runs_go_on(version, name, tmp_path):
    with restored(SAMPLES / str(version) / name, tmp_path) as url:
        desk, trip, script, done = application(url, "Refunded.", "Looked.")
        with options(scope="acme"):
            assert AiServices.memory(desk, ("ada", 1)).messages() == FIRST_TURN
            [waiting] = AiServices.paused(desk)
            assert (waiting.memory_id, waiting.requests[0].arguments) == (("ada", "1"), {"cents": 5})
            assert resume(desk.chat, "waiting", {waiting.requests[0].id: True}) == "Refunded."
            assert (script.said()[0][1].endswith("The gist."), script.results()) == (True, ["seen", "paid"])
            assert (resume(desk.chat, "failed"), resume(desk.chat, "finished")) == ("Looked.", "Finished.")
            assert [len(AiServices.memory(desk, id).messages()) for id in (("ada", 1), ("bob", 2), ("eve", 3))] == [
                9,
                4,
                2,
            ]
        assert resume(trip, "trip", {AiServices.paused(trip)[0].requests[0].id: True}) == "2 3 True"
        assert done == ["refund 5"]


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("name", ["sqlite.db", "postgres.sql", "redis.json"])
@pytest.mark.slow
def test_a_stored_sample_is_listed_exported_and_erased(version, name, tmp_path):
    with restored(SAMPLES / str(version) / name, tmp_path) as url:
        desk, trip, _, _ = application(url)
        acme = with_options(desk, scope="acme")
        listed = [(each.id, each.title) for each in AiServices.conversations(acme)]
        assert listed == [(("eve", "3"), "Help"), (("bob", "2"), "Help"), (("ada", "1"), "What is this? é😀")]
        assert [(run.run_id, run.status, run.usage.total_tokens) for run in AiServices.runs(acme)] == [
            ("finished", "done", 15),
            ("failed", "failed" if version > 1 else "abandoned", 15),  # Format 1 does not say why it stopped.
            ("waiting", "waiting", 30),  # With its summary.
        ]
        eve = AiServices.memory(acme, ("eve", 3))
        assert eve.fork("copy").turns() == eve.turns()
        eve.rewind(eve.turns()[0].id)
        assert eve.messages() == []
        assert "A cat." in json.dumps([*export_scope(url, "acme")])
        erase_scope(url, "acme")
        assert [key for key in asyncio.run(open_store(url).keys("")) if "acme" in key] == []
        assert [run.status for run in AiServices.runs(trip)] == ["waiting"]


def make_samples(folder):
    import redis

    folder.mkdir()
    write(f"sqlite:///{folder}/sqlite.db")
    with own_server("postgres") as server:
        write(server.url)
        dump = subprocess.check_output([find_program("pg_dump"), "--inserts", "--no-owner", server.url], text=True)
        (folder / "postgres.sql").write_text(re.sub(r"(?m)^(--|SET |SELECT |\\|$).*\n", "", dump))
    with own_server("redis") as server, redis.Redis.from_url(server.url, decode_responses=True) as client:
        write(server.url)
        commands = [
            ["RPUSH", key, each] for key in sorted(client.keys("aiservice:log:*")) for each in client.lrange(key, 0, -1)
        ]
        commands += [["ZADD", "aiservice:keys", 0, key] for key in client.zrange("aiservice:keys", 0, -1)]
        commands += [["HSET", "aiservice:written", *pair] for pair in client.hgetall("aiservice:written").items()]
        (folder / "redis.json").write_text("[\n" + ",\n".join(map(json.dumps, commands)) + "\n]\n")


if __name__ == "__main__":
    make_samples(SAMPLES / str(VERSION))
