"""A server on FastMCP."""

import sys

from fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations

from tools import hold, record, repeat


def refuse(text: str) -> str:
    """Always fails."""
    record("refuse", text)
    raise ValueError(f"no stock of {text}")


async def wait(text: str, ctx: Context) -> None:
    """Waits to be cancelled."""
    await hold(text, ctx.report_progress)


def main(mode: str, port: str = "0") -> None:
    server = FastMCP("fastmcp")
    server.tool(repeat, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    server.tool(refuse)
    server.tool(wait)
    # The banner would ask PyPI for a newer version.
    if mode == "stdio":
        server.run(show_banner=False)
    elif mode == "sse":
        server.run("sse", show_banner=False, port=int(port))
    else:
        server.run("http", show_banner=False, port=int(port), stateless_http=mode == "stateless")


if __name__ == "__main__":
    main(*sys.argv[1:])
