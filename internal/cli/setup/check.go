package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// checkPatience is how long add waits for a server. Its start goes on after that.
const checkPatience = 20 * time.Second

// tryAndPin starts a new entry of the target and says how that went. A package is held to the version that has started.
func (a *app) tryAndPin(ctx context.Context, target edit.Target, entry config.Entry) error {
	if err := a.checkEntry(target, entry.Name); err != nil {
		kit.Hint("It was not started: %s.", err)
		return nil
	}
	p, installs := launcher.ParsePackage(entry.Command, entry.Args)
	patience := checkPatience
	if installs {
		patience += mcpclient.InstallLimit
	}
	kit.Hint("Starting it, for up to %v (--no-check skips this)…", patience)
	checked, err := a.tryServer(ctx, entry.Name, patience)
	if version := checked.Server.Version; installs && version != "" && !p.Exact() {
		if err := a.setVersion(target, entry, p, version); err != nil {
			return err
		}
		kit.Hint("It is held to version %s; `%s` moves it on.", version, a.CommandLine("update", "", entry.Name))
		checked, err = a.tryServer(ctx, entry.Name, patience) // after which it needs no network
	}
	if err != nil {
		kit.Hint("It could not be tried: %s", err)
		return nil
	}
	kit.Hint("%s", a.verdict(checked, target.Path))
	return nil
}

func (a *app) tryServer(ctx context.Context, name string, patience time.Duration) (checked control.Checked, err error) {
	a.Screen.Event(tool.Event{Type: tool.EventCall, Tool: name}) // for the spinner
	defer a.Screen.EndRequest()
	params := &control.CheckParams{Name: name}
	params.Timeout = config.Duration(patience)
	result, err := a.Request(ctx, "server/check", params)
	if err == nil {
		err = rawjson.Unmarshal(result, &checked)
	}
	return checked, err
}

// checkEntry says what in the config keeps an entry of the target from running.
func (a *app) checkEntry(target edit.Target, name string) error {
	if err := a.checkNotReplaced(target, name); err != nil {
		return err
	}
	source := a.Source()
	if path := target.Path; path == source.Project {
		if file, err := config.Read(path); err == nil && !a.State.Trusts()[path].Covers(file.Reviewed()) {
			return errors.New("that file is not trusted; review it with `mcpbridge trust`")
		}
	}
	cfg, err := a.Load()
	if err != nil {
		return err
	}
	at := slices.IndexFunc(cfg.Servers, func(server router.Server) bool { return server.Name == name })
	if at < 0 && source.Unchosen && cfg.FollowsDir {
		return fmt.Errorf("it would be given all of %s, so it is left out here; use it from a project", source.Dir)
	}
	if at < 0 {
		return errors.New("another setting leaves it out; `mcpbridge doctor` names that")
	}
	return cfg.Servers[at].For(kit.Environment(source)).Broken
}

func (a *app) checkNotReplaced(target edit.Target, name string) error {
	source := a.Source()
	winner, _ := targetOf(source, name, scopeFlags{})
	if winner.Project == "" && defines(source.Project, name) {
		winner = edit.Target{Path: source.Project}
	}
	if winner != target && winner != (edit.Target{Path: source.File}) {
		return fmt.Errorf("%s has a server of that name too, which takes its place here", winner)
	}
	return nil
}

func (a *app) verdict(checked control.Checked, path string) string {
	const toolsShown, linesShown = 6, 5
	server := checked.Server
	switch server.State {
	case mcpclient.Ready, mcpclient.Idle:
		if len(checked.Tools) == 0 {
			return "It starts, and offers no tools."
		}
		names := safetext.FirstFew(checked.Tools, toolsShown)
		return fmt.Sprintf("It starts, and offers %s.\n`%s` lists its tools.",
			safetext.Line(names), a.CommandLine("tools", "", server.Name))
	case mcpclient.NeedsLogin:
		return fmt.Sprintf("It needs a sign-in: run `%s`.", a.CommandLine("login", "", server.Name))
	case mcpclient.Starting:
		return fmt.Sprintf("It has not answered yet; a first download can take longer.\n`%s` waits for it.",
			a.CommandLine("tools", "", server.Name))
	}
	cause := append([]string{server.Error}, server.Stderr[max(0, len(server.Stderr)-linesShown):]...)
	verb := "remove"
	if path == a.Source().Project {
		verb += " --project"
	}
	return fmt.Sprintf("It does not start: %s\nCorrect its entry in that file, or take it out with `%s`.",
		strings.Join(cause, "\n  │ "), a.CommandLine(verb, "", server.Name))
}
