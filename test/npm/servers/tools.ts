// The tools of both TypeScript servers. ../../servers/README.md describes them.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { z } from "zod";

type Result = { content: { type: "text"; text: string }[] };

type Progress = {
  method: "notifications/progress";
  params: { progressToken: string | number; progress: number; total: number; message: string };
};

/** What the SDK tells a handler of its request. The two major versions name these differently. */
type Request = {
  signal: AbortSignal;
  progressToken: string | number | undefined;
  notify: (progress: Progress) => Promise<void>;
};

export const repeatTool = {
  description: "Repeats a text.",
  annotations: { readOnlyHint: true, openWorldHint: false },
  inputSchema: z.object({ text: z.string(), times: z.number().int() }),
};
export const refuseTool = { description: "Always fails.", inputSchema: z.object({ text: z.string() }) };
export const waitTool = { description: "Waits to be cancelled.", inputSchema: z.object({ text: z.string() }) };

export function repeat({ text, times }: { text: string; times: number }): Result {
  record("repeat", text);
  return { content: [{ type: "text", text: text.repeat(times) }] };
}

export function refuse({ text }: { text: string }): Result {
  record("refuse", text);
  throw new Error(`no stock of ${text}`);
}

export async function wait(text: string, { signal, progressToken, notify }: Request): Promise<Result> {
  const cancelled = once(signal, "abort");
  record("wait", text);
  if (progressToken !== undefined) {
    const params = { progressToken, progress: 1, total: 2, message: `holding ${text}` };
    await notify({ method: "notifications/progress", params });
  }
  await cancelled;
  record("cancelled", text);
  throw new Error("cancelled");
}

/** Adds a line to the journal. */
function record(event: string, text: string): void {
  appendFileSync(process.env.JOURNAL ?? "", `${event} ${text}\n`);
}
