"""Scorers that come with the library. Each of these functions makes one."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from pydantic import BaseModel

from aiservice.chat.model import ChatModel
from aiservice.core.errors import DefinitionError
from aiservice.core.result import Result
from aiservice.evals import prompts
from aiservice.runtime.callables import wrapping
from aiservice.service.decorators import system_message
from aiservice.service.services import AiServices


class _Grade(BaseModel):
    reason: str
    passes: bool


class _Judge(Protocol):
    @system_message(prompts.JUDGE)
    async def grade(self, rubric: str, input: Any, answer: Any, reference: Any) -> _Grade: ...


def judge(rubric: str, model: ChatModel | str | None = None) -> Callable[..., Awaitable[bool]]:
    """A model says whether the answer meets the rubric. It is shown the input, and any expected value."""
    if not (isinstance(rubric, str) and rubric.strip()):
        raise DefinitionError('judge() takes a rubric, such as "The reply is polite and names a next step."')
    grade = AiServices.create(_Judge, model).grade

    async def judge(input: Any, value: Any, expected: Any = None) -> bool:
        return (await grade(rubric, input, value, expected)).passes

    return wrapping(judge, rubric, grade)


def supported_by_sources(model: ChatModel | str | None = None) -> Callable[..., Awaitable[bool]]:
    """A model says whether the sources that the answer cites bear it out. An answer that cites none scores 0."""
    grade = AiServices.create(_Judge, model).grade

    async def supported_by_sources(input: Any, value: Any, result: Result[Any]) -> bool:
        cited = [source.text for source in result.citations if source.text]
        return bool(cited) and (await grade(prompts.SUPPORTED, input, value, cited)).passes

    return wrapping(supported_by_sources, grade)


def tools_called(*names: str, only: bool = False) -> Callable[..., bool]:
    """Whether the model called each of these tools and, with `only`, no other."""
    for name in (name for name in names if not isinstance(name, str)):
        raise DefinitionError(f'tools_called() takes the names of tools, such as "search", not {name!r:.60}.')

    def tools_called(result: Result[Any]) -> bool:
        called = {call.name for call in result.tool_calls}
        return called == {*names} if only or not names else called >= {*names}

    return tools_called
