import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

import pytest
from pydantic import BaseModel, SecretStr

from aiservice import (
    AiServiceError,
    AiServices,
    Cancelled,
    DefinitionError,
    Feedback,
    GuardrailError,
    Injected,
    InProcessStore,
    Partial,
    Paused,
    Reprompt,
    ResumeError,
    ask,
    astart,
    attach,
    emit,
    erase_scope,
    export_scope,
    feedback,
    forget,
    memory_id,
    options,
    resume,
    start,
    step,
    stream,
    tool,
    with_options,
    workflow,
)
from aiservice.agents import Agent, Team
from aiservice.flow import chain
from tests.background.provider import words
from tests.fakes import Script, echo
from tests.memory.test_editing import FiveMethods
from tests.serve.kit import eventually


class Order(BaseModel):
    number: int


class Desk(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...
    def order(self, text: str) -> Order: ...
    def orders(self, text: str) -> Iterator[Order]: ...
    def growing(self, text: str) -> Iterator[Partial[Order]]: ...
    def secret(self, text: str, token: Injected[SecretStr]) -> str: ...


@tool(approval=True)
def pay() -> str:
    return "paid"


def look() -> str:
    emit("progress", {"share": 0.5, "live": object()})
    return "seen"


def fails() -> str:
    raise ValueError("Out of stock.")


def desk_of(model, **keywords):
    return AiServices.create(Desk, model, **{"tools": [pay, look, fails]} | keywords)


def until_end(run):
    events = []
    with suppress(AiServiceError), run:
        events += run
    return events


def statuses(target):
    return {run.run_id: run.status for run in AiServices.runs(target)}


def check_reading(provider, **home):
    acme = with_options(desk_of(provider.model(), **home), scope=("acme", 1), tags={"plan": "pro"})
    run_id = start(acme.chat, "c1", "call look {}")
    events = list(attach(acme.chat, run_id))
    streamed = list(stream(acme.chat, "c2", "call look {}"))
    assert [each.type for each in events] == [each.type for each in streamed]
    assert [each.number for each in events] == [*range(1, len(events) + 1)]
    assert [each.meta for each in events] == [each.meta for each in streamed]
    assert [each.data for each in events if each.type == "custom"] == [{"share": 0.5, "live": None}]
    for after in (3, len(events)):
        assert [each.number for each in attach(acme.chat, run_id, after)] == [each.number for each in events[after:]]
    result = attach(acme.chat, run_id, len(events)).result()
    assert (result.value, result.run_id, result.session) == ("re: = seen", run_id, "c1")
    assert (result.messages, result.usage) == (AiServices.memory(acme, "c1").messages(), streamed[-1].result.usage)
    [listed] = AiServices.runs(acme)
    assert (listed.method, listed.status, listed.tags, listed.usage) == ("chat", "done", {"plan": "pro"}, result.usage)
    with pytest.raises(ResumeError, match="past the run's last event"):
        list(attach(acme.chat, run_id, len(events) + 1))
    for function, id in [(with_options(acme, scope="bolt").chat, run_id), (acme.order, run_id), (acme.chat, "none")]:
        with pytest.raises(ResumeError, match="no run"):
            attach(function, id)


def test_an_attached_run_has_the_events_of_a_stream(provider, home):
    check_reading(provider, **home)


def test_a_store_with_five_methods_has_started_runs(provider):
    check_reading(provider, store=FiveMethods())


async def test_leaving_only_detaches_and_deltas_are_written_in_batches(provider):
    store = InProcessStore()
    desk = desk_of(provider.model(), store=store)
    run_id = await astart(desk.chat, "c1", "slow 100")
    async with attach(desk.chat, run_id) as run:
        async for event in run:
            if event.type == "text_delta":
                break
    assert (await AiServices.aruns(desk))[0].status == "running"
    assert "".join([each async for each in attach(desk.chat, run_id).output()]) == words(100)
    assert len(await store.read(f"run//Desk/{run_id}/")) < 60
    while len(asyncio.all_tasks()) > 1:
        await asyncio.sleep(0.01)


def test_every_kind_of_callable_can_be_started(home):
    model, named = Script(forever=echo).model, home["name"]

    def shout(text: str) -> Iterator[str]:
        yield from text.upper().partition(" ")

    @workflow(store=home["store"], name=f"work{named}")
    def work(text: str) -> Order:
        return Order(number=len(agent(text)))

    agent = Agent(f"agent{named}", model, store=home["store"])
    team = Team(f"team{named}", [agent], "sequential", store=home["store"])
    flow = chain(agent, shout, name=f"flow{named}", store=home["store"])
    for target in (agent, team, flow, work):
        run_id = start(acme := with_options(target, scope="acme"), "hi")
        assert attach(acme, run_id).result().value == target("hi")
        assert list(attach(acme, run_id).output()) == list(stream(target, "hi").output())
        assert (statuses(acme), statuses(target)) == ({run_id: "done"}, {})
    with pytest.raises(DefinitionError, match="@workflow"):
        start(shout, "hi")


def test_typed_values_and_chunks_come_back_typed():
    desk = desk_of(Script('{"number": 7}', ['{"value": [{"number": 1},', '{"number": 2}]}'], '{"number": 3}').model)
    assert attach(desk.order, start(desk.order, "a")).result().value == Order(number=7)
    assert list(attach(desk.orders, start(desk.orders, "b")).output()) == [Order(number=1), Order(number=2)]
    assert list(attach(desk.growing, start(desk.growing, "c")).output())[-1].value == Order(number=3)


def test_a_pause_and_its_resume_are_one_log(provider, home):
    desk = desk_of(provider.model(), **home)
    run_id = start(desk.chat, "c1", "call pay {}")
    with pytest.raises(Paused) as paused:
        attach(desk.chat, run_id).result()
    before = until_end(attach(desk.chat, run_id))
    assert (before[-1].type, statuses(desk), paused.value.usage.total_tokens) == ("paused", {run_id: "waiting"}, 11)
    with pytest.raises(ResumeError):
        resume(desk.chat, run_id, {"unknown": True})
    for _ in range(2):
        assert resume(desk.chat, run_id, {paused.value.requests[0].id: True}) == "re: = paid"
    events = list(attach(desk.chat, run_id))
    assert [each.number for each in events] == [*range(1, len(events) + 1)]
    assert [each.step for each in events if each.type == "step_start"] == [1, 2]
    assert "".join(attach(desk.chat, run_id, len(before)).output()) == "re: = paid"
    assert [(each.status, each.usage.total_tokens) for each in AiServices.runs(desk)] == [("done", provider.tokens)]


@pytest.mark.parametrize("message", ["slow 5000", "call pay {}"])
def test_a_run_is_cancelled_whether_it_works_or_waits(provider, home, message):
    desk = desk_of(provider.model(), **home)
    run_id = start(desk.chat, "c1", message)
    with suppress(Paused), attach(desk.chat, run_id) as run:
        next((event for event in run if event.type == "text_delta"), None)
    requests = [request for run in AiServices.paused(desk) for request in run.requests]
    attach(desk.chat, run_id).cancel()
    with pytest.raises(Cancelled) as cancelled:
        attach(desk.chat, run_id).result()
    assert (statuses(desk), AiServices.paused(desk), AiServices.recover(desk)) == ({run_id: "cancelled"}, [], [])
    assert cancelled.value.usage.total_tokens > 0
    with pytest.raises(ResumeError, match="was cancelled"):
        resume(desk.chat, run_id, {request.id: True for request in requests})
    assert desk.chat("c1", "hi") == "re: hi"


def test_a_failure_reaches_readers_and_the_log(provider, caplog):
    desk = desk_of(provider.model())
    run_id = start(desk.chat, "c1", "call fails {}")
    with pytest.raises(AiServiceError, match="ValueError: Out of stock"):
        attach(desk.chat, run_id).result()
    attach(desk.chat, run_id).cancel()
    eventually(lambda: "has failed" in caplog.text)
    assert statuses(desk) == {run_id: "failed"}


def test_a_repeated_start_is_one_run(provider):
    desk = desk_of(provider.model())

    @workflow
    def work() -> str:
        run_id = start(desk.chat, "c2", "from a workflow")
        return ask("Go on?") and run_id

    with options(run_id="r1"):
        assert [start(desk.chat, "c1", "slow 20") for _ in range(2)] == ["r1", "r1"]
        with pytest.raises(ResumeError, match="another 'message'"):
            start(desk.chat, "c1", "other")
    with pytest.raises(Paused) as paused:
        work()
    other = resume(work, paused.value.run_id, {paused.value.requests[0].id: "yes"})
    assert [attach(desk.chat, each).result().value for each in ("r1", other)] == [words(20), "re: from a workflow"]
    assert len(provider.requests) == 2


def test_runs_without_a_log_are_listed_with_their_status(provider, home):
    desk = desk_of(provider.model(), **home)
    for run_id, message in {"done": "hi", "waiting": "call pay {}", "failed": "call fails {}"}.items():
        with suppress(Paused, ValueError), options(run_id=run_id):
            desk.chat(run_id, message)
    with options(run_id="cancelled"), stream(desk.chat, "c", "slow 5000") as run:
        next(event for event in run if event.type == "text_delta")
        assert statuses(desk)["cancelled"] == "running"
    runs = AiServices.runs(desk)
    assert [(run.status, run.usage.total_tokens > 0) for run in runs] == [(run.run_id, True) for run in runs]
    assert [run.run_id for run in AiServices.runs(desk, limit=2, after=runs[0])] == ["failed", "waiting"]
    assert AiServices.runs(desk, after="waiting") == AiServices.runs(desk.chat, "done") == runs[3:]
    assert AiServices.runs(desk.order) == []
    with pytest.raises(ResumeError, match="kept no events"):
        attach(desk.chat, "done")
    with pytest.raises(DefinitionError, match="'waiting'"):
        AiServices.runs(desk, "wating")


def test_feedback_is_kept_with_its_run(home):
    desk = desk_of(Script('{"number": 7}').model, record=True, **home)
    desk.order("a")
    [run] = AiServices.runs(desk)
    feedback(desk.order, run.run_id, score=1)
    feedback(desk.order, run.run_id, score=0, comment="Wrong order.", expected={"number": 8})
    assert (run.feedback, AiServices.runs(desk)[0].feedback) == (None, Feedback(0, "Wrong order.", Order(number=8)))
    for wrong in ({}, {"score": "good"}, {"score": float("nan")}, {"expected": "eight"}):
        with pytest.raises(DefinitionError):
            feedback(desk.order, run.run_id, **wrong)
    with pytest.raises(ResumeError):
        feedback(with_options(desk.order, scope="bolt"), run.run_id, score=1)


def test_a_recorded_call_has_its_requests_and_is_never_run_again(provider, home):
    desk = desk_of(provider.model(), record=True, **home)
    run_id = stream(desk.chat, "c1", "call look {}").result().run_id
    sent = attach(desk.chat, run_id).requests()
    assert [(each.step, each.body) for each in sent] == [(1, provider.requests[0][1]), (2, provider.requests[1][1])]
    with pytest.raises(ResumeError, match="only recorded"):
        resume(desk.chat, run_id)
    with pytest.raises(Paused) as paused:
        desk.chat("c1", "call pay {}")
    assert resume(desk.chat, paused.value.run_id, {paused.value.requests[0].id: True}) == "re: = paid"
    assert (len(attach(desk.chat, paused.value.run_id).requests()), len(provider.requests)) == (2, 4)
    AiServices.memory(desk, "c1").clear()
    assert AiServices.runs(desk) == []


@pytest.mark.parametrize("is_started", [False, True])
def test_what_guardrails_hide_is_not_in_the_log(is_started):
    judge, store = Script(forever=echo).model, InProcessStore()

    def mask(text: str) -> str:
        judge.call(text)
        if "stop" in text:
            raise GuardrailError("No.")
        return text.replace("SECRET", "***")

    def reject(text: str) -> None:
        if "SECRET" in text:
            raise Reprompt(f"Do not say {text}")

    keywords = {"input_guardrails": [mask], "output_guardrails": [reject], "extra_body": {"key": "SECRET"}}
    acme = with_options(desk_of(Script("SECRET", "Fine.").model, store=store, record=True, **keywords), scope="acme")
    for text in ("my SECRET", "stop SECRET"):
        with suppress(GuardrailError):
            attach(acme.chat, start(acme.chat, "c1", text)).result() if is_started else acme.chat("c1", text)
    assert [run.status for run in AiServices.runs(acme)] == ["failed", "done"]
    stored = json.dumps([*export_scope(store, "acme")])
    assert ("my ***" in stored, "SECRET" in stored) == (True, False)


def test_a_run_expires_with_its_log_and_a_reader_hears_of_a_deletion(provider):
    desk = desk_of(provider.model(), retain=0.3)
    run_id = start(desk.chat, "c1", "hi")
    attach(desk.chat, run_id).result()
    eventually(lambda: not AiServices.runs(desk))
    with pytest.raises(ResumeError):
        attach(desk.chat, run_id)
    forget(desk.chat, run_id)


def test_erasure_stops_a_started_run_and_leaves_nothing(provider):
    store = InProcessStore()
    acme = with_options(desk_of(provider.model(), store=store), scope="acme")
    run = attach(acme.chat, start(acme.chat, "c1", "slow 50000"))
    erase_scope(store, "acme")
    assert asyncio.run(store.keys("")) == []
    with pytest.raises(ResumeError):
        run.result()


# Takeovers. A loop that ends leaves its runs as a dead process does, but for the wait for their leases.


def abandon(function, *args, until, **kwargs):
    async def main():
        run_id = await astart(function, *args, **kwargs)
        while not until(run_id):
            await asyncio.sleep(0.01)
        return run_id

    return asyncio.run(main())


def test_a_takeover_tells_readers_which_output_to_drop(provider, home, caplog):
    desk = desk_of(provider.model(), **home)
    acme, shown = with_options(desk, scope="acme"), threading.Event()

    def read(run_id):
        for event in attach(acme.chat, run_id):
            events.append(event)
            shown.set() if event.type == "text_delta" else None

    events, readers = [], {}

    def has_shown(run_id):
        if not readers:
            readers[run_id] = threading.Thread(target=read, args=(run_id,))
            readers[run_id].start()
        return shown.is_set()

    run_id = abandon(acme.chat, "c1", "slow 60", until=has_shown)
    assert (statuses(acme), AiServices.recover(with_options(desk, scope="bolt"))) == ({run_id: "abandoned"}, [])
    assert (AiServices.recover(desk), AiServices.recover(desk)) == ([run_id], [])
    readers[run_id].join()
    [retry] = [each for each in events if each.type == "retry"]
    assert "".join(each.text for each in events if each.type == "text_delta" and each.step != retry.step) == words(60)
    assert ([each.number for each in events], retry.is_takeover) == ([*range(1, len(events) + 1)], True)
    assert "".join(attach(acme.chat, run_id).output()) == words(60)
    assert (len(AiServices.memory(acme, "c1").turns()), f"{run_id} of chat was abandoned" in caplog.text) == (1, True)


def test_a_workflow_is_taken_over_without_repeating_what_it_had_finished():
    done, script = [], Script(forever=echo)

    @step
    async def charge(number: int) -> int:
        done.append(number)
        await asyncio.sleep(1000 if done == [1, 2] else 0)
        return number

    @workflow
    async def work() -> int:
        await script.model.acall("hi")
        return await charge(1) + await charge(2)

    run_id = abandon(work, until=lambda _: done == [1, 2])
    AiServices.recover(work)
    events = list(attach(work, run_id))
    assert (events[-1].result.value, done, len(script.requests)) == (3, [1, 2, 2], 1)
    assert [each.text for each in events if each.type == "text_delta"] == ["re: hi"]


def test_a_run_that_lacks_a_secret_stays_abandoned_until_it_is_given(provider):
    desk, token = desk_of(provider.model()), SecretStr("hush")
    first = abandon(desk.secret, "slow 30", token, until=lambda _: provider.requests)
    second = abandon(desk.secret, "slow 31", token, until=lambda _: provider.requests[1:])
    assert (AiServices.recover(desk), set(statuses(desk).values())) == ([], {"abandoned"})
    assert resume(desk.secret, first, token=token) == words(30)
    assert AiServices.recover(desk, lambda run: {"token": token, "unused": run.scope}) == [second]
    assert attach(desk.secret, second).result().value == words(31)
    assert set(statuses(desk).values()) == {"done"}


def test_an_abandoned_run_can_be_cancelled_and_one_that_kills_its_workers_fails(provider, ceilings):
    desk, ceilings.takeovers = desk_of(provider.model()), 2
    cancelled = abandon(desk.chat, "c1", "slow 5000", until=lambda _: provider.requests)
    attach(desk.chat, cancelled).cancel()
    deadly = abandon(desk.chat, "c2", "slow 5000", until=lambda _: provider.requests[1:])

    async def take_over():
        before, taken = len(provider.requests), await AiServices.arecover(desk)
        while taken and len(provider.requests) == before:
            await asyncio.sleep(0.01)
        return taken

    assert [asyncio.run(take_over()) for _ in range(3)] == [[deadly], [deadly], []]
    assert statuses(desk) == {cancelled: "cancelled", deadly: "failed"}
    with pytest.raises(AiServiceError, match="ceilings.takeovers"):
        attach(desk.chat, deadly).result()
