"""The bodies of HTTP requests and replies, whichever server carries them."""

from collections.abc import Iterator

import msgspec

from betterdb.core import limits
from betterdb.core.decoding import is_too_deep
from betterdb.core.errors import AccessError, BetterDBError, InputError, NotFoundError, OutageError, RateLimitError
from betterdb.core.operations.base import Progress, ToolAnswer
from betterdb.host.events import log_fault
from betterdb.host.logs import describe_error
from betterdb.service.context import Context
from betterdb.service.problems import explain

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
_STATUSES = {InputError: 400, AccessError: 401, NotFoundError: 404, RateLimitError: 429, OutageError: 503}


def too_large() -> InputError:
    return InputError(f"The request is over {limits.REQUEST_BYTES // 2**20} MB. Send less at a time.")


def decode_fields(body: bytes) -> object:
    try:
        if not is_too_deep(fields := msgspec.json.decode(body or b"{}")):
            return fields
    except ValueError as error:
        raise InputError(f"The request is not valid: {error}.") from None
    except RecursionError:
        pass
    raise InputError(f"The request is nested over {limits.JSON_DEPTH} deep. Send plain arguments.")


def result_body(result: object, fields: object) -> bytes:
    if isinstance(result, ToolAnswer) and not (isinstance(fields, dict) and fields.get("with_data")):
        result = result.text
    return msgspec.json.encode({"result": result})


def status_of(error: Exception) -> int:
    return next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)


def step_lines(context: Context, steps: Iterator[object]) -> Iterator[bytes]:
    """Yield a long operation's answer: one JSON line for each step."""
    try:
        for step in steps:
            context.note_use()
            yield msgspec.json.encode({"progress" if isinstance(step, Progress) else "result": step}) + b"\n"
    except Exception as error:
        yield failure_body(context, error) + b"\n"


def failure_body(context: Context, error: Exception) -> bytes:
    if not isinstance(error, BetterDBError):
        log_fault("request_failed", error=describe_error(error))
    error = explain(context, error)
    return msgspec.json.encode({"error": str(error), "kind": type(error).__name__})
