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

export function stringify(message: unknown): string {
  return JSON.stringify(message, (key, value: unknown) => {
    if (typeof value === "bigint") return verbatim(value.toString());
    if ((typeof value === "number" && !Number.isFinite(value)) || value instanceof Map || value instanceof Set) {
      throw new UsageError(`not run: "${key}" is not JSON; use strings, finite numbers, arrays and plain objects`);
    }
    return value;
  });
}

/** Reports whether a value has a number that would be written as an integer, with digits that may be wrong. */
export function hasRounded(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
  return typeof value === "object" && value !== null && Object.values(value).some(hasRounded);
}
