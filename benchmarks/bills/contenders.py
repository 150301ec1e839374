"""How each contender holds a scenario's conversation. The peers have prompt caching turned on where that is needed."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

from .scenarios import SCENARIOS, SYSTEM, TALENTS, Scenario, give_refund

Ask = Callable[[str], Any]


def aiservice(scenario: Scenario, name: str, url: str, exact: bool = False) -> Ask:
    import httpx

    from aiservice import AiServices, MessageWindow, Talent, chat_model, memory_id, system_message
    from aiservice.agents import Agent

    class Redirected(httpx.AsyncHTTPTransport):
        """Some fields are sent only to a vendor's own host."""

        async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
            request.url = httpx.URL(url).copy_with(raw_path=request.url.raw_path)
            return await super().handle_async_request(request)

    class Shop(Protocol):
        @system_message(SYSTEM)
        @memory_id("id")
        def chat(self, id: str, message: str) -> str: ...

    def talent(word: str) -> Talent:
        tools = [give_refund] * (word == "refund")
        return Talent(word, TALENTS[word], tools, when=lambda message: word in scenario.talents(message))

    model = chat_model(name, api_key="x", http_client=httpx.AsyncClient(transport=Redirected()))
    keywords: dict[str, Any] = {"tools": [scenario.tool()] * bool(scenario.result_tokens), "max_steps": 1000}
    keywords |= {"memory": MessageWindow(100, exact=True)} if exact else {}
    for word in TALENTS if scenario.has_talents else ():
        keywords["tools"].append(talent(word))
    if scenario.is_agent:
        agent = Agent("shop", model, SYSTEM, **keywords)
        return lambda text: agent(text, session="c")
    shop = AiServices.create(Shop, model, **keywords)
    return lambda text: shop.chat("c", text)


def _equipment(scenario: Scenario, text: str) -> tuple[str, list[Callable[..., str]]]:
    """A peer's system message and tools for one turn."""
    talents = scenario.talents(text)
    tools = [scenario.tool()] * bool(scenario.result_tokens) + [give_refund] * ("refund" in talents)
    return "\n\n".join([SYSTEM, *map(TALENTS.get, talents)]), tools


def langchain(scenario: Scenario, name: str, url: str) -> Ask:
    from langchain.chat_models import init_chat_model
    from langchain.messages import HumanMessage, SystemMessage, trim_messages
    from langchain.tools import tool

    vendor, _, model = name.partition(":")
    provider = {"gemini": "google_genai"}.get(vendor, vendor.partition("-")[0])
    keywords = {"use_responses_api": vendor == "openai-responses"} if provider == "openai" else {}
    chat = init_chat_model(model, model_provider=provider, base_url=url, api_key="x", **keywords)
    caching = {"cache_control": {"type": "ephemeral"}} if vendor == "anthropic" else {}
    history: list[Any] = []

    def ask(text: str) -> None:
        system, functions = _equipment(scenario, text)
        tools = {function.__name__: tool(function) for function in functions}
        bound = chat.bind_tools([*tools.values()]) if tools else chat
        history.append(HumanMessage(text))
        shown = [SystemMessage(system), *trim_messages(history, max_tokens=100, token_counter=len, start_on="human")]
        while True:
            reply = bound.invoke(shown, **caching)
            added = [reply, *(tools[call["name"]].invoke(call) for call in reply.tool_calls)]
            shown += added
            history.extend(added)
            if not reply.tool_calls:
                return

    return ask


def pydantic_ai(scenario: Scenario, name: str, url: str) -> Ask:
    from pydantic_ai import Agent, FunctionToolset, UsageLimits

    from ..contenders.common import Setup
    from ..contenders.pydantic_ai import _model

    vendor, _, model = name.partition(":")
    agent = Agent(_model(Setup(vendor.removesuffix("-chat"), model, url, False, False)))
    settings = {"anthropic_cache": True, "max_tokens": 4096} if vendor == "anthropic" else None
    history: list[Any] = []

    def ask(text: str) -> None:
        system, tools = _equipment(scenario, text)
        given = {"model_settings": settings, "usage_limits": UsageLimits(request_limit=None)}
        result = agent.run_sync(
            text, message_history=history, instructions=system, toolsets=[FunctionToolset(tools)], **given
        )
        history[:] = result.all_messages()

    return ask


def hold(contender: str, title: str, name: str, url: str) -> None:
    scenario = SCENARIOS[title]
    if contender.startswith("aiservice"):
        ask = aiservice(scenario, name, url, exact=contender != "aiservice")
    else:
        ask = (langchain if contender == "langchain" else pydantic_ai)(scenario, name, url)
    for turn in range(scenario.turns):
        ask(scenario.question(turn))


if __name__ == "__main__":
    hold(*sys.argv[1:])
