import asyncio
import os
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiservice import AiServices, DefinitionError, GuardrailError, InProcessStore, options, tool
from aiservice.agents import Agent, TurnLoop
from tests.fakes import Script, call, echo
from tests.flow.test_checkpoints import answered


def worker(act, store=None, **keywords):
    """For each item it calls a tool, and then answers."""

    def reply(request):
        last = request["messages"][-1]
        return "done" if last["role"] == "tool" else call("act", item=last["content"])

    return Agent("worker", Script(forever=reply).model, tools=[tool(act, name="act", **keywords)], store=store)


def drained(loop):
    loop.stop("idle")
    return loop.run()


def test_items_wait_in_the_store_and_a_turn_takes_what_is_picked(home):
    def new_loop(**keywords):
        return TurnLoop(Agent(home["name"], Script(forever=echo).model, store=home["store"]), session="s", **keywords)

    for item in ("a", "b", "a", "later"):
        new_loop().push(item)
    assert TurnLoop(new_loop()._agent, session="another").unhandled() == []
    with options(scope="other"):
        assert new_loop().unhandled() == []
    turns = []
    loop = new_loop(pick=lambda items: [each for each in items if each != "later"][:2], on_turn=turns.append)
    assert drained(loop) == ["later"]
    assert [(each.items, each.result.value) for each in turns] == [(["a", "b"], "re: a\n\nb"), (["a"], "re: a")]
    assert drained(new_loop()) == []


def test_a_waiting_loop_is_woken_and_leaves_nothing_stored():
    ended, store, types = threading.Event(), InProcessStore(), []
    agent = Agent("a", Script(echo).model, store=store)
    loop = TurnLoop(agent, on_turn=lambda _: ended.set(), on_event=lambda event: types.append(event.type))
    (thread := threading.Thread(target=loop.run)).start()
    TurnLoop(agent).push("from elsewhere")
    assert ended.wait(20)
    loop.stop("idle")
    thread.join()
    assert ("text_delta" in types, asyncio.run(store.keys(""))) == (True, [])


@pytest.mark.parametrize(
    ("replace", "order"),
    [(False, [("urgent", True), ("a", True), ("b", True)]), (True, [("a", False), ("urgent", True), ("b", True)])],
)
async def test_a_push_preempts_at_a_safe_point(replace, order):
    acted, turns = [], []

    async def act(item: str) -> None:
        acted.append(item)
        if item == "a":
            await loop.apush("urgent", "tools", replace=replace)
            await asyncio.sleep(0.05)

    loop = TurnLoop(worker(act), on_turn=turns.append)
    for item in "ab":
        await loop.apush(item)
    loop.stop("idle")
    await loop.arun()
    assert ([(each.items[0], bool(each.result)) for each in turns], acted) == (order, ["a", "urgent", "b"])


@pytest.mark.parametrize(
    ("when", "unhandled"),
    [("idle", []), ("turn", ["b"]), ("model", ["a", "b"]), ("tools", ["a", "b"]), ("now", ["a", "b"])],
)
def test_each_way_to_stop_reports_what_is_left_for_the_next_run(when, unhandled):
    acted, turns = [], []

    def act(item: str) -> None:
        acted.append(item)
        if item == "a":
            loop.stop(when)

    loop = TurnLoop(worker(act), on_turn=turns.append)
    for item in "ab":
        loop.push(item)
    assert loop.run() == unhandled
    assert (drained(loop), acted, [each.items for each in turns]) == ([], ["a", "b"], [["a"], ["b"]])


def test_a_failed_turn_keeps_its_items_unless_its_error_is_skipped():
    def refuse(text: str) -> None:
        if text == "bad":
            raise GuardrailError("No.")

    agent, turns = Agent("a", Script(forever=echo).model, input_guardrails=[refuse]), []
    for item in ("bad", "good"):
        TurnLoop(agent).push(item)
    with pytest.raises(GuardrailError):
        drained(TurnLoop(agent))
    assert TurnLoop(agent).unhandled() == ["bad", "good"]
    drained(TurnLoop(agent, skip=GuardrailError, on_turn=turns.append))
    assert [(each.items, type(each.error)) for each in turns] == [(["bad"], GuardrailError), (["good"], type(None))]


def test_a_turn_that_pauses_waits_for_its_answer_while_the_loop_goes_on():
    acted, turns = [], []
    agent = worker(lambda item: acted.append(item), approval=lambda item: item == "a")
    loop = TurnLoop(agent, on_turn=turns.append)
    for item in "ab":
        loop.push(item)
    assert (drained(loop), acted, len(AiServices.paused(agent))) == ([], ["b"], 1)
    assert (answered(agent, turns[0].paused, True), acted) == ("done", ["b", "a"])


STEPS = st.tuples(
    st.sampled_from(
        [None, None, None, "model", "tools", "stop idle", "stop turn", "stop tools", "stop model", "stop now", "cancel"]
    ),
    st.integers(0, 60),
)


@settings(max_examples=600 if os.environ.get("AISERVICE_TEST_FULL") else 60)
@given(st.lists(STEPS, max_size=14), st.integers(1, 3))
@pytest.mark.slow
def test_no_item_is_lost_or_handled_twice(steps, batch):
    store, acted, handled, pushed = InProcessStore(), [], [], []

    async def act(item: str) -> None:
        acted.extend(item.split())

    async def ended(turn):
        handled.extend(turn.items)

    def start():
        loop = TurnLoop(agent, pick=lambda items: items[:batch], on_turn=ended, session="s")
        return loop, asyncio.create_task(loop.arun())

    async def main():
        loop, running = start()
        for step, ticks in [*steps, ("stop idle", 0)]:
            for _ in range(ticks):
                await asyncio.sleep(0)
            if step in (None, "model", "tools"):
                pushed.append(f"item{len(pushed)}")
                await loop.apush(pushed[-1], step)
                continue
            running.cancel() if step == "cancel" else loop.stop(step.split()[1])
            await asyncio.wait([running])
            assert sorted(handled + (await loop.aunhandled() if running.cancelled() else running.result())) == sorted(
                pushed
            )
            loop, running = start()
        loop.stop("idle")
        assert await running == []
        assert asyncio.all_tasks() == {asyncio.current_task()}

    agent = worker(act, store)
    asyncio.run(main())
    assert sorted(handled) == sorted(pushed)
    assert len(acted) == len(set(acted))
    said = [
        word for each in AiServices.memory(agent, "s").messages() if each.role == "user" for word in each.text.split()
    ]
    assert sorted(said) == sorted(pushed)


async def test_a_turn_that_is_reported_as_the_loop_is_cancelled_is_over():
    async def ended(turn):
        running.cancel()

    loop = TurnLoop(worker(lambda item: None, store := InProcessStore()), on_turn=ended)
    await loop.apush("a")
    await asyncio.wait([running := asyncio.create_task(loop.arun())])
    assert (running.cancelled(), await loop.aunhandled(), await store.keys("run/")) == (True, [], [])


@pytest.mark.slow
def test_an_inbox_outlives_a_killed_process(tmp_path):
    url, acted = f"sqlite:///{tmp_path}/a.db", []
    code = f"""if True:
        import os, aiservice
        from tests.agents.test_turn_loop import TurnLoop, worker
        aiservice.ceilings.lease_seconds = 0.5
        loop = TurnLoop(worker(lambda item: item == "b" and os.kill(os.getpid(), 9), {url!r}))
        for item in "abc":
            loop.push(item)
        loop.run()
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == -9
    loop = TurnLoop(worker(lambda item: acted.append(item), url))
    assert (loop.unhandled(), drained(loop), acted) == (["b", "c"], [], ["c"])


def test_a_loop_stops_once_it_has_been_idle_for_the_given_time():
    ended = []

    def on_turn(turn):
        ended.append(time.monotonic())
        if len(ended) == 1:
            threading.Timer(0.05, loop.push, ["second"]).start()

    loop = TurnLoop(worker(lambda item: time.sleep(0.6)), on_turn=on_turn)
    loop.push("first")
    loop.stop("idle", after=timedelta(seconds=0.5))
    assert (loop.run(), len(ended)) == ([], 2)
    assert time.monotonic() - ended[-1] >= 0.5


def test_a_firmer_stop_does_not_wait_for_the_idle_time():
    async def main():
        loop = TurnLoop(worker(lambda item: None))
        for firmer in ("idle", "turn"):
            loop.stop("idle", after=1000)
            running = asyncio.create_task(loop.arun())
            await asyncio.sleep(0.05)
            assert not running.done()
            loop.stop(firmer)
            assert await asyncio.wait_for(running, 10) == []

    asyncio.run(main())


@pytest.mark.parametrize(("when", "after"), [("turn", 1), ("idle", -1), ("idle", "1")])
def test_an_idle_time_that_means_nothing_is_refused(when, after):
    with pytest.raises(DefinitionError, match="after="):
        TurnLoop(worker(lambda item: None)).stop(when, after=after)
