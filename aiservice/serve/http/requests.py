"""Reading what a request has sent."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import LimitError
from aiservice.core.jsontext import INEXACT, JsonObject, check_depth, decode_strictly, decode_with_digits
from aiservice.schema.shapes import explain
from aiservice.serve.callers import Refused

Body = TypeVar("Body", bound=BaseModel)


async def json_of(request: Request) -> JsonObject:
    # No form of another site can send this type, in a browser that is too old to name the origin.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refused(415, "Content-Type: it must be application/json.")
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if max(len(body), int(request.headers.get("content-length", 0))) > ceilings.payload_bytes:
            raise Refused(413, f"The body is larger than {ceilings.payload_bytes} bytes.", LimitError)
    try:
        check_depth(text := body.decode("utf-8-sig"))
        data = decode_strictly(text or "{}")
        data = decode_with_digits(text) if INEXACT.search(text) else data
    except LimitError:
        raise Refused(400, f"The body is nested more than {ceilings.json_depth} deep.", LimitError) from None
    except ValueError as error:
        raise Refused(400, f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(data, dict):
        raise Refused(422, "The body must be a JSON object.")
    return data


async def body_of(request: Request, kind: type[Body]) -> Body:
    """A GET has the same fields in its query."""
    try:
        sent = await json_of(request) if request.method == "POST" else {**request.query_params}
        return kind.model_validate(sent)
    except ValidationError as error:
        raise Refused(422, f"The body is invalid:\n{explain(error)}") from None
