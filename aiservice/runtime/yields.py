"""Whether a context variable that a `with` block sets will hold for the whole block, and only for it.

A generator has no context of its own. What it sets before a `yield` stays set for its reader, and is lost or replaced
by its next step. Nothing can tell that afterwards, so the block is looked at as it is entered.
"""

import dis
import inspect
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType

SCOPE_WOULD_BE_LOST = (
    "options(scope=...) would not hold here, because the block has a `yield` or is entered on a worker thread, as in "
    "a streaming view or a plain `def` dependency. Use with_options(service, scope=...), which holds everywhere."
)

_YIELDING = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_THREAD_POOLS = "anyio._backends", "concurrent.futures", "trio."
_KEEPERS = "_pytest.", "pytest_", "anyio.pytest_plugin", "aiservice."
"""These give all the steps of a generator one context: fixtures, and the generators that are run as a call."""
_ENTERING = 8
"""The most instructions between a call of `__enter__` and the block's first."""


def would_lose_context() -> bool:
    """For the generator of a `@contextmanager` to call before its `yield`."""
    frame = inspect.currentframe()
    frame = frame and frame.f_back
    while frame and "contextlib" in (
        _module(frame),
        _module(frame.f_back) if frame.f_code.co_flags & _YIELDING else "",
    ):
        frame = frame.f_back  # Past every helper that is itself a context manager, to the code that enters the first.
    if frame is None or not frame.f_code.co_flags & _YIELDING:
        return _module(frame).startswith(_THREAD_POOLS)
    if not _yields_within(frame.f_code, frame.f_lasti):
        return False
    while frame and frame.f_code.co_flags & _YIELDING:
        frame = frame.f_back
    return not (_module(frame).startswith(_KEEPERS) or (frame and frame.f_code.co_name == "_run_tests_and_fixtures"))


def _module(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else ""


@lru_cache(maxsize=1024)
def _yields_within(code: CodeType, entry: int) -> bool:
    """Whether the block that the instruction at `entry` enters has a `yield`. Its extent is that of its handler."""
    bytecode = dis.Bytecode(code)
    instructions, table = list(bytecode), bytecode.exception_entries  # type: ignore[attr-defined]
    exits = {first.offset for first, second in pairwise(instructions) if second.opname == "WITH_EXCEPT_START"}

    def blocks_around(offset: int) -> set[int]:
        handler = next((each.target for each in table if each.start <= offset < each.end), None)
        return set() if handler is None else (exits & {handler}) | blocks_around(handler)

    later, around = [each for each in instructions if each.offset > entry], blocks_around(entry)
    # Without a block of its own, it was entered by an `ExitStack`, and lasts as long as the blocks around it.
    block = next(filter(None, (blocks_around(each.offset) - around for each in later[:_ENTERING])), around)
    return any(
        first.opname == "YIELD_VALUE"
        and (second.arg or 0) & 3 != 3
        and block <= blocks_around(first.offset)  # 3: await.
        for first, second in pairwise(later)
    )
