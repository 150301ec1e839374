"""Started runs that are cancelled, erased, or let down by their store or their own code."""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from aiservice import (
    AiServices,
    Cancelled,
    DefinitionError,
    GuardrailError,
    InProcessStore,
    StoreError,
    astart,
    attach,
    erase_scope,
    export_scope,
    start,
    step,
    with_options,
    workflow,
)
from aiservice.stores import open_store
from aiservice.testing import ScriptedModel, call
from tests.background.provider import words
from tests.background.test_runs import desk_of, statuses, until_end
from tests.memory.test_editing import FiveMethods
from tests.serve.kit import eventually


def test_a_sync_workflow_stops_before_its_next_step_and_may_clean_up():
    done = []

    @step
    def effect(name: str) -> None:
        done.append(name)
        time.sleep(0.05)

    @workflow
    def many() -> None:
        try:
            for number in range(200):
                effect(str(number))
        finally:
            effect("clean up")

    run = attach(many, start(many))
    eventually(lambda: done)
    run.cancel()
    with pytest.raises(Cancelled):
        run.result()
    assert len(done) < 200 and done[-1] == "clean up"


def test_cancelling_a_run_that_waits_keeps_the_tools_that_had_run():
    model = ScriptedModel(call("look"), call("pay"), "Hello.")
    desk = desk_of(model)
    until_end(attach(desk.chat, run_id := start(desk.chat, "c1", "Go.")))
    attach(desk.chat, run_id).cancel()
    desk.chat("c1", "And now?")
    assert [each.text for each in model.requests[-1].messages if not each.is_error] == [
        "Go.",
        "",
        "seen",
        "",
        "And now?",
    ]


def test_erasure_waits_for_the_first_turn_of_a_conversation(provider, home):
    store = open_store(home.get("store") or InProcessStore())
    acme = with_options(desk_of(provider.model(), **home | {"store": store}), scope="acme")
    with ThreadPoolExecutor() as pool:
        pool.submit(acme.chat, "new", "slow 30")
        eventually(lambda: provider.requests)
        erase_scope(store, "acme")
    assert list(export_scope(store, "acme")) == []


def test_clearing_deletes_the_runs_that_never_began_a_turn(provider):
    def polite(text: str) -> None:
        if text == "rude":
            raise GuardrailError("No.")

    store = InProcessStore()
    acme = with_options(desk_of(provider.model(), store=store, record=True, input_guardrails=[polite]), scope="acme")
    with pytest.raises(GuardrailError):
        acme.chat("c1", "rude")
    first = start(acme.chat, "c1", "slow 50")
    eventually(lambda: provider.requests)
    in_line = attach(acme.chat, start(acme.chat, "c1", "A secret."))
    in_line.cancel()
    until_end(in_line), until_end(attach(acme.chat, first))
    AiServices.memory(acme, "c1").clear()
    assert json.dumps(list(export_scope(store, "acme"))) == "[]"


@pytest.mark.parametrize("error", [StoreError, ConnectionError])
def test_a_write_that_fails_once_loses_no_event(provider, error):
    store, failures = FiveMethods(), [error("Down.")]
    append = store.append

    async def failing(key, records, lease):
        if failures and b"text_delta" in records[0]:
            raise failures.pop()
        await append(key, records, lease)

    store.append = failing
    desk = desk_of(provider.model(), store=store)
    run_id = start(desk.chat, "c1", "slow 60")
    eventually(lambda: AiServices.recover(desk) or statuses(desk)[run_id] == "done")
    until_end(attach(desk.chat, run_id))
    assert not failures and "".join(attach(desk.chat, run_id).output()) == words(60)


@pytest.mark.parametrize(("error", "status"), [(SystemExit, "failed"), (asyncio.CancelledError, "cancelled")])
def test_what_the_code_raises_itself_is_no_reason_for_a_takeover(error, status):
    @workflow
    async def quits() -> None:
        raise error

    until_end(attach(quits, run_id := start(quits)))
    assert (AiServices.recover(quits), statuses(quits)) == ([], {run_id: status})


def test_a_run_that_cannot_be_stored_is_refused_and_leaves_nothing(provider):
    store = InProcessStore()
    acme = with_options(desk_of(provider.model(), store=store), scope="acme")
    with pytest.raises(StoreError, match="nothing was written"):
        start(acme.chat, "c1", "Half an emoji: \ud83d")
    assert (list(export_scope(store, "acme")), provider.requests) == ([], [])
    with pytest.raises(DefinitionError, match="tags="):
        with_options(acme, tags={"share": float("nan")})


def test_a_run_works_on_the_arguments_as_they_were():
    go = threading.Event()

    @workflow
    def total(items: list[int]) -> int:
        go.wait()
        return sum(items)

    run_id = start(total, items := [1, 2])
    items.clear()
    go.set()
    assert attach(total, run_id).result().value == 3


async def test_a_sync_read_that_would_block_the_runs_loop_is_refused(provider):
    desk = desk_of(provider.model())
    run_id = await astart(desk.chat, "c1", "slow 5")
    with pytest.raises(DefinitionError, match="Await the async form"):
        attach(desk.chat, run_id).result()
    assert (await attach(desk.chat, run_id)).value == words(5)
    while len(asyncio.all_tasks()) > 1:
        await asyncio.sleep(0.01)


def test_a_run_that_is_at_work_does_not_expire():
    go = threading.Event()

    @workflow(retain=0.05)
    def slow() -> None:
        go.wait()

    run_id = start(slow)
    time.sleep(0.1)
    listed = statuses(slow)
    go.set()
    assert listed == {run_id: "running"}
