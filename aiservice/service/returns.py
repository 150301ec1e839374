"""What a method's return type asks for."""

from collections import abc
from dataclasses import dataclass
from functools import partial
from typing import Any, get_origin

from aiservice.core.errors import DefinitionError
from aiservice.output.decision import Deciding, is_decision, labels_in, without_decision
from aiservice.output.streaming import Items, Snapshots
from aiservice.output.typed import Output, ParsedOutput, TypedOutput
from aiservice.runtime.chunks import OutputChunks, Partial, TextChunks
from aiservice.runtime.returns import Form, return_type
from aiservice.schema.reader import Reader
from aiservice.schema.signatures import EMPTY, Signature, has_type_variable


@dataclass(frozen=True, slots=True)
class Returns:
    """How a method's reply is read, and in which form the caller gets it."""

    form: Form
    output: Output | None = None
    """None for text."""
    chunks: abc.Callable[[], OutputChunks] = TextChunks
    hint: Any = str
    """The type that the reply's text is read as."""
    interceptors: abc.Sequence[object] = ()
    """What makes the return value of that."""


def read_returns(signature: Signature, is_async: bool, parser: abc.Callable[[str], Any] | None) -> Returns:
    hint, where = signature.python.return_annotation, signature.where
    if hint is EMPTY:
        raise DefinitionError(f"{where} has no return type. Add one, such as `-> str`.")
    if has_type_variable(hint):
        raise DefinitionError(f"{where}: its return type is generic. Give the type, as in create(Extractor[Person]).")
    form, value, chunk = return_type(hint, by_model=True)
    if chunk is not None:
        if is_async:
            raise DefinitionError(f"{where}: a streaming method is a plain `def`, also for `async for`. Drop `async`.")
        if chunk is str:
            return Returns(form)
        if parser:
            raise DefinitionError(f"{where}: a typed stream is read as JSON, so it takes no parser=.")
        whole = TypedOutput(value, what := f"{where}: its return type")
        if (get_origin(chunk) or chunk) is Partial:
            return Returns(form, whole, partial(Snapshots, whole), value)
        return Returns(form, whole, partial(Items, whole, Reader(chunk, what), TypedOutput(list[Any], what)), value)
    if is_decision(value) and not parser:
        label = without_decision(value)
        if len(labels := labels_in(label)) < 2:
            raise DefinitionError(f"{where}: a Decision is among labels. Give it a bool, a Literal or an enum.")
        typed = TypedOutput(label, f"{where}: its return type")
        return Returns(form, typed, OutputChunks, label, [Deciding({each: typed.as_text(each) for each in labels})])
    output: Output | None = None
    if parser:
        if not callable(parser):
            raise DefinitionError(f"{where}: parser= takes a function from the reply's text to the value.")
        output = ParsedOutput(parser)
    elif value is type(None):
        output = ParsedOutput(lambda _: None)
    elif value is not str:
        output = TypedOutput(value, f"{where}: its return type")
    return Returns(
        form, output, OutputChunks if output else TextChunks, value if isinstance(output, TypedOutput) else str
    )
