"""What one model takes and refuses. The table in `families.py` gives the start, and refusals add to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

_ADDED_UP = "refuses", "refuses_while_thinking"


@dataclass(frozen=True)
class Traits:
    """The defaults are those of a model that we know nothing about."""

    is_claude: bool = False
    is_nova: bool = False

    # Reasoning.
    reasons: bool = True
    """A model that does not also refuses to be told not to."""
    thinks_by_default: bool = False
    efforts: tuple[str, ...] = ()
    """With `none` if its thinking can be turned off. Empty if they are not known."""
    max_effort_needs_responses: bool = False
    thinking_by: Literal["budget", "effort", "either", "switch"] | None = None
    """How the amount of thinking is set. None leaves that to the dialect."""
    least_budget: int = 0
    thinking_off: str = "disabled"
    """Claude's type of thinking that turns it off."""
    reasoning_field: str = "reasoning_effort"
    """Bedrock's field for the effort, with a dot where it is nested."""
    takes_unsigned_thinking: bool = True
    """On Bedrock, beside a tool call."""
    binds_thinking: bool = False
    """A thinking block is valid only after the very system message, tools and messages that it followed."""
    drops_stale_thinking: bool | None = None
    """Whether the vendor is asked to drop a block that is no longer valid. False if it has refused that."""

    # The request.
    refuses: frozenset[str] = frozenset()
    """Names of settings, `output` for a native schema, and dotted paths of fields that a request can do without."""
    refuses_while_thinking: frozenset[str] = frozenset()
    forces_tools: bool = True
    max_output: int | None = None
    usual_output: int = 4096
    """The token limit that Claude, which needs one, is sent when it does not think."""
    token_limit_field: str | None = None
    """On Chat Completions, if not the vendor's."""
    responses_with: frozenset[str] | None = None
    """A request that has all of these, out of `tools` and `reasoning`, needs the Responses API."""
    native_output: bool = False
    """Claude's schema mode."""
    combines_tools: bool = True
    """Whether Gemini takes tools beside a schema, and its own tools beside functions."""
    follows_refs: bool = True
    """Otherwise a schema has its definitions written in place."""
    takes_null_type: bool = True
    """Otherwise an optional value is marked `nullable`, as in OpenAPI 3.0."""
    caches_instructions: bool = True
    """Otherwise the Responses API caches a system message only as a part of the input."""
    caches_at_marks: bool = False
    """OpenAI writes its cache only at a `prompt_cache_breakpoint` and at the request's end, and charges for that."""
    takes_images: bool = False
    """Even at a vendor whose other models take none."""
    media_in_results: bool = True
    """On Bedrock."""
    caches_system: bool = False
    """Bedrock takes cache points."""

    # The reply.
    thinks_first: bool = False
    """Its chat template opens the `<think>` tag, so the reply has only the closing one."""
    cumulative_streams: bool = False
    """Each chunk holds the whole text so far, in the field for a delta."""

    def changed(self, changes: Mapping[str, Any]) -> "Traits":
        """With those values. What is refused adds to what was."""
        added: Any = {name: vars(self)[name] | changes[name] for name in changes.keys() & _ADDED_UP}
        return replace(self, **{**changes, **added})
