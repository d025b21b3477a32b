package test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const explainedTools = `{"tools": [
{"name": "draw", "description": "Draws a figure.", "outputSchema": {"properties": {"id": {"type": "integer"}}},
 "inputSchema": {"type": "object", "required": ["color", "size", "frame"],
  "$defs": {"Frame": {"type": "object", "required": ["width"], "properties": {
    "width": {"type": "integer", "description": "In pixels"}, "label": {"type": "string"},
    "style": {"enum": ["solid", "dotted"]}}}},
  "properties": {"color": {"enum": ["red", "dark blue"]}, "size": {"type": "number", "minimum": 10},
    "fill": {"type": "boolean", "default": true}, "frame": {"$ref": "#/$defs/Frame"},
    "frame.id": {"type": "integer"}, "data": {"type": "string"},
    "labels": {"type": "object", "additionalProperties": {"type": "string"}}}}},
{"name": "인사", "inputSchema": {"required": ["이름"], "properties": {"이름": {"type": "string", "examples": ["철수"]}}}},
{"name": "odd.values", "inputSchema": {"required": ["a", "b", "c", "d", "-e"], "properties": {
  "a": {"const": "it's $(touch ran) \\\\' \\"}, "b": {"const": "@notes"}, "c": {"const": "x\n\u001b[2J\u202e"},
  "d": {"examples": ["12"]}, "-e": {"const": "!!*"}}}},
{"name": "odd keys; touch ran", "inputSchema": {"required": ["a=b"], "properties": {"a=b": {"const": "'"}}}},
{"name": "loop", "inputSchema": {"required": ["next"], "properties": {"next": {"$ref": "#"}}}}
]}`

// explainedUser has those tools on a server of that name, and each echoes its call.
func explainedUser(t *testing.T, server string) *user {
	u := newUser(t)
	u.configure(object{server: u.fake("-listing", testkit.Write(t, u.home+"/listing.json", explainedTools))}, nil)
	return u
}

func TestAToolExplainsItself(t *testing.T) {
	t.Parallel()
	u := explainedUser(t, "art")
	page := u.ok("tools", "art__draw")
	testkit.Contains(t, page, "Draws a figure.", `color: "red" | "dark blue" (required)`, "(required, minimum 10)",
		"fill: boolean (default true)", "frame.width: integer (required)", "In pixels", "{id?: integer}")
	testkit.Equal(t, u.ok("call", "draw", "size=1", "--help"), page)
	testkit.Contains(t, u.ok("tools", "draw", "--json"), `{"name":"art__draw"`, `"input_schema"`)
	testkit.Contains(t, u.ok("tools", "art"), "art__draw", "art__loop", "!bridge__")
	testkit.Contains(t, u.ok("call", "--help"), "key=@base64:file")
	u.start("call", "drew", "--help").exits(2, "did you mean art__draw?")
}

func TestAnExampleCanBePasted(t *testing.T) {
	t.Parallel()
	u := explainedUser(t, "-그림")
	for name, want := range map[string]string{
		"draw":                `{"color":"red","size":10,"frame":{"width":1}}`,
		"인사":                  `{"이름":"철수"}`,
		"odd.values":          `{"a":"it's $(touch ran) \\\\' \\","b":"@notes","c":"x\n\u001b[2J\u202e","d":"12","-e":"!!*"}`,
		"odd keys; touch ran": `{"a=b":"'"}`,
	} {
		page := u.ok("tools", name)
		testkit.Contains(t, page, "!\x1b", "!\u202e")
		_, line, _ := strings.Cut(page, "\nExample:\n")
		shell := u.spawn("sh", "-c", line)
		shell.exits(0)
		got := strings.TrimPrefix(shell.stdout.String(), name+" ")
		testkit.Equal(t, encode(testkit.Decode[object](t, got)), encode(testkit.Decode[object](t, want)))
	}
	testkit.Equal(t, len(testkit.Must(os.ReadDir(u.dir))), 0)
	testkit.Contains(t, u.ok("tools", "loop"), "Example:")
}

func TestShorterNamesOfTools(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	other := testkit.Write(t, u.home+"/other.json", `{"tools":[{"name":"write"},{"name":"a.read"},{"name":"인사"}]}`)
	servers := object{"a": u.fake(), "내.서버": u.fake("-listing", other)}
	u.configure(servers, object{"permissions": object{"deny": []string{"a__big"}}})
	for _, name := range []string{"인사", "내.서버__인사", "내.서버.인사", "내.서버/인사"} {
		testkit.Contains(t, u.ok("call", name), "인사 {}")
	}
	u.start("call", "write").exits(2, "a__write or 내.서버__write")
	u.start("call", "a.read").exits(2, "a__read or 내.서버__a.read")
	testkit.Contains(t, u.ok("calls"), "!write", "!read")
	for _, name := range []string{"big", "a.big", "a/big"} {
		u.start("call", name).exits(1, "a__big is denied")
	}
	u.start("call", "인사", "--deny", "내.서버__*").exits(1, "is denied")

	servers["내.서버"] = object{"command": "false"}
	u.configure(servers, nil)
	u.start("call", "write").exits(2, "a__write", `server "내.서버", which cannot be listed`)
	u.start("call", "내.서버/write").exits(1, "exit status 1")
	u.ok("call", "a/env")
	image := `result:={"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}]}`
	u.start("call", "a/raw", image, "--save", "out").exits(0, "out/a__raw-1.png")
}

func TestNestedKeysAndBase64(t *testing.T) {
	t.Parallel()
	u := explainedUser(t, "art")
	testkit.Write(t, u.dir+"/a.png", "\x89PNG\xff")
	draw := func(words ...string) *process {
		return u.start(append([]string{"call", "draw", "color=red", "size=10", "frame.width=3"}, words...)...)
	}
	draw("frame.label=7", "frame.id=4", "labels.k8s.io/app=1", "data=@base64:a.png").exits(0,
		`"frame":{"width":3,"label":"7"}`, `"frame.id":4`, `"labels":{"k8s.io/app":"1"}`, `"data":"iVBOR/8="`)
	draw("data=@a.png").exits(2, "data=@base64:a.png")
	draw("frame.width=4").exits(2, "frame.width is given twice")
	draw("frame.lable=x").exits(2, "did you mean label?")
	draw("lables.x=y").exits(2, "did you mean labels?")
	u.start("call", "draw", "frame.width=wide").exits(2, "frame.width must be a number")
}

func TestCompletionOfArguments(t *testing.T) {
	t.Parallel()
	u := explainedUser(t, "art")
	u.ok("tools")
	testkit.Write(t, u.dir+"/figs/one.png", "")
	for start, want := range map[string]string{
		"color=":             "color=red\n:4\n",
		"fill=t":             "fill=true\n:4\n",
		"frame.w":            "frame.width=\tIn pixels\n:6\n",
		"frame.style=d":      "frame.style=dotted\n:4\n",
		"data=@fi":           "data=@figs/\n:6\n",
		"data=@base64:figs/": "data=@base64:figs/one.png\n:4\n",
	} {
		testkit.Equal(t, u.ok("__complete", "call", "draw", start), want)
	}
}
