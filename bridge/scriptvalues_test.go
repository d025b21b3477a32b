package bridge_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// gives checks the whole output of each script.
func (r *rig) gives(outputs map[string]string) {
	r.t.Helper()
	for code, want := range outputs {
		if got := r.script(code); got != want {
			r.t.Errorf("%s\ngave %s\nwant %s", code, got, want)
		}
	}
}

// refuses checks that each script fails with those words, before any call.
func (r *rig) refuses(failures map[string]string) {
	r.t.Helper()
	for code, want := range failures {
		testkit.Contains(r.t, code+": "+r.script(code), "The script failed", want, "No call ran")
	}
}

func TestARejectionFailsAScriptUnlessItIsHandled(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const broken = "cannot read property 'x' of null"
	r.refuses(map[string]string{
		`async function main() { await 1; null.x } main(); return "done"`:      broken,
		`Promise.resolve().then(() => null.x); return "done"`:                  broken,
		`[1, 2].map(async n => { await n; throw Error("no " + n) }); return 1`: "Error: no 1",
		`await new Promise(async done => { await 1; null.x; done() })`:         broken,
		`return [1, 2].filter(async n => n > 1)`:                               "does not wait",
		`queueMicrotask(() => null.x); return 1`:                               broken,
		`(async () => null.x)().finally(() => {}); return 1`:                   broken,
	})
	testkit.Contains(t, r.script(`tools.a__echo().then(() => null.x); return 1`), "The script failed", broken)
	testkit.Contains(t, r.script(`Promise.reject(); return 1`), "The script failed: undefined")
	r.gives(map[string]string{
		`const p = tools.a__fail(); await tools.a__write({tag: "w"}); try { await p } catch { return 1 }`: "1",
		`const p = Promise.reject(1); await new Promise(r => setTimeout(r, 2)); return p.catch(n => n)`:   "1",
		`tools.a__fail().catch(e => console.log(e.message)); return 1`:                                    "it broke\n1",
		`return Promise.allSettled([Promise.reject(Error("no"))])`:                                        `[{"status":"rejected","reason":"Error: no"}]`,
		`for (let i = 0; i < 1e4; i++) try { await (async () => null.x)() } catch {} return 1`:            "1",
	})
}

func TestAValueIsConvertedOrRefusedOnEachWayOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for _, way := range []string{"return tools.a__echo", "return ", "console.log", "return JSON.stringify"} {
		r.gives(map[string]string{
			way + `({m: new Map([["k", new Set([1n])]]), b: new Uint8Array([1, 2]), r: /a/g, no: undefined})`: `{"m":{"k":[1]},"b":[1,2],"r":"/a/g"}`,
			way + `({e: new RangeError("far"), d: new Date(0), twice: Array(2).fill({})})`:                    `{"e":"RangeError: far","d":"1970-01-01T00:00:00.000Z","twice":[{},{}]}`,
		})
		for value, want := range map[string]string{
			`(async () => 1)()`:           "of type Promise",
			`NaN`:                         "NaN",
			`-1 / 0`:                      "-Infinity",
			`undefined`:                   "undefined",
			`() => 1`:                     "of type Function",
			`Symbol()`:                    "of type Symbol",
			`new Map().keys()`:            "of type Map Iterator",
			`new ArrayBuffer(1)`:          "of type ArrayBuffer",
			`new Date("soon")`:            "an invalid Date",
			`new Map([[1, 1], ["1", 2]])`: "a Map whose keys",
			`new (class { #hidden = 1 })`: "an instance without",
		} {
			r.refuses(map[string]string{way + `({a: {}, list: [[], ` + value + `]})`: ".list[1] is " + want})
		}
		r.refuses(map[string]string{`const m = new Map(); m.set("me", m); ` + way + `({m})`: ".m.me is an object that contains itself"})
	}
	testkit.Contains(t, r.script(`return [1, 2].map(async n => n)`), "the returned value[0] is of type Promise", "Promise.all")
}

func TestNoObjectBecomesMeaninglessText(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	r.refuses(map[string]string{
		"await tools.a__write({tag: `${(async () => 1)()}`})":   "type Promise was used as text",
		`await tools.a__write({tag: encodeURIComponent({})})`:   "type Object was used as text",
		`await tools.a__write({tag: [{}].join()})`:              "type Object was used as text",
		`await tools.a__write({tag: new Map().toString()})`:     "type Map was used as text",
		`await tools.a__write(structuredClone({a: new Set()}))`: "only plain objects",
	})
	r.gives(map[string]string{
		`return tools.a__echo({text: "[object Object]"})`:         `{"text":"[object Object]"}`,
		`return Object.prototype.toString.call([])`:               "[object Array]",
		`return Object.entries({b: {}, a: {}}).sort()`:            `[["a",{}],["b",{}]]`,
		`return JSON.stringify({a: 1, b: 2}, ["b"], 1)`:           "{\n \"b\": 2\n}",
		`return JSON.stringify([NaN], (k, v) => v !== v ? 0 : v)`: "[0]",
		`return structuredClone({a: [1n, null]})`:                 `{"a":[1,null]}`,
	})
}

func TestLocaleFunctionsAreRightOrRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const evening = `return new Date("2027-01-04T20:00Z")`
	r.gives(map[string]string{
		evening + `.toLocaleDateString("en-US", {timeZone: "Asia/Seoul"})`:                           "1/5/2027",
		`return new Intl.NumberFormat("en", {style: "currency", currency: "USD"}).format(1234.5)`:    "$1,234.50",
		`return [[1234.5].toLocaleString("en", {maximumFractionDigits: 0}), 1000n.toLocaleString()]`: `["1,235","1,000"]`,
		`return ["b", "Z", "é", "A", "a"].sort((a, b) => a.localeCompare(b)).join("")`:               "aAbéZ",
		`return ["v10", "v9", "v0"].sort(new Intl.Collator("en", {numeric: true}).compare)`:          `["v0","v9","v10"]`,
		`return "a".localeCompare("Á", undefined, {sensitivity: "base"})`:                            "0",
	})
	r.refuses(map[string]string{
		evening + `.toLocaleDateString("en-CA", {timeZone: "Asia/Seoul"})`: `no locale "en-CA"`,
		evening + `.toLocaleString("en", {timeZone: "Asia/Soul"})`:         "Asia/Soul",
		evening + `.toLocaleString("en", {calendar: "hebrew"})`:            "option calendar",
		`"ä".localeCompare("z", "sv")`:                                     `no locale "sv"`,
		`"i".toLocaleUpperCase("tr")`:                                      `no locale "tr"`,
		`Intl.NumberFormat("de")`:                                          `no locale "de"`,
	})
}

func TestACallsValueHasOneShape(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const read = `const read = (...texts) => tools.a__raw({result: {content: texts.map(text => ({type: "text", text}))}});`
	r.gives(map[string]string{
		read + `return [await read("1.10"), await read("null"), await read('{"v": 1.10}')]`:            `["1.10","null","{\"v\": 1.10}"]`,
		read + `return [await read(), await read("{}"), await read("{}", "{}")]`:                       `["","{}","{}\n{}"]`,
		`return (await tools.a__raw({result: {content: [{type: "resource_link", uri: "a"}]}}))[0].uri`: "a",
	})
	testkit.Contains(t, r.script(`const {n} = await tools.a__echo({n: 1})`), "use JSON.parse(text).n")
}
