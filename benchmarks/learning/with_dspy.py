"""DSPy's few-shot optimisers, in an environment of their own: `python -m benchmarks.learning.with_dspy TASK WAY CASES`.

DSPy gets the same server, the same embeddings and a grammar for its answers, without which this model fails its format.
"""

import os
import sys
import time
from typing import Any, Literal

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"

import dspy
import numpy as np
from aiservice.providers.local.server import start
from aiservice.providers.local.weights import weights_named

from aiservice import embedding_model

from .tasks import INSTRUCTIONS, MODEL, SLOTS, Task, record, record_preparation, recorded, task_named


class GrammarLM(dspy.LM):
    """DSPy has no entry for this model, and would not send it a schema."""

    supports_response_schema = True
    supported_params = frozenset(["response_format", "temperature", "max_tokens"])


def signature_of(task: Task) -> Any:
    fields: dict[str, Any] = {"text": (str, dspy.InputField())}
    if task.name == "banking77":
        fields["intent"] = Literal[task.labels], dspy.OutputField()
    else:
        fields["asked_for"] = list[str], dspy.InputField()
        fields |= {slot: (str | None, dspy.OutputField()) for slot in SLOTS}
    return dspy.make_signature(fields, INSTRUCTIONS[task.name])


def inputs_of(input: Any) -> dict[str, Any]:
    return input if isinstance(input, dict) else {"text": input}


def example_of(row: dict[str, Any]) -> Any:
    inputs, expected = inputs_of(row["input"]), row["expected"]
    outputs = dict.fromkeys(SLOTS) | expected if isinstance(expected, dict) else {"intent": expected}
    return dspy.Example(**inputs, **outputs).with_inputs(*inputs)


def value_of(answer: Any) -> object:
    return answer.get("intent") or {slot: answer[slot] for slot in SLOTS if answer.get(slot)}


def compiled(task: Task, way: str) -> Any:
    program, examples = dspy.Predict(signature_of(task)), [*map(example_of, task.examples)]
    if way == "LabeledFewShot":
        return dspy.LabeledFewShot().compile(program, trainset=examples)
    local = embedding_model("local")
    vectorizer = dspy.Embedder(lambda texts: np.array(local.embed(texts)), caching=False)
    return dspy.KNNFewShot(8, examples, vectorizer, max_bootstrapped_demos=0).compile(program)


def main(task: Task, way: str) -> None:
    server = start(weights_named(MODEL.partition(":")[2])).result()
    model = GrammarLM(
        "openai/local",
        "chat",
        api_base=f"{server.url}/v1",
        api_key=server.key,
        temperature=0,
        max_tokens=200,
        cache=False,
    )
    dspy.configure(lm=model, adapter=dspy.JSONAdapter())

    def tokens() -> int:
        used = sum(call["usage"]["total_tokens"] for call in dspy.clients.base_lm.GLOBAL_HISTORY)
        dspy.clients.base_lm.GLOBAL_HISTORY.clear()
        return used

    def answer(input: Any) -> tuple[object, int]:
        try:
            return value_of(program(**inputs_of(input))), tokens()
        except dspy.utils.exceptions.AdapterParseError:
            return None, tokens()

    began, is_new = time.process_time(), not recorded(task, way)
    program = compiled(task, way)
    if is_new:
        record_preparation(task, way, tokens(), time.process_time() - began)
    record(task, way, answer)


if __name__ == "__main__":
    main(task_named(sys.argv[1], int(sys.argv[3])), sys.argv[2])
