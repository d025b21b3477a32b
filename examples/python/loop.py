"""Your own loop, with the tools of your MCP servers. Usage: loop.py PROMPT"""

import sys

from anthropic import Anthropic
from anthropic.types import MessageParam

from mcpbridge import Bridge

client = Anthropic()
model = "claude-sonnet-5-6"
messages: list[MessageParam] = [{"role": "user", "content": sys.argv[1]}]

with Bridge(allow=["files__write_file"]) as bridge:
    while True:
        reply = client.messages.create(model=model, max_tokens=1024, tools=bridge.tools(), messages=messages)
        if reply.stop_reason != "tool_use":
            break
        messages += [{"role": "assistant", "content": reply.content}, bridge.execute(reply)]

print("".join(block.text for block in reply.content if block.type == "text"))
