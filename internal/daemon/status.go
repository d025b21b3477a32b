package daemon

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Status implements [control.Host]. A daemon that has just started gives its servers a moment.
func (d *Daemon) Status(ctx context.Context) control.Status {
	starting := func(s mcpclient.Status) bool { return s.State == mcpclient.Starting }
	for ctx.Err() == nil && time.Since(d.began) < 2*time.Second && slices.ContainsFunc(d.router.Status(), starting) {
		time.Sleep(2 * time.Millisecond)
	}
	l := d.current.Load()
	status := control.Status{
		PID: os.Getpid(), Socket: d.opts.Socket, Version: buildinfo.Version(), Listen: d.address,
		Config: l.files(), Notices: d.Notices(), Servers: d.router.Status(),
	}
	if d.logFile != nil {
		status.Log = LogPath(d.opts.State, d.opts.Socket)
	}
	if l.DirBound {
		status.Dir = l.source.Dir
	}
	return status
}

func (l *loaded) files() []string {
	return slices.DeleteFunc([]string{l.source.File, l.source.Project}, func(path string) bool { return stampOf(path).inode == 0 })
}

// Notices implements [control.Host].
func (d *Daemon) Notices() []string {
	l := d.current.Load()
	notices := slices.Clone(l.Notices)
	if l.err != nil {
		notices = append(notices, fmt.Sprintf("the config was not reloaded, and the daemon keeps the one it had: %v", l.err))
	}
	if err := d.calls.Err(); err != nil {
		notices = append(notices, fmt.Sprintf("calls are not being logged: %v", err))
	}
	return notices
}

// Limits implements [control.Host].
func (d *Daemon) Limits() config.Limits { return d.current.Load().Limits }

// Checks implements [control.Host].
func (d *Daemon) Checks() []doctor.Finding {
	l := d.current.Load()
	var findings []doctor.Finding
	if l.err != nil {
		findings = append(findings, doctor.Finding{Level: doctor.Error, Subject: "config", Message: l.err.Error(), Fix: "correct the file; until then the daemon keeps the config it had"})
	} else {
		for _, path := range l.files() {
			findings = append(findings, doctor.Finding{Level: doctor.OK, Subject: "config", Message: path})
		}
	}
	for _, notice := range l.Notices {
		findings = append(findings, doctor.Finding{Level: doctor.Warning, Subject: "config", Message: notice})
	}
	for _, hook := range l.hooks {
		finding := doctor.Finding{Level: doctor.OK, Subject: "hook " + hook.Name(), Message: "running"}
		if err := hook.Check(); err != nil {
			finding.Level, finding.Message = doctor.Error, err.Error()
		}
		findings = append(findings, finding)
	}
	if err := d.calls.Err(); err != nil {
		findings = append(findings, doctor.Finding{Level: doctor.Error, Subject: "state", Message: err.Error()})
	}
	grants, err := d.opts.State.Grants().List()
	if err != nil {
		findings = append(findings, doctor.Finding{Level: doctor.Error, Subject: "state", Message: err.Error()})
	}
	for _, grant := range grants {
		findings = append(findings, doctor.Finding{
			Level: doctor.Info, Subject: "permissions", Message: `approved with "always"`, Tools: []string{grant.Tool},
			Fix: "withdraw it with `mcpbridge revoke " + grant.Tool + "`",
		})
	}
	return findings
}
