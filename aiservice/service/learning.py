"""What `examples=`, `answer_locally=` and `tuned=` change in a method's plan."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from aiservice.chat.model import resolve_model
from aiservice.chat.model_choice import ModelChoice
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.schemas import rewrite_schema
from aiservice.learning.cases import CaseFile
from aiservice.learning.pool import ExamplePool, Examples
from aiservice.learning.showing import ShowExamples
from aiservice.output.decision import without_decision
from aiservice.output.typed import TypedOutput
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.values import digest
from aiservice.schema.shapes import shape_of
from aiservice.service.decorators import MethodKeywords, located
from aiservice.service.interface import Stub
from aiservice.service.method import PlannedRunnable
from aiservice.service.prompt import Prompt
from aiservice.service.returns import Returns
from aiservice.service.tuned import Tuning, tunings_in

_TUNE_AGAIN = "Run tune() again, or correct the file."


def for_all_stubs(keywords: MethodKeywords, stubs: Sequence[Stub], where: str) -> MethodKeywords:
    """The service's keywords, checked, and with its tuned files read."""
    names = [stub.name for stub in stubs]
    if len(stubs) > 1 and (keywords.get("examples"), keywords.get("answer_locally")) != (None, None):
        raise DefinitionError(f"{where} has several stubs. Give examples= and answer_locally= to @configure on one.")
    for stub in (stub for stub in stubs if "tuned" in stub.configured):
        raise DefinitionError(f"{stub.signature.where}: a tuned file names its methods. Give tuned= to create().")
    tunings = tunings_in(keywords.get("tuned"), where)
    for name in tunings.keys() - names:
        raise DefinitionError(
            f"{where} has no stub {name!r}, which was tuned. {did_you_mean(name, names)} {_TUNE_AGAIN}"
        )
    return keywords | {"tuned": [*tunings.values()]}


def shape_hash(method: Runnable) -> str:
    """Of the types that a tuning was measured with. Descriptions, trusted parameters and order play no part."""

    def shape(hint: Any) -> object:
        with suppress(DefinitionError):
            return rewrite_schema(shape_of(hint, "")[1], _bare)
        return getattr(hint, "__name__", "")

    hints = {name: hint for name, hint in method.__annotations__.items() if name not in method.trusted_names}
    hints["return"] = without_decision(method.returns.value)
    return digest({name: shape(hint) for name, hint in hints.items()})[:12]


def _bare(node: dict[str, Any]) -> dict[str, Any]:
    return {
        key: sorted(value, key=repr) if key in ("enum", "required") else value
        for key, value in node.items()
        if key != "description"
    }


def learned(
    stub: Stub, method: PlannedRunnable, keywords: MethodKeywords, prompt: Prompt, returns: Returns, storage: RunStorage
) -> tuple[MethodKeywords, list[object]]:
    """Reword the prompt and the schema. Returns the keywords with the tuned model, and the examples' interceptor."""
    where, given, precision = method.where, keywords.get("examples"), keywords.get("answer_locally")
    examples = given if isinstance(given, Examples | None) else Examples(given)
    if examples and isinstance(file := examples.cases, str | PathLike | CaseFile):
        file = file if isinstance(file, CaseFile) else CaseFile(file)
        examples = replace(examples, cases=replace(file, path=located(Path(file.path), stub.bare)))
    if tuning := tunings_in(keywords.get("tuned"), where).get(stub.name):
        _check_fit(tuning, method, keywords)
        method.tuning = tuning
        prompt.instruction = prompt.instruction if tuning.instructions is None else tuning.instructions
        _describe(returns, tuning.descriptions, where)
        prompt.texts += [tuning.instructions, tuning.descriptions]
        keywords = keywords | ({"model": tuning.model} if tuning.model else {})
        if tuning.examples is not None:
            embeddings = examples.embeddings if examples else Examples.embeddings
            examples = Examples(tuning.examples, None, embeddings) if tuning.examples else None  # type: ignore[arg-type]
        if tuning.nearest is not None:
            if examples is None:
                raise DefinitionError(f"{where}: the tuned file has `nearest`, and there are no examples. Remove it.")
            examples = replace(examples, nearest=tuning.nearest)
    if examples is None:
        if precision is not None:
            raise DefinitionError(f"{where}: answer_locally= answers from examples. Add examples=.")
        return keywords, []
    if (agent := keywords.get("agent")) and agent.answerer:
        raise DefinitionError(f"{where}: a team takes no examples=. Give them to a method that is one of its members.")
    pool = ExamplePool(examples, precision, method, returns.output, storage)
    prompt.texts.append(pool.fingerprint)
    is_guarded = any(map(keywords.get, ("input_guardrails", "moderation", "interceptors")))
    return keywords, [ShowExamples(pool, prompt.in_user if is_guarded else ())]


def docstring_of(method: Runnable) -> str:
    return inspect.cleandoc(method.__doc__ or "")


def _check_fit(tuning: Tuning, method: Runnable, keywords: MethodKeywords) -> None:
    where = method.where
    if tuning.fits != (shape := shape_hash(method)):
        raise DefinitionError(
            f"{where}: its parameters or return type have changed since it was tuned. Run tune() again or, "
            f'if you have checked that the file still holds, write fits = "{shape}" in it.'
        )
    if tuning.replaces is not None and tuning.replaces.split() != docstring_of(method).split():
        raise DefinitionError(
            f"{where}: its docstring has changed, and the tuned instructions would hide that. {_TUNE_AGAIN}"
        )
    if callable(model := keywords.get("model")) or isinstance(model, ModelChoice):
        if tuning.model or tuning.needs_model:
            raise DefinitionError(f"{where}: a function picks its model, and the tuned file names one. Remove either.")
    elif tuning.needs_model and resolve_model(model, where).name != tuning.needs_model:
        raise DefinitionError(f"{where} was tuned for {tuning.needs_model}. Give create() that model.")


def _describe(returns: Returns, descriptions: Mapping[str, str], where: str) -> None:
    fields = returns.output.fields if isinstance(returns.output, TypedOutput) else {}
    for name, description in descriptions.items():
        if name not in fields:
            raise DefinitionError(f"{where} has no field {name!r}. {did_you_mean(name, fields)} {_TUNE_AGAIN}")
        fields[name]["description"] = description
