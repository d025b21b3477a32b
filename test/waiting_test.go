package test

import (
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// writingJob has the real filesystem server, and a model that writes report.md.
func writingJob(t *testing.T, settings object) (u *user, report string) {
	u = newUser(t)
	u.configure(object{"files": object{"command": npm(t, "mcp-server-filesystem"), "args": []string{u.dir}}}, settings)
	report = u.dir + "/report.md"
	u.api.Play(func(request *standin.Request) standin.Turn {
		if len(request.Messages) == 1 {
			return standin.Use("files__write_file", reportArguments(report))
		}
		return standin.Say("Done.")
	})
	return u, report
}

func reportArguments(path string) string {
	return encode(object{"path": path, "content": "all is well"})
}

func (u *user) openQuestions() []work.Open {
	return testkit.Decode[[]work.Open](u.t, u.ok("approvals", "--json"))
}

func (u *user) awaitQuestion() (open work.Open) {
	u.t.Helper()
	testkit.Eventually(u.t, "an open question", func() bool {
		all := u.openQuestions()
		if len(all) > 0 {
			open = all[0]
		}
		return len(all) > 0
	})
	return open
}

func TestAJobWaitsForAnAnswerFromElsewhere(t *testing.T) {
	t.Parallel()
	u, report := writingJob(t, object{"profiles": object{"nightly": object{"waitForApproval": true}}})
	testkit.Equal(t, u.ok("approvals", "--json"), "[]\n")
	u.start("ask", "go").says("no one to ask")

	job := u.start("ask", "--profile", "nightly", "go")
	question := u.awaitQuestion()
	testkit.Equal(t, question.Profile+" "+question.Tool, "nightly files__write_file")
	testkit.Contains(t, u.ok("approvals"), question.ID, "profile nightly", "all is well")
	testkit.Contains(t, u.ok("status"), question.ID, "asking", "run ")
	testkit.Equal(t, testkit.Read(report), "")

	u.start("approve", "x"+question.ID).exits(2, "no open question")
	u.ok("approve", question.ID)
	job.exits(0, "Done.", "mcpbridge approve "+question.ID)
	testkit.Equal(t, testkit.Read(report), "all is well")
	u.start("approve", question.ID).exits(2, "no open question")

	again := u.start("ask", "--wait", "go")
	u.ok("decline", u.awaitQuestion().ID, "not", "today")
	again.says("not today")
}

func TestNoAnswerIsANo(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*user, *process, string){
		"expiry":        func(_ *user, job *process, _ string) { job.says("no one answered") },
		"cancel":        func(u *user, job *process, id string) { u.ok("cancel", id); job.says("mcpbridge cancel") },
		"killed caller": func(_ *user, job *process, _ string) { _ = job.Process.Kill() },
		"killed daemon": func(u *user, _ *process, _ string) { _ = syscall.Kill(u.status().PID, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limits := object{}
			if name == "expiry" {
				limits["approval"] = "5s"
			}
			u, report := writingJob(t, object{"waitForApproval": true, "limits": limits})
			job := u.start("ask", "go")
			id := u.awaitQuestion().ID
			end(u, job, id)
			_ = job.Wait()
			u.ok("tools")
			testkit.Eventually(t, "the question's end", func() bool { return len(u.openQuestions()) == 0 })
			u.start("approve", id).exits(2, "no open question")
			testkit.Equal(t, testkit.Read(report), "")
		})
	}
}

func TestAQuestionOnATerminalRingsAndCanBeAnsweredElsewhere(t *testing.T) {
	t.Parallel()
	u, report := writingJob(t, nil)
	p := u.terminal("ask", "go")
	p.expect("\a", "")
	u.ok("approve", u.awaitQuestion().ID)
	p.ends(0, "Done.")
	testkit.Equal(t, testkit.Read(report), "all is well")
}

func TestAStreamIsPingedWhileItsCallWaits(t *testing.T) {
	t.Parallel()
	u, report := writingJob(t, object{"waitForApproval": true})
	_, address := u.serve()
	body := `{"model":"claude-sonnet-5-6","max_tokens":100,"stream":true,"messages":[{"role":"user","content":"go"}],` +
		`"tools":[{"type":"mcp_toolset","mcp_server_name":"files"}]}`
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/v1/messages", strings.NewReader(body)))
	request.Header = http.Header{"X-Api-Key": {"the-token"}, "Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var stream syncBuffer
	go func(body io.Reader) { _, _ = io.Copy(&stream, body) }(response.Body)
	id := u.awaitQuestion().ID
	pings := strings.Count(stream.String(), "event: ping")
	testkit.Eventually(t, "a ping", func() bool { return strings.Count(stream.String(), "event: ping") > pings })
	u.ok("approve", id)
	testkit.Eventually(t, "the answer's end", func() bool { return strings.Contains(stream.String(), "message_stop") })
	testkit.Equal(t, testkit.Read(report), "all is well")
}

func TestNeitherTheAskingClientNorAServerMayAnswer(t *testing.T) {
	t.Parallel()
	u, report := writingJob(t, rules("ask", "files__write_file"))
	messages := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},` +
		`"clientInfo":{"name":"c","version":"1"}}}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":` + toolParams("write_file", reportArguments(report)) + "}\n"
	testkit.Write(t, u.home+"/messages", messages)
	const awaitID = "until [ -s ~/id ]; do sleep 0.05; done\n"
	client := u.spawn(u.script("agent", "cat ~/messages | sh -c 'mcpbridge mcp --wait files; true' &\n"+
		awaitID+"mcpbridge approve $(cat ~/id)\nwait"))
	id := u.awaitQuestion().ID
	testkit.Write(t, u.home+"/id", id)
	client.says("asking client has started")

	server := u.script("server", "env -i HOME=$HOME $(command -v mcpbridge) approve "+id+" 2> ~/refusal")
	u.ok("add", "other", "--", server)
	testkit.Await(t, u.home+"/refusal", "a server or a hook has started")
	testkit.Equal(t, testkit.Read(report), "")

	u.ok("approve", id)
	client.exits(0, "Successfully wrote")
}

func TestStatusShowsWhoHoldsAQueueAndCancelEndsIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	hold := testkit.Write(t, u.home+"/hold", "")
	u.configure(object{"a": u.fake("-ledger", "a", "-hold", "answer")}, nil)
	inState := func(state work.State) (id string) {
		testkit.Eventually(t, "a call that is "+string(state), func() bool {
			for _, item := range testkit.Decode[struct{ Work []work.Item }](t, u.ok("status", "--json")).Work {
				if item.State == state {
					id = item.ID
				}
			}
			return id != ""
		})
		return id
	}
	first := u.start("call", "a__write")
	inState(work.Running)
	second := u.start("call", "a__write")
	u.ok("cancel", inState(work.Queued))
	second.exits(1, "mcpbridge cancel")
	testkit.Equal(t, os.Remove(hold), nil)
	first.exits(0)
	u.start("cancel", "gone").exits(2, "no work in flight")
}

func TestACallCannotWaitWithoutADaemon(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, rules("ask", "a__write"))
	u.start("call", "--no-daemon", "--wait", "a__write").exits(1, "only in the daemon")
}

func TestAYesIsForTheConfigThatWasAskedAbout(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	hooks := object{"hooks": hookOn("PreToolUse", "mcp__a__.*", "true")}
	for name, change := range map[string]func(*user){
		"disabled": func(u *user) { u.ok("disable", "a") },
		"excluded": func(u *user) { u.configure(object{"a": set(u.fake(), "excludeTools", []string{"write"})}, hooks) },
		"changed":  func(u *user) { u.configure(object{"a": u.fake("-instructions", "x")}, hooks) },
		"confined": func(u *user) { u.configure(object{"a": set(u.fake(), "sandbox", true)}, hooks) },
		"hooked":   func(u *user) { u.hooked(hookOn("PreToolUse", "", "exit 2")) },
		"broken":   func(u *user) { testkit.Write(u.t, u.home+"/.config/mcpbridge/config.json", "{ oops") },
		"":         func(u *user) { u.configure(object{"a": u.fake(), "b": u.fake()}, hooks) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, hooks)
			u.play(standin.Use("a__write", `{"tag":"w"}`), done)
			job := u.start("ask", "--wait", "go")
			id := u.awaitQuestion().ID
			change(u)
			u.ok("approve", id)
			if name == "" {
				job.exits(0)
				return
			}
			job.exits(1)
			testkit.Equal(t, u.order(), "")
		})
	}
}

func TestAStoppingDaemonEndsItsQuestions(t *testing.T) {
	t.Parallel()
	u, report := writingJob(t, object{"limits": object{"drain": "1h"}})
	job := u.start("ask", "--wait", "go")
	u.awaitQuestion()
	testkit.Equal(t, syscall.Kill(u.status().PID, syscall.SIGTERM), nil)
	job.exits(1, "mcpbridge is stopping")
	testkit.Equal(t, testkit.Read(report), "")
}
