package daemon

import (
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Checks implements [control.Scope].
func (s *scope) Checks(c *tool.Caller) []doctor.Finding {
	l := s.current.Load()
	findings := append(l.check(c.Environment), l.checkTokens(c.Environment)...)
	for _, hook := range s.router.HookPrograms(c) {
		finding := doctor.Finding{Level: doctor.OK, Subject: "hook " + hook.Name(), Message: "ready"}
		if err := hook.Check(); err != nil {
			finding.Level = doctor.Error
			finding.Message = err.Error()
		}
		findings = append(findings, finding)
	}
	confined := func(server mcpclient.Status) bool { return server.Sandboxed }
	findings = append(findings, doctor.Sandbox(slices.ContainsFunc(s.router.Status(c), confined))...)
	return append(findings, s.daemon.checkState()...)
}

func (l *loaded) check(env *environ.Environment) []doctor.Finding {
	var findings []doctor.Finding
	if l.err != nil {
		findings = append(findings, doctor.Finding{
			Level:   doctor.Error,
			Subject: "config",
			Message: l.err.Error(),
			Fix:     "correct the file; until then the daemon keeps the config it had",
		})
	} else {
		for _, path := range l.configFiles() {
			findings = append(findings, doctor.Finding{Level: doctor.OK, Subject: "config", Message: path})
		}
	}
	for _, notice := range slices.Concat(config.NoticesFor("", l.Notices), l.Doubts(env)) {
		findings = append(findings, doctor.Finding{Level: doctor.Warning, Subject: "config", Message: notice})
	}
	for _, remark := range l.Remarks {
		findings = append(findings, doctor.Finding{Level: doctor.Info, Subject: "config", Message: remark})
	}
	return findings
}

func (l *loaded) checkTokens(env *environ.Environment) (findings []doctor.Finding) {
	tokens, err := l.Tokens(env)
	if err != nil {
		return []doctor.Finding{{Level: doctor.Error, Subject: "config", Message: err.Error()}}
	}
	for _, name := range slices.Sorted(maps.Keys(tokens.Faults)) {
		message := tokens.Faults[name].Error()
		findings = append(findings, doctor.Finding{Level: doctor.Info, Subject: "config", Message: message})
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
		message := `approved with "always"`
		if grant.Profile != "" {
			message += " in the profile " + grant.Profile
		}
		findings = append(findings, doctor.Finding{
			Level:   doctor.Info,
			Subject: "permissions",
			Message: message,
			Tools:   []string{grant.Tool},
			Fix:     "withdraw it with `mcpbridge revoke " + grant.Tool + "`",
		})
	}
	return findings
}
