"""The error tree.

AiServiceError
├── DefinitionError
├── ProviderError
│   ├── AuthError
│   ├── RateLimitError
│   └── ContextLengthError
├── OutputError
│   ├── TruncatedError
│   └── RefusalError
├── ToolError
├── GuardrailError
│   └── Reprompt
├── LimitError
├── StoreError
├── ResumeError
├── Paused
└── Cancelled
"""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from aiservice.core.pauses import PauseRequest

if TYPE_CHECKING:
    from aiservice.core.result import Result
    from aiservice.core.usage import Usage


class AiServiceError(Exception):
    """The base of every error that aiservice raises."""

    usage: "Usage"
    """What the outermost run that it ended had used by then."""


class DefinitionError(AiServiceError):
    """A service, tool or model is declared or configured wrongly."""


class FlowDenied(DefinitionError):
    """A flow has ended without a value, because a person denied one of its nodes."""


class ProviderError(AiServiceError):
    """The provider failed or could not be reached. `status` is None when no HTTP response arrived."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        request_id: str | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
        code: str | None = None,
        param: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.request_id = request_id
        self.retryable = retryable
        self.retry_after = retry_after
        self.code, self.param = code, param
        """The vendor's own name for the failure, and the request's field that it blames."""
        self.said = ""
        """The vendor's own words, if it sent any."""


class AuthError(ProviderError):
    """The provider did not accept the key."""


class RateLimitError(ProviderError):
    """A rate limit was hit or, if `retryable` is false, the quota is spent."""


class ContextLengthError(ProviderError):
    """The request is longer than the model can read."""


class OutputError(AiServiceError):
    """The model's reply, kept in `text`, could not be made into the declared type."""

    def __init__(self, message: str, *, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class TruncatedError(OutputError):
    """The token limit cut the reply off."""


class RefusalError(OutputError):
    """The model refused, or the provider's content filter stopped it."""


class ToolError(AiServiceError):
    """Raise it in a tool to tell the model what went wrong, so that it can try again."""


class GuardrailError(AiServiceError):
    """A check on the input or the output stopped the call."""


class Reprompt(GuardrailError):
    """Raise it in an output guardrail to have the model try again. It is told this text."""


class LimitError(AiServiceError):
    """A run passed one of its limits."""

    result: "Result[Any] | None" = None
    """The work so far of the outermost run that it ended. Its `value` is None."""


class StoreError(AiServiceError):
    """The store failed, or holds something that this version cannot read."""


class ResumeError(AiServiceError):
    """A run cannot be continued as asked."""


class Cancelled(AiServiceError):
    """The run was cancelled. If that was at a safe point, `run_id` is what to resume."""

    def __init__(self, message: str = "The run was cancelled.", *, run_id: str | None = None) -> None:
        super().__init__(message)
        self.run_id = run_id


class Paused(AiServiceError):
    """The run waits for answers to its `requests`. Give them to `resume`, with `run_id`."""

    def __init__(self, message: str = "", *, run_id: str = "", requests: Sequence[PauseRequest] = ()) -> None:
        super().__init__(message)
        self.run_id, self.requests = run_id, list(requests)


_OURS = {name: kind for name, kind in globals().items() if isinstance(kind, type) and issubclass(kind, AiServiceError)}
_DETAILS = "status", "request_id", "retryable", "retry_after", "code", "param", "text", "run_id", "requests"


class UnknownId(ResumeError):
    """The scope has no such run, conversation or turn."""


def error_to_json(error: BaseException) -> dict[str, Any]:
    """An error as another process is told of it: the `type` in this tree, the `message`, and any details."""
    kind = next((base for base in type(error).__mro__ if _OURS.get(base.__name__) is base), None)
    if kind is None:
        return {"type": AiServiceError.__name__, "message": f"{type(error).__name__}: {error}"}
    details = {name: value for name in _DETAILS if (value := getattr(error, name, None)) is not None}
    return {"type": kind.__name__, "message": str(error), **details}


def error_from_json(data: Mapping[str, Any]) -> AiServiceError:
    """Only the errors of this tree are made, whatever the data names."""
    error = _OURS.get(data["type"], AiServiceError)(data["message"])
    vars(error).update({name: data[name] for name in _DETAILS if name in data and hasattr(error, name)})
    return error


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """The last sentence of a message about an unknown name."""
    from difflib import get_close_matches

    known = sorted(candidates)
    if close := get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Raise a `DefinitionError` with the install command unless all of `modules` can be imported."""
    if missing := [module for module in modules if not _is_installed(module)]:
        raise DefinitionError(
            f"{feature} needs the {extra!r} extra ({', '.join(missing)} not found). "
            f'Install it with: pip install "aiservice[{extra}]"'
        )


def _is_installed(module: str) -> bool:
    package = module.rpartition(".")[0]
    return (not package or _is_installed(package)) and find_spec(module) is not None
