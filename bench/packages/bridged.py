"""Works with the daemon's tools."""

import asyncio

from mcpbridge import AsyncBridge
from work import work


async def main() -> None:
    async with AsyncBridge() as bridge:
        await work(await bridge.runnable_tools())


asyncio.run(main())
