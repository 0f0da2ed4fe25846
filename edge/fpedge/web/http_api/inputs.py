"""Read a request's query and body into the types that its route declares."""

import re
from typing import Any, get_origin
from urllib.parse import unquote

import msgspec
from cheroot.errors import MaxSizeExceeded
from flask import request
from werkzeug.exceptions import ClientDisconnected

from fpedge.web.http_api.problems import Problem
from fpedge.web.http_api.routes import Input

BLOCK = 1 << 16


def read_body(limit: int) -> bytes:
    """All of it, or nothing: a roster that was cut short would suspend the rest."""
    too_large = Problem(413, f"this body may have up to {limit:,} bytes.", "Content-Length")
    if (request.content_length or 0) > limit:
        raise too_large
    blocks, size = [], 0
    try:
        while size <= limit and (block := request.stream.read(BLOCK)):
            blocks.append(block)
            size += len(block)
    except MaxSizeExceeded:
        raise too_large from None
    except ClientDisconnected, OSError, ValueError:
        raise Problem(400, "the body did not arrive whole. Send it again.") from None
    if size > limit:
        raise too_large
    return b"".join(blocks)


def parse_body(data: bytes, of_type: type[Input]) -> Input:
    """An empty body is an empty object."""
    try:
        return msgspec.json.decode(data or b"{}", type=of_type)
    except msgspec.ValidationError as error:
        raise _mistake(error, of_type) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Problem(400, f"the body is not JSON in UTF-8: {error}.") from None


def parse_part(name: str, quoted: str, of_type: Any) -> Any:
    """A part of a path."""
    try:
        return msgspec.convert(unquote(quoted), of_type)
    except msgspec.ValidationError as error:
        raise Problem(400, f"{name} is not valid. {str(error)[:200]}.", name) from None


def parse_query(of_type: type[Input]) -> Input:
    fields = msgspec.structs.fields(of_type)
    repeatable = {field.encode_name for field in fields if get_origin(field.type) is tuple}
    given: dict[str, Any] = {}
    for name, values in request.args.lists():
        if name not in repeatable and len(values) > 1:
            raise Problem(400, f"{name} is given twice. Give it once.", name)
        given[name] = values if name in repeatable else values[0]
    try:
        return msgspec.convert(given, of_type, strict=False)
    except msgspec.ValidationError as error:
        raise _mistake(error, of_type) from None


def _mistake(error: msgspec.ValidationError, of_type: type[Input]) -> Problem:
    """msgspec names the field only in its message."""
    message = str(error)
    if unknown := re.fullmatch("Object contains unknown field `(.*)`", message, re.DOTALL):
        known = ", ".join(field.encode_name for field in msgspec.structs.fields(of_type))
        name = unknown[1][:100]
        return Problem(400, f"{name} is not known here. This takes {known or 'nothing'}.", name)
    if missing := re.fullmatch("Object missing required field `(.*)`", message):
        return Problem(400, f"{missing[1]} is missing. Give it.", missing[1])
    if place := re.fullmatch(r"(.*) - at (?:`key` in )?`\$\.(\w+).*`", message, re.DOTALL):
        return Problem(400, f"{place[2]} is not valid. {place[1][:200]}.", place[2])
    return Problem(400, f"the body must be a JSON object. {message[:200]}.")
