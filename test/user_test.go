package test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/mcpbridge/mcpbridge/internal/control"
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
			if strings.HasSuffix(path, ".sock.lock") {
				u.with("MCPBRIDGE_SOCKET=" + strings.TrimSuffix(path, ".lock")).in(home).ok("stop")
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

// fakeUser has one fake server, named a, and the given settings.
func fakeUser(t *testing.T, settings object) *user {
	u := newUser(t)
	u.configure(object{"a": u.fake()}, settings)
	return u
}

func (u *user) fake(flags ...string) object {
	command, args := fakemcp.Command(append(flags, "-journal", u.journal)...)
	return object{"command": command, "args": args}
}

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

// ok runs a command that must succeed, and returns its stdout.
func (u *user) ok(args ...string) string {
	u.t.Helper()
	p := u.start(args...)
	p.exits(0)
	return p.stdout.String()
}

func (u *user) status() control.Status {
	u.t.Helper()
	return testkit.Decode[control.Status](u.t, u.ok("status", "--json"))
}

// serve starts a daemon with an endpoint, and returns its URL.
func (u *user) serve() (*process, string) {
	p := u.start("serve", "--listen", "127.0.0.1:0")
	u.t.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM)
		_ = p.Wait()
	})
	testkit.Eventually(u.t, "the endpoint", func() bool { return strings.Contains(p.stderr.String(), "Listening on") })
	return p, "http://" + u.status().Listen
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

// A line is a raw client of the socket.
type line struct {
	*net.UnixConn
	t  *testing.T
	in *bufio.Reader
}

func dial(t *testing.T, path string) *line {
	conn := testkit.Must(net.DialUnix("unix", nil, &net.UnixAddr{Name: path}))
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	return &line{conn, t, bufio.NewReader(conn)}
}

func (u *user) dial() *line { return dial(u.t, u.status().Socket) }

func (l *line) send(id any, method, params string) {
	_, _ = fmt.Fprintf(l, `{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`+"\n", encode(id), method, params)
}

// next returns the next message that is not an event.
func (l *line) next() string {
	for {
		text, err := l.in.ReadString('\n')
		if err != nil {
			return text + err.Error()
		} else if !strings.Contains(text, `"method":"run/event"`) {
			return text
		}
	}
}

func (l *line) call(method, params string) string {
	l.send(1, method, params)
	return l.next()
}

func (l *line) write(text string) { _, _ = io.WriteString(l, text) }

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

func gone(t *testing.T, pids ...int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("the end of ", pids), func() bool { return !slices.ContainsFunc(pids, alive) })
}
