"""A ReAct agent that prints its thoughts and actions as they come, and then its answer."""

import os

from aiservice import Narration, ResponseEnd, ThinkingEnd, ToolResult, ToolStart
from aiservice.agents import ReActAgent


def weather(city: str) -> str:
    """Today's weather in a city."""
    return {"oslo": "snow, -4 degrees"}.get(city.lower(), "sun, 21 degrees")


agent = ReActAgent("forecaster", os.environ.get("AISERVICE_MODEL", "local:tiny"), tools=[weather], max_tokens=200)

if __name__ == "__main__":
    for event in agent.stream("What is the weather in Oslo?"):
        match event:
            case ThinkingEnd(text) | Narration(text):
                print(f"thought: {text}")
            case ToolStart(call):
                print(f"action: {call.name}({call.arguments})")
            case ToolResult():
                print(f"observation: {event.text}")
            case ResponseEnd(result):
                print(result.value)
