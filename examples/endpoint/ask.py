"""Gives Claude one local server's tools. Usage: ask.py URL TOKEN SERVER PROMPT"""

import json
import sys
import urllib.request
from typing import Any

url, token, server, prompt = sys.argv[1:]
body: dict[str, Any] = {
    "model": "claude-sonnet-5-6",
    "max_tokens": 16000,
    "tools": [{"type": "mcp_toolset", "mcp_server_name": server}],
    "messages": [{"role": "user", "content": prompt}],
}
headers: dict[str, str] = {"x-api-key": token, "anthropic-version": "2023-06-01", "content-type": "application/json"}
message: Any = json.load(urllib.request.urlopen(urllib.request.Request(url + "/v1/messages", json.dumps(body).encode(), headers)))
for block in message["content"]:
    if block["type"] in ("mcp_tool_use", "text"):
        print(block.get("text") or "called " + block["name"])
