// @ts-check
// The engine turns a local time into an instant with the zone's offset of some hours before or after,
// which is wrong around a change of daylight saving. This does that step in its place.
"use strict";

(function (/** @type {Record<string, any>} */ global) {
  const Engine = Date;
  const { parse, UTC } = Engine;
  const day = 86_400_000;

  /** @type {(instant: number) => number} */
  const offsetAt = (instant) => new Engine(instant).getTimezoneOffset() * 60_000;

  /** instantOf takes a local time that was read as UTC. A repeated or skipped one has the earlier offset. @type {(local: number) => number} */
  function instantOf(local) {
    const offsets = [offsetAt(local - day), offsetAt(local + day)];
    return local + (offsets.find((offset) => offsetAt(local + offset) === offset) ?? offsets[0]);
  }

  /** @type {(text: unknown) => number} */
  function parseLocal(text) {
    const read = parse(`${text}`);
    const hasZone = /\d(Z|:\d\d(\.\d+)? ?[+-]\d)|GMT|UT|[ECMP][SD]T|^[\d-]+$/i.test(`${text}`);
    const local = parse(/\dT\d/.test(`${text}`) ? `${text}Z` : `${text} GMT`);
    return !hasZone && local + offsetAt(local) === read ? instantOf(local) : read;
  }

  /** @type {(args: any[]) => any[]} */
  function corrected(args) {
    if (args.length > 1) return [instantOf(Reflect.apply(UTC, Engine, args))];
    return typeof args[0] === "string" ? [parseLocal(args[0])] : args;
  }

  global.Date = new Proxy(Engine, { construct: (_, args, target) => Reflect.construct(Engine, corrected(args), target) });
  global.Date.parse = parseLocal;
  global.Date.prototype.constructor = global.Date;

  for (const field of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    const setUTC = global.Date.prototype[`setUTC${field}`];
    global.Date.prototype[`set${field}`] = function (/** @type {unknown[]} */ ...args) {
      const local = new Engine(+this - offsetAt(+this));
      return this.setTime(instantOf(setUTC.apply(local, args)));
    };
  }
})(globalThis);
