"""A run that waits while its code changes. Each test makes its program twice, as two releases on one store."""

import asyncio
import json
import multiprocessing
import subprocess
import threading
import time
import uuid
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Protocol

import httpx
import pytest
from pydantic import BaseModel, Field, SecretStr, create_model

from aiservice import (
    AiServices,
    DefinitionError,
    Injected,
    InProcessStore,
    Message,
    Paused,
    ProviderError,
    ResumeError,
    ask,
    bulk,
    configure,
    memory_id,
    options,
    resume,
    step,
    tool,
    workflow,
)
from aiservice.flow import END, START, Graph
from aiservice.runtime.journal import replay
from aiservice.runtime.journal.replay import Replay
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.testing import ScriptedModel, call


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(replay, "_STILL_SECONDS", 0.05)
    return InProcessStore()


def pause_of(function, *arguments):
    with pytest.raises(Paused) as paused:
        function(*arguments)
    return paused.value


def go_on(function, paused, answer=True, **injected):
    return resume(function, paused.run_id, {request.id: answer for request in paused.requests}, **injected)


def stub(name, hint=str, **keywords):
    def method(self, text: str) -> hint: ...

    method.__name__ = name
    return type(Protocol)("Desk", (Protocol,), {name: configure(**keywords)(method)})


def shop(store, done, *, order=None, name="charge", was=(), cents=500, before=None):
    order = order or create_model("Order", cents=int)
    reader = AiServices.create(stub("read", order), ScriptedModel({"cents": cents}))

    @step(name=name, was=was)
    def charge(order: order) -> str:
        done.append(order.cents)
        return "receipt"

    @workflow(store=store)
    def checkout() -> str:
        if before:
            step(before, name="before")()
        return f"{charge(reader.read('Tea.'))} {ask('A gift?', bool)}"

    return checkout


@pytest.mark.parametrize(
    "change",
    [
        {"order": create_model("Order", note=(str, ""), cents=int)},
        {"order": create_model("Order", cents=int, id=(uuid.UUID, Field(default_factory=uuid.uuid4)))},
        {"order": create_model("Order", cents=int, __module__="elsewhere")},
        {"name": "bill", "was": "charge"},
        {"cents": 99_999},
    ],
)
def test_a_harmless_change_repeats_no_step(store, change):
    done = []
    paused = pause_of(shop(store, done))
    assert (go_on(shop(store, done, **change), paused), done) == ("receipt True", [500])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "bill"}, "got to charge, and now gets to bill"),
        ({"order": create_model("Refund", cents=int)}, "charge, with other arguments"),
        ({"order": create_model("Order", cents=int, reason=str)}, "no longer fits"),
        ({"before": lambda: pytest.fail("It ran.")}, "got to Desk.read, and now gets to before"),
    ],
)
def test_another_way_is_refused_before_any_effect_and_the_old_code_can_still_resume(store, change, cause):
    done = []
    paused = pause_of(shop(store, done))
    with pytest.raises(ResumeError, match=cause):
        go_on(shop(store, done, **change), paused)
    assert AiServices.paused(shop(store, done))[0].requests == paused.requests
    assert (go_on(shop(store, done), paused, False), done) == ("receipt False", [500])


def test_code_that_catches_a_refusal_can_do_nothing_else(store):
    def release(name):
        @workflow(store=store)
        def work() -> None:
            try:
                step(lambda: None, name=name)()
            except Exception:
                step(lambda: pytest.fail("It ran."), name="instead")()
            ask("?", bool)

        return work

    with pytest.raises(ResumeError, match="now gets to new"):
        go_on(release("new"), pause_of(release("old")))


def test_a_value_that_is_made_when_a_reply_is_read_stays_the_same(store):
    ticket, seen = create_model("Ticket", id=(uuid.UUID, Field(default_factory=uuid.uuid4))), []
    desk = AiServices.create(stub("open", ticket), ScriptedModel({}))

    @workflow
    def work() -> None:
        seen.append(desk.open("Hi.").id)
        ask("?", bool)

    go_on(work, pause_of(work))
    assert seen[0] == seen[1]


def test_a_reply_that_was_rejected_stays_rejected_under_a_looser_type(store):
    def release(cents, *replies):
        desk = AiServices.create(stub("draft", create_model("Proposal", cents=cents)), ScriptedModel(*replies))
        return workflow(lambda: (desk.draft("Hi.").cents, ask("Pay?", bool))[0], store=store, name="refund")

    paused = pause_of(release((int, Field(le=1000)), {"cents": 99_999}, {"cents": 500}))
    assert go_on(release(int), paused) == 500


def paying(store, done, method="chat", name="pay", *, method_was=(), tool_was=(), replies=()):
    pay = tool(lambda: done.append(1), name=name, approval=True, was=tool_was)
    desk = AiServices.create(stub(method, was=method_was), ScriptedModel(*replies), tools=[pay], store=store)
    return desk, getattr(desk, method)


def test_a_renamed_method_and_tool_go_on_only_if_they_say_what_they_were(store):
    done = []
    paused = pause_of(paying(store, done, replies=[call("pay")])[1], "Pay.")
    with pytest.raises(ResumeError, match="a call of chat, not of talk"):
        go_on(paying(store, done, "talk")[1], paused)
    with pytest.raises(ResumeError, match="waiting in the tool pay"):
        go_on(paying(store, done, name="send")[1], paused)
    desk, talk = paying(store, done, "talk", "send", method_was="chat", tool_was="pay", replies=["Paid."])
    assert [run.method for run in AiServices.paused(desk)] == ["talk"]
    assert (go_on(talk, paused), done) == ("Paid.", [1])


def test_a_renamed_workflow_finds_its_old_runs(store):
    done, once = [], step(lambda: done.append(1), name="once")

    def old() -> bool:
        once()
        return ask("?", bool)

    with options(run_id="r"):
        paused = pause_of(workflow(old, store=store))

    @workflow(store=store, was="old")
    def new() -> bool:
        return old()

    assert [(run.run_id, run.method) for run in AiServices.paused(new)] == [("r", "new")]
    assert go_on(new, paused) is True
    with options(run_id="r"):
        assert (new(), done, AiServices.paused(new)) == (True, [1], [])


def test_a_flow_is_refused_before_one_branch_has_an_effect_if_another_has_changed(store):
    def release(hint):
        def first(value: str) -> hint:
            return "text"

        graph = (
            Graph()
            .node("pay", lambda value: pytest.fail("It ran."))
            .node("wait", lambda value: time.sleep(0.01) or value)
        )
        graph.node("first", first).edge(START, "pay").edge(START, "wait").edge("wait", "first")
        return graph.edge("pay", END).edge("first", END).compile(store, name="flow", pause_before=["pay"])

    with pytest.raises(ResumeError, match="stored under another type"):
        go_on(release(int), pause_of(release(str), "go"))


class Declined(Exception):
    def __init__(self, code, *, retry):
        super().__init__(f"Declined with {code}.")
        self.code, self.retry = code, retry


@pytest.mark.parametrize("error", [Declined(51, retry=False), OSError(2, "No file"), ProviderError("No.", status=400)])
def test_a_failure_that_the_code_went_past_is_raised_again(error):
    tries, caught = [], []

    @step
    def by_card() -> None:
        tries.append(1)
        raise error

    @workflow
    def checkout() -> None:
        try:
            by_card()
        except type(error) as failure:
            caught.append((str(failure), vars(failure)))
        ask("?", bool)

    go_on(checkout, pause_of(checkout))
    assert (tries, caught[1]) == ([1], caught[0])


async def test_a_step_that_timed_out_times_out_again_without_running():
    tries = []

    @step
    async def slow() -> None:
        tries.append(1)
        await asyncio.sleep(60)

    @workflow
    async def work() -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(slow(), 0.02)
        return ask("?", bool)

    with pytest.raises(Paused) as paused:
        await work()
    assert (await go_on(work, paused.value), tries) == (True, [1])


def test_a_step_on_a_shared_pool_belongs_to_whoever_submitted_it():
    paid, pay = [], step(lambda cents: paid.append(cents), name="pay")
    with ThreadPoolExecutor(1) as pool:

        @workflow
        def payroll() -> None:
            list(pool.map(pay, [5, 7]))
            ask("?", bool)

        paused = pause_of(payroll)
        pool.submit(pay, 5).result()
        go_on(payroll, paused)
    assert paid == [5, 7, 5]


def test_a_step_on_a_bare_thread_of_a_workflow_is_refused():
    errors, pay = [], step(lambda: pytest.fail("It ran."), name="pay")

    def on_thread():
        with pytest.raises(DefinitionError, match="Use a ThreadPoolExecutor") as refused:
            pay()
        errors.append(refused)

    @workflow
    def work() -> None:
        (thread := threading.Thread(target=on_thread)).start()
        thread.join()

    work()
    assert errors


def test_two_workflows_that_happen_to_share_a_name_in_one_store_are_refused():
    store = InProcessStore()

    class Billing:
        def run(self) -> None: ...

    class Shipping:
        def run(self) -> None: ...

    def run() -> None: ...

    kept = [workflow(store=store)(Billing.run), workflow(store=store)(Billing.run)]
    with pytest.raises(DefinitionError, match=r"Shipping\.run and .*Billing\.run .*name="):
        workflow(store=store)(Shipping.run)
    kept += [workflow(store=store, name="ship")(Shipping.run), workflow(store=(other := InProcessStore()))(run)]
    run.__module__ = "elsewhere"
    with pytest.raises(DefinitionError, match=r"elsewhere\.run"):
        workflow(store=other)(run)


async def test_equal_steps_and_questions_stay_with_their_branches_whichever_is_quicker():
    numbers, delays = iter(range(9)), {"a": 0, "b": 0.02}

    @step
    async def draw() -> int:
        return next(numbers)

    async def branch(name):
        await asyncio.sleep(delays[name])
        return [await draw(), ask("Which?")]

    @workflow
    async def both() -> list:
        return await asyncio.gather(branch("a"), branch("b"), return_exceptions=True)

    with pytest.raises(Paused) as paused:
        await both()
    delays |= {"a": 0.02, "b": 0}
    answers = dict(zip([request.id for request in paused.value.requests], "ab", strict=True))
    assert await resume(both, paused.value.run_id, answers) == [[0, "a"], [1, "b"]]


@pytest.mark.slow
async def test_workers_that_share_a_queue_differently_on_resume_repeat_nothing(store):
    done, delays = [], [0, 0.003]

    @step
    async def handle(item: int) -> None:
        done.append(item)

    @workflow
    async def work() -> bool:
        items = iter(range(12))

        async def worker(number):
            for item in items:
                await handle(item)
                await asyncio.sleep(delays[number])

        await asyncio.gather(worker(0), worker(1))
        return ask("?", bool)

    with pytest.raises(Paused) as paused:
        await work()
    delays.reverse()
    assert (await go_on(work, paused.value), sorted(done)) == (True, [*range(12)])


async def test_a_branch_that_holds_a_semaphore_goes_on_though_the_next_has_yet_to_replay(monkeypatch):
    monkeypatch.setattr(replay, "_COURTESY_SECONDS", 0.02)
    done = []

    @step
    async def note(what: str) -> None:
        done.append(what)

    async def branch(name, one_at_a_time):
        async with one_at_a_time:
            await note(f"{name} before")
            ask(name, bool)
            await note(f"{name} after")

    @workflow
    async def work() -> None:
        one_at_a_time = asyncio.Semaphore()
        await asyncio.gather(*(branch(name, one_at_a_time) for name in "ab"), return_exceptions=True)

    with pytest.raises(Paused) as paused:
        await work()
    await go_on(work, paused.value)
    assert done == ["a before", "b before", "a after", "b after"]


class Animal(BaseModel):
    name: str


class Dog(Animal):
    born: date


@dataclass
class Pen:
    animals: list[Animal]


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (dict[str, int], Counter("aab")),
        (dict[date, list[int]], defaultdict(list, {date(2027, 1, 2): [1]})),
        (list[dict[str, int]], [OrderedDict(b=1, a=2)]),
        (dict, {1: (2, 3)}),
        (dict, {"$tree": 1}),
        (Animal, Dog(name="Rex", born=date(2020, 1, 2))),
        (Pen | None, Pen([Animal(name="Tom"), Dog(name="Rex", born=date(2020, 1, 2))])),
    ],
)
def test_a_value_comes_back_as_the_class_that_it_was(hint, value, store):
    seen = []

    @step
    def make() -> hint:
        return value

    @workflow(store=store)
    def work(given: hint) -> None:
        seen.append(repr([make(), given]))
        ask("?", bool)

    go_on(work, pause_of(work, value))
    assert seen[1] == seen[0]
    assert __name__.encode() not in b"".join(record for log in store._logs.values() for record in log)


class Account:
    def __init__(self, **fields):
        vars(self).update(fields)


class User(BaseModel):
    id: int
    role: str


class Bank(Protocol):
    def chat(self, text: str, user: Injected[object], database: Injected[object] = None) -> str: ...


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (Account(), Account(), False),
        (Account(pk=1), Account(pk=2), False),
        (Account(pk=1), Account(pk=1), True),
        (SecretStr("a"), SecretStr("b"), False),
        (SecretStr("a"), SecretStr("a"), True),
        (User(id=1, role="admin"), User(id=1, role="guest"), True),
        ({}, [], False),
    ],
)
def test_a_repeated_run_id_answers_only_a_caller_who_can_be_shown_to_be_the_same(first, second, is_same):
    bank = AiServices.create(Bank, ScriptedModel("Rich."))
    with options(run_id="r"):
        bank.chat("Balance?", first, database=object())
        if is_same:
            assert bank.chat("Balance?", second, database=object()) == "Rich."
        else:
            with pytest.raises(ResumeError):
                bank.chat("Balance?", second, database=object())


def test_resume_takes_the_same_user_afresh_and_repeats_no_step_that_was_given_the_old_one():
    roles = []

    @step
    def look(user: User, when: str) -> None:
        roles.append(user.role)

    @workflow
    def work(user: Injected[User]) -> None:
        look(user, "before")
        ask("?", bool)
        look(user, "after")

    paused = pause_of(work, User(id=1, role="admin"))
    with pytest.raises(ResumeError, match="another 'user'"):
        go_on(work, paused, user=User(id=2, role="admin"))
    go_on(work, paused, user=User(id=1, role="suspended"))
    assert roles == ["admin", "suspended"]


def test_a_workflow_on_a_method_resumes_only_on_an_object_with_its_id():
    class Till(Account):
        @workflow
        def close(self) -> bool:
            return ask("?", bool)

    paused = pause_of(Till(id=1).close)
    with pytest.raises(ResumeError, match="another '.self.'"):
        go_on(Till(id=2).close, paused)
    assert go_on(Till(id=1).close, paused) is True


def remembering(store, *replies, **keywords):
    class Shop(Protocol):
        @memory_id("user")
        def chat(self, user: str, text: str) -> str: ...

        @configure(retain=0.02)
        def triage(self, text: str) -> str: ...

    pay = tool(lambda: "Paid.", name="pay", approval=True)
    return AiServices.create(Shop, ScriptedModel(*replies), tools=[pay], store=store, **keywords)


@pytest.mark.parametrize("states_terms", [True, False])
def test_a_retain_on_one_method_deletes_nothing_of_the_others(store, states_terms):
    shop = remembering(store, "Hello.", call("pay"), "Urgent.", "Done.")
    shop.chat("ada", "Hi.")
    paused = pause_of(shop.chat, "bob", "Pay.")
    for log in () if states_terms else store._logs.values():
        log[:] = [json.dumps({k: v for k, v in json.loads(each).items() if k != "retain"}).encode() for each in log]
    time.sleep(0.03)
    shop.triage("Hi.")
    assert (len(AiServices.memory(shop, "ada").messages()), len(AiServices.paused(shop))) == (2, 1)
    assert go_on(shop.chat, paused) == "Done."


def test_a_record_expires_by_its_own_terms_whoever_reads_it(store):
    lasting, brief = remembering(store, "Hello."), remembering(store, "Hello.", "Hello.", "Hello.", retain=0.02)
    AiServices.memory(lasting, "ada").add(Message.user("For ever."))
    brief.chat("ada", "Hi.")
    brief.chat("bob", "Hi.")
    time.sleep(0.03)
    lasting.chat("bob", "Anew.")
    brief.chat("eve", "Hi.")
    assert [len(AiServices.memory(lasting, user).messages()) for user in ("ada", "bob")] == [3, 2]


def test_an_item_whose_tool_has_an_unknown_outcome_is_never_a_success(store):
    def pay() -> str:
        raise ConnectionError

    desk = AiServices.create(stub("refund"), ScriptedModel(call("pay"), "Done."), tools=[pay])
    errors = [str(next(bulk.map(desk.refund, ["7"], store=store)).error) for _ in range(3)]
    assert ["outcome is unknown" in error for error in errors] == [False, True, True]


def in_child(desk):
    raise SystemExit(desk.chat("Hi.") != "Hello.")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_child_that_a_durable_tool_forks_makes_calls_of_its_own(tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    inner = AiServices.create(stub("chat"), ScriptedModel("Hello."), store=url)

    def fork() -> int:
        (child := multiprocessing.get_context("fork").Process(target=in_child, args=[inner])).start()
        child.join(20)
        return child.exitcode

    model = ScriptedModel(call("fork"), "Done.")
    with options(run_id="r"):
        AiServices.create(stub("chat"), model, tools=[fork], store=url, name="outer").chat("Go.")
    assert model.requests[-1].messages[-1].text == "0"


def raising(kind):
    match kind:
        case "http":
            httpx.Response(
                402, request=httpx.Request("GET", "http://bank.invalid", headers={"key": "hush"})
            ).raise_for_status()
        case "process":
            raise subprocess.CalledProcessError(2, ["ls"], stderr=b"No such file.")
        case "validation":
            Dog(name=1)
        case "group":
            raise ExceptionGroup("Both failed.", [KeyError("a"), ValueError("b")])
    raise RuntimeError("Wrapped.") from KeyError("a")


@pytest.mark.parametrize(
    ("kind", "read"),
    [
        ("http", lambda error: error.response.status_code),
        ("process", lambda error: (error.stderr, error.returncode)),
        ("validation", lambda error: (str(error), error.errors())),
        ("group", lambda error: repr(error.split(KeyError)[0].exceptions)),
        ("cause", lambda error: repr(error.__cause__)),
    ],
)
def test_a_handler_reads_the_same_of_a_failure_that_is_raised_again(kind, read, store):
    seen = []

    @workflow(store=store)
    def work() -> None:
        try:
            step(raising)(kind)
        except Exception as error:
            seen.append(read(error))
        ask("?", bool)

    go_on(work, pause_of(work))
    assert seen[1] == seen[0]
    assert b"hush" not in b"".join(record for log in store._logs.values() for record in log)


async def test_a_wait_that_timed_out_before_a_question_times_out_again():
    @step
    async def quote(name: str) -> str:
        await asyncio.sleep(0.2 if name == "slow" else 0)
        return name

    @workflow
    async def order() -> list[str]:
        done, _ = await asyncio.wait([asyncio.create_task(quote(name)) for name in ("fast", "slow")], timeout=0.05)
        return [task.result() for task in done] if ask("Order these?", bool) else []

    with pytest.raises(Paused) as paused:
        await order()
    assert await go_on(order, paused.value) == ["fast"]
    await asyncio.sleep(0.05)  # The slow task ends after its run.


@pytest.mark.parametrize("most", [2, 999])
def test_a_stream_is_replayed_in_the_chunks_that_were_read(most):
    said, desk = [], AiServices.create(stub("tell", Iterator[str]), ScriptedModel("word " * 400))
    say = step(lambda word: said.append(word), name="say")

    @workflow
    def work() -> None:
        with desk.tell("Hi.") as words:
            for word in islice(words, most):
                say(word)
        ask("?", bool)

    go_on(work, pause_of(work))
    assert len(said) == min(most, 401)


@pytest.mark.parametrize("change", [{"order": create_model("Order", cents=int, note=(str, ""))}, {"name": "bill"}])
def test_a_run_in_format_1_is_not_charged_twice_under_new_code(store, change, monkeypatch):
    done = []
    with monkeypatch.context() as patch:  # The samples hold real ones, but of one program only.
        patch.setattr(StoredRun, "is_format_1", True)
        paused = pause_of(shop(store, done))
    [log] = [log for key, log in store._logs.items() if key.startswith("run/")]
    log[0] = json.dumps({name: value for name, value in json.loads(log[0]).items() if name != "classes"}).encode()
    with pytest.raises(ResumeError) if "name" in change else nullcontext():
        go_on(shop(store, done, **change), paused)
    assert done == [500]


def test_two_threads_that_begin_the_first_steps_at_once_both_claim_theirs(monkeypatch):
    done, both, build = [], threading.Barrier(2), Replay.__init__
    note = step(lambda name: done.append(name), name="note")

    @workflow
    def work() -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(note, "ab"))
        ask("?", bool)
        note("c")

    paused = pause_of(work)
    monkeypatch.setattr(Replay, "__init__", lambda *arguments: (both.wait(5), build(*arguments))[1])
    go_on(work, paused)
    assert sorted(done) == ["a", "b", "c"]


def test_a_reworded_question_is_asked_again_unless_the_run_has_gone_past_it():
    store = InProcessStore()

    def release(first: str):
        return workflow(store=store, name="order")(lambda: [ask(first), ask("Which seat?")])

    def pause_of(function, *args):
        with pytest.raises(Paused) as paused:
            function(*args)
        return paused.value.run_id, paused.value.requests[0]

    run_id, request = pause_of(release("Buy it?"))
    _, request = pause_of(resume, release("Buy this?"), run_id, {request.id: "yes"})
    assert request.question == "Buy this?"
    _, request = pause_of(resume, release("Buy this?"), run_id, {request.id: "yes"})
    with pytest.raises(ResumeError, match="a question that was answered has to keep its words"):
        resume(release("Buy that?"), run_id, {request.id: "1A"})
