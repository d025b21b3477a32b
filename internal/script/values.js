// @ts-check
// This runs before the prelude. It sees that no value is changed in silence on its way into JSON or text.
"use strict";

(function (/** @type {Record<string, any>} */ global) {
  const { stringify, rawJSON, parse } = global.JSON;
  const tagOf = Object.prototype.toString;
  /** @type {(value: unknown) => string} */
  const kindOf = (value) => tagOf.call(value).slice("[object ".length, -1);
  const awaitIt = "await it, or use await Promise.all(…) for a list";

  /** convert gives what JSON can hold of a value, or refuses it. @type {(value: any, refuse: (what: string) => never) => unknown} */
  function convert(value, refuse) {
    if (typeof value === "bigint") return rawJSON(String(value));
    if (typeof value === "number" || value === undefined) refuse(String(value));
    if (Array.isArray(value)) return value;
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype || prototype === null) return value;
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Set || (ArrayBuffer.isView(value) && "length" in value)) return Array.from(/** @type {any} */ (value));
    if (value instanceof Map) {
      const named = [...value.keys()].every((key) => ["string", "number", "bigint"].includes(typeof key));
      const object = named ? Object.fromEntries(value) : {};
      return Object.keys(object).length === value.size ? object : refuse("a Map whose keys are not distinct names");
    }
    if (kindOf(value) !== "Object") refuse(`of type ${kindOf(value)}`);
    return Object.keys(value).length > 0 ? value : refuse("an instance without public fields");
  }

  /**
   * encode is JSON.stringify by the rules of convert. A refusal names its place, starting from root.
   * @type {(whole: unknown, root: string, replacer?: Function, indent?: unknown) => string}
   */
  function encode(whole, root, replacer, indent) {
    /** The objects that are being written, outermost first. @type {{key: string, value: unknown, written: unknown}[]} */
    const path = [];
    /** @type {(what: string) => never} */
    function refuse(what) {
      const steps = path.slice(1).map(({ key }) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`));
      const advice = path[path.length - 1].value instanceof Promise ? awaitIt : "give plain data, or null";
      throw new TypeError(`${root}${steps.join("")} is ${what}, which JSON cannot hold; ${advice}`);
    }
    /** @type {(this: any, key: string, value: any) => unknown} */
    function write(key, value) {
      if (replacer) value = replacer.call(this, key, value);
      if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
      if (value === undefined && !Array.isArray(this)) return value; // a member that is not set
      if (value === null && !(this[key] instanceof Date && isNaN(+this[key]))) return value;
      while (path.length > 0 && path[path.length - 1].written !== this) path.pop();
      const step = { key, value, written: value };
      const depth = path.push(step) - 1;
      if (value === null) refuse("an invalid Date");
      for (let i = 0; i < depth; i++) if (path[i].value === value) refuse("an object that contains itself");
      step.written = convert(value, refuse);
      return step.written;
    }
    return stringify(whole, write, indent);
  }

  global.__encode = encode;
  /** @type {(value: unknown, replacer?: any, indent?: unknown) => string} */
  global.JSON.stringify = (value, replacer, indent) =>
    Array.isArray(replacer)
      ? stringify(global.JSON.parse(encode(value, "value")), replacer, indent)
      : encode(value, "value", typeof replacer === "function" ? replacer : undefined, indent);

  // Nothing becomes "[object …]", except by the idiom toString.call(value), and for sort's own comparisons.

  let sorting = false;
  /** @type {(this: unknown) => string} */
  function toString() {
    if (sorting && !(this instanceof Promise)) return tagOf.call(this);
    const advice = this instanceof Promise ? awaitIt : "take one of its fields, or use JSON.stringify";
    throw new TypeError(`a value of type ${kindOf(this)} was used as text or a number; ${advice}`);
  }
  global.Object.prototype.toString = Object.assign(toString, { call: tagOf.call.bind(tagOf) });

  for (const name of ["sort", "toSorted"]) {
    const sort = global.Array.prototype[name];
    global.Array.prototype[name] = function (/** @type {unknown} */ compare) {
      sorting = compare === undefined; // as in Object.entries(groups).sort()
      try {
        return sort.call(this, compare);
      } finally {
        sorting = false;
      }
    };
  }

  // A promise would count as true, or as no order.

  for (const name of ["filter", "some", "every", "find", "findIndex", "findLast", "findLastIndex", "sort", "toSorted"]) {
    const own = global.Array.prototype[name];
    global.Array.prototype[name] = function (/** @type {unknown[]} */ ...args) {
      if (kindOf(args[0]) !== "AsyncFunction") return own.apply(this, args);
      throw new TypeError(`${name} does not wait for an async function; get the answers first, with await Promise.all(list.map(…))`);
    };
  }

  // Asking JSON text for one of its members would give undefined.

  /** @type {(text: unknown, key: string | symbol) => boolean} */
  function holdsMember(text, key) {
    try {
      return /^\s*\{/.test(String.prototype.valueOf.call(text)) && Object.hasOwn(parse(text), key);
    } catch {
      return false;
    }
  }
  /** @type {ProxyHandler<object>} */
  const unparsed = {
    get(object, key, text) {
      if (typeof key === "symbol" || key in object || !holdsMember(text, key)) return Reflect.get(object, key, text);
      throw new TypeError(`.${key} was read from JSON text; use JSON.parse(text).${key}`);
    },
  };
  Object.setPrototypeOf(String.prototype, new Proxy({}, unparsed));
})(globalThis);
