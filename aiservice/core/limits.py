"""The budget of a run."""

from dataclasses import dataclass, fields

from aiservice.core.errors import DefinitionError
from aiservice.core.model import Provider
from aiservice.core.usage import NO_USAGE


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A budget for a run with all that it starts. Past any part of it, the run raises `LimitError`."""

    tokens: int | None = None
    cost: float | None = None
    """In US dollars."""
    seconds: float | None = None
    tool_calls: int | None = None

    def __post_init__(self) -> None:
        for each in fields(self):
            limit = getattr(self, each.name)
            if limit is not None and not (isinstance(limit, int | float) and limit >= 0):
                raise DefinitionError(f"Limits: {each.name}={limit!r} is not a number from 0 up.")

    def check_price(self, provider: Provider) -> None:
        if self.cost is not None and NO_USAGE.priced(provider.tariff).cost is None:
            raise DefinitionError(f"A cost limit needs the price of {provider.name}. Pass price= to chat_model().")
