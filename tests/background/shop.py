"""What the workers of the scenarios serve. Its variables name the provider, the store and a ledger of effects."""

import os
import time
from pathlib import Path
from typing import Protocol

from aiservice import AiServices, ceilings, chat_model, memory_id

ceilings.lease_seconds = float(os.environ["LEASE"])


def book(name: str, seconds: float, words: int) -> str:
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        print(name, file=ledger)
    time.sleep(seconds)
    return f"slow {words}"


class Desk(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...


model = chat_model("openai:test", base_url=os.environ["MOCK"], api_key="key")
desk = AiServices.create(Desk, model, tools=[book], store=os.environ["STORE"], name=os.environ["NAME"])


def app():
    from aiservice.serve import asgi_app

    return asgi_app(desk, auth=lambda request: "ada")
