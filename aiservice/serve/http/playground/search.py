"""Finding a caller's runs. No store has an index for these filters, so a request reads just a stretch of the list."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from aiservice.core.jsontext import as_text
from aiservice.core.store import LogPlace
from aiservice.runtime.runlog.listing import ListedRun, StoredRuns
from aiservice.serve.callers import Caller
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http.bodies import RunsPage

_STRETCH, _INPUT_SHOWN = 500, 200


class RunFilter(RunsPage):
    tag: str = Field("", description="A tag's name, or `name=value`.")
    feedback: Literal["good", "bad", "case", "any", "none"] | None = None

    def keeps(self, run: ListedRun) -> bool:
        name, has_value, value = self.tag.partition("=")
        if self.tag and (name not in run.tags or (has_value and as_text(run.tags[name]) != value)):
            return False
        if self.status not in (None, run.status):
            return False
        if (said := run.feedback) is None:
            return self.feedback in (None, "none")
        rating = None if said.score is None else "good" if said.score >= 0.5 else "bad"
        return self.feedback in (None, "any", rating) or (self.feedback == "case" and said.expected is not None)


async def search(
    runs: StoredRuns, wanted: RunFilter, keeps: Callable[[ListedRun], bool]
) -> tuple[list[ListedRun], LogPlace | None]:
    """What it has found, and the place to read on from, unless the list has ended."""
    found, before = list[ListedRun](), wanted.before
    for size in (wanted.limit + 1, _STRETCH):  # Without a filter, the first is enough.
        page = await runs.page(None, size, None, before)
        found += [run for run in page if keeps(run) and wanted.keeps(run)]
        if len(found) > wanted.limit:
            return found[: wanted.limit], found[wanted.limit - 1].place
        if len(page) < size:
            return found, None
        before = page[-1].place
    return found, before


def start_of_input(endpoint: ServedCallable, run: ListedRun, caller: Caller) -> str:
    """What a person would know the run by: its message or, if it has none, its other arguments."""
    sent = endpoint.sent_among(run.arguments, caller)
    sent.pop(endpoint.memory_id or "", None)
    if isinstance(message := sent.get(endpoint.message_parameter or ""), str):
        return message[:_INPUT_SHOWN]
    return ", ".join(f"{name}: {as_text(value)[:_INPUT_SHOWN]}" for name, value in sent.items())[:_INPUT_SHOWN]
