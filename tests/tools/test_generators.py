"""Tools that are generators, and tools that meet a connection of another thread."""

import asyncio
import functools
import sqlite3
import threading
import time
from contextlib import closing, suppress

import pytest

from aiservice import Cancelled, DefinitionError, ToolError, ask, attach, options, resume, start, tool
from aiservice.agents import Agent
from aiservice.testing import ScriptedModel, call
from tests.flow.test_checkpoints import answered, pause_of
from tests.rules import assert_event_rules, read_all


def using(function, keywords=None, **options):
    """An agent that calls the function, and answers with what it was told."""
    model = ScriptedModel(call("work"), lambda request: request.messages[-1].text)
    return Agent(model=model, tools=[tool(function, name="work", **options)], **{"name": "a"} | (keywords or {}))


def progress_in(events):
    return [event.data for event in events if event.type == "tool_progress"]


def counting():
    state = {"done": 0}
    for state["done"] in (1, 2):
        yield state
    return "Counted."


async def listing():
    yield "a"
    yield "b"


def decorated(function):
    @functools.wraps(function)
    def wrapper():
        return function()

    return wrapper


@pytest.mark.parametrize("options", [{}, {"parallel": True}, {"timeout": 10}])
@pytest.mark.parametrize(
    ("function", "progress", "told"),
    [
        (counting, [{"done": 1}, {"done": 2}], "Counted."),
        (listing, ["a", "b"], '["a","b"]'),
        (decorated(listing), ["a", "b"], '["a","b"]'),
        (lambda: (yield from "ab"), ["a", "b"], '["a","b"]'),
    ],
)
def test_yields_are_progress_and_the_result_is_what_is_returned_or_else_all_of_them(function, progress, told, options):
    events, error = read_all(using(function, **options).stream("Go."))
    assert_event_rules(events, error)
    assert [event.type for event in events if event.group == "action"] == [
        "tool_start",
        *["tool_progress"] * 2,
        "tool_result",
    ]
    results = (
        events[-1].result,
        using(function, **options).call("Go."),
        asyncio.run(using(function, **options).acall("Go.")),
    )
    assert [(progress_in(each.events), each.value) for each in results] == [(progress, told)] * 3


def test_a_sync_reader_sees_each_step_before_the_next_runs_on_its_own_thread():
    log = []

    def work():
        for number in range(2):
            log.append(threading.get_ident())
            yield number

    for event in using(work).stream("Go."):
        log += progress_in([event])
    assert log == [threading.get_ident(), 0, threading.get_ident(), 1]


@pytest.mark.parametrize("leave", ["break", "cancel"])
def test_a_reader_that_leaves_closes_the_generator_on_its_thread(leave):
    def work():
        with db:
            while True:
                db.execute("insert into t values (1)")
                yield "Written."

    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("create table t (x)")
        with suppress(Cancelled), using(work).stream("Go.") as run:
            for event in run:
                if event.type == "tool_progress" and leave == "break":
                    break
                if event.type == "tool_progress":
                    run.cancel()
        assert (db.in_transaction, db.execute("select * from t").fetchall()) == (False, [])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_timeout_stops_an_endless_generator(is_async):
    closed = threading.Event()

    def work():
        try:
            while True:
                yield time.sleep(0.005)
        finally:
            closed.set()

    async def async_work():
        with closing(work()) as steps:
            for item in steps:
                yield item

    assert "timed out" in using(async_work if is_async else work, timeout=0.2)("Go.")
    assert closed.wait(10)


def test_a_generator_fails_and_is_converted_as_any_tool():
    def work():
        yield "Trying."
        raise ToolError("No luck.")

    assert using(work).stream("Go.").result().value == "No luck."
    assert (using(counting, convert=str.upper)("Go."), using(listing, convert="".join)("Go.")) == ("COUNTED.", "ab")


def test_a_generator_can_ask_and_its_progress_is_kept_for_attached_readers(home):
    def work():
        yield "Asking."
        return ask("Name?")

    agent = using(work, home)
    assert answered(agent, pause_of(agent.stream("Go.").result), "Ada") == "Ada"
    agent = using(counting, home)
    assert progress_in(attach(agent, start(agent, "Go."))) == [{"done": 1}, {"done": 2}]


def test_a_generator_that_was_cut_off_in_a_durable_run_does_not_run_again():
    agent = using(counting)
    with options(run_id="r"), agent.stream("Go.") as run:
        next(event for event in run if event.type == "tool_progress")
    assert "outcome is unknown" in resume(agent, "r")


def test_what_would_be_the_answer_is_not_shown_before_the_guardrail_has_it():
    result = using(listing, {"output_guardrails": [lambda text: "Hidden."]}, return_direct=True).call("Go.")
    assert (progress_in(result.events), result.value) == ([], "Hidden.")


def test_an_async_tool_with_the_callers_connection_is_told_what_to_do_and_each_mend_works():
    def count() -> int:
        return db.execute("select 7").fetchone()[0]

    async def async_count() -> int:
        return count()

    with closing(sqlite3.connect(":memory:")) as db:
        with pytest.raises(DefinitionError, match=r"async tool work .* plain `def`.*check_same_thread=False"):
            using(async_count, {"on_tool_error": str})("Go.")
        with pytest.raises(sqlite3.ProgrammingError, match="without timeout= or parallel=True"):
            using(count, timeout=10)("Go.")
        assert using(count)("Go.") == asyncio.run(using(async_count).acall("Go.")).value == "7"
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        assert using(async_count)("Go.") == "7"
