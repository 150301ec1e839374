"""One set of limits for several jobs."""

import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from aiservice.bulk.items import Item
from aiservice.bulk.progress import Progress, passed
from aiservice.core.errors import LimitError
from aiservice.core.limits import Limits
from aiservice.core.usage import Usage


@dataclass
class EvalBudget:
    limits: Limits
    _counts: Progress = field(default_factory=Progress)
    _began: float = field(default_factory=time.monotonic)

    def count(self, item: Item[Any, Any]) -> None:
        self._counts.count(item)

    def _used(self) -> dict[str, tuple[float, float]]:
        """Each limit that is set, with how much of it is gone."""
        used: dict[str, Any] = {name: self._counts.used(name) for name in ("tokens", "cost", "tool_calls")}
        used["seconds"] = time.monotonic() - self._began
        return {
            name: (limit, limit if used[name] is None else used[name])
            for name, limit in asdict(self.limits).items()
            if limit is not None
        }

    @property
    def left(self) -> Limits:
        left: Any = {name: max(0, limit - used) for name, (limit, used) in self._used().items()}
        return Limits(**left)

    @property
    def share(self) -> float:
        """That of the limit which is nearest to its end."""
        return max((used / limit if limit else bool(used) for limit, used in self._used().values()), default=0)

    def as_given(self, error: LimitError) -> LimitError:
        """A job names what was left for it, and the user knows only the whole."""
        named = (passed(name, limit) for name, (limit, _) in self._used().items() if f"Limits({name}=" in str(error))
        return next(named, error)

    def share_with(self, usage: Usage) -> float:
        """What `share` would be after a call that used so much."""
        (later := replace(self, _counts=replace(self._counts))).count(Item(None, 0, usage=usage))
        return later.share
