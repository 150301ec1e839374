import uuid
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from aiservice.rag import Repository
from tests.needs import need
from tests.rag.helpers import SAVED, Trigrams, need_extra, write


@pytest.fixture(params=["memory", "sqlite", "postgres", "qdrant"])
def url(request, tmp_path, database_urls):
    need_extra()
    if request.param == "postgres":
        return database_urls("postgres")
    if request.param == "qdrant":
        need(find_spec("qdrant_client"), "needs the `qdrant` extra")
    return None if request.param == "memory" else f"{request.param}:///{tmp_path}/.kept"


@pytest.fixture
def open_repository(url):
    """Opens the same one each time."""
    name = f"t{uuid.uuid4().hex}"
    with ExitStack() as stack:
        yield lambda embeddings, **more: stack.enter_context(Repository(url, embeddings, **{"name": name} | more))


@pytest.fixture
def embedder():
    return Trigrams()


@pytest.fixture
def repository(open_repository, embedder):
    return open_repository(embedder.model)


@pytest.fixture
def load(tmp_path):
    """Ingests one file, and gives its pieces with their metadata but for the source."""
    need_extra()

    def load(name, content=None, embeddings=None, **keywords):
        repository = Repository(embeddings=embeddings)
        write(tmp_path, {name: (SAVED / name).read_bytes() if content is None else content})
        load.report = repository.ingest(tmp_path / name, **keywords)
        documents = repository.documents()
        assert all(each.metadata.pop("source") == name for each in documents)
        return [(each.text, each.metadata) for each in documents]

    return load
