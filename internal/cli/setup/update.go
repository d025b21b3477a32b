package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func (a *app) update() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:               "update [SERVER]",
		Short:             "Move npx and uvx servers to their newest versions",
		Long:              "Start a server's newest version, show how its tools differ, and write that version if you agree.",
		Example:           "  mcpbridge update\n  mcpbridge update files --yes",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.CompleteServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := kit.Interruptible(cmd.Context())
			defer stop()
			return a.updateServers(ctx, args, yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// updateServers goes on after a server that fails. With no name it takes all that have a package.
func (a *app) updateServers(ctx context.Context, named []string, yes bool) (failure error) {
	cfg, err := a.Load()
	if err != nil {
		return err
	}
	pool := mcpclient.NewPool(mcpclient.Options{
		Installs:  a.State.Path("installs"),
		Trial:     true,
		Protected: func() []string { return config.ProtectedPaths(a.State) },
	})
	defer pool.Close()
	found := false
	for _, server := range cfg.Servers {
		if len(named) > 0 && server.Name != named[0] {
			continue
		}
		resolved := server.For(kit.Environment(a.Source())).Config
		if _, installs := launcher.ParsePackage(resolved.Command, resolved.Args); !installs {
			continue
		}
		found = true
		if err := a.updateServer(ctx, pool, resolved, yes); err != nil && ctx.Err() == nil {
			kit.Hint("mcpbridge: %s is not updated: %s", server.Name, err)
			failure = kit.ErrShown
		}
	}
	switch {
	case !found && len(named) > 0:
		return tool.Usagef("no server here is named %q and gets a package by npx or uvx; `mcpbridge list` shows them", named[0])
	case !found:
		kit.Hint("No server here gets a package by npx or uvx.")
	}
	return cmp.Or(ctx.Err(), failure)
}

func (a *app) updateServer(ctx context.Context, pool *mcpclient.Pool, cfg mcpclient.Config, yes bool) error {
	if cfg.Broken != nil {
		return cfg.Broken
	}
	p, _ := launcher.ParsePackage(cfg.Command, cfg.Args)
	present := pool.Join(cfg, mcpclient.ShareOptions{})
	defer present.Close()
	newest, err := present.Newest(ctx)
	switch {
	case err != nil:
		return err
	case newest == "":
		kit.Hint("%s runs as written, so its version is not the bridge's to move.", cfg.Name)
		return nil
	case newest == p.Version:
		kit.Hint("%s has the newest version, %s.", cfg.Name, newest)
		return nil
	}
	before, err := present.Ready(ctx)
	if err != nil { // which may be why it is updated
		kit.Hint("%s does not start as it is: %s", cfg.Name, err)
		before = new(mcpclient.Listing)
	}
	was := cmp.Or(present.Status().Version, p.Version, "no version")
	present.Close()

	kit.Hint("Trying %s %s…", p.Name, newest)
	written := config.Entry{Name: cfg.Name, Args: cfg.Args}
	cfg.Args = p.WithVersion(cfg.Args, newest)
	candidate := pool.Join(cfg, mcpclient.ShareOptions{})
	after, err := candidate.Ready(ctx)
	candidate.Close()
	if err != nil {
		return fmt.Errorf("version %s does not start: %w", newest, err)
	}
	if err := kit.PrintText(fmt.Sprintf("%s: %s → %s\n%s", cfg.Name, was, newest, listingChanges(before, after))); err != nil {
		return err
	}
	if agreed, err := a.agreesToUpdate(ctx, yes); !agreed {
		return err
	}
	return a.moveToVersion(ctx, written, p, newest)
}

func (a *app) agreesToUpdate(ctx context.Context, yes bool) (bool, error) {
	if yes {
		return true, nil
	}
	person := terminal.Find(&a.Screen)
	if person == nil || !terminal.Is(os.Stdin) {
		return false, errors.New("there is no terminal to ask on; add --yes")
	}
	return person.Confirm(ctx, "Update it?"), nil
}

// moveToVersion starts the entry too, which brings its files along.
func (a *app) moveToVersion(ctx context.Context, entry config.Entry, p launcher.Package, version string) error {
	target, err := targetOf(a.Source(), entry.Name, scopeFlags{})
	if project := a.Source().Project; target.Project == "" && defines(project, entry.Name) {
		target = edit.Target{Path: project}
	}
	if err == nil {
		err = a.setVersion(target, entry, p, version)
	}
	if err != nil {
		return err
	}
	checked, err := a.tryServer(ctx, entry.Name, checkPatience+mcpclient.InstallLimit)
	if err == nil && checked.Server.State == mcpclient.Failed {
		moved := p.WithVersion(entry.Args, version)[p.At]
		return errors.Join(errors.New(checked.Server.Error), a.replaceArgument(target, entry.Name, moved, entry.Args[p.At]))
	}
	kit.Hint("Wrote %s %s to %s.", p.Name, version, target)
	return err
}

func (a *app) setVersion(target edit.Target, entry config.Entry, p launcher.Package, version string) error {
	return a.replaceArgument(target, entry.Name, entry.Args[p.At], p.WithVersion(entry.Args, version)[p.At])
}

func (a *app) replaceArgument(target edit.Target, name, before, after string) error {
	return a.change(target, nil, func() (edit.Change, error) { return edit.ReplaceArgument(target, name, before, after) })
}
