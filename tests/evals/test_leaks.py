"""A case is not shown its own answer, however its input reaches the method that has the examples."""

import threading
import unicodedata
from functools import partial
from typing import Protocol

import pytest
from pydantic import BaseModel

from aiservice import AiServices, Case, attach, start
from aiservice.evals import evaluate
from tests.learning.kit import Ruled, Topic, labelled

CASES = [Case(f"café {each.input}", each.expected) for each in labelled(4)]


class Router(Protocol):
    def topic(self, text: str, tone: str = "plain") -> Topic: ...


class Ticket(BaseModel):
    lines: list[str]


def in_a_record(topic):
    def route(ticket: Ticket) -> str:
        return topic(f"Re: {ticket.lines[0]}")

    return route, [Case(Ticket(lines=[each.input]), each.expected) for each in CASES]


def with_another_argument(topic):
    return partial(topic, tone="kind"), CASES


def with_its_accents_apart(topic):
    return topic, [Case(unicodedata.normalize("NFD", each.input), each.expected) for each in CASES]


def on_a_thread(topic):
    def route(text: str) -> str:
        answers = []
        (thread := threading.Thread(target=lambda: answers.append(topic(text)))).start()
        thread.join()
        return answers[0]

    return route, CASES


def in_the_background(topic):
    def route(text: str) -> str:
        return attach(topic, start(topic, text)).result().value

    return route, CASES


@pytest.mark.parametrize(
    "way", [in_a_record, with_another_argument, with_its_accents_apart, on_a_thread, in_the_background]
)
def test_a_case_is_shown_all_examples_but_itself(way):
    model = Ruled(lambda _: "login")
    topic = AiServices.create(Router, model, examples=CASES).topic
    report = evaluate(*way(topic), concurrency=1)
    assert [each.error for each in report.attempts] == [None] * len(CASES)
    topic(CASES[0].input)
    hidden = [[each for each in CASES if each.input not in request.messages[0].text] for request in model.requests]
    assert hidden == [*([each] for each in CASES), []]
