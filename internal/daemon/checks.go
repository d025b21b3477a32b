package daemon

import (
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

// Checks implements [control.Scope].
func (s *scope) Checks() []doctor.Finding {
	findings := s.current.Load().check()
	for _, hook := range s.router.HookPrograms() {
		finding := doctor.Finding{Level: doctor.OK, Subject: "hook " + hook.Name(), Message: "running"}
		if err := hook.Check(); err != nil {
			finding.Level = doctor.Error
			finding.Message = err.Error()
		}
		findings = append(findings, finding)
	}
	confined := func(server router.Server) bool { return server.Sandbox != nil }
	findings = append(findings, doctor.Sandbox(slices.ContainsFunc(s.current.Load().Servers, confined))...)
	return append(findings, s.daemon.checkState()...)
}

func (l *loaded) check() []doctor.Finding {
	var findings []doctor.Finding
	if l.err != nil {
		findings = append(findings, doctor.Finding{
			Level:   doctor.Error,
			Subject: "config",
			Message: l.err.Error(),
			Fix:     "correct the file; until then the daemon keeps the config it had",
		})
	} else {
		for _, path := range l.files() {
			findings = append(findings, doctor.Finding{Level: doctor.OK, Subject: "config", Message: path})
		}
	}
	for _, notice := range l.Notices {
		findings = append(findings, doctor.Finding{Level: doctor.Warning, Subject: "config", Message: notice})
	}
	for _, remark := range l.Remarks {
		findings = append(findings, doctor.Finding{Level: doctor.Info, Subject: "config", Message: remark})
	}
	return findings
}

func (d *Daemon) checkState() []doctor.Finding {
	var findings []doctor.Finding
	grants, grantsErr := d.opts.State.Grants().List()
	for _, err := range []error{d.calls.Err(), grantsErr} {
		if err != nil {
			findings = append(findings, doctor.Finding{Level: doctor.Error, Subject: "state", Message: err.Error()})
		}
	}
	for _, grant := range grants {
		findings = append(findings, doctor.Finding{
			Level:   doctor.Info,
			Subject: "permissions",
			Message: `approved with "always"`,
			Tools:   []string{grant.Tool},
			Fix:     "withdraw it with `mcpbridge revoke " + grant.Tool + "`",
		})
	}
	return findings
}
