"""The types that are labels, and how a label becomes a `Decision`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, Flag
from typing import Any, Literal, get_args, get_origin

from aiservice.core.decision import Decision
from aiservice.core.errors import ProviderError
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.model import Request, Settings
from aiservice.runtime.context import this_run
from aiservice.runtime.interceptors import Proceed
from aiservice.schema.signatures import members, plain


def is_decision(hint: Any) -> bool:
    return (get_origin(plain(hint)) or plain(hint)) is Decision


def without_decision(hint: Any) -> Any:
    return next(iter(get_args(plain(hint))), Any) if is_decision(hint) else hint


def labels_in(hint: Any) -> list[Any]:
    """All the values of a `bool`, a `Literal`, an enum, or a union of those and None. Any other type has none."""
    labels: list[Any] = []
    for member in members(hint):
        if isinstance(member, type) and issubclass(member, Enum) and not issubclass(member, Flag):
            labels += member
        elif get_origin(member) is Literal:
            labels += get_args(member)
        elif member in (bool, type(None)):
            labels += [False, True] if member is bool else [None]
        else:
            return []
    return labels


@dataclass(frozen=True)
class Deciding:
    """The interceptor that makes a `Decision` of a label. One that the examples made is in the run's notes."""

    written: dict[Any, str]
    """Each label as JSON."""

    async def around_run(self, request: Any, proceed: Proceed) -> Decision[Any]:
        value, run = await proceed(request), this_run()
        local: Decision[Any] | None = run.notes.get(Decision)
        if local is not None and local.value == value:
            return local
        return Decision(value, self._confidence(value, run.transcript.logprobs or ()))

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        if "logprobs" not in request.settings:
            try:
                return await proceed(replace(request, settings=request.settings | Settings(logprobs=True)))
            except ProviderError as error:  # The user did not ask for them, so no refusal of them may fail the call.
                if error.retryable or "logprob" not in str(error).lower():
                    raise
        return await proceed(request)

    def _confidence(self, label: Any, tokens: Sequence[TokenLogprob]) -> float | None:
        """The probability of the tokens that spell the label. The JSON around it says nothing of the choice."""
        word = self.written[label].removeprefix('"').removesuffix('"')
        found = [*re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", "".join(each.token for each in tokens), re.I)]
        if not found:
            return None
        start, end = found[-1].span()
        # Between `card` and `card_lost`, the model chooses with the token after `card`.
        end += sum(other.lstrip('"').startswith(word) for other in self.written.values()) > 1
        position, logprob = 0, 0.0
        for each in tokens:
            if position < end and position + len(each.token) > start:
                logprob += each.logprob
            position += len(each.token)
        return min(1.0, math.exp(logprob))
