package setup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/clients"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A trial is how a moved server has fared behind the bridge.
type trial struct {
	status mcpclient.Status
	// stays says why it would fare better with its client, or is "".
	stays string
}

// startMoved starts each server once and stops it, so that its listing is saved for the client's first request.
// It takes back those that the move would break. inherits says that the client gives them its whole environment.
func (a *app) startMoved(ctx context.Context, plan *clients.Plan, inherits bool) error {
	ctx, stop := kit.Interruptible(ctx)
	defer stop()
	kit.Hint("Starting them, for up to %v…", checkPatience)
	moves := plan.Taken()
	trials := make([]trial, len(moves))
	var all sync.WaitGroup
	for i, m := range moves {
		there := &app{&kit.App{ConfigFile: a.ConfigFile, Dir: cmp.Or(m.Project, a.Dir), NoDaemon: true, State: a.State}}
		all.Go(func() { trials[i] = there.tryMoved(ctx, m.Server, inherits) })
	}
	all.Wait()
	for i, m := range moves {
		switch status := trials[i].status; {
		case trials[i].stays != "" && m.IsNew:
			kit.Hint("%s is skipped after all: %s.", m.Name, trials[i].stays)
			if err := plan.Leave(m, trials[i].stays); err != nil {
				return err
			}
		case status.State == mcpclient.Starting:
			kit.Hint("%s has not listed its tools yet, so the client's first request may lack them.", m.Server)
		case status.State != mcpclient.Ready && status.State != mcpclient.Idle:
			kit.Hint("%s does not start: %s", m.Server, status.Error)
		}
	}
	return ctx.Err()
}

func (a *app) tryMoved(ctx context.Context, name string, inherits bool) trial {
	cfg, err := a.Load()
	if err != nil {
		return trial{status: mcpclient.Status{State: mcpclient.Failed, Error: err.Error()}}
	}
	at := slices.IndexFunc(cfg.Servers, func(s router.Server) bool { return s.Name == name })
	takesCode := slices.ContainsFunc(cfg.FromDir, func(e config.Entry) bool { return e.Name == name })
	if at < 0 || takesCode { // only its client may choose its directory
		return trial{status: mcpclient.Status{State: mcpclient.Starting}}
	}
	t := trial{status: a.checkServer(ctx, name)}
	if t.status.State == mcpclient.NeedsLogin {
		t.stays = clients.SignsIn
	}
	if t.status.State != mcpclient.Failed {
		return t
	}
	env := kit.Environment(a.Source())
	for _, variable := range cfg.Named { // the client may have those that this shell lacks
		env.Variables[variable] = cmp.Or(env.Variables[variable], "unset")
	}
	resolved := cfg.Servers[at].For(env).Config
	if resolved.Broken != nil {
		t.stays = resolved.Broken.Error()
	} else if inherits && startsWithAll(ctx, cfg.Servers[at].For(kit.Environment(a.Source())).Config) {
		t.stays = `it needs a variable of this shell; name that in its entry's "env", and connect again`
	}
	return t
}

func (a *app) checkServer(ctx context.Context, name string) mcpclient.Status {
	params := &control.CheckParams{Name: name}
	params.Timeout = config.Duration(checkPatience)
	var checked control.Checked
	result, err := a.Request(ctx, "server/check", params)
	if err == nil {
		err = rawjson.Unmarshal(result, &checked)
	}
	if err != nil {
		return mcpclient.Status{State: mcpclient.Failed, Error: err.Error()}
	}
	return checked.Server
}

// startsWithAll reports whether a command starts if it gets this one's whole environment.
func startsWithAll(ctx context.Context, cfg mcpclient.Config) bool {
	if cfg.Command == "" {
		return false
	}
	variables := environ.Own().Variables
	maps.Copy(variables, cfg.Env)
	cfg.Env = variables
	cfg.StartTimeout = checkPatience
	server := mcpclient.New(cfg, mcpclient.Options{})
	defer server.Close()
	_, err := server.Ready(ctx)
	return err == nil
}
