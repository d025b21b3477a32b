// Holds a conversation with the official SDK, a request for each line on stdin. Arguments: URL, stream or whole.
import Anthropic from "@anthropic-ai/sdk";
import { createInterface } from "node:readline";

const client = new Anthropic({ baseURL: process.argv[2], apiKey: "the-token", maxRetries: 0 });
const messages: Anthropic.Beta.BetaMessageParam[] = [{ role: "user", content: "Compare the notes." }];
for await (const _ of createInterface({ input: process.stdin })) {
  const request: Anthropic.Beta.MessageCreateParamsNonStreaming = {
    model: "claude-sonnet-5-6",
    max_tokens: 1000,
    thinking: { type: "adaptive" },
    betas: ["mcp-client-2026-09-15"],
    tools: [
      { type: "mcp_toolset", mcp_server_name: "files" },
      { name: "clock", input_schema: { type: "object" } },
    ],
    messages,
  };
  const message = await (process.argv[3] === "stream" ? client.beta.messages.stream(request).finalMessage() : client.beta.messages.create(request));
  const own = message.content.find((block) => block.type === "tool_use");
  messages.push(
    { role: "assistant", content: message.content },
    { role: "user", content: own ? [{ type: "tool_result", tool_use_id: own.id, content: "noon" }] : "Again." },
  );
  console.log(message.content.map((block) => block.type).join(" ") + " " + message.stop_reason);
}
