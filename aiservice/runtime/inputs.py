"""How one input, of a job or of a labelled case, becomes the arguments of a call."""

import inspect
from collections import abc
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, get_origin

from aiservice.runtime.runnable import Runnable
from aiservice.schema.signatures import EMPTY, without_marks


class InputParameters:
    """Those that an input can fill. `function` may be a `partial` of the runnable, which has fixed some."""

    def __init__(self, runnable: Runnable, function: object = None) -> None:
        self.runnable = runnable
        given = (function.args, function.keywords) if isinstance(function, partial) else ((), {})
        self.fixed = dict(runnable.__signature__.bind_partial(*given[0], **given[1]).arguments)
        self.parameters = {
            name: each
            for name, each in runnable.__signature__.parameters.items()
            if name not in self.fixed and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        self.required = [name for name, each in self.parameters.items() if each.default is EMPTY]
        self.first = next(iter(self.required or self.parameters), "")

    def arguments(self, input: Any) -> dict[str, Any]:
        """A mapping fills parameters by name, and a tuple several in order. All else is the first argument."""
        is_row = self._takes_rows
        if isinstance(input, Mapping) and (is_row or (self.first in input and not self._takes_mapping)):
            return {name: input[name] for name in self.parameters if name in input}
        if isinstance(input, tuple) and is_row:
            if len(input) > len(self.parameters):
                raise TypeError(f"{self.runnable.where}() cannot take {len(input)} values. Pick them with arguments=.")
            return dict(zip(self.parameters, input, strict=False))
        return {self.first: input}

    @cached_property
    def _takes_rows(self) -> bool:
        """Whether a mapping or a tuple can only be meant as several arguments."""
        return len(self.required) > 1 or any(self.hint(name) is str for name in self.required)

    def hint(self, parameter: str) -> Any:
        return without_marks(self.parameters[parameter].annotation)

    @cached_property
    def _takes_mapping(self) -> bool:
        hint = self.hint(self.first)
        return inspect.isclass(kind := get_origin(hint) or hint) and issubclass(kind, abc.Mapping)
