"""The `/rerank` endpoint that Cohere began, and Voyage, Jina, vLLM and llama-server share."""

from aiservice.core.embeddings import ReportTokens

from .dialect import Reported
from .embeddings import billed_tokens
from .engines import Response
from .transport import Transport, read_json


async def scores(transport: Transport, report: ReportTokens, query: str, texts: list[str]) -> list[float]:
    async def read(response: Response) -> list[float]:
        body = await read_json(response)
        report(billed_tokens(body), [query + text for text in texts])
        try:
            given = {each["index"]: float(each["relevance_score"]) for each in body.get("results") or body["data"]}
            return [given[index] for index in range(len(texts))]
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Reported(body) from None

    path = "/v2/rerank" if transport.endpoint.prefix == "cohere" else "/rerank"
    return await transport.ask(path, {"model": transport.endpoint.model, "query": query, "documents": texts}, read)
