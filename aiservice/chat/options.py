"""`options`, which overrides how the calls inside it are made."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack

from aiservice.chat.keywords import settings_in
from aiservice.chat.model_choice import GivenModel, model_or_choice
from aiservice.core.errors import DefinitionError
from aiservice.core.ids import scope_name
from aiservice.core.limits import Limits
from aiservice.core.model import Settings, check_keywords
from aiservice.runtime.call import OPTIONS, Options, Tags
from aiservice.runtime.fixed_options import callable_under
from aiservice.runtime.journal.branches import follow_thread_pools
from aiservice.runtime.yields import WOULD_BE_LOST, would_lose_context

F = TypeVar("F", bound=Callable[..., Any])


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
    if not (isinstance(tags, Mapping) and all(isinstance(name, str) and _is_tag(tags[name]) for name in tags)):
        raise DefinitionError(f'{where}: tags= takes a dict of texts and numbers by name, such as {{"plan": "pro"}}.')
    if "scope" in keywords:
        follow_thread_pools()
    return Options(
        settings_in(keywords),
        None if model is None else model_or_choice(model, where),
        run_id,
        scope_name(keywords["scope"], where) if "scope" in keywords else "",
        {**tags},
        limits,
        engine=keywords.get("engine"),
    )


def _is_tag(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int)


def options(**keywords: Unpack[OptionKeywords]) -> "OptionsBlock":
    """Override the model and settings of the calls written inside, even if their streams are read later.

    Only `scope`, `tags` and `limits` pass on to the calls that tools make. As a decorator, it is `with_options`.
    """
    return OptionsBlock(options_from(keywords, "options()"))


class OptionsBlock:
    def __init__(self, given: Options) -> None:
        self._given, self._is_identity = given, bool(given.scope or given.model)

    def __call__(self, function: F) -> F:
        decorated: F = callable_under(function, self._given)
        return decorated

    def __enter__(self) -> None:
        if "_token" in vars(self):
            raise DefinitionError("What options() returns serves for one `with` block. Call it again.")
        if self._is_identity and would_lose_context():
            raise DefinitionError(WOULD_BE_LOST)
        self._token = OPTIONS.set(OPTIONS.get().changed_by(self._given))

    def __exit__(self, *exception: object) -> None:
        try:
            OPTIONS.reset(self._token)
        except ValueError:  # The block has ended in another context than it began in.
            if self._is_identity:
                raise DefinitionError(WOULD_BE_LOST) from None
