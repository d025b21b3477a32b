"""The work of every contender. Its arguments are "turn", or "calls", their number and a tool's name."""

import json
import sys
import time
from collections.abc import Sequence
from typing import Any

from anthropic import AsyncAnthropic
from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaAsyncFunctionTool

Tool = BetaAsyncFunctionTool[Any] | BetaAsyncBuiltinFunctionTool


async def turn(tools: Sequence[Tool]) -> dict[str, object]:
    async with AsyncAnthropic() as client:
        runner = client.beta.messages.tool_runner(
            model="claude-sonnet-5-6", max_tokens=1024, tools=tools, messages=[{"role": "user", "content": "go"}]
        )
        answer = await runner.until_done()
        return {"answeredAt": time.time(), "answer": answer.to_dict(), "tools": [tool.name for tool in tools]}


async def calls(count: int, tool: Tool) -> dict[str, object]:
    await tool.call({})  # the server has started before the clock does
    began = time.perf_counter()
    results = [await tool.call({}) for _ in range(count)]
    return {"seconds": time.perf_counter() - began, "results": results}


async def work(tools: Sequence[Tool]) -> None:
    if sys.argv[1] == "turn":
        report = await turn(tools)
    else:
        report = await calls(int(sys.argv[2]), next(tool for tool in tools if tool.name == sys.argv[3]))
    print(json.dumps(report))
