import os
import random
import signal
import subprocess
import sys
import threading
import time
from uuid import uuid4

import pytest

from aiservice import ContextLengthError, DefinitionError, ProviderError, StoreError
from aiservice.rag import Document, Repository
from tests.rag.helpers import Trigrams, write

FULL = bool(os.environ.get("AISERVICE_TEST_FULL"))
in_memory = pytest.mark.parametrize("url", ["memory"], indirect=True)


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "handbook", {"leave.md": "# Leave\nThirty days.", "sub/dogs.txt": "Dogs are welcome."})


def held(repository, **where):
    return [(each.metadata.get("source"), each.text) for each in repository.documents(where)]


@pytest.mark.slow
def test_only_what_changed_is_handled(repository, embedder, folder):
    assert repository.ingest(folder).added == ["leave.md", "sub/dogs.txt"]
    assert repository.search("leave", 1)[0].title == "leave.md, Leave"
    embedder.seen.clear()
    os.utime(folder / "leave.md", (0, 0))
    assert (len(repository.ingest(folder).unchanged), embedder.seen) == (2, [])
    write(folder, {"leave.md": "# Leave\nTwenty days.", "new.txt": "New."})
    os.utime(folder / "leave.md", (0, 0))
    (folder / "sub/dogs.txt").unlink()
    assert str(repository.ingest(folder)) == (
        "1 added, 1 updated, 1 removed, 0 unchanged, 0 failed, 0 skipped; 2 pieces written"
    )
    assert embedder.seen == ["Leave\nTwenty days.", "New."]
    assert held(repository) == [("leave.md", "Leave\nTwenty days."), ("new.txt", "New.")]
    write(folder, {"new.txt": ""})
    assert (repository.ingest(folder).updated, len(held(repository))) == (["new.txt"], 1)


def test_other_folders_and_saved_documents_are_left_alone(repository, folder, tmp_path):
    other = write(tmp_path / "handbook 2%", {"leave.md": "Ten days."})
    repository.save([Document("Saved.", metadata={"source": "leave.md"})])
    repository.ingest(other, metadata={"team": "b"})
    repository.ingest(folder, metadata={"team": "a"})
    assert repository.ingest(folder / "sub", metadata={"team": "a"}).unchanged == ["dogs.txt"]
    (folder / "leave.md").unlink()
    assert repository.ingest(folder, metadata={"team": "c"}).removed == ["leave.md"]
    assert sorted(text for _, text in held(repository)) == ["Dogs are welcome.", "Saved.", "Ten days."]
    assert (held(repository, team="a"), held(repository, team="b")) == ([], [("leave.md", "Ten days.")])


def test_a_piece_that_was_deleted_or_saved_over_comes_back(repository, folder):
    repository.ingest(folder)
    before = repository.documents()
    repository.delete(before[0].id)
    repository.save([Document("Edited.", before[1].id)])
    assert held(repository) == [(None, "Edited.")]
    repository.ingest(folder)
    assert repository.documents() == before


@in_memory
def test_a_named_folder_can_move(repository, folder, tmp_path):
    repository.ingest(folder, name="handbook")
    assert len(repository.ingest(folder.rename(tmp_path / "moved"), name="handbook").unchanged) == 2


@in_memory
def test_a_missing_folder_is_an_error_and_deletes_nothing(repository, folder, tmp_path):
    repository.ingest(folder)
    folder.rename(tmp_path / "moved")
    with pytest.raises(DefinitionError, match="no folder or file at .*handbook"):
        repository.ingest(folder)
    assert len(held(repository)) == 2


@in_memory
def test_what_cannot_be_read_is_reported_and_keeps_its_old_text(repository, folder, monkeypatch):
    repository.ingest(folder)
    write(folder, {"leave.md": b"\xff\xc0" + bytes(range(9)) * 9, "z.txt": "Fine.", "photo.png": "?"})
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("sub"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:  # Permissions do not bind root.
        patch.setattr(os, "scandir", refusing)
        report = repository.ingest(folder)
    assert str(report).splitlines()[1:] == [
        "failed: sub: Permission denied",
        "failed: leave.md: line 1 is not utf-8. Pass encoding=, or save the file as UTF-8",
        "skipped: photo.png: it is a picture, and no ocr= was given",
    ]
    assert [text for _, text in held(repository)] == ["Leave\nThirty days.", "Dogs are welcome.", "Fine."]


@in_memory
def test_hidden_files_and_links_out_of_the_folder_are_left_out(repository, tmp_path):
    names = ".env.txt", ".git/a.txt", "~$open.docx", "../outside.txt", "seen \udcff.txt"
    folder = write(tmp_path / ".parent/docs", dict.fromkeys(names, "Text."))
    (folder / "link.txt").symlink_to(folder.parent / "outside.txt")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")
    report = repository.ingest(folder)
    assert (report.added, [*report.skipped], [*report.failed]) == ([names[-1]], ["link.txt", "loop"], ["pipe.txt"])
    assert repository.ingest(folder).unchanged == [names[-1]]


@in_memory
def test_a_file_that_the_model_refuses_fails_alone_and_an_outage_stops_all(repository, embedder, folder):
    embed, error = embedder.embed, ProviderError("Down.")

    async def refusing(texts, query):
        if "Dogs are welcome." in texts:
            raise error
        return await embed(texts, query)

    embedder.embed = refusing
    with pytest.raises(ProviderError, match="Down"):
        repository.ingest(folder)
    error = ContextLengthError("Too long.")
    report = repository.ingest(folder)
    assert (report.added, [*report.failed]) == (["leave.md"], ["sub/dogs.txt"])


@in_memory
def test_progress_is_shown(repository, folder, capsys):
    repository.ingest(folder, progress=True)
    assert "2/2" in capsys.readouterr().err


def edition(folder, word, files=4, paragraphs=6):
    for path in folder.glob("*.txt"):
        path.unlink()
    lines = [f"The {word} edition, part {number} of many." for number in range(paragraphs + len(word))]
    return write(folder, {f"{number + len(word)}.txt": "\n\n".join(lines) for number in range(files)})


def assert_whole(repository, paragraphs=6):
    """Each file that is found is all of one edition."""
    files = {}
    for hit in repository.search("edition", k=100_000):
        files.setdefault(hit.document.metadata["source"], []).append(hit.text.split()[1])
    for words in files.values():
        assert words == words[:1] * (paragraphs + len(words[0]))
    return files


@pytest.mark.parametrize("url", ["memory", "sqlite", "postgres"], indirect=True)
@pytest.mark.slow
def test_searches_during_an_ingest_see_each_file_old_or_new(repository, folder):
    def ingest():
        for word in ("old", "newer") * (50 if FULL else 5):
            repository.ingest(edition(folder / "all", word), chunk_size=50)

    seen, writer = set(), threading.Thread(target=ingest)
    writer.start()
    while writer.is_alive():
        seen.update(words[0] for words in assert_whole(repository).values())
    assert seen == {"old", "newer"}


@pytest.mark.parametrize("url", ["qdrant"], indirect=True)
@pytest.mark.slow
def test_qdrant_may_stop_before_any_request(open_repository, embedder, folder, monkeypatch):
    """It has no transactions, so each state between two requests is one that searches and crashes can meet."""
    from qdrant_client import QdrantClient

    monkeypatch.setattr("aiservice.rag.qdrant._AT_ONCE", 7)
    left = [-1]

    def stopping(method):
        def call(*arguments):
            left[0] -= 1
            if not left[0]:
                raise OSError("Stopped.")
            return method(*arguments)

        return call

    for name in ("upsert", "delete"):
        monkeypatch.setattr(QdrantClient, name, stopping(getattr(QdrantClient, name)))
    repository, folder = open_repository(None), folder / "all"
    repository.ingest(edition(folder, "old", 3, 1), chunk_size=50)
    expected, requests = repository.documents(), 0
    while left[0] <= 0:
        left[0] = requests = requests + 1
        try:
            repository.ingest(edition(folder, "newer", 3, 1), chunk_size=50)
        except StoreError:
            assert "5.txt" in assert_whole(repository, 1)
        else:
            break
        repository.ingest(edition(folder, "old", 3, 1), chunk_size=50)
        assert repository.documents() == expected
        assert repository._database.now(lambda index: index._client.count(index._documents).count) == len(expected)
    assert requests > 10


INGEST = """
import sys
from aiservice.rag import Repository, ingestion
from tests.rag.helpers import Trigrams
ingestion.BATCH = 20
repository = Repository(sys.argv[1], Trigrams(width=8).model, name=sys.argv[2])
repository.search("warm")
print(flush=True)
repository.ingest(sys.argv[3], chunk_size=50)
print(flush=True)
"""


@pytest.mark.parametrize("url", ["sqlite", "postgres", "qdrant"], indirect=True)
@pytest.mark.timeout(1800)
@pytest.mark.slow
def test_an_ingest_that_is_killed_and_run_again_ends_as_one_that_was_not(url, folder):
    folder, model, chance, files = folder / "all", Trigrams(width=8).model, random.Random(1), 40 if url[0] != "q" else 8

    def run(name, seconds=None):
        command = [sys.executable, "-c", INGEST, url, name, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            start = time.monotonic()
            time.sleep(seconds) if seconds is not None else child.stdout.readline()
            child.send_signal(signal.SIGKILL)
        return time.monotonic() - start

    def state(repository):
        return repository.documents(), {hit.document for hit in repository.search("part", 10_000)}

    name, halfway = f"t{uuid4().hex}", 0
    edition(folder, "old", files)
    whole = run(f"{name}_timed")
    for word in ("old", "newer") * (10 if FULL else 1):
        edition(folder, word, files)
        run(name, chance.uniform(0.1, 1) * whole)
        with Repository(url, model, name=name) as repository, Repository(None, model) as unbroken:
            assert_whole(repository)
            report, _ = (each.ingest(folder, chunk_size=50) for each in (repository, unbroken))
            assert state(repository) == state(unbroken)
            halfway += bool(report.unchanged and report.pieces)
    print(f"{halfway} kills came between the first write and the last.")
    assert halfway or not FULL


@in_memory
def test_a_folder_that_can_be_listed_but_not_entered_is_reported(repository, folder, monkeypatch):
    repository.ingest(folder)
    write(folder, {"new.txt": "New."})

    def refusing(real):
        def status(path, **keywords):
            if str(path).endswith("dogs.txt"):
                raise PermissionError(13, "Permission denied", path)
            return real(path, **keywords)

        return status

    with monkeypatch.context() as patch:  # Permissions do not bind root.
        for name in ("stat", "lstat"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        report = repository.ingest(folder, metadata=None)
    assert (report.added, list(report.failed), report.removed) == (["new.txt"], ["sub/dogs.txt"], [])


@in_memory
def test_a_folder_that_became_a_file_is_removed(repository, folder):
    repository.ingest(write(folder, {"notes.md/old.txt": "Old."}))
    (folder / "notes.md").rename(folder.parent / "away")
    assert repository.ingest(write(folder, {"notes.md": "New."})).removed == ["notes.md/old.txt"]
