package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// A lab is a scratch home with the built programs, a clean environment and an instant model.
type lab struct {
	dir      string
	env      []string
	model    *model
	cleanups []func()
	configs  int
}

func newLab() *lab {
	l := &lab{dir: must(os.MkdirTemp("/tmp", "bench")), model: newModel()}
	l.later(func() { _ = os.RemoveAll(l.dir) })
	build("..", "./cmd/mcpbridge", l.dir+"/bin/")
	build(".", "./server", l.dir+"/bin/")
	build(".", "./runner", l.dir+"/bin/")
	check(os.Setenv("PATH", l.dir+"/bin:"+must(filepath.Abs("npm/node_modules/.bin"))+":"+os.Getenv("PATH")))
	l.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir, "XDG_RUNTIME_DIR=" + l.dir, "MCPBRIDGE_TOKEN=token",
		"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + l.model.URL,
	}
	return l
}

func (l *lab) later(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

// scope runs work, then ends whatever it started.
func (l *lab) scope(work func()) {
	mark := len(l.cleanups)
	work()
	for _, cleanup := range slices.Backward(l.cleanups[mark:]) {
		cleanup()
	}
	l.cleanups = l.cleanups[:mark]
}

func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

func (l *lab) command(env []string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = l.dir, slices.Concat(l.env, env), &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (l *lab) run(env []string, words ...string) string { return l.output(l.command(env, words...)) }

// output runs a command and returns its stdout. That goes through a file, since
// a Node program may exit before a pipe has taken it all.
func (l *lab) output(cmd *exec.Cmd) string {
	var stderr bytes.Buffer
	stdout := must(os.Create(l.dir + "/stdout"))
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil {
		panic(fmt.Sprintf("%q: %v\n%s", cmd.Args, err, stderr.Bytes()))
	}
	return string(readFile(stdout.Name()))
}

// start runs a command until the scope ends.
func (l *lab) start(cmd *exec.Cmd) {
	check(cmd.Start())
	l.later(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// awaitText returns a file's content once it has the part.
func awaitText(path, part string) string {
	deadline := time.Now().Add(30 * time.Second)
	for !strings.Contains(string(readFile(path)), part) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
	text := string(readFile(path))
	expect(text, part)
	return text
}

func (l *lab) write(name string, value any) string {
	path := filepath.Join(l.dir, name)
	check(os.WriteFile(path, must(json.Marshal(value)), 0o600))
	return path
}

// A setup is one config, which each contender can read. It has a state
// directory of its own, since configs with the same one would share a daemon,
// servers and saved listings.
type setup struct {
	*lab
	name, path, state string
}

func entry(words ...string) object {
	return object{"command": must(exec.LookPath(words[0])), "args": words[1:], "lifecycle": "keep-alive"}
}

func (l *lab) setup(servers object) *setup {
	l.configs++
	s := &setup{lab: l, name: "c" + strconv.Itoa(l.configs)}
	s.path = l.write(s.name+".json", object{"mcpServers": servers, "imports": []string{}})
	s.state = filepath.Join(l.dir, s.name+"-state")
	l.later(func() { s.ours("stop") })
	return s
}

// trivial has the trivial server, named s, with so many tools.
func (l *lab) trivial(tools int) *setup {
	return l.setup(object{"s": entry("server", "-tools", strconv.Itoa(tools))})
}

func (s *setup) ourCommand(args ...string) *exec.Cmd {
	words := append([]string{"mcpbridge", "--config", s.path}, args...)
	return s.command([]string{"XDG_STATE_HOME=" + s.state}, words...)
}

func (s *setup) ours(args ...string) string { return s.output(s.ourCommand(args...)) }

// reset ends the running daemon and clears its state, so that the next start finds no saved listing.
func (s *setup) reset() {
	running := processTree(s.status("pid"))
	s.ours("stop")
	awaitExit(running)
	check(os.RemoveAll(s.state))
}

func (s *setup) status(key string) string { return gjson.Get(s.ours("status", "--json"), key).String() }

func (s *setup) mcporter(args ...string) string {
	return s.run([]string{"MCPORTER_DAEMON_DIR=" + s.dir + "/" + s.name}, append([]string{"mcporter", "--config", s.path}, args...)...)
}

func (s *setup) mcpc(args ...string) string { return s.run(nil, append([]string{"mcpc"}, args...)...) }

// startPeers starts both peers' daemons, and returns their sockets.
func (s *setup) startPeers() (mcporter, mcpc string) {
	s.later(func() {
		s.mcporter("daemon", "stop")
		s.mcpc("close", "@"+s.name)
	})
	s.mcporter("call", "s.echo")
	s.mcpc("connect", s.path+":s", "@"+s.name)
	return must(filepath.Glob(s.dir + "/" + s.name + "/daemon/*.sock"))[0], must(filepath.Glob(s.dir + "/.mcpc/bridges/@" + s.name + ".*sock"))[0]
}

// serve starts a daemon with an endpoint, and returns its URL.
func (s *setup) serve() string {
	cmd := s.ourCommand("serve", "--listen", "127.0.0.1:0")
	log := must(os.Create(s.path + ".log"))
	defer log.Close()
	cmd.Stderr = log
	check(cmd.Start())
	go func() { _ = cmd.Wait() }()
	awaitText(log.Name(), "Listening")
	return "http://" + s.status("listen")
}
