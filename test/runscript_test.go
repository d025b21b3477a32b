package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const runScript = "bridge__run_script"

func codeInput(code string) string { return encode(object{"code": code}) }

func useCode(code string) standin.Turn { return standin.Use(runScript, codeInput(code)) }

// modelsWays returns each way in for a model's script, as a function from its code to what the model reads.
// The endpoint is asked for the toolsets of the servers.
func (u *user) modelsWays(servers []string, flags ...string) map[string]func(code string) string {
	_, url := u.serve()
	var toolsets []object
	for _, server := range servers {
		toolsets = append(toolsets, object{"type": "mcp_toolset", "mcp_server_name": server})
	}
	messages := []object{{"role": "user", "content": "go"}}
	request := object{"model": "claude-sonnet-5-6", "max_tokens": 999, "tools": toolsets, "messages": messages}
	return map[string]func(string) string{
		"ask": func(code string) string {
			u.play(useCode(code), done)
			_ = u.start(append([]string{"ask", "go"}, flags...)...).Wait() // a refused call changes its exit code
			return u.lastRequest().Last().String()
		},
		"the endpoint": func(code string) string {
			u.play(useCode(code), done)
			answer := testkit.Decode[object](u.t, post(u.t, url+"/v1/messages", encode(request)))
			read := u.lastRequest().Last().String()
			request["messages"] = append(messages[:1:1],
				object{"role": "assistant", "content": answer["content"]}, messages[0])
			testkit.Contains(u.t, post(u.t, url+"/v1/messages", encode(request)), "Done.")
			testkit.Equal(u.t, u.lastRequest().Messages[2].Content.String(), read)
			request["messages"] = messages
			return read
		},
		"mcp --search": func(code string) string {
			return u.lineClient(false, "{}", append([]string{"--search"}, flags...)...).call(runScript, codeInput(code))
		},
		"exec": func(code string) string {
			return u.piping(useBlock(runScript, codeInput(code))).ok(append([]string{"exec"}, flags...)...)
		},
	}
}

func TestAScriptJoinsRealServersByEachWayIn(t *testing.T) {
	t.Parallel()
	u := realUser(t)
	ways := u.modelsWays([]string{"files", "memory"})
	ways["script"] = func(code string) string { return u.piping(code).ok("script", "-") }
	testkit.Write(t, u.dir+"/owner.txt", "Ada")
	u.ok("call", "memory__create_entities", `entities=[{"name":"Ada","entityType":"person","observations":["likes tea"]},`+
		`{"name":"Bob","entityType":"person","observations":["likes rum"]}]`)
	const join = `const [file, graph] = await Promise.all([
		tools.files__read_text_file({path: "owner.txt"}), tools.memory__read_graph({})]);
		return file.content + " " + graph.entities.find(e => e.name === file.content).observations[0];`
	for name, run := range ways {
		t.Run(name, func(t *testing.T) { testkit.Contains(t, run(join), "Ada likes tea", "!likes rum") })
	}

	u.play(useCode(`return tools["everything__get-tiny-image"]()`), done)
	u.ok("ask", "show it")
	testkit.Contains(t, u.lastRequest().Body, `"media_type":"image/png"`)
}

func TestAScriptReachesOnlyWhatItsCallerMay(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "secret": u.fake()}, object{
		"permissions": object{"deny": []string{"a__read"}, "ask": []string{"a__get_weather"}},
		"profiles":    object{"ci": onlyA()},
	})
	const try = `for (const name of ["a__read", "a__get_weather", "a__write", "secret__read"])
		await tools[name]({tag: name}).catch(e => console.log(e.message));
		console.log("listed:", "a__echo" in tools, "a__read" in tools, "secret__read" in tools)`
	refused := []string{"a__read is denied", "a__get_weather needs approval", "listed: true false false"}
	for name, run := range u.modelsWays([]string{"a"}, "--profile", "ci") {
		t.Run(name, func(t *testing.T) {
			testkit.Contains(t, run(try), append(refused, "a__write needs approval")...)
			testkit.Equal(t, u.order(), "")
		})
	}
	u.piping(try).start("script", "-", "--profile", "ci").exits(0, refused...)
	testkit.Equal(t, u.order(), "start a__write, end a__write") // the user's own order
}

func TestTheLogNamesACallsScript(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.piping(useBlock(runScript, codeInput("return tools.a__echo()"))).ok("exec")
	testkit.Eventually(t, "the script in the log", func() bool { return strings.Contains(u.ok("calls", "--json"), runScript) })
	testkit.Contains(t, u.ok("calls", "--json", "--tool", "a__echo"), `"parent":"t"`)
	testkit.Contains(t, u.ok("calls", "--json", "--tool", runScript), `"id":"t"`)
}

func TestEachLimitOfAScriptLeavesAHealthyDaemon(t *testing.T) {
	t.Parallel()
	const hoard = `for (;;) all.push(new ArrayBuffer(1e6))`
	for name, c := range map[string]struct {
		limit      string
		value      any
		code, want string
	}{
		"a loop":        {"scriptCpu", "1s", `for (;;) {}`, "limits.scriptCpu"},
		"a native loop": {"scriptCpu", "1s", `new Array(2**32 - 1).join("")`, "limits.scriptCpu"},
		"memory":        {"scriptMemory", 8 << 20, `const all = []; ` + hoard, "limits.scriptMemory"},
		"global memory": {"scriptMemory", 8 << 20, `globalThis.all = []; ` + hoard, "limits.scriptMemory"},
		"caught memory": {"scriptMemory", 8 << 20,
			`try { const all = []; ` + hoard + ` } catch { throw "went on" }`, "failed: went on"},
		"calls":     {"scriptCalls", 5, `for (;;) await tools.a__echo()`, "limits.scriptCalls"},
		"a timer":   {"scriptWait", "1s", `await new Promise(r => setTimeout(r, 5e3))`, "limits.scriptWait"},
		"a promise": {"scriptCpu", "1m", `await new Promise(() => {})`, "nothing is left to settle"},
		"recursion": {"scriptCpu", "1m", `const f = () => f() + 1; f()`, "stack overflow"},
		"code":      {"scriptCpu", "1m", "//" + strings.Repeat("x", 1<<20), "code is over the limit"},
		"output":    {"scriptCpu", "2m", `const x = "x".repeat(1e6); for (;;) console.log(x)`, "output reached the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, object{"limits": object{c.limit: c.value}})
			u.ok("call", "a__echo")
			daemon := u.status().PID
			u.piping(c.code).start("script", "-").exits(1, c.want)
			u.piping("return tools.a__echo()").ok("script", "-")
			same(t, "the daemon", u.status().PID, daemon)
		})
	}
}

func TestATimeoutEndsAScript(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	const sleep = `await new Promise(r => setTimeout(r, 50000))`
	u.piping(sleep).start("script", "-", "--timeout", "200ms").ends(1, "timed out after 200ms")
	params := `{"timeout":"200ms","content":[` + useBlock(runScript, codeInput(sleep)) + `]}`
	testkit.Contains(t, u.dial().call("tools/execute", params), "timed out after 200ms")
}

// scriptChild returns the process in which the daemon runs its one script.
func (u *user) scriptChild() int {
	for _, list := range testkit.Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", u.status().PID))) {
		for pid := range strings.FieldsSeq(testkit.Read(list)) {
			if testkit.Read("/proc/"+pid+"/cmdline") == "mcpbridge-script\x00" {
				return testkit.Must(strconv.Atoi(pid))
			}
		}
	}
	u.t.Fatal("the daemon has no child for a script")
	return 0
}

func TestAScriptsChildIsNotLeftBehind(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip("this system does not list a process's children")
	}
	u := fakeUser(t, object{"limits": object{"scriptCpu": "10m"}})
	begin := func(tag string) (*process, int) {
		p := u.piping(`tools.a__read({tag: "`+tag+`", ms: 600000}); for (;;) {}`).start("script", "-")
		testkit.Await(t, u.journal, "start "+tag)
		return p, u.scriptChild()
	}
	p, child := begin("first")
	testkit.Equal(t, testkit.Read(fmt.Sprintf("/proc/%d/environ", child)), "")
	testkit.Equal(t, p.Process.Signal(os.Interrupt), nil)
	gone(t, child)
	testkit.Await(t, u.journal, "cancelled first")
	_ = p.Wait()

	p, child = begin("second")
	killDaemon(u)
	gone(t, child)
	_ = p.Wait()
}

func TestAScriptCannotHideARestartFromTheModel(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.askAround(func() { u.kill("a") }, useCode(`return tools.a__write({tag: "1"})`),
		useCode(`for (const tag of ["2", "3"]) await tools.a__write({tag}).catch(() => {}); return "fine"`), done)
	testkit.Contains(t, u.lastRequest().Last().String(), "fine", `Server "a" was restarted`)
	testkit.Equal(t, u.order(), "start 1, end 1")
}

func TestThePreludesTypes(t *testing.T) {
	t.Parallel()
	compiler := npm(t, "tsc")
	dir := testkit.Root() + "/internal/script/"
	newUser(t).spawn(compiler, "--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2023", "--lib", "es2023",
		dir+"prelude.js", dir+"values.js", dir+"dates.js", dir+"locale.js").exits(0)
}

func TestTheEndpointRemembersTheServersOfAScript(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, allowing("a__write"))
	_, url := u.serve()
	u.play(useCode(`return tools.a__write({tag: "1"})`), done, standin.Use("a__write", `{"tag":"2"}`), done)
	request := testkit.Decode[object](t, toolsetRequest("a"))
	answer := testkit.Decode[object](t, post(t, url+"/v1/messages", encode(request)))
	u.kill("a")
	prompt := object{"role": "user", "content": "go"}
	request["messages"] = []object{prompt, {"role": "assistant", "content": answer["content"]}, prompt}
	testkit.Contains(t, post(t, url+"/v1/messages", encode(request)), "it was restarted")
	testkit.Equal(t, u.order(), "start 1, end 1")
}

func TestAScriptsQuestionsOnATerminal(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(useCode(`await tools.a__write({tag: "w" + 1}); await tools.a__write({tag: "w" + 2})`), done)
	p := u.terminal("ask", "go")
	p.expect("w1", "y\n")
	p.expect("w2", "y\n")
	p.ends(0, "Done.")
	testkit.Equal(t, u.order(), "start w1, end w1, start w2, end w2")
}

func TestDoctorKnowsARuleOnAScript(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"permissions": object{"deny": []string{runScript, "a__nothing"}}})
	testkit.Contains(t, u.ok("doctor"), "a__nothing", "!"+runScript)
}

func TestAScriptsDatesFollowItsCallersZone(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil).piping(`return new Date("2027-01-04T20:00Z").toLocaleDateString()`)
	u.with("TZ=Asia/Seoul").start("script", "-").exits(0, "1/5/2027")
	u.with("TZ=JST-9").start("script", "-").exits(1, "give a timeZone option")
}

func TestAScriptsLocalTimesHoldAroundAChangeOfClocks(t *testing.T) {
	t.Parallel()
	need(t, "node")
	const code = `const all = [];
		for (const [month, day] of [[3, 10], [3, 31], [4, 7], [10, 6], [10, 27], [11, 3]])
			for (let hour = -24; hour < 24; hour++) {
				const iso = new Date(Date.UTC(2024, month - 1, day, hour, 30)).toISOString().slice(0, -1);
				const moved = new Date(2024, month - 1, day - 3, hour);
				all.push(+new Date(2024, month - 1, day, hour), moved.setDate(moved.getDate() + 3), +new Date(iso.slice(0, 10)),
					+new Date(iso), Date.parse(iso + "-05:00"), +new Date(iso.slice(0, 16).replace("T", " ")),
					+new Date(month + "/" + day + "/2024 " + (hour + 24) % 24 + ":15"));
			}
		return all.join()`
	u := fakeUser(t, nil)
	for _, zone := range []string{"America/New_York", "Australia/Sydney", "Europe/London"} {
		there := u.with("TZ=" + zone)
		node := there.spawn("node", "-p", "(() => {"+code+"})()")
		node.exits(0)
		testkit.Equal(t, there.piping(code).ok("script", "-"), node.stdout.String())
	}
}

func TestAScriptGetsItsArgsAsGiven(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	note := testkit.Write(t, u.home+"/note.txt", "007\n")
	words := []string{"script", "-", "v=1.10", "a.b=x=y", "none=", "id:=9007199254740993", "note=@" + note}
	testkit.Equal(t, u.piping("return args").ok(words...), `{"v":"1.10","a.b":"x=y","none":"","id":9007199254740993,"note":"007\n"}`+"\n")
	testkit.Equal(t, u.piping("return args").ok("script", "-"), "{}\n")
	u.piping("return args").start("script", "-", "a=1", "a=2").exits(2, "given twice")
	u.piping("return args").start("script", "-", "a=@-").exits(2, "only once")
	testkit.Contains(t, u.dial().call("script", `{"code":"return args.n + 1","args":{"n":6}}`), `"text":"7"`)
	testkit.Contains(t, u.dial().call("script", `{"code":"return 1","args":[6]}`), "must be a JSON object")
}
