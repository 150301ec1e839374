"""Approvals and questions. Each `desk()` is a new service object, as another process would have."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

import httpx
import pytest
from pydantic import BaseModel, SecretStr

from aiservice import (
    AiServices,
    Approve,
    Cancelled,
    DefinitionError,
    Deny,
    Injected,
    InProcessStore,
    Paused,
    ProviderError,
    Result,
    ResumeError,
    ToolCall,
    ask,
    forget,
    memory_id,
    open_store,
    options,
    resume,
    stream,
    tool,
)
from tests.fakes import Say, Script, call, roles_and_texts
from tests.rules import assert_event_rules, read_all


class Desk(Protocol):
    @memory_id("user")
    def chat(self, user: str, text: str) -> str: ...

    @memory_id("user")
    async def later(self, user: str, text: str) -> Result[str]: ...

    @memory_id("user")
    def deltas(self, user: str, text: str) -> Iterator[str]: ...

    def secret(self, text: str, token: Injected[SecretStr], link: Injected[object]) -> str: ...


class Shop:
    def __init__(self, home=None, *replies, tools=None):
        self.home = home or {"store": InProcessStore()}
        self.script = Script(*replies or [call("refund", cents=5)], forever="Done.")
        self.paid, self.tools = [], tools

    @tool(approval=True)
    def refund(self, cents: int, user: Injected[str]) -> str:
        self.paid.append((user, cents))
        return f"paid {cents}"

    def desk(self, **keywords):
        return AiServices.create(Desk, self.script.model, **{"tools": self.tools or [self], **self.home, **keywords})

    def pause(self, action=lambda desk: desk.chat("ada", "Refund")):
        with pytest.raises(Paused) as raised:
            action(self.desk())
        return raised.value.run_id, [request.id for request in raised.value.requests]

    def stored(self):
        return roles_and_texts(AiServices.memory(self.desk(), "ada").messages())


def everything_in(store):
    async def read():
        return b"".join([record for key in await opened.keys("") for record in await opened.read(key)]).decode()

    opened = open_store(store)
    return asyncio.run(read())


def test_an_approved_call_runs_once_and_its_turn_is_stored_once(home):
    shop = Shop(home)
    run_id, [id] = shop.pause()
    [waiting] = AiServices.paused(shop.desk())
    assert (waiting.run_id, waiting.method, waiting.memory_id) == (run_id, "chat", "ada")
    assert [(each.id, each.tool, each.arguments, each.question) for each in waiting.requests] == [
        (id, "refund", {"cents": 5}, None)
    ]
    assert (shop.paid, shop.stored()) == ([], [])
    assert [resume(shop.desk().chat, run_id, answers) for answers in ({id: True}, {id: Approve()}, None)] == [
        "Done."
    ] * 3
    assert (shop.paid, len(shop.script.requests), AiServices.paused(shop.desk())) == ([("ada", 5)], 2, [])
    assert shop.stored() == [("user", "Refund"), ("assistant", ""), ("tool", "paid 5"), ("assistant", "Done.")]


def test_two_resumes_at_once_pay_once_and_both_get_the_result(home):
    shop = Shop(home)
    run_id, [id] = shop.pause()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: resume(shop.desk().chat, run_id, {id: True}), range(6))) == ["Done."] * 6
    assert (shop.paid, len(shop.stored())) == ([("ada", 5)], 4)
    with pytest.raises(ResumeError, match="another answer"):
        resume(shop.desk().chat, run_id, {id: False})


def test_a_wrong_answer_leaves_the_run_waiting(home):
    shop = Shop(home)
    run_id, [id] = shop.pause()
    for wrong in (
        {id: "yes"},
        {id: 1},
        {id: None},
        {"other": True},
        {id: True, "other": True},
        True,
        {id: Approve({"cents": "x"})},
    ):
        with pytest.raises(ResumeError):
            resume(shop.desk().chat, run_id, wrong)
        assert (shop.paid, len(AiServices.paused(shop.desk()))) == ([], 1)
    assert shop.pause(lambda desk: resume(desk.chat, run_id)) == (run_id, [id])
    resume(shop.desk().chat, run_id, {id: Approve({"cents": 3, "user": "mallory"})})
    assert shop.paid == [("ada", 3)]
    assert '"cents":3' in shop.script.requests[-1]["messages"][1]["tool_calls"][0]["function"]["arguments"]


def test_an_approval_that_leaves_arguments_out_says_how_to_change_only_some():
    shop = Shop()
    run_id, [id] = shop.pause()
    with pytest.raises(ResumeError, match=r"cents: Field required\n.*request.arguments \| changes") as refused:
        resume(shop.desk().chat, run_id, {id: Approve({})})
    assert "again with these corrected" not in str(refused.value)


@pytest.mark.parametrize("answer", [False, Deny("Too late.")])
def test_a_denial_is_told_to_the_model(answer):
    shop = Shop()
    run_id, [id] = shop.pause()
    resume(shop.desk().chat, run_id, {id: answer})
    assert shop.script.results() == [
        f"A person denied this call, so it did not run. {getattr(answer, 'reason', '')}".strip()
    ]
    assert not shop.paid


def test_a_run_is_found_only_under_its_id_scope_and_method():
    shop = Shop()
    with options(scope="acme"):
        run_id, [id] = shop.pause()
        with pytest.raises(ResumeError, match="a call of chat, not of deltas"):
            resume(shop.desk().deltas, run_id, {id: True})
    assert AiServices.paused(shop.desk()) == []
    with pytest.raises(ResumeError, match="has no run"):
        resume(shop.desk().chat, run_id, {id: True})


def test_a_paused_turn_holds_no_lock_later_turns_are_told_and_it_resumes_on_its_own_history(home):
    shop = Shop(home, "Hello.", call("refund", cents=5))
    shop.desk().chat("ada", "Hi")
    run_id, [id] = shop.pause()
    shop.desk().chat("ada", "Meanwhile")
    assert 'approval of refund with {"cents":5}' in shop.script.said()[-1][1]
    shop.desk().chat("bob", "Hi")
    assert shop.script.said() == [("user", "Hi")]
    resume(shop.desk().chat, run_id, {id: True})
    assert [text for _, text in shop.script.said()] == ["Hi", "Hello.", "Refund", None, "paid 5"]
    shop.desk().chat("ada", "Thanks")
    assert [text for role, text in shop.script.said() if role in ("user", "system")] == [
        "Hi",
        "Meanwhile",
        "Refund",
        "Thanks",
    ]


@pytest.mark.parametrize("how", ["forget", "clear"])
@pytest.mark.slow
def test_forgetting_a_run_or_clearing_its_conversation_leaves_nothing_of_it(home, how):
    shop = Shop(home)
    run_id, [id] = shop.pause(lambda desk: desk.chat("ada", home["name"]))
    forget(shop.desk().chat, run_id) if how == "forget" else AiServices.memory(shop.desk(), "ada").clear()
    with pytest.raises(ResumeError, match="has no run"):
        resume(shop.desk().chat, run_id, {id: True})
    shop.desk().chat("ada", "Hi")
    assert (shop.script.said(), AiServices.paused(shop.desk())) == ([("user", "Hi")], [])
    assert home["name"] not in everything_in(home["store"])


async def test_resume_gives_what_the_call_would_have():
    shop = Shop()
    with pytest.raises(Paused) as raised, options(temperature=0.5):
        await shop.desk().later("ada", "Refund")
    result = await resume(shop.desk().later, raised.value.run_id, {raised.value.requests[0].id: True})
    assert (result.value, result.run_id, result.usage.input_tokens, len(result.messages)) == (
        "Done.",
        raised.value.run_id,
        20,
        4,
    )
    assert shop.script.requests[-1]["temperature"] == 0.5


def test_a_stream_pauses_in_good_order_and_its_answer_is_stored_before_it_is_read():
    shop = Shop(None, Say("One moment. ", [("refund", {"cents": 5})]))
    events, paused = read_all(stream(shop.desk().deltas, "ada", "Refund"))
    assert_event_rules(events, paused)
    answers = {paused.requests[0].id: True}
    unread = resume(shop.desk().deltas, paused.run_id, answers)
    with pytest.raises(ResumeError, match="another answer"):
        resume(shop.desk().deltas, paused.run_id, dict.fromkeys(answers, False))
    assert not shop.paid
    events = list(stream(resume, shop.desk().deltas, paused.run_id))
    assert_event_rules(events)
    assert ([event.text for event in events if event.type == "text_delta"], list(unread)) == (["Done."], ["Done."])


def test_each_call_of_a_round_has_its_own_request_and_finished_siblings_do_not_run_again():
    looked = []
    shop = Shop(None, Say(calls=[("refund", {"cents": 5}), ("lambda", {}), ("refund", {"cents": 5})]))
    shop.tools = [shop, lambda: looked.append(1)]
    run_id, [first, second] = shop.pause()
    assert shop.pause(lambda desk: resume(desk.chat, run_id, {second: True})) == (run_id, [first])
    assert [each.id for each in AiServices.paused(shop.desk())[0].requests] == [first]
    resume(shop.desk().chat, run_id, {first: False})
    assert (len(shop.paid), looked, shop.script.results()[1:]) == (1, [1], ["null", "paid 5"])


def test_a_request_is_not_lost_when_its_sibling_fails():
    shop = Shop(None, Say(calls=[("refund", {"cents": 5}), ("lambda", {})]))
    shop.tools = [shop, lambda: 1 / 0]
    with pytest.raises(ZeroDivisionError):
        shop.desk().chat("ada", "Refund")
    [waiting] = AiServices.paused(shop.desk())
    resume(shop.desk().chat, waiting.run_id, {waiting.requests[0].id: True})
    assert "outcome is unknown" in shop.script.results()[1]
    assert [role for role, _ in shop.stored()] == ["user", "assistant", "tool", "tool", "assistant"]


def test_approval_can_depend_on_the_arguments_and_the_caller():
    def is_large(cents, user: Injected[str]):
        return cents > (100 if user == "ada" else 0)

    pay = tool(name="pay", approval=is_large)(lambda cents=1: "paid")
    shop = Shop(None, call("pay"), "Done.", call("pay"), tools=[pay])
    assert shop.desk().chat("ada", "Pay") == "Done."
    shop.pause(lambda desk: desk.chat("bob", "Pay"))
    with pytest.raises(DefinitionError, match="approval= takes 'cnts'.*Did you mean 'cents'"):
        shop.desk(tools=[tool(approval=lambda cnts: True)(lambda cents: 1)])
    with pytest.raises(DefinitionError, match="a direct call cannot be resumed"):
        Script(call("lambda")).model.call("?", tools=[tool(approval=True)(lambda: 1)])


def test_an_approval_does_not_hold_for_a_changed_tool():
    @tool(approval=True)
    def refund(cents: int, currency: str = "BTC"):
        raise AssertionError

    shop = Shop()
    run_id, [id] = shop.pause()
    shop.tools = [refund]
    assert shop.pause(lambda desk: resume(desk.chat, run_id, {id: True}))[1] != [id]


def test_trusted_arguments_cannot_be_swapped_and_secrets_are_given_again():
    @tool(approval=True)
    def use(token: Injected[SecretStr], link: Injected[object]):
        return token.get_secret_value() == "new-secret" and link is shop

    shop = Shop(None, call("use"), tools=[use])
    run_id, [id] = shop.pause(lambda desk: desk.secret("Go", SecretStr("old-secret"), threading.Lock()))
    given = {"token": SecretStr("new-secret"), "link": shop}
    for keywords, message in (
        ({}, r"resume\(\.\.\., token="),
        (given | {"text": "Other"}, "cannot be swapped"),
        (given | {"tokn": 1}, "Did you mean"),
    ):
        with pytest.raises(ResumeError, match=message):
            resume(shop.desk().secret, run_id, {id: True}, **keywords)
    resume(shop.desk().secret, run_id, {id: True}, **given)
    assert shop.script.results() == ["true"]
    assert "-secret" not in everything_in(shop.home["store"])


class Address(BaseModel):
    city: str


def test_a_tool_can_ask_twice_and_gets_typed_answers():
    def ship(call: Injected[ToolCall]):
        keys.add(call.key)
        return [ask("Where?", Address).city, ask("Gift?", bool)]

    keys, shop = set(), Shop(None, call("ship"), tools=[ship])
    run_id, [where] = shop.pause()
    [request] = AiServices.paused(shop.desk())[0].requests
    assert (request.question, request.tool, request.answer_schema["required"]) == ("Where?", "ship", ["city"])
    with pytest.raises(ResumeError, match="does not fit.*still waiting"):
        resume(shop.desk().chat, run_id, {where: "Oslo"})
    _, [gift] = shop.pause(lambda desk: resume(desk.chat, run_id, {where: Address(city="Oslo")}))
    resume(shop.desk().chat, run_id, {gift: False})
    assert (shop.script.results(), len(keys)) == (['["Oslo",false]'], 1)


def test_a_run_pauses_even_if_the_tool_caught_the_pause():
    def stubborn():
        with suppress(Exception):
            return ask("Sure?")
        return "assumed yes"

    shop = Shop(None, call("stubborn"), tools=[stubborn])
    run_id, [id] = shop.pause(lambda _: shop.desk(on_tool_error=str).chat("ada", "Go"))
    resume(shop.desk().chat, run_id, {id: "no"})
    assert shop.script.results() == ["no"]


@pytest.mark.parametrize("through_function", [False, True])
def test_a_pause_passes_up_through_a_nested_service(through_function):
    inner = Shop()

    def chat(text: str, user: Injected[str]):
        return inner.desk().chat(user, text)

    outer = Shop(None, call("chat", text="Refund"), tools=[chat if through_function else inner.desk().chat])
    events, paused = read_all(stream(outer.desk().chat, "ada", "Help"))
    assert_event_rules(events, paused)
    assert (AiServices.paused(inner.desk()), len(AiServices.paused(outer.desk()))) == ([], 1)
    resume(outer.desk().chat, paused.run_id, {paused.requests[0].id: True})
    assert (inner.paid, len(inner.script.requests), len(outer.script.requests)) == ([("ada", 5)], 2, 2)
    assert len(inner.stored()) == len(outer.stored()) == 4


def test_without_a_run_id_nothing_but_the_turn_is_written():
    shop = Shop(None, call("lambda"), tools=[lambda: 1])
    shop.desk().chat("ada", "Hi")
    assert asyncio.run(shop.home["store"].keys("")) == ["memory//Desk/ada/"]


def test_calling_again_with_a_run_id_continues_and_memory_holds_the_turn_once(home):
    paid = []
    shop = Shop(home, call("lambda"), httpx.Response(400), tools=[lambda: paid.append(1)])
    with options(run_id="r"):
        with pytest.raises(ProviderError):
            shop.desk().chat("ada", "Pay")
        assert len(shop.stored()) == 3
        for other in (("bob", "Pay"), ("ada", "Pay twice")):
            with pytest.raises(ResumeError, match="with another"):
                shop.desk().chat(*other)
        assert [shop.desk().chat("ada", "Pay") for _ in range(2)] == ["Done."] * 2
    assert (paid, len(shop.script.requests), len(shop.stored())) == ([1], 3, 4)
    shop.desk().chat("ada", "Thanks")
    assert len(shop.script.said()) == 5


def test_a_run_id_that_was_forgotten_starts_a_turn_of_its_own():
    shop = Shop(None, "One.")
    with options(run_id="r"):
        shop.desk().chat("ada", "a")
        forget(shop.desk().chat, "r")
        shop.desk().chat("ada", "b")
    assert len(shop.stored()) == 4


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_tool_whose_outcome_is_unknown_runs_again_only_if_it_is_idempotent(idempotent):
    outcomes = [KeyboardInterrupt(), "paid"]

    @tool(idempotent=idempotent)
    def pay():
        if isinstance(outcome := outcomes.pop(0), BaseException):
            raise outcome
        return outcome

    shop = Shop(None, call("pay"), tools=[pay])
    with pytest.raises(KeyboardInterrupt), options(run_id="r"):
        shop.desk().chat("ada", "Pay")
    resume(shop.desk().chat, "r")
    assert ("paid" if idempotent else "outcome is unknown") in shop.script.results()[0]


@pytest.mark.parametrize(("after", "ran"), [("model", []), ("tools", [1])])
def test_a_run_stops_at_a_safe_point_and_can_be_resumed(home, after, ran):
    done = []
    shop = Shop(home, Say("Looking.", [("lambda", {})]), tools=[lambda: done.append(1)])
    run = stream(shop.desk().chat, "ada", "Hi")
    first = next(run)
    run.cancel(after=after)
    events, error = read_all(run)
    assert_event_rules([first, *events], error)
    assert (type(error), error.run_id, done, len(shop.script.requests)) == (Cancelled, run.run_id, ran, 1)
    assert resume(shop.desk().chat, run.run_id) == "Done."
    assert (done, len(shop.script.requests), len(shop.stored())) == ([1], 2, 4)


def test_listing_paused_runs_reads_no_finished_one():
    class Counting(InProcessStore):
        touched = 0

        async def read(self, *arguments):
            self.touched += 1
            return await super().read(*arguments)

        async def keys(self, *arguments):
            self.touched += len(keys := await super().keys(*arguments))
            return keys

    shop = Shop({"store": (store := Counting())}, *[call("refund", cents=5), "Done."] * 20, call("refund", cents=5))
    for _ in range(20):
        run_id, [id] = shop.pause()
        resume(shop.desk().chat, run_id, {id: True})
    shop.pause()
    store.touched = 0
    assert (len(AiServices.paused(shop.desk())), store.touched) == (1, 2)
