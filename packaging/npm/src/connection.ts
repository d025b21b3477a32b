// One connection to the daemon, which any number of requests share.

import { connect, type Socket } from "node:net";
import type { Caller } from "./daemon.js";
import { NotRunError, OutcomeUnknownError, RunError, ToolError, UndeliveredError, UsageError, warn } from "./errors.js";
import { parse, stringify, type BigInteger } from "./json.js";
import type { Answer, Approval, Json, RequestOptions, RunEvent, RunResult } from "./types.js";

const parseError = -32700;
const internalError = -32603;
const invalidParams = -32602;
const wrongSocket = -32001;

const inFlight = 1024; // below the daemon's limit for a connection
const gone = "not run: cannot reach the daemon; see `mcpbridge logs`";
const lost = "the connection ended before the daemon answered, so the outcome of any call is unknown; check before repeating it";

interface Message {
  id?: number;
  method?: string;
  params?: { request: number };
  result?: unknown;
  error?: { code: number; message: string; data?: Partial<RunResult> & { outcome?: string } };
}

export interface Request extends RequestOptions {
  method: string;
  params: Json;
  onEvent?: (event: RunEvent) => void;
  big?: BigInteger;
}

interface Pending {
  request: Request;
  /** The whole line has been handed to the daemon. */
  delivered: boolean;
  resolve: (result: unknown) => void;
  reject: (reason: unknown) => void;
}

export class Connection {
  readonly #socket: Socket;
  readonly #caller: Caller;
  readonly #pending = new Map<number, Pending>();
  readonly #unsent = new Map<number, string>();
  #lastId = 0;
  #limit = Infinity;
  #partialLine = "";

  private constructor(path: string, caller: Caller) {
    this.#caller = caller;
    this.#socket = connect(path).setEncoding("utf8");
    this.#socket.on("data", (chunk: string) => this.#read(chunk));
    this.#socket.on("end", () => this.close());
    this.#socket.on("error", () => this.close());
    this.#socket.on("close", () => {
      for (const { delivered, reject } of this.#pending.values()) {
        reject(delivered ? new OutcomeUnknownError(lost) : new UndeliveredError(gone));
      }
    });
  }

  static async open(caller: Caller): Promise<Connection> {
    const connection = new Connection(await caller.findSocket(), caller);
    try {
      const opened = await connection.request({ method: "connection/open", params: caller.greeting });
      connection.#limit = (opened as { max_message: number }).max_message;
      return connection;
    } catch (error) {
      connection.close();
      throw error instanceof OutcomeUnknownError ? new UndeliveredError(gone) : error;
    }
  }

  /** Hangs up, which cancels the work. */
  close(): void {
    this.#socket.destroy();
  }

  async request(request: Request): Promise<unknown> {
    const { method, params, signal } = request;
    signal?.throwIfAborted();
    if (this.#socket.destroyed) throw new UndeliveredError(gone);
    const id = ++this.#lastId;
    const line = stringify({ id, method, params }) + "\n";
    if (Buffer.byteLength(line) > this.#limit) {
      throw new UsageError(`not run: the request is longer than the limit of ${this.#limit} bytes (limits.messageBytes)`);
    }
    const abort = () => this.#cancel(id, signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { request, delivered: false, resolve, reject });
        this.#unsent.set(id, line);
        this.#sendWaiting();
      });
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#pending.delete(id);
      this.#unsent.delete(id);
      this.#sendWaiting();
    }
  }

  #sendWaiting(): void {
    for (const [id, line] of this.#unsent) {
      if (this.#socket.destroyed || this.#pending.size - this.#unsent.size >= inFlight) break;
      const pending = this.#pending.get(id) as Pending;
      this.#unsent.delete(id);
      this.#socket.write(line);
      pending.delivered = !this.#socket.errored; // a write to a daemon that has gone fails at once
    }
    if (this.#pending.size > 0) this.#socket.ref();
    else this.#socket.unref(); // an idle bridge does not keep its program alive
  }

  #send(message: Json): void {
    if (!this.#socket.destroyed) this.#socket.write(stringify(message) + "\n");
  }

  #cancel(id: number, reason: unknown): void {
    this.#unsent.delete(id);
    this.#send({ method: "cancel", params: { id } });
    this.#pending.get(id)?.reject(reason);
  }

  #read(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() as string;
    for (const line of lines) this.#receive(line);
  }

  #receive(line: string): void {
    const message = parse(line) as Message;
    const id = message.params?.request ?? message.id ?? 0;
    const pending = this.#pending.get(id);
    if (!pending) return; // it was cancelled
    if (message.method) {
      this.#hear(message, pending.request).catch((error: unknown) => this.#cancel(id, error));
    } else if (message.error) {
      pending.reject(errorOf(message.error));
    } else {
      const { big } = pending.request;
      pending.resolve(big ? (parse(line, big) as Message).result : message.result);
    }
  }

  async #hear({ id, method, params }: Message, { onEvent }: Request): Promise<void> {
    if (method === "run/event") {
      const event = params as unknown as RunEvent;
      if (event.type === "notice") warn(event.text ?? "");
      onEvent?.(event);
    } else if (method === "run/approve") {
      const call = params as unknown as Approval;
      const result = resultOf(call, await this.#caller.approve?.(call));
      onEvent?.({ type: "answer", ...result });
      this.#send({ id, result });
    }
  }
}

/** Only true is a yes, and not whatever else is truthy. */
function resultOf({ choices }: Approval, answer: Answer = false): Json {
  if (typeof answer === "boolean" || answer === null) return { choice: answer ? "once" : "no" };
  const result = typeof answer === "object" ? answer : { choice: answer };
  if (!choices.includes(result.choice)) {
    throw new TypeError(`approve returned ${stringify(answer)}; return true, false or one of ${choices.join(", ")}`);
  }
  return result;
}

function errorOf({ code, message, data }: NonNullable<Message["error"]>): Error {
  if (data?.stop_reason) return new RunError(message, data as RunResult);
  if (data?.outcome === "unknown" || code === internalError) return new OutcomeUnknownError(message);
  if (data?.outcome === "error") return new ToolError(message);
  if (code === parseError || code === invalidParams) return new UsageError(message);
  return code === wrongSocket ? new UndeliveredError(message) : new NotRunError(message);
}
