"""`EmbeddingModel`, from texts to vectors, and `reranker_model`, from a query and texts to scores."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from string import ascii_letters
from typing import TYPE_CHECKING, Any, TypeAlias

from aiservice.chat.metering import Metering
from aiservice.chat.providers import providers
from aiservice.core.embeddings import Embedder, Embeddings
from aiservice.core.errors import ContextLengthError, DefinitionError, require_extra
from aiservice.core.jsontext import mend_surrogates
from aiservice.core.store import Store
from aiservice.core.usage import NO_USAGE, Usage
from aiservice.runtime.context import report_usage
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.sync.threads import to_thread

if TYPE_CHECKING:
    import httpx

Reranker: TypeAlias = Callable[[str, list[str]], Awaitable[list[float]]]

_LETTERS = ascii_letters.encode()


class EmbeddingModel:
    """Make one with `embedding_model`, or from an `Embedder` of your own."""

    def __init__(self, embedder: Embedder, dimensions: int | None = None, window: int | None = None) -> None:
        self.name, self.dimensions, self._embedder, self._window = embedder.name, dimensions, embedder, window
        self._prefixed: EmbeddingModel | None = None

    def __repr__(self) -> str:
        return f"EmbeddingModel({self.name!r})"

    def embed(self, texts: Iterable[str], *, query: bool = False) -> Embeddings:
        """A vector for each text, in order. Some models embed a search `query` differently from a document."""
        checked = _checked(texts)
        return run_sync(lambda _: self.aembed(checked, query=query))

    async def aembed(self, texts: Iterable[str], *, query: bool = False) -> Embeddings:
        embeddings = await self._embedder.embed(_checked(texts), query)
        # The embedders that come with the library report each request themselves, or cost nothing.
        if (
            not type(self._embedder).__module__.startswith("aiservice.")
            and getattr(embeddings, "usage", NO_USAGE).total_tokens
        ):
            report_usage(self.name, embeddings.usage)
        return embeddings

    def _for_repository(self, built_with: str | None) -> "EmbeddingModel":
        """With a task prefix, if the user has left that open and the repository holds no vectors without one."""
        return self._prefixed if self._prefixed and built_with != self.name else self

    def share_of_window(self, text: str) -> float:
        """Up to 1, the model reads all of the text. A remote model's tokens are estimated, on the high side."""
        if isinstance(self._embedder, _LocalEmbedder):
            encoder = self._embedder.load()
            return float(encoder.count(text) / min(encoder.window, self._window or encoder.window))
        data = text.encode(errors="replace")
        letters = len(data) - len(data.translate(None, _LETTERS))
        return (len(text) - text.count(" ") - letters * 2 / 3 + 4) / (self._window or 512)


def embedding_model(
    model: str,
    *,
    dimensions: int | None = None,
    task_prefix: bool | None = None,
    window: int | None = None,
    base_url: str | None = None,
    api_key: str | Callable[[], str | Awaitable[str]] | None = None,
    headers: Mapping[str, str] | None = None,
    http_client: "httpx.AsyncClient | Callable[[], httpx.AsyncClient] | None" = None,
    timeout: float | None = 600,
    max_retries: int = 2,
    price: float | None = None,
    rpm: float | None = None,
    tpm: float | None = None,
    store: Store | str | None = None,
) -> EmbeddingModel:
    """An embedding model by its `vendor:name`, or `local`.

    `task_prefix` tells gemini-embedding-2 whether a text is a query or a document, which changes its vectors.
    `window` is the most tokens that a repository sends as one text. `price` is in US dollars for a million tokens.
    The other keywords are those of `chat_model`.
    """
    if window is not None and not (isinstance(window, int) and window >= 32):
        raise DefinitionError(f"{model}: window= takes a number of tokens from 32 up, not {window!r}.")
    if _is_local(model, dimensions or task_prefix or base_url or api_key or headers):
        return EmbeddingModel(_LocalEmbedder(model), window=window)
    transport = {"headers": headers, "http_client": http_client, "timeout": timeout, "max_retries": max_retries}
    embedder = providers.remote_embedders(
        model, Metering(model, price, rpm, tpm, store), base_url=base_url, api_key=api_key, **transport
    )
    made = EmbeddingModel(remote := embedder(dimensions, bool(task_prefix)), dimensions, window)
    if task_prefix is None and remote.takes_task_prefix:
        made._prefixed = EmbeddingModel(embedder(dimensions, True), dimensions, window)
    return made


def reranker_model(
    model: str,
    *,
    base_url: str | None = None,
    api_key: str | Callable[[], str | Awaitable[str]] | None = None,
    headers: Mapping[str, str] | None = None,
    price: float | None = None,
    rpm: float | None = None,
    tpm: float | None = None,
    store: Store | str | None = None,
    **keywords: Any,
) -> Reranker:
    """`local`, or a `vendor:name` with a `/rerank` endpoint. Its keywords are those of `embedding_model`."""
    if not _is_local(model, base_url or api_key or headers):
        return providers.remote_reranker(
            model,
            Metering(model, price, rpm, tpm, store),
            base_url=base_url,
            api_key=api_key,
            headers=headers,
            **keywords,
        )
    load = partial(providers.local_cross_encoder, model.partition(":")[2])

    async def scores(query: str, texts: list[str]) -> list[float]:
        score = partial((await to_thread(load)).score, mend_surrogates(query))
        return [await to_thread(partial(score, mend_surrogates(text))) for text in texts]

    return scores


def _is_local(model: str, remote_keywords: object) -> bool:
    if model.partition(":")[0] != "local":
        return False
    if remote_keywords:
        raise DefinitionError(
            f"{model} runs in this process. It takes no dimensions, task_prefix, base_url, api_key or headers."
        )
    require_extra("rag", f"The model {model!r}", "onnxruntime", "tokenizers", "huggingface_hub", "safetensors")
    return True


class _LocalEmbedder:
    def __init__(self, name: str) -> None:
        self.name, self.load = name, partial(providers.local_encoder, name.partition(":")[2])

    async def embed(self, texts: list[str], query: bool) -> Embeddings:
        encoder, embeddings, tokens = await to_thread(self.load), Embeddings(), 0
        for position, text in enumerate(map(mend_surrogates, texts)):
            tokens += (count := encoder.count(text))
            if count > encoder.window:
                raise ContextLengthError(
                    f"{self.name} reads {encoder.window} tokens, and text {position} has {count}. Split it."
                )
            embeddings.append(await to_thread(partial(encoder.embed, text)))
        embeddings.usage = Usage(tokens)
        return embeddings


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise DefinitionError("embed() takes a list of texts. For one, write embed([text])[0].")
    listed = list(texts)
    for position, text in enumerate(listed):
        if not isinstance(text, str) or not text:
            # Vendors refuse it or skip it, and a skipped text would shift every later vector.
            raise DefinitionError(f"embed(): text {position} is {text!r}. Pass only non-empty strings.")
    return listed
