package kit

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

// FindHome gives a command that was started with no environment at all its user's config and state.
func FindHome() {
	if os.Getenv("HOME") != "" {
		return
	}
	if account, err := user.Current(); err == nil {
		_ = os.Setenv("HOME", account.HomeDir) // it fails only for a name that is not valid
	}
}

// CheckDir also expands a tilde, as a client's config may give --dir with no shell between.
func (a *App) CheckDir() error {
	a.Dir = config.WithHome(a.Dir)
	if info, err := os.Stat(a.Dir); a.Dir != "" && (err != nil || !info.IsDir()) {
		return tool.Usagef("--dir: %s is not a folder", a.Dir)
	}
	return nil
}

// Source names the config files of the command's directory, or of its --dir.
func (a *App) Source() config.Source {
	explicit := cmp.Or(a.ConfigFile, os.Getenv("MCPBRIDGE_CONFIG"))
	if explicit != "" {
		explicit, _ = filepath.Abs(explicit)
	}
	dir, _ := filepath.Abs(a.Dir)
	source := config.Find(explicit, cmp.Or(dir, "/"), a.State.Trusts(), a.hasScope)
	source.Unchosen = source.Unchosen && a.Dir == ""
	return source
}

// SourceToServe has no directory where a service manager or a desktop client has started the command.
// A connected server runs there all the same, as it did for its client.
func (a *App) SourceToServe() config.Source {
	source := a.Source()
	project := config.Resolved(os.Getenv(config.ProjectVariable))
	switch {
	case a.OnlyServer != "" && filepath.IsAbs(project) && project != source.Dir:
		source.ClientsFolder = project
	case source.Unchosen && clients.IsConnected(source.File, a.OnlyServer):
		source.ClientsFolder = source.Dir
	case source.Unchosen:
		return source.Nowhere()
	}
	return source
}

// hasScope reports whether the project's file at path has a scope open.
func (a *App) hasScope(path string) bool {
	source := config.Source{File: config.OwnFile(), Project: path}
	sockets, err := daemon.Locate(a.State, source)
	return err == nil && slices.ContainsFunc(sockets.Shared, socket.Held)
}

// Load reads the command's config.
func (a *App) Load() (*config.Config, error) {
	return config.Load(a.Source(), a.State, new(config.Files))
}

// Environment returns all that this command brings to a request for source.
func Environment(source config.Source) *environ.Environment {
	env := environ.Own()
	env.Umask = proc.Umask()
	env.Project = source.ProjectFolder()
	if pwd := env.Variables["PWD"]; source.Dir != "" && pwd != source.Dir && config.Resolved(pwd) != source.Dir {
		env.Variables["PWD"] = source.Dir // as --dir says, or no shell has
	}
	return env
}
