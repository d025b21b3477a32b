package daemon

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Status implements [control.Scope]. It starts the servers of which nothing is known, and gives them a moment.
func (s *scope) Status(ctx context.Context, c *tool.Caller) control.Status {
	const moment = 2 * time.Second
	deadline := s.opened.Add(moment)
	if s.router.StartUnlisted(c) {
		deadline = time.Now().Add(moment)
	}
	starting := func(server mcpclient.Status) bool { return server.State == mcpclient.Starting }
	status := s.describe(c.Profile, s.router.Status(c))
	for ctx.Err() == nil && time.Now().Before(deadline) && slices.ContainsFunc(status.Servers, starting) {
		time.Sleep(pollEvery)
		status.Servers = s.router.Status(c)
	}
	return status
}

func (s *scope) describe(profile string, servers []mcpclient.Status) control.Status {
	l := s.current.Load()
	status := control.Status{
		PID:     os.Getpid(),
		Socket:  s.socket,
		Version: buildinfo.Version(),
		Config:  l.configFiles(),
		Notices: config.NoticesFor(profile, s.Notices()),
		Servers: servers,
	}
	if s.socket != "" {
		status.Log = LogPath(s.daemon.opts.State, s.socket)
	}
	if l.FollowsDir {
		status.Dir = l.source.Dir
	}
	s.daemon.mu.Lock()
	defer s.daemon.mu.Unlock()
	status.Listen = s.daemon.address
	return status
}

// configFiles returns those of the source's that were there.
func (l *loaded) configFiles() []string {
	found := l.files.Found()
	return slices.DeleteFunc(l.source.Paths(), func(path string) bool { return !slices.Contains(found, path) })
}

// Notices implements [control.Scope].
func (s *scope) Notices() []config.Notice {
	l := s.current.Load()
	notices := slices.Clone(l.Notices)
	if l.err != nil {
		notices = append(notices, config.NotReloaded(l.err))
	}
	if err := s.daemon.calls.Err(); err != nil {
		notices = append(notices, config.Notice{Text: "calls are not being logged: " + err.Error()})
	}
	return notices
}

// Overview implements [control.Daemon].
func (d *Daemon) Overview() control.Overview {
	overview := control.Overview{PID: os.Getpid(), Work: d.work.Items()}
	scopes := d.openScopes()
	servers := bounded.Map(scopes, othersPatience, func(s *scope) []mcpclient.Status { return s.router.Overview() })
	for i, s := range scopes {
		status := s.describe("", servers[i])
		if servers[i] == nil {
			status.Notices = append(status.Notices, "its files do not answer; look for a mount that hangs")
		}
		overview.Scopes = append(overview.Scopes, status)
	}
	slices.SortFunc(overview.Scopes, func(a, b control.Status) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Socket, b.Socket))
	})
	processes := d.pool.Processes()
	pids := []int{overview.PID}
	for _, process := range processes {
		pids = append(pids, process.PID)
	}
	memory := proc.Memories(pids)
	overview.Memory = memory[overview.PID]
	for _, process := range processes {
		overview.Processes = append(overview.Processes, control.Process{Process: process, Memory: memory[process.PID]})
	}
	return overview
}
