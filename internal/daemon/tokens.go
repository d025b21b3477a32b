package daemon

import (
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// serviceTokens returns the profiles' tokens as they are now. If `stop` has closed the
// endpoint's scope, the files are read, so that a wrong token does not open it again.
func (d *Daemon) serviceTokens() (*config.Tokens, error) {
	if s := d.find(d.socketOf(d.opts.First)); s != nil {
		s.Refresh()
		return s.current.Load().tokens, nil
	}
	cfg, err := config.Load(d.opts.First.Source, d.opts.State, new(config.Files))
	if err != nil {
		return nil, err
	}
	return cfg.Tokens(d.opts.First.Environment)
}

// profileOf implements [httpapi.Options.ProfileOf].
func (d *Daemon) profileOf(token string) string {
	tokens, err := d.serviceTokens()
	if err != nil {
		return ""
	}
	return tokens.ProfileOf(token)
}

// profilesSuspended implements [httpapi.Options.ProfilesSuspended].
func (d *Daemon) profilesSuspended() error {
	if s := d.find(d.socketOf(d.opts.First)); s != nil {
		return s.suspended()
	}
	return nil // profileOf has just read the files
}

// ProfileToken implements [control.Daemon].
func (d *Daemon) ProfileToken(name string) (string, error) {
	if d.Token() == "" {
		return "", nil
	}
	tokens, err := d.serviceTokens()
	if err != nil {
		return "", err
	}
	return tokens.Of(name)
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
