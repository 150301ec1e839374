"""Our side, and the baseline that asks no chat model."""

import time
from collections.abc import Callable
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import BaseModel

from aiservice import AiServices, Case, Decision, OutputError, Result, chat_model, embedding_model
from aiservice.evals import tune

from .tasks import INSTRUCTIONS, MODEL, RECORDS, Task, record, record_preparation, recorded


class Booking(BaseModel):
    time: str | None = None
    date: str | None = None
    people: str | None = None
    first_name: str | None = None
    last_name: str | None = None


class Restaurant(Protocol):
    def answer(self, text: str, asked_for: list[str]) -> Result[Booking]: ...

    answer.__doc__ = INSTRUCTIONS["restaurants"]


def bank(labels: tuple[str, ...]) -> Any:
    class Bank(Protocol):
        def answer(self, text: str) -> Result[Decision[Literal[labels]]]: ...

        answer.__doc__ = INSTRUCTIONS["banking77"]

    return Bank


def cases_of(rows: list[dict[str, Any]]) -> list[Case]:
    return [Case(**row) for row in rows]


def main(task: Task, way: str, held_back: int, sample: int) -> None:
    used: list[int] = []

    def count(event: Any) -> None:
        if event.type == "usage":
            used.append(event.usage.total_tokens)

    def create(**keywords: Any) -> Callable[..., Result[Any]]:
        interface = bank(task.labels) if task.name == "banking77" else Restaurant
        model = chat_model(MODEL, temperature=0, max_tokens=200)
        return AiServices.create(interface, model, listeners=[count], **keywords).answer

    def answer(input: Any) -> tuple[object, int]:
        used.clear()
        try:
            value = (method(**input) if isinstance(input, dict) else method(input)).value
        except OutputError:
            return None, sum(used)
        return value.value if isinstance(value, Decision) else {k: v for k, v in value if v}, sum(used)

    began, is_new = time.process_time(), not recorded(task, way)
    if way == "tuned":
        if is_new := not (file := RECORDS / f"{task.name}.toml").exists():
            cases = cases_of(task.examples)
            tune(create(), cases, wording=False, held_back=held_back, sample=sample, concurrency=1).save(file)
        method = create(tuned=file)
    elif way == "untuned":
        method = create()
    else:
        method = create(examples=cases_of(task.examples), answer_locally=0.95)
    tokens = sum(used)
    tokens += answer(task.examples[0]["input"])[1]  # The first call embeds the examples.
    if is_new:
        record_preparation(task, way, tokens, time.process_time() - began)
    record(task, way, answer)


def nearest_example(task: Task) -> None:
    def text_of(input: Any) -> str:
        return input if isinstance(input, str) else "\n".join(f"{name}: {value}" for name, value in input.items())

    began, model = time.process_time(), embedding_model("local")
    vectors = np.array(model.embed([text_of(row["input"]) for row in task.examples]))
    record_preparation(task, "nearest", 0, time.process_time() - began)
    record(
        task,
        "nearest",
        lambda input: (task.examples[np.argmax(vectors @ model.embed([text_of(input)])[0])]["expected"], 0),
    )
