// The tools of your MCP servers, for a program that calls Claude.

export { Bridge } from "./bridge.js";
export { BridgeError, NotRunError, OutcomeUnknownError, RunError, ToolError, UsageError } from "./errors.js";
export type * from "./types.js";
