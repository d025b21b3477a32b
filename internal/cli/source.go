package cli

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/clients"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// findHome gives a command that was started with no environment at all its user's config and state.
func findHome() {
	if os.Getenv("HOME") != "" {
		return
	}
	if account, err := user.Current(); err == nil {
		_ = os.Setenv("HOME", account.HomeDir) // it fails only for a name that is not valid
	}
}

// checkDir also expands a tilde, as a client's config may give --dir with no shell between.
func (a *app) checkDir() error {
	a.dir = config.WithHome(a.dir)
	if info, err := os.Stat(a.dir); a.dir != "" && (err != nil || !info.IsDir()) {
		return tool.Usagef("--dir: %s is not a folder", a.dir)
	}
	return nil
}

// source names the config files of the command's directory, or of its --dir.
func (a *app) source() config.Source {
	explicit := cmp.Or(a.configFile, os.Getenv("MCPBRIDGE_CONFIG"))
	if explicit != "" {
		explicit, _ = filepath.Abs(explicit)
	}
	dir, _ := filepath.Abs(a.dir)
	source := config.Find(explicit, cmp.Or(dir, "/"), a.state.Trusts(), a.hasScope)
	source.Unchosen = source.Unchosen && a.dir == ""
	return source
}

// sourceToServe has no directory where a service manager or a desktop client has started the command.
// A connected server runs there all the same, as it did for its client.
func (a *app) sourceToServe() config.Source {
	source := a.source()
	project := config.Resolved(os.Getenv(config.ProjectVariable))
	switch {
	case a.onlyServer != "" && filepath.IsAbs(project) && project != source.Dir:
		source.ClientsFolder = project
	case source.Unchosen && clients.IsConnected(source.File, a.onlyServer):
		source.ClientsFolder = source.Dir
	case source.Unchosen:
		return source.Nowhere()
	}
	return source
}

// hasScope reports whether the project's file at path has a scope open.
func (a *app) hasScope(path string) bool {
	source := config.Source{File: config.OwnFile(), Project: path}
	sockets, err := daemon.Locate(a.state, source)
	return err == nil && slices.ContainsFunc(sockets.Shared, socket.Held)
}

func (a *app) load() (*config.Config, error) {
	return config.Load(a.source(), a.state, new(config.Files))
}

// environment returns all that this command brings to a request for source.
func environment(source config.Source) *environ.Environment {
	env := environ.Own()
	env.Umask = proc.Umask()
	env.Project = source.ProjectFolder()
	if pwd := env.Variables["PWD"]; source.Dir != "" && pwd != source.Dir && config.Resolved(pwd) != source.Dir {
		env.Variables["PWD"] = source.Dir // as --dir says, or no shell has
	}
	return env
}
