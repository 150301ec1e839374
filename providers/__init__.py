"""Models by name: who serves them, in which dialect, and over what. The exports are for packages that add a vendor."""

import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from aiservice.core.embeddings import TextsGate
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.model import Gate, OutputMode, Provider, Publish, Request, Schema, check_keywords
from aiservice.core.reply import Reply

from .credentials import SECRET_NAME as SECRET_NAME
from .dialect import Decoder, Dialect, Reported
from .endpoints import Endpoint, locate
from .engines import NetworkFailure as NetworkFailure
from .families import traits_of
from .framing import JsonLines, ServerSentEvents
from .history import Abilities
from .remote import RemoteModel
from .traits import Traits
from .transport import Transport
from .transport import http_engine as http_engine
from .transport import read_bytes as read_bytes
from .vendors import Vendor

if TYPE_CHECKING:
    from .embeddings import RemoteEmbedder
    from .local.encoders import CrossEncoder, Encoder

__all__ = [
    "Abilities",
    "Decoder",
    "Dialect",
    "Endpoint",
    "JsonLines",
    "OutputMode",
    "Provider",
    "Publish",
    "Reply",
    "Reported",
    "Request",
    "Schema",
    "ServerSentEvents",
    "Vendor",
]

_loading = threading.Lock()
_KEYWORDS = frozenset(["base_url", "api_key", "headers", "http_client", "timeout", "max_retries"])


def connect(
    model: str,
    *,
    base_url: str | None,
    api_key: str | Callable[[], object] | None,
    headers: Mapping[str, str] | None,
    output_mode: OutputMode | None,
    native_tools: bool,
    like: str | None,
    traits: Mapping[str, bool | None],
    gate: Gate | None,
    **transport: Any,
) -> Provider:
    prefix, _, name = model.partition(":")
    if output_mode not in (None, *(modes := get_args(OutputMode))):
        raise DefinitionError(f"{output_mode!r} is no output_mode. {did_you_mean(str(output_mode), modes)}")
    if not isinstance(like, str | None):
        raise DefinitionError(f'{model}: like= takes the usual name of a model, such as "gpt-6.1-sol".')
    given: dict[str, Any] = {trait: value for trait, value in traits.items() if value is not None}
    known = replace(traits_of(prefix, like or name), **given)
    if like and traits_of(prefix, like) == Traits():
        raise DefinitionError(f'{model}: like={like!r} is of no known family. Give a name such as "gpt-6.1-sol".')
    provider: Provider
    if prefix == "local":
        if base_url or api_key or headers or gate:
            raise DefinitionError(
                f"{model} runs in this process. It takes no base_url, api_key, headers, rpm or tpm. "
                "For a server, use openai:<name> with base_url=."
            )
        from .local import LocalModel

        provider = LocalModel(name, output_mode, native_tools, transport, known)
    else:
        transport |= {"base_url": base_url, "api_key": api_key, "headers": headers}
        provider = RemoteModel(_transport(model, **transport), output_mode, gate, known)
        if not native_tools:
            from .schema_tools import SchemaTools

            provider = SchemaTools(provider)
    return provider


def remote_embedders(model: str, gate: TextsGate, **keywords: Any) -> "Callable[[int | None, bool], RemoteEmbedder]":
    """Makes the model's embedder from its dimensions, and whether it is sent a task prefix."""
    from .embeddings import RemoteEmbedder

    return partial(RemoteEmbedder, _transport(model, **keywords), gate)


def remote_reranker(model: str, gate: TextsGate, **keywords: Any) -> Callable[[str, list[str]], Awaitable[list[float]]]:
    from .reranking import scores

    return partial(scores, _transport(model, **keywords), gate)


def moderator(model: str, **keywords: Any) -> Callable[[str], Awaitable[tuple[str, ...] | None]]:
    from .moderation import flagged_categories

    return partial(flagged_categories, _transport(model, **keywords))


def local_encoder(name: str) -> "Encoder":
    from .local.encoders import encoder

    with _loading:
        return encoder(name)


def local_cross_encoder(name: str) -> "CrossEncoder":
    from .local.encoders import cross_encoder

    with _loading:
        return cross_encoder(name)


def _transport(model: str, **keywords: Any) -> Transport:
    check_keywords(keywords, _KEYWORDS, model)
    endpoint = locate(model, *(keywords.pop(name, None) for name in ("base_url", "api_key", "headers")))
    return Transport(endpoint, **keywords)
