"""All that `aiservice` exports."""

import importlib
import typing

from aiservice.chat.intercepted import RunRequest
from aiservice.chat.model import ChatModel, chat_model
from aiservice.chat.options import options
from aiservice.core.ceilings import ceilings
from aiservice.core.decision import Decision
from aiservice.core.documents import Document, Hit
from aiservice.core.embeddings import Embedder, Embeddings
from aiservice.core.errors import (
    AiServiceError,
    AuthError,
    Cancelled,
    ContextLengthError,
    DefinitionError,
    GuardrailError,
    LimitError,
    OutputError,
    Paused,
    ProviderError,
    RateLimitError,
    RefusalError,
    Reprompt,
    ResumeError,
    StoreError,
    ToolError,
    TruncatedError,
)
from aiservice.core.events import (
    Citation,
    ContentFilter,
    Custom,
    ErrorEvent,
    Event,
    MediaEvent,
    Narration,
    NodeEnd,
    NodeStart,
    PausedEvent,
    PlanEvent,
    PlanItem,
    Raw,
    Refusal,
    Repair,
    ResponseEnd,
    ResponseStart,
    Retry,
    Route,
    ServerToolCall,
    ServerToolResult,
    StepEnd,
    StepStart,
    TextDelta,
    TextEnd,
    TextStart,
    ThinkingDelta,
    ThinkingEnd,
    ThinkingStart,
    ToolCallDelta,
    ToolCallEnd,
    ToolCallStart,
    ToolProgress,
    ToolResult,
    ToolStart,
    UsageEvent,
)
from aiservice.core.limits import Limits
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.media import Audio, File, Image
from aiservice.core.messages import Message, Opaque, Text, Thinking, ToolCall
from aiservice.core.model import ModelReply, Request, Settings
from aiservice.core.pauses import Approve, Deny, PausedRun, PauseRequest
from aiservice.core.prices import Price
from aiservice.core.result import Result, Span
from aiservice.core.server_tools import CodeExecution, ServerTool, WebSearch
from aiservice.core.store import Lease, ListingStore, LogState, Store
from aiservice.core.usage import Usage
from aiservice.memory.conversation import Conversation
from aiservice.memory.turns import StoredTurn
from aiservice.memory.windows import MessageWindow, Past, TokenWindow, Window
from aiservice.registry import Registry
from aiservice.runtime.callables import stream
from aiservice.runtime.chunks import Partial
from aiservice.runtime.current import CurrentRun, current_run, emit
from aiservice.runtime.journal.resume import aforget, ask, forget, resume
from aiservice.runtime.stream import Run, Stream
from aiservice.schema.markers import Injected, MemoryId, P, UserMessage
from aiservice.service.decorators import configure, memory_id, system_message, user_message
from aiservice.service.services import AiServices
from aiservice.service.wiring import ai_service
from aiservice.stores import InProcessStore, open_store
from aiservice.tools.declare import Offer, Tool, Toolset, tool

if typing.TYPE_CHECKING:
    from aiservice.background import afeedback, astart, attach, feedback, start
    from aiservice.chat.embeddings import EmbeddingModel, embedding_model, reranker_model
    from aiservice.chat.interceptors.cache import ResponseCache
    from aiservice.chat.interceptors.moderation import Verdict, moderation_model
    from aiservice.learning.cases import Case, CaseFile
    from aiservice.learning.pool import Examples
    from aiservice.memory.erasing import aerase_scope, aexport_scope, erase_scope, export_scope
    from aiservice.memory.summary import Summary
    from aiservice.otel import OpenTelemetry
    from aiservice.runtime.runlog.attached import AttachedRun
    from aiservice.runtime.runlog.entries import SentRequest
    from aiservice.runtime.runlog.listing import Feedback, ListedRun
    from aiservice.service.config import load_registry
    from aiservice.service.with_options import with_options
    from aiservice.tools.talent import Talent
    from aiservice.workflows import step, workflow
else:  # Hidden from type checkers, to which a module with `__getattr__` has every name.
    _LOADED_ON_USE = {
        "Case": "learning.cases",
        "CaseFile": "learning.cases",
        "Examples": "learning.pool",
        "OpenTelemetry": "otel",
        "ResponseCache": "chat.interceptors.cache",
        "Talent": "tools.talent",
        "with_options": "service.with_options",
        "step": "workflows",
        "workflow": "workflows",
        "Summary": "memory.summary",
        "EmbeddingModel": "chat.embeddings",
        "embedding_model": "chat.embeddings",
        "reranker_model": "chat.embeddings",
        "Verdict": "chat.interceptors.moderation",
        "load_registry": "service.config",
        "afeedback": "background",
        "astart": "background",
        "attach": "background",
        "feedback": "background",
        "start": "background",
        "aerase_scope": "memory.erasing",
        "aexport_scope": "memory.erasing",
        "erase_scope": "memory.erasing",
        "export_scope": "memory.erasing",
        "AttachedRun": "runtime.runlog.attached",
        "SentRequest": "runtime.runlog.entries",
        "Feedback": "runtime.runlog.listing",
        "ListedRun": "runtime.runlog.listing",
        "moderation_model": "chat.interceptors.moderation",
    }

    def __getattr__(name: str) -> object:
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module 'aiservice' has no attribute {name!r}")
        return globals().setdefault(name, getattr(importlib.import_module(f"aiservice.{_LOADED_ON_USE[name]}"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LOADED_ON_USE})


__all__ = [
    "AiServiceError",
    "AiServices",
    "Approve",
    "AttachedRun",
    "Audio",
    "AuthError",
    "Cancelled",
    "Case",
    "CaseFile",
    "ChatModel",
    "Citation",
    "CodeExecution",
    "ContentFilter",
    "ContextLengthError",
    "Conversation",
    "CurrentRun",
    "Custom",
    "Decision",
    "DefinitionError",
    "Deny",
    "Document",
    "Embedder",
    "EmbeddingModel",
    "Embeddings",
    "ErrorEvent",
    "Event",
    "Examples",
    "Feedback",
    "File",
    "GuardrailError",
    "Hit",
    "Image",
    "InProcessStore",
    "Injected",
    "Lease",
    "LimitError",
    "Limits",
    "ListedRun",
    "ListingStore",
    "LogState",
    "MediaEvent",
    "MemoryId",
    "Message",
    "MessageWindow",
    "ModelReply",
    "Narration",
    "NodeEnd",
    "NodeStart",
    "Offer",
    "Opaque",
    "OpenTelemetry",
    "OutputError",
    "P",
    "Partial",
    "Past",
    "PauseRequest",
    "Paused",
    "PausedEvent",
    "PausedRun",
    "PlanEvent",
    "PlanItem",
    "Price",
    "ProviderError",
    "RateLimitError",
    "Raw",
    "Refusal",
    "RefusalError",
    "Registry",
    "Repair",
    "Reprompt",
    "Request",
    "ResponseCache",
    "ResponseEnd",
    "ResponseStart",
    "Result",
    "ResumeError",
    "Retry",
    "Route",
    "Run",
    "RunRequest",
    "SentRequest",
    "ServerTool",
    "ServerToolCall",
    "ServerToolResult",
    "Settings",
    "Span",
    "StepEnd",
    "StepStart",
    "Store",
    "StoreError",
    "StoredTurn",
    "Stream",
    "Summary",
    "Talent",
    "Text",
    "TextDelta",
    "TextEnd",
    "TextStart",
    "Thinking",
    "ThinkingDelta",
    "ThinkingEnd",
    "ThinkingStart",
    "TokenLogprob",
    "TokenWindow",
    "Tool",
    "ToolCall",
    "ToolCallDelta",
    "ToolCallEnd",
    "ToolCallStart",
    "ToolError",
    "ToolProgress",
    "ToolResult",
    "ToolStart",
    "Toolset",
    "TruncatedError",
    "Usage",
    "UsageEvent",
    "UserMessage",
    "Verdict",
    "WebSearch",
    "Window",
    "aerase_scope",
    "aexport_scope",
    "afeedback",
    "aforget",
    "ai_service",
    "ask",
    "astart",
    "attach",
    "ceilings",
    "chat_model",
    "configure",
    "current_run",
    "embedding_model",
    "emit",
    "erase_scope",
    "export_scope",
    "feedback",
    "forget",
    "load_registry",
    "memory_id",
    "moderation_model",
    "open_store",
    "options",
    "reranker_model",
    "resume",
    "start",
    "step",
    "stream",
    "system_message",
    "tool",
    "user_message",
    "with_options",
    "workflow",
]
