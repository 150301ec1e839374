"""Nested fields, named outputs, edges that only order, fields of the input, and fallbacks."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from typing import Literal

import pytest
from pydantic import BaseModel

from aiservice import Approve, DefinitionError, GuardrailError, Injected, ask, attach, options, resume, start
from aiservice.agents import Agent
from aiservice.flow import END, START, Graph, RetryPolicy, chain
from aiservice.testing import ScriptedModel
from tests.flow.test_checkpoints import answered, asking, pause_of
from tests.flow.test_graphs import double, drawn


class Customer(BaseModel):
    name: str
    age: int = 30


class Order(BaseModel):
    customer: Customer
    tone: str = "dry"


ORDER = Order(customer=Customer(name="Ada"))


def orders(names: str) -> Iterator[Order]:
    for name in names.split():
        yield Order(customer=Customer(name=name))


def broken(x: int) -> int:
    raise OSError("down")


def both_ways(flow, input):
    value = flow(input)
    assert asyncio.run(flow.acall(input)).value == flow.stream(input).result().value == value
    return value


# Nested fields.


def test_a_path_fills_the_parameter_that_is_named_as_its_last_part():
    graph = Graph(input=Order).node("greet", lambda age, name: f"{name}, {age}").edge("greet", END)
    graph.edge(START, "greet", field="customer.name").edge(START, "greet", field="customer.age")
    assert both_ways(graph.compile(), ORDER) == "Ada, 30"


def test_a_path_goes_through_dicts_and_finds_a_key_with_a_dot():
    flow = Graph().edge(START, END, field="a.b").compile()
    assert (flow({"a": {"b": 1}}), flow({"a.b": 2})) == (1, 2)
    with pytest.raises(DefinitionError, match=r"'a\.b', which this dict lacks"):
        flow({"a": None})


@pytest.mark.parametrize(
    ("field", "told"), [("customer.nmae", "which Order lacks"), ("customer.name", "gives str"), (3, "a field's name")]
)
def test_a_path_is_checked_against_the_types(field, told):
    with pytest.raises(DefinitionError, match=told):
        Graph(input=Order).node("n", double).edge(START, "n", field=field).edge("n", END).compile()


def test_a_field_of_each_chunk_is_read_while_the_stream_is_made():
    read = threading.Event()

    def source(_: str) -> Iterator[dict]:
        yield {"delta": {"text": "a"}}
        assert read.wait(10)
        yield from ({"usage": 3}, {"delta": {"text": "b"}})

    def shout(texts: Iterator[str]) -> Iterator[str]:
        for text in texts:
            read.set()
            yield text.upper()

    graph = drawn("START>source shout>END", source=source, shout=shout).edge("source", "shout", field="delta.text")
    assert list(graph.compile().stream("").output()) == ["A", "B"]


def test_the_fields_of_a_stream_are_joined_for_a_value_and_streamed_as_the_output():
    flow = drawn("START>orders", orders=orders).edge("orders", END, field="customer.name").compile()
    assert (both_ways(flow, "a b"), list(flow.stream("a b").output()), flow("")) == ("ab", ["a", "b"], "")

    def total(ages: list[int]) -> int:
        return sum(ages)

    graph = drawn("START>orders total>END", orders=orders, total=total).edge("orders", "total", field="customer.age")
    assert graph.compile()("a b") == 60


def test_a_field_that_no_chunk_has_is_an_error():
    def source(_) -> Iterator[dict]:
        yield {"text": "a"}

    def read(texts: Iterator[str]) -> str:
        return "".join(texts)

    with pytest.raises(DefinitionError, match="'txet', which each chunk lacks"):
        drawn("START>source read>END", source=source, read=read).edge("source", "read", field="txet").compile()(1)


# Named outputs.


def test_edges_into_the_end_fill_named_and_nested_fields():
    graph = drawn("START>n n>END", n=lambda order: 1).edge(START, END, field="tone", to="tone")
    graph.edge(START, END, field="customer.name", to="who.name").edge(START, END, field="customer.age", to="who.age")
    assert both_ways(graph.compile(), ORDER) == {"n": 1, "tone": "dry", "who": {"name": "Ada", "age": 30}}


def test_conditional_edges_from_one_node_fill_only_their_own_fields():
    graph = Graph().edge(START, END, to="small", when=lambda x: x < 5).edge(START, END, to="odd", when=lambda x: x % 2)
    assert [graph.compile()(x) for x in (1, 2, 7)] == [{"small": 1, "odd": 1}, {"small": 2}, {"odd": 7}]


def test_a_field_within_another_edges_field_is_refused():
    with pytest.raises(DefinitionError, match=r"both 'a' and 'a\.b'"):
        Graph().edge(START, END, to="a").edge(START, END, to="a.b").compile()


def test_streams_are_merged_into_the_output_as_they_are_made():
    turns = [asyncio.Event() for _ in range(4)]

    def taking(*numbers):
        async def speak(_: str) -> AsyncIterator[str]:
            for number in numbers:
                await (turns[number - 1].wait() if number else asyncio.sleep(0))
                yield str(number)

        return speak

    graph = drawn("START>a START>b", a=taking(0, 2), b=taking(1, 3)).edge("a", END, to="x").edge("b", END, to="y.z")

    async def read():
        run, chunks = graph.compile().stream(""), []
        async with asyncio.timeout(10):
            async for chunk in run.output():
                turns[len(chunks)].set()
                chunks.append(chunk)
        return chunks, (await run).value

    merged = [{"x": "0"}, {"y": {"z": "1"}}, {"x": "2"}, {"y": {"z": "3"}}]
    assert asyncio.run(read()) == (merged, {"x": "02", "y": {"z": "13"}})


def test_an_agents_text_is_merged_with_a_value_and_such_a_flow_is_a_node():
    graph = drawn("START>poet START>size", poet=Agent("poet", ScriptedModel("One two", "One two")), size=len)
    flow = graph.edge("poet", END, to="poem").edge("size", END).compile()
    assert sorted(flow.stream("abc").output(), key=str) == [{"poem": " two"}, {"poem": "One"}, {"size": 3}]
    assert drawn("START>inner", inner=flow).edge("inner", END, field="poem").compile()("abc") == "One two"


def test_a_named_output_is_whole_after_a_pause_and_for_an_attached_reader(home):
    def who(text: str) -> Customer:
        return Customer(name=text, age=ask("Age?", int))

    graph = drawn("START>orders START>who", orders=orders, who=who).edge("who", END, to="who")
    flow = graph.edge("orders", END, field="customer.name", to="names").compile(**home)
    expected = [{"names": "a"}, {"names": "b"}, {"who": Customer(name="a b", age=7)}]
    assert sorted(answered(flow.stream, pause_of(flow, "a b"), 7).output(), key=str) == expected
    run_id = start(flow, "a b")
    answered(flow, pause_of(attach(flow, run_id).result), 7)
    assert attach(flow, run_id).result().value == {"names": "ab", "who": Customer(name="a b", age=7)}
    assert sorted(key for chunk in attach(flow, run_id).output() for key in chunk) == ["names", "names", "who"]


# Edges that only order.


def test_an_ordered_node_waits_and_is_given_only_its_own_value():
    done = []

    def slow(x):
        time.sleep(0.05)
        done.append("slow")

    graph = drawn("START>slow START>next next>END", slow=slow, next=lambda x: (done.pop(), x))
    assert both_ways(graph.order("slow", "next").order("slow", END).compile(), 1) == ("slow", 1)
    assert ("slow", "next", "then") in graph.compile().edges


def test_an_order_neither_starts_nor_stops_a_node_that_has_other_edges():
    ran = []
    graph = drawn("START>END", a=lambda: ran.append("a"), b=lambda: ran.append("b")).order("a", "b")
    flow = graph.edge(START, "a", when=lambda x: "a" in x).edge(START, "b", when=lambda x: "b" in x).compile()
    for wanted in ("a", "b", "ab"):
        ran.clear()
        flow(wanted)
        assert "".join(ran) == wanted


def test_a_node_with_only_orders_runs_once_after_all_of_them_and_after_a_pause(home):
    ran = []
    graph = drawn("START>a START>b last>END", a=asking, b=ran.append, last=lambda: ran.append("last") or "done")
    flow = graph.order("a", "last").order("b", "last").compile(**home)
    paused = pause_of(flow, 1)
    assert (ran[:], answered(flow, paused, 1), ran) == ([1], "done", [1, "last"])


def test_an_order_waits_for_a_whole_stream_and_holds_for_each_round_of_a_cycle():
    seen = []

    def talk(x: int) -> Iterator[str]:
        yield "a"
        time.sleep(0.01)
        seen.append(f"talked {x}")

    graph = drawn("START>top top>talk top>step", top=lambda x: x, talk=talk, step=lambda x: seen.append(x) or x + 1)
    graph.order("talk", "step").edge("step", "top", when=lambda x: x < 2).otherwise("step", END)
    assert (graph.compile()(0), seen) == (2, ["talked 0", 0, "talked 1", 1])


@pytest.mark.parametrize(
    "pause", [{"pause_before": ["charge"]}, {"pause_after": ["charge"]}, {"pause_before": ["ask"]}]
)
@pytest.mark.parametrize("is_approved", [True, False])
def test_a_denial_also_stops_all_that_is_ordered_after_it(home, pause, is_approved):
    ran = []
    nodes = {"ask": double, "charge": double, "ship": lambda: ran.append("ship"), "mail": lambda: ran.append("mail")}
    graph = drawn("START>ask ask>charge START>ship START>mail START>END", **nodes)
    flow = graph.order("charge", "ship").order("ship", "mail").compile(**home, **pause)
    assert answered(flow, pause_of(flow, 1), is_approved) == 1
    assert ran == (["ship", "mail"] if is_approved else [])


def test_a_denial_stops_a_node_that_has_only_orders_and_the_error_says_so():
    graph = drawn("START>a START>b last>END", a=double, b=double, last=lambda: "done")
    flow = graph.order("a", "last").order("b", "last").compile(pause_before=["a"])
    with pytest.raises(DefinitionError, match="at a, which was denied; and before last, which is ordered after a"):
        answered(flow, pause_of(flow, 1), False)


def test_an_order_is_met_by_a_node_that_ran_in_spite_of_a_denial_before_it():
    graph = drawn("START>a START>b a>c b>c START>last last>END", a=double, b=double, c=double, last=double)
    flow = graph.order("c", "last").compile(pause_before=["a"])
    assert answered(flow, pause_of(flow, 1), False) == 2


def test_an_order_that_cannot_hold_is_refused():
    with pytest.raises(DefinitionError, match="after a node that it leads to"):
        drawn("START>a a>b b>END", a=double, b=double).order("b", "a").compile()
    with pytest.raises(DefinitionError, match="nothing fills the parameter 'x'"):
        drawn("START>a b>END", a=double, b=double).order("a", "b").compile()


# Fields of the input.


def test_a_missing_field_is_refused_before_any_node_runs_unless_its_node_may_be_skipped():
    charged = []

    def flow(**keywords):
        graph = Graph().node("charge", charged.append).node("ship", lambda address: address, from_input=True)
        graph.edge(START, "charge").edge("charge", "ship", **keywords)
        return graph.edge("charge", END).edge("ship", END).compile()

    with pytest.raises(DefinitionError, match="takes the field 'address'"):
        flow()({"cents": 5})
    assert charged == []
    flow(when=lambda _: False)({"cents": 5})
    assert charged == [{"cents": 5}]


@pytest.mark.parametrize("pauses", [[], ["last"]])
def test_a_field_of_the_input_is_as_it_was_given_whether_or_not_the_run_paused(pauses):
    def first(order: dict) -> None:
        order["items"].append("first")

    graph = Graph().node("first", first).node("middle", lambda items: items.append("middle"), from_input=True)
    graph.node("last", lambda items: items, from_input=True).edge(START, "first").edge("first", "middle")
    flow = graph.edge("middle", "last").edge("last", END).compile(pause_before=pauses)
    given = {"items": ["tea"]}
    assert (answered(flow, pause_of(flow, given), True) if pauses else flow(given)) == ["tea"]


def test_a_node_takes_fields_of_the_input_beside_its_edge_and_after_a_pause(home):
    def write(count: int, tone: str, who: str) -> str:
        return f"{who} {tone} {count}"

    graph = Graph(input=Order).node("count", lambda: ask("How many?", int))
    graph.node("write", write, from_input={"tone": "tone", "who": "customer.name"})
    flow = graph.edge(START, "count").edge("count", "write").edge("write", END).compile(**home, pause_before=["write"])
    paused = pause_of(answered, flow, pause_of(flow, ORDER), 2)
    assert paused.requests[0].arguments == {"count": 2, "tone": "dry", "who": "Ada"}
    assert answered(flow, paused, Approve({"tone": "warm"})) == "Ada warm 2"


def test_all_parameters_or_those_beside_an_item_come_from_the_input():
    greet = drawn("START>n n>END", n=(lambda name, age=1: (name, age), {"from_input": True})).compile()
    assert (greet({"name": "Ada"}), greet(ORDER.customer)) == (("Ada", 1), ("Ada", 30))
    with pytest.raises(DefinitionError, match="'name' of the flow's input, which this dict lacks"):
        greet({})
    graph = drawn("n>END", n=(lambda by, item: item * by, {"each": True, "from_input": ["by"]}))
    assert both_ways(graph.edge(START, "n", field="items").compile(), {"items": [1, 2], "by": 3}) == [3, 6]


@pytest.mark.parametrize(("args", "kwargs"), [((), {"name": "Ada", "age": 3}), (("Ada", 3), {})])
def test_a_flow_that_is_called_with_its_fields_asks_for_one_input(args, kwargs):
    greet = drawn("START>n n>END", n=(lambda name, age: (name, age), {"from_input": True})).compile()
    with pytest.raises(TypeError, match="as one dict or model"):
        greet(*args, **kwargs)


def test_fields_of_the_input_are_checked_and_never_fill_a_trusted_parameter():
    def pay(tone: int, user: Injected[str]) -> int: ...

    for given, told in ((["user"], "trusted"), (["tnoe"], "'tone'"), (["tone"], "is str"), ({"tone": "x"}, "lacks")):
        with pytest.raises(DefinitionError, match=told):
            Graph(input=Order).node("n", pay, from_input=given).edge(START, "n").edge("n", END).compile()


# Fallbacks.


def test_a_fallback_follows_the_last_retry_and_is_reported(caplog):
    flow = drawn("START>n n>END", n=(broken, {"retry": RetryPolicy(1, delay=0), "fallback": -1})).compile()
    assert both_ways(flow, 1) == -1
    assert [event.attempt for event in flow.call(1).events if event.type == "retry"] == [1, 2]
    assert "The node n failed (OSError)" in caplog.text


def test_a_fallback_function_gets_the_error_and_trusted_values_and_may_raise():
    async def explain(error: Exception, user: Injected[str]) -> str:
        if user == "eve":
            raise error
        return f"{user}: {error}"

    flow = drawn("START>n n>END", n=(broken, {"fallback": explain})).compile()
    assert flow(1, user="ada") == "ada: down"
    with pytest.raises(OSError, match="down"):
        flow(1, user="eve")


def test_a_fallback_stands_for_one_item_a_timeout_and_a_stream_that_has_not_begun():
    async def hang(x):
        await asyncio.sleep(10)

    def talk(x: int) -> Iterator[str]:
        yield from ["a"] * x
        raise OSError("down")

    assert drawn("START>n n>END", n=(lambda x: 6 // x, {"each": True, "fallback": None})).compile()([2, 0]) == [3, None]
    assert drawn("START>n n>END", n=(hang, {"timeout": 0.01, "fallback": "late"})).compile()(1) == "late"
    flow = drawn("START>n n>END", n=(talk, {"fallback": "Sorry."})).compile()
    assert list(flow.stream(0).output()) == ["Sorry."]
    with pytest.raises(OSError, match="down"):
        flow(1)


def test_a_fallback_hides_no_guardrail_and_keeps_no_change_of_the_failed_try():
    def change(x, state: Injected[dict]):
        state["half"] = "done"
        raise x

    flow = drawn("START>n n>END", dict, n=(change, {"fallback": 0})).compile()
    assert flow.call(OSError()).state == {}
    with pytest.raises(GuardrailError):
        flow(GuardrailError("No."))


def test_the_next_node_must_take_what_a_fallback_gives():
    def grade(x: int) -> Literal["a", "b"]: ...

    def show(letter: Literal["a", "b"]) -> str:
        return letter

    assert drawn("START>n n>m m>END", n=(grade, {"fallback": "b"}), m=show).compile().nodes == ["n", "m"]
    with pytest.raises(DefinitionError, match="does not fit"):
        drawn("START>n n>m m>END", n=(broken, {"fallback": None}), m=double).compile()


@pytest.mark.parametrize("run_id", [None, "durable"])
def test_a_resume_keeps_the_substitute_and_does_not_try_the_node_again(home, run_id):
    model = ScriptedModel(OSError("down"))
    graph = drawn("START>n n>wait wait>END", n=(Agent("a", model), {"fallback": None}), wait=lambda x: [x, ask("?")])
    flow = graph.compile(**home)
    with options(run_id=run_id):
        paused = pause_of(flow, "Hi")
    assert (answered(flow, paused, "yes"), len(model.requests)) == ([None, "yes"], 1)


def test_a_pause_is_no_failure_and_a_fallback_may_ask():
    flow = drawn("START>n n>END", n=(asking, {"fallback": 0})).compile()
    assert answered(flow, pause_of(flow, 1), 2) == 3
    flow = chain(drawn("START>n n>END", n=(broken, {"fallback": lambda: ask("Which?", int)})).compile())
    paused = pause_of(flow, 1)
    assert resume(flow, paused.run_id, {paused.requests[0].id: 5}) == 5


def test_a_class_that_was_meant_as_an_empty_fallback_is_refused_before_any_failure():
    with pytest.raises(DefinitionError, match=r"fallback=list would be called with the error\. Give the value \[\]"):
        Graph().node("broken", broken, fallback=list)


def test_a_node_that_uses_the_callers_sqlite_connection_on_another_thread_is_told_what_to_do():
    async def count(x):
        return db.execute("select 1").fetchone()

    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(sqlite3.ProgrammingError) as raised:
        chain(count)(1)
    assert "check_same_thread=False" in raised.value.__notes__[-1]
