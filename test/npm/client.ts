// What the clients on both versions of the SDK share. ../servers/README.md describes their arguments and steps.
import { createInterface } from "node:readline";

type Named = { name: string; arguments?: Record<string, string> };
type CallOptions = { signal: AbortSignal; onprogress: (report: { progress: number }) => void };

/** The methods of a client, of which the two versions name some differently. */
type Steps = {
  client: {
    listTools(): Promise<unknown>;
    listPrompts(): Promise<unknown>;
    listResources(): Promise<unknown>;
    getPrompt(params: Named): Promise<unknown>;
    readResource(params: { uri: string }): Promise<unknown>;
    close(): Promise<void>;
  };
  call(params: Named, options: CallOptions): Promise<unknown>;
  subscribe(uri: string): Promise<unknown>;
};

const [target, ...args] = process.argv.slice(2);

export const url: URL | undefined = target.startsWith("http://") ? new URL(target) : undefined;
export const withToken = { requestInit: { headers: { Authorization: `Bearer ${process.env.MCPBRIDGE_TOKEN}` } } };
/** The whole environment keeps the bridge inside the test's folders. */
export const command = { command: target, args, env: process.env as Record<string, string> };

export function say(kind: string, value: unknown): void {
  console.log(kind, JSON.stringify(value));
}

export function accept(message: string): { action: "accept"; content: Record<string, string | number> } {
  say("question", message);
  return { action: "accept", content: JSON.parse(process.env.ANSWER ?? "{}") };
}

/** Takes the steps on stdin, and then closes the client. */
export async function drive(steps: Steps): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const space = line.indexOf(" ");
    try {
      say("answer", await take(steps, line.slice(0, space), JSON.parse(line.slice(space))));
    } catch (error) {
      say("answer", { failure: String(error) });
    }
  }
  await steps.client.close();
}

async function take(steps: Steps, step: string, params: Named & { uri: string }): Promise<unknown> {
  switch (step) {
    case "tools":
      return steps.client.listTools();
    case "prompts":
      return steps.client.listPrompts();
    case "resources":
      return steps.client.listResources();
    case "prompt":
      return steps.client.getPrompt(params);
    case "read":
      return steps.client.readResource(params);
    case "subscribe":
      await steps.subscribe(params.uri);
      return {};
    case "call":
    case "cancel":
      return call(steps, params, step === "cancel");
    default:
      throw new Error(`unknown step ${step}`);
  }
}

function call(steps: Steps, params: Named, cancels: boolean): Promise<unknown> {
  const controller = new AbortController();
  return steps.call(params, {
    signal: controller.signal,
    onprogress: ({ progress }) => {
      say("progress", progress);
      if (cancels) {
        controller.abort();
      }
    },
  });
}
