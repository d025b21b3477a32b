"""Starts the servers in $SERVERS all at once, and works with their tools through the SDK's MCP helper."""

import asyncio
import json
import os

from anthropic.lib.tools.mcp import async_mcp_tool
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from work import Tool, work


async def hold(server: StdioServerParameters, listed: asyncio.Queue[list[Tool]], done: asyncio.Event) -> None:
    """A session must be closed by the task that opened it."""
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        await session.initialize()
        listed.put_nowait([async_mcp_tool(tool, session) for tool in (await session.list_tools()).tools])
        await done.wait()


async def main() -> None:
    servers = [StdioServerParameters(**entry) for entry in json.loads(os.environ["SERVERS"]).values()]
    listed: asyncio.Queue[list[Tool]] = asyncio.Queue()
    done = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        for server in servers:
            group.create_task(hold(server, listed, done))
        await work([tool for _ in servers for tool in await listed.get()])
        done.set()


asyncio.run(main())
