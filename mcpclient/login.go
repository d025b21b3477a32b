package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// Login signs in to the server that cfg describes; see [oauth.Client.Login].
func Login(
	ctx context.Context, cfg Config, signIns oauth.Store, visit func(address string), pasted <-chan string,
) error {
	if signIns == nil || SignInKey(cfg) == "" {
		return noOAuth(cfg)
	}
	transport, err := web.NewTransport(webConfig(cfg, nil, nil))
	if err != nil {
		return fmt.Errorf("server %q: %w", cfg.Name, err)
	}
	client := oauthClient(cfg, signIns)
	client.Transport = transport
	// Being refused is how a client learns where to sign in, and for which scopes.
	probe := New(cfg, Options{SignIns: signIns})
	_, err = probe.Ready(ctx)
	probe.Close()
	if err != nil && !credentialsRefused(err) {
		return fmt.Errorf("server %q: %w", cfg.Name, err)
	}
	if err := client.Login(ctx, visit, pasted); err != nil {
		return probe.sup.mask.Wrap(fmt.Errorf("sign in to %q: %w", cfg.Name, err))
	}
	return nil
}

// Logout forgets the sign-in of the entry that cfg describes, and no other's.
func Logout(cfg Config, signIns oauth.Store) error {
	if cfg.Broken != nil { // its key may depend on the variable that is missing
		return fmt.Errorf("server %q: %w", cfg.Name, cfg.Broken)
	}
	return oauthClient(cfg, signIns).Logout()
}

// SignInKey returns the key of cfg's sign-in in an [oauth.Store], or "" if it does not use OAuth.
func SignInKey(cfg Config) string {
	if !cfg.mayUseOAuth() {
		return ""
	}
	return oauthClient(cfg, nil).Key()
}

// SignInID is [oauth.Client.SignInID] for the server that cfg describes.
func (p *Pool) SignInID(cfg Config) (string, error) {
	if p.opts.SignIns == nil || !cfg.mayUseOAuth() {
		return "", nil
	}
	return oauthClient(cfg, p.opts.SignIns).SignInID()
}

func noOAuth(cfg Config) error {
	const why = "it is a command, or its entry has an Authorization header"
	return fmt.Errorf("server %q does not use OAuth: %s", cfg.Name, why)
}

// credentialsRefused reports whether a server was reached, and did not take the credentials that it got.
func credentialsRefused(err error) bool {
	refused := errors.As(err, new(*oauth.RefusedError)) || errors.As(err, new(*oauth.RefreshError))
	return refused || failure.NeedsLogin(err)
}

// mayUseOAuth is false of a command, and where the config gives its own Authorization.
func (c Config) mayUseOAuth() bool {
	for name := range c.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return c.URL != ""
}

func oauthClient(cfg Config, signIns oauth.Store) *oauth.Client {
	return &oauth.Client{Server: cfg.Name, URL: cfg.URL, Settings: cfg.OAuth, Project: cfg.Project, Store: signIns}
}
