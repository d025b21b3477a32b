"""The shapes of what the daemon takes and gives."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
OnEvent = Callable[[Json], object]
Choice = Literal["once", "conversation", "always", "no", "stop"]


class Options(TypedDict, total=False):
    """What a bridge may be opened with, beside `approve`."""

    config: str | PathLike[str]
    cwd: str | PathLike[str]
    profile: str
    servers: Sequence[str]
    allow: Sequence[str]
    deny: Sequence[str]
    timeout: str
    wait: bool


class Approval(TypedDict):
    """A call that needs a yes."""

    tool: str
    server: str
    name: str
    arguments: Json
    readOnly: bool
    choices: list[Choice]


class Refusal(TypedDict):
    choice: Literal["no", "stop"]
    reason: str


Answer = bool | Choice | Refusal


class _Content(TypedDict):
    content: list[Json]


class ToolResult(_Content, total=False):
    """A server's own result."""

    structuredContent: Any
    isError: bool


class RunResult(TypedDict):
    text: str
    stop_reason: str
    messages: list[Json]
    usage: Json
    model: str
    turns: int
