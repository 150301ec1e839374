"""A stand-in for the batch APIs of OpenAI, Anthropic and Gemini. Its replies are made up."""

import json
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from aiservice import chat_model

MODELS = {
    "openai": ("openai:gpt-5.2", "/v1"),
    "responses": ("openai-responses:gpt-6.1-sol", "/v1"),
    "anthropic": ("anthropic:claude-sonnet-4-6", ""),
    "gemini": ("gemini:gemini-3-flash-preview", ""),
}


def model_at(url, vendor, **keywords):
    name, path = MODELS[vendor]
    return chat_model(name, base_url=url + path, api_key="key", **keywords)


def think(body):
    """Every third number needs the tool, and every fifth is first answered with something invalid."""
    text = json.dumps(body)
    number = int(re.search(r"Number (\d+)", text)[1])
    if number % 3 == 0 and "Doubled" not in text:
        return {"number": number}
    return "Not JSON." if number % 5 == 0 and "Not JSON." not in text else json.dumps({"double": 2 * number})


def reply_to(body, path):
    said = think(body)
    is_call, written = isinstance(said, dict), {"name": "double", "arguments": json.dumps(said)}
    if "messages/" in path:
        call = {"type": "tool_use", "id": "t1", "name": "double", "input": said}
        head = {"id": "m1", "type": "message", "role": "assistant", "model": body["model"], "stop_reason": "end_turn"}
        usage = {"input_tokens": 1000, "output_tokens": 100, "service_tier": "batch"}
        return head | {"content": [call if is_call else {"type": "text", "text": said}], "usage": usage}
    if "responses" in path:
        message = {"type": "message", "content": [{"type": "output_text", "text": said}]}
        item = {"type": "function_call", "call_id": "t1", **written} if is_call else message
        return {"status": "completed", "output": [item], "usage": {"input_tokens": 1000, "output_tokens": 100}}
    if "chat" in path:
        message = (
            {"tool_calls": [{"id": "t1", "type": "function", "function": written}]} if is_call else {"content": said}
        )
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
    part = {"functionCall": {"name": "double", "args": said}} if is_call else {"text": said}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100}
    return {"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}


@dataclass
class Batch:
    id: str
    path: str
    label: str
    requests: dict
    order: dict
    is_refused: bool
    at: float = field(default_factory=time.time)
    outcomes: dict = field(default_factory=dict)


class BatchVendor:
    def __init__(self, seconds=0.0):
        self.seconds, self.batches, self.files = seconds, {}, {}
        self.billed = Counter()
        """How often each body was answered."""
        self.fate = lambda body: "succeeded"
        """Or `expired`, `canceled`, `invalid` or `overloaded`."""
        self.on_submit = self.on_question = lambda: None
        """May give a status to answer with, though a batch has been made."""
        self.queue_size, self.complaint = 10**9, "It is {}."

    def __enter__(self):
        vendor = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                data = self.rfile.read(length := int(self.headers.get("content-length", 0)))
                if len(data) < length:
                    return
                status, answer = vendor.answer(self.command, urlsplit(self.path), self.headers, data)
                rows = answer if isinstance(answer, list) else [answer]
                body = "\n".join(map(json.dumps, rows)).encode()
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A killed job leaves in mid-answer.
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, url, headers, data):
        path, last = url.path, url.path.rpartition("/")[2]
        if path == "/v1/files":
            form = BytesParser().parsebytes(f"content-type: {headers['content-type']}\r\n\r\n".encode() + data)
            purpose, file = (part.get_payload(decode=True) for part in form.get_payload())
            assert purpose == b"batch"
            self.files[id := f"file-{len(self.files)}"] = [*map(json.loads, file.splitlines())]
            return 200, {"id": id}
        if method == "POST":
            return self._submit(path, json.loads(data))
        if status := self.on_question():
            return status, {"error": {"message": "Not now."}}
        if last == "batches":  # Two at a time, so that paging is tried.
            query, newest = parse_qs(url.query), [*reversed(self.batches)]
            after = next((query[name][0] for name in ("after", "after_id", "pageToken") if name in query), None)
            rest = newest[newest.index(after) + 1 :] if after else newest
            page = [self.shown(self.batches[id]) for id in rest[:2]]
            if "v1beta" in path:
                return 200, {"operations": page} | ({"nextPageToken": rest[1]} if rest[2:] else {})
            return 200, {"data": page, "has_more": bool(rest[2:]), "last_id": page[-1]["id"] if page else None}
        if not (batch := self.batches.get(re.search(r"batch_\d+", path)[0])):
            return 404, {"error": {"message": "No such batch."}}
        if last == "results":
            return 200, [{"custom_id": id, "result": self._result(batch, id)} for id in reversed(batch.requests)]
        if last == "content":
            ids = [id for id in reversed(batch.requests) if (batch.outcomes[id] == "succeeded") == ("-out" in path)]
            return 200, [self._row(batch, id) for id in ids]
        return 200, self.shown(batch)

    def _submit(self, path, order):
        if path == "/v1/batches":
            lines, path = self.files[order["input_file_id"]], order["endpoint"]
            assert {(line["method"], line["url"]) for line in lines} == {("POST", path)}
            label, pairs = order["metadata"]["aiservice"], [(line["custom_id"], line["body"]) for line in lines]
        elif "messages" in path:
            label, pairs = "", [(each["custom_id"], each["params"]) for each in order["requests"]]
        else:
            lines = order["batch"]["inputConfig"]["requests"]["requests"]
            label, pairs = order["batch"]["displayName"], [(it["metadata"]["key"], it["request"]) for it in lines]
        assert len(dict(pairs)) == len(pairs) and all(re.fullmatch(r"[\w-]{1,64}", id) for id, _ in pairs)
        queued = sum(len(each.outcomes) for each in self.batches.values() if not self._has_ended(each))
        if (is_full := queued + len(pairs) > self.queue_size) and "endpoint" not in order:
            return 429, {"error": {"message": "The queue is full.", "details": [{"retryDelay": "0.01s"}]}}
        batch = Batch(f"batch_{len(self.batches)}", path, label, dict(pairs), order, is_full)
        batch.outcomes = {} if is_full else {id: self.fate(body) for id, body in pairs}
        self.billed.update(json.dumps(batch.requests[id]) for id, it in batch.outcomes.items() if it == "succeeded")
        self.batches[batch.id] = batch
        status = self.on_submit()
        return (status, {"error": {"message": "Lost."}}) if status else (200, self.shown(batch))

    def _has_ended(self, batch):
        return time.time() >= batch.at + self.seconds

    def shown(self, batch):
        has_ended, fates = self._has_ended(batch), {*batch.outcomes.values()}
        if "messages" in batch.path:
            counts = dict.fromkeys(["canceled", "errored", "expired", "processing", "succeeded"], 0)
            times = dict.fromkeys(["created_at", "expires_at"], datetime.fromtimestamp(batch.at, UTC).isoformat())
            return times | {
                "id": batch.id,
                "type": "message_batch",
                "processing_status": "ended" if has_ended else "in_progress",
                "request_counts": counts | {"succeeded" if has_ended else "processing": len(batch.requests)},
                "results_url": f"{self.url}{batch.path}/{batch.id}/results" if has_ended else None,
            }
        if "v1beta" in batch.path:
            state = "RUNNING" if not has_ended else "EXPIRED" if fates == {"expired"} else "SUCCEEDED"
            about = {"displayName": batch.label, "state": f"BATCH_STATE_{state}"}
            if state == "SUCCEEDED":
                rows = [{"metadata": {"key": id}, **self._inlined(batch, id)} for id in batch.requests]
                about["output"] = {"inlinedResponses": {"inlinedResponses": rows}}
            return {"name": f"batches/{batch.id}", "metadata": about, "done": has_ended}
        status = "in_progress" if not has_ended else "expired" if "expired" in fates else "completed"
        shown = batch.order | {"id": batch.id, "object": "batch", "created_at": int(batch.at), "status": status}
        if batch.is_refused:
            return shown | {
                "status": "failed",
                "errors": {"data": [{"code": "token_limit_exceeded", "message": "Full."}]},
            }
        files = {"output_file_id": "succeeded" in fates and "out", "error_file_id": fates - {"succeeded"} and "errors"}
        return shown | {name: f"{batch.id}-{kind}" for name, kind in files.items() if kind and has_ended}

    def _row(self, batch, id):
        fate = batch.outcomes[id]
        if code := {"expired": "batch_expired", "canceled": "batch_cancelled"}.get(fate):
            return {"custom_id": id, "response": None, "error": {"code": code, "message": "Too late."}}
        status = {"succeeded": 200, "invalid": 400, "overloaded": 500}[fate]
        body = (
            reply_to(batch.requests[id], batch.path)
            if status == 200
            else {"error": {"message": self.complaint.format(fate)}}
        )
        return {"custom_id": id, "response": {"status_code": status, "body": body}, "error": None}

    def _result(self, batch, id):
        if (fate := batch.outcomes[id]) == "succeeded":
            return {"type": fate, "message": reply_to(batch.requests[id], batch.path)}
        error = {
            "type": "invalid_request_error" if fate == "invalid" else "overloaded_error",
            "message": f"It is {fate}.",
        }
        return (
            {"type": fate}
            if fate in ("expired", "canceled")
            else {"type": "errored", "error": {"type": "error", "error": error}}
        )

    def _inlined(self, batch, id):
        if (fate := batch.outcomes[id]) == "succeeded":
            return {"response": reply_to(batch.requests[id], batch.path)}
        return {
            "error": {
                "code": {"canceled": 1, "invalid": 3, "expired": 4, "overloaded": 14}[fate],
                "message": f"It is {fate}.",
            }
        }
