"""The process that holds the runs. It prints its seconds of CPU."""

import asyncio
import json
import resource
import sys
import time
from typing import Any, Protocol

from ..inputs import QUESTION


def aiservice(url: str, database: str) -> tuple[Any, Any]:
    from aiservice import AiServices, astart, chat_model, memory_id

    class Chat(Protocol):
        @memory_id("id")
        async def chat(self, id: str, message: str) -> str: ...

    service = AiServices.create(
        Chat, chat_model("openai:gpt-4.1", base_url=url, api_key="x"), store=f"sqlite:///{database}"
    )

    async def answer_of(id: str, run: str) -> str:
        return (await AiServices.memory(service, id).amessages())[-1].text

    return lambda id: astart(service.chat, id, QUESTION), answer_of


def agno(url: str, database: str, streams: bool = False) -> tuple[Any, Any]:
    import httpx
    from agno.agent import Agent
    from agno.db.sqlite import SqliteDb
    from agno.models.openai import OpenAIChat

    client = httpx.AsyncClient(limits=httpx.Limits(max_connections=None), timeout=600)
    model = OpenAIChat(id="gpt-4.1", base_url=url, api_key="x", http_client=client)
    agent = Agent(model=model, db=SqliteDb(db_file=database), add_history_to_context=True, telemetry=False)

    async def start(id: str) -> None:
        if streams:
            await anext(agent.arun(QUESTION, session_id=id, background=True, stream=True))
        else:
            await agent.arun(QUESTION, session_id=id, background=True)

    async def answer_of(id: str, run: None) -> str:
        return (await agent.aget_last_run_output(session_id=id)).content

    return start, answer_of


async def hold(start: Any, answer_of: Any, count: int, answer: str) -> float:
    async def run_all(ids: list[str]) -> list[Any]:
        runs, idle = await asyncio.gather(*map(start, ids)), 0
        while idle < 2:
            await asyncio.sleep(0.5)
            idle = idle + 1 if len(asyncio.all_tasks()) == 1 else 0
        return runs

    await run_all(["warm"])
    ids, began = [f"c{number}" for number in range(count)], time.process_time()
    runs = await run_all(ids)
    seconds = time.process_time() - began
    assert {await answer_of(id, run) for id, run in zip(ids, runs, strict=True)} == {answer}
    return seconds


if __name__ == "__main__":
    name, url, database, count, answer = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    made = aiservice(url, database) if name == "aiservice" else agno(url, database, name.endswith("streamed"))
    print(json.dumps(asyncio.run(hold(*made, int(count), answer))))
