"""aiservice with `store=`.

A turn is one commit. A durable run also commits each model reply, and each tool's start and result. Both take and
release a lease, for which SQLite and PostgreSQL do not wait for the disk.
"""

from collections.abc import Callable
from itertools import cycle
from typing import Any

from aiservice import AiServices, MessageWindow, options

from ...inputs import ANSWER, QUESTION, conversation_ids
from ..aiservice import remember, remembering
from ..common import History, Operation, Setup, Tools


def _desk(setup: Setup, **keywords: Any) -> Any:
    return remembering(setup, store=setup.store_url, name="desk", **keywords)


def _turns(desk: Any, messages: History, conversations: list[str]) -> Operation:
    for conversation in conversations:
        remember(desk, conversation, messages)
    ids = cycle(conversations)
    return lambda: desk.ask(next(ids), QUESTION)


def turn(setup: Setup, messages: History, conversation: str) -> Operation:
    return _turns(_desk(setup, memory=MessageWindow(len(messages) + 1, exact=True)), messages, [conversation])


def long_turn(setup: Setup, messages: History, conversations: list[str]) -> Operation:
    return _turns(_desk(setup, memory=MessageWindow(exact=True)), messages, conversations)


def durable(setup: Setup, functions: Tools) -> Operation:
    desk, ids = _desk(setup, tools=functions), conversation_ids()

    def run() -> str:
        with options(run_id=(conversation := next(ids))):
            return desk.ask(conversation, QUESTION)

    async def run_async() -> str:
        with options(run_id=(conversation := next(ids))):
            return await desk.ask(conversation, QUESTION)

    return setup.pick(run, run_async)


def turn_counter(setup: Setup) -> Callable[[str], int]:
    desk = _desk(setup)
    return lambda conversation: sum(each.text == ANSWER for each in AiServices.memory(desk, conversation).messages())
