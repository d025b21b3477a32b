import { Connection, type Request } from "./connection.js";
import { Caller } from "./daemon.js";
import { RunError, ToolError, UndeliveredError, UsageError } from "./errors.js";
import { hasRounded, parse, verbatim } from "./json.js";
import { runnable, textOf } from "./runner.js";
import type { Options, RequestOptions, Results, RunnableTool, RunOptions, RunResult, Tool, ToolResult } from "./types.js";

interface Listing {
  tools: Tool[];
  instructions?: string;
}

/** The tools of your MCP servers. Any number of its requests may be under way at once. */
export class Bridge {
  readonly #caller: Caller;
  #connecting?: Promise<Connection>;
  #closed = false;

  private constructor(options: Options) {
    this.#caller = new Caller(options);
  }

  /** Starts the daemon if need be. */
  static async open(options: Options = {}): Promise<Bridge> {
    const bridge = new Bridge(options);
    await bridge.#attempt();
    return bridge;
  }

  /** Cancels the calls under way. The daemon and its servers go on, for the next program. */
  async close(): Promise<void> {
    this.#closed = true;
    const connection = await this.#connecting?.catch(() => undefined);
    connection?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Returns the `tools` of a Messages request. */
  async tools(options: RequestOptions = {}): Promise<Tool[]> {
    return (await this.#list(options)).tools;
  }

  /** Returns what the servers say about their tools, for the system prompt. */
  async instructions(options: RequestOptions = {}): Promise<string> {
    return (await this.#list(options)).instructions ?? "";
  }

  /** Returns the tools for the SDK's `toolRunner`. */
  async runnableTools(options: RequestOptions = {}): Promise<RunnableTool[]> {
    return runnable(await this.tools(options), (uses, options) => this.#execute(uses, options));
  }

  /**
   * Runs the calls in Claude's reply under your rules, and returns the user message with their results.
   * The reply may be its JSON text, in which alone an integer beyond 2^53 is exact.
   */
  async execute(reply: object | string, { signal }: RequestOptions = {}): Promise<Results> {
    return this.#execute(typeof reply === "string" ? parse(reply) : await Promise.resolve(reply), { signal });
  }

  /** Calls one tool on your own word, and throws ToolError if it fails. */
  async call(name: string, input: object = {}, { signal }: RequestOptions = {}): Promise<ToolResult> {
    if (hasRounded(input)) throw new UsageError("not run: a number beyond 2^53 may have been rounded; give it as a bigint");
    const result = (await this.#request({ method: "tools/call", params: { name, arguments: input }, signal })) as ToolResult;
    if (result.isError) throw new ToolError(textOf(result.content ?? []), result);
    return result;
  }

  /** Has Claude do a whole task, as `mcpbridge ask` does. */
  async run(prompt: string, { signal, onEvent, ...params }: RunOptions = {}): Promise<RunResult> {
    const result = (await this.#request({ method: "run", params: { prompt, ...params }, signal, onEvent })) as RunResult;
    if (result.reason) throw new RunError(result.reason, result);
    return result;
  }

  async #execute(turn: unknown, options: Pick<Request, "signal" | "onEvent">): Promise<Results> {
    const params = { turn, strict: true, rounded: hasRounded(turn) };
    return (await this.#request({ method: "tools/execute", params, ...options })) as Results;
  }

  async #list({ signal }: RequestOptions): Promise<Listing> {
    return (await this.#request({ method: "tools/list", params: {}, signal, big: verbatim })) as Listing;
  }

  async #request(own: Request): Promise<unknown> {
    const request = { ...own, params: this.#caller.paramsWith(own.params) };
    const attempt = this.#attempt();
    try {
      return await (await attempt).request(request);
    } catch (error) {
      if (!(error instanceof UndeliveredError)) throw error;
    }
    if (this.#connecting === attempt) this.#connecting = undefined;
    return (await this.#attempt()).request(request);
  }

  /** Returns the latest attempt to connect, which all requests wait for. */
  #attempt(): Promise<Connection> {
    if (this.#closed) throw new UsageError("this bridge is closed; open a new one");
    this.#connecting ??= Connection.open(this.#caller).catch((error: unknown) => {
      this.#connecting = undefined;
      throw error;
    });
    return this.#connecting;
  }
}
