// Package proc starts the daemon's children and makes sure that they end.
//
// Start with [Command]. A child gets a clean environment and a process group of
// its own, and [Child.Stop] ends that whole group. A process that left the
// group, as tmux does, belongs to the user and is never signalled.
//
// [RecordIn] and [Sweep] end the groups of a daemon that was killed. [Conceal]
// keeps this process's environment from its children.
package proc

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Spec says what to run.
type Spec struct {
	Command string
	Args    []string
	Dir     string
	// Env is added to the inherited variables.
	Env map[string]string
	// Inherited stands in for this process's variables, unless it is nil. Only
	// the names that [Inherited] would return are taken from it.
	Inherited map[string]string
	// Umask stands in for this process's, unless it is nil.
	Umask *fs.FileMode
}

// A Child is a command that leads a process group.
type Child struct {
	*exec.Cmd
	// Umask is the spec's, until it has been applied.
	Umask  *fs.FileMode
	group  group
	record string // its file for the sweep, if it has one
}

// Command prepares a child. Once it has started, call [Child.Stop] even if it exits by itself.
func Command(spec Spec) (*Child, error) {
	if spec.Dir != "" {
		if _, err := os.Stat(spec.Dir); err != nil {
			return nil, fmt.Errorf("its working directory cannot be used: %w", err)
		}
	}
	vars := environment(spec)
	path, err := LookPath(spec.Command, spec.Dir, vars["PATH"])
	if err != nil {
		return nil, err
	}
	mark := newMark()
	vars[MarkVariable] = mark.String()
	cmd := &exec.Cmd{
		Path: path,
		Args: append([]string{spec.Command}, spec.Args...),
		Dir:  spec.Dir,
		// Without a controlling terminal a child cannot draw over a prompt.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for _, key := range slices.Sorted(maps.Keys(vars)) {
		cmd.Env = append(cmd.Env, key+"="+vars[key])
	}
	child := &Child{
		Cmd:   cmd,
		Umask: spec.Umask,
		group: group{mark: mark},
	}
	return child, nil
}

// LookPath finds name as a child would that runs in dir with path as its PATH.
func LookPath(name, dir, path string) (string, error) {
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name, _ = filepath.Abs(filepath.Join(dir, name))
		}
		return exec.LookPath(name)
	}
	for _, folder := range filepath.SplitList(path) {
		found, err := exec.LookPath(filepath.Join(folder, name))
		if err == nil && filepath.IsAbs(folder) {
			return found, nil
		}
	}
	if variable, _, assigns := strings.Cut(name, "="); assigns { // whose value may be a secret
		return "", fmt.Errorf(`the command starts with %q; put a variable in "env", or give it to add with -e`, variable+"=")
	}
	if strings.Contains(name, " ") {
		const advice = `put only the program in "command" and the rest in "args"`
		return "", fmt.Errorf("command %q is not on PATH; %s", name, advice)
	}
	return "", fmt.Errorf("command %q is not on PATH; install it, or give its full path", name)
}

// Start starts the child and records its group.
func (c *Child) Start() error {
	if err := c.ApplyUmask(); err != nil {
		return err
	}
	err := c.Cmd.Start()
	c.Adopt()
	return err
}

// Adopt records the group of a child whose Cmd was started by other code.
func (c *Child) Adopt() {
	if c.Process == nil {
		return
	}
	c.group.id = c.Process.Pid
	c.group.began = inspect(c.Process.Pid).began
	c.record = writeRecord(c.group)
}

// Stop returns once the child's group is empty. The group has patience to end
// by itself, and a grace period between SIGTERM and SIGKILL.
//
// Call it once, while the child runs or as soon as it has exited: the number
// of an empty group may be given to another.
func (c *Child) Stop(patience time.Duration) {
	if c.group.id != 0 {
		c.group.stop(patience)
	}
	removeRecord(c.record)
}

// StopLate is [Child.Stop] for a child that may have exited long ago. It
// signals the group only on proof that it is still the child's.
func (c *Child) StopLate() {
	if c.group.id != 0 && c.group.proven() {
		c.group.stop(0)
	}
	removeRecord(c.record)
}

// Alive reports whether a process runs. One that has ended and that nobody has waited for does not.
func Alive(pid int) bool { return inspect(pid).alive }
