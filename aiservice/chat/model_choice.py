"""`model=` as a function, which picks the model of each call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, TypeAlias

from aiservice.chat.model import ChatModel, resolve_model
from aiservice.core.errors import DefinitionError
from aiservice.runtime.callables import CallableSpec, describe
from aiservice.runtime.context import RunContext
from aiservice.schema.signatures import EMPTY
from aiservice.tools.callback import call_back, inject


@dataclass(frozen=True)
class ModelChoice:
    function: Callable[..., Any]
    candidates: ClassVar[tuple[()]] = ()
    """None of its models is known before a call."""

    @cached_property
    def spec(self) -> CallableSpec:
        return describe(self.function, "The model= function")

    @property
    def needs(self) -> frozenset[str]:
        return self.spec.trusted - {"scope"}

    async def model_for(self, run: RunContext) -> ChatModel:
        signature = self.spec.signature
        values = inject(signature, self.needs & signature.parameters.keys(), run)
        if "scope" in signature.parameters:
            values["scope"] = run.call.options.scope
        args, kwargs = signature.arrange(values)
        model = await call_back(run, partial(self.function, *args, **kwargs), self.spec.is_async)
        if not isinstance(model, ChatModel | str):  # None must not lead to the environment's model, and its key.
            raise DefinitionError(
                f"{run.call.name}: the model= function returned a {type(model).__name__}. "
                'Return chat_model(...) or "vendor:name".'
            )
        return resolve_model(model, run.call.name)


GivenModel: TypeAlias = ChatModel | str | Callable[..., Any] | ModelChoice
"""A model, its `vendor:name`, or a function of `scope` and any `Injected` values that returns one of those."""


def model_or_choice(given: GivenModel | None, where: str) -> ChatModel | ModelChoice:
    if isinstance(given, ModelChoice):
        return given
    if not callable(given):
        return resolve_model(given, where)
    choice = ModelChoice(given)
    for name, parameter in choice.spec.signature.parameters.items():
        if (
            name not in {"scope", *choice.needs}
            and parameter.default is EMPTY
            and parameter.kind != parameter.VAR_KEYWORD
        ):
            raise DefinitionError(
                f"{where}: the model= function is given nothing for its parameter {name!r}. "
                "Name it `scope`, or declare it as Injected[...]."
            )
    return choice


def needs_of_model(given: GivenModel | None, where: str) -> frozenset[str]:
    """The arguments that it takes as `Injected`."""
    is_choice = callable(given) or isinstance(given, ModelChoice)
    return getattr(model_or_choice(given, where), "needs", frozenset()) if is_choice else frozenset()
