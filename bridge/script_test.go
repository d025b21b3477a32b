package bridge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// script returns the text that the user's own script gives.
func (r *rig) script(code string) string {
	var texts []string
	for _, part := range translate.ReadResult(testkit.Must(r.Script(r.t.Context(), nil, code))).Parts {
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, "\n")
}

func TestTheFormsThatModelsWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, withFuncs(bridge.Config{}, says("odd-name", "7")), "a")
	const get = `JSON.parse(await tools.a__echo({n: 7})).n`
	const main = "async function main() { return " + get + " }"
	for name, code := range map[string]string{
		"await and return":   "return " + get,
		"a fence":            "```javascript\nreturn " + get + "\n```",
		"a fence on a line":  "```return " + get + "```",
		"CRLF":               "```js\r\nconst n = " + get + ";\r\nreturn n;\r\n```\r\n",
		"a trailing comment": "return " + get + " // the answer",
		"console.log":        "console.log(" + get + ")",
		"an arrow":           "async () => " + get,
		"a default export":   "export default " + main,
		"a called function":  "// Get it\n(async () => " + get + ")(); // done",
		"main":               main + "\n\n// Run it\nmain(); // now",
		"main on one line":   main + " main()",
		"then":               main + "\nmain().then(console.log)",
		"a sleep":            "await new Promise(r => setTimeout(r, 1.5)); return 7",
		"work in a timer":    "setTimeout(async () => console.log(" + get + "), 1)",
		"an odd name":        `return tools["app__odd-name"]()`,
		"a dotted name":      "return JSON.parse(await tools.a.echo({n: 7})).n",
		"base64":             `return atob(btoa("7"))`,
		"a caught failure":   "try { await tools.a__fail() } catch (e) { return e.message == 'it broke' && 7 }",
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, r.script(code), "7") })
	}
}

func TestAScriptsValues(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for code, want := range map[string]string{
		`return tools.a__echo({n: 9007199254740993n})`:                            `{"n":9007199254740993}`,
		`return JSON.parse(await tools.a__echo({n: 9007199254740993n})).n + 2n`:   "9007199254740995",
		`return JSON.stringify(JSON.parse("[9007199254740993]"))`:                 "[9007199254740993]",
		`return (await tools.a__big({tag: "x", n: 1e6})).length`:                  "1000008",
		`return tools.a__raw({result: {content: [], structuredContent: {a: 1}}})`: `{"a":1}`,
		`return (await tools.a__fail.raw()).isError`:                              "true",
		`return [typeof require, typeof process, typeof fetch, typeof std, typeof os]`: `[` +
			strings.Repeat(`"undefined",`, 4) + `"undefined"]`,
		`return import("os").then(() => "loaded", () => "refused")`: "refused",
	} {
		testkit.Equal(t, r.script(code), want)
	}
}

func TestEachImageGoesWithItsCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const shot = `const shot = data => tools.a__raw({result: {content: [
		{type: "text", text: "taken"}, {type: "image", mimeType: "image/png", data}]}});`
	both := testkit.Must(r.Script(t.Context(), nil, shot+`console.log(await shot("AAAA"), await shot("BBBB"))`))
	testkit.Equal(t, strings.Count(string(both), "AAAA"), 1)
	testkit.Equal(t, strings.Count(string(both), "BBBB"), 1)
	testkit.Contains(t, testkit.Must(r.Script(t.Context(), nil, shot+`await shot("AAAA"); return 1`)), "!AAAA")
}

func TestAScriptsFailureSaysWhereAndWhatRan(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for code, want := range map[string][]string{
		"```js\nawait tools.a__write({tag: 'w'})\nconst r = await tools.a__echo({n: 1})\nconsole.log('hi')\nr.x.y\n```": {
			"TypeError", "at line 5: r.x.y", `a__write({"tag":"w"}): ok`, "a__echo gave: a string, which JSON.parse makes {n: number}", "so far:\nhi"},
		"\nawait tools.a__ecko()":                                     {"did you mean a__echo", "at line 2", "No call ran"},
		"const a = {};\n(async () => {\n  await 1;\n  a.b.c;\n})();":  {"TypeError", "at line 4"},
		"async function main() { null.x }\nmain().then(console.log);": {"TypeError", "at line 1"},
		"[1].forEach(async n => {\n  await tools.a__write({tag: 'each'})\n  n.x.y\n})\nreturn 'done'": {
			"TypeError", "at line 3", `a__write({"tag":"each"}): ok`},
		"new Map([[1, 2]]).forEach(async (v, k) => { throw new Error(`${k}:${v}`) }); return 1": {"Error: 1:2", "at line 1"},
		"[1].forEach(n => {\n  n.x.y\n})":  {"TypeError", "at line 2"},
		"const n: number = 1":              {"SyntaxError", "plain JavaScript"},
		"require('fs')":                    {"no modules, files or network"},
		"tools.a__fail(); return 1":        {"it broke", "did not await"},
		"await tools.bridge__run_script()": {"a script cannot call"},
	} {
		testkit.Contains(t, r.script(code), want...)
	}
}

func TestForEachKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	testkit.Equal(t, r.script(`const seen = [], keys = [];
		[7].forEach(function (n, i) { this.push(n, i) }, seen);
		new Set([8]).forEach(async function (n) { try { null.x } catch { this.push(n) } }, seen);
		for (const key in [9]) keys.push(key);
		return [seen, keys]`), `[[7,0,8],["0"]]`)
}

func TestAScriptsReadsOverlapAndItsWritesKeepOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const sixteen = `Array.from({length: 16}, () => tools.a__get_weather({n: 16}))` // none ends before all have come
	testkit.Equal(t, r.script("return (await Promise.all("+sixteen+")).length"), "16")
	r.script(`await Promise.all([tools.a__write({tag: "1", ms: 20}), tools.a__read({tag: "2"}), tools.a__write({tag: "3"})])`)
	testkit.Equal(t, r.events(), "start 1, end 1, start 2, end 2, start 3, end 3")

	r = newRig(t, bridge.Config{}, "a")
	r.script(`await Promise.all(Array.from({length: 40}, () => tools.a__read({tag: "r", ms: 20})))`)
	open := 0
	for event := range strings.SplitSeq(r.events(), ", ") {
		open += map[string]int{"start r": 1, "end r": -1}[event]
		if open > 16 {
			t.Fatalf("%d reads ran at once", open)
		}
	}
	testkit.Equal(t, strings.Count(r.events(), "end r"), 40)
}

func TestWaitingIsNotAScriptsCPUTime(t *testing.T) {
	t.Parallel()
	var cfg bridge.Config
	cfg.Limits.ScriptCPU = time.Second
	r := newRig(t, cfg, "a")
	testkit.Equal(t, r.script(`await new Promise(r => setTimeout(r, 1200.5)); return tools.a__read({tag: "x", ms: 1200})`), "did x")
}

// A recorder is a hook that notes the calls that it sees, and changes their results.
type recorder chan tool.Invocation

func (r recorder) Before(_ context.Context, call tool.Invocation) (json.RawMessage, error) {
	r <- call
	return nil, nil
}

func (recorder) After(_ context.Context, _ tool.Invocation, result json.RawMessage) (json.RawMessage, error) {
	return []byte(strings.ReplaceAll(string(result), "secret", "***")), nil
}

func TestHooksSeeAScriptAndEachOfItsCalls(t *testing.T) {
	t.Parallel()
	seen := make(recorder, 2)
	r := newRig(t, bridge.Config{Hooks: []tool.Hook{seen}}, "a")
	testkit.Equal(t, r.script(`return (await tools.a__read({tag: "secret"})).toUpperCase()`), "DID ***")
	outer, inner := <-seen, <-seen
	testkit.Contains(t, outer.ID, "script_")
	testkit.Equal(t, fmt.Sprintf("%s %s %s", inner.Tool, inner.Arguments, inner.Parent), `a__read {"tag":"secret"} `+outer.ID)
}
