package test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type object = map[string]any

// A user has a scratch home, a clean environment, a dummy key and a stand-in API.
type user struct {
	t                          *testing.T
	home, dir, config, journal string
	env                        []string
	stdin                      string
	api                        *standin.Server
	account                    *syscall.Credential // who runs the commands, if not whoever runs the tests
}

func newUser(t *testing.T) *user {
	// t.TempDir can be too long for a socket.
	home := testkit.Must(filepath.EvalSymlinks(testkit.Must(os.MkdirTemp("/tmp", "mcpb"))))
	u := &user{t: t, home: home, dir: home + "/work", config: home + "/.config/mcpbridge/config.json", journal: home + "/journal"}
	u.api = standin.Start(standin.Script(standin.Say("Done.")))
	testkit.Equal(t, os.Mkdir(u.dir, 0o700), nil)
	u.env = []string{
		"PATH=" + binDir + ":" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + home, "TERM=xterm", "MCPBRIDGE_TOKEN=the-token",
		"ANTHROPIC_API_KEY=" + standin.Key, "ANTHROPIC_BASE_URL=" + u.api.URL, "GORACE=atexit_sleep_ms=0 log_path=" + home + "/race",
	}
	t.Cleanup(func() {
		_ = filepath.WalkDir(home, func(path string, entry fs.DirEntry, _ error) error {
			if strings.HasSuffix(path, ".sock.lock") && locked(path) {
				u.with("MCPBRIDGE_SOCKET="+strings.TrimSuffix(path, ".lock")).in(home).ok("stop", "--all")
			} else if strings.HasPrefix(entry.Name(), "race.") || strings.HasSuffix(path, ".crash") {
				testkit.Equal(t, testkit.Read(path), "")
			}
			return nil
		})
		u.api.Close()
		testkit.Equal(t, strings.Join(u.api.Refusals(), "\n"), "")
		_ = os.RemoveAll(home)
	})
	return u
}

// locked reports whether a process holds the lock file at path.
func locked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// fakeUser has one fake server, named a, and the given settings.
func fakeUser(t *testing.T, settings object) *user {
	u := newUser(t)
	u.configure(object{"a": u.fake()}, settings)
	return u
}

// fake is an entry for a fake server. It names the journal's folder and not the journal, since a
// file in args that keeps changing would void the server's saved listing.
func (u *user) fake(flags ...string) object {
	command, args := fakemcp.Command(append(flags, "-scratch", u.home)...)
	return object{"command": command, "args": args}
}

// following is a fake server that, in the user's config, follows the caller's directory.
func (u *user) following() object { return set(u.fake(), "cwd", ".") }

// fixed is a fake server that runs in the same directory whichever config names it.
func (u *user) fixed() object { return set(u.fake(), "cwd", u.home) }

func set(o object, key string, value any) object {
	o[key] = value
	return o
}

func encode(value any) string { return string(testkit.Must(json.Marshal(value))) }

func (u *user) configure(servers, settings object) {
	if settings == nil {
		settings = object{}
	}
	testkit.Write(u.t, u.config+".new", encode(set(settings, "mcpServers", servers)))
	testkit.Equal(u.t, os.Rename(u.config+".new", u.config), nil)
}

func (u user) with(env ...string) *user {
	u.env = slices.Concat(u.env, env)
	return &u
}

func (u user) in(dir string) *user {
	u.dir = dir
	return &u
}

func (u user) without(names ...string) *user {
	u.env = slices.DeleteFunc(slices.Clone(u.env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
	return &u
}

// on is the same user, whose failures go to a subtest.
func (u user) on(t *testing.T) *user {
	u.t = t
	return &u
}

// folder makes a directory under the home, and returns the user in it.
func (u *user) folder(name string) *user {
	dir := filepath.Join(u.home, name)
	testkit.Equal(u.t, os.MkdirAll(dir, 0o700), nil)
	return u.in(dir)
}

// project makes a folder with a trusted .mcp.json, and returns the user in it.
func (u *user) project(name string, servers, settings object) *user {
	u.t.Helper()
	content := object{"mcpServers": servers}
	maps.Copy(content, settings)
	inside := u.folder(name)
	testkit.Write(u.t, inside.dir+"/.mcp.json", encode(content))
	inside.ok("trust", "--yes")
	return inside
}

// script writes a shell script under the home, and returns its path.
func (u *user) script(name, body string) string {
	path := filepath.Join(u.home, name)
	// Another process writes it. A descriptor of ours could be inherited by a parallel test's
	// child, and the script would then be too busy to run.
	write := `mkdir -p "${0%/*}" && cat > "$0" && chmod 700 "$0"`
	u.piping("#!/bin/sh\n"+body+"\n").spawn("sh", "-c", write, path).exits(0)
	return path
}

func (u user) piping(stdin string) *user {
	u.stdin = stdin
	return &u
}

// A syncBuffer can be read while a process writes it.
type syncBuffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

type process struct {
	*exec.Cmd
	stdout, stderr syncBuffer
	t              *testing.T
	tty            *os.File
	seen           int
}

func (u *user) prepare(program string, args ...string) *process {
	if program == "mcpbridge" {
		program = filepath.Join(binDir, program)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	u.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...), t: u.t}
	// Its own session has no terminal, so nothing asks the person who runs the tests.
	p.Dir, p.Env, p.SysProcAttr, p.WaitDelay = u.dir, u.env, &syscall.SysProcAttr{Setsid: true}, 5*time.Second
	p.SysProcAttr.Credential = u.account
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(u.stdin), &p.stdout, &p.stderr
	return p
}

func (u *user) spawn(program string, args ...string) *process {
	p := u.prepare(program, args...)
	if err := p.Start(); err != nil {
		panic(err)
	}
	return p
}

func (u *user) start(args ...string) *process { return u.spawn("mcpbridge", args...) }

// exits waits for the process, and looks for parts in its stdout and stderr together.
func (p *process) exits(code int, parts ...string) {
	p.t.Helper()
	_ = p.Wait()
	all := p.stdout.String() + p.stderr.String()
	if p.ProcessState.ExitCode() != code {
		p.t.Errorf("%.200q: %v, want exit %d:\n%.3000s", p.Args, p.ProcessState, code, all)
	}
	testkit.Contains(p.t, all, parts...)
}

// ends is exits for a process that would hang if the product were wrong.
func (p *process) ends(code int, parts ...string) {
	p.t.Helper()
	hung := time.AfterFunc(30*time.Second, func() { _ = p.Process.Kill() })
	defer hung.Stop()
	p.exits(code, parts...)
}

// says waits for text on the process's stderr.
func (p *process) says(text string) {
	p.t.Helper()
	testkit.Eventually(p.t, fmt.Sprintf("%q from %q", text, p.Args[1:]), func() bool {
		return strings.Contains(p.stderr.String(), text)
	})
}

// ok runs a command that must succeed, and returns its stdout.
func (u *user) ok(args ...string) string {
	u.t.Helper()
	p := u.start(args...)
	p.exits(0)
	return p.stdout.String()
}

// A scopeStatus is what `status --json` prints.
type scopeStatus struct {
	PID                 int
	Socket, Dir, Listen string
	Servers             []serverStatus
}

type serverStatus struct {
	Name, State, Error string
	PID, Restarts      int
}

// A daemonStatus is what `status --all --json` prints.
type daemonStatus struct {
	PID, Memory int
	Scopes      []scopeStatus
	Processes   []struct {
		Name, Dir   string
		PID, Memory int
	}
}

func (u *user) status() scopeStatus {
	u.t.Helper()
	return testkit.Decode[scopeStatus](u.t, u.ok("status", "--json"))
}

func (u *user) statusOfAll() daemonStatus {
	u.t.Helper()
	return testkit.Decode[daemonStatus](u.t, u.ok("status", "--all", "--json"))
}

func (u *user) statusOf(server string) serverStatus {
	u.t.Helper()
	servers := u.status().Servers
	at := slices.IndexFunc(servers, func(s serverStatus) bool { return s.Name == server })
	if at < 0 {
		u.t.Fatalf("status has no server %s: %+v", server, servers)
	}
	return servers[at]
}

var pidLine = regexp.MustCompile(`(?m)^pid=(\d+)$`)

// pidOf returns the process that answers this user's calls to a fake server.
func (u *user) pidOf(server string) int {
	u.t.Helper()
	match := pidLine.FindStringSubmatch(u.ok("call", server+"__env"))
	if match == nil {
		u.t.Fatalf("server %s did not tell its pid", server)
	}
	return testkit.Must(strconv.Atoi(match[1]))
}

var listening = regexp.MustCompile(`Listening on (http://[\d.:]+)\D`)

// serve starts a daemon with an endpoint, and returns its URL.
func (u *user) serve(flags ...string) (*process, string) {
	u.t.Helper()
	p := u.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	u.t.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM)
		_ = p.Wait()
	})
	testkit.Eventually(u.t, "the endpoint", func() bool {
		return listening.MatchString(p.stderr.String()) || !alive(p.Process.Pid)
	})
	match := listening.FindStringSubmatch(p.stderr.String())
	if match == nil {
		_ = p.Wait()
		u.t.Fatalf("serve ended: %s", p.stderr.String())
	}
	return p, match[1]
}

// terminal starts a command on a pseudo-terminal. Its stdin stays a pipe if the user pipes something.
func (u *user) terminal(args ...string) *process {
	p := u.prepare("mcpbridge", args...)
	if p.Stdout, p.Stderr = nil, nil; u.stdin == "" {
		p.Stdin = nil
	}
	p.tty = testkit.Must(pty.StartWithAttrs(p.Cmd, &pty.Winsize{Rows: 40, Cols: 120}, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}))
	u.t.Cleanup(func() { _ = p.tty.Close() })
	go func() { _, _ = io.Copy(&p.stdout, p.tty) }()
	return p
}

// expect waits for text to appear after what was last expected, then types keys.
func (p *process) expect(text, keys string) {
	p.t.Helper()
	failedBefore := p.t.Failed()
	defer func() {
		if p.t.Failed() && !failedBefore {
			p.t.Logf("the screen: %q", p.stdout.String())
		}
	}()
	testkit.Eventually(p.t, text, func() bool { return strings.Contains(p.stdout.String()[p.seen:], text) })
	p.seen += strings.Index(p.stdout.String()[p.seen:], text) + len(text)
	_, _ = p.tty.WriteString(keys)
}

func alive(pid int) bool {
	stat := testkit.Read(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(stat, ") Z ")
}

// pids returns the fake servers that have ever started.
func (u *user) pids() (pids []int) {
	for text := range strings.Lines(testkit.Read(u.journal)) {
		var pid int
		if n, _ := fmt.Sscanf(text, "pid %d", &pid); n == 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// useBlock is a tool_use block.
func useBlock(tool, input string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":"t","name":%q,"input":%s}`, tool, input)
}

// callParams are the params of tools/call.
func callParams(tool string, arguments object) string {
	return encode(object{"name": tool, "arguments": arguments})
}

// same fails the test unless two pids are one process.
func same(t *testing.T, what string, first, second int) {
	t.Helper()
	if first != second {
		t.Errorf("%s: got the processes %d and %d, want one", what, first, second)
	}
}

// distinct fails the test if two pids are one process.
func distinct(t *testing.T, what string, first, second int) {
	t.Helper()
	if first == second {
		t.Errorf("%s: got the process %d both times, want two", what, first)
	}
}

// running fails the test if a process has ended.
func running(t *testing.T, what string, pid int) {
	t.Helper()
	if !alive(pid) {
		t.Errorf("%s (pid %d) has ended", what, pid)
	}
}

// started fails the test unless fake servers have started so many times in all.
func (u *user) started(want int) {
	u.t.Helper()
	if got := len(u.pids()); got != want {
		u.t.Errorf("servers have started %d times, want %d", got, want)
	}
}

func gone(t *testing.T, pids ...int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("the end of ", pids), func() bool { return !slices.ContainsFunc(pids, alive) })
}

// descendants includes pid, and finds the others only on Linux.
func descendants(pid int) []int {
	all := []int{pid}
	for _, list := range testkit.Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		for child := range strings.FieldsSeq(testkit.Read(list)) {
			all = append(all, descendants(testkit.Must(strconv.Atoi(child)))...)
		}
	}
	return all
}
