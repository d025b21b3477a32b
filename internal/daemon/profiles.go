package daemon

import (
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
)

// profileOf implements [httpapi.Options.ProfileOf], on the service's config as it is now.
func (d *Daemon) profileOf(token string) string {
	s := d.find(d.socketOf(d.opts.First))
	if s == nil {
		return d.profileInClosedScope(token)
	}
	s.Refresh(control.Environment{})
	return s.current.Load().ProfileOf(token)
}

// profileInClosedScope reads the files, so that a wrong token does not open the scope that `stop` closed.
func (d *Daemon) profileInClosedScope(token string) string {
	cfg, err := config.Load(d.opts.First.Source, d.opts.State, config.Environment())
	if err != nil {
		return ""
	}
	return cfg.ProfileOf(token)
}
