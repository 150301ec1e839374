"""`options`, which overrides how the calls inside it are made."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Unpack

from aiservice.chat.keywords import settings_in
from aiservice.chat.model_choice import GivenModel, model_or_choice
from aiservice.core.errors import DefinitionError
from aiservice.core.ids import scope_name
from aiservice.core.limits import Limits
from aiservice.core.model import Settings, check_keywords
from aiservice.runtime.call import OPTIONS, Options, Tags
from aiservice.runtime.yields import SCOPE_WOULD_BE_LOST, would_lose_context


class OptionKeywords(Settings, total=False):
    model: GivenModel | None
    run_id: str | None
    scope: object
    """Keeps all that is stored apart from other scopes. It takes what a memory id takes."""
    tags: Tags | None
    """Are stored with the run, and are on its events and spans."""
    limits: Limits | None
    engine: object
    """The address of a Temporal server, or a client of one, on which `start` places its runs."""


def options_from(keywords: OptionKeywords, where: str) -> Options:
    check_keywords(keywords, OptionKeywords.__optional_keys__, where)
    model, run_id, limits = keywords.get("model"), keywords.get("run_id"), keywords.get("limits")
    if run_id is not None and not (run_id and isinstance(run_id, str)):
        raise DefinitionError(f"{where}: run_id is {run_id!r}. Pass a non-empty string.")
    if not isinstance(limits, Limits | None):
        raise DefinitionError(f"{where}: limits= takes Limits(...) or None.")
    tags = keywords.get("tags") or {}
    if not isinstance(tags, Mapping) or not all(
        isinstance(name, str) and isinstance(value, str | int | float) for name, value in tags.items()
    ):
        raise DefinitionError(f'{where}: tags= takes a dict of texts and numbers by name, such as {{"plan": "pro"}}.')
    return Options(
        settings_in(keywords),
        None if model is None else model_or_choice(model, where),
        run_id,
        scope_name(keywords["scope"], where) if "scope" in keywords else "",
        {**tags},
        limits,
        engine=keywords.get("engine"),
    )


@contextmanager
def options(**keywords: Unpack[OptionKeywords]) -> Iterator[None]:
    """Override the model and settings of the calls written inside, even if their streams are read later.

    Only `scope`, `tags` and `limits` pass on to the calls that tools make.
    """
    given = options_from(keywords, "options()")
    if given.scope and would_lose_context():
        raise DefinitionError(SCOPE_WOULD_BE_LOST)
    token = OPTIONS.set(OPTIONS.get().changed_by(given))
    try:
        yield
    finally:
        try:
            OPTIONS.reset(token)
        except ValueError:  # The block has ended in another context than it began in.
            if given.scope:
                raise DefinitionError(SCOPE_WOULD_BE_LOST) from None
