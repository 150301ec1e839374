"""Whether a context variable that a `with` block sets will hold for the whole block, and only for it.

A generator has no context of its own. What it sets before a `yield` stays set for its reader, and is lost or replaced
by its next step. Nothing can tell that afterwards, so the block is looked at as it is entered.
"""

import dis
import inspect
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType

WOULD_BE_LOST = (
    "options() could not keep its scope or model here, because the block has a `yield` or is entered on a worker "
    "thread, as in a streaming view or a plain `def` dependency. Use with_options(service, ...), which always holds."
)

_YIELDING = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_THREAD_POOLS = "anyio._backends", "concurrent.futures", "trio."
_KEEPERS = "_pytest.", "pytest_", "anyio.pytest_plugin", "aiservice."
"""These give all the steps of a generator one context: fixtures, and the generators that are run as a call."""
_ENTERING = 8
"""The most instructions between a `with` statement's call of `__enter__` and the block's first."""


def would_lose_context() -> bool:
    """For an `__enter__` to call. It passes over each helper that leaves the block open, to the code that ends it."""
    frame = inspect.currentframe()
    frame = frame and frame.f_back
    while frame := frame and frame.f_back:
        if _module(frame).startswith(_THREAD_POOLS):
            return True
        if _module(frame) == "contextlib":
            continue
        ends_here, yields = _block_at(frame.f_code, frame.f_lasti)
        if yields and _module(frame.f_back) != "contextlib":
            return not _is_kept(frame)
        if ends_here and not yields:
            break
    return False


def _is_kept(generator: FrameType) -> bool:
    frame: FrameType | None = generator
    while frame and frame.f_code.co_flags & _YIELDING:
        frame = frame.f_back
    return _module(frame).startswith(_KEEPERS) or bool(frame and frame.f_code.co_name == "_run_tests_and_fixtures")


def _module(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else ""


@lru_cache(maxsize=1024)
def _block_at(code: CodeType, entry: int) -> tuple[bool, bool]:
    """Whether a `with` of the code ends what the instruction at `entry` enters, and whether it yields first."""
    bytecode = dis.Bytecode(code)
    instructions, table = list(bytecode), bytecode.exception_entries  # type: ignore[attr-defined]
    exits = {first.offset for first, second in pairwise(instructions) if second.opname == "WITH_EXCEPT_START"}

    def blocks_around(offset: int) -> set[int]:
        """A block's extent is that of its handler."""
        handler = next((each.target for each in table if each.start <= offset < each.end), None)
        return set() if handler is None else (exits & {handler}) | blocks_around(handler)

    done = [each for each in instructions if each.offset <= entry]
    blocks = around = blocks_around(entry)  # What an `ExitStack` enters may last as long as any of these.
    if _is_with_statement(done):
        later = instructions[len(done) :][:_ENTERING]
        blocks = next(filter(None, (blocks_around(each.offset) - around for each in later)), around)
    return bool(blocks), any(
        first.opname == "YIELD_VALUE"
        and (second.arg or 0) & 3 != 3  # 3: await.
        and (not blocks or not blocks.isdisjoint(blocks_around(first.offset)))
        for first, second in pairwise(instructions)
    )


def _is_with_statement(done: list[dis.Instruction]) -> bool:
    """From Python 3.14 on, it is a `LOAD_SPECIAL` and a call. The argument 1 stands for `__aenter__`."""
    is_async = any((each.opname, each.arg) == ("GET_AWAITABLE", 1) for each in done[-3:])
    return is_async or done[-1].opname == "BEFORE_WITH" or "LOAD_SPECIAL" in [each.opname for each in done[-2:]]
