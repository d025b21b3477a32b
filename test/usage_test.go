package test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type usageReport struct {
	Key, Outcome   string
	Runs, Unpriced int
	Cost           *float64
	Rows           []usageReport
}

func (u *user) usage(flags ...string) usageReport {
	return testkit.Decode[usageReport](u.t, u.ok(append([]string{"usage", "--json"}, flags...)...))
}

func (u *user) state() store.Dir { return store.Dir(u.home + "/.local/state/mcpbridge") }

func (u *user) spend(profile string, dollars float64, at time.Time) {
	testkit.Equal(u.t, u.state().Ledger().Add(agent.LedgerEntry{Time: at, Profile: profile, Cost: dollars}), nil)
}

func dailyCost(dollars float64) object { return object{"limits": object{"dailyCost": dollars}} }

func plainRequest(stream bool) string {
	return fmt.Sprintf(`{"model":"claude-sonnet-5-6","max_tokens":99,"stream":%t,"messages":[{"role":"user","content":"go"}]}`, stream)
}

type answerHead struct {
	StatusCode int
	Header     http.Header
}

func postForHeaders(t *testing.T, url, body string) answerHead {
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/messages", strings.NewReader(body)))
	request.Header = http.Header{"X-Api-Key": {"the-token"}, "Anthropic-Version": {"2023-06-01"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return answerHead{response.StatusCode, response.Header}
}

func TestEveryRunIsRecordedWithoutItsText(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"profiles": object{"ci": object{}}})
	want := 0.0
	for _, flags := range [][]string{{}, {"--no-save"}, {"--no-daemon"}, {"--profile", "ci"}} {
		want += *testkit.Decode[usageReport](t, u.ok(append([]string{"ask", "--json", "private words"}, flags...)...)).Cost
	}
	u.ok("ask", "go", "--model", "claude-unpriced-1")
	report := u.usage("--by", "model", "--since", "1d")
	testkit.Equal(t, fmt.Sprintf("%.8f", *report.Cost), fmt.Sprintf("%.8f", want))
	testkit.Equal(t, report.Runs, 5)
	testkit.Equal(t, fmt.Sprint(report.Rows[1]), fmt.Sprint(usageReport{Key: "claude-unpriced-1", Outcome: "ok", Runs: 1, Unpriced: 1}))
	u.start("usage", "--by", "profile").exits(0, "ci", "+ unknown", "No price is known for 1", "!█")
	u.terminal("usage").expect("████", "")
	u.start("usage", "--by", "colour").exits(2, "conversation, day")
	for _, path := range testkit.Must(filepath.Glob(u.state().Path("usage", "*"))) {
		testkit.Contains(t, testkit.Read(path), "!private", "!Done")
	}
}

func TestAKilledDaemonLosesNoCost(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	daemon, _ := u.serve()
	u.play(standin.Use("a__echo", "{}"), standin.Turn{Blocks: done.Blocks, Break: "stall"})
	p := u.start("ask", "go")
	testkit.Eventually(t, "the second request", func() bool { return len(u.api.Requests()) == 2 })
	testkit.Equal(t, daemon.Process.Signal(syscall.SIGKILL), nil)
	p.exits(1)
	u.start("usage", "--by", "run").exits(0, "unfinished", "!$0.0000")
}

func TestDailyCostStopsRunsInFlight(t *testing.T) {
	t.Parallel()
	const runs = 20
	u := fakeUser(t, dailyCost(0.000001))
	u.spend("", 100, time.Now().Add(-26*time.Hour))
	var arrived sync.WaitGroup
	arrived.Add(runs)
	turn := standin.Use("a__echo", "{}")
	turn.BeforeStop = func() { arrived.Done(); arrived.Wait() }
	u.play(turn)
	var all []*process
	for range runs {
		all = append(all, u.start("ask", "go"))
	}
	for _, p := range all {
		p.exits(1, "limits.dailyCost", "1 turn")
	}
	u.start("ask", "refused", "--no-daemon", "--json").exits(1, "daily_cost")
	testkit.Equal(t, len(u.api.Requests()), runs)
	u.start("history").exits(0, "daily_cost", "!refused")
}

func TestWhoseRunsADailyCostCounts(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, set(dailyCost(10), "profiles", object{"ci": dailyCost(2), "rich": dailyCost(99)}))
	u.spend("", 5, time.Now())
	u.ok("ask", "go", "--profile", "ci")
	u.spend("ci", 2, time.Now())
	u.start("ask", "go", "--profile", "ci").exits(1, `profile "ci"`, "of $2;")
	u.ok("ask", "go")
	u.start("ask", "go", "--model", "homemade").exits(1, "needs a price")

	lower := u.project("lower", object{}, dailyCost(6))
	lower.start("ask", "go").exits(1, "of $6;")
	testkit.Equal(t, os.Remove(lower.dir+"/.mcp.json"), nil)
	lower.start("ask", "go").exits(1, "of $6;")
	higher := u.project("higher", object{}, set(dailyCost(50), "models", object{"homemade": object{"input": 1e-9}}))
	higher.start("ask", "go", "--model", "homemade").exits(1, "needs a price", "ignored: its price for homemade")
	u.spend("", 3, time.Now())
	higher.start("ask", "go").exits(1, "of $10;")
	u.start("ask", "go", "--profile", "rich").exits(1, "of $10;")
	testkit.Equal(t, len(u.api.Requests()), 2)
}

func TestABrokenLedgerFailsClosed(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"profiles": object{"ci": dailyCost(2)}})
	u.ok("ask", "go", "--profile", "ci")
	path := testkit.Must(filepath.Glob(u.state().Path("usage", "*")))[0]
	whole := testkit.Read(path)
	testkit.Write(t, path, whole+"2\tnewer\n")
	u.start("ask", "go", "--profile", "ci").exits(1, path, "damaged")
	u.ok("ask", "go")
	u.start("usage").exits(1, "total", "damaged")
	testkit.Write(t, path, whole+"1\ttorn")
	u.ok("ask", "go", "--profile", "ci")
	testkit.Contains(t, u.ok("usage", "--json"), `"runs":2`)

	testkit.Equal(t, os.RemoveAll(filepath.Dir(path)), nil)
	testkit.Write(t, filepath.Dir(path), "no folder")
	u.start("ask", "go", "--profile", "ci").exits(1, "cannot be counted")
	u.start("ask", "go").exits(0, "cost is not recorded")
	testkit.Equal(t, len(u.api.Requests()), 4)
}

func TestTheEndpointsRunsAreRecordedAndLimited(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, dailyCost(1))
	_, url := u.serve()
	u.play(standin.Use("a__echo", "{}"), done)
	run := postForHeaders(t, url, toolsetRequest("a")).Header.Get("Mcpbridge-Run-Id")
	u.ok("call", "a__env")
	testkit.Eventually(t, "the calls in the log", func() bool { return strings.Contains(u.ok("calls"), "a__env") })
	u.start("calls", "--run", run).exits(0, run, "a__echo", "!a__env")

	u.play(done)
	passed := postForHeaders(t, url, plainRequest(false)).Header.Get("Mcpbridge-Run-Id")
	postForHeaders(t, url, plainRequest(true))
	rows := u.usage("--by", "run").Rows
	testkit.Equal(t, rows[0].Key+rows[1].Key, run+passed)
	testkit.Equal(t, rows[0].Outcome+rows[1].Outcome+rows[2].Outcome, "okokok")
	if whole, streamed := *rows[1].Cost, *rows[2].Cost; whole == 0 || whole != streamed {
		t.Errorf("a passed-on answer cost %g whole and %g streamed, want the same and above 0", whole, streamed)
	}

	u.spend("", 1, time.Now())
	for _, body := range []string{toolsetRequest("a"), plainRequest(false), plainRequest(true)} {
		response := postForHeaders(t, url, body)
		testkit.Equal(t, response.StatusCode, http.StatusPaymentRequired)
		testkit.Equal(t, response.Header.Get("X-Should-Retry"), "false")
	}
	testkit.Equal(t, len(u.api.Requests()), 4)
}

func TestHistoryHasCostsAndIsSearched(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Say("Three invoices."))
	u.ok("ask", "what came in March? "+strings.Repeat("please ", 20))
	u.play(standin.Use("a__write", "{}"), done)
	u.start("ask", "write it").exits(1)
	u.start("history", "INVOICES", "march").exits(0, "what came", "$0.0", "ok", "!write it")
	u.start("history", "list", "write", "--json").exits(0, "unapproved", `"cost"`, `"title"`, "!March")
	u.start("history", "invoices", "write").exits(0, "No conversation has")

	p := u.prepare("mcpbridge", "history")
	p.Stdin, p.Stdout, p.Stderr = nil, nil, nil
	tty := testkit.Must(pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 24, Cols: 80}))
	defer tty.Close()
	screen, _ := io.ReadAll(tty) // it ends with EIO
	testkit.Equal(t, p.Wait(), nil)
	updated := testkit.Decode[[]store.Header](t, u.ok("history", "--json"))[0].Updated
	testkit.Contains(t, screen, updated.Format("15:04:05"), "unapproved", "what came", "$0.0")
}

func TestFailedCallsHaveTheirCause(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("call", "workspace__read", "path=private-name.txt").exits(1, "private-name")
	u.piping(`console.log("logged " + "secret".toUpperCase()); throw new Error("no " + "luck")`).start("script", "-").exits(1)
	testkit.Eventually(t, "the calls in the log", func() bool { return strings.Contains(u.ok("calls"), "script") })
	u.start("calls", "--failed").exits(0, "[argument]", "failed: Error", "!private-name", "!SECRET")
}

func TestAScriptsCauseQuotesNothingThatItRead(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.piping(`JSON.parse("mi" + "lk")`).start("script", "-").exits(1, "milk", "!plain JavaScript")
	testkit.Contains(t, u.ok("calls", "--failed"), "SyntaxError at line 1", "!milk")
}

func TestAMisplacedCostLimitIsRefused(t *testing.T) {
	t.Parallel()
	fakeUser(t, object{"dailyCost": 1}).start("ask", "go").exits(2, `it goes in "limits"`)
}
