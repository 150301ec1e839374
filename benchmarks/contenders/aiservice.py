"""aiservice, through a declared interface."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any, Protocol

from aiservice import (
    AiServices,
    GuardrailError,
    Message,
    MessageWindow,
    Partial,
    Paused,
    chat_model,
    memory_id,
    resume,
    tool,
)

from ..inputs import MEMBERS, QUESTION
from .common import History, Operation, Setup, Tools, dumped, is_clean, traced_by_sdk


def _model(setup: Setup) -> Any:
    return chat_model(f"{setup.dialect}:{setup.model}", **setup.endpoint)


def _service(setup: Setup, interface: type, **keywords: Any) -> Any:
    return AiServices.create(interface, model=_model(setup), **keywords)


def _ask(setup: Setup, output: Any, **keywords: Any) -> Operation:
    class Desk(Protocol):
        def ask(self, question: str) -> output: ...

    class AsyncDesk(Protocol):
        async def ask(self, question: str) -> output: ...

    return partial(_service(setup, setup.pick(Desk, AsyncDesk), **keywords).ask, QUESTION)


def plain(setup: Setup) -> Operation:
    return _ask(setup, str)


def tools(setup: Setup, functions: Tools) -> Operation:
    return _ask(setup, str, tools=functions)


def streamed_tools(setup: Setup, functions: Tools) -> Operation:
    return setup.deltas(_iterate(setup, str, tools=functions))


def command(setup: Setup) -> Operation:
    from contextlib import redirect_stdout
    from io import StringIO

    from aiservice.cli.group import cli

    globals()["target"] = _ask(setup, str).func

    def run() -> str:
        with redirect_stdout(StringIO()) as printed:
            cli(["run", f"{__name__}:target", QUESTION], standalone_mode=False)
        return printed.getvalue().strip()

    return run


def guarded(setup: Setup) -> Operation:
    def check(text: str) -> None:
        if not is_clean(text):
            raise GuardrailError("No.")

    async def check_async(text: str) -> None:
        check(text)

    guardrails = [setup.pick(check, check_async)]
    return _ask(setup, str, input_guardrails=guardrails, output_guardrails=guardrails)


def traced(setup: Setup) -> Operation:
    from aiservice.otel import OpenTelemetry

    return traced_by_sdk(
        lambda provider: _ask(setup, str, interceptors=[OpenTelemetry(tracer_provider=provider)]), setup
    )


def approval(setup: Setup, functions: Tools) -> Operation:
    """Unlike the peers, which hand back their state, this also stores the run and replays it."""
    ask = _ask(setup, str, tools=[tool(approval=True)(each) for each in functions])

    def go_on(paused: Paused) -> Any:
        return resume(ask.func, paused.run_id, {paused.requests[0].id: True})

    def run() -> Any:
        try:
            ask()
        except Paused as paused:
            return go_on(paused)

    async def run_async() -> Any:
        try:
            await ask()
        except Paused as paused:
            return await go_on(paused)

    return setup.pick(run, run_async)


def agent(setup: Setup, functions: Tools) -> Operation:
    from aiservice.agents import Agent

    return _unit(setup, Agent("desk", _model(setup), tools=functions))


def _unit(setup: Setup, unit: Any) -> Operation:
    return setup.answer(partial(setup.pick(unit.call, unit.acall), QUESTION), lambda result: result.value)


def team(setup: Setup) -> Operation:
    from aiservice.agents import Agent, Team

    members = [Agent(name, _model(setup), description="Ask this member.") for name in MEMBERS]
    return _unit(setup, Team("desk", members, model=_model(setup)))


def typed(setup: Setup, output: type) -> Operation:
    return _ask(setup, output)


def _iterate(setup: Setup, piece: Any, **keywords: Any) -> Operation:
    pieces = setup.pick(Iterator[piece], AsyncIterator[piece])

    class Desk(Protocol):
        def ask(self, question: str) -> pieces: ...

    return partial(_service(setup, Desk, **keywords).ask, QUESTION)


def stream(setup: Setup) -> Operation:
    return setup.deltas(_iterate(setup, str))


def snapshots(setup: Setup) -> Operation:
    from ..order import Catalogue

    return setup.last(_iterate(setup, Partial[Catalogue]), lambda snapshot: dumped(snapshot.value))


def items(setup: Setup) -> Operation:
    from ..order import Item

    return setup.answer(setup.deltas(_iterate(setup, Item), Item.model_dump), list)


def history(setup: Setup, messages: History) -> Operation:
    """Unlike the peers, which are handed a list, this also reads the store and appends each turn to it."""
    desk = remembering(setup, memory=MessageWindow(len(messages) + 1, exact=True))
    remember(desk, "ada", messages)
    return partial(desk.ask, "ada", QUESTION)


def remembering(setup: Setup, **keywords: Any) -> Any:
    class Desk(Protocol):
        @memory_id("user")
        def ask(self, user: str, question: str) -> str: ...

    class AsyncDesk(Protocol):
        @memory_id("user")
        async def ask(self, user: str, question: str) -> str: ...

    return _service(setup, setup.pick(Desk, AsyncDesk), **keywords)


def remember(desk: Any, user: str, messages: History) -> None:
    make = {"user": Message.user, "assistant": Message.assistant}
    AiServices.memory(desk, user).add(*(make[role](text) for role, text in messages))
