"""Each vendor's cache, as its guide to prompt caching describes it. All read at a tenth, from 1,024 tokens on."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

READ, WRITE, SHORTEST = 0.1, 1.25, 1024


class Block(NamedTuple):
    """A tool's definition, or a part of a message, in the order in which the vendor puts them in the prompt."""

    role: str
    text: str
    is_marked: bool = False


@dataclass
class Cache:
    sent: float = 0
    paid: float = 0
    read: float = 0

    def __post_init__(self) -> None:
        self.held: set[int] = set()

    def bill(self, blocks: list[Block], body: dict) -> None:
        hashes = [*accumulate(blocks, lambda before, block: hash((before, *block[:2])), initial=0)][1:]
        tokens = [*accumulate(len(block.text) / 4 + 3 for block in blocks)]
        looked_at, written = self.places(blocks, body)
        written = [at for at in written if tokens[at] >= SHORTEST]
        read = self.rounded(max((tokens[at] for at in looked_at if hashes[at] in self.held), default=0))
        self.held.update(hashes[at] for at in written)
        surcharge = (self.write - 1) * max(0, max((tokens[at] for at in written), default=0) - read)
        self.sent, self.read = self.sent + tokens[-1], self.read + read
        self.paid += READ * read + tokens[-1] - read + surcharge

    write = 1.0

    def rounded(self, tokens: float) -> float:
        return tokens

    def places(self, blocks: list[Block], body: dict) -> tuple[Iterable[int], Iterable[int]]:
        """The blocks at whose ends it looks for a prefix that it holds, and those at whose ends it keeps one."""
        return range(len(blocks)), range(len(blocks))


class Automatic(Cache):
    """Gemini, and OpenAI before GPT-5.6: the longest prefix that was sent before, in steps of 128 tokens."""

    def rounded(self, tokens: float) -> float:
        return tokens // 128 * 128


class Claude(Cache):
    """It writes at up to four marks, and looks back 20 blocks from each. `cache_control` on the request is one."""

    write = WRITE

    def places(self, blocks: list[Block], body: dict) -> tuple[Iterable[int], Iterable[int]]:
        marks = [at for at, block in enumerate(blocks) if block.is_marked] + [len(blocks) - 1] * (
            "cache_control" in body
        )
        if len(marks) > 4:
            raise ValueError("A maximum of 4 blocks with cache_control may be provided.")
        return [at for mark in marks for at in range(max(0, mark - 19), mark + 1)], marks


class Breakpoints(Cache):
    """From GPT-5.6: it writes at the end, unless told not to, and at the latest marks, four in all.

    It looks at the last 80 marks and, unless told not to, at the ends of the last 20 messages that are not its own.
    """

    write = WRITE

    def places(self, blocks: list[Block], body: dict) -> tuple[Iterable[int], Iterable[int]]:
        marks = [at for at, block in enumerate(blocks) if block.is_marked]
        if body.get("prompt_cache_options", {}).get("mode") == "explicit":
            return marks[-80:], marks[-4:]
        endings = [at for at, block in enumerate(blocks) if block.role in ("user", "tool")]
        return marks[-80:] + endings[-21:], marks[-3:] + endings[-1:]
