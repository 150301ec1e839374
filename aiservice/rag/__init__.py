"""From a folder of documents to cited answers."""

from aiservice.core.documents import Document, Hit
from aiservice.rag.filters import Compares, Condition, Group, Has
from aiservice.rag.index import StoredDocument, VectorIndex
from aiservice.rag.ingestion import IngestReport
from aiservice.rag.loaders import load
from aiservice.rag.recall import Recall
from aiservice.rag.repository import Repository
from aiservice.rag.retrievers import SearchTool, fuse
from aiservice.rag.splitting import split

__all__ = [
    "Compares",
    "Condition",
    "Document",
    "Group",
    "Has",
    "Hit",
    "IngestReport",
    "Recall",
    "Repository",
    "SearchTool",
    "StoredDocument",
    "VectorIndex",
    "fuse",
    "load",
    "split",
]
