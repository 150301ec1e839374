"""The soak's application and the jobs that use it. A job raises one of our errors, or checks its answer."""

import asyncio
import random
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from typing import Protocol

import httpx
from pydantic import BaseModel

import aiservice
from aiservice import AiServices, Partial, Paused, Result, StoreError, ToolError, memory_id, options, resume, tool
from aiservice import bulk as bulk_jobs
from aiservice.agents import Agent, ReActAgent, Team
from aiservice.evals import evaluate
from aiservice.flow import END, START, Graph
from aiservice.rag import Document, Repository
from tests.stress.checks import API_KEY, HEADER_KEY
from tests.stress.faults import STALL_SECONDS, ticket, words
from tests.stress.replies import DIALECTS


class Broken(Exception):
    """What a faulty tool raises."""


FAILURES = aiservice.ProviderError, StoreError, aiservice.Cancelled, Broken
"""All that the injected faults may turn into."""

numbers = count(1)


class Ticket(BaseModel):
    number: int
    title: str
    steps: list[str]


class Desk(Protocol):
    @memory_id("user")
    def chat(self, user: str, message: str) -> str: ...
    @memory_id("user")
    async def achat(self, user: str, message: str) -> str: ...
    @memory_id("user")
    def tell(self, user: str, message: str) -> Iterator[str]: ...
    @memory_id("user")
    def atell(self, user: str, message: str) -> AsyncIterator[str]: ...


class Clerk(Protocol):
    def file(self, message: str) -> Ticket: ...
    def draft(self, message: str) -> Iterator[Partial[Ticket]]: ...
    def sort(self, message: str) -> AsyncIterator[Ticket]: ...
    async def answer(self, message: str) -> Result[str]: ...


class FlakyStore:
    """Now and then it fails a read, or a write before or after that has taken effect."""

    def __init__(self, url):
        self.store, self.chance, self.failures = aiservice.open_store(url), 0.01, 0
        self.lease, self.delete, self.keys = self.store.lease, self.store.delete, self.store.keys

    def _maybe_fail(self):
        if random.random() < self.chance:
            self.failures += 1
            raise StoreError("An injected failure.")

    async def append(self, key, records, lease):
        self._maybe_fail()
        await self.store.append(key, records, lease)
        self._maybe_fail()

    async def read(self, key, start=0, stop=None):
        self._maybe_fail()
        return await self.store.read(key, start, stop)


def _work():
    """Fails, or gives the seconds that a tool takes."""
    if random.random() < 0.15:
        raise random.choice([Broken(), ToolError("Not now.")])
    return random.choice([0, 0, 0.02, 0.15])


def look(number: int) -> str:
    time.sleep(_work())
    return f"seen {number}"


def look_in_steps(number: int) -> Iterator[str]:
    yield "begun"
    yield look(number)


async def fetch(number: int) -> str:
    await asyncio.sleep(_work())
    return f"fetched {number}"


def model_of(dialect, port, **keywords):
    address = f"http://127.0.0.1:{port}/{dialect}"
    settings = {"timeout": STALL_SECONDS - 0.5, "max_retries": 1, "output_mode": "native"}
    return aiservice.chat_model(f"{dialect}:any", base_url=address, api_key=API_KEY, **settings | keywords)


def gateway_client():
    return httpx.AsyncClient(headers={"x-gateway-key": HEADER_KEY}, trust_env=False)


class App:
    def __init__(self, port, urls, folder, ledger, listener):
        self.ledger, self.unread = ledger, deque(maxlen=3)
        self.stores = {name: FlakyStore(url) for name, url in urls.items()}
        self.models = [model_of(each, port) for each in DIALECTS]
        self.models.append(model_of("openai", port, http_client=gateway_client, fallback=self.models[2:3]))

        @tool(approval=True)
        def pay(number: int) -> str:
            time.sleep(_work())
            ledger.note("paid", number)
            return "paid"

        shared = {"model": self.models[0], "listeners": [listener]}
        desk = {"tools": [look, fetch, pay], "memory": aiservice.MessageWindow(40), **shared}
        self.desks = {name: AiServices.create(Desk, store=store, **desk) for name, store in self.stores.items()}
        self.clerk = AiServices.create(Clerk, **shared)
        self.repository = Repository(f"sqlite:///{folder}/knowledge.db", embeddings=None)
        self.repository.save([Document(f"How to ask about topic {each}.", id=str(each)) for each in range(20)])
        self.librarian = AiServices.create(Clerk, retriever=self.repository, **shared)
        members = [Agent(name, tools=[look, fetch], **shared) for name in ("first", "second")]
        self.teams = [Team("team", members, protocol) for protocol in ("sequential", "handoff", "swarm")]
        self.flows = [self._graph().compile(store=store, name="flow") for store in self.stores.values()]
        self.remotes = {}
        talent = aiservice.Talent("kind", "Be kind.", when=lambda message: message.endswith(("0", "5")))
        self.narrator = ReActAgent("narrator", tools=[tool(name="look")(look_in_steps), talent], **shared)

    def _graph(self):
        def join(filed: list[Ticket], count: int) -> list[Ticket]:
            return filed * aiservice.ask(f"How often, for {count}?", int)

        graph = Graph().node("filed", self.clerk.file, each=True).node("count", lambda asked: len(asked))
        graph.node("join", join).edge(START, "filed").edge(START, "count")
        return graph.edge("filed", "join").edge("count", "join").edge("join", END)


class Turn:
    """A message in one of a few conversations, so that turns meet."""

    def __init__(self, app, what=None):
        self.app, self.number, self.store = app, next(numbers), random.choice(list(app.desks))
        self.desk = app.desks[self.store]
        what = what or random.choice(["words", "look", "fetch"])
        self.arguments = f"user {self.number // 300}.{self.number % 2}", f"ask-{what}-{self.number}"

    def acknowledge(self, answer, scope=""):
        assert answer.removeprefix("Wait. ") == words(self.number), answer
        self.app.ledger.note("turn", f"{self.store}/{scope}", *self.arguments, words(self.number))


def again_and_again(attempt):
    for _ in range(4):
        with suppress(*FAILURES):
            return attempt()
    return attempt()


def paused_by(call):
    try:
        answer = call()
    except Paused as paused:
        return paused
    raise AssertionError(f"It did not pause: {answer!r}")


def sync_turn(app):
    turn = Turn(app)
    turn.acknowledge(turn.desk.chat(*turn.arguments))


async def async_turn(app):
    turn = Turn(app)
    turn.acknowledge(await turn.desk.achat(*turn.arguments))


def own_event_loop(app):
    asyncio.run(async_turn(app))


def sync_stream(app):
    turn = Turn(app)
    turn.acknowledge("".join(turn.desk.tell(*turn.arguments)))


async def async_stream(app):
    turn = Turn(app)
    turn.acknowledge("".join([each async for each in turn.desk.atell(*turn.arguments)]))


def abandoned_stream(app):
    turn = Turn(app)
    next(pieces := turn.desk.tell(*turn.arguments))
    if random.random() < 0.2:  # It is not even dropped.
        app.unread.append(pieces)


async def abandoned_async_stream(app):
    turn = Turn(app)
    await anext(turn.desk.atell(*turn.arguments))


def stream_cancelled_by_another_thread(app):
    turn = Turn(app)
    with aiservice.stream(turn.desk.chat, *turn.arguments) as run:
        threading.Timer(random.uniform(0, 0.1), run.cancel).start()
        with suppress(aiservice.Cancelled):
            turn.acknowledge("".join(run.output()))


def durable_turn(app):
    turn = Turn(app, "pay")

    def begin():
        with options(run_id=f"run {turn.number}"):
            return turn.desk.chat(*turn.arguments)

    paused = again_and_again(lambda: paused_by(begin))
    answers = {each.id: random.random() < 0.8 for each in paused.requests}
    for _ in range(2):
        turn.acknowledge(again_and_again(lambda: resume(turn.desk.chat, paused.run_id, answers)))


async def rival_resumes(app):
    turn = Turn(app, "pay")
    paused = await asyncio.to_thread(paused_by, lambda: turn.desk.chat(*turn.arguments))
    answers = {each.id: True for each in paused.requests}
    rivals = [asyncio.to_thread(resume, turn.desk.chat, paused.run_id, answers) for _ in range(2)]
    for outcome in await asyncio.gather(*rivals, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        turn.acknowledge(outcome)


def typed(app):
    number = next(numbers)
    assert app.clerk.file(f"ask-ticket-{number}") == Ticket(**ticket(number))
    assert list(app.clerk.draft(f"ask-ticket-{number}"))[-1].value == Ticket(**ticket(number))


async def typed_items(app):
    number = next(numbers)
    assert [each async for each in app.clerk.sort(f"ask-tickets-{number}")] == [Ticket(**ticket(number))] * 3


async def retrieval(app):
    number = next(numbers)
    await app.repository.asave([Document(f"How to ask about topic {number}.", id=str(number % 20))])
    result = await app.librarian.answer(f"ask-words-{number}")
    assert (result.value, bool(result.sources)) == (words(number), True)


def flow(app):
    chosen, asked = random.choice(app.flows), [next(numbers) for _ in range(3)]
    paused = paused_by(lambda: chosen([f"ask-ticket-{each}" for each in asked]))
    tickets = again_and_again(lambda: resume(chosen, paused.run_id, {paused.requests[0].id: 2}))
    assert [each.number for each in tickets] == asked * 2


async def team(app):
    number = next(numbers)
    assert (await random.choice(app.teams).acall(f"ask-fetch-{number}")).value == words(number)


def bulk(app):
    asked = [next(numbers) for _ in range(8)]
    job = {"job": f"job {asked[0]}", "store": random.choice(list(app.stores.values())), "progress": False}
    for stop in (random.randrange(8), None):  # It is left half way, and taken up again.
        with bulk_jobs.map(app.clerk.file, [f"ask-ticket-{each}" for each in asked], concurrency=4, **job) as items:
            for item in items:
                assert isinstance(item.error, FAILURES) or item.value.number == asked[item.index], item
                if item.index == stop:
                    break
    assert item.index == 7


def served(app):
    turn = Turn(app)
    turn.acknowledge(app.remotes[turn.store].chat(*turn.arguments), scope="caller")


async def served_stream(app):
    turn = Turn(app)
    pieces = app.remotes[turn.store].atell(*turn.arguments)
    turn.acknowledge("".join([each async for each in pieces]), scope="caller")


@contextmanager
def tenant(turn):
    """The desk for a scope of its own, which is erased afterwards."""
    scope, store = f"tenant {turn.number}", turn.app.stores[turn.store]
    try:
        yield aiservice.with_options(turn.desk, scope=scope, tags={"plan": "pro"})
    finally:
        again_and_again(lambda: aiservice.erase_scope(store.store, scope))


def started_run(app):
    turn = Turn(app)
    with tenant(turn) as desk:
        run_id = aiservice.start(desk.chat, *turn.arguments)
        with aiservice.attach(desk.chat, run_id) as run:
            first = next(run)
        # A write that fails leaves the run for a takeover.
        while again_and_again(lambda: AiServices.runs(desk))[0].status in ("running", "abandoned"):
            with suppress(StoreError):
                AiServices.recover(desk)
            time.sleep(0.2)
        events = []
        with suppress(aiservice.AiServiceError):
            events += aiservice.attach(desk.chat, run_id, after=first.number)
        assert [each.number for each in events] == [*range(2, len(events) + 2)]
        if events and events[-1].type == "response_end":
            assert events[-1].result.value.removeprefix("Wait. ") == words(turn.number)


def edited_conversation(app):
    turn = Turn(app, "words")
    with tenant(turn) as desk:
        for _ in range(2):
            desk.chat(*turn.arguments)
        [conversation] = AiServices.conversations(desk)
        first, second = conversation.turns()
        try:
            conversation.rewind(second.id)
        except aiservice.ResumeError:  # A fault has lost the release of the turn's lease, which has to run out.
            time.sleep(aiservice.ceilings.lease_seconds + 1)
            conversation.rewind(second.id)
        assert [each.id for each in conversation.fork("copy").turns()] == [first.id]


def narrated(app):
    number = next(numbers)
    assert "".join(app.narrator.stream(f"ask-look-{number}").output()) == words(number)


def evaluation(app):
    cases = [aiservice.Case(f"ask-ticket-{each}", Ticket(**ticket(each))) for each in islice(numbers, 4)]
    report = evaluate(app.clerk.file, cases, progress=False)
    assert report.score.mean == sum(each.error is None for each in report.attempts) / 4


JOBS = (
    *(sync_turn, async_turn, own_event_loop, sync_stream, async_stream, typed, typed_items),
    *(abandoned_stream, abandoned_async_stream, stream_cancelled_by_another_thread, durable_turn, rival_resumes),
    *(retrieval, flow, team, bulk, served, served_stream),
    *(started_run, edited_conversation, narrated, evaluation),
)
