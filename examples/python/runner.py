"""The SDK's tool runner, with the tools of your MCP servers. Usage: runner.py PROMPT"""

import asyncio
import sys

from anthropic import AsyncAnthropic

from mcpbridge import AsyncBridge


async def main(prompt: str) -> None:
    async with AsyncBridge(allow=["files__write_file"]) as bridge, AsyncAnthropic() as client:
        reply = await client.beta.messages.tool_runner(
            model="claude-sonnet-5-6",
            max_tokens=1024,
            tools=await bridge.runnable_tools(),
            messages=[{"role": "user", "content": prompt}],
        ).until_done()
    print("".join(block.text for block in reply.content if block.type == "text"))


asyncio.run(main(sys.argv[1]))
