"""What users call to pause a run, to go on with it and to delete it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

from pydantic import ValidationError

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import encode
from aiservice.core.pauses import PauseRequest
from aiservice.runtime.callables import runnable_of
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import current_frame
from aiservice.runtime.frames import Visibility, note_pause
from aiservice.runtime.journal.stored_run import NO_SECRETS
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.channel import run_sync

T = TypeVar("T")


@overload
def ask(question: str) -> str: ...
@overload
def ask(question: str, answer_type: type[T]) -> T: ...
@overload
def ask(question: str, answer_type: object) -> Any: ...
def ask(question: str, answer_type: object = str) -> Any:
    """Pause the run until a person answers. On resume the code before it runs again, and this returns the answer."""
    run, frame = current_frame()
    if run is None or frame is None or (journal := run.journal) is None:
        raise DefinitionError("ask() works in a tool, a node or a @workflow: there is no run here to pause.")
    adapter = Codec(answer_type, "The answer").adapter
    schema = adapter.json_schema()
    if b'"writeOnly":true' in encode(schema):
        raise DefinitionError(f"ask({question!r}): {NO_SECRETS}")
    step = journal.question(frame.step, question)
    if answer := journal.answers.get(step.key):
        try:
            return adapter.validate_json(encode(answer["value"]))
        except ValidationError as error:
            journal.misfits[step.key] = f"The answer to {question!r} does not fit: {error.errors()[0]['msg']}."
    call = frame.tool if frame.visibility < Visibility.OFF_RECORD else None  # A guardrail asks for itself.
    tool, arguments = (call.name, call.arguments) if call else (None, None)
    request = PauseRequest(step.key, tool, arguments, question, schema)
    interruption = journal.ask(step, request)
    note_pause()
    raise interruption


def resume(
    function: Callable[..., T], run_id: str, answers: Mapping[str, object] | None = None, **injected: object
) -> T:
    """Go on with a run of a service method or a workflow. It returns, or pauses, as the first call would have.

    Args:
        answers: By request id: `True`, `False`, `Approve` or `Deny` for an approval, and the value for a question.
        injected: The arguments that were not stored: secrets, and objects that are not JSON.
    """
    runnable = stored_runnable(function, "resume")
    value: T = runnable.resume(runnable.options, run_id, answers or {}, injected)
    return value


def forget(function: Callable[..., object], run_id: str) -> None:
    """Delete a run, paused or not, once nobody is working on it."""
    run_sync(lambda _: aforget(function, run_id))


async def aforget(function: Callable[..., object], run_id: str) -> None:
    """`forget`, to await."""
    runnable = stored_runnable(function, "forget")
    await runnable.forget(runnable.options.scope, run_id)


def stored_runnable(function: object, asker: str) -> Runnable:
    if runnable := runnable_of(function):
        return runnable
    raise DefinitionError(f"{asker}() takes a method of a service, a @workflow, a flow or an agent, not {function!r}.")
