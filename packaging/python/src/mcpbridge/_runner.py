"""Tools for the SDK's tool runner. Only this module imports the SDK."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar, cast

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool, BetaFunctionToolResultType, ToolError
from anthropic.types import ToolParam
from anthropic.types.beta import BetaToolParam

from ._types import Json, OnEvent

Results = TypeVar("Results", Json, Awaitable[Json])


class Stop:
    """A runner cannot be ended from inside a tool. So after the answer "stop", its tools refuse every call."""

    said = False

    def hear(self, event: Json) -> None:
        self.said = self.said or event.get("choice") == "stop"


class _Tool(Generic[Results]):
    def __init__(self, definition: ToolParam, stop: Stop, execute: Callable[[Json, OnEvent], Results]) -> None:
        self._definition = definition
        self._stop = stop
        self._execute: Callable[[Json, OnEvent], Results] = execute

    def to_dict(self) -> BetaToolParam:
        return self._definition

    def _run(self, input: object) -> Results:
        if self._stop.said:
            raise ToolError("not run: the user declined a call and stopped the work")
        use = {"type": "tool_use", "id": "toolu_runner", "name": self._definition["name"], "input": input}
        return self._execute(use, self._stop.hear)


def _content_of(message: Json) -> BetaFunctionToolResultType:
    result = message["content"][0]
    if result.get("is_error"):
        raise ToolError(result["content"])
    return cast(BetaFunctionToolResultType, result["content"])


class RunnableTool(_Tool[Json], BetaBuiltinFunctionTool):
    def call(self, input: object) -> BetaFunctionToolResultType:
        return _content_of(self._run(input))


class AsyncRunnableTool(_Tool[Awaitable[Json]], BetaAsyncBuiltinFunctionTool):
    async def call(self, input: object) -> BetaFunctionToolResultType:
        return _content_of(await self._run(input))
