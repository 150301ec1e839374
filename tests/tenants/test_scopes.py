import asyncio
import functools
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Annotated, Protocol

import pytest

from aiservice import (
    AiServices,
    DefinitionError,
    Injected,
    LimitError,
    Limits,
    Paused,
    ResumeError,
    bulk,
    current_run,
    memory_id,
    options,
    resume,
    stream,
    tool,
    with_options,
    workflow,
)
from aiservice.agents import Agent, Team
from aiservice.flow import chain
from tests.fakes import Script, call, echo
from tests.serve.kit import needs


def audited(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Chat(Protocol):
    greeted = 0

    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...

    @memory_id("id")
    async def later(self, id: str, message: str) -> str: ...

    @audited
    @memory_id("id")
    def checked(self, id: str, message: str) -> str: ...

    def greet(self, id: str) -> Iterator[str]:
        self.greeted += 1
        yield self.chat(id, "one")
        yield self.chat(id, "two")


def service(reply=echo, **keywords):
    script = Script(forever=reply)
    return script, AiServices.create(Chat, script.model, **keywords)


def texts(target, id="c1"):
    return [message.text for message in AiServices.memory(target, id).messages() if message.role == "user"]


def test_every_kind_of_method_stays_in_its_scope():
    _, support = service()
    acme = with_options(support, scope="acme")
    acme.chat("c1", "plain")
    asyncio.run(acme.later("c1", "async"))
    acme.checked("c1", "decorated")
    stream(acme.checked, "c1", "streamed").result()
    with ThreadPoolExecutor() as pool:  # Each step on a thread, as a streaming view's are.
        steps = acme.greet("c1")
        assert [pool.submit(next, steps).result() for _ in range(2)] == ["re: one", "re: two"]
    assert texts(acme) == ["plain", "async", "decorated", "streamed", "one", "two"]
    assert (texts(support), support.greeted, isinstance(acme, type(support))) == ([], 1, True)


def test_the_latest_scope_wins_over_an_earlier_one_and_over_the_block_around():
    other, (_, support) = Script(), service()
    with options(scope="bolt", model=other.model, tags={"plan": "bolt's"}):
        for method in (support.chat, support.checked, functools.partial(support.chat)):
            again = with_options(with_options(method, scope="wrong"), scope="acme")
            assert [*stream(again, "c1", "hi")][-1].meta.get("tags") is None
    assert (len(texts(with_options(support, scope="acme"))), other.requests) == (3, [])
    with pytest.raises(DefinitionError, match="already has another scope"):
        with_options(audited(with_options(support.checked, scope="acme")), scope="bolt")


@pytest.mark.parametrize(
    ("given", "named"), [(7, "7"), (uuid.UUID(int=1), str(uuid.UUID(int=1))), (("acme", 7), ("acme", "7"))]
)
def test_a_scope_takes_what_a_memory_id_takes(given, named):
    _, support = service()
    with_options(support, scope=given).chat("c1", "hi")
    assert texts(with_options(support, scope=named)) == ["hi"]
    assert texts(with_options(support, scope="acme")) == []


@pytest.mark.parametrize(
    "keywords",
    [{"scope": None}, {"scope": ""}, {"scope": True}, {"scope": ("a", None)}, {"tags": {"a": []}}, {"limits": 3}],
)
def test_an_option_in_doubt_is_refused(keywords):
    with pytest.raises(DefinitionError, match=next(iter(keywords))):
        with_options(service()[1], **keywords)


def test_scope_tags_and_limits_reach_nested_calls_of_every_kind():
    seen, model = [], Script(forever=echo).model

    def note(text: str) -> str:
        seen.append((current_run().scope, dict(current_run().tags), current_run().limits))
        return text

    @workflow
    def work(text: str) -> str:
        return chain(note, Agent("inner", model))(note(text))

    limits = Limits(tokens=1000)
    for target in (work, chain(note, work), Team("team", [note, work], "sequential"), lambda text: work(text)):
        events = list(stream(with_options(target, scope="acme", tags={"plan": "pro"}, limits=limits), "hi"))
        assert {(each.meta["scope"], each.meta["tags"]["plan"], each.meta["limits"]) for each in events} == {
            ("acme", "pro", limits)
        }
    assert seen == [("acme", {"plan": "pro"}, limits)] * 10


def test_limits_are_one_budget_for_a_workflow_and_its_calls():
    script, support = service()

    @workflow
    def work():
        return [support.chat("c1", "hi") for _ in range(5)]

    with pytest.raises(LimitError) as raised:
        with_options(work, limits=Limits(tokens=40))()
    assert (len(script.requests), raised.value.usage.total_tokens) == (3, 45)


@tool(approval=True)
def pay() -> str:
    return f"{current_run().scope} {dict(current_run().tags)} {current_run().limits.tool_calls}"


def paying(request):
    last = request["messages"][-1]
    return last["content"] if last["role"] == "tool" else call("pay")


def test_a_resume_has_the_runs_tags_and_limits_and_only_its_scope_finds_it(home):
    _, support = service(paying, tools=[pay], **home)
    with pytest.raises(Paused) as paused:
        with_options(support, scope="acme", tags={"plan": "pro"}, limits=Limits(tool_calls=4)).chat("c1", "hi")
    answers, acme = {paused.value.requests[0].id: True}, with_options(support, scope="acme")
    assert (paused.value.usage.total_tokens, len(AiServices.paused(acme)), AiServices.paused(support)) == (15, 1, [])
    with pytest.raises(ResumeError):
        resume(with_options(support, scope="bolt").chat, paused.value.run_id, answers)
    assert resume(acme.chat, paused.value.run_id, answers) == "acme {'plan': 'pro'} 4"


def test_a_run_that_began_on_a_given_model_is_not_resumed_on_another_unasked():
    own, (shared, support) = Script(forever=paying), service(paying, tools=[pay])
    acme = with_options(support, model=own.model, limits=Limits(tool_calls=1), run_id="r1")
    with pytest.raises(Paused) as paused:
        acme.chat("c1", "hi")
    with pytest.raises(ResumeError, match="began on openai:test"):
        resume(support.chat, "r1", {paused.value.requests[0].id: False})
    with pytest.raises(ResumeError, match="began on"), options(run_id="r1"):
        support.chat("c1", "hi")
    assert resume(acme.chat, "r1", {paused.value.requests[0].id: True}) == " {} 1"
    assert (len(own.requests), shared.requests) == (2, [])


class Plans(Protocol):
    def ask(self, message: str, plan: Injected[str]) -> str: ...


def test_a_model_function_is_asked_for_each_call_also_a_members():
    scripts = {key: Script(forever=echo) for key in [("acme", "pro"), ("bolt", "free")]}

    async def choose(scope, plan: Injected[str]):
        return scripts[scope, plan].model

    team = Team("team", [Agent("one", choose), Agent("two", choose)], "sequential")
    for target in (AiServices.create(Plans, choose).ask, team):
        for scope, plan in scripts:
            with_options(target, scope=scope)(f"of {scope}", plan=plan)
    for (scope, _), script in scripts.items():
        assert [f"of {scope}" in str(each) for each in script.requests] == [True] * 3
    items = bulk.map(with_options(functools.partial(team, plan="pro"), scope="acme"), ["in bulk"])
    assert [item.error for item in items] == [None]


def test_a_model_function_fails_closed(monkeypatch):
    monkeypatch.setenv("AISERVICE_MODEL", "openai:of-the-environment")
    with pytest.raises(DefinitionError, match="returned a NoneType"):
        AiServices.create(Chat, lambda scope: None).chat("c1", "hi")
    with pytest.raises(DefinitionError, match="'tenant'"):
        AiServices.create(Chat, lambda tenant: "openai:test")


# A scope for a block.


@contextmanager
def tenant(name):
    with options(scope=name):
        yield


@asynccontextmanager
async def async_tenant(name):
    with tenant(name):
        yield


def in_block(support):
    with options(scope="acme"):
        try:
            yield support.chat("c1", "hi")
        finally:
            pass


def in_helper(support):
    with tenant("acme"):
        yield from support.chat("c1", "hi")


def in_stack(support):
    with ExitStack() as stack:
        stack.enter_context(options(scope="acme"))
        yield support.chat("c1", "hi")


async def in_async_helper(support):
    async with async_tenant("acme"):
        yield await support.later("c1", "hi")


class Tenant:
    def __enter__(self):
        self.block = options(scope="acme")
        self.block.__enter__()

    def __exit__(self, *exception):
        self.block.__exit__(*exception)


def in_class(support):
    with Tenant():
        yield support.chat("c1", "hi")


def in_a_helpers_stack(support):
    with ExitStack() as stack:
        (lambda: stack.enter_context(options(scope="acme")))()
        with ExitStack():
            pass
        yield support.chat("c1", "hi")


def in_a_later_round(support):
    with ExitStack() as stack:
        for round in range(2):
            if round:
                yield support.chat("c1", "hi")
            stack.enter_context(options(scope="acme"))


def on_a_tenants_model(support):
    with options(model=Script().model):
        yield support.chat("c1", "hi")


def test_options_as_a_decorator_holds_for_every_kind_of_function():
    (_, support), in_scope = service(), options(scope="acme")

    async def awaited():
        return await support.later("c1", "async")

    def generated():
        yield support.chat("c1", "generator")

    asyncio.run(in_scope(awaited)())
    list(in_scope(generated)())
    with ThreadPoolExecutor() as pool:
        pool.submit(in_scope(lambda: support.chat("c1", "thread"))).result()
    assert texts(with_options(support, scope="acme")) == ["async", "generator", "thread"]


def test_work_on_a_pool_keeps_the_scope_and_leaves_none_behind():
    _, support = service()
    with ThreadPoolExecutor(1) as pool:
        with options(scope="acme"):
            pool.submit(support.chat, "c1", "within").result()
        pool.submit(support.chat, "c1", "after").result()
    assert (texts(with_options(support, scope="acme")), texts(support)) == (["within"], ["after"])


def test_a_thread_that_is_started_within_a_scope_is_refused_until_it_has_one():
    (_, support), refused = service(), []

    def work():
        for unscoped in (lambda: support.chat("c1", "lost"), lambda: texts(support)):
            with pytest.raises(DefinitionError, match="with_options") as error:
                unscoped()
            refused.append(error)
        with_options(support, scope="acme").chat("c1", "kept")

    with options(scope="acme"):
        (thread := threading.Thread(target=work)).start()
    thread.join()
    assert (len(refused), texts(with_options(support, scope="acme")), texts(support)) == (2, ["kept"], [])


@pytest.mark.parametrize(
    "view",
    [
        in_block,
        in_helper,
        in_stack,
        in_async_helper,
        in_class,
        in_a_helpers_stack,
        in_a_later_round,
        on_a_tenants_model,
    ],
)
async def test_a_scope_around_a_yield_is_refused_before_any_call(view):
    script, support = service()
    with pytest.raises(DefinitionError, match="with_options"):
        await anext(steps) if hasattr(steps := view(support), "aclose") else next(steps)
    assert script.requests == []


async def test_a_generator_may_have_a_block_without_a_yield():
    _, support = service()

    async def view():
        yield "first"
        async with async_tenant("acme"):
            await support.later("c1", "awaited")
        with options(temperature=0):
            with tenant("acme"):
                run = stream(support.later, "c1", "streamed")
            async for delta in run.output():
                yield delta

    assert [each async for each in view()] == ["first", "re: streamed"]
    assert texts(with_options(support, scope="acme")) == ["awaited", "streamed"]


@pytest.fixture
def in_acme():
    with options(scope="acme"):
        yield


def test_a_fixture_may_set_a_scope(in_acme):
    _, support = service()
    support.chat("c1", "hi")
    assert texts(with_options(support, scope="acme")) == ["hi"]


def test_fastapis_dependencies_give_the_right_scope_or_none_at_all():
    needs("fastapi")
    from fastapi import Depends, FastAPI, Header
    from fastapi.testclient import TestClient

    (script, support), app = service(), FastAPI()

    def plain(name: Annotated[str, Header()]):
        with options(scope=name):
            yield

    async def awaited(name: Annotated[str, Header()]):
        with options(scope=name):
            yield

    for dependency in (plain, awaited):
        app.get(f"/{dependency.__name__}", dependencies=[Depends(dependency)])(lambda: support.chat("c1", "hi"))
    with TestClient(app, raise_server_exceptions=False) as client:
        assert (client.get("/plain", headers={"name": "acme"}).status_code, script.requests) == (500, [])
        assert client.get("/awaited", headers={"name": "acme"}).status_code == 200
    assert texts(with_options(support, scope="acme")) == ["hi"]
