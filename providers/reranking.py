"""The `/rerank` endpoint that Cohere began, and Voyage, Jina, vLLM and llama-server share."""

from functools import partial

from aiservice.core.embeddings import Counted, TextsGate

from .dialect import Reported
from .embeddings import billed_tokens
from .engines import Response
from .transport import Transport, read_json


async def scores(transport: Transport, gate: TextsGate, query: str, texts: list[str]) -> list[float]:
    counted = Counted()

    async def read(response: Response) -> list[float]:
        body = await read_json(response)
        counted.tokens = billed_tokens(body)
        try:
            given = {each["index"]: float(each["relevance_score"]) for each in body.get("results") or body["data"]}
            return [given[index] for index in range(len(texts))]
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Reported(body) from None

    path = "/v2/rerank" if transport.endpoint.prefix == "cohere" else "/rerank"
    body = {"model": transport.endpoint.model, "query": query, "documents": texts}
    return await transport.ask(path, body, read, partial(gate, [query + text for text in texts], counted))
