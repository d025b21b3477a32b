// The shapes of what the daemon takes and gives. Those for Claude fit the SDK's own types.

export type Json = Record<string, unknown>;

export interface Options {
  config?: string;
  cwd?: string;
  profile?: string;
  servers?: string[];
  allow?: string[];
  deny?: string[];
  /** Such as "30s": for each call, or for the whole of a run. */
  timeout?: string;
  /** Has a call that needs a yes wait for `mcpbridge approve`. */
  wait?: boolean;
  approve?: (call: Approval) => Answer | Promise<Answer>;
}

export interface RequestOptions {
  /** Cancels the work. */
  signal?: AbortSignal | null;
}

/** The params of the socket's `run`. */
export interface RunOptions extends RequestOptions {
  onEvent?: (event: RunEvent) => void;
  model?: string;
  provider?: string;
  system?: string;
  messages?: object[];
  request?: object;
  betas?: string[];
  max_turns?: number;
  max_tokens?: number;
  max_cost?: number;
  timeout?: string;
  tool_choice?: string;
  title?: string;
  resume?: string;
  continue?: boolean;
  yes?: boolean;
  brief?: boolean;
  no_parallel?: boolean;
  no_defer?: boolean;
  no_save?: boolean;
  api_key?: string;
  auth_token?: string;
  base_url?: string;
  headers?: string;
}

export type Choice = "once" | "conversation" | "always" | "no" | "stop";
export type Answer = boolean | Choice | { choice: "no" | "stop"; reason: string };

/** A call that needs a yes. */
export interface Approval {
  tool: string;
  server: string;
  name: string;
  arguments: Json;
  readOnly: boolean;
  choices: Choice[];
}

export interface RunEvent extends Json {
  type: string;
  text?: string;
}

export interface Tool {
  name: string;
  description?: string;
  input_schema: { type: "object"; [key: string]: unknown };
}

export interface RunnableTool extends Tool {
  parse: (input: unknown) => unknown;
  run: (input: unknown, context?: RequestOptions) => Promise<Block[]>;
}

export type Block =
  | { type: "text"; text: string }
  | { type: "image"; source: { type: "base64"; media_type: `image/${"png" | "jpeg" | "gif" | "webp"}`; data: string } }
  | { type: "document"; source: { type: "base64"; media_type: "application/pdf"; data: string } };

export interface ResultBlock {
  type: "tool_result";
  tool_use_id: string;
  content: Block[];
  is_error?: boolean;
}

/** The user message that answers a turn. */
export interface Results {
  role: "user";
  content: ResultBlock[];
}

/** A server's own result. */
export interface ToolResult {
  content: (Json & { type: string; text?: string })[];
  structuredContent?: unknown;
  isError?: boolean;
}

export interface RunResult {
  text: string;
  stop_reason: string;
  reason?: string;
  messages: Json[];
  usage: Record<`${"input" | "output" | "cache_creation_input" | "cache_read_input"}_tokens`, number>;
  cost?: number;
  model: string;
  turns: number;
  conversation?: string;
  denied?: { tool: string; decision: string; reason: string }[];
}
