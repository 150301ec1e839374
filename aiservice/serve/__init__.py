"""Front ends for services, agents, flows and tools. Each is imported on first use, with the extra that it needs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aiservice.core.errors import require_extra

if TYPE_CHECKING:
    from aiservice.serve.acp import acp_server
    from aiservice.serve.http.app import asgi_app
    from aiservice.serve.http.encoders import ag_ui_response, ai_sdk_response
    from aiservice.serve.mcp.server import mcp_server

__all__ = ["acp_server", "ag_ui_response", "ai_sdk_response", "asgi_app", "mcp_server"]

_HOMES = {
    "acp_server": ("acp", "acp", "acp"),
    "ag_ui_response": ("http.encoders", "serve", "starlette"),
    "ai_sdk_response": ("http.encoders", "serve", "starlette"),
    "asgi_app": ("http.app", "serve", "starlette"),
    "mcp_server": ("mcp.server", "mcp", "mcp"),
}
"""Each name's module, its extra, and what that installs."""


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, extra, *needed = _HOMES[name]
    require_extra(extra, name, *needed)
    return getattr(import_module(f"{__name__}.{module}"), name)
