package mcpclient

import (
	"maps"

	"github.com/mcpbridge/mcpbridge/internal/install"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// sessionConfig says how a run of cfg reaches its server. It may look at files. installed may be nil.
func (s *supervisor) sessionConfig(cfg Config, installed *install.Copy) session.Config {
	offer := session.Offer{Roots: cfg.Roots, Extensions: cfg.Extensions, NoQuestions: cfg.NoQuestions}
	if cfg.URL != "" {
		reach := webConfig(cfg, s.pool.opts.SignIns, s.mask)
		return session.Config{Web: &reach, SSE: cfg.SSE, NeedsSession: cfg.inSession, Offer: offer}
	}
	command := cfg.process(cfg.Command, cfg.Args, cfg.Env)
	var unshielded error
	if installed != nil {
		command = installed.Spec
	} else if cfg.Shielded {
		var needs []string
		command, needs, unshielded = launcher.Shield(command)
		if cfg.Sandbox != nil {
			cfg.Sandbox = cfg.Sandbox.Clone()
			cfg.Sandbox.Filesystem.AllowRead = append(cfg.Sandbox.Filesystem.AllowRead, needs...)
		}
	}
	start := func(child *proc.Child, fail func(error)) (func(), error) {
		if unshielded != nil {
			return nil, unshielded
		}
		return s.startChild(cfg, child, cfg.Env, fail)
	}
	return session.Config{Serve: cfg.Serve, Command: command, Start: start, Offer: offer}
}

func webConfig(cfg Config, signIns oauth.Store, masker *mask.Masker) web.Config {
	reach := web.Config{URL: cfg.URL, Headers: cfg.Headers, TLS: cfg.TLS, Inherited: cfg.inherited(), Mask: masker}
	if signIns != nil && cfg.mayUseOAuth() {
		reach.SignIn = oauthClient(cfg, signIns)
	}
	if cfg.HeadersHelper != "" {
		// Helpers that were written for Claude Code expect these.
		env := map[string]string{"CLAUDE_CODE_MCP_SERVER_NAME": cfg.Name, "CLAUDE_CODE_MCP_SERVER_URL": cfg.URL}
		maps.Copy(env, cfg.Env)
		reach.Helper = new(cfg.process("/bin/sh", []string{"-c", cfg.HeadersHelper}, env))
	}
	return reach
}

func (c Config) process(command string, args []string, env map[string]string) proc.Spec {
	return proc.Spec{Command: command, Args: args, Dir: c.Dir, Env: env, Inherited: c.Inherited, Umask: c.Umask}
}
