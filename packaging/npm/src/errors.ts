import type { RunResult, ToolResult } from "./types.js";

/** A request that failed. */
export class BridgeError extends Error {
  override name: string = this.constructor.name;
  /** Whether a tool ran, or null if that is not known. */
  readonly ran: boolean | null = null;
}

/** Nothing ran: the call was refused, or its server or the daemon was out of reach. */
export class NotRunError extends BridgeError {
  override readonly ran = false;
}

/** The config, an option, a tool's name or its arguments are wrong. */
export class UsageError extends NotRunError {}

/** The daemon has not taken the request, so it can be sent again on a new connection. */
export class UndeliveredError extends NotRunError {}

/** The call was sent, and no answer came. Check its effect before repeating it. */
export class OutcomeUnknownError extends BridgeError {}

/** The tool ran and failed. There is no `result` if a hook withheld it. */
export class ToolError extends BridgeError {
  override readonly ran = true;

  constructor(
    message: string,
    readonly result?: ToolResult,
  ) {
    super(message);
  }
}

/** A run ended without its answer. The messages of `result` show which calls ran. */
export class RunError extends BridgeError {
  constructor(
    message: string,
    readonly result: RunResult,
  ) {
    super(message);
  }
}

/** Tells a person of something, such as a server that has failed. */
export function warn(text: string): void {
  process.emitWarning(text, "BridgeWarning");
}
