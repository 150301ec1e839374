"""The table of vendors: where each is, and what its requests need differently."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from aiservice.core.jsontext import JsonObject
from aiservice.core.model import OutputMode

from .reasoning import Style, by_effort, by_enable_thinking, by_reasoning_object, by_thinking_type, by_toggle


@dataclass(frozen=True)
class Vendor:
    """A row of the table. Another package adds one through the entry point group `aiservice.vendors`."""

    url: str
    key_variable: str | None
    """None if it needs no key."""
    dialect: str | None = ".dialects.openai_chat:ChatCompletions"
    """As `module:class`, imported on first use. None if it only embeds."""
    url_variable: str | None = None
    hosts: str | None = None
    """A pattern for all its own hosts, if `url` has only one of them."""
    key_header: str = "authorization"
    cloud: str | None = None
    """As `module:class`: what finds its regional address, and signs requests that have no key."""
    gateway: bool = False
    """It serves several makers' models, who cannot read each other's signatures."""
    is_openai: bool = False
    """It is OpenAI itself, and takes its cache keys and marks."""

    # The rest is for Chat Completions, which each vendor speaks a little differently.
    output: OutputMode = "native"
    output_with_tools: OutputMode = "tool"
    """Most servers' schema mode is a grammar, which leaves the model no way to call a tool."""
    renames: Mapping[str, str | None] = field(default_factory=dict)
    """Its names for fields of the request. None leaves one out."""
    reasoning: Style = field(default=by_effort("none", "low", "medium", "high"))
    echoes_reasoning: bool = False
    """It wants `reasoning_content` on every reply that called tools, even on another vendor's."""
    forces_tools: bool = True
    """Whether it takes a forced `tool_choice` while the model may be thinking."""
    media: frozenset[str] = frozenset({"image"})
    call_id: str = r"[\w.:-]{1,40}"
    cumulative_streams: bool = False
    """Each chunk holds the whole text so far, in the field for a delta."""
    reply_after_tool: bool = False
    """It refuses a user message that directly follows a tool result."""
    server_tools: Mapping[str, JsonObject] = field(default_factory=dict)
    """By class name: an entry for `tools` or, if it has no `type`, fields of the request."""


_ALL_MEDIA = frozenset({"image", "audio", "file"})
_NEW_MAX_TOKENS = {"max_tokens": "max_completion_tokens"}

_OPENAI = Vendor(
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    url_variable="OPENAI_BASE_URL",
    hosts=r"(\w+\.)?api\.openai\.com",
    is_openai=True,
    output_with_tools="native",
    renames=_NEW_MAX_TOKENS,
    reasoning=by_effort(),
    media=_ALL_MEDIA,
    server_tools={"WebSearch": {"web_search_options": {}}},
)

COMPATIBLE = replace(_OPENAI, renames={}, is_openai=False)
"""What `openai:` stands for on another host. Every compatible server knows `max_tokens`; not all know its successor."""

RESPONSES = ".dialects.openai_responses:Responses"
SWITCH_TO_RESPONSES = "openai", "azure"
"""These prefixes leave Chat Completions for the Responses API when a request needs it."""

VENDORS = {
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
    "openai-responses": replace(_OPENAI, dialect=RESPONSES),
    "anthropic": Vendor(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        ".dialects.anthropic:Messages",
        "ANTHROPIC_BASE_URL",
        key_header="x-api-key",
    ),
    "gemini": Vendor(
        "https://generativelanguage.googleapis.com",
        "GEMINI_API_KEY",
        ".dialects.gemini:Gemini",
        "GOOGLE_GEMINI_BASE_URL",
        key_header="x-goog-api-key",
    ),
    "vertex": Vendor(
        "https://aiplatform.googleapis.com",
        "VERTEX_API_KEY",
        ".dialects.gemini:Gemini",
        "GOOGLE_VERTEX_BASE_URL",
        hosts=r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com",
        key_header="x-goog-api-key",
        cloud=".clouds:Google",
    ),
    "bedrock": Vendor(
        "https://bedrock-runtime.us-east-1.amazonaws.com",
        "AWS_BEARER_TOKEN_BEDROCK",
        ".dialects.bedrock:Converse",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        hosts=r"(vpce-[\w-]+\.)?bedrock-runtime(-fips)?\.[a-z]+(-[a-z]+)+-\d(\.vpce)?\.amazonaws\.com",
        cloud=".clouds:Aws",
        gateway=True,
    ),
    "ollama": Vendor("http://127.0.0.1:11434", None, ".dialects.ollama:Ollama", "OLLAMA_HOST"),
    "azure": replace(
        _OPENAI,
        url="",
        key_variable="AZURE_OPENAI_API_KEY",
        url_variable="AZURE_OPENAI_ENDPOINT",
        hosts=r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
        key_header="api-key",
        media=frozenset({"image", "audio"}),
        server_tools={},
    ),
    "cerebras": Vendor("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", renames=_NEW_MAX_TOKENS),
    "dashscope": Vendor(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        url_variable="DASHSCOPE_BASE_URL",
        hosts=r"dashscope(-\w+)?\.aliyuncs\.com",
        output="json_mode",
        reasoning=by_enable_thinking,
        forces_tools=False,
        server_tools={"WebSearch": {"enable_search": True}, "CodeExecution": {"enable_code_interpreter": True}},
    ),
    "deepseek": Vendor(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        output="json_mode",
        reasoning=by_thinking_type,
        echoes_reasoning=True,
        forces_tools=False,
        media=frozenset(),
    ),
    "groq": Vendor(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        output="json_mode",
        renames=_NEW_MAX_TOKENS | {"stream_options": None},
        server_tools={"WebSearch": {"type": "browser_search"}, "CodeExecution": {"type": "code_interpreter"}},
    ),
    "huggingface": Vendor("https://router.huggingface.co/v1", "HF_TOKEN", output="prompt", gateway=True),
    "mistral": Vendor(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        renames={"seed": "random_seed", "stream_options": None},
        reasoning=by_effort("none", "high"),
        media=frozenset({"image", "audio", "document_url"}),
        call_id="[a-zA-Z0-9]{9}",
        reply_after_tool=True,
    ),
    "openrouter": Vendor(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        gateway=True,
        reasoning=by_reasoning_object,
        media=_ALL_MEDIA | {"file_url"},
        call_id=r"[\w-]{1,40}",
        server_tools={"WebSearch": {"type": "openrouter:web_search"}},
    ),
    "perplexity": Vendor("https://api.perplexity.ai", "PERPLEXITY_API_KEY", ".dialects.perplexity:AgentApi"),
    "together": Vendor(
        "https://api.together.xyz/v1", "TOGETHER_API_KEY", renames={"stream_options": None}, reasoning=by_toggle
    ),
    "xai": Vendor("https://api.x.ai/v1", "XAI_API_KEY", output_with_tools="native"),
    "zai": Vendor(
        "https://api.z.ai/api/paas/v4",
        "ZAI_API_KEY",
        output="json_mode",
        renames={"stream_options": None},
        reasoning=by_thinking_type,
        echoes_reasoning=True,
        forces_tools=False,
    ),
    "cohere": Vendor("https://api.cohere.com", "CO_API_KEY", None),
    "voyage": Vendor("https://api.voyageai.com/v1", "VOYAGE_API_KEY", None),
}

OTHER_KEY_VARIABLES = {
    "cohere": "COHERE_API_KEY",
    "gemini": "GOOGLE_API_KEY",
    "ollama": "OLLAMA_API_KEY",
}
