"""A choice among labels, with how sure it is and who made it."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Decision(Generic[T_co]):
    """As a return type: a `bool`, a `Literal` or an enum, with how sure the answer is."""

    value: T_co
    confidence: float | None = None
    """From 0 to 1, or None if the model gave no log probabilities."""
    source: Literal["examples", "model"] = "model"

    def __bool__(self) -> bool:
        """That of its value, or `if desk.is_spam(text):` would always hold."""
        return bool(self.value)
