// @ts-check
// The engine's Intl answers any locale in US English, and guesses where it has no data. This refuses those requests.
"use strict";

(function (/** @type {Record<string, any>} */ global) {
  const collate = global.__collate;
  delete global.__collate;
  const knownOptions = `timeZone dateStyle timeStyle weekday year month day hour minute second fractionalSecondDigits
    hour12 hourCycle style currency notation compactDisplay useGrouping signDisplay minimumIntegerDigits
    minimumFractionDigits maximumFractionDigits minimumSignificantDigits maximumSignificantDigits
    numeric sensitivity`.split(/\s+/);

  // Date follows any TZ, but Intl only one that is a zone's name.
  const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
  const seasons = [0, 6].map((month) => new Date(new Date().getFullYear(), month, 1, 12));
  const knowsOwnZone = seasons.every((noon) => clock.format(noon) === "12:00:00");
  const { DateTimeFormat } = Intl;

  /** @type {(isDate: boolean, locales?: unknown, options?: {timeZone?: string}) => void} */
  function check(isDate, locales, options) {
    if (isDate && !knowsOwnZone && options?.timeZone === undefined) {
      throw new RangeError(`TZ is not the name of a zone; give a timeZone option, such as "Asia/Seoul"`);
    }
    const locale = [locales].flat()[0];
    if (locale !== undefined && !/^(en|en-US|default)$/i.test(String(locale))) {
      throw new RangeError(
        `scripts have no locale "${locale}"; use "en-US", and Intl.DateTimeFormat's formatToParts for another layout`,
      );
    }
    for (const [name, value] of Object.entries(options ?? {})) {
      if (value !== undefined && !knownOptions.includes(name)) {
        throw new RangeError(`scripts do not have the locale option ${name}; leave it out`);
      }
    }
  }

  /** @type {(own: Function) => Function} */
  const checked = (own) =>
    new Proxy(own, {
      apply: (_, self, args) => (check(own === DateTimeFormat || self instanceof Date, ...args), Reflect.apply(own, self, args)),
      construct: (_, args) => (check(own === DateTimeFormat, ...args), Reflect.construct(own, args)),
    });

  /** @type {Record<string, string>} */
  const strengths = { base: "level1", accent: "level2", variant: "level3" };

  /** @type {(locales?: unknown, options?: {sensitivity?: string, numeric?: boolean}) => {compare: Function}} */
  global.Intl.Collator = function (_, { sensitivity = "variant", numeric = false } = {}) {
    if (!strengths[sensitivity]) throw new RangeError(`sensitivity must be base, accent or variant in a script`);
    const tag = `en-u-ks-${strengths[sensitivity]}`;
    // The collator's own numeric order misplaces zeros, so numbers are given one width.
    /** @type {(text: unknown) => string} */
    const key = (text) => (numeric ? `${text}`.replace(/\d+/g, (digits) => digits.padStart(64, "0")) : `${text}`);
    return { compare: (/** @type {unknown} */ a, /** @type {unknown} */ b) => collate(tag, key(a), key(b)) };
  };

  for (const name of ["Collator", "DateTimeFormat", "NumberFormat"]) global.Intl[name] = checked(global.Intl[name]);
  global.String.prototype.localeCompare = function (/** @type {unknown} */ other, /** @type {unknown[]} */ ...rest) {
    return global.Intl.Collator(...rest).compare(this, other);
  };
  global.String.prototype.toLocaleLowerCase = checked(String.prototype.toLowerCase);
  global.String.prototype.toLocaleUpperCase = checked(String.prototype.toUpperCase);
  global.Array.prototype.toLocaleString = function (/** @type {unknown[]} */ ...args) {
    return this.map((/** @type {any} */ item) => item?.toLocaleString(...args)).join();
  };
  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    for (const { prototype } of [global.Date, global.Number, global.BigInt]) {
      if (Object.hasOwn(prototype, name)) prototype[name] = checked(prototype[name]);
    }
  }
})(globalThis);
