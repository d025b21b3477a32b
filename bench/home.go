package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/tidwall/gjson"
)

// A home is one contender's user account: its own config, state, runtime directory and projects.
type home struct {
	lab     *lab
	program string
	name    string // its folder in the lab
	config  string
	inUse   map[string]bool // the projects in which a daemon may be running
}

func (l *lab) newHome(program string, servers object) *home {
	l.configs++
	h := &home{
		lab:     l,
		program: program,
		name:    "home" + strconv.Itoa(l.configs),
		inUse:   make(map[string]bool),
	}
	check(os.MkdirAll(h.path(".config/mcpbridge"), 0o700))
	check(os.Mkdir(h.path("run"), 0o700))
	h.config = l.write(h.name+"/.config/mcpbridge/config.json", object{"mcpServers": servers, "imports": []string{}})
	l.later(h.stopProjects)
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.lab.dir, h.name, name) }

// project makes a directory with a note.txt, which says "pong from" and the directory's path.
func (h *home) project(name string) string {
	dir := h.path(name)
	check(os.MkdirAll(dir, 0o700))
	check(os.WriteFile(filepath.Join(dir, "note.txt"), []byte("pong from "+dir), 0o600))
	return dir
}

// command is any program, as this user in a project.
func (h *home) command(project string, env []string, words ...string) *exec.Cmd {
	cmd := h.lab.command(append([]string{"HOME=" + h.path(""), "XDG_RUNTIME_DIR=" + h.path("run")}, env...), words...)
	cmd.Dir = project
	return cmd
}

// run returns a program's stdout.
func (h *home) run(project, program string, args ...string) string {
	return h.lab.output(h.command(project, nil, append([]string{program}, args...)...))
}

// ours runs this home's mcpbridge in a project.
func (h *home) ours(project string, args ...string) string {
	h.inUse[project] = true
	return h.run(project, h.program, args...)
}

func (h *home) status(project, key string) string {
	return gjson.Get(h.ours(project, "status", "--json"), key).String()
}

// daemons returns the pid that serves each project in use. Projects may have the same one.
func (h *home) daemons() []string {
	var pids []string
	for project := range h.inUse {
		pid := h.status(project, "pid")
		if _, alive := parentOf(pid); !alive {
			panic("status names no running daemon in " + project)
		}
		pids = append(pids, pid)
	}
	return pids
}

func (h *home) stopProjects() {
	for project := range h.inUse {
		h.run(project, h.program, "stop")
	}
	clear(h.inUse)
}

// endDay stops everything and keeps the state. It waits for every process, so
// that none takes memory or time from the next measurement.
func (h *home) endDay() {
	running := processTree(h.daemons()...)
	h.stopProjects()
	awaitExit(running)
}
