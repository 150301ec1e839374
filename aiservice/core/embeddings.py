"""Vectors for texts, whoever makes them."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from aiservice.core.usage import NO_USAGE, Usage

ReportTokens: TypeAlias = Callable[[int, list[str]], None]
"""Is told of each request that was answered: the tokens that its provider counted, or 0, and its texts."""


class Embeddings(list[list[float]]):
    """A list with a vector for each text."""

    usage: Usage = NO_USAGE


class Embedder(Protocol):
    """What makes the vectors of an `EmbeddingModel`."""

    name: str
    """A repository refuses to mix the vectors of two names."""

    async def embed(self, texts: list[str], query: bool) -> Embeddings:
        """A vector for each text, in order."""
