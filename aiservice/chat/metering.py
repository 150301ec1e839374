"""Holding the requests for embeddings and for reranking to the limits that chat requests keep, and counting them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from aiservice.chat.interceptors.limits import check_limits
from aiservice.chat.rates import RateLimiter
from aiservice.core.embeddings import Counted
from aiservice.core.prices import Price
from aiservice.core.store import Store
from aiservice.core.tokens import estimate_tokens
from aiservice.core.usage import UNKNOWN_USAGE, Usage
from aiservice.runtime.context import report_usage
from aiservice.runtime.interceptors import SPENDING_GUARD


class Metering:
    def __init__(
        self, model: str, price: float | None, rpm: float | None, tpm: float | None, store: Store | str | None
    ) -> None:
        self._model, self._tariff = model, model if price is None else Price(price, 0)
        self._limiter = None if (rpm, tpm, store) == (None, None, None) else RateLimiter(model, rpm, tpm, store)

    @asynccontextmanager
    async def __call__(self, texts: list[str], counted: Counted) -> AsyncIterator[None]:
        check_limits()
        estimate = sum(map(estimate_tokens, texts))
        async with (
            guard.around_texts(texts, self._tariff, counted) if (guard := SPENDING_GUARD.get()) else nullcontext(),
            self._limiter.turn(estimate, 0, lambda: counted.tokens) if self._limiter else nullcontext(),
        ):
            yield
        heard = Usage(counted.tokens or estimate, is_estimated=not counted.tokens).priced(self._tariff)
        counted.usage = heard if counted.tokens else UNKNOWN_USAGE
        # An estimate counts against a limit, but gives the run no cost.
        report_usage(self._model, heard, heard if counted.tokens else heard.priced(self._tariff, unpriced=1))
