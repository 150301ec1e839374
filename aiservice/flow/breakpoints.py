"""Pauses before and after named nodes. Each is an approval of the values that are about to pass."""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from aiservice.core.jsontext import encode
from aiservice.core.pauses import PauseRequest
from aiservice.flow.joins import NodeVisit
from aiservice.flow.node_runner import NodeRunner
from aiservice.flow.pipes import Claim, Pipe
from aiservice.flow.typecheck import list_of
from aiservice.runtime.callables import name_of
from aiservice.runtime.frames import Step
from aiservice.runtime.journal.records import VALUE_STEP
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.values import digest
from aiservice.schema.signatures import item_of

DENIED: Any = object()


async def before(runner: NodeRunner, visit: NodeVisit, parent: Step) -> bool:
    """Whether the node may run. Its inputs become those that were approved."""
    values = {name: each.pipe.chunks if type(each) is Claim else each for name, each in visit.inputs.items() if name}
    node, step = visit.node, parent.child("before", _fingerprint(visit, values))
    if not (node.pauses_before or step.key in runner.journal.past.asked):
        return True
    types = {name: node.function.wants(name) for name in values}
    for name, hint in types.items():
        if (node.each and name not in node.function.from_input) or type(visit.inputs[name]) is Claim:
            types[name] = list_of(hint if node.each else item_of(hint) or Any)
    if (changed := await _approval(runner, visit, step, values, types)) is None:
        return False
    for name, value in changed.items():
        visit.inputs[name] = (
            Pipe(runner.tasks, value, is_whole=True).claim() if type(visit.inputs[name]) is Claim else value
        )
    return True


async def after(runner: NodeRunner, visit: NodeVisit, parent: Step, value: Any) -> Any:
    """The value to send on, or `DENIED`."""
    step = parent.child("after", _fingerprint(visit, value))
    if not (visit.node.pauses_after or step.key in runner.journal.past.asked):
        return value
    if (changed := await _approval(runner, visit, step, {"value": value}, {"value": visit.node.gives})) is None:
        return DENIED
    if changed:
        visit.chunks = None
    return changed.get("value", value)


def _fingerprint(visit: NodeVisit, shown: Any) -> bytes:
    """An approval is of these values and this function, not of whatever has the node's name later."""
    function = visit.node.function
    return digest([name_of(function.function), list(function.takes), shown]).encode()


async def _approval(
    runner: NodeRunner, visit: NodeVisit, step: Step, values: dict[str, Any], types: dict[str, Any]
) -> dict[str, Any] | None:
    """The values that the approver has changed, or None for a denial."""
    journal, name = runner.journal, visit.node.name
    durable = DurableStep(runner.run, VALUE_STEP, step)
    answer = durable.record["value"] if durable.record else journal.answers.get(step.key)
    shown = to_jsonable_python(values, by_alias=True, fallback=lambda each: type(each).__name__)
    if answer:
        edits = {key: each for key, each in answer.get("arguments", {}).items() if shown.get(key, DENIED) != each}
        try:
            if unknown := sorted(edits.keys() - values.keys()):
                raise ValueError(f"{name} is given no {unknown[0]!r}.")
            if edits and visit.node.merge:
                raise ValueError("Its value is already in the context. Deny it, or fork the run with another state.")
            changed = {key: TypeAdapter(types[key]).validate_json(encode(each)) for key, each in edits.items()}
        except ValueError as error:
            journal.misfits[step.key] = f"The approved arguments do not fit {name}. {error}"
        else:
            if not durable.record:
                await runner.write(durable.unwritten({"name": "gate", "value": answer}))
            visit.denial = answer.get("reason", "")
            return changed if answer["approved"] else None
    raise journal.ask(step, PauseRequest(step.key, name, shown))
