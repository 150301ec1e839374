"""The batch APIs of OpenAI, Anthropic and Gemini. Their limits and fields are those in the vendors' SDKs."""

from collections.abc import AsyncGenerator, Hashable, Iterable, Mapping
from contextlib import aclosing
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from aiservice.core.batch_api import CANCELLED, EXPIRED, OTHERS, REFUSED, BatchAnswer, BatchApi
from aiservice.core.errors import ProviderError, RateLimitError
from aiservice.core.jsontext import JsonObject, decode, encode

from .credentials import Headers
from .dialect import Unreadable
from .engines import Response
from .framing import Lines
from .routes import Encoded
from .transport import Transport, read_json

_MB = 1_000_000
_CLOCK_SKEW = 600
_TEXTS = {"messages", "input", "contents", "system", "instructions", "systemInstruction", "tools", "prompt_cache_key"}
_ANTHROPIC_STATUS = {"invalid_request_error": 400, "not_found_error": 404, "request_too_large": 413}
_ANTHROPIC_STATUS |= {"authentication_error": 401, "billing_error": 402, "permission_error": 403}
_GOOGLE_STATUS = {1: 400, 3: 400, 5: 404, 7: 403, 9: 400, 11: 400, 16: 401}
"""By the code of a `google.rpc.Status`. Any other failure is worth another try."""


class _VendorsApi:
    most_requests, most_bytes = 100_000, 0

    def __init__(self, transport: Transport, encoded: Encoded) -> None:
        endpoint, self._transport, self._headers = transport.endpoint, transport, encoded.route.headers
        self.name, self.path = endpoint.name, encoded.path
        self.account: Hashable = endpoint.address, encoded.path, id(endpoint.signer), *self._headers.items()

    def form_of(self, body: bytes) -> object:
        return self.path, {name: value for name, value in decode(body).items() if name not in _TEXTS}

    def _by_id(self, rows: Iterable[JsonObject]) -> dict[str, BatchAnswer]:
        """A row that cannot be read fails only its own request."""
        answers = {}
        for row in rows:
            id = row.get("custom_id") or (row.get("metadata") or {}).get("key")
            try:
                answers[str(id)] = self._answer(row)
            except (AttributeError, LookupError, TypeError):
                answers[str(id)] = BatchAnswer(400, encode({"error": f"Its batch has an unknown result: {row}"}))
        return answers

    def _answer(self, row: JsonObject) -> BatchAnswer:
        raise NotImplementedError

    async def _ask(self, path: str, body: bytes | None = None, headers: Mapping[str, str] = {}) -> Any:
        return await self._transport.send(path, Headers(self._headers, headers), body, read_json)

    async def _lines(self, path: str) -> list[JsonObject]:
        """A file of results may be larger than any one reply."""

        async def read(response: Response) -> list[JsonObject]:
            lines, values = Lines(), []
            while True:
                data = await response.read()
                try:
                    values += [decode(line) for line in lines.split(data) if line.strip()]
                except ValueError:
                    raise Unreadable("sent a batch's results cut off.") from None
                if not data:
                    return values

        return await self._transport.send(path, self._headers, None, read)

    async def _listed(self, path: str, cursor: str) -> AsyncGenerator[JsonObject, None]:
        """Newest first, as OpenAI and Anthropic page them."""
        page = await self._ask(f"{path}?limit=100")
        while True:
            for batch in page["data"]:
                yield batch
            if not page.get("has_more"):
                return
            page = await self._ask(f"{path}?limit=100&{cursor}={quote(page['data'][-1]['id'])}")


class OpenAiBatches(_VendorsApi):
    most_requests, most_bytes = 50_000, 200 * _MB

    def line(self, id: str, body: bytes) -> bytes:
        return b'{"custom_id":"%b","method":"POST","url":"/v1%b","body":%b}' % (id.encode(), self.path.encode(), body)

    async def submit(self, label: str, lines: list[bytes]) -> str:
        file = f"{label}.jsonl", b"\n".join([*lines, b""]), "application/jsonl"
        form = httpx.Request("POST", "/", data={"purpose": "batch"}, files={"file": file})
        uploaded = await self._ask("/files", form.read(), {"content-type": form.headers["content-type"]})
        order = {"input_file_id": uploaded["id"], "endpoint": f"/v1{self.path}", "completion_window": "24h"}
        return str((await self._ask("/batches", encode(order | {"metadata": {"aiservice": label}})))["id"])

    async def find(self, label: str, count: int, since: float) -> list[str]:
        async with aclosing(self._listed("/batches", "after")) as batches:
            async for batch in batches:
                if (batch.get("metadata") or {}).get("aiservice") == label:
                    return [batch["id"]]
                if batch["created_at"] < since - _CLOCK_SKEW:
                    break
        return []

    async def answers(self, id: str) -> Mapping[str, BatchAnswer] | None:
        batch = await self._ask(f"/batches/{quote(id)}")
        if batch["status"] == "failed":  # Its input was refused, and nothing has run.
            errors = (batch.get("errors") or {}).get("data") or [{}]
            is_full = errors[0].get("code") == "token_limit_exceeded"
            message = f"{self.name} refused a batch: {errors[0].get('message')}"
            raise (RateLimitError if is_full else ProviderError)(message, retryable=is_full, code=REFUSED)
        if batch["status"] not in ("completed", "expired", "cancelled"):
            return None
        files = filter(None, [batch.get("output_file_id"), batch.get("error_file_id")])
        rows = [row for file in files for row in await self._lines(f"/files/{quote(file)}/content")]
        return self._by_id(rows) | ({OTHERS: CANCELLED} if batch["status"] == "cancelled" else {})

    def _answer(self, row: JsonObject) -> BatchAnswer:
        if response := row.get("response"):
            return BatchAnswer(response["status_code"], encode(response.get("body") or {"error": row.get("error")}))
        known = {"batch_expired": EXPIRED, "request_timeout": EXPIRED, "batch_cancelled": CANCELLED}
        return known.get(row["error"].get("code")) or BatchAnswer(400, encode({"error": row["error"]}))


class AnthropicBatches(_VendorsApi):
    most_bytes = 256 * _MB

    def line(self, id: str, body: bytes) -> bytes:
        return encode({"custom_id": id, "params": {name: it for name, it in decode(body).items() if name != "stream"}})

    async def submit(self, label: str, lines: list[bytes]) -> str:
        return str((await self._ask(f"{self.path}/batches", b'{"requests":[%b]}' % b",".join(lines)))["id"])

    async def find(self, label: str, count: int, since: float) -> list[str]:
        """A batch has no label here. Which of these it is shows in their results."""
        found = []
        async with aclosing(self._listed(f"{self.path}/batches", "after_id")) as batches:
            async for batch in batches:
                if datetime.fromisoformat(batch["created_at"]).timestamp() < since - _CLOCK_SKEW:
                    break
                found += [batch["id"]] * (sum(batch["request_counts"].values()) == count)
        return found

    async def answers(self, id: str) -> Mapping[str, BatchAnswer] | None:
        if (await self._ask(path := f"{self.path}/batches/{quote(id)}"))["processing_status"] != "ended":
            return None
        # Not its `results_url`: the key goes to no other host than the model's.
        return self._by_id(await self._lines(f"{path}/results"))

    def _answer(self, row: JsonObject) -> BatchAnswer:
        if (result := row["result"])["type"] == "errored":
            kind = (result["error"].get("error") or result["error"]).get("type")
            return BatchAnswer(_ANTHROPIC_STATUS.get(kind, 500), encode(result["error"]))
        known = {"expired": EXPIRED, "canceled": CANCELLED}
        return known.get(result["type"]) or BatchAnswer(200, encode(result["message"]))


class GeminiBatches(_VendorsApi):
    """The requests are sent in the body, and not as a file."""

    most_bytes = 20 * _MB

    @property
    def _version(self) -> str:
        return self.path.partition("/models/")[0]

    def line(self, id: str, body: bytes) -> bytes:
        return b'{"request":%b,"metadata":{"key":"%b"}}' % (body, id.encode())

    async def submit(self, label: str, lines: list[bytes]) -> str:
        order = b'{"batch":{"displayName":"%b","inputConfig":{"requests":{"requests":[%b]}}}}'
        path = f"{self.path.rpartition(':')[0]}:batchGenerateContent"
        return str((await self._ask(path, order % (label.encode(), b",".join(lines))))["name"])

    async def find(self, label: str, count: int, since: float) -> list[str]:
        query = "pageSize=100"
        while True:
            page = await self._ask(f"{self._version}/batches?{query}")
            found = [it["name"] for it in page.get("operations") or () if it["metadata"].get("displayName") == label]
            if found or not page.get("nextPageToken"):
                return found
            query = f"pageSize=100&pageToken={quote(page['nextPageToken'], safe='')}"

    async def answers(self, id: str) -> Mapping[str, BatchAnswer] | None:
        operation = await self._ask(f"{self._version}/{quote(id)}")
        state = operation["metadata"].get("state", "").rpartition("_")[2]
        if state not in ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED"):
            return None
        output = operation["metadata"].get("output") or operation.get("response") or {}
        rows = (output.get("inlinedResponses") or {}).get("inlinedResponses") or ()
        if state == "FAILED" and not rows:
            cause = (operation.get("error") or {}).get("message")
            raise ProviderError(f"{self.name} refused a batch: {cause}", code=REFUSED)
        return self._by_id(rows) | ({OTHERS: CANCELLED} if state == "CANCELLED" else {})

    def _answer(self, row: JsonObject) -> BatchAnswer:
        if error := row.get("error"):
            return BatchAnswer(_GOOGLE_STATUS.get(error.get("code"), 500), encode({"error": error}))
        return BatchAnswer(200, encode(row["response"]))


_BY_PREFIX: dict[str, type[OpenAiBatches | AnthropicBatches | GeminiBatches]] = {
    **dict.fromkeys(["openai", "openai-chat", "openai-responses"], OpenAiBatches),
    "anthropic": AnthropicBatches,
    "gemini": GeminiBatches,
}


def has_batch_api(prefix: str) -> bool:
    return prefix in _BY_PREFIX


def batch_api(transport: Transport, encoded: Encoded) -> BatchApi:
    return _BY_PREFIX[transport.endpoint.prefix](transport, encoded)


class AnswerAsResponse:
    """It lets the one reader of replies read an answer from a batch."""

    headers: Mapping[str, str] = {"content-type": "application/json"}
    own_headers: Mapping[str, str] = {}

    def __init__(self, answer: BatchAnswer) -> None:
        self.status, self._body = answer

    async def read(self) -> bytes:
        body, self._body = self._body, b""
        return body

    async def close(self) -> None:
        pass
