"""How many texts `answer_locally=0.95` answers, how many of those rightly, and in how much CPU time."""

import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from aiservice import AiServices
from aiservice.testing import ScriptedModel

from .tasks import Task, rows
from .with_aiservice import bank, cases_of


class Figures(NamedTuple):
    answered: float
    right: float
    milliseconds: float
    strangers: dict[str, float]
    """The share of texts on other subjects that were answered, by collection."""

    def __str__(self) -> str:
        others = ", ".join(f"{share:.1%} of {name}" for name, share in self.strangers.items())
        return (
            f"{self.answered:.1%} answered, {self.right:.1%} of those right, {self.milliseconds:.1f} ms each; {others}"
        )


def other_subjects(count: int) -> dict[str, list[str]]:
    queries = Path(os.environ["AISERVICE_TEST_DATA"], "cranfield", "queries.jsonl").read_text("utf-8").splitlines()
    return {
        "restaurant bookings": [row["input"]["text"] for row in rows("restaurants-test")[:count]],
        "questions on aeronautics": [json.loads(line)["text"] for line in queries[:count]],
    }


def measure(task: Task, strangers: dict[str, list[str]]) -> Figures:
    model = ScriptedModel(*[task.labels[0]] * (1 + len(task.tests) + sum(map(len, strangers.values()))))
    answer = AiServices.create(bank(task.labels), model, examples=cases_of(task.examples), answer_locally=0.95).answer
    answer("The first call embeds the examples, and learns from them.")
    right, seconds = [], 0.0
    for row in task.tests:
        start, decision = time.process_time(), answer(row["input"]).value
        if decision.source == "examples":
            seconds += time.process_time() - start
            right.append(decision.value == row["expected"])
    shares = {
        name: sum(answer(text).value.source == "examples" for text in texts) / len(texts)
        for name, texts in strangers.items()
    }
    return Figures(len(right) / len(task.tests), sum(right) / len(right), 1000 * seconds / len(right), shares)
