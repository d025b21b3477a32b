package test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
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
	ways := []func(server, tool, input string){
		func(_, tool, input string) { _ = u.start("call", tool, input).Wait() },
		func(_, tool, input string) {
			u.piping(`{"type":"tool_use","id":"t","name":"` + tool + `","input":` + input + `}`).ok("exec")
		},
		func(_, tool, input string) { l.call("tools/call", `{"name":"`+tool+`","arguments":`+input+`}`) },
		func(_, tool, input string) {
			l.call("tools/execute", `{"content":[{"type":"tool_use","id":"t","name":"`+tool+`","input":`+input+`}]}`)
		},
		func(string, string, string) { _ = u.start("ask", "go").Wait() },
		func(string, string, string) { l.call("run", `{"prompt":"go"}`) },
		func(server, _, _ string) { post(t, url+"/v1/messages", toolsetRequest(server)) },
		func(string, string, string) { _ = u.start("ask", "go", "--yes").Wait() },
		func(_, tool, _ string) { _ = u.start("ask", "go", "--allow", tool).Wait() },
		func(_, tool, _ string) { _ = u.start("ask", "go", "--yes", "--deny", tool).Wait() },
	}
	// call, exec, tools/call, tools/execute, ask, run, HTTP, --yes, --allow, --deny
	for _, c := range [][3]string{
		{"free", "read", "yyyyyyyyy-"}, {"free", "write", "yyyy---yy-"}, {"free", "fetch", "yyyy---yy-"}, {"vouch", "fetch", "yyyyyyyyy-"},
		{"allow", "write", "yyyyyyyyy-"}, {"ask", "read", "----------"}, {"deny", "read", "----------"}, {"deny", "odd.write", "----------"}, {"hide", "read", "----------"},
	} {
		tool, ran := registry.Name(c[0], c[1]), ""
		for i, way := range ways {
			tag := fmt.Sprintf("%s-%d.", tool, i)
			u.play(standin.Use(tool, `{"tag":"`+tag+`"}`), done)
			way(c[0], tool, `{"tag":"`+tag+`"}`)
			ran += map[bool]string{true: "y", false: "-"}[strings.Contains(testkit.Read(u.journal), "start "+tag)]
		}
		testkit.Equal(t, tool+" "+ran, tool+" "+c[2])
	}
	testkit.Contains(t, u.ok("tools")+u.ok("search", "deny__read"), "ask__read", "!deny__read", "!deny__odd", "!hide__read")
	testkit.Equal(t, len(testkit.Decode[[]object](t, u.ok("calls", "--json", "--limit", "0"))), 90)
	testkit.Contains(t, u.ok("calls", "--via", "http", "--failed"), "unapproved", "denied", "!cli", "!free__read")
	testkit.Contains(t, u.ok("calls", "--stats", "--json"), `{"tool":"free__write","count":10,"errors":4,`)
	testkit.Contains(t, post(t, url+"/metrics", ""), `mcpbridge_calls_total{tool="free__read",outcome="ok"} 9`, "mcpbridge_call_duration_seconds_bucket", `tokens_total{kind="output"}`)
}

func TestApprovalOverTheSocket(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"permissions": object{"ask": []string{"a__write"}, "deny": []string{"typo__*"}}, "limits": object{"approval": "2s"}})
	ask := func(tag string) *line {
		l := u.dial()
		testkit.Contains(t, l.call("tools/call", `{"name":"a__write","arguments":{"tag":"`+tag+`"},"approve":true}`), `"run/approve"`, tag, `"choices":["once","no"]`)
		return l
	}
	for answer, want := range map[string]string{`"result":{"choice":"once"}`: "did yes", `"result":{}`: "declined", `"error":{"code":1,"message":"m"}`: "no approval"} {
		l := ask("yes")
		l.write(`{"jsonrpc":"2.0","id":1,` + answer + "}\n")
		testkit.Contains(t, l.next(), want)
	}
	testkit.Contains(t, ask("silent").next(), "no one answered")
	_ = ask("gone").Close()
	testkit.Eventually(t, "four refusals", func() bool { return strings.Count(u.ok("calls"), "declined") == 4 })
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
	testkit.Contains(t, long, "Shortened", "[redacted]", "!s3cr")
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
	p.expect("Trust it?", "y\n")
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
	testkit.Contains(t, u.ok("call", "a__env"), "old-secret") // a caller with no value uses the daemon's
	fresh.start("call", "a__env").exits(1, "another value of TOKEN", "restart a", "!-secret")
	fresh.ok("call", "b__echo")
	fresh.ok("restart", "a")
	testkit.Contains(t, fresh.ok("call", "a__env"), "new-secret")
	u.start("call", "a__crash", "tag=private-argument").exits(1)
	u.ok("ask", "hello")
	testkit.Contains(t, u.ok("logs", "a")+u.ok("status")+u.ok("doctor"), "[hidden]", "!-secret")
	testkit.Contains(t, u.ok("calls", "--json"), "!private-argument")
	u.stateLacks("-secret", standin.Key)

	u.configure(object{"b": u.fake()}, object{"logArguments": true})
	follower := u.start("calls", "--follow", "--json")
	u.ok("call", "b__echo", "tag=wanted")
	testkit.Eventually(t, "the call", func() bool { return strings.Contains(follower.stdout.String(), `"arguments":{"tag":"wanted"}`) })
	_ = follower.Process.Kill()
	_ = follower.Wait()
}
