"""A model that follows a rule, an embedder that counts words, and labelled texts for both."""

import random
import zlib
from typing import Literal

from pydantic import BaseModel

from aiservice import Case, ChatModel, EmbeddingModel, Embeddings, Usage
from aiservice.core.jsontext import as_text
from aiservice.core.tokens import tokens_in

Topic = Literal["billing", "delivery", "login"]
WORDS = {
    "billing": ["invoice", "charge", "refund", "price", "card", "fee"],
    "delivery": ["parcel", "courier", "late", "address", "tracking", "box"],
    "login": ["password", "locked", "code", "reset", "account", "email"],
}


class Triage(BaseModel):
    topic: Topic
    urgent: bool = False
    order: int | None = None


class Ruled(ChatModel):
    """`rule` is a function of the request that gives the answer."""

    def __init__(self, rule, name="ruled", price=None, logprobs=()):
        self.requests = requests = []

        class Provider:
            address, tariff = name, price

            def output_mode(self, schema, with_tools):
                return "native"

            async def complete(self, request, reply, publish):
                requests.append(request)
                value = rule(request)
                is_wrapped = request.output and [*request.output.json["properties"]] == ["value"]
                reply.text(as_text({"value": value} if is_wrapped else value))
                reply.logprobs += logprobs if request.settings.get("logprobs") else ()
                reply.usage = Usage(tokens_in(request.messages), 5)

        Provider.name = name
        super().__init__(Provider())


def asked(request):
    return request.messages[-1].text


def all_text(request):
    return "\n".join(message.text for message in request.messages)


def copy_the_nearest(request):
    """As a small model does: it repeats the last answer that it was shown."""
    answers = [message.text for message in request.messages if message.role == "assistant"]
    return answers[-1].split('"')[3] if answers else "billing"


class Counting(EmbeddingModel):
    def __init__(self):
        self.texts = texts = []

        class Words:
            name = "words"

            async def embed(self, batch, query):
                texts.extend(batch)
                places = [[zlib.crc32(word.encode()) % 256 for word in text.lower().split()] for text in batch]
                return Embeddings([[float(own.count(place)) for place in range(256)] for own in places])

        super().__init__(Words())


def labelled(count, seed=0):
    """Each text is another choice of its topic's words."""
    lots, texts = random.Random(seed), {}
    while len(texts) < count:
        topic = [*WORDS][len(texts) % 3]
        texts.setdefault(" ".join(lots.sample(WORDS[topic], 4)), topic)
    return [Case(text, topic) for text, topic in texts.items()]


def topic_of(text):
    return next((topic for topic, words in WORDS.items() if text.split()[-1] in words), "billing")
