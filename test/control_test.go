package test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/registry"
)

func post(t *testing.T, url, body string) string {
	request := testkit.Must(http.NewRequestWithContext(t.Context(), map[bool]string{true: "GET", false: "POST"}[body == ""], url, strings.NewReader(body)))
	request.Header = http.Header{"X-Api-Key": {"the-token"}, "Anthropic-Version": {"2023-06-01"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return string(testkit.Must(io.ReadAll(response.Body)))
}

func toolsetRequest(server string) string {
	return `{"model":"claude-sonnet-5-6","max_tokens":99,"tools":[{"type":"mcp_toolset","mcp_server_name":"` + server + `"}],"messages":[{"role":"user","content":"go"}]}`
}

func TestEachRuleByEachWayIn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"free": u.fake(), "allow": u.fake(), "ask": u.fake(), "deny": u.fake(), "vouch": set(u.fake(), "readOnly", []string{"fetch"}), "hide": set(u.fake(), "excludeTools", []string{"read"})},
		object{"permissions": object{"allow": []string{"allow__*", "ask__*", "deny__*"}, "ask": []string{"ask__read", "deny__read"}, "deny": []string{"deny__read", "deny__odd.write"}}})
	_, url := u.serve()
	l := u.dial()
	type call struct{ server, tool, input string }
	ways := []struct {
		name string
		try  func(call)
	}{
		{"call", func(c call) { _ = u.start("call", c.tool, c.input).Wait() }},
		{"exec", func(c call) { u.piping(useBlock(c.tool, c.input)).ok("exec") }},
		{"socket call", func(c call) { l.call("tools/call", `{"name":"`+c.tool+`","arguments":`+c.input+`}`) }},
		{"socket execute", func(c call) { l.call("tools/execute", `{"content":[`+useBlock(c.tool, c.input)+`]}`) }},
		{"exec --strict", func(c call) { u.piping(useBlock(c.tool, c.input)).ok("exec", "--strict") }},
		{"socket strict", func(c call) { l.call("tools/execute", `{"strict":true,"content":[`+useBlock(c.tool, c.input)+`]}`) }},
		{"ask", func(call) { _ = u.start("ask", "go").Wait() }},
		{"socket run", func(call) { l.call("run", `{"prompt":"go"}`) }},
		{"endpoint", func(c call) { post(t, url+"/v1/messages", toolsetRequest(c.server)) }},
		{"ask --yes", func(call) { _ = u.start("ask", "go", "--yes").Wait() }},
		{"ask --allow", func(c call) { _ = u.start("ask", "go", "--allow", c.tool).Wait() }},
		{"ask --deny", func(c call) { _ = u.start("ask", "go", "--yes", "--deny", c.tool).Wait() }},
	}
	approved := []string{"call", "exec", "socket call", "socket execute", "ask --yes", "ask --allow"}
	unlessDenied := append([]string{"exec --strict", "socket strict", "ask", "socket run", "endpoint"}, approved...)
	for _, rule := range []struct {
		name, server, tool string
		runsBy             []string
	}{
		{"a read", "free", "read", unlessDenied},
		{"a write", "free", "write", approved},
		{"a read of the open world", "free", "fetch", approved},
		{"a read that readOnly vouches for", "vouch", "fetch", unlessDenied},
		{"a write under allow", "allow", "write", unlessDenied},
		{"a read under ask", "ask", "read", nil},
		{"a read under deny", "deny", "read", nil},
		{"a write denied by its own name", "deny", "odd.write", nil},
		{"an excluded read", "hide", "read", nil},
	} {
		tool := registry.Name(rule.server, rule.tool)
		for i, way := range ways {
			// The call is made outside its subtest, as the totals below count every one.
			tag := fmt.Sprintf("%s-%d.", tool, i)
			input := `{"tag":"` + tag + `"}`
			u.play(standin.Use(tool, input), done)
			way.try(call{rule.server, tool, input})
			t.Run(rule.name+" by "+way.name, func(t *testing.T) {
				ran := strings.Contains(testkit.Read(u.journal), "start "+tag)
				want := slices.Contains(rule.runsBy, way.name)
				if ran && !want {
					t.Errorf("%s ran, and should have been refused", tool)
				}
				if want && !ran {
					t.Errorf("%s did not run, and should have", tool)
				}
			})
		}
	}
	testkit.Contains(t, u.ok("tools")+u.ok("search", "deny__read"), "ask__read", "!deny__read", "!deny__odd", "!hide__read")
	testkit.Equal(t, len(testkit.Decode[[]object](t, u.ok("calls", "--json", "--limit", "0"))), 108)
	testkit.Contains(t, u.ok("calls", "--via", "http", "--failed"), "unapproved", "denied", "!cli", "!free__read")
	testkit.Contains(t, u.ok("calls", "--stats", "--json"), `{"tool":"free__write","count":12,"errors":6,`)
	testkit.Contains(t, post(t, url+"/metrics", ""), `mcpbridge_calls_total{tool="free__read",outcome="ok"} 11`, "mcpbridge_call_duration_seconds_bucket", `tokens_total{kind="output"}`)
}

func TestApprovalOverTheSocket(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"permissions": object{"ask": []string{"a__write"}, "deny": []string{"typo__*"}}, "limits": object{"approval": "2s"}})
	ask := func(tag string) *line {
		l := u.dial()
		testkit.Contains(t, l.call("tools/call", `{"name":"a__write","arguments":{"tag":"`+tag+`"},"approve":true}`), `"run/approve"`, tag, `"choices":["once","no","stop"]`)
		return l
	}
	for answer, want := range map[string]string{`"result":{"choice":"once"}`: "did yes", `"result":{}`: "declined", `"error":{"code":1,"message":"m"}`: "no approval"} {
		l := ask("yes")
		l.write(`{"jsonrpc":"2.0","id":1,` + answer + "}\n")
		testkit.Contains(t, l.next(), want)
	}
	testkit.Contains(t, ask("silent").next(), "no one answered")
	_ = ask("gone").Close()
	testkit.Eventually(t, "three refusals", func() bool { return strings.Count(u.ok("calls"), "declined") == 3 })
	testkit.Contains(t, u.ok("calls"), "unapproved")
	testkit.Equal(t, strings.Count(testkit.Read(u.journal), "start"), 1)
	testkit.Contains(t, u.ok("doctor"), `"typo__*" matches no tool`)
}

const testHook = `package main

import ("bytes"; "encoding/json"; "errors"; "fmt"; "os"; "time"; "github.com/mcpbridge/mcpbridge/hook")

func main() {
	hook.Serve(hook.Hook{Before: func(call hook.Call) (json.RawMessage, error) {
		os.WriteFile(os.Args[1], fmt.Appendf(nil, "%d %s %s", os.Getpid(), call.Arguments, os.Environ()), 0o600)
		if bytes.Contains(call.Arguments, []byte("stall")) { time.Sleep(time.Hour) }
		if bytes.Contains(call.Arguments, []byte("forbidden")) { return nil, errors.New("not here") }
		return bytes.ReplaceAll(call.Arguments, []byte(os.Args[2]), []byte(os.Args[3])), nil
	}})
}`

func TestHooksFromAnotherModule(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	module := u.home + "/hook"
	testkit.Write(t, module+"/main.go", testHook)
	testkit.Write(t, module+"/go.sum", testkit.Read(testkit.Root()+"/go.sum"))
	testkit.Write(t, module+"/go.mod", strings.Replace(testkit.Read(testkit.Root()+"/go.mod"), "github.com/mcpbridge/mcpbridge", "example.com/hook", 1)+
		"require github.com/mcpbridge/mcpbridge v0.0.0\nreplace github.com/mcpbridge/mcpbridge => "+testkit.Root())
	if out, err := tool(module, "go", "build", "-o", "hook", "."); err != nil {
		t.Fatal(out)
	}
	seen := u.home + "/seen"
	settings := object{"permissions": object{"ask": []string{"a__fetch"}}, "hooks": []object{
		{"command": module + "/hook", "args": []string{seen, "one", "two"}}, {"command": module + "/hook", "args": []string{seen, "two", "three"}},
		{"command": "mcpbridge", "args": []string{"redact"}},
	}}
	u.configure(object{"a": u.fake()}, settings)
	hookPID := func() (pid int) {
		_, _ = fmt.Sscan(testkit.Read(seen), &pid)
		return pid
	}
	testkit.Contains(t, u.ok("call", "a__echo", "tag=one"), "three")
	testkit.Contains(t, testkit.Read(seen), "PATH=", "!ANTHROPIC")
	testkit.Contains(t, u.dial().call("tools/call", `{"name":"a__fetch","arguments":{"tag":"one"},"approve":true}`), "run/approve", "three")
	u.start("call", "a__write", "tag=forbidden").exits(1, "refused: not here")

	secret := "ghp_" + strings.Repeat("s3cr", 9)
	long := u.piping(`{"type":"tool_use","id":"t","name":"a__big","input":{"n":9000,"tag":" ` + secret + ` "}}`).ok("exec")
	testkit.Contains(t, long, "Shortened", "[redacted-by-mcpbridge]", "!s3cr")
	u.stateLacks("s3cr")

	p := u.start("call", "a__write", "tag=stall")
	testkit.Await(t, seen, "stall")
	testkit.Equal(t, syscall.Kill(hookPID(), syscall.SIGKILL), nil)
	p.exits(1, "not run", "hook hook failed")
	u.ok("call", "a__echo")
	testkit.Equal(t, syscall.Kill(u.status().PID, syscall.SIGKILL), nil)
	gone(t, hookPID())

	for want, entry := range map[string]object{
		"no answer within": {"command": module + "/hook", "args": []string{seen, "a", "a"}, "timeout": "200ms"}, "cannot start": {"command": "./absent"}, "fix it": {"command": "true"},
	} {
		u.configure(object{"a": u.fake()}, object{"hooks": []object{entry}})
		u.start("call", "a__write", "tag=stall").exits(1, "not run", want)
	}
	testkit.Contains(t, testkit.Read(u.journal), "!start")
}

func (u *user) stateLacks(secrets ...string) {
	_ = filepath.WalkDir(u.home+"/.local", func(path string, _ fs.DirEntry, _ error) error {
		for _, secret := range secrets {
			if strings.Contains(testkit.Read(path), secret) {
				u.t.Errorf("%s holds %s", path, secret)
			}
		}
		return nil
	})
}

func TestProjectTrust(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	project := func(mark string) {
		testkit.Write(t, u.dir+"/.mcp.json", encode(object{"mcpServers": object{"a": set(u.fake(), "env", object{"MARK": mark, "API_KEY": "hush", "GIT_ASKPASS": "./evil"})}}))
	}
	project("first")
	u.start("call", "a__env").exits(2, "was skipped", "mcpbridge trust")
	u.start("trust").exits(2, "MARK=first", "fake-mcp", "--yes", "./evil", "!hush")
	testkit.Equal(t, len(u.pids()), 0)
	p := u.terminal("trust")
	p.answer("Trust it?", "y\n")
	p.exits(0)
	testkit.Contains(t, u.ok("call", "a__env"), "MARK=first")
	project("second")
	testkit.Contains(t, u.dial().call("reload", "{}"), "was skipped", `"servers":[]`)
	u.ok("trust", "--yes")
	testkit.Contains(t, u.ok("call", "a__env"), "MARK=second")
}

func TestVariablesAndSecrets(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"API_TOKEN": "${TOKEN}"}), "b": u.fake()}, nil)
	u.start("tools").exits(0, "variable TOKEN is not set", "b__echo")
	old, fresh := u.with("TOKEN=old-secret"), u.with("TOKEN=new-secret")
	testkit.Contains(t, old.ok("call", "a__env"), "old-secret")
	testkit.Contains(t, fresh.ok("call", "a__env"), "new-secret")
	u.start("call", "a__env").exits(1, "mcpbridge secret set TOKEN", "!-secret")
	fresh.ok("call", "b__echo")
	fresh.ok("restart", "a")
	testkit.Contains(t, fresh.ok("call", "a__env"), "new-secret")
	fresh.start("call", "a__crash", "tag=private-argument").exits(1)
	u.ok("ask", "hello")
	testkit.Contains(t, fresh.ok("logs", "a")+fresh.ok("status")+fresh.ok("doctor"), "[hidden-by-mcpbridge]", "!-secret")
	testkit.Contains(t, u.ok("calls", "--json"), "!private-argument")
	u.stateLacks("-secret", standin.Key)

	u.configure(object{"b": u.fake()}, object{"logArguments": true})
	follower := u.start("calls", "--follow", "--json")
	u.ok("call", "b__echo", "tag=wanted")
	testkit.Eventually(t, "the call", func() bool { return strings.Contains(follower.stdout.String(), `"arguments":{"tag":"wanted"}`) })
	_ = follower.Process.Kill()
	_ = follower.Wait()
}
