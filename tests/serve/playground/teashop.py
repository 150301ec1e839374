"""A tea shop to serve, in the tests' process or as a command's target. Its models follow rules, and are made up."""

import asyncio
import json
import os
import re
import time
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Protocol

import httpx
from pydantic import BaseModel, Field, SecretStr

from aiservice import (
    AiServices,
    Document,
    Image,
    Injected,
    Price,
    ask,
    ceilings,
    memory_id,
    step,
    system_message,
    tool,
    workflow,
)
from aiservice.flow import END, START, Graph
from tests.fakes import DONE, Say, Script, delta, event_stream, sse

PROMPT, BAD_KEY = "Keep to the handbook, and be brief.", "Incorrect API key provided"
HTML = "<img src=x onerror=\"document.title='hacked'\"><b id=injected>bold</b>"
ORDER = 1234567890123456789
SHIPPING = """Shipping depends on where the parcel goes [2]:

| Region | Takes | Costs |
|---|---|--:|
| Germany | 2 days | €3.90 |
| Rest of the EU | 4 days | €7.90 |

- Orders over **€40** ship free [1].
- See [the carrier's map](https://carrier.example/map) for islands."""
HANDBOOK = [
    Document("Orders over €40 ship free of charge.", "9f86d081884c7d659a2feaa0c55ad015"),
    Document(
        "Parcels reach Germany in 2 days for €3.90, and the rest of the EU in 4 days for €7.90.",
        "60303ae22b998861bce3b28f33eec1be",
        {"title": "Shipping rates", "source": "handbook.pdf", "page": 3},
    ),
]


class Ticket(BaseModel):
    team: Literal["billing", "delivery", "product"]
    urgent: bool


class Customer(BaseModel):
    name: str
    plan: Literal["free", "pro"] = "free"


class Card(BaseModel):
    number: str


class Transfer(BaseModel):
    iban: str


class Receipt(BaseModel):
    order: int
    total: Decimal


@system_message(f"You are the help desk of a tea shop.\n{PROMPT}")
class Support(Protocol):
    @memory_id("topic")
    def chat(self, topic: str, message: str, user: Injected[str]) -> str:
        """Answer a customer from the handbook and their orders."""
        ...


class Office(Protocol):
    @memory_id("case")
    def inspect(self, case: int, question: str, photo: Image | None = None) -> str:
        """Look at the photo of a damaged parcel."""
        ...

    def triage(self, email: str) -> Ticket:
        """Say which team should answer an e-mail, and whether it is urgent."""
        ...

    def letter(
        self,
        subject: str,
        customer: Customer,
        points: list[Annotated[str, Field(max_length=40)]],
        paragraphs: Annotated[int, Field(ge=1, le=5)] = 2,
    ) -> str:
        """Write a letter to a customer."""
        ...


class TeaShop:
    """`pace` is the seconds that a model or a tool takes. What waits does so until the file `gate` exists."""

    def __init__(self, store=None, gate=None, pace=0.0):
        self.paid, self.booked, self.has_key, self.gate, self.pace = [], [], True, gate, pace
        self.script = Script(forever=self._reply, model="openai:scripted", price=Price(3, 15), max_retries=0)
        self.other = Script(forever=self._reply, model="openai:scripted-mini", price=Price(0.2, 1))

        def find_order(order: int) -> dict[str, object]:
            """Look an order up."""
            time.sleep(pace / 2)
            return {"order": order, "item": HTML if order == 666 else "Teapot", "status": "lost in transit"}

        @tool(approval=True)
        def refund(order: int, amount: Decimal, user: Injected[str]) -> str:
            """Pay an order back."""
            self.paid.append((user, order, str(amount)))
            return f"Paid {amount} to {user}"

        async def call_carrier() -> str:
            await self._opened()
            return "The carrier has answered"

        def book(order: int, total: Decimal, parts: dict[str, Decimal] | None = None) -> Receipt:
            """Enter a payment in the books."""
            self.booked.append((order, total, parts))
            return Receipt(order=order, total=total)

        def pay(by: Card | Transfer, pin: SecretStr | None = None) -> str:
            return f"Paid by {by!r}"

        def handbook(query: str) -> list[Document]:
            return HANDBOOK if "shipping" in query.lower() else []

        model, tools = self.script.model, [find_order, refund, call_carrier]
        self.support = AiServices.create(Support, model, tools=tools, retriever=handbook, store=store)
        self.office = office = AiServices.create(Office, model, store=store, record=True)
        self.book, self.pay, self.refund = book, pay, refund

        @step
        def weigh(parcel: str) -> int:
            time.sleep(pace)
            return len(parcel)

        @step
        def confirm(grams: int) -> bool:
            return ask(f"Ship {grams} g?", bool)

        @workflow(store=store)
        def ship(parcel: str) -> str:
            """Weigh a parcel, and ship it."""
            return "Shipped" if confirm(weigh(parcel)) else "Kept"

        def classify(email: str) -> str:
            return office.triage(email).team

        def offer(team: str) -> str:
            return f"{team} offers {ask('How much should we offer?', Decimal)}"

        def write(text: str) -> str:
            return office.letter(text, Customer(name="Customer"), [])

        self.ship = ship
        self.settle = _line(classify, offer, write).compile(
            store=store, name="settle", description="Settle a complaint."
        )
        self.publish = _line(classify, write).compile(store=store, name="publish", pause_before=["write"])

    @property
    def targets(self):
        return self.support, self.office, self.settle, self.publish, self.ship, self.book, self.pay

    async def _opened(self):
        while not self.gate.exists():
            await asyncio.sleep(0.02)

    async def _reply(self, request):
        await asyncio.sleep(self.pace / (3 if request["model"].endswith("mini") else 1))
        if not self.has_key:
            return httpx.Response(401, json={"error": {"message": BAD_KEY}})
        say = await self._say(request)
        return _counted(request, say) if isinstance(say, Say) and request.get("stream") else say

    async def _say(self, request):
        messages, is_mini = request["messages"], request["model"].endswith("mini")
        content = messages[-1]["content"]
        text = content.rpartition("\n\n")[2] if isinstance(content, str) else "a photo"
        if request.get("response_format"):
            team = "billing" if re.search("invoice|charged", text) else "product" if "taste" in text else "delivery"
            return Say(json.dumps({"team": "delivery" if is_mini else team, "urgent": "!" in text}))
        if messages[-1]["role"] == "tool":
            results = " ".join(each["content"] for each in messages[-2:] if each["role"] == "tool")
            lost = "I am sorry: the carrier has lost your **teapot**. I can send it again, or refund it."
            return Say(HTML if "injected" in results else lost if "lost" in results else f"Outcome: {results}")
        refund = f'{{"order": {1042 if "1042" in text else ORDER}, "amount": 19.90}}'
        for word, calls in {
            "both": [("refund", refund), ("refund", {"order": 8, "amount": "5"})],
            "refund": [("refund", refund)],
            "where": [("find_order", {"order": 1042})],
            "html": [("find_order", {"order": 666})],
            "carrier": [("call_carrier", {})],
        }.items():
            if word in text.lower() and request.get("tools"):
                return Say(calls=calls)
        if "hang" in text.lower():
            await self._opened()
        if "slowly" in text.lower():
            return httpx.Response(200, headers={"content-type": "text/event-stream"}, content=self._slowly())
        if "shipping" in text.lower():
            return Say("It costs €3.90 in Germany [2]." if is_mini else SHIPPING)
        if text.startswith("subject:"):
            return Say("Dear customer,\n\n" + "Thank you for writing to us. We are sorry for the trouble.\n\n" * 6)
        return Say(f"You said {text} after {sum(each['role'] == 'user' for each in messages) - 1}.")

    async def _slowly(self):
        yield sse(delta(content="The first half"))
        await self._opened()
        yield sse(delta(content=" and the second.", finish="stop")) + DONE


def _counted(request, say):
    """With token counts that grow as the texts do, half of the prompt being cached."""
    sent = len(json.dumps(request)) // 4
    usage = {"prompt_tokens": sent, "completion_tokens": len(say.text) // 4 + 12}
    usage["prompt_tokens_details"] = {"cached_tokens": sent // 2}
    return event_stream(
        [*say.response(request, len(request["messages"])).stream.pieces[:-2], sse({"usage": usage}), DONE]
    )


def _line(*nodes):
    graph, names = Graph(), [START, *(node.__name__ for node in nodes), END]
    for node in nodes:
        graph.node(node.__name__, node)
    for source, target in pairwise(names):
        graph.edge(source, target)
    return graph


if "TEASHOP_STORE" in os.environ:
    ceilings.lease_seconds = 1.5
    support = TeaShop(os.environ["TEASHOP_STORE"], Path(os.environ["TEASHOP_GATE"])).support
