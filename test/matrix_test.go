package test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// An sdkMode is one way in which an SDK serves, and what to expect of it.
type sdkMode struct {
	name                string
	transport, protocol string // as status shows them
	// noCancel says why a handler never learns of a cancellation, where that is so.
	noCancel string
	// noProgress says why a handler's progress is never sent, where that is so.
	noProgress string
}

const (
	protocol2025 = "2025-11-25"
	protocol2026 = "2026-07-28"
)

var sdkMatrix = []struct {
	name    string
	command func(*testing.T) []string
	modes   []sdkMode
}{
	{"TypeScript1", typescriptServer("v1.ts"), []sdkMode{
		{name: "stdio", transport: "stdio", protocol: protocol2025},
		{name: "sessions", transport: "http", protocol: protocol2025},
		{name: "single", transport: "http", protocol: protocol2025},
		{name: "resumable", transport: "http", protocol: protocol2025},
		{name: "polling", transport: "http", protocol: protocol2025},
		{name: "stateless", transport: "http", protocol: protocol2025},
		{name: "sse", transport: "sse", protocol: protocol2025},
	}},
	{"TypeScript2", typescriptServer("v2.ts"), []sdkMode{
		{name: "stdio", transport: "stdio", protocol: protocol2026},
		{name: "handler", transport: "http", protocol: protocol2026},
		{name: "sessions", transport: "http", protocol: protocol2025},
		{name: "stateless", transport: "http", protocol: protocol2025},
		{name: "sse", transport: "sse", protocol: protocol2025},
	}},
	{"Go", goServer, []sdkMode{
		{name: "stdio", transport: "stdio", protocol: protocol2026},
		{name: "sessions", transport: "http", protocol: protocol2025},
		{name: "stateless", transport: "http", protocol: protocol2026,
			noCancel: "a closed request reaches the handler only with PropagateRequestCancellation, which is off"},
		{name: "sse", transport: "sse", protocol: protocol2025},
	}},
	{"Python", pythonServer, []sdkMode{
		{name: "stdio", transport: "stdio", protocol: protocol2025},
		{name: "sessions", transport: "http", protocol: protocol2025},
		{name: "stateless", transport: "http", protocol: protocol2025,
			noProgress: "report_progress writes to the session's GET stream, and a request's own session has none"},
		{name: "sse", transport: "sse", protocol: protocol2025},
	}},
	{"Python2", python2Server("on_sdk.py"), python2Modes},
	{"FastMCP", python2Server("on_fastmcp.py"), python2Modes},
}

var python2Modes = []sdkMode{
	{name: "stdio", transport: "stdio", protocol: protocol2026},
	{name: "sessions", transport: "http", protocol: protocol2026},
	{name: "stateless", transport: "http", protocol: protocol2026},
	{name: "sse", transport: "sse", protocol: protocol2025},
}

func TestSDKMatrix(t *testing.T) {
	t.Parallel()
	for _, sdk := range sdkMatrix {
		t.Run(sdk.name, func(t *testing.T) {
			t.Parallel()
			command := sdk.command(t)
			for i, mode := range sdk.modes {
				t.Run(mode.name, func(t *testing.T) {
					if i > 1 { // stdio and one kind of HTTP stand for the others
						testkit.Exhaustive(t)
					}
					t.Parallel()
					runSDKSteps(t, command, mode)
				})
			}
		})
	}
}

// An sdkCell is a user with one SDK's server in one mode.
type sdkCell struct {
	*user
	server *sdkServer
	mode   sdkMode
}

// runSDKSteps runs every step against one daemon, so each also shows that the one before left it in order.
func runSDKSteps(t *testing.T, command []string, mode sdkMode) {
	u := newUser(t)
	server := u.addSDKServer(command, mode.name)
	step := func(name string, run func(sdkCell)) {
		t.Run(name, func(t *testing.T) { run(sdkCell{user: u.on(t), server: server, mode: mode}) })
	}
	step("list", sdkCell.list)
	step("call", sdkCell.call)
	step("trace", sdkCell.trace)
	step("tool error", sdkCell.toolError)
	step("progress and cancel", sdkCell.cancel)
	step("restart between calls", sdkCell.restartBetweenCalls)
	step("death during a call", sdkCell.deathDuringCall)
	if mode.transport != "stdio" {
		step("restart during a call", sdkCell.restartDuringCall)
	}
}

func (c sdkCell) list() {
	type definition struct {
		Name, Description string
		Schema            struct{ Required []string } `json:"input_schema"`
	}
	var got []string
	for _, d := range testkit.Decode[[]definition](c.t, c.ok("tools", "--json")) {
		if strings.HasPrefix(d.Name, "s__") {
			got = append(got, fmt.Sprintf("%s%v: %s", d.Name, d.Schema.Required, d.Description))
		}
	}
	slices.Sort(got)
	want := []string{
		"s__refuse[text]: Always fails.",
		"s__repeat[text times]: Repeats a text.",
		"s__wait[text]: Waits to be cancelled.",
	}
	testkit.Equal(c.t, strings.Join(got, "\n"), strings.Join(want, "\n"))

	type connection struct{ State, Transport, Protocol string }
	status := testkit.Decode[struct{ Servers []connection }](c.t, c.ok("status", "--json"))
	ready := connection{State: "ready", Transport: c.mode.transport, Protocol: c.mode.protocol}
	handshake := connection{State: "ready", Transport: "stdio", Protocol: protocol2025}
	if c.mode.transport == "stdio" && slices.Contains(status.Servers, handshake) {
		// A process that takes over a second to start misses the probe for 2026-07-28, and gets the handshake.
		ready = handshake
	}
	testkit.Equal(c.t, fmt.Sprint(status.Servers), fmt.Sprint([]connection{ready}))
}

func (c sdkCell) call() {
	const text = `서울 é 🌧 "quoted" \ <a&b>;`
	testkit.Equal(c.t, c.ok("call", "s__repeat", "text="+text, "times=3"), text+text+text)
	c.recorded("repeat "+text, 1)
}

func (c sdkCell) trace() {
	call := c.start("call", "--trace", "s__repeat", "text=ab", "times=2")
	call.exits(0, `> {"jsonrpc":"2.0","id":`, `"method":"tools/call"`, `< {"jsonrpc":"2.0","id":`, `"text":"abab"`)
	testkit.Equal(c.t, call.stdout.String(), "abab")
}

func (c sdkCell) toolError() {
	c.start("call", "s__refuse", "text=crème").ends(1, "no stock of crème", "!not run", "!outcome is unknown")
	c.recorded("refuse crème", 1)
}

// cancel presses Ctrl-C once the terminal shows the call's progress. The call after it is a read:
// over stdio, a write would wait for the cancelled one, which most SDKs never answer.
func (c sdkCell) cancel() {
	call := c.terminal("call", "s__wait", "text=interrupted")
	if c.mode.noProgress == "" {
		call.expect("holding interrupted", "\x03")
	} else {
		c.t.Log("the SDK sends no progress:", c.mode.noProgress)
		testkit.Await(c.t, c.journal, "wait interrupted\n")
		call.expect("s__wait", "\x03")
	}
	call.ends(-1) // by the signal
	if c.mode.noCancel == "" {
		testkit.Await(c.t, c.journal, "cancelled interrupted\n")
	}
	c.works("after the cancellation")
	c.recorded("wait interrupted", 1)
	if c.mode.noCancel != "" {
		c.t.Log("the SDK does not tell the handler:", c.mode.noCancel)
		c.recorded("cancelled interrupted", 0)
	}
}

func (c sdkCell) restartBetweenCalls() {
	c.works("before the restart")
	c.server.kill(c.user)
	c.server.start(c.user)
	c.works("after the restart")
}

// deathDuringCall leaves the server down until the call has ended.
func (c sdkCell) deathDuringCall() {
	call := c.beginWait("killed")
	c.server.kill(c.user)
	c.endsUnknown(call)
	c.server.start(c.user)
	c.works("after the death")
	c.recorded("wait killed", 1)
}

// restartDuringCall pauses the daemon while the server restarts. Whatever the daemon then sends to
// resume or repeat the call reaches a server that has never heard of it.
func (c sdkCell) restartDuringCall() {
	call := c.beginWait("replaced")
	daemon := c.status().PID
	if daemon == 0 {
		c.t.Fatal("status shows no daemon")
	}
	resume := func() { testkit.Equal(c.t, syscall.Kill(daemon, syscall.SIGCONT), nil) }
	defer resume()
	testkit.Equal(c.t, syscall.Kill(daemon, syscall.SIGSTOP), nil)
	c.server.kill(c.user)
	c.server.start(c.user)
	resume()
	c.endsUnknown(call)
	c.works("after the replacement")
	c.recorded("wait replaced", 1)
}

// beginWait starts a call that never ends by itself, and returns once its handler runs.
func (c sdkCell) beginWait(text string) *process {
	c.t.Helper()
	call := c.start("call", "s__wait", "text="+text)
	testkit.Eventually(c.t, "the start of the handler", func() bool {
		if !alive(call.Process.Pid) {
			_ = call.Wait()
			c.t.Fatalf("the call ended early: %s%s", call.stdout.String(), call.stderr.String())
		}
		return strings.Contains(testkit.Read(c.journal), "wait "+text+"\n")
	})
	return call
}

// endsUnknown fails the test unless a call ends before its time limit, and says that it may have run.
func (c sdkCell) endsUnknown(call *process) {
	c.t.Helper()
	call.ends(1, "outcome is unknown", "!not run", "!timed out")
}

// works fails the test unless a call is answered, and runs once.
func (c sdkCell) works(text string) {
	c.t.Helper()
	testkit.Equal(c.t, c.ok("call", "s__repeat", "text="+text, "times=1"), text)
	c.recorded("repeat "+text, 1)
}

// recorded fails the test unless the server's journal has a line so many times.
func (c sdkCell) recorded(line string, want int) {
	c.t.Helper()
	journal := testkit.Read(c.journal)
	if got := strings.Count(journal, line+"\n"); got != want {
		c.t.Errorf("the journal has %q %d times, want %d:\n%s", line, got, want, journal)
	}
}
