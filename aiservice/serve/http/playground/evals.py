"""A folder of saved eval reports and of cases."""

import threading
from collections.abc import Callable
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from starlette.requests import Request

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject, decode, encode
from aiservice.runtime.sync.threads import to_thread
from aiservice.serve.callers import Refused, ask

if TYPE_CHECKING:
    from aiservice.evals import Attempt, EvalReport, Score

EvalFolders: TypeAlias = str | PathLike[str] | Callable[[Request], Any] | None

_OPENING_BYTES = 2000
_writing = threading.Lock()


async def folder_for(given: EvalFolders, request: Request) -> "EvalFolder | None":
    path = await ask(given, request) if callable(given) else given
    return EvalFolder(Path(path)) if path else None


class EvalFolder:
    """Files are read and figures worked out on a thread, as a report may have many thousands of cases."""

    def __init__(self, path: Path) -> None:
        self._path = path

    async def reports(self) -> JsonObject:
        """The newest first."""

        def headings() -> list[JsonObject]:
            found = [{"file": name, **_heading(path, path.stat().st_mtime)} for name, path in self._files().items()]
            return sorted(found, key=lambda each: each["saved"], reverse=True)

        return {"reports": await to_thread(headings)}

    async def report(self, file: str) -> JsonObject:
        def read() -> JsonObject:
            report = self._load(file)
            confusion = {name: [[*pair, n] for pair, n in table.items()] for name, table in report.confusion.items()}
            return _summary(report) | {"confusion": confusion, "cases": [*_cases(report).values()]}

        return await to_thread(read)

    async def comparison(self, old_file: str, new_file: str) -> JsonObject:
        def read() -> JsonObject:
            from aiservice.evals import compare

            old, new = self._load(old_file), self._load(new_file)
            found, before, after = compare(old, new), _cases(old), _cases(new)
            pairs = [(before[case], after[case]) for case in after if case in before]
            scored = [(was, now) for was, now in pairs if None not in (was["score"], now["score"])]
            flipped = [(was, now) for was, now in scored if round(now["score"] - was["score"], 12)]
            return {
                **{name: getattr(found, name) for name in ("verdict", "p_value", "detectable", "cases", "unpaired")},
                "difference": _score(found.difference),
                "old": _summary(old),
                "new": _summary(new),
                "flipped": sorted(flipped, key=lambda pair: pair[1]["score"] - pair[0]["score"]),
            }

        return await to_thread(read)

    async def save_case(self, method: str, arguments: JsonObject, expected: object) -> str:
        """Add it to the method's file, in place of any case with those arguments. Returns that file's name."""
        path = self._path / f"{method}.cases.jsonl"
        if "expected" in arguments:
            raise Refused(422, f"{method} has a parameter 'expected', which a file of cases keeps for the answer.")
        try:
            await to_thread(partial(_save_case, path, arguments, expected))
        except OSError as error:
            raise Refused(500, f"The case cannot be written to {path.name}: {error.strerror}.") from None
        return path.name

    def _files(self) -> dict[str, Path]:
        """The reports in the folder and in those directly within it. Only these can be asked for."""
        paths = [path for pattern in ("*.json", "[!.]*/*.json") for path in self._path.glob(pattern)]
        return {path.relative_to(self._path).as_posix(): path for path in paths if _looks_like_report(path)}

    def _load(self, file: str) -> "EvalReport":
        if (path := self._files().get(file)) is None:
            raise Refused(404, f"There is no report {file[:200]!r}. It may have been moved or deleted.")
        return _load(path)


def _load(path: Path) -> "EvalReport":
    from aiservice.evals import EvalReport

    try:
        return EvalReport.load(path)
    except DefinitionError as error:
        raise DefinitionError(str(error).replace(str(path), path.name)) from None


def _looks_like_report(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            opening = file.read(_OPENING_BYTES)
    except OSError:
        return False
    return b'"attempts"' in opening and b'"case"' in opening


@lru_cache(1000)
def _heading(path: Path, saved: float) -> JsonObject:
    try:
        return {"saved": saved, **_summary(_load(path))}
    except DefinitionError as error:
        return {"saved": saved, "error": str(error)}


def _summary(report: "EvalReport") -> JsonObject:
    return {
        **{name: getattr(report, name) for name in ("name", "tokens", "cost", "latency")},
        "count": len({attempt.case for attempt in report.attempts}),
        "score": _score(report.score),
        "fields": {name: _score(score) for name, score in report.fields.items()},
        "scorers": {name: _score(score) for name, score in report.scorers.items()},
    }


def _score(score: "Score") -> JsonObject:
    return {"mean": score.mean, "low": score.low, "high": score.high}


def _cases(report: "EvalReport") -> dict[str, JsonObject]:
    """The worst first, each with its mean score and its worst attempt."""
    scores, worst = report.by_case(), dict[str, "Attempt"]()
    for attempt in sorted(report.attempts, key=lambda each: each.score or 0):
        worst.setdefault(attempt.case, attempt)
    shown = "input", "expected", "value", "error", "scorer_errors"
    return {
        case: {"score": scores.get(case), **{name: getattr(worst[case], name) for name in shown}}
        for case in sorted(worst, key=lambda case: scores.get(case, -1))
    }


def _save_case(path: Path, arguments: JsonObject, expected: object) -> None:
    with _writing:
        lines = path.read_bytes().splitlines() if path.exists() else []
        kept = [line for line in lines if line.strip() and _arguments_in(line) != arguments]
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")  # So that a full disk leaves the earlier cases as they were.
        draft.write_bytes(b"\n".join([*kept, encode({**arguments, "expected": expected}), b""]))
        draft.replace(path)


def _arguments_in(line: bytes) -> JsonObject | None:
    try:
        return {name: value for name, value in decode(line).items() if name != "expected"}
    except (ValueError, AttributeError):  # Someone has edited the line, and it stays as it is.
        return None
