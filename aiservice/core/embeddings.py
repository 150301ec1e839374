"""Vectors for texts, whoever makes them."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from aiservice.core.usage import NO_USAGE, Usage


@dataclass
class Counted:
    """Of one request: the tokens that its provider has counted, or 0, and the usage that is made of that."""

    tokens: int = 0
    usage: Usage = NO_USAGE


TextsGate: TypeAlias = Callable[[list[str], Counted], AbstractAsyncContextManager[None]]
"""Is around each attempt at a request with those texts."""


class Embeddings(list[list[float]]):
    """A list with a vector for each text."""

    usage: Usage = NO_USAGE


class Embedder(Protocol):
    """What makes the vectors of an `EmbeddingModel`."""

    name: str
    """A repository refuses to mix the vectors of two names."""

    async def embed(self, texts: list[str], query: bool) -> Embeddings:
        """A vector for each text, in order."""
