"""A server for the tests of the packages. It notes its calls in the file that $JOURNAL names."""

import os
from typing import Annotated

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

server = MCPServer("helper", instructions="Count with care.")
reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def record(line: str) -> None:
    with open(os.environ["JOURNAL"], "a", encoding="utf-8") as journal:
        journal.write(line + "\n")


@server.tool(annotations=reads)
def following(n: Annotated[int, Field(le=2**63 - 1)]) -> int:
    """Returns the next integer."""
    return n + 1


@server.tool()
async def note(text: str, delay: float = 0) -> str:
    """Notes a text."""
    await anyio.sleep(delay)
    record(text)
    return "noted"


@server.tool(annotations=reads)
def refuse() -> str:
    """Always fails."""
    raise ToolError("no stock")


@server.tool(annotations=reads)
async def hold() -> None:
    """Waits to be cancelled."""
    record("holding")
    try:
        await anyio.sleep_forever()
    finally:
        record("cancelled")


@server.tool()
def crash() -> None:
    """Ends the server."""
    os._exit(1)


server.run()
