"""The tools of your MCP servers, for a program that calls Claude.

    with Bridge(allow=["files__write_file"]) as bridge:
        reply = client.messages.create(model=model, max_tokens=1024, tools=bridge.tools(), messages=messages)
        messages += [{"role": "assistant", "content": reply.content}, bridge.execute(reply)]
"""

from ._async import AsyncBridge
from ._errors import BridgeError, BridgeWarning, NotRunError, OutcomeUnknownError, RunError, ToolError, UsageError
from ._sync import Bridge
from ._types import Answer, Approval, Options, RunResult, ToolResult

__all__ = [
    "Answer",
    "Approval",
    "AsyncBridge",
    "Bridge",
    "BridgeError",
    "BridgeWarning",
    "NotRunError",
    "Options",
    "OutcomeUnknownError",
    "RunError",
    "RunResult",
    "ToolError",
    "ToolResult",
    "UsageError",
]
