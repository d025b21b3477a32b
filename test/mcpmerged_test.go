package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	anyCall      = "bridge__call_tool"
	readOnlyCall = "bridge__call_read_only_tool"
	readRest     = "bridge__read_instructions"
)

func (c *lineClient) instructions() string {
	return rawjson.Text([]byte(c.greeting), "result", "instructions")
}

// clientOfVersion has made its handshake in that version.
func (u *user) clientOfVersion(version string, args ...string) *lineClient {
	c := u.lineClient(true, "{}", args...)
	c.modern = false
	greeting := c.ask("initialize",
		`{"protocolVersion":"`+version+`","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`)
	testkit.Contains(u.t, greeting, version)
	return c
}

func TestMergedInstructionsGiveEachServerAShare(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		u.configure(object{
			"a":      u.fake("-instructions", strings.Repeat("α", 9000)+"END OF A"),
			"b":      u.fake("-instructions", strings.Repeat("😀", 3000)+"END OF B"),
			"hidden": u.fake("-instructions", "HIDDEN"),
			"plain":  u.fake(),
			"z":      u.fake("-instructions", "Short and whole."),
		}, object{"permissions": object{"deny": []string{"hidden__*"}}})
		u.ok("tools")
		for _, args := range [][]string{nil, {"--search"}} {
			c := u.lineClient(modern, "{}", args...)
			text := c.instructions()
			first, _, _ := strings.Cut(text, "\n")
			testkit.Equal(t, first, "Tools of these servers: a, b, plain, z.")
			if size := len(utf16.Encode([]rune(text))); size > 4096 || size < 4080 {
				t.Errorf("the instructions have %d characters, want just under 4,096", size)
			}
			testkit.Contains(t, text, strings.Repeat("α", 1800), strings.Repeat("😀", 900), "Short and whole.",
				readRest, "!HIDDEN", "!\uFFFD")
			testkit.Contains(t, c.ask("tools/list", "{}"), readRest)
			testkit.Contains(t, c.call(readRest, `{"server":"b"}`), "END OF B")
			testkit.Contains(t, c.call(readRest, `{"server":"hidden"}`), `"isError":true`, "!HIDDEN")
		}
		few := u.lineClient(modern, "{}", "--server", "z")
		testkit.Contains(t, few.instructions(), "servers: z.", "Short and whole.", "!"+readRest)
		testkit.Contains(t, few.ask("tools/list", "{}"), "!"+readRest)
		testkit.Contains(t, few.call(readRest, `{"server":"a"}`), "!END OF A")
		testkit.Contains(t, u.lineClient(modern, "{}", "a").instructions(), "END OF A")
	})
}

func TestAQuestionNamesItsServerAmongSeveral(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := twoServers(t, nil)
		c := u.lineClient(modern, canBeAsked)
		text, reply := c.question("b__elicit", "{}")
		testkit.Contains(t, text, `"The server \"b\" asks: Which size?"`)
		c.answer(reply(`{"action":"decline"}`))
		text, _ = u.lineClient(modern, canBeAsked, "a").question("elicit", "{}")
		testkit.Contains(t, text, `"message":"Which size?"`)
	})
}

func TestCallToolsRunNothingWithMisplacedArguments(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	c := u.lineClient(true, "{}", "--search", "--yes")
	for arguments, want := range map[string]string{
		`{"name":"a__write","tag":"x","dryRun":true}`:      `no place for \"tag\"`,
		`{"name":"a__write","args":{"tag":"x"}}`:           `no place for \"args\"`,
		`{"name":"a__write","arguments":{},"dryRun":true}`: `no place for \"dryRun\"`,
		`{"name":"a__write","arguments":["x"]}`:            "must be a JSON object",
		`{"arguments":{"name":"a__write"}}`:                "needs a tool's name",
		`{"name":"bridge__run_script","code":"return 1"}`:  `no place for \"code\"`,
	} {
		testkit.Contains(t, c.call(anyCall, arguments), `"isError":true`, want)
	}
	testkit.Contains(t, c.call(readOnlyCall, `{"name":"a__read","tag":"x"}`), "no place for")
	testkit.Contains(t, testkit.Read(u.journal), "!start")
}

func TestTheReadOnlyCallToolOnlyReads(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	c := u.lineClient(true, "{}", "--search", "--yes")
	hints := map[string]bool{}
	for entry := range rawjson.Items(rawjson.Get([]byte(c.ask("tools/list", "{}")), "result", "tools")) {
		hints[rawjson.Text(entry, "name")] = rawjson.Bool(entry, "annotations", "readOnlyHint")
	}
	testkit.Equal(t, fmt.Sprint(hints[readOnlyCall], hints[anyCall]), "true false")
	testkit.Contains(t, c.call("bridge__search_tools", `{"query":"a__get_weather"}`), `\"callWith\":\"`+readOnlyCall)
	testkit.Contains(t, c.call("bridge__search_tools", `{"query":"a__write"}`), `\"callWith\":\"`+anyCall)
	testkit.Contains(t, c.call(readOnlyCall, toolParams("a__get_weather", `{"tag":"Oslo"}`)), "sunny in Oslo")
	testkit.Contains(t, c.call(readOnlyCall, toolParams("a__write", `{"tag":"x"}`)), "not read-only", anyCall)
	script := toolParams("bridge__run_script", `{"code":"return 1"}`)
	testkit.Contains(t, c.call(readOnlyCall, script), "not read-only")
	testkit.Contains(t, testkit.Read(u.journal), "!start")

	denied := u.lineClient(true, "{}", "--search", "--deny", anyCall)
	testkit.Contains(t, denied.ask("tools/list", "{}"), `!"name":"`+readOnlyCall)
	testkit.Contains(t, denied.call(readOnlyCall, toolParams("a__echo", "{}")), "no tool is named")
}

func TestAClientsRefusalComesWithTheRemedy(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		c := fakeUser(t, nil).lineClient(modern, canBeAsked, "--search")
		for _, action := range []string{"decline", "cancel"} {
			_, reply := c.question(anyCall, toolParams("a__write", "{}"))
			testkit.Contains(t, c.answer(reply(`{"action":"`+action+`"}`)),
				"not run", "MCP client answered", action, "add a__write to permissions.allow", "--yes", "!user declined")
		}
	})
}

func TestAnMCPClientKeepsItsOwnTimeLimits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{
		"a":      u.fake(),
		"strict": set(u.fake(), "timeout", "200ms"),
		"capped": set(u.fake(), "maxTimeout", "400ms"),
	}, object{"limits": object{"timeout": "200ms"}})
	c := u.lineClient(true, "{}")
	silent := c.send("tools/call", toolParams("a__write", `{"tag":"silent","ms":800}`))
	testkit.Eventually(t, "the write's start", func() bool { return strings.Contains(testkit.Read(u.journal), "start silent") })
	testkit.Contains(t, c.call("a__write", `{"tag":"queued"}`), "did queued")
	testkit.Contains(t, c.answer(silent), "did silent")
	const endless = `{"ms":600000}`
	testkit.Contains(t, c.call("strict__write", endless), "timed out after 200ms")
	testkit.Contains(t, c.call("capped__write", endless), "timed out after 400ms", "maxTimeout")
}

func TestAHungServerIsFoundOnceItsClientGivesUp(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a__read", "a__write"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, object{"limits": object{"timeout": "1s"}})
			c := u.lineClient(true, "{}")
			pid := c.pidOfA()
			id := c.send("tools/call", toolParams(name, `{"tag":"x","ms":600000}`))
			testkit.Eventually(t, "the call's start", func() bool { return strings.Contains(testkit.Read(u.journal), "start x") })
			testkit.Equal(t, syscall.Kill(pid, syscall.SIGSTOP), nil)
			c.cancel(id)
			testkit.Eventually(t, "the hung server's end", func() bool { return syscall.Kill(pid, 0) != nil })
			testkit.Contains(t, c.call("a__get_weather", `{"tag":"Oslo"}`), "sunny in Oslo")
		})
	}
}

func TestASignInPageReachesEachVersion(t *testing.T) {
	t.Parallel()
	const page = "https://example.test/sign-in"
	const refuse = `{"say":[{"jsonrpc":"2.0","id":"ID","error":{"code":-32042,"message":"Sign in","data":` +
		`{"elicitations":[{"mode":"url","elicitationId":"e1","url":"` + page + `","message":"Connect"}]}}}]}`
	u := twoServers(t, nil)
	testkit.Contains(t, u.lineClient(false, "{}").call("a__echo", refuse), `"code":-32042`, page)
	testkit.Contains(t, u.lineClient(false, "{}", "--search").call(anyCall, toolParams("a__echo", refuse)), `"code":-32042`, page)
	for _, c := range []*lineClient{u.lineClient(true, "{}"), u.lineClient(true, canBeAsked), u.clientOfVersion("2025-06-18")} {
		testkit.Contains(t, c.call("a__echo", refuse), `"isError":true`, "open "+page, `!"code"`)
	}

	c := u.lineClient(true, `{"elicitation":{"url":{}}}`)
	text, reply := c.question("a__echo", refuse)
	testkit.Contains(t, text, "input_required", `"mode":"url"`, page, `\"a\" asks: Connect`, "!elicitationId")
	testkit.Contains(t, c.answer(reply(`{"action":"decline"}`)), `"isError":true`, page)
	_, reply = c.question("b__echo", refuse)
	testkit.Contains(t, c.answer(reply(`{"action":"accept"}`)), "input_required") // it was sent again, and refused again
}

func TestOlderClientsGetOnlyTheirKindsOfContent(t *testing.T) {
	t.Parallel()
	const link = `{"type":"resource_link","name":"n","uri":"https://example.test/n"}`
	const audio = `{"type":"audio","mimeType":"audio/wav","data":"AAAA"}`
	u := newUser(t)
	prompt := `{"prompts/get":{"messages":[{"role":"user","content":` + link + `},{"role":"user","content":` + audio + `}]}}`
	u.configure(object{"a": u.withParts("A", "-results", testkit.Write(t, u.home+"/results", prompt))}, nil)
	for version, want := range map[string]string{
		"2024-11-05": "[text resource]", "2025-03-26": "[text audio]", "2025-06-18": "[resource_link audio]",
	} {
		c := u.clientOfVersion(version, "a")
		result := c.call("raw", `{"result":{"content":[`+link+`,`+audio+`]}}`)
		messages := c.ask("prompts/get", `{"name":"greet"}`)
		var inResult, inPrompt []string
		for block := range rawjson.Items(rawjson.Get([]byte(result), "result", "content")) {
			inResult = append(inResult, rawjson.Text(block, "type"))
		}
		for message := range rawjson.Items(rawjson.Get([]byte(messages), "result", "messages")) {
			inPrompt = append(inPrompt, rawjson.Text(message, "content", "type"))
		}
		testkit.Equal(t, fmt.Sprint(version, inResult, inPrompt), version+want+" "+want)
		testkit.Contains(t, result, "https://example.test/n", "AAAA", "audio/wav")
	}
}
