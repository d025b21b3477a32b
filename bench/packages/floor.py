"""Works with one tool of its own, and no server."""

import asyncio

from anthropic import beta_async_tool
from work import work


@beta_async_tool
async def read_graph() -> str:
    return "pong"


asyncio.run(work([read_graph]))
