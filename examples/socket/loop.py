"""Your own agent loop, with the bridge's tools. Usage: loop.py SOCKET PROMPT"""
import json, os, socket, sys, urllib.request
from typing import Any

link = socket.socket(socket.AF_UNIX); link.connect(sys.argv[1]); answers = link.makefile(encoding="utf-8")
def bridge(method: str, **params: Any) -> Any:
    link.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
    answer = json.loads(answers.readline())
    return answer["result"] if "result" in answer else sys.exit(answer["error"]["message"])
def claude(**body: Any) -> Any:
    url = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com") + "/v1/messages"
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01", "content-type": "application/json"}
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))

listing = bridge("tools/list")
setup = {"model": "claude-sonnet-5-6", "max_tokens": 16000, "tools": listing["tools"]}
if "instructions" in listing:  # what the servers say about using their tools
    setup["system"] = listing["instructions"]
messages: list[Any] = [{"role": "user", "content": sys.argv[2]}]
while (turn := claude(**setup, messages=messages))["stop_reason"] == "tool_use":
    messages += [{"role": "assistant", "content": turn["content"]}, bridge("tools/execute", content=turn["content"])]
print("".join(block.get("text", "") for block in turn["content"]))
