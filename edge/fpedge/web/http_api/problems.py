"""Failures, as the API reports them: a status, and JSON that names the field and the cause."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flask import Response
from msgspec import UNSET, Struct, UnsetType, json
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from fpedge.admin.people_import import Unconfirmed
from fpedge.errors import (
    BusyError,
    ConflictError,
    EnrolmentError,
    ForbiddenError,
    FpedgeError,
    InputError,
    NotFoundError,
    RefusedError,
    explain,
)

STATUSES: dict[type[Exception], int] = {  # the first that fits
    NotFoundError: 404,
    ConflictError: 409,
    InputError: 400,
    ForbiddenError: 403,
    RefusedError: 409,
    EnrolmentError: 409,
    BusyError: 503,
    Exception: 500,
}


class Failure(Struct, frozen=True):
    """Why a request failed. `field` names the field, parameter or header at fault, if one is."""

    error: str
    field: str | None
    questions: list[str] | UnsetType = UNSET  # about a roster that may be a mistake


class Problem(FpedgeError):
    """A refusal that knows its status."""

    def __init__(
        self, status: int, message: str, field: str | None = None, retry_after: int = 0
    ) -> None:
        super().__init__(message)
        self.status, self.field, self.retry_after = status, field, retry_after


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Input that the block refuses is that field's, unless the refusal names another."""
    try:
        yield
    except InputError as error:
        error.field = error.field or field
        raise


def read_field[T, U](field: str, read: Callable[[T], U], value: T) -> U:
    with blaming(field):
        return read(value)


def failure_response(error: Exception) -> Response:
    headers = {}
    match error:
        case Problem():
            status, failure = error.status, Failure(str(error), error.field)
            if error.retry_after:
                headers["Retry-After"] = str(error.retry_after)
        case Unconfirmed():
            message = "this roster may be a mistake, so nothing was changed. If it is not, add yes."
            status, failure = 409, Failure(message, "yes", error.questions)
        case MethodNotAllowed():
            headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
            status, failure = 405, Failure(f"that path takes only {headers['Allow']}.", None)
        case HTTPException(code=404):
            status, failure = 404, Failure("there is no such path. openapi.json lists them.", None)
        case HTTPException():
            status, failure = error.code or 500, Failure(str(error.description), None)
        case _:
            status = next(code for kind, code in STATUSES.items() if isinstance(error, kind))
            field = error.field if isinstance(error, InputError) else None
            failure = Failure(explain(error), field)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif status == 503:
        headers["Retry-After"] = "1"
    return Response(json.encode(failure), status, headers, mimetype="application/json")
