// Package proc starts the daemon's children and makes sure that they end.
//
// A child gets a clean environment, a session of its own, and a mark in that
// environment which all its descendants inherit. The mark names the owning
// process, so strays are found by what they carry and not by a remembered pid
// that may have been reused.
package proc

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// MarkVariable is the environment variable that holds the mark.
const MarkVariable = "MCPBRIDGE_OWNER"

// inherited is what programs need in order to run. The rest may hold secrets.
var inherited = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	DISPLAY WAYLAND_DISPLAY XAUTHORITY`)

// A Child is a command whose whole family can be killed.
type Child struct {
	*exec.Cmd
	mark string
}

var serial atomic.Int64

// Command prepares a child that runs in dir with env added to the clean environment.
func Command(name string, args []string, dir string, env map[string]string) (*Child, error) {
	vars := make(map[string]string)
	for _, entry := range os.Environ() {
		key, value, _ := strings.Cut(entry, "=")
		if slices.Contains(inherited, key) || strings.HasPrefix(key, "LC_") || strings.HasPrefix(key, "XDG_") {
			vars[key] = value
		}
	}
	maps.Copy(vars, env)
	if dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("its working directory cannot be used: %w", err)
		}
	}
	path, err := lookPath(name, dir, vars["PATH"])
	if err != nil {
		return nil, err
	}
	mark := fmt.Sprintf("%s/%d", self(), serial.Add(1))
	vars[MarkVariable] = mark
	cmd := &exec.Cmd{
		Path: path, Args: append([]string{name}, args...), Dir: dir,
		// Without a controlling terminal a child cannot draw over a prompt.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for _, key := range slices.Sorted(maps.Keys(vars)) {
		cmd.Env = append(cmd.Env, key+"="+vars[key])
	}
	return &Child{cmd, mark}, nil
}

// lookPath finds name as the child would: from its own directory and on its own PATH.
func lookPath(name, dir, path string) (string, error) {
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name, _ = filepath.Abs(filepath.Join(dir, name))
		}
		return exec.LookPath(name)
	}
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			return found, nil
		}
	}
	if strings.Contains(name, " ") {
		return "", fmt.Errorf(`command %q is not on PATH; put only the program in "command" and the rest in "args"`, name)
	}
	return "", fmt.Errorf("command %q is not on PATH; install it, or give its full path", name)
}

// Signal sends sig to the child's process group.
func (c *Child) Signal(sig syscall.Signal) {
	if c.Process != nil {
		_ = syscall.Kill(-c.Process.Pid, sig) // the group may be gone already
	}
}

// KillStrays kills what is left of the child's family, in or out of its group.
func (c *Child) KillStrays() { kill(func(mark string) bool { return mark == c.mark }) }

// Sweep kills the children of owners that died without cleaning up.
func Sweep() {
	kill(func(mark string) bool {
		var space string
		var pid int
		var start uint64
		n, _ := fmt.Sscanf(strings.NewReplacer(":", " ", "/", " ").Replace(mark), "%s %d %d", &space, &pid, &start)
		return n == 3 && space == pidSpace() && startTime(pid) != start
	})
}

// self names this process for all time: a pid with the moment that it started.
var self = sync.OnceValue(func() string {
	return fmt.Sprintf("%s:%d:%d", pidSpace(), os.Getpid(), startTime(os.Getpid()))
})

func kill(match func(mark string) bool) {
	prefix := "\x00" + MarkVariable + "="
	for _, pid := range pids() {
		_, rest, marked := strings.Cut("\x00"+environ(pid), prefix)
		if mark, _, _ := strings.Cut(rest, "\x00"); !marked || !match(mark) {
			continue
		}
		// The group also holds descendants that cleared their environment.
		if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != syscall.Getpgrp() {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
}
