"""A server on the official Python SDK. ../README.md describes its arguments and tools."""

import os
import sys
from typing import Literal

import anyio
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.session import ServerSession
from mcp.types import ToolAnnotations

TRANSPORTS: dict[str, Literal["stdio", "streamable-http", "sse"]] = {
    "stdio": "stdio",
    "sessions": "streamable-http",
    "stateless": "streamable-http",
    "sse": "sse",
}


def record(event: str, text: str) -> None:
    """Adds a line to the journal."""
    with open(os.environ["JOURNAL"], "a", encoding="utf-8") as journal:
        journal.write(f"{event} {text}\n")


def repeat(text: str, times: int) -> str:
    """Repeats a text."""
    record("repeat", text)
    return text * times


def refuse(text: str) -> str:
    """Always fails."""
    record("refuse", text)
    raise ValueError(f"no stock of {text}")


async def wait(text: str, ctx: Context[ServerSession, None]) -> None:
    """Waits to be cancelled."""
    record("wait", text)
    try:
        await ctx.report_progress(1, 2, f"holding {text}")
        await anyio.sleep_forever()
    except anyio.get_cancelled_exc_class():
        record("cancelled", text)
        raise


def main(mode: str, port: str = "0") -> None:
    server = FastMCP("python", port=int(port), stateless_http=mode == "stateless")
    server.add_tool(repeat, annotations=ToolAnnotations(readOnlyHint=True, openWorldHint=False))
    server.add_tool(refuse)
    server.add_tool(wait)
    server.run(TRANSPORTS[mode])


if __name__ == "__main__":
    main(*sys.argv[1:])
