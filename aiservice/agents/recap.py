"""An agent's view of its session."""

from dataclasses import dataclass

from aiservice.core.messages import Message
from aiservice.core.tokens import tokens_in
from aiservice.memory.shortening import question_and_answer
from aiservice.memory.windows import FEWEST_STEPPED_TOKENS, Past, Turns

_MOST_MESSAGES, _LONG_TURN = 100, 20


@dataclass(frozen=True)
class Recap:
    """Of a long turn it shows the request and the answer, so that one fits too."""

    tokens: int

    async def view(self, past: Past, running: list[Message]) -> Turns:
        def size(turn: list[Message]) -> int:
            return max(tokens_in(short := self._short(turn)), len(short) * self.tokens // _MOST_MESSAGES)

        is_exact = self.tokens < FEWEST_STEPPED_TOKENS
        turns = await past.window("recap", self.tokens, tokens_in(running), size, is_exact)
        return list(map(self._short, turns))

    def _short(self, turn: list[Message]) -> list[Message]:
        is_short = len(turn) <= _LONG_TURN and tokens_in(turn) <= self.tokens // 2
        return turn if is_short else question_and_answer(turn, self.tokens // 2)
