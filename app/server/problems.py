"""Every error in one shape, OpenAI's, so that its clients can read it too."""

import logging
from http import HTTPStatus
from typing import Literal

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.errors import UsageError, explain
from data.errors import ShopError
from graph.errors import ClusterError, NotFoundError, StalePauseError, StorageError, ThreadBusyError
from models.errors import ModelError
from tools.export import DataChangedError

# The first that matches counts.
STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ThreadBusyError: 409,
    StalePauseError: 409,
    DataChangedError: 409,
    ClusterError: 503,
    StorageError: 500,
    ShopError: 422,
    UsageError: 422,
    ModelError: 502,
}
EXPECTED = (HTTPException, RequestValidationError, *STATUSES)

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}
_log = logging.getLogger(__name__)


class RefusedError(HTTPException):
    """The request is not served, for a reason that has its own status."""


class Problem(BaseModel):
    message: str
    type: str  # the status in words: "too_many_requests"
    status: int
    param: str | None = None  # the part of the request that was not valid


class Failed(BaseModel):
    """The body of an error, and the last event of a stream that fails."""

    type: Literal["error"] = "error"
    error: Problem


def failure_of(error: Exception) -> Failed:
    status, message = _described(error)
    param = message.partition(":")[0] if isinstance(error, RequestValidationError) else None
    kind = HTTPStatus(status).name.lower()
    return Failed(error=Problem(message=message, type=kind, status=status, param=param))


def response_for(error: Exception) -> JSONResponse:
    failure = failure_of(error)
    status = failure.error.status
    return JSONResponse(failure.model_dump(), status, _HEADERS.get(status) or getattr(error, "headers", None))


async def handle(_: Request, error: Exception) -> JSONResponse:
    return response_for(error)


def _described(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or isinstance(problem.get("input"), bytes):
            return 422, "The body must be JSON, sent with Content-Type: application/json."
        place = ".".join(map(str, problem["loc"][1:] or problem["loc"]))
        return 422, f"{place}: {problem['msg'].removeprefix('Value error, ')}."
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return status, str(error)
    _log.error(explain(error))
    return 500, "Storedesk met an unexpected error. The server's log has the cause."
