"""Trying a failed request again."""

import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from aiservice.core.errors import ProviderError

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")

_log = logging.getLogger("aiservice")

LONGEST_WAIT = 120
"""Told to wait more seconds than this, we raise instead; the error has `retry_after`."""


async def with_retries(
    name: str,
    attempt: Callable[[], Awaitable[T]],
    max_retries: int,
    may_repeat: Callable[[], bool] = lambda: True,
    announce: Callable[[ProviderError, int, float], Awaitable[None]] | None = None,
) -> T:
    try:
        return await attempt()
    except ProviderError as error:
        unjudged = [error]
    # Only now, so that a call which succeeds pays nothing for it.
    import tenacity

    async def next_attempt() -> T:
        if unjudged:
            raise unjudged.pop()
        return await attempt()

    def worth_retrying(error: BaseException) -> bool:
        passing = isinstance(error, ProviderError) and error.retryable and (error.retry_after or 0) <= LONGEST_WAIT
        return passing and may_repeat()

    def wait(state: "RetryCallState") -> float:
        told = _failure(state).retry_after
        delay = tenacity.wait_exponential(multiplier=0.4, max=6.4)(state) if told is None else told
        return delay * tenacity.wait_random(1, 1.25)(state)

    async def before_sleep(state: "RetryCallState") -> None:
        error = _failure(state)  # Not its message, which may quote the prompt.
        cause = type(error).__name__, error.status or "no status"
        _log.warning(
            "A request to %s failed (%s, %s), and is sent again in %.1f s.", name, *cause, state.upcoming_sleep
        )
        if announce:
            await announce(_failure(state), state.attempt_number, state.upcoming_sleep)

    return await tenacity.AsyncRetrying(
        stop=tenacity.stop_after_attempt(max_retries + 1),
        retry=tenacity.retry_if_exception(worth_retrying),
        wait=wait,
        before_sleep=before_sleep,
        reraise=True,
    )(next_attempt)


def _failure(state: Any) -> ProviderError:
    error: ProviderError = state.outcome.exception()
    return error
