"""Many tenants at once, each with a planted word, through every way in. No word may reach another tenant."""

import asyncio
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import pytest

from aiservice import (
    AiServices,
    Paused,
    ResponseCache,
    Summary,
    astart,
    attach,
    bulk,
    erase_scope,
    export_scope,
    feedback,
    memory_id,
    open_store,
    options,
    resume,
    serve,
    start,
    stream,
    tool,
    with_options,
    workflow,
)
from aiservice.agents import Agent, Team, TurnLoop
from aiservice.flow import chain
from tests.serve.kit import chat_requests, hosted, identify, needs

TENANTS, ROUNDS = 8, 2


class Desk(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...

    @memory_id("id")
    async def later(self, id: str, message: str) -> str: ...

    def title(self, message: str) -> str: ...


@tool(approval=True)
def pay(text: str) -> str:
    return text


class Product:
    """Every tenant uses the same memory ids, run ids, job names and inboxes."""

    def __init__(self, provider, store, name):
        self.heard, self.prefix = [], name

        def model(scope):
            return provider.model(key=word_of(scope))

        shared = {"store": store, "listeners": [self.heard.append], "record": True}
        self.agent = Agent(f"agent{name}", model, **shared)
        self.team = Team(f"team{name}", [self.agent], "sequential", **shared)
        self.flow = chain(self.agent, name=f"flow{name}", store=store)
        self.work = workflow(store=store, name=f"work{name}")(lambda text: self.agent(text, session="s1"))

        def nested(text: str) -> str:
            return self.agent(text, session="s1")

        keywords = {"tools": [pay, nested], "memory": Summary(8), "cache": ResponseCache(store), **shared}
        self.desk = AiServices.create(Desk, model, name=name, **keywords)

    def ways(self, site, scope, word):
        desk, remote = with_options(self.desk, scope=scope), AiServices.connect(Desk, site.url, api_key=scope)

        def in_tasks():
            async def one():
                with options(scope=scope):
                    return await asyncio.create_task(self.desk.later("c1", word))

            async def main():
                started = await attach(desk.later, await astart(desk.later, "c2", word))
                return started.value, await asyncio.gather(one(), desk.later("c1", word))

            return asyncio.run(main())

        def in_generator():
            steps = with_options(lambda: (self.desk.chat("c1", word) for _ in range(2)), scope=scope)()
            with ThreadPoolExecutor() as pool:
                return [pool.submit(next, steps).result() for _ in range(2)]

        def resumed():
            with suppress(Paused):
                with_options(desk, run_id="r1").chat("c3", f"call pay {json.dumps({'text': word})}")
            runs = AiServices.paused(desk)
            return runs, [resume(desk.chat, run.run_id, {run.requests[0].id: True}) for run in runs]

        def started(service):
            events = list(attach(service.chat, run_id := start(service.chat, "c1", word)))
            feedback(service.chat, run_id, comment=word)
            return events, AiServices.runs(service)

        def inbox():
            turns = TurnLoop(with_options(self.agent, scope=scope), session="s1")
            turns.push(word)
            return turns.unhandled()

        def listed(service):
            AiServices.conversations(service) and AiServices.conversations(service)[0].rename(word)
            return [(each.title, each.turns()) for each in AiServices.conversations(service)]

        def protocol(name):
            path, body = chat_requests("chat", word)[name]
            body["messages"][-1]["id"] = str(random.random())
            return site.post(scope, path, body).raise_for_status().text, site.get(scope, "/ai-sdk/chat/t/messages").text

        async def over_mcp():
            import httpx2
            from mcp import Client
            from mcp.client.streamable_http import streamable_http_client

            http = httpx2.AsyncClient(headers={"authorization": f"Bearer {scope}"}, trust_env=False)
            async with http, Client(streamable_http_client(site.mcp, http_client=http)) as client:
                return await client.call_tool("chat", {"message": word})

        return [
            lambda: desk.chat("c1", word),
            lambda: (desk.title(word), desk.title("The same for all.")),
            lambda: list(stream(desk.chat, "c1", f"call nested {json.dumps({'text': word})}")),
            lambda: [with_options(each, scope=scope, run_id="r1")(word) for each in (self.team, self.flow, self.work)],
            lambda: list(bulk.map(desk.title, [word, "The same for all."], job="j1")),
            lambda: with_options(remote, scope="inner").chat("c1", word),
            lambda: asyncio.run(over_mcp()),
            *(in_tasks, in_generator, resumed, inbox),
            *(lambda way=way, service=service: way(service) for way in (started, listed) for service in (desk, remote)),
            *(lambda name=name: protocol(name) for name in ("openai", "ag-ui", "ai-sdk")),
        ]


def word_of(scope):
    return f"PLANTED{re.search(r'-([0-9]+)', scope)[1]}X"


def words_in(value):
    return set(re.findall(r"PLANTED\d+X", repr(value)))


@pytest.mark.slow
def test_no_tenant_meets_anothers_word_and_erasure_leaves_none(provider, home):
    needs("starlette", "uvicorn", "mcp")
    store = open_store(home["store"])
    product = Product(provider, store, home["name"])
    scopes = [f"{home['name']}-{number}" for number in (*range(1, TENANTS), 11)]  # The first is a prefix of the last.
    with (
        hosted(serve.asgi_app(product.desk, auth=identify, keep_chats=True, reveal="all")) as site,
        hosted(serve.mcp_server(product.desk.chat, auth=identify)) as mcp,
    ):
        site.mcp = mcp.url

        def act(scope):
            ways = product.ways(site, scope, word_of(scope)) * ROUNDS
            random.Random(word_of(scope)).shuffle(ways)
            return words_in([way() for way in ways])

        with ThreadPoolExecutor(TENANTS) as pool:
            assert list(pool.map(act, scopes)) == [{word_of(scope)} for scope in scopes]
    assert all(words_in(body) <= {key} for key, body in provider.requests)
    assert all(words_in(vars(event)) <= {word_of(event.meta["scope"])} for event in product.heard)

    async def stored():
        return words_in([await store.read(key) for key in await store.keys("")])

    exported = list(export_scope(store, scopes[0]))
    assert words_in(json.dumps(exported)) == {word_of(scopes[0])}
    kinds = {"memory", "summary", "title", "run", "answers", "feedback", "inbox", "job", "cache"}
    assert {log["kind"] for log in exported} == kinds
    for number, scope in enumerate(scopes, 1):
        erase_scope(store, scope)
        assert asyncio.run(stored()) == {*map(word_of, scopes[number:])}
    assert [key for key in asyncio.run(store.keys("")) if home["name"] in key] == []
    for file in Path(str(home["store"]).removeprefix("sqlite:///")).parent.glob("store.db*"):
        assert b"PLANTED" not in file.read_bytes()
