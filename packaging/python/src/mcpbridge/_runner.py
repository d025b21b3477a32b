"""Tools for the SDK's tool runner. Only this module imports the SDK."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool, BetaFunctionToolResultType, ToolError
from anthropic.types import MessageParam, ToolParam
from anthropic.types.beta import BetaToolParam

from ._types import Json


class _Defined:
    def __init__(self, definition: ToolParam) -> None:
        self._definition = definition

    def to_dict(self) -> BetaToolParam:
        return self._definition

    def _use(self, input: object) -> Json:
        return {"type": "tool_use", "id": "toolu_runner", "name": self._definition["name"], "input": input}


def _content_of(message: Any) -> BetaFunctionToolResultType:
    result = message["content"][0]
    if result.get("is_error"):
        raise ToolError(result["content"])
    return cast(BetaFunctionToolResultType, result["content"])


class RunnableTool(_Defined, BetaBuiltinFunctionTool):
    def __init__(self, definition: ToolParam, execute: Callable[[Json], MessageParam]) -> None:
        super().__init__(definition)
        self._execute = execute

    def call(self, input: object) -> BetaFunctionToolResultType:
        return _content_of(self._execute(self._use(input)))


class AsyncRunnableTool(_Defined, BetaAsyncBuiltinFunctionTool):
    def __init__(self, definition: ToolParam, execute: Callable[[Json], Awaitable[MessageParam]]) -> None:
        super().__init__(definition)
        self._execute = execute

    async def call(self, input: object) -> BetaFunctionToolResultType:
        return _content_of(await self._execute(self._use(input)))
