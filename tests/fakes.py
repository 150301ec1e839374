"""A scripted Chat Completions server behind `http_client=`. Its replies are made up; recordings are in cassettes/."""

import asyncio
import inspect
import json
from dataclasses import dataclass, field

import httpx

from aiservice import chat_model

KEY = "sk-test-0123456789abcdef"


@dataclass
class Say:
    """One reply, which is sent whole or streamed as the request asks."""

    text: str | list[str] = ""
    calls: list[tuple[str, dict | str]] = field(default_factory=list)
    finish: str | None = None
    refusal: str | None = None

    def _calls(self, number):
        return [
            {
                "index": index,
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": sent if isinstance(sent, str) else json.dumps(sent)},
            }
            for index, (name, sent) in enumerate(self.calls)
        ]

    def _as_responses_api(self, request, number):
        text = "".join(self.text)
        items = [{"type": "message", "content": [{"type": "output_text", "text": text}]}] if text else []
        items += [{"type": "function_call", "call_id": each["id"], **each["function"]} for each in self._calls(number)]
        whole = {"status": "completed", "output": items, "usage": {"input_tokens": 10, "output_tokens": 5}}
        if request.get("stream"):
            return event_stream([sse({"type": "response.completed", "response": whole})])
        return httpx.Response(200, json=whole)

    def response(self, request, number):
        if "input" in request:
            return self._as_responses_api(request, number)
        finish = self.finish or ("tool_calls" if self.calls else "stop")
        usage = {"prompt_tokens": 10, "completion_tokens": 5}
        extras = {"tool_calls": self._calls(number), "refusal": self.refusal}
        if not request.get("stream"):
            message = {"role": "assistant", "content": "".join(self.text), **extras}
            return httpx.Response(
                200, json={"choices": [{"message": message, "finish_reason": finish}], "usage": usage}
            )
        pieces = [self.text] if isinstance(self.text, str) else self.text
        chunks = [*(delta(content=piece) for piece in pieces), delta(**extras), delta(finish=finish), {"usage": usage}]
        return event_stream([*map(sse, chunks), DONE])


def call(name, /, **arguments):
    return Say(calls=[(name, arguments)])


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def sse(chunk):
    return f"data: {json.dumps(chunk)}\n\n".encode()


DONE = b"data: [DONE]\n\n"


class Body(httpx.AsyncByteStream):
    """Bytes in the given pieces. An exception among them is raised, and `...` hangs."""

    def __init__(self, pieces):
        self.pieces, self.sent, self.closed = pieces, 0, False

    async def __aiter__(self):
        for piece in self.pieces:
            if isinstance(piece, Exception):
                raise piece
            if piece is ...:
                await asyncio.Event().wait()
            self.sent += 1
            yield piece

    async def aclose(self):
        self.closed = True


def event_stream(pieces, content_type="text/event-stream", status=200):
    return httpx.Response(status, headers={"content-type": content_type}, stream=Body(pieces))


class Script:
    """Answers with each reply in turn: text, a `Say`, a response, or a function of the request that gives one."""

    def __init__(self, *replies, forever=None, model="openai:test", **keywords):
        self.replies, self.forever = list(replies), forever
        self.requests, self.sent = [], []
        self.client = httpx.AsyncClient(transport=httpx.MockTransport(self._answer))
        self.model = chat_model(model, **{"api_key": KEY, "http_client": self.client, **keywords})

    async def _answer(self, request):
        body = json.loads(request.content)
        self.sent.append(request)
        self.requests.append(body)
        number = len(self.requests)
        if request.url.path.endswith("/chat/completions"):
            assert_valid_history(body["messages"])
        assert self.replies or self.forever, "the script has run out of replies"
        reply = self.replies.pop(0) if self.replies else self.forever
        reply = reply(body) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        reply = Say(reply) if isinstance(reply, str | list) else reply
        return reply.response(body, number) if isinstance(reply, Say) else reply

    def said(self, number=-1):
        """A request's messages as (role, content)."""
        return [(message["role"], message["content"]) for message in self.requests[number]["messages"]]

    def results(self, number=-1):
        return [content for role, content in self.said(number) if role == "tool"]

    def tools(self, number=-1):
        return {tool["function"]["name"]: tool["function"] for tool in self.requests[number].get("tools", ())}


def assert_valid_history(messages):
    """What providers demand: a user message first, and each call answered once, at once."""
    messages = messages[1:] if messages[0]["role"] == "system" else messages
    assert messages[0]["role"] == "user"
    assert sum(message["role"] == "system" for message in messages) <= 1  # A note, which only OpenAI is sent so.
    unanswered = []
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == unanswered.pop(0)
            continue
        assert not unanswered
        for each in message.get("tool_calls", ()):
            assert isinstance(json.loads(each["function"]["arguments"]), dict)
            unanswered.append(each["id"])
    assert not unanswered


def echo(request):
    return f"re: {request['messages'][-1]['content']}"


def roles_and_texts(messages):
    return [(message.role, message.text) for message in messages]
