package setup

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) trust() *cobra.Command {
	var yes, withdraw bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Review what this project would run, and let it",
		Long: "Review this project's .mcp.json, and those of your own servers that would run code from here,\n" +
			"and let them run.",
		Example: "  mcpbridge trust\n  mcpbridge trust --revoke",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if withdraw {
				return a.withdrawTrust(a.Source())
			}
			return a.giveTrust(cmd.Context(), a.Source(), yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&withdraw, "revoke", false, "withdraw the trust")
	return cmd
}

func (a *app) withdrawTrust(source config.Source) error {
	given := a.State.Trusts()
	paths := slices.DeleteFunc([]string{source.Project, source.TrustFolder()}, func(path string) bool {
		_, found := given[path]
		return !found
	})
	if len(paths) == 0 && source.Project == "" {
		return tool.Usagef("nothing is trusted in %s, and there is no %s there or above it", source.Dir, config.ProjectFile)
	}
	for _, path := range paths {
		if err := a.State.SetTrust(path, store.Trust{}); err != nil {
			return err
		}
	}
	return nil
}

// A review is what is shown, and the trust that is then given, whatever the files hold by that time.
type review struct {
	text   strings.Builder
	trusts store.Trusts
}

func (r *review) add(path string, trust store.Trust, heading string, lines []string) {
	r.trusts[path] = trust
	r.text.WriteString(safetext.Exact(heading) + "\n")
	for _, line := range lines {
		r.text.WriteString("  " + safetext.Exact(line) + "\n")
	}
}

func (a *app) giveTrust(ctx context.Context, source config.Source, yes bool) error {
	r := &review{trusts: make(store.Trusts)}
	if err := a.reviewProject(r, source); err != nil {
		return err
	}
	if err := a.reviewFolder(r, source); err != nil {
		return err
	}
	switch {
	case len(r.trusts) == 0 && source.Explicit:
		kit.Hint("%s was named, so it is the only config and needs no trust.", source.File)
		return nil
	case len(r.trusts) == 0:
		return tool.Usagef("there is no %s in %s or above it, and none of your servers would run code from here",
			config.ProjectFile, source.Dir)
	}
	if err := kit.PrintText(r.text.String()); err != nil {
		return err
	}
	person := terminal.Find(&a.Screen)
	if !yes && person == nil {
		return tool.Usagef("not trusted, as there is no terminal to ask on; pass --yes if you agree")
	}
	if !yes && !person.Confirm(ctx, "Trust it?") {
		return kit.ErrShown
	}
	for path, trust := range r.trusts {
		if err := a.State.SetTrust(path, trust); err != nil {
			return err
		}
	}
	switch {
	case source.Project == "":
		kit.Hint("Trusted, until `mcpbridge trust --revoke`.")
	case r.trusts[source.Project].Digest == "":
		kit.Hint("Accepted: the file's restrictions have ended.")
	case len(r.trusts) > 1:
		kit.Hint("Trusted: the file until it changes, and your own servers until `mcpbridge trust --revoke`.")
	default:
		kit.Hint("Trusted, until the file changes.")
	}
	return nil
}

func (a *app) reviewProject(r *review, source config.Source) error {
	if source.Project == "" {
		return nil
	}
	before := a.State.Trusts()[source.Project].Restrictions
	file, err := config.Read(source.Project)
	if errors.Is(err, fs.ErrNotExist) {
		r.add(source.Project, store.Trust{}, source.Project+" is gone:", lifted(before, store.Restrictions{}))
		return nil
	}
	if err != nil {
		return err
	}
	lines, err := file.Review()
	if err != nil {
		return err
	}
	trust, err := file.Trusted(store.Trust{Secrets: a.storedAmong(file.Named())})
	if err != nil {
		return err
	}
	lines = append(lines, lifted(before, trust.Restrictions)...)
	if len(trust.Secrets) > 0 {
		lines = append(lines, "may use your stored secrets: "+strings.Join(trust.Secrets, ", "))
	}
	r.add(file.Path, trust, file.Path+" would put this in force:", lines)
	return nil
}

// lifted returns a line for each restriction that would end.
func lifted(before, after store.Restrictions) (lines []string) {
	kept := after.Describe()
	for _, line := range before.Describe() {
		if !slices.Contains(kept, line) {
			lines = append(lines, "no longer: "+line)
		}
	}
	return lines
}

func (a *app) reviewFolder(r *review, source config.Source) error {
	cfg, err := config.Load(source, a.State, new(config.Files))
	if err != nil && len(r.trusts) > 0 { // the project's file can be trusted all the same
		return nil
	}
	if err != nil || cfg.FromDir == nil {
		return err
	}
	var trust store.Trust
	var lines []string
	for _, entry := range cfg.FromDir {
		trust.Servers = append(trust.Servers, entry.Name)
		lines = append(lines, "server "+entry.Name+": "+entry.Describe())
	}
	r.add(source.TrustFolder(), trust, "These servers of yours would run code from "+source.TrustFolder()+":", lines)
	return nil
}

func (a *app) revoke() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke GLOB",
		Short:   `Withdraw "always" answers, which permissions lists`,
		Args:    cobra.ExactArgs(1),
		Example: "  mcpbridge revoke files__write_file\n  mcpbridge revoke '*'",
		RunE: func(_ *cobra.Command, args []string) error {
			n, err := a.State.Grants().Revoke(args[0])
			if err != nil {
				return err
			}
			if n == 0 {
				return tool.Usagef(`no "always" answer matches %q; `+"`mcpbridge permissions` lists them", args[0])
			}
			kit.Hint("Withdrew %d.", n)
			return nil
		},
	}
}
