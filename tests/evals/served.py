"""What the worker of the test on Temporal runs."""

from typing import Protocol

from aiservice import AiServices, Case
from tests.learning.kit import Ruled, asked

CASES = [Case(f"question {number}", "unseen") for number in range(4)]


class Desk(Protocol):
    def say(self, text: str) -> str: ...


model = Ruled(lambda request: "seen" if asked(request) in request.messages[0].text else "unseen")
desk = AiServices.create(Desk, model, examples=CASES)
