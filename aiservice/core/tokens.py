"""Token counts before a provider has given them."""

from collections.abc import Callable, Iterable

from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message, Text, Thinking, ToolCall

_PER_MESSAGE, _PER_MEDIUM = 4, 1000


def estimate_tokens(text: str) -> int:
    """About one for four ASCII characters, and one for each other character."""
    plain = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return (plain + 3) // 4 + len(text) - plain


def tokens_in(messages: Iterable[Message], count: Callable[[str], int] = estimate_tokens) -> int:
    tokens = 0
    for message in messages:
        tokens += _PER_MESSAGE
        for part in message.parts:
            if isinstance(part, (Text, Thinking)):
                tokens += count(part.text)
            else:
                tokens += count(part.name + as_text(part.arguments)) if isinstance(part, ToolCall) else _PER_MEDIUM
    return tokens
