// @ts-check
// This runs before each script. It gives the script its globals, and the child process its event loop.
// Nothing here is trusted: the daemon checks each message, and judges each call.
"use strict";

/** @typedef {{type: string, [key: string]: unknown}} Block */
/** @typedef {{id: number, result?: {value: unknown, media?: Block[]}, error?: {message: string}}} Answer */
/**
 * @typedef {object} Call
 * @property {string} line
 * @property {CallPromise} promise
 * @property {(value: unknown) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {Error} error
 */
/** @typedef {{due: number, every: number | undefined, run: () => void}} Timer */
/** @typedef {{send: (line: string) => void, names: () => string, base64: (text: string, decode: boolean) => string}} Host */

/** A CallPromise knows whether the script has looked at it. @extends {Promise<unknown>} */
class CallPromise extends Promise {
  watched = false;
  static get [Symbol.species]() {
    return Promise;
  }
  /** @type {Promise<unknown>["then"]} */
  then(resolved, rejected) {
    this.watched = true;
    return super.then(resolved, rejected);
  }
}

(function (/** @type {Record<string, any>} */ global) {
  /** @type {Host} */
  const host = { send: global.__send, names: global.__names, base64: global.__base64 };
  delete global.__send;
  delete global.__names;
  delete global.__base64;
  const { parse, stringify, rawJSON } = /** @type {any} */ (JSON);

  /** @type {(method: string, params: unknown) => void} */
  const notify = (method, params) => host.send(stringify({ method, params }));

  // Integers past 2^53 are BigInts, both ways.

  /** @type {(key: string, value: unknown, context: {source: string}) => unknown} */
  const reviveInteger = (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source)
      ? BigInt(context.source)
      : value;

  /** @type {(key: string, value: unknown) => unknown} */
  const writeInteger = (_, value) => (typeof value === "bigint" ? rawJSON(String(value)) : value);

  /** @type {(text: unknown, reviver?: unknown) => unknown} */
  global.JSON.parse = (text, reviver) =>
    parse(text, reviver ?? (/\d{16}/.test(String(text)) ? reviveInteger : undefined));

  /** @type {(value: unknown, replacer?: unknown, indent?: unknown) => string} */
  global.JSON.stringify = (value, replacer, indent) => stringify(value, replacer ?? writeInteger, indent);

  // Output

  /** The files that came with a call's value, until that is shown. Calls may give the same text. @type {Map<unknown, Block[]>} */
  const mediaOf = new Map();

  /** @type {(value: any) => boolean} */
  const isMedia = (value) =>
    ((value?.type === "image" || value?.type === "audio") && typeof value.data === "string") ||
    (value?.type === "resource" && typeof value.resource?.blob === "string");

  /** @type {(value: unknown, media: Block[]) => string} */
  function format(value, media) {
    media.push(...(mediaOf.get(value) ?? []));
    mediaOf.delete(value);
    if (isMedia(value) || (Array.isArray(value) && value.length > 0 && value.every(isMedia))) {
      media.push(.../** @type {Block[]} */ ([value].flat()));
      return "";
    }
    if (typeof value !== "object" || value instanceof Error) {
      return String(value);
    }
    return stringify(value, (/** @type {string} */ key, /** @type {any} */ inner) => {
      if (isMedia(inner)) return `[${inner.type} ${media.push(inner)}, below]`;
      if (inner instanceof Error) return String(inner);
      if (inner instanceof Map) return Object.fromEntries(inner);
      if (inner instanceof Set) return [...inner];
      return writeInteger(key, inner);
    });
  }

  /** @type {(...values: unknown[]) => void} */
  function print(...values) {
    /** @type {Block[]} */
    const media = [];
    const text = values.map((value) => format(value, media)).join(" ");
    if (text.trim() !== "" || media.length === 0) {
      notify("text", text);
    }
    for (const block of new Set(media)) {
      notify("block", block);
    }
  }

  // Calls

  const mostOpen = 16;
  /** @type {Map<number, Call>} */
  const open = new Map();
  /** Those beyond mostOpen, in order. @type {[number, Call][]} */
  const waiting = [];
  /** The failures that the script may not have seen. @type {Call[]} */
  const failed = [];
  let lastID = 0;

  function sendWaiting() {
    for (const [id, call] of waiting.splice(0, mostOpen - open.size)) {
      open.set(id, call);
      host.send(call.line);
      call.line = "";
    }
  }

  /** @type {(name: string, args: unknown, raw: boolean) => Promise<unknown>} */
  function callTool(name, args, raw) {
    const id = ++lastID;
    const line = stringify({ id, method: "call", params: { name, arguments: args ?? {}, raw } }, writeInteger);
    const error = new Error(); // now, so that its stack has the line of the call
    error.name = "ToolError";
    const promise = new CallPromise((resolve, reject) => {
      waiting.push([id, /** @type {Call} */ ({ line, error, resolve, reject })]);
    });
    waiting[waiting.length - 1][1].promise = promise;
    sendWaiting();
    return promise;
  }

  /** @type {(line: string, hasLongIntegers: boolean) => void} */
  function answer(line, hasLongIntegers) {
    /** @type {Answer} */
    const { id, result, error } = parse(line, hasLongIntegers ? reviveInteger : undefined);
    const call = /** @type {Call} */ (open.get(id));
    open.delete(id);
    if (result === undefined) {
      call.error.message = error?.message ?? "";
      if (state === "returned") {
        call.promise.watched = false; // whatever waits for it, the script has left it behind
      }
      failed.push(call);
      call.reject(call.error);
      return;
    }
    if (result.media) {
      mediaOf.set(result.value, [...(mediaOf.get(result.value) ?? []), ...result.media]);
    }
    call.resolve(result.value);
  }

  /** @type {(name: string) => unknown} */
  function toolNamed(name) {
    const call = Object.assign((/** @type {unknown} */ args) => callTool(name, args, false), {
      raw: (/** @type {unknown} */ args) => callTool(name, args, true),
    });
    // tools.server.tool is tools.server__tool.
    return new Proxy(call, {
      get: (own, key) =>
        isToolName(key) && !(key in own) ? toolNamed(`${name}__${String(key)}`) : Reflect.get(own, key),
    });
  }

  /** @type {(key: string | symbol) => boolean} */
  const isToolName = (key) => typeof key === "string" && key !== "then" && key !== "toJSON";

  /** @type {string[] | undefined} */
  let names;
  /** @type {() => string[]} */
  const toolNames = () => (names ??= parse(host.names()));

  global.tools = new Proxy(
    {},
    {
      get: (_, key) => (isToolName(key) ? toolNamed(String(key)) : undefined),
      has: (_, key) => toolNames().includes(String(key)),
      ownKeys: toolNames,
      getOwnPropertyDescriptor: (_, key) =>
        toolNames().includes(String(key)) ? { enumerable: true, configurable: true } : undefined,
    },
  );

  // Timers, and other globals that scripts expect

  /** @type {Map<number, Timer>} */
  const timers = new Map();

  /** @type {(repeats: boolean) => (run: Function, delay?: unknown, ...args: unknown[]) => number} */
  const timerSetter = (repeats) => (run, delay, ...args) => {
    const millis = Math.ceil(Math.max(Number(delay) || 0, 0));
    const every = repeats ? Math.max(millis, 1) : undefined;
    timers.set(++lastID, { due: Date.now() + millis, every, run: () => run(...args) });
    return lastID;
  };

  /** @type {() => [number, Timer] | undefined} */
  function nextTimer() {
    let next;
    for (const entry of timers) {
      if (next === undefined || entry[1].due < next[1].due) next = entry;
    }
    return next;
  }

  Object.assign(global, {
    console: Object.fromEntries(["log", "info", "warn", "error", "debug", "dir", "table"].map((name) => [name, print])),
    setTimeout: timerSetter(false),
    setInterval: timerSetter(true),
    clearTimeout: (/** @type {number} */ id) => void timers.delete(id),
    clearInterval: (/** @type {number} */ id) => void timers.delete(id),
    queueMicrotask: (/** @type {() => void} */ run) => void Promise.resolve().then(run),
    structuredClone: (/** @type {unknown} */ value) => parse(stringify(value, writeInteger), reviveInteger),
    atob: (/** @type {unknown} */ text) => host.base64(String(text), true),
    btoa: (/** @type {unknown} */ text) => host.base64(String(text), false),
  });

  // The engine does not report a rejection that nothing handles. In forEach(async …) none can be handled.

  /** @type {unknown[]} */
  const droppedErrors = [];
  const AsyncFunction = (async () => {}).constructor;

  for (const prototype of /** @type {any[]} */ ([Array.prototype, Map.prototype, Set.prototype])) {
    const forEach = prototype.forEach;
    prototype.forEach = function (/** @type {any} */ visit, /** @type {unknown} */ self) {
      const watched = (/** @type {unknown[]} */ ...args) =>
        visit.apply(self, args).catch((/** @type {unknown} */ error) => droppedErrors.push(error));
      return forEach.call(this, visit instanceof AsyncFunction ? watched : visit, self);
    };
  }

  // The script's life

  /** @type {"running" | "returned" | "ended"} */
  let state = "running";
  /** @type {unknown} */
  let returned;

  /** @type {(error: any) => void} */
  function fail(error) {
    if (state === "ended") return;
    state = "ended";
    // What the engine throws when it has no room for an error is null.
    const message = error === null ? "InternalError: out of memory" : format(error, []);
    notify("fail", { message, stack: String(error?.stack ?? "") });
  }

  /** @type {(code: string, mayBeFunction: boolean) => () => Promise<unknown>} */
  function compile(code, mayBeFunction) {
    const evaluate = eval; // under another name, it sees only the globals
    if (mayBeFunction) {
      try {
        const value = evaluate(`() => (${code.replace(/;\s*(\/\/.*\s*)?$/, "")}\n)`);
        return async () => ((it) => (typeof it === "function" ? it() : it))(value());
      } catch {
        // It is a body that only begins like one.
      }
    }
    return evaluate(`async () => {${code}\n}`);
  }

  /** @type {(code: string, mayBeFunction: boolean) => Promise<void>} */
  async function start(code, mayBeFunction) {
    try {
      returned = await compile(code, mayBeFunction)();
      if (state === "running") state = "returned";
    } catch (error) {
      fail(error);
    }
  }

  function finish() {
    if (returned !== undefined) print(returned);
    const unseen = failed.find((call) => !call.promise.watched);
    if (unseen) {
      unseen.error.message += " (the script did not await this call)";
      throw unseen.error;
    }
    if (droppedErrors.length > 0) throw droppedErrors[0];
    state = "ended";
    notify("end", null);
  }

  /**
   * step runs when no promise has work left. It returns how many milliseconds to wait for an answer
   * before the next step, or -1 if there is no timer.
   * @type {() => number}
   */
  function step() {
    if (state === "ended") return -1;
    sendWaiting();
    // One that has returned nothing may have left its work to a timer, and then waits for that.
    const timed = returned === undefined && [...timers.values()].some((timer) => timer.every === undefined);
    if (state === "returned" && open.size === 0 && !timed) {
      finish();
      return -1;
    }
    const next = nextTimer();
    if (next === undefined) {
      if (open.size === 0) throw new Error("the script waits for a promise that nothing is left to settle");
      return -1;
    }
    const [id, timer] = next;
    const left = timer.due - Date.now();
    if (left > 0) return Math.min(left, 2 ** 31 - 1) | 0;
    if (timer.every === undefined) timers.delete(id);
    timer.due = Date.now() + (timer.every ?? 0);
    Promise.resolve(timer.run()).catch(fail);
    return 0;
  }

  /** @type {(work: (...args: any[]) => unknown) => (...args: any[]) => unknown} */
  const guarded = (work) => (...args) => {
    try {
      return work(...args);
    } catch (error) {
      fail(error);
      return -1;
    }
  };

  Object.defineProperty(global, "__loop", {
    value: Object.freeze({
      start: guarded((code, mayBeFunction) => void start(code, mayBeFunction)),
      answer: guarded(answer),
      step: guarded(step),
      busy: () => open.size > 0,
    }),
  });
})(globalThis);
