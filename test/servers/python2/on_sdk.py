"""A server on version 2 of the official Python SDK."""

import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tools import hold, record, repeat


def refuse(text: str) -> str:
    """Always fails."""
    record("refuse", text)
    raise ToolError(f"no stock of {text}")


async def wait(text: str, ctx: Context) -> None:
    """Waits to be cancelled."""
    await hold(text, ctx.report_progress)


def main(mode: str, port: str = "0") -> None:
    server = MCPServer("python2")
    server.add_tool(repeat, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    server.add_tool(refuse)
    server.add_tool(wait)
    if mode == "stdio":
        server.run()
    elif mode == "sse":
        server.run("sse", port=int(port))
    else:
        server.run("streamable-http", port=int(port), stateless_http=mode == "stateless")


if __name__ == "__main__":
    main(*sys.argv[1:])
