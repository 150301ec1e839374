"""The keywords that services and direct calls share, and the rules of a loop that they come to.

Each feature is imported where it is first used, so that those who do not use it do not wait for it.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from aiservice.chat.config import Candidate, LoopConfig
from aiservice.core.errors import DefinitionError
from aiservice.core.limits import Limits
from aiservice.core.model import SETTINGS, Settings
from aiservice.output.typed import Output
from aiservice.runtime.call import Listener
from aiservice.runtime.interceptors import check_interceptors, depth_of
from aiservice.tools.callback import Callback

if TYPE_CHECKING:
    from aiservice.chat.interceptors.cache import ResponseCache
    from aiservice.chat.model import ChatModel
    from aiservice.chat.retrieval import Retrieval


class LoopKeywords(Settings, total=False):
    tools: Iterable[object]
    max_steps: int
    output_retries: int
    on_tool_error: Callable[..., object] | None
    """Given a tool's exception (and the call), returns what to tell the model, or None to fail with it."""
    tool_search: int | None
    """With more tools than this, the model is shown a search instead. None turns that off."""
    input_guardrails: Iterable[Callable[..., Any]]
    output_guardrails: Iterable[Callable[..., Any]]
    moderation: str | Callable[..., Any] | None
    interceptors: Iterable[object]
    listeners: Iterable[Listener]
    limits: Limits | None
    cache: "ResponseCache | None"
    retriever: Callable[..., Any] | None
    """From a query, and `Injected` values, to the hits that the model is shown."""
    rewrite_query: "ChatModel | str | bool"
    """Whether a model (by default the call's) first makes a follow-up question into one that stands alone."""
    sources_template: str | None
    """The text that shows the model its sources, in place of the library's own."""


def settings_in(keywords: Settings) -> Settings:
    return {name: value for name, value in keywords.items() if name in SETTINGS}  # type: ignore[return-value]


def config_from(
    keywords: LoopKeywords,
    where: str,
    output: Output | None,
    models: Sequence[Candidate],
    inner: Sequence[object] = (),
    **fixed: Any,
) -> LoopConfig:
    max_steps, retries = keywords.get("max_steps", 25), keywords.get("output_retries", 2)
    if not isinstance(max_steps, int) or not isinstance(retries, int) or max_steps < 1 or retries < 0:
        raise DefinitionError(f"{where}: max_steps is a whole number from 1 up, and output_retries one from 0 up.")
    tool_search, listeners = keywords.get("tool_search", 128), keywords.get("listeners") or ()
    if tool_search is not None and not isinstance(tool_search, int):
        raise DefinitionError(f"{where}: tool_search= takes a number of tools, or None.")
    if callable(listeners) or not all(map(callable, listeners := list(listeners))):
        raise DefinitionError(f"{where}: listeners= takes a list of functions.")
    on_error, inputs, outputs = callbacks_in(keywords, where)
    # The order is what keeps a text that was rewritten or rejected from the user's interceptors.
    own = check_interceptors(keywords.get("interceptors") or (), where)
    before: list[object] = []
    after: list[object] = []
    if (limits := keywords.get("limits")) is not None:
        from aiservice.chat.interceptors.limits import Budget

        _check_kind(limits, Limits, f"{where}: limits=")
        for provider, _ in models:
            limits.check_price(provider)
        before.append(Budget(limits))
    if inputs or outputs:
        from aiservice.chat.interceptors.guardrails import InputGuard, OutputGuard

        before += [InputGuard(inputs)] if inputs else []
        after += [OutputGuard(outputs, output, retries)] if outputs else []
    after += inner
    if (cache := keywords.get("cache")) is not None:
        from aiservice.chat.interceptors.cache import ResponseCache

        _check_kind(cache, ResponseCache, f"{where}: cache=")
        after = cache.around(after)
    interceptors = sorted([*before, *own, *after], key=depth_of)
    return LoopConfig(output, max_steps, retries, on_error, tool_search, interceptors, list(listeners), **fixed)


def retrieval_in(keywords: LoopKeywords, where: str, resolve: "Callable[[Any, str], ChatModel]") -> "Retrieval | None":
    retriever, template = keywords.get("retriever"), keywords.get("sources_template")
    if retriever is None and template is None:
        return None
    from aiservice.chat.retrieval import Retrieval, Search, sources_template

    rewrite = keywords.get("rewrite_query", False)
    rewriter = rewrite if isinstance(rewrite, bool) else resolve(rewrite, f"{where}: rewrite_query=")
    search = None if retriever is None else Search(retriever, f"{where}: retriever=")
    return Retrieval(search, rewriter, sources_template(template, f"{where}: sources_template="))


def needs_of(keywords: LoopKeywords, where: str) -> set[str]:
    """The arguments that the functions among the keywords take as `Injected`."""
    handler, inputs, outputs = callbacks_in(keywords, where)
    retriever = keywords.get("retriever")
    functions = handler, *inputs, *outputs, None if retriever is None else Callback(retriever, f"{where}: retriever=")
    return {name for each in functions if each for name in each.needs}


def _check_kind(given: object, kind: type, where: str) -> None:
    if not isinstance(given, kind):
        raise DefinitionError(f"{where} takes {kind.__name__}(...) or None.")


def callbacks_in(keywords: LoopKeywords, where: str) -> tuple[Callback | None, list[Callback], list[Callback]]:
    """The handler of tools' errors, the input guardrails and the output guardrails."""
    handler, moderation = keywords.get("on_tool_error"), keywords.get("moderation")
    on_error = Callback(handler, f"{where}: on_tool_error=", given=2) if handler else None
    inputs, outputs = keywords.get("input_guardrails") or (), keywords.get("output_guardrails") or ()
    if not (inputs or outputs or moderation):
        return on_error, [], []
    from aiservice.chat.interceptors.guardrails import callbacks
    from aiservice.chat.interceptors.moderation import moderating

    checks = callbacks(inputs, f"{where}: input_guardrails=")
    if moderation:
        checks.append(moderating(moderation, f"{where}: moderation="))
    return on_error, checks, callbacks(outputs, f"{where}: output_guardrails=")
