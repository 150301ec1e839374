"""Stored runs that people have given feedback on, as cases."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from aiservice.background import attach
from aiservice.core.errors import AiServiceError
from aiservice.learning.cases import Case, bare
from aiservice.learning.pool import ExampleInputs
from aiservice.runtime.journal.resume import stored_runnable
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.channel import run_sync
from aiservice.service.services import AiServices

_PAGE = 200

_log = logging.getLogger("aiservice")


def cases_from_feedback(function: Callable[..., Any], accept_from: float | None = None) -> list[Case]:
    """A case for each run of the current scope whose feedback has an `expected`. Trusted arguments are left out.

    Args:
        accept_from: A finished run whose feedback has at least this score is a case too, with its own value.
    """
    running = acases_from_feedback(function, accept_from)
    return run_sync(lambda _: running)


def acases_from_feedback(function: Callable[..., Any], accept_from: float | None = None) -> Awaitable[list[Case]]:
    """`cases_from_feedback`, to await."""
    runnable = stored_runnable(function, "cases_from_feedback")
    return _cases(runnable.with_options(runnable.options), accept_from)


async def _cases(runnable: Runnable, accept_from: float | None) -> list[Case]:
    inputs, cases, left_out = ExampleInputs(runnable), list[Case](), 0
    page = await AiServices.aruns(runnable, limit=_PAGE)
    while page:
        for run in page:
            if not (said := run.feedback):
                continue
            is_accepted = accept_from is not None and said.score is not None and said.score >= accept_from
            if said.expected is None and not (is_accepted and run.status == "done"):
                continue
            try:
                arguments = {
                    name: runnable.codecs[name].load(run.arguments[name])
                    for name in inputs.parameters
                    if name in run.arguments or name in (*inputs.required, *runnable.guarded)
                }
                expected = (await attach(runnable, run.run_id)).value if said.expected is None else said.expected
                cases.append(Case(inputs.input_of(arguments), bare(expected)))
            except (KeyError, AiServiceError):
                left_out += 1
        page = await AiServices.aruns(runnable, limit=_PAGE, after=page[-1])
    if left_out:
        _log.warning(
            "%d runs with feedback make no case: their input or value was not stored, or no longer fits its type.",
            left_out,
        )
    return cases[::-1]
