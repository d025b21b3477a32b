package daemon

import (
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// serviceConfig returns the endpoint's config as it is now. If `stop` has closed
// its scope, the files are read, so that a wrong token does not open it again.
func (d *Daemon) serviceConfig() (*config.Config, error) {
	s := d.find(d.socketOf(d.opts.First))
	if s == nil {
		return config.Load(d.opts.First.Source, d.opts.State, config.Environment())
	}
	s.Refresh(control.Environment{})
	return s.current.Load().Config, nil
}

// profileOf implements [httpapi.Options.ProfileOf].
func (d *Daemon) profileOf(token string) string {
	cfg, err := d.serviceConfig()
	if err != nil {
		return ""
	}
	return cfg.ProfileOf(token)
}

// ProfileToken implements [control.Daemon].
func (d *Daemon) ProfileToken(name string) (string, error) {
	if d.Token() == "" {
		return "", nil
	}
	cfg, err := d.serviceConfig()
	if err != nil {
		return "", err
	}
	return cfg.ProfileToken(name, d.opts.State)
}

// Token implements [control.Daemon].
func (d *Daemon) Token() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.token
}

// Token returns the token that an endpoint started by this process would take.
func Token(state store.Dir) (string, error) {
	if token := strings.TrimSpace(os.Getenv("MCPBRIDGE_TOKEN")); token != "" {
		return token, nil
	}
	return state.Token()
}
