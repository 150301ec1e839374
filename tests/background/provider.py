"""A stand-in for a provider on a real socket, which streams at a pace and keeps count. Its replies are made up.

A user's message `call NAME JSON` makes it call that tool, and `slow N` makes it say N words, one by one. It answers all
else, and each tool's result, with `re: ` and that text.
"""

import asyncio
import json
import re
import threading
from contextlib import suppress

from aiservice import chat_model
from tests.fakes import DONE, delta, sse
from tests.loopback import chunked, http


def words(count):
    return "".join(f"w{number} " for number in range(count))


class StandIn:
    def __init__(self, pace=0.01):
        self.pace, self.requests, self.tokens = pace, [], 0
        """Each request is its key and its body. `tokens` adds up the usage that was sent."""

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(ready),), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def model(self, key="key", **keywords):
        return chat_model("openai:test", base_url=self.url, api_key=key, price=(1, 1), **keywords)

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=4096)
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        ready.set()
        await self._stop.wait()
        server.close()

    async def _converse(self, reader, writer):
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
                while True:
                    head = (await reader.readuntil(b"\r\n\r\n")).decode()
                    body = json.loads(await reader.readexactly(int(re.search(r"(?i)content-length: (\d+)", head)[1])))
                    self.requests.append((re.search(r"(?i)bearer (\S+)", head)[1], body))
                    await self._answer(body, writer)
        finally:
            writer.close()

    async def _answer(self, body, writer):
        if "messages" not in body:
            texts = body.get("input") or body["documents"]
            self.tokens += 7 * len(texts)
            rows = [{"index": at, "embedding": [1.0, 0.5], "relevance_score": 0.5} for at in range(len(texts))]
            writer.write(http({"data": rows, "usage": {"total_tokens": 7 * len(texts)}}))
            return
        last = body["messages"][-1]
        text = last["content"].rpartition("\n")[2] if last["role"] == "user" else f"= {last['content']}"
        called, slow = re.match(r"call (\w+) (.*)", text), re.match(r"(?:= )?slow (\d+)", text)
        function = called and {"name": called[1], "arguments": called[2]}
        calls = [{"index": 0, "id": "call_1", "type": "function", "function": function}] if called else None
        pieces = [] if called else re.findall(r"\S+ ", words(int(slow[1]))) if slow else [f"re: {text}"]
        usage = {"prompt_tokens": 10 * len(body["messages"]), "completion_tokens": len(pieces) + 1}
        if body.get("stream"):
            writer.write(chunked(end=False))
            for piece in pieces:
                writer.write(_chunk(sse({"id": "reply-1", "model": "test-2027", **delta(content=piece)})))
                await writer.drain()
                await asyncio.sleep(self.pace if slow else 0)
            ending = sse(delta(tool_calls=calls)) + sse(delta(finish="stop")) + sse({"usage": usage}) + DONE
            writer.write(_chunk(ending) + _chunk(b""))
        else:
            await asyncio.sleep(self.pace * len(pieces) if slow else 0)
            choice = {"message": {"content": "".join(pieces), "tool_calls": calls}, "finish_reason": "stop"}
            writer.write(http({"id": "reply-1", "model": "test-2027", "choices": [choice], "usage": usage}))
        self.tokens += sum(usage.values())


def _chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)
