"""The page's files. They hold nothing of the app, so they need no credentials."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "txt": "text/plain"}
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src data:; media-src data:; frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


def page_routes() -> list[Route]:
    folder = files(__package__) / "page"
    return [Route("/", partial(_send, folder / "index.html")), *_routes_in(folder, "/playground")]


def _routes_in(folder: Traversable, path: str) -> Iterator[Route]:
    for file in folder.iterdir():
        if file.is_dir():
            yield from _routes_in(file, f"{path}/{file.name}")
        elif file.name.endswith((".css", ".js", ".txt")):
            yield Route(f"{path}/{file.name}", partial(_send, file))


async def _send(file: Traversable, request: Request) -> Response:
    return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[file.name.rpartition(".")[2]])
