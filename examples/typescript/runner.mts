// The SDK's tool runner, with the tools of your MCP servers. Usage: node runner.mts PROMPT
import Anthropic from "@anthropic-ai/sdk";
import { Bridge } from "mcpbridge";

const bridge = await Bridge.open({ allow: ["files__write_file"] });
const reply = await new Anthropic().beta.messages.toolRunner({
  model: "claude-sonnet-5-6",
  max_tokens: 1024,
  tools: await bridge.runnableTools(),
  messages: [{ role: "user", content: process.argv[2] }],
});
for (const block of reply.content) if (block.type === "text") console.log(block.text);
await bridge.close();
