"""A long chat on a real llama-server, with the prompt tokens that it reports as cached.

llama-server --model MODEL.gguf --ctx-size 4096 --parallel 1 --cache-ram 0
python -m benchmarks.bills.llama_server http://127.0.0.1:8080/v1 [TURNS]
"""

import sys

from aiservice import MessageWindow, Usage, chat_model
from aiservice.agents import Agent

from .rules import READ
from .scenarios import SYSTEM, prose


def chat(url: str, turns: int, exact: bool) -> Usage:
    model = chat_model("openai:local", base_url=url, api_key="x", max_tokens=4, temperature=0)
    agent, usage = Agent("shop", model, SYSTEM[:200], memory=MessageWindow(exact=exact)), Usage()
    for turn in range(turns):
        usage += agent.call(f"Turn {turn}. {prose(turn, 12)}", session="c").usage
    return usage


if __name__ == "__main__":
    for exact in (False, True):
        usage = chat(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 200, exact)
        cached = usage.cached_tokens / usage.input_tokens
        print(
            f"{'Exact' if exact else 'Default'} window: {usage.input_tokens:,} prompt tokens, {cached:.1%} of them "
            f"cached, which at a tenth is {1 - cached + READ * cached:.1%} of the uncached price",
            flush=True,
        )
