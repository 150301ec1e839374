"""Bringing a repository in line with a folder."""

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from aiservice.core.documents import Document
from aiservice.core.errors import ContextLengthError, DefinitionError, LimitError
from aiservice.core.jsontext import mend_surrogates
from aiservice.rag.filters import hashed
from aiservice.rag.formats.files import UnreadableFile
from aiservice.rag.loaders import Loading
from aiservice.rag.splitting import Splitting, piece_id
from aiservice.runtime.callables import name_of
from aiservice.runtime.sync.threads import to_thread

BATCH = 512
"""How many documents are embedded and written together, unless one file has more."""

Write = Callable[[list[tuple[Document, str | None]], Mapping[str, str]], Awaitable[None]]


@dataclass
class IngestReport:
    """Files by their path within the folder."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list, repr=False)
    failed: dict[str, str] = field(default_factory=dict)
    """With the cause. The repository keeps what it had of these."""
    incomplete: dict[str, str] = field(default_factory=dict)
    """Added or updated, with what in them could not be read."""
    skipped: dict[str, str] = field(default_factory=dict)
    encodings: dict[str, str] = field(default_factory=dict)
    """Added or updated, with the encoding that they were read in, if that was not UTF-8."""
    with_pictures: list[str] = field(default_factory=list)
    """Added or updated, with pictures beside their text. What those show is not read."""
    pieces: int = 0
    """How many documents were written."""

    def __str__(self) -> str:
        kinds = "added", "updated", "removed", "unchanged", "failed", "skipped"
        lines = [f"{', '.join(f'{len(getattr(self, kind))} {kind}' for kind in kinds)}; {self.pieces} pieces written"]
        for kind in ("failed", "incomplete", "skipped"):
            lines += [f"{kind}: {name}: {cause}" for name, cause in getattr(self, kind).items()]
        lines += [f"read as {encoding}: {name}" for name, encoding in self.encodings.items()]
        if names := self.with_pictures:
            more = f" and {len(names) - 3} more" if names[3:] else ""
            lines.append(f"pictures are left out of: {', '.join(names[:3])}{more}")
        return mend_surrogates("\n".join(lines))


@dataclass
class _SourceFile:
    name: str
    digest: str
    documents: list[Document]


class Ingestion:
    def __init__(
        self, path: Path, name: str | None, metadata: dict[str, Any], loading: Loading, splitting: Splitting
    ) -> None:
        if not path.exists():
            raise DefinitionError(f"ingest(): there is no folder or file at {path.resolve()}. Nothing was changed.")
        self._only = None if path.is_dir() else path.name
        self._root = (path.parent if self._only else path).resolve()
        self._metadata, self._loading, self._splitting = metadata, loading, splitting
        self.prefix = f"{quote(name, '')}:" if name else _quoted(self._root.as_posix().rstrip("/") + "/")
        self._report = IngestReport()

    async def run(self, stored: Mapping[str, str], write: Write, progress: bool | None) -> IngestReport:
        from tqdm import tqdm

        known = {unquote(key[len(self.prefix) :], errors="surrogateescape"): each for key, each in stored.items()}
        names = await to_thread(lambda: list(self._names()))
        hidden = None if progress is None else not progress
        with tqdm(desc=self._root.name, total=len(names), unit="file", disable=hidden) as bar:
            batches = self._batches(names, known, bar.update)
            while files := await to_thread(partial(next, batches, [])):
                await self._store(files, known, write)
                bar.update(len(files))
        present = set(names)
        gone = [name for name in sorted(known) if not self._only and self._is_gone(name, present)]
        for start in range(0, len(gone), BATCH):
            await write([], {self.prefix + _quoted(name): "" for name in gone[start : start + BATCH]})
        self._report.removed += gone
        return self._report

    def _is_gone(self, name: str, present: set[str]) -> bool:
        """Not if its folder could not be listed, nor if it is hidden and so was ingested by its own name."""
        if name in present or any(each.as_posix() in self._report.failed for each in Path(name).parents):
            return False
        return not (any(map(_is_hidden, Path(name).parts)) and os.path.lexists(self._root / name))

    def _names(self) -> Iterator[str]:
        def failed(error: OSError) -> None:
            self._report.failed[Path(error.filename).relative_to(self._root).as_posix()] = str(error.strerror)

        listed: Any = [(self._root, [], [self._only])] if self._only else os.walk(self._root, onerror=failed)
        for folder, folders, files in listed:
            folders[:] = sorted(each for each in folders if not _is_hidden(each))
            links = [each for each in folders if _is_link(Path(folder, each))]
            for each in sorted(each for each in [*files, *links] if self._only or not _is_hidden(each)):
                name = (path := Path(folder, each)).relative_to(self._root).as_posix()
                leaves = _is_link(path) and not Path(os.path.realpath(path)).is_relative_to(self._root)
                if each in links or (leaves and not self._only):
                    self._report.skipped[name] = "it is a link to a folder, or out of this one"
                elif cause := self._loading.why_not(path):
                    self._report.skipped[name] = cause
                else:
                    yield name

    def _batches(
        self, names: list[str], known: Mapping[str, str], tick: Callable[[], object]
    ) -> Iterator[list[_SourceFile]]:
        files: list[_SourceFile] = []
        size = 0
        for name in names:
            if file := self._read(name, known.get(name)):
                files.append(file)
                size += len(file.documents) + 1
            else:
                tick()
            if size >= BATCH:
                yield files
                files, size = [], 0
        yield files

    def _read(self, name: str, stored: str | None) -> _SourceFile | None:
        path, report, splitting = self._root / name, self._report, self._splitting
        settings = [splitting.characters, *self._loading.settings(path), *map(name_of, filter(None, [splitting.own]))]
        try:
            file = self._loading.open(path)
            digest = hashed(sha256(file.data).hexdigest(), sorted(self._metadata.items()), *settings)
            if digest == stored:
                report.unchanged.append(name)
                return None
            sections = self._loading.sections(path, file)
        except (UnreadableFile, LimitError, OSError) as error:
            report.failed[name] = " ".join(str(error).split())
            return None
        if gaps := file.gaps():
            report.incomplete[name] = gaps
        if file.read_as != "utf-8":
            report.encodings[name] = file.read_as
        report.with_pictures += [name] * file.has_pictures
        source, key = mend_surrogates(name), self.prefix + _quoted(name)
        pieces = [(text, section.place) for section in sections for text in splitting.pieces(section)]
        if not pieces and stored is None:
            report.skipped[name] = "it has no text"
            return None
        documents = [
            Document(text, piece_id(source, key, number), {"source": source} | place | self._metadata)
            for number, (text, place) in enumerate(pieces, 1)
        ]
        return _SourceFile(name, digest, documents)

    async def _store(self, files: list[_SourceFile], known: Mapping[str, str], write: Write) -> None:
        keyed = {self.prefix + _quoted(file.name): file for file in files}
        try:
            await write(
                [(document, key) for key, file in keyed.items() for document in file.documents],
                {key: file.digest for key, file in keyed.items()},
            )
        except ContextLengthError as error:  # One file must not keep out all the others.
            if len(files) == 1:
                self._report.failed[files[0].name] = f"{error} Give embedding_model() a smaller window=."
            for file in files if len(files) > 1 else ():
                await self._store([file], known, write)
            return
        for file in files:
            (self._report.updated if file.name in known else self._report.added).append(file.name)
            self._report.pieces += len(file.documents)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"  # Word and Excel keep a ~$ file beside an open one.


def _is_link(path: Path) -> bool:
    return os.path.islink(path)  # noqa: PTH114 - `is_symlink` raises in a folder that may not be entered.


def _quoted(path: str) -> str:
    return quote(path, errors="surrogateescape")
