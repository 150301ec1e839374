"""Options that several commands have, and their text as typed arguments."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import click
from pydantic import PydanticUserError, ValidationError

from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.ids import Scope
from aiservice.serve.endpoints import ServedCallable


def pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [each for each in given if "=" not in each]:
        raise click.BadParameter(f"{wrong[0]!r} is not {option.metavar}.")
    return dict(each.split("=", 1) for each in given)


def _set_model(context: click.Context, option: click.Parameter, model: str | None) -> None:
    if model:
        os.environ["AISERVICE_MODEL"] = model


model_option = click.option(
    "--model", callback=_set_model, expose_value=False, help="For a target that names none. It sets AISERVICE_MODEL."
)
inject_option = click.option(
    "--inject", multiple=True, callback=pairs, metavar="NAME=VALUE", help="A trusted argument. It may be repeated."
)


def injected(endpoints: Iterable[ServedCallable], texts: Mapping[str, str]) -> dict[str, Any]:
    """Each as the type of the parameter that it is for."""
    codecs = {name: codec for each in endpoints for name, codec in each.runnable.codecs.items()}
    values = {}
    for name, text in texts.items():
        if name not in codecs:
            raise DefinitionError(f"There is no parameter {name!r}. {did_you_mean(name, codecs)}")
        try:
            try:
                values[name] = codecs[name].adapter.validate_python(text)
            except ValidationError:
                values[name] = codecs[name].adapter.validate_json(text)
        except (ValidationError, PydanticUserError):  # Their text would repeat the value, which may be a secret.
            raise DefinitionError(f"The value given for {name!r} does not fit its type, as text or as JSON.") from None
    return values


def own_conversations(endpoints: Iterable[ServedCallable], name: Scope) -> dict[str, Any]:
    """A memory id that is also trusted says who is calling, so the caller's name is its default."""
    return {each.memory_id: name for each in endpoints if each.memory_id and each.memory_id in each.trusted}
