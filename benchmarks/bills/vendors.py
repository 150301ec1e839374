"""The stand-in for the four APIs. It reads a request as blocks, bills it, and plays the scenario's model."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from ..mock import anthropic, gemini, openai_chat, openai_responses
from ..mock.wire import Reply
from .rules import Automatic, Block, Breakpoints, Cache, Claude
from .scenarios import Scenario, prose

VENDORS = {
    "Claude": ("anthropic:claude-sonnet-4-6", Claude),
    "GPT-6.1": ("openai-responses:gpt-6.1-sol", Breakpoints),
    "GPT-5.2": ("openai-chat:gpt-5.2", Automatic),
    "Gemini": ("gemini:gemini-3-flash-preview", Automatic),
}
_MARKS = "cache_control", "prompt_cache_breakpoint"
_RESULTS = {"tool_result", "function_call_output"}


def blocks_of(body: dict) -> list[Block]:
    system = body.get("system") or body.get("instructions") or body.get("systemInstruction", {}).get("parts")
    blocks = [*_parts("definition", body.get("tools")), *_parts("system", system)]
    for message in body.get("messages") or body.get("input") or body["contents"]:
        parts = message.get("content") or message.get("parts") if "role" in message else [message]
        blocks += [*_parts(message.get("role", "assistant"), parts), *_parts("assistant", message.get("tool_calls"))]
    return blocks


def _parts(role: str, content: Any) -> Iterator[Block]:
    for part in [{"text": content}] if isinstance(content, str) else content or ():
        is_result = part.get("type") in _RESULTS or "functionResponse" in part
        text = part.get("text") or json.dumps({name: each for name, each in part.items() if name not in _MARKS})
        yield Block("tool" if is_result else role, text, any(mark in part for mark in _MARKS))


def next_step(scenario: Scenario, blocks: list[Block]) -> dict | str:
    """The arguments of a tool call, or an answer."""
    at = max(at for at, block in enumerate(blocks) if block.role == "user" and "Turn " in block.text)
    turn = int(re.findall(r"Turn (\d+)", blocks[at].text)[-1])
    done = int(re.search(r"Result (\d+)", blocks[-1].text)[1]) if blocks[-1].role == "tool" else 0
    if blocks[0].role == "definition" and done < scenario.rounds(turn):
        return {"turn": turn, "step": done + 1}
    return prose(("answer", turn), 120)


def reply_to(path: str, said: dict | str, id: str) -> dict:
    dialect = (
        anthropic
        if "/messages" in path
        else openai_responses
        if "/responses" in path
        else openai_chat
        if "/chat/" in path
        else gemini
    )
    reply = dialect.whole(Reply((said if isinstance(said, str) else "",)))
    written = {"name": "look_up", "arguments": json.dumps(said)}
    if isinstance(said, str):
        return json.loads(json.dumps(reply).replace("msg_bench", f"msg_{id}"))
    if dialect is anthropic:
        call = {"type": "tool_use", "id": id, "name": "look_up", "input": said}
        return reply | {"content": [call], "stop_reason": "tool_use"}
    if dialect is openai_responses:
        return reply | {"output": [{"type": "function_call", "id": f"fc_{id}", "call_id": id, **written}]}
    if dialect is openai_chat:
        message = {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": written}]}
        return reply | {"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}
    content = {"role": "model", "parts": [{"functionCall": {"name": "look_up", "args": said}}]}
    return reply | {"candidates": [{"content": content, "finishReason": "STOP"}]}


@contextmanager
def standing_in(scenario: Scenario, cache: Cache) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            cache.bill(blocks := blocks_of(body), body)
            data = json.dumps(reply_to(self.path, next_step(scenario, blocks), f"c{int(cache.sent)}")).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
