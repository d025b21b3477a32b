// Your own loop, with the tools of your MCP servers. Usage: node loop.mts PROMPT
import Anthropic from "@anthropic-ai/sdk";
import { Bridge } from "mcpbridge";

const client = new Anthropic();
const model = "claude-sonnet-5-6";
const messages: Anthropic.MessageParam[] = [{ role: "user", content: process.argv[2] }];

const bridge = await Bridge.open({ allow: ["files__write_file"] });
while (true) {
  const reply = await client.messages.create({ model, max_tokens: 1024, tools: await bridge.tools(), messages });
  for (const block of reply.content) if (block.type === "text") console.log(block.text);
  if (reply.stop_reason !== "tool_use") break;
  messages.push({ role: "assistant", content: reply.content }, await bridge.execute(reply));
}
await bridge.close();
