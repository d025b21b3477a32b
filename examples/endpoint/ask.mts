// Gives Claude one local server's tools. Usage: node ask.mts URL TOKEN SERVER PROMPT
import Anthropic from "@anthropic-ai/sdk";

const [baseURL, apiKey, server, prompt]: string[] = process.argv.slice(2);
const client = new Anthropic({ baseURL, apiKey });
const message: Anthropic.Beta.BetaMessage = await client.beta.messages.create({
  model: "claude-sonnet-5-6",
  max_tokens: 16000,
  tools: [{ type: "mcp_toolset", mcp_server_name: server }],
  messages: [{ role: "user", content: prompt }],
});
for (const block of message.content) {
  if (block.type === "mcp_tool_use") console.log("called " + block.name);
  if (block.type === "text") console.log(block.text);
}
