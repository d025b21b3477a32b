package mcpclient

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/webproxy"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// Login signs in to the server that cfg describes; see [oauth.Client.Login].
func Login(ctx context.Context, cfg Config, signIns oauth.Store, visit func(address string), pasted <-chan string) error {
	client := oauthClient(cfg, signIns)
	if client == nil || cfg.URL == "" {
		return fmt.Errorf("server %q does not use OAuth: it is a command, or its entry has an Authorization header", cfg.Name)
	}
	// Being refused is how a client learns where to sign in, and for which scopes.
	probe := New(cfg, Options{SignIns: signIns})
	_, err := probe.Ready(ctx)
	probe.Close()
	if err != nil && !needsLogin(err) {
		return fmt.Errorf("server %q: %w", cfg.Name, err)
	}
	if err := client.Login(ctx, visit, pasted); err != nil {
		return probe.sup.mask.error(fmt.Errorf("sign in to %q: %w", cfg.Name, err))
	}
	return nil
}

// oauthClient is nil where the config gives its own Authorization.
func oauthClient(cfg Config, signIns oauth.Store) *oauth.Client {
	for name := range cfg.Headers {
		if strings.EqualFold(name, "Authorization") {
			return nil
		}
	}
	if signIns == nil {
		return nil
	}
	return &oauth.Client{
		Server:    cfg.Name,
		URL:       cfg.URL,
		Settings:  cfg.OAuth,
		Store:     signIns,
		Transport: &http.Transport{Proxy: webproxy.For(cfg.Inherited)},
	}
}
