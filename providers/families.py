"""The table of model families: what each takes and refuses, and the source of each row.

A model gets every row of its family that it meets. A later row overrides an earlier one or, for `refuses`, adds to it.
A row holds from its version on, so a version that is newer than the table gets the newest traits. Any other name gets
none.
"""

import re
from typing import Any, NamedTuple

from .traits import Traits

_PAI = "pydantic-ai 2.85"
_OPENAI = f"{_PAI}, profiles/openai.py"
_OPENAI_API = f"{_PAI}, providers/openai.py"
_OPENAI_SDK = "openai 3.77, types/responses/response_create_params.py"
_CLAUDE = f"{_PAI}, profiles/anthropic.py"
_GOOGLE = f"{_PAI}, profiles/google.py"
_GOOGLE_API = f"{_PAI}, models/google.py"
_GROK = f"{_PAI}, profiles/grok.py"
_ZAI = f"{_PAI}, profiles/zai.py"
_MISTRAL = f"{_PAI}, providers/mistral.py"
_BEDROCK = f"{_PAI}, providers/bedrock.py"
_OPENROUTER = f"{_PAI}, providers/openrouter.py"
_GROQ = "groq 1.7, types/chat/completion_create_params.py"
_TEMPLATE = "the model's chat template, as published on Hugging Face"

_LEVELS = "low", "medium", "high"
_ALL_LEVELS = *_LEVELS, "xhigh", "max"
_SAMPLING = frozenset({"temperature", "top_p"})
_STOP = frozenset({"stop"})
_REASONING = frozenset({"reasoning"})


class Row(NamedTuple):
    since: str
    """A version. Empty for all the family's names, also those without one."""
    variant: str
    """A pattern that the name must have."""
    vendors: list[str]
    """Empty for all."""
    source: str
    traits: dict[str, Any]


def _row(since: str, source: str, variant: str = "", at: str = "", **traits: Any) -> Row:
    return Row(since, variant, at.split(), source, traits)


FAMILIES: dict[str, list[Row]] = {
    "gpt": [
        _row("3", _OPENAI, reasons=False),
        _row("5.6", _OPENAI_SDK, caches_at_marks=True),
        _row("5", _OPENAI, reasons=True, efforts=("minimal", *_LEVELS), token_limit_field="max_completion_tokens"),
        _row("5", _OPENAI, "pro", efforts=("high",)),
        _row("5.1", _OPENAI, efforts=("none", *_LEVELS)),
        _row("5.2", _OPENAI, efforts=("none", *_LEVELS, "xhigh")),
        _row("5", _OPENAI, "codex", efforts=_LEVELS),
        _row("5.1", _OPENAI, "chat", efforts=("medium",)),
        _row("5.2", _OPENAI, "pro", efforts=("medium", "high", "xhigh")),
        _row("5.6", _OPENAI, efforts=("none", *_ALL_LEVELS), thinks_by_default=True),
        _row("5.6", _OPENAI, refuses_while_thinking=_SAMPLING | {"logprobs"}),
        _row("5.6", _OPENAI_API, responses_with=frozenset({"tools"}), max_effort_needs_responses=True),
        _row("6", _OPENAI, "astra", efforts=_ALL_LEVELS),
        _row("6.1", _OPENAI, efforts=_ALL_LEVELS),
        _row("6.1", _OPENAI, "terra", efforts=("none", *_ALL_LEVELS)),
        _row("6.2", _OPENAI, efforts=_ALL_LEVELS),
        _row("6.2", _OPENAI_API, caches_instructions=False),
        _row("5", _OPENROUTER, at="openrouter", token_limit_field=None),
        _row("5.6", _BEDROCK, at="bedrock", reasoning_field="reasoning.effort", refuses=_SAMPLING | _STOP),
        _row("5.6", _BEDROCK, at="bedrock", media_in_results=False),
    ],
    "o": [
        _row("1", _OPENAI, efforts=_LEVELS, token_limit_field="max_completion_tokens"),
        _row("1", _OPENROUTER, at="openrouter", token_limit_field=None),
    ],
    "gpt-oss": [
        _row("", _OPENAI, efforts=_LEVELS, thinking_by="effort", follows_refs=False),
        _row("", f"{_PAI}, profiles/harmony.py", at="cerebras", forces_tools=False),
        _row("", _BEDROCK, at="bedrock", refuses=_STOP),
    ],
    "claude": [
        _row("", _CLAUDE, is_claude=True, takes_unsigned_thinking=False),
        _row("3.7", _CLAUDE, usual_output=16_384),
        _row("4", _BEDROCK, caches_system=True),
        _row("4.5", _CLAUDE, native_output=True, max_output=64_000),
        _row("4.6", _CLAUDE, thinking_by="either", efforts=("none", *_LEVELS, "max"), max_output=128_000),
        _row("4.7", _CLAUDE, thinking_by="effort", efforts=("none", *_ALL_LEVELS), refuses=_SAMPLING),
        _row("4.7", _BEDROCK, at="bedrock", native_output=False),
        _row("5", _CLAUDE, thinks_by_default=True),
        _row("5", _CLAUDE, "fable|mythos", efforts=_ALL_LEVELS),
        _row("5.1", _CLAUDE, efforts=_ALL_LEVELS, forces_tools=False, binds_thinking=True),
        _row("5.5", _CLAUDE, "haiku", efforts=("none", *_ALL_LEVELS), forces_tools=True),
        _row("5.5", _CLAUDE, "sonnet", efforts=("none", *_ALL_LEVELS), thinking_off="between_tools"),
        _row("5.5", _OPENROUTER, "sonnet", at="openrouter", efforts=_ALL_LEVELS),
        _row("5.6", _CLAUDE, "sonnet", efforts=_ALL_LEVELS),
    ],
    "gemini": [
        _row("1", _GOOGLE, reasons=False, thinking_by="budget", combines_tools=False),
        _row("2.5", _GOOGLE, reasons=True),
        _row("2.5", _GOOGLE, "pro", least_budget=128),
        _row("2.5", _GOOGLE_API, "flash(?!-lite)", at="gemini", least_budget=128),
        _row("2.5", _GOOGLE, "flash-image", reasons=False),
        _row("3", _GOOGLE, reasons=True, thinking_by="either", combines_tools=True, least_budget=0),
        _row("3", _GOOGLE, efforts=("minimal", *_LEVELS)),
        _row("3", _GOOGLE, "pro", efforts=("low", "high"), least_budget=128),
        _row("3.1", _GOOGLE, "pro", efforts=_LEVELS),
        _row("3.1", _GOOGLE, "flash.*image", efforts=("minimal", "high")),
        _row("3.7", _GOOGLE, efforts=_LEVELS),
        _row("4", _GOOGLE, thinking_by="effort"),
        _row("4", _GOOGLE, "hydrogen|neon", efforts=(*_LEVELS, "xhigh")),
        _row("", _OPENROUTER, at="openrouter", follows_refs=False, takes_null_type=False),
    ],
    "gemini-helium": [_row("", _GOOGLE, efforts=("minimal", *_LEVELS, "xhigh"))],
    "gemini-nano-banana": [_row("", _GOOGLE, efforts=("minimal", "medium", "high"))],
    "gemma": [
        _row("1", _GOOGLE, reasons=False, thinking_by="budget", combines_tools=False),
        _row("4", _GOOGLE, reasons=True),
        _row("4", _GOOGLE, at="gemini vertex", thinking_by="effort", efforts=("minimal", "high")),
        _row("", _BEDROCK, at="bedrock", refuses=_STOP | _REASONING),
    ],
    "grok": [
        _row("", _GROK, r"^(?!.*4\.20.*non-reasoning)", refuses=_STOP),
        _row("3", _GROK, "mini", efforts=("none", "low", "high")),
        _row("4.3", _GROK, efforts=("none", *_LEVELS)),
        _row("4.5", _GROK, efforts=_LEVELS),
        _row("4.7", _GROK, efforts=(*_LEVELS, "xhigh")),
        _row("", _GROK, r"4\.20|build|code", refuses=_REASONING),
        _row("", _BEDROCK, at="bedrock", reasoning_field="reasoning.effort", refuses=_SAMPLING | _STOP),
    ],
    "deepseek": [
        _row("", _BEDROCK, at="bedrock", takes_unsigned_thinking=False),
        _row("", _TEMPLATE, r"\br1\b", thinks_first=True),
        _row("", _BEDROCK, r"\br1\b", at="bedrock", refuses=_REASONING),
        _row("3.2", _BEDROCK, at="bedrock", efforts=("none", "high"), refuses=_STOP, follows_refs=False),
        _row("4", f"{_PAI}, providers/deepseek.py", efforts=("none", "low", "high", "max")),
        _row("4.1", "litellm 1.115, model_prices_and_context_window.json", "flash", takes_images=True),
    ],
    "glm": [
        _row("4", _BEDROCK, at="bedrock", efforts=("none", "high"), refuses=_STOP),
        _row("5.2", _ZAI, at="zai", efforts=("none", "minimal", *_ALL_LEVELS)),
        _row("5.3", _ZAI, efforts=("low", "high", "max"), follows_refs=False),
    ],
    "qwen": [
        _row("", f"{_PAI}, profiles/qwen.py", follows_refs=False),
        _row("3", _TEMPLATE, "thinking", thinks_first=True),
        _row("3", _GROQ, at="groq", thinking_by="switch"),
        _row("3.8", _GROQ, at="groq", thinking_by="effort"),
        _row("", _BEDROCK, at="bedrock", reasoning_field="reasoning_config", efforts=("none", "low", "high")),
        _row("", _BEDROCK, at="bedrock", refuses=_STOP, media_in_results=False),
        _row("", _BEDROCK, "coder", at="bedrock", refuses=_REASONING),
    ],
    "qwq": [_row("", _TEMPLATE, thinks_first=True)],
    "llama": [
        _row("", f"{_PAI}, profiles/meta.py", follows_refs=False),
        _row("", _BEDROCK, at="bedrock", refuses=_REASONING),
    ],
    "mistral-large": [
        _row("3", _BEDROCK, at="bedrock", refuses=_STOP | _REASONING),
        _row("4", _MISTRAL, efforts=_LEVELS),
    ],
    "codestral": [_row("", _MISTRAL, refuses=_REASONING)],
    "ministral": [_row("", _MISTRAL, refuses=_REASONING), _row("", _BEDROCK, at="bedrock", refuses=_STOP)],
    "nova": [
        _row("", f"{_PAI}, profiles/amazon.py", follows_refs=False),
        _row("", _BEDROCK, is_nova=True, caches_system=True, reasoning_field="reasoningConfig.maxReasoningEffort"),
        _row("", _BEDROCK, "nova-(micro|lite|pro|premier)", refuses=_REASONING),
    ],
    "ergo": [_row("1", _BEDROCK, caches_system=True, follows_refs=False, refuses=_REASONING)],
    "kimi": [
        _row("", _BEDROCK, at="bedrock", refuses=_STOP | _REASONING, media_in_results=False),
        _row("3", f"{_PAI}, providers/cerebras.py", at="cerebras huggingface", efforts=("low", "high", "max")),
    ],
    "minimax": [_row("", _BEDROCK, at="bedrock", refuses=_STOP | _REASONING, follows_refs=False)],
    **{
        family: [_row("", _BEDROCK, at="bedrock", refuses=_STOP | _REASONING)]
        for family in ("devstral", "magistral", "voxtral", "nemotron")
    },
    **{family: [_row("", _BEDROCK, at="bedrock", refuses=_REASONING)] for family in ("palmyra", "pixtral")},
}

_ALIASES = {
    "claude-mythos-preview": "claude-mythos-5",
    "deepseek-flash": "deepseek-v4.1-flash",
    "mistral-large-latest": "mistral-large-4",
}
"""Names without a version, by the same sources as their families."""

_MAKER = r"^.*/~?|^ft:|^zai-|^(?:[a-z-]+\.)+(?=[a-z]{3})"
"""As in `anthropic/claude-…`, `us.anthropic.claude-…`, an ARN and a fine-tuned model."""
_NAME = (
    r"(claude|[a-z]+(?:-[a-z]{2,}+(?!\d))*)(?:(?<=claude)-[a-z]+)?"
    # A longer number is a date, and one that ends in b is a size.
    r"(?:[-.]?[vk]?(\d\d?)(?![\db])(?:[-.](\d\d?)(?![\da-z]))?)?"
)


def traits_of(vendor: str, model: str) -> Traits:
    name = re.sub(_MAKER, "", re.sub(r"^\w+\.(?=deepseek\.)", "", model.lower()))
    name = _ALIASES.get(name, name)
    if not (found := re.match(_NAME, name)):
        return Traits()
    words, version = found[1], (int(found[2] or 0), int(found[3] or 0))
    if version[0] >= 20:  # Azure's names may have no dot, as in gpt-41.
        version = divmod(version[0], 10)
    family = max((known for known in FAMILIES if f"{words}-".startswith(f"{known}-")), key=len, default="")
    traits = Traits()
    for row in FAMILIES.get(family, ()):
        # The 2 of gpt-image-2 is no version of gpt.
        is_recent = not row.since or (words == family and version >= tuple(map(int, row.since.split("."))))
        if is_recent and vendor in (row.vendors or [vendor]) and re.search(row.variant, name):
            traits = traits.changed(row.traits)
    return traits
