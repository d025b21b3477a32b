"""Works with the daemon's tools."""

import asyncio

from work import work

from mcpbridge import AsyncBridge


async def main() -> None:
    async with AsyncBridge() as bridge:
        await work(await bridge.runnable_tools())


asyncio.run(main())
