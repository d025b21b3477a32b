// Tools for the SDK's tool runner.

import type { Block, Json, RequestOptions, Results, RunnableTool, RunOptions, Tool } from "./types.js";

type Execute = (uses: Json[], options: RunOptions) => Promise<Results>;

interface Turn {
  uses: Json[];
  results: Promise<Results>;
}

export function textOf(blocks: { type: string; text?: string }[]): string {
  return blocks.flatMap((block) => block.text ?? []).join("\n");
}

/** The runner starts all of a turn's calls at once. They go to the daemon together, which keeps writes in their order. */
export function runnable(tools: Tool[], execute: Execute): RunnableTool[] {
  const gathering = new Map<RequestOptions["signal"], Turn>();
  let stopped = false; // a runner cannot be ended from inside a tool, so after a "stop" these refuse every call

  function gather(signal: RequestOptions["signal"]): Turn {
    const uses: Json[] = [];
    const results = new Promise((resolve) => process.nextTick(resolve)).then(() => {
      gathering.delete(signal);
      return execute(uses, { signal, onEvent: (event) => (stopped ||= event.choice === "stop") });
    });
    gathering.set(signal, { uses, results });
    return { uses, results };
  }

  async function run(name: string, input: unknown, { signal }: RequestOptions = {}): Promise<Block[]> {
    if (stopped) throw new Error("not run: the user declined a call and stopped the work");
    const { uses, results } = gathering.get(signal) ?? gather(signal);
    const place = uses.length;
    uses.push({ type: "tool_use", id: `toolu_runner_${place}`, name, input });
    const { content, is_error } = (await results).content[place];
    if (is_error) throw new Error(textOf(content));
    return content;
  }

  return tools.map((tool) => ({ ...tool, parse: (input) => input, run: (input, context) => run(tool.name, input, context) }));
}
