"""How many of the messages that answer a question `Recall` has among its ten, on LoCoMo.

    python -m benchmarks.retrieval.locomo FOLDER [--tuning] [--undated]

LoCoMo (Maharana and others, 2024) is at github.com/snap-research/locomo. FOLDER holds the ten files of its
`data/locomo10.zip`, or `locomo10.json`. Its adversarial questions have no answer, and are left out.
"""

import argparse
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Annotated, Protocol
from unittest.mock import patch

from aiservice import AiServices, MemoryId, Message, Result
from aiservice.rag import Document, Recall, Repository
from aiservice.testing import ScriptedModel, call

ADVERSARIAL = 5


class Friend(Protocol):
    def chat(self, id: Annotated[str, MemoryId], message: str) -> Result[str]: ...


def conversations(folder: Path) -> list[dict]:
    files = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    return [each | each["conversation"] for each in files[0]] if isinstance(files[0], list) else files


def found_in(conversation: dict, is_dated: bool) -> dict[str, list[tuple[int, int]]]:
    """For each way to search and each question, how many of its evidence messages were found, and how many it has."""
    questions = [each for each in conversation["qa"] if each["category"] != ADVERSARIAL]
    model = ScriptedModel(*(step for each in questions for step in (call("recall", query=each["question"]), "So.")))
    friend = AiServices.create(Friend, model=model, tools=[Recall(Repository())])
    memory, texts = AiServices.memory(friend, "one"), {}
    for session in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
        day = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        said = {each["dia_id"]: f"{each['speaker']}: {each['text']}" for each in conversation[session]}
        roles = [
            Message.assistant if text.startswith(conversation["speaker_b"]) else Message.user for text in said.values()
        ]
        with patch("time.time", day.timestamp if is_dated else datetime.now().timestamp):
            memory.add(*(role(text) for role, text in zip(roles, said.values(), strict=True)))
        texts |= said
    plain = {"hybrid search": Repository(), "keywords": Repository(embeddings=None)}
    for repository in plain.values():
        repository.save(Document(text, id) for id, text in texts.items())
    counts: dict[str, list[tuple[int, int]]] = {name: [] for name in ("Recall", *plain)}
    for each in questions:
        hits = {"Recall": friend.chat("one", each["question"]).sources}
        memory.rewind(memory.turns()[-1].id)
        hits |= {name: repository.search(each["question"], 10) for name, repository in plain.items()}
        if evidence := {texts[id] for id in re.findall(r"D\d+:\d+", " ".join(each["evidence"])) if id in texts}:
            for name, ten in hits.items():
                assert len(ten) <= 10
                counts[name].append((len(evidence & {hit.text for hit in ten}), len(evidence)))
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.retrieval.locomo")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="the five conversations that chose the settings")
    parser.add_argument("--undated", action="store_true", help="store every turn under today's date")
    given = parser.parse_args()
    results = [found_in(each, not given.undated) for each in conversations(given.folder)[not given.tuning :: 2]]
    for name in results[0]:
        counts = [pair for result in results for pair in result[name]]
        mean, pooled = fmean(a / b for a, b in counts), sum(a for a, _ in counts) / sum(b for _, b in counts)
        print(f"{name}: {mean:.1%} of a question's evidence, {pooled:.1%} of all evidence; {len(counts)} questions")
