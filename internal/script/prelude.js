// @ts-check
// This runs before each script. It gives the script its globals, and the child process its event loop.
// Nothing here is trusted: the daemon checks each message, and judges each call.
"use strict";

/** @typedef {{type: string, [key: string]: unknown}} Block */
/** @typedef {{id: number, result?: {value: unknown, media?: Block[]}, error?: {message: string}}} Answer */
/**
 * @typedef {object} Call
 * @property {string} line
 * @property {(value: unknown) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {Error} error
 */
/** @typedef {{due: number, every: number | undefined, run: () => void}} Timer */

(function (/** @type {Record<string, any>} */ global) {
  /** @type {(name: string) => any} */
  function take(name) {
    const value = global[`__${name}`];
    delete global[`__${name}`];
    return value;
  }
  const host = Object.fromEntries(["send", "names", "base64", "unhandled", "locale"].map((name) => [name, take(name)]));
  /** @type {(value: unknown, root: string, replacer?: Function) => string} */
  const encode = take("encode");
  const { parse } = /** @type {any} */ (JSON);

  /** @type {(method: string, params: unknown) => void} */
  const notify = (method, params) => host.send(encode({ method, params }, "output"));

  // Integers past 2^53 are BigInts, both ways.

  /** @type {(key: string, value: unknown, context: {source: string}) => unknown} */
  const reviveInteger = (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source)
      ? BigInt(context.source)
      : value;

  /** @type {(text: unknown, reviver?: unknown) => unknown} */
  global.JSON.parse = (text, reviver) =>
    parse(text, reviver ?? (/\d{16}/.test(String(text)) ? reviveInteger : undefined));

  // Output

  /** The files that came with a call's value, until that is shown. Calls may give the same text. @type {Map<unknown, Block[]>} */
  const mediaOf = new Map();

  /** @type {(value: any) => boolean} */
  const isMedia = (value) =>
    typeof value === "object" &&
    (((value?.type === "image" || value?.type === "audio") && typeof value.data === "string") ||
      (value?.type === "resource" && typeof value.resource?.blob === "string"));

  /** @type {(value: unknown, root: string, media: Block[]) => string} */
  function format(value, root, media) {
    media.push(...(mediaOf.get(value) ?? []));
    mediaOf.delete(value);
    if (isMedia(value) || (Array.isArray(value) && value.length > 0 && value.every(isMedia))) {
      media.push(.../** @type {Block[]} */ ([value].flat()));
      return "";
    }
    if (Object(value) !== value || value instanceof Error) {
      return String(value);
    }
    return encode(value, root, (/** @type {string} */ _, /** @type {any} */ inner) =>
      isMedia(inner) ? `[${inner.type} ${media.push(inner)}, below]` : inner,
    );
  }

  /** @type {(root: string, values: unknown[]) => void} */
  function print(root, values) {
    /** @type {Block[]} */
    const media = [];
    const text = values.map((value) => format(value, root, media)).join(" ");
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
    const json = encode(args ?? {}, `${name}'s arguments`);
    const line = `{"id":${id},"method":"call","params":{"name":${encode(name, "name")},"raw":${raw},"arguments":${json}}}`;
    const error = new Error(); // now, so that its stack has the line of the call
    error.name = "ToolError";
    const promise = new Promise((resolve, reject) => {
      waiting.push([id, { line, error, resolve, reject }]);
    });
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

  /** @type {(...values: unknown[]) => void} */
  const log = (...values) => print("the logged value", values);

  /** @type {(this: any, key: string, value: unknown) => unknown} */
  function onlyPlain(key, value) {
    if (Object(this[key]) !== this[key] || Array.isArray(value) || this[key].constructor === Object) return value;
    throw new TypeError("structuredClone copies only plain objects and lists; copy a Date, Map or Set with new");
  }

  Object.assign(global, {
    console: Object.fromEntries(["log", "info", "warn", "error", "debug", "dir", "table"].map((name) => [name, log])),
    setTimeout: timerSetter(false),
    setInterval: timerSetter(true),
    clearTimeout: (/** @type {number} */ id) => void timers.delete(id),
    clearInterval: (/** @type {number} */ id) => void timers.delete(id),
    queueMicrotask: (/** @type {() => void} */ run) => void Promise.resolve().then(run),
    structuredClone: (/** @type {unknown} */ value) => parse(encode(value, "value", onlyPlain), reviveInteger),
    atob: (/** @type {unknown} */ text) => host.base64(String(text), true),
    btoa: (/** @type {unknown} */ text) => host.base64(String(text), false),
  });

  // The first use of a locale function loads them all, in place of these.

  function loadLocale() {
    delete global.Intl;
    host.locale();
    return global.Intl;
  }
  Object.defineProperty(global, "Intl", { configurable: true, get: loadLocale });
  for (const [type, names] of Object.entries({
    Date: ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"],
    String: ["localeCompare", "toLocaleLowerCase", "toLocaleUpperCase"],
    Number: ["toLocaleString"],
    BigInt: ["toLocaleString"],
    Array: ["toLocaleString"],
  })) {
    for (const name of names) {
      const { prototype } = global[type];
      /** @type {(this: unknown, ...args: unknown[]) => unknown} */
      const value = function (...args) {
        void global.Intl;
        return prototype[name].apply(this, args);
      };
      Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
    }
  }

  // The script's life

  /** @type {"running" | "returned" | "ended"} */
  let state = "running";
  /** @type {unknown} */
  let returned;

  /** @type {(error: any, note?: string) => void} */
  function fail(error, note = "") {
    if (state === "ended") return;
    let message = "InternalError: out of memory"; // what the engine throws when it has no room for an error is null
    try {
      if (error !== null) message = format(error, "the thrown value", []) + note;
    } catch (refusal) {
      if (refusal !== null) message = String(refusal);
    }
    state = "ended";
    notify("fail", { message, stack: String(Object(error) === error ? (error.stack ?? "") : "") });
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

  /** @type {(code: string, mayBeFunction: boolean, args: string) => Promise<void>} */
  async function start(code, mayBeFunction, args) {
    try {
      global.args = global.JSON.parse(args);
      returned = await compile(code, mayBeFunction)();
      if (state === "running") state = "returned";
    } catch (error) {
      fail(error);
    }
  }

  /** A rejection may be handled late, so it counts only when the script can do no more. */
  function finish() {
    if (returned !== undefined) print("the returned value", [returned]);
    if (host.unhandled()) return fail(take("reason"), " (the script did not await or catch this)");
    if (state === "running") throw new Error("the script waits for a promise that nothing is left to settle");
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
      if (open.size === 0) finish();
      return -1;
    }
    const [id, timer] = next;
    const left = timer.due - Date.now();
    if (left > 0) return Math.min(left, 2 ** 31 - 1) | 0;
    if (timer.every === undefined) timers.delete(id);
    timer.due = Date.now() + (timer.every ?? 0);
    Promise.resolve(timer.run()).catch(fail); // nothing else can handle it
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
      start: guarded((code, mayBeFunction, args) => void start(code, mayBeFunction, args)),
      answer: guarded(answer),
      step: guarded(step),
      busy: () => open.size > 0,
    }),
  });
})(globalThis);
