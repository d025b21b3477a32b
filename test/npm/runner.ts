// Holds three user turns with one of the official SDK's helpers, at its defaults, and prints each final answer.
// Arguments: the endpoint's URL, and "runner", "streaming-runner" or "stream-helper".
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const [baseURL, helper] = process.argv.slice(2);
const client = new Anthropic({ baseURL, apiKey: "the-token" });
const prompts: string[] = ["Read the first note.", "And the second.", "And the third."];
const settings = { model: "claude-sonnet-5-6", max_tokens: 1000, thinking: { type: "adaptive" } } as const;
const toolset: Anthropic.Beta.BetaMCPToolset = { type: "mcp_toolset", mcp_server_name: "files" };

function printAnswer(message: Anthropic.Message | Anthropic.Beta.BetaMessage): void {
  const last = message.content.at(-1);
  console.log(last?.type === "text" ? last.text : JSON.stringify(message));
}

async function withRunner(stream: boolean): Promise<void> {
  const clock = betaTool({
    name: "clock",
    description: "Tells the time.",
    inputSchema: { type: "object" },
    run: (): string => "noon",
  });
  let messages: Anthropic.Beta.BetaMessageParam[] = [];
  for (const prompt of prompts) {
    messages.push({ role: "user", content: prompt });
    const params = { ...settings, tools: [toolset, clock], messages };
    const runner = stream
      ? client.beta.messages.toolRunner({ ...params, stream: true })
      : client.beta.messages.toolRunner(params);
    printAnswer(await runner.runUntilDone());
    messages = [...runner.params.messages];
  }
}

async function withStreamHelper(): Promise<void> {
  const tools: Anthropic.ToolUnion[] = [
    toolset as unknown as Anthropic.ToolUnion, // only the beta types know toolsets
    { name: "clock", input_schema: { type: "object" } },
  ];
  const messages: Anthropic.MessageParam[] = [];
  async function send(content: Anthropic.MessageParam["content"]): Promise<Anthropic.Message> {
    messages.push({ role: "user", content });
    const message = await client.messages.stream({ ...settings, tools, messages }).finalMessage();
    messages.push({ role: "assistant", content: message.content });
    return message;
  }
  for (const prompt of prompts) {
    let message = await send(prompt);
    while (message.stop_reason === "tool_use") {
      const calls = message.content.filter((block) => block.type === "tool_use");
      message = await send(calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: "noon" })));
    }
    printAnswer(message);
  }
}

if (helper === "stream-helper") {
  await withStreamHelper();
} else {
  await withRunner(helper === "streaming-runner");
}
