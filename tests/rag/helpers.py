from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from zlib import crc32

from aiservice import EmbeddingModel, Embeddings
from tests.needs import need

SAVED = Path(__file__).parent / "saved"


def need_extra():
    need(all(map(find_spec, ("Stemmer", "semantic_text_splitter", "onnxruntime"))), "needs the `rag` extra")


class Trigrams:
    """A made-up embedder: texts are near if they share runs of three characters, which keywords do not see."""

    def __init__(self, name="test:trigrams", width=256, window=None):
        self.name, self.width, self.seen = name, width, []
        self.model = EmbeddingModel(self, window=window)

    async def embed(self, texts, query):
        self.seen += [] if query else texts
        vectors = Embeddings([0.0] * self.width for _ in texts)
        for vector, text in zip(vectors, texts, strict=True):
            for start in range(len(text)):
                vector[crc32(text[start : start + 3].lower().encode()) % self.width] += 1
        return vectors


def need_writers():
    need(find_spec("pypdf") and find_spec("pptx"), "needs the `dev` extra, to write PDFs and slides")


def saved(document):
    document.save(file := BytesIO())
    return file.getvalue()


def ids(hits):
    return [hit.document.id for hit in hits]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
