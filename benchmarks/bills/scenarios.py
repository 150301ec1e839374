"""The conversations. Every contender's process imports this, so it needs only the standard library."""

import random
from collections.abc import Callable
from dataclasses import dataclass

WORDS = [
    "order",
    "parcel",
    "refund",
    "invoice",
    "late",
    "week",
    "shop",
    "price",
    "help",
    "please",
    "account",
    "thanks",
    "address",
    "number",
    "item",
]


def prose(seed: object, tokens: int) -> str:
    """Between half and one and a half times that many."""
    choice = random.Random(str(seed))
    return " ".join(choice.choices(WORDS, k=int(tokens * choice.uniform(0.5, 1.5) * 0.6)))


SYSTEM = prose("system", 400)
TALENTS = {"refund": prose("refunds", 150), "legal": prose("legal", 150)}
"""By the word that turns each on. The first has a tool."""


@dataclass(frozen=True)
class Scenario:
    turns: int
    rounds: Callable[[int], int] = lambda turn: 0
    """How many times the model calls a tool in that turn."""
    result_tokens: int = 0
    has_talents: bool = False
    is_agent: bool = False

    def question(self, turn: int) -> str:
        topic = random.Random(turn).choice([*TALENTS, "", "", ""]) if self.has_talents else ""
        return f"Turn {turn}. {topic.upper()} {prose(turn, 40)}"

    def talents(self, question: str) -> list[str]:
        return [word for word in TALENTS if self.has_talents and word.upper() in question]

    def tool(self) -> Callable[[int, int], str]:
        def look_up(turn: int, step: int) -> str:
            """Read a page of the shop's records."""
            return f"Result {step}. {prose((turn, step), self.result_tokens)}"

        return look_up


def give_refund(order: int) -> str:
    """Refund an order in full."""
    return "Refunded."


SCENARIOS = {
    "A long chat": Scenario(200),
    "A chat with tools": Scenario(200, lambda turn: random.Random(turn).choice([0, 1, 1, 2]), 200),
    "A chat with talents": Scenario(200, has_talents=True),
    "An agent's session": Scenario(100, lambda turn: random.Random(turn).choice([1, 2, 3]), 300, is_agent=True),
    "An agent's long run": Scenario(1, lambda turn: 200, 1000, is_agent=True),
}
