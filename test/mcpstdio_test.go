package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func twoServers(t *testing.T, settings object) *user {
	u := newUser(t)
	u.configure(object{"a": u.withParts("A"), "b": u.withParts("B")}, settings)
	return u
}

func TestStdioPassesValuesExactly(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		c := twoServers(t, nil).lineClient(modern, "{}")
		const odd = `"x-odd":{"z":` + pastFloat + `,"a":1.50}`
		progress := `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"TOKEN","progress":1,` + odd + `}}`
		got := c.ask("tools/call", `{"name":"a__echo","arguments":{"n":`+pastFloat+`,"say":[`+progress+`]},`+
			`"_meta":{"progressToken":`+pastFloat+`,"trace":`+pastFloat+`}}`)
		testkit.Contains(t, got, `\"n\":`+pastFloat, `\"trace\":`+pastFloat)
		testkit.Contains(t, c.hears("notifications/progress"), odd, `"progressToken":`+pastFloat)
		testkit.Contains(t, c.call("a__raw", `{"result":{"content":[],"_meta":{`+odd+`},"y":{`+odd+`}}}`), `"y":{`+odd, `"_meta":{`+odd)
		failure := `{"jsonrpc":"2.0","id":"ID","error":{"code":-31000,"message":"no","data":{` + odd + `}}}`
		testkit.Contains(t, c.call("a__echo", `{"say":[`+failure+`]}`), `"code":-31000`, odd)
		testkit.Contains(t, c.ask("prompts/list", "{}"), `"x-big":`+pastFloat)
		testkit.Contains(t, c.ask("resources/list", "{}"), `"size":`+pastFloat)
		testkit.Contains(t, c.ask("prompts/get", `{"name":"a__greet","x":`+pastFloat+`}`), `"x-big":`+pastFloat, `\"x\":`+pastFloat)
		for _, id := range []string{pastFloat, "18446744073709551617", "-1", "0", `""`, `"\u00e9<"`, "1.5", "1e3"} {
			testkit.Contains(t, c.answer(c.sendAs(id, "tools/call", toolParams("a__echo", "{}"))), `"result"`)
		}
	})
}

func TestStdioNamesLeadToTheirServer(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		long := strings.Repeat("long_", 9)
		entries := []object{{"name": "same"}, {"name": "é.x y"}, {"name": "b__same"}, {"name": long + "1" + long}, {"name": long + "2" + long}, {"name": long}}
		listing := testkit.Write(t, u.home+"/listing", encode(object{"tools": entries, "prompts/list": object{"prompts": entries}}))
		names := []string{"a", "a__b", "a.b", strings.Repeat("server", 7)}
		servers := object{}
		var want []string
		for _, name := range names {
			servers[name] = u.withParts(name, "-listing", listing, "-results", listing)
			for _, entry := range entries {
				want = append(want, name+" "+entry["name"].(string))
			}
		}
		slices.Sort(want)
		u.configure(servers, nil)
		c := u.lineClient(modern, "{}")
		reached := func(answer string) string {
			_, text, _ := strings.Cut(answer, `"text":`)
			server, params, _ := strings.Cut(testkit.Decode[string](t, text[:strings.Index(text, `}"`)+2]), " got ")
			return server + " " + rawjson.Text([]byte(params), "name")
		}
		for key, method := range map[string]string{"tools": "tools/call", "prompts": "prompts/get"} {
			var got []string
			for _, name := range c.names(key+"/list", key) {
				testkit.AtMost(t, len(name), 48)
				got = append(got, reached(c.ask(method, encode(object{"name": name}))))
			}
			slices.Sort(got)
			testkit.Equal(t, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		slices.Sort(names)
		for i, entry := range rawjson.List(rawjson.Get([]byte(c.ask("resources/list", "{}")), "result", "resources")) {
			uri := rawjson.Text(entry, "uri")
			testkit.Contains(t, c.ask("resources/read", encode(object{"uri": uri})), `"`+names[i]+" got", uri)
		}
		testkit.Contains(t, c.ask("resources/read", `{"uri":"note://1"}`), "say which")
	})
}

func TestStdioResourceLinksLeadBack(t *testing.T) {
	t.Parallel()
	c := twoServers(t, nil).lineClient(false, "{}")
	got := c.call("b__raw", `{"result":{"content":[{"type":"resource_link","name":"n","uri":"note://1"}]}}`)
	link := rawjson.List(rawjson.Get([]byte(got), "result", "content"))[0]
	testkit.Contains(t, c.ask("resources/read", encode(object{"uri": rawjson.Text(link, "uri")})), "B got")
}

func TestStdioShowsOneServerAsItIs(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		listing := testkit.Write(t, u.home+"/listing", `{"instructions":"Mind the gap.","tools":[{"name":"z.last"},{"name":"first"},`+
			`{"name":"button","_meta":{"ui":{"visibility":["app"]}}}]}`)
		u.configure(object{"a": u.withParts("own name", "-listing", listing), "b": u.fake()}, nil)
		c := u.lineClient(modern, "{}", "a")
		testkit.Contains(t, c.greeting, `"instructions":"Mind the gap."`, `{"name":"own name","version":"7"}`)
		testkit.Equal(t, strings.Join(c.names("tools/list", "tools"), " "), "z.last first button")
		testkit.Contains(t, c.call("z.last", "{}")+c.call("button", "{}"), `\"z.last\"`, `\"button\"`, "!error")
		testkit.Contains(t, c.call("b__echo", "{}"), "no tool is named")
		testkit.Contains(t, c.ask("resources/read", `{"uri":"note://1"}`), `"uri":"note://1"`)
		u.started(1)
		merged := u.lineClient(modern, "{}")
		testkit.Contains(t, merged.ask("tools/list", "{}"), "!button")
		testkit.Contains(t, merged.call("a__button", "{}"), "no tool is named")
	})
}

func TestStdioListsDespiteBrokenAndSlowServers(t *testing.T) {
	t.Parallel()
	for held, kind := range map[string]string{"start": "tools", "prompts/list": "prompts"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			hold := testkit.Write(t, u.home+"/hold", "")
			u.configure(object{"a": u.withParts("A"), "broken": object{"command": "false"}, "slow": u.withParts("S", "-hold", held)}, nil)
			c := u.lineClient(false, "{}")
			testkit.Contains(t, c.ask(kind+"/list", "{}"), "a__", "!slow__")
			testkit.Equal(t, os.Remove(hold), nil)
			c.hears("notifications/" + kind + "/list_changed")
			testkit.Write(t, hold, "") // it is as slow the next time
			testkit.Contains(t, c.ask(kind+"/list", "{}"), "a__", "slow__")
		})
	}
}

func TestStdioStartsNoServerWithSavedListings(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := twoServers(t, nil)
		u.ok("tools")
		u.ok("stop", "--all")
		c := u.lineClient(modern, "{}")
		for _, method := range fourLists {
			testkit.Contains(t, c.ask(method, "{}"), `"name"`)
		}
		u.started(2)
		c.call("a__echo", "{}")
		c.ask("prompts/list", "{}")
		testkit.Equal(t, c.changesHeard(), 0)
	})
}

func TestStdioTellsOnlyOfRealChanges(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		servers := object{"a": u.withParts("A"), "b": u.fake("-ttl", "1")}
		u.configure(servers, nil)
		c, search := u.lineClient(modern, "{}"), u.lineClient(modern, "{}", "--search")
		for range 5 {
			for _, method := range fourLists {
				c.ask(method, "{}")
			}
			c.call("b__echo", "{}")
		}
		testkit.Equal(t, c.changesHeard(), 0)
		c.call("a__grow", `{"tag":"fresh"}`)
		c.hears(toolsChange)
		testkit.Contains(t, c.ask("tools/list", "{}"), "a__fresh")
		search.ask("tools/list", "{}")
		testkit.Equal(t, search.changesHeard(), 0)
		u.configure(set(servers, "added", u.withParts("N")), nil)
		c.hears(toolsChange)
		c.hears("notifications/prompts/list_changed")
		search.hears(toolsChange)
		testkit.Contains(t, c.ask("tools/list", "{}"), "added__echo")
	})
}

func TestStdioDoesNotLoopOnARestlessServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.withParts("A", "-restless")}, nil)
	c := u.lineClient(false, "{}")
	for range 10 {
		testkit.Contains(t, c.ask("tools/list", "{}"), "a__now")
	}
	if heard := c.changesHeard(); heard > 2 {
		t.Errorf("ten listings caused %d notifications", heard)
	}
}

func TestStdioNewsReachesTheRightClient(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := twoServers(t, nil)
		c, other := u.lineClient(modern, canBeAsked), u.lineClient(modern, canBeAsked)
		c.ask("tools/call", `{"name":"a__progress","arguments":{"n":1},"_meta":{"progressToken":1}}`)
		c.hears("notifications/progress")
		c.call("a__echo", `{"say":[{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"mine"}}]}`)
		c.hears("notifications/message")
		text, reply := c.question("a__elicit", "{}")
		testkit.Contains(t, text, "Which size?")
		testkit.Contains(t, c.answer(reply(`{"action":"accept","content":{"size":`+pastFloat+`}}`)), pastFloat)

		testkit.Expect(t, c.subscribe("mcpbridge://a/note://1"), "a subscription to mcpbridge://a/note://1")
		testkit.Expect(t, other.subscribe("mcpbridge://b/note://1"), "a subscription to mcpbridge://b/note://1")
		other.call("a__echo", oneUpdate)
		testkit.Contains(t, c.hears("notifications/resources/updated"), "mcpbridge://a/note://1")

		until := u.home + "/go"
		for tag, client := range map[string]*lineClient{"mine": c, "theirs": other} {
			client.sendAs("99", "tools/call", toolParams("a__read", encode(object{"tag": tag, "until": until})))
			testkit.Await(t, u.journal, "start "+tag)
		}
		c.cancel("99")
		testkit.Await(t, u.journal, "cancelled mine")
		testkit.Write(t, until, "")
		testkit.Contains(t, other.answer("99"), "did theirs")
		testkit.Contains(t, c.stdout.String(), `!"id":99`)
		testkit.Contains(t, other.stdout.String(), "!notifications/progress", "!notifications/message", "!elicitation/", `!"method":"notifications/resources/updated"`)
	})
}

func TestStdioWithdrawsTheQuestionOfACancelledCall(t *testing.T) {
	t.Parallel()
	c := fakeUser(t, object{"permissions": object{"ask": []string{"a__write"}}}).lineClient(false, canBeAsked)
	text, _ := c.question("a__write", "{}")
	c.cancel(fmt.Sprint(c.lastID))
	testkit.Contains(t, c.hears("notifications/cancelled"), string(rawjson.Get([]byte(text), "id")))
}

func TestStdioRulesCoverEveryPart(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := twoServers(t, object{
			"hooks":    []object{{"command": "mcpbridge", "args": []string{"redact", "ACME-[0-9]+"}}},
			"profiles": object{"p": object{"servers": []string{"b"}}},
		})
		requests := map[string]string{
			"tools/call":          `{"name":"a__echo","arguments":{"x":"ACME-1"}}`,
			"prompts/get":         `{"name":"a__greet","arguments":{"x":"ACME-1"}}`,
			"resources/read":      `{"uri":"mcpbridge://a/note://ACME-1"}`,
			"completion/complete": `{"ref":{"type":"ref/prompt","name":"a__greet"},"argument":{"name":"x","value":"ACME-1"}}`,
		}
		refuses := func(c *lineClient) {
			t.Helper()
			for method, params := range requests {
				testkit.Contains(t, strings.ToLower(c.ask(method, params)), "error", "![redacted-by-mcpbridge]", "! got ")
			}
			for _, method := range fourLists {
				testkit.Contains(t, c.ask(method, "{}"), "!a__", "!//a/")
			}
			testkit.Expect(t, !c.subscribe("mcpbridge://a/note://2"), "no subscription to mcpbridge://a/note://2")
		}
		c := u.lineClient(modern, "{}")
		for method, params := range requests {
			testkit.Contains(t, c.ask(method, params), "[redacted-by-mcpbridge]", "!ACME-1")
		}
		failure := `{"jsonrpc":"2.0","id":"ID","error":{"code":-31000,"message":"no","data":"ACME-1"}}`
		testkit.Contains(t, c.call("a__echo", `{"say":[`+failure+`]}`), "!ACME-1")
		testkit.Expect(t, c.subscribe("mcpbridge://a/note://1"), "a subscription to mcpbridge://a/note://1")
		testkit.Eventually(t, "the records", func() bool { return strings.Count(u.ok("calls"), "a__resources") >= 2 })
		testkit.Contains(t, u.ok("calls", "--json"), "a__echo", `"via":"mcp"`, "a__prompts")
		refuses(u.lineClient(modern, "{}", "--profile", "p"))
		refuses(u.lineClient(modern, "{}", "--server", "b"))

		u.configure(object{"a": u.withParts("A"), "b": u.withParts("B")}, object{"permissions": object{"deny": []string{"a__*"}}})
		c.hears(toolsChange)
		refuses(c)
		testkit.Await(t, u.journal, "A resources/unsubscribe")
	})
}

func TestStdioSearch(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := fakeUser(t, object{"permissions": object{"deny": []string{"a__crash"}}})
		const through = "bridge__call_tool"
		write := toolParams("a__write", `{"tag":"w"}`)
		c := u.lineClient(modern, "{}", "--search")
		testkit.Contains(t, c.ask("tools/list", "{}"), through, "bridge__search_tools", "bridge__read_result", "!a__echo")
		testkit.Contains(t, c.call("bridge__search_tools", `{"query":"weather"}`), "a__get_weather", "inputSchema")
		testkit.Contains(t, c.call("bridge__search_tools", `{"query":"crash"}`), "!a__crash")
		testkit.Contains(t, c.call(through, toolParams("a__echo", `{"n":`+pastFloat+`}`)), pastFloat)
		testkit.Contains(t, c.call("a__write", "{}"), "no tool is named")
		testkit.Contains(t, c.call(through, write), "not run", "--yes")
		long := c.call(through, toolParams("a__big", `{"tag":"0123456789","n":30000}`))
		testkit.Contains(t, long, "Shortened", "bridge__read_result")
		_, id, _ := strings.Cut(long, `with id \"`)
		id, _, _ = strings.Cut(id, `\"`)
		testkit.Contains(t, c.call("bridge__read_result", encode(object{"id": id, "offset": 300000})), "789END")

		asked := u.lineClient(modern, canBeAsked, "--search")
		_, reply := asked.question(through, write)
		testkit.Contains(t, asked.answer(reply(`{"action":"decline"}`)), "not run")
		testkit.Contains(t, testkit.Read(u.journal), "!start w")
		_, reply = asked.question(through, write)
		testkit.Contains(t, asked.answer(reply(`{"action":"accept","content":{"remember":true}}`)), "did w")
		testkit.Contains(t, asked.call(through, write), "did w")

		yes := u.lineClient(modern, "{}", "--search", "--yes")
		testkit.Contains(t, yes.call(through, write), "did w")
		testkit.Contains(t, yes.call(through, toolParams("a__crash", "{}")), "not run")
	})
}

func TestStdioDirectories(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fixed(), "here": u.following()}, nil)
	for _, dir := range []string{"/", u.home} {
		testkit.Contains(t, u.in(dir).lineClient(false, "{}").ask("tools/list", "{}"), "a__echo", "!here__")
	}
	testkit.Contains(t, u.in("/").lineClient(false, "{}", "--dir", u.dir).call("here__env", "{}"), "cwd="+u.dir)
	alone := u.lineClient(false, "{}", "--no-daemon")
	pid := alone.pidOfA()
	distinct(t, "a private server", pid, u.pidOf("a"))
	testkit.Equal(t, alone.in.Close(), nil)
	alone.ends(0)
	gone(t, pid)
	u.start("mcp", "nosuch").ends(2, "nosuch")
	u.start("mcp", "--dir", u.home+"/nosuch").ends(2, "nosuch")
}
