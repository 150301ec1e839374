"""`python -m tests.agents.killed STORE agent|flow` starts a run, and dies in the middle of the second narration."""

import asyncio
import os
import sys
import time

from aiservice import ChatModel, Talent, current_run, start
from aiservice.agents import ReActAgent
from aiservice.flow import END, START, Graph


def log_in():
    print("log_in", flush=True)
    yield "Checking."
    return "Welcome."


def balance() -> int:
    return 7


def is_logged_in() -> bool:
    return any(message.role == "tool" for message in current_run().messages)


class Teller:
    name = address = "teller"
    tariff = None

    def __init__(self, dies):
        self.dies = dies

    def output_mode(self, schema, with_tools):
        return "native"

    async def complete(self, request, reply, publish):
        results = [message.text for message in request.messages if message.role == "tool"]
        if len(results) == 2:
            return reply.text(f"You have {results[-1]}.")
        reply.text(f"I need {(name := request.tools[-1].name)}.")
        await publish()
        if results and self.dies:
            await asyncio.sleep(1)  # For the text to be stored.
            os._exit(9)
        return reply.tool_call(0, name, name, "{}")


def teller(store, dies=False):
    tools = [Talent("door", tools=[log_in]), Talent("bank", tools=[balance], when=is_logged_in, dynamic=True)]
    return ReActAgent("teller", ChatModel(Teller(dies)), tools=tools, store=store)


def rate() -> float:
    print("rate", flush=True)
    raise OSError("down")


def desk(store, dies=False):
    graph = (
        Graph().node("rate", rate, fallback=1.0).node("teller", teller(None, dies), from_input={"input": "mail.text"})
    )
    graph.edge(START, "rate").order("rate", "teller").edge("rate", END, to="rate").edge("teller", END, to="reply")
    return graph.compile(store)


if __name__ == "__main__":
    make, input = (desk, {"mail": {"text": "Hi"}}) if sys.argv[2] == "flow" else (teller, "Hi")
    start(make(sys.argv[1], dies=True), input)
    time.sleep(60)
