"""The two tasks as every contender gets them, and the record of what each did. A record can be taken up again."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

MODEL = os.environ.get("AISERVICE_BENCH_MODEL", "local:small")
RECORDS = Path(os.environ.get("AISERVICE_BENCH_RECORDS") or Path(__file__).parents[2] / ".bench" / "learning")
SLOTS = "time", "date", "people", "first_name", "last_name"
INSTRUCTIONS = {
    "banking77": "Classify the intent of the bank's customer.",
    "restaurants": (
        "Extract the details of the booking, in the words that the customer used. Leave out what is not said."
    ),
}


class Task(NamedTuple):
    name: str
    examples: list[dict[str, Any]]
    tests: list[dict[str, Any]]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({row["expected"] for row in self.examples}))


def rows(name: str) -> list[dict[str, Any]]:
    path = Path(os.environ.get("AISERVICE_TEST_DATA", ""), "labelled", f"{name}.jsonl")
    if not path.exists():
        sys.exit("Set AISERVICE_TEST_DATA to the folder that holds labelled/.")
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def first_of_each_label(labelled: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    seen: Counter[str] = Counter()
    return [row for row in labelled if seen.update([row["expected"]]) or seen[row["expected"]] <= count]


def task_named(name: str, cases: int) -> Task:
    examples = rows(f"{name}-train")
    return Task(
        name, first_of_each_label(examples, 10) if name == "banking77" else examples, rows(f"{name}-test")[:cases]
    )


def record(task: Task, contender: str, answer: Callable[[Any], tuple[object, int]]) -> None:
    """Note each test that is not yet noted. `answer` gives the value as JSON, and the tokens that it took."""
    path = RECORDS / f"{task.name}-{contender}.jsonl"
    for row in task.tests[len(recorded(task, contender)) :]:
        start = time.process_time()  # The model's thread is in this process.
        value, tokens = answer(row["input"])
        line = {"right": value == row["expected"], "tokens": tokens, "seconds": time.process_time() - start}
        with path.open("a") as file:
            print(json.dumps(line | {"value": value}), file=file)


def recorded(task: Task, contender: str) -> list[dict[str, Any]]:
    RECORDS.mkdir(parents=True, exist_ok=True)
    path = RECORDS / f"{task.name}-{contender}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()][: len(task.tests)] if path.exists() else []


def record_preparation(task: Task, contender: str, tokens: int, seconds: float) -> None:
    (RECORDS / f"{task.name}-{contender}.prepared").write_text(json.dumps({"tokens": tokens, "seconds": seconds}))


def preparation(task: Task, contender: str) -> tuple[int, float]:
    """The tokens and the CPU seconds that it took before the first test."""
    path = RECORDS / f"{task.name}-{contender}.prepared"
    return tuple(json.loads(path.read_text()).values()) if path.exists() else (0, 0)
