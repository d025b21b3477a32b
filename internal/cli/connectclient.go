package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/clients"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func (a *app) connectClient() *cobra.Command {
	var opts clientOptions
	var shared bool
	cmd := opts.forClient(&cobra.Command{
		Use:   "connect CLIENT",
		Short: "Have a coding agent use its servers through the bridge",
		Long: "Move a client's private servers into the bridge, and rewrite each entry as `mcpbridge mcp NAME`.\n" +
			"The tools keep their names, so the client's rules and hooks go on working.",
		Example: "  mcpbridge connect claude --dry-run\n  mcpbridge connect codex --yes",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runConnect(cmd.Context(), args[0], opts, shared)
		},
	})
	cmd.Flags().BoolVar(&shared, "shared", false, "run one copy of each server for all projects")
	return cmd
}

func (a *app) runConnect(ctx context.Context, client string, opts clientOptions, shared bool) error {
	bridge, err := a.bridge()
	if err != nil {
		return err
	}
	if _, err := a.load(); err != nil && !errors.Is(err, fs.ErrNotExist) { // it would take the client's servers down with it
		return err
	}
	if filepath.Base(bridge.Source.File) == config.ProjectFile {
		return tool.Usagef("private servers do not belong in %s; leave out --config", bridge.Source.File)
	}
	plan, err := bridge.Connect(client, shared)
	if err != nil {
		return err
	}
	var steps []clients.Step
	for _, m := range plan.Moves {
		steps = append(steps, m.Step)
	}
	err = a.printSteps(steps, func(s clients.Step) string {
		return fmt.Sprintf("becomes `%s mcp %s`, which runs %s", bridge.Program, s.Server, s.Runs)
	})
	defer func() {
		for _, finding := range a.checkClients(client) {
			hint("%s; %s.", finding.Message, finding.Fix)
		}
	}()
	if len(plan.Taken()) == 0 {
		hint("There is nothing to connect.")
		return err
	}
	if err != nil || opts.dryRun {
		return err
	}
	if err := a.agreeToEdit(ctx, opts); err != nil {
		return err
	}
	if err := plan.WriteBridge(); err != nil {
		return err
	}
	a.recordPath(false)
	if err := a.startMoved(ctx, plan, clients.Inherits(client)); err != nil {
		return err
	}
	backups, err := plan.WriteClient()
	nameBackups(backups)
	if err != nil {
		return err
	}
	hint("Moved %d to %s. Restart %s to use them; `mcpbridge disconnect %[3]s` puts them back.",
		len(plan.Taken()), bridge.Source.File, client)
	if clients.Inherits(client) {
		hint(`A server now gets only the variables that its entry there names; add others to its "env" as "NAME": "${NAME}".`)
	}
	return nil
}

// startMoved starts each server once and stops it, so that its listing is saved for the client's first request.
// Only that shows whether a remote one wants a sign-in, or one needs a variable that it inherits from its client.
func (a *app) startMoved(ctx context.Context, plan *clients.Plan, inherits bool) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	hint("Starting them, for up to %v…", checkPatience)
	moves := plan.Taken()
	statuses := make([]mcpclient.Status, len(moves))
	needsMore := make([]bool, len(moves))
	var all sync.WaitGroup
	for i, m := range moves {
		all.Go(func() {
			there := &app{configFile: a.configFile, dir: cmp.Or(m.Project, a.dir), noDaemon: true, state: a.state}
			statuses[i] = there.startAsClient(ctx, m.Server)
			needsMore[i] = inherits && m.IsNew && statuses[i].State == mcpclient.Failed && there.startsWithAll(ctx, m.Server)
		})
	}
	all.Wait()
	for i, m := range moves {
		stays := ""
		switch status := statuses[i]; {
		case status.State == mcpclient.Ready || status.State == mcpclient.Idle:
		case status.State == mcpclient.NeedsLogin && m.IsNew:
			stays = clients.SignsIn
		case needsMore[i]:
			stays = `it needs a variable of this shell; name that in its entry's "env", and connect again`
		case status.State == mcpclient.Starting:
			hint("%s has not listed its tools yet, so the client's first request may lack them.", m.Server)
		default:
			hint("%s does not start: %s", m.Server, status.Error)
		}
		if stays == "" {
			continue
		}
		hint("%s is skipped after all: %s.", m.Name, stays)
		if err := plan.Leave(m, stays); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// startAsClient starts a server as an MCP client would have it, and says how it stands.
func (a *app) startAsClient(ctx context.Context, name string) mcpclient.Status {
	isIt := func(e config.Entry) bool { return e.Name == name }
	if cfg, err := a.load(); err == nil && slices.ContainsFunc(cfg.FromDir, isIt) {
		return mcpclient.Status{State: mcpclient.Starting} // it takes code from the directory, and only its client may choose that
	}
	params := &control.CheckParams{Name: name}
	params.Timeout = config.Duration(checkPatience)
	var checked control.Checked
	result, err := a.request(ctx, "server/check", params)
	if err == nil {
		err = rawjson.Unmarshal(result, &checked)
	}
	if err != nil {
		return mcpclient.Status{State: mcpclient.Failed, Error: err.Error()}
	}
	return checked.Server
}

// startsWithAll reports whether a server starts if it gets this command's whole environment.
func (a *app) startsWithAll(ctx context.Context, name string) bool {
	cfg, err := a.load()
	if err != nil {
		return false
	}
	at := slices.IndexFunc(cfg.Servers, func(s router.Server) bool { return s.Name == name })
	if at < 0 {
		return false
	}
	env := environment(a.source())
	whole := cfg.Servers[at].For(env).Config
	variables := maps.Clone(env.Variables)
	maps.Copy(variables, whole.Env)
	whole.Env = variables
	whole.StartTimeout = checkPatience
	server := mcpclient.New(whole, mcpclient.Options{})
	defer server.Close()
	_, err = server.Ready(ctx)
	return err == nil && whole.Command != ""
}

func (a *app) disconnectClient() *cobra.Command {
	var opts clientOptions
	return opts.forClient(&cobra.Command{
		Use:     "disconnect CLIENT",
		Short:   "Give a coding agent its servers back",
		Long:    "Put back the entries that `connect` rewrote. Later edits on either side are kept.",
		Example: "  mcpbridge disconnect claude",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runDisconnect(cmd.Context(), args[0], opts)
		},
	})
}

func (a *app) runDisconnect(ctx context.Context, client string, opts clientOptions) error {
	bridge := clients.Bridge{State: a.state}
	returns, err := bridge.Disconnect(client)
	if err != nil {
		return err
	}
	var steps []clients.Step
	for _, r := range returns {
		steps = append(steps, r.Step)
	}
	err = a.printSteps(steps, func(clients.Step) string { return "goes back to the client" })
	if len(returns) == 0 {
		hint("There is nothing to put back: %s is not connected.", client)
		return err
	}
	if err != nil || opts.dryRun {
		return err
	}
	if err := a.agreeToEdit(ctx, opts); err != nil {
		return err
	}
	backups, err := bridge.PutBack(returns)
	nameBackups(backups)
	if err == nil {
		hint("Restart %s to have it run its servers itself.", client)
	}
	return err
}
