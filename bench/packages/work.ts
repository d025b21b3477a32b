// The work of every contender. Its arguments are "turn", or "calls", their number and a tool's name.
import Anthropic from "@anthropic-ai/sdk";
import type { BetaRunnableTool } from "@anthropic-ai/sdk/lib/tools/BetaRunnableTool";

type Tool = BetaRunnableTool & { name: string };

async function turn(tools: Tool[]): Promise<object> {
  const messages: Anthropic.Beta.BetaMessageParam[] = [{ role: "user", content: "go" }];
  const client = new Anthropic();
  const answer = await client.beta.messages.toolRunner({ model: "claude-sonnet-5-6", max_tokens: 1024, tools, messages });
  return { answeredAt: Date.now() / 1000, answer, tools: tools.map((tool) => tool.name) };
}

async function calls(count: number, tool: Tool): Promise<object> {
  await tool.run({}); // the server has started before the clock does
  const results: unknown[] = [];
  const began = performance.now();
  while (results.length < count) results.push(await tool.run({}));
  return { seconds: (performance.now() - began) / 1000, results };
}

export async function work(tools: Tool[]): Promise<void> {
  const [job, count, name] = process.argv.slice(2);
  const report = job === "turn" ? turn(tools) : calls(Number(count), tools.find((tool) => tool.name === name)!);
  console.log(JSON.stringify(await report));
}
