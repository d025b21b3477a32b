// JSON in which an integer keeps all of its digits.

import { UsageError } from "./errors.js";

// Node has these, and TypeScript's library does not yet.
const json = JSON as unknown as {
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): unknown;
  rawJSON(text: string): unknown;
};

/** Makes what stands for an integer that a number cannot hold. */
export type BigInteger = (digits: string) => unknown;

/** Is written as its digits by any JSON.stringify, such as the SDK's, where a bigint would throw. */
export const verbatim: BigInteger = (digits) => json.rawJSON(digits);

export function parse(text: string, big: BigInteger = BigInt): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return json.parse(text, (_key, value, { source = "" }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? big(source) : value,
  );
}

function exact(key: string, value: unknown): unknown {
  if (typeof value === "bigint") return verbatim(value.toString());
  if ((typeof value === "number" && !Number.isFinite(value)) || value instanceof Map || value instanceof Set) {
    throw new TypeError(`"${key}" is not JSON`);
  }
  return value;
}

export function stringify(message: unknown): string {
  try {
    return JSON.stringify(message, exact);
  } catch (error) {
    throw new UsageError(`not run: ${(error as Error).message}; use strings, finite numbers, arrays and plain objects`);
  }
}

/** Reports whether a value has a number that would be written as an integer, with digits that may be wrong. */
export function hasRounded(value: unknown, seen = new Set<object>()): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
  if (typeof value !== "object" || value === null || seen.has(value)) return false;
  seen.add(value);
  return Object.values(value).some((part) => hasRounded(part, seen));
}
