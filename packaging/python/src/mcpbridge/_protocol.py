"""The socket's messages, for both kinds of client."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any, cast

from ._daemon import warn
from ._errors import BridgeError, NotRunError, OutcomeUnknownError, RunError, ToolError, UsageError
from ._types import Answer, Json, OnEvent, RunResult, ToolResult

PARSE_ERROR = -32700
INTERNAL_ERROR = -32603
INVALID_PARAMS = -32602
WRONG_SOCKET = -32001

CLOSED = "this bridge is closed; open a new one"
GONE = "not run: cannot reach the daemon; see `mcpbridge logs`"
LOST = "the connection ended before the daemon answered, so the outcome of any call is unknown; check before repeating it"


class UndeliveredError(NotRunError):
    """The daemon has not taken the request, so it can be sent again on a new connection."""


@contextlib.contextmanager
def connecting() -> Iterator[None]:
    """A connection that is lost while it is being opened has carried no call."""
    try:
        yield
    except (OSError, OutcomeUnknownError) as error:
        raise UndeliveredError(GONE) from error


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "to_dict") and hasattr(value, "model_dump"):  # one of the SDK's objects
        return value.to_dict(mode="json", warnings=False)
    raise TypeError(f"a {type(value).__name__} is not JSON")


_encoder = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":"))


def encode(**message: Any) -> bytes:
    try:
        return _encoder.encode(message).encode() + b"\n"
    except (TypeError, ValueError) as error:
        raise UsageError(f"not run: {error}; use strings, finite numbers, lists and dicts") from error


def encode_request(request: int, method: str, params: Json, limit: float) -> bytes:
    line = encode(id=request, method=method, params=params)
    if len(line) > limit:
        raise UsageError(f"not run: the request is longer than the limit of {limit} bytes (limits.messageBytes)")
    return line


def encode_answer(question: Json, answer: Answer, on_event: OnEvent | None) -> bytes:
    """Only True is a yes, and not whatever else is truthy."""
    if answer is None or isinstance(answer, bool):
        answer = "once" if answer else "no"
    result: Json = dict(answer) if isinstance(answer, dict) else {"choice": answer}
    if result.get("choice") not in question["params"]["choices"]:
        raise TypeError(f"approve returned {answer!r}; return True, False or one of {question['params']['choices']}")
    show({"type": "answer", **result}, on_event)
    return encode(id=question["id"], result=result)


def show(event: Json, on_event: OnEvent | None) -> None:
    if event["type"] == "notice":
        warn(event["text"])
    if on_event:
        on_event(event)


def result_of(response: Json) -> Json:
    if "error" in response:
        raise _error_of(response["error"])
    return cast(Json, response["result"])


def _error_of(error: Json) -> BridgeError:
    message, code, data = error["message"], error["code"], error.get("data") or {}
    if "stop_reason" in data:
        return RunError(message, cast(RunResult, data))
    if data.get("outcome") == "unknown" or code == INTERNAL_ERROR:
        return OutcomeUnknownError(message)
    if data.get("outcome") == "error":
        return ToolError(message)
    if code in (PARSE_ERROR, INVALID_PARAMS):
        return UsageError(message)
    return UndeliveredError(message) if code == WRONG_SOCKET else NotRunError(message)


def text_of(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def checked_call(result: Json) -> ToolResult:
    if result.get("isError"):
        raise ToolError(text_of(result.get("content", [])), cast(ToolResult, result))
    return cast(ToolResult, result)


def checked_run(result: Json) -> RunResult:
    if result.get("reason"):
        raise RunError(result["reason"], cast(RunResult, result))
    return cast(RunResult, result)
