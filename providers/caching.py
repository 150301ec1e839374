"""Where a request tells its vendor to cache, for the vendors that have to be told.

Such a vendor writes its cache only at a mark, charges extra for that, and later finds only what ends at a mark.
"""

from collections.abc import Collection
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from aiservice.core.jsontext import JsonObject
from aiservice.core.messages import Message
from aiservice.core.model import Request

from .endpoints import Endpoint
from .history import turn_start

CLAUDE_MARK = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
OPENAI_MARK_FIELDS = frozenset({"prompt_cache_breakpoint", "prompt_cache_options"})
_MOST_OPENAI_MARKS = 64
"""OpenAI looks at the last 80."""
_LOOKBACK = 18
"""From each mark, Claude looks back over 20 blocks for what it has cached. A message may have several."""


class CacheMarks(NamedTuple):
    system: bool = False
    history: tuple[int, ...] = ()
    """The positions of the messages that end earlier turns: the last turn, and one that is out of its sight."""
    end: bool = False


def cache_marks(request: Request, by_default: bool = True) -> CacheMarks:
    """By default only what is likely to be sent again: the system message, and a conversation that is going on."""
    asked, messages = request.settings.get("prompt_cache"), request.messages
    if not (by_default if asked is None else asked):
        return CacheMarks()
    if request.has_example_turns:
        return CacheMarks(True, end=bool(asked))
    # The next turn may see this one otherwise: without its sources, its note or its thinking.
    last = turn_start(messages) - 1
    earlier = next((at for at in range(last - _LOOKBACK, 0, -1) if messages[at + 1].role == "user"), 0)
    history = tuple(at for at in (earlier, last) if at > 0 and messages[at].role != "system")
    is_lasting = not (request.note or request.has_passing_parts)
    is_going_on = any(message.role == "assistant" for message in messages)
    return CacheMarks(True, history, asked or (is_going_on and bool(request.tools or is_lasting)))


def with_turns_apart(request: Request) -> Request:
    """A mark can only follow a whole message, so each of the turns that one quotes becomes a message."""
    at, turns = int(request.messages[0].role == "system"), request.quoted_turns
    before, quoted, after = request.messages[at].text.partition("".join(turns))
    if not (quoted and after.strip() and request.messages[at].role == "user"):
        return request
    apart = [*map(Message.user, [before + turns[0], *turns[1:]]), Message.user(after, *request.messages[at].media)]
    return replace(request, messages=[*request.messages[:at], *apart, *request.messages[at + 1 :]])


def _cache_key(request: Request) -> str | None:
    """It leads the requests of one conversation, or those with one system message, to the same machine."""
    first = request.messages[0]
    shared = request.conversation or (first.role == "system" and first.text)
    return sha256(ascii(shared).encode()).hexdigest()[:32] if shared else None


def openai_caching(request: Request, endpoint: Endpoint) -> tuple[JsonObject, Collection[int]]:
    """The fields that say how OpenAI is to cache, and the positions of the messages that get an `OPENAI_MARK`."""
    traits, messages = endpoint.traits, request.messages
    if not endpoint.vendor.is_openai:
        return {}, ()
    marks = cache_marks(request)
    fields: JsonObject = {"prompt_cache_key": key} if marks.system and (key := _cache_key(request)) else {}
    if not traits.caches_at_marks or traits.refuses & OPENAI_MARK_FIELDS:
        return fields, ()
    if not marks.end:
        fields["prompt_cache_options"] = {"mode": "explicit"}
    # It finds a mark only if this request has it too, so every earlier question keeps its own. A reply can have none.
    end = len(messages) if marks.end and not request.has_passing_parts else max(marks.history, default=0) + 1
    end = next((at for at, message in enumerate(messages) if message is request.note), end) if request.note else end
    roles = ("system", "user") if end > 1 else ("system",)
    marked = [at for at in range(end if marks.system else 0) if messages[at].role in roles]
    return fields, {*marked[:1], *marked[1:][-_MOST_OPENAI_MARKS:]}
