package setup

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// targetToAdd returns where an entry of that scope goes, and the folder at which its relative paths will start.
// That is "" for the user's own config, where they start at each caller's directory.
func targetToAdd(source config.Source, scope string) (target edit.Target, base string, err error) {
	switch {
	case scope == "project":
		target, err = projectFile(source)
		return target, filepath.Dir(target.Path), err
	case scope == "local":
		return privateTarget(source)
	case source.UserFile():
		return edit.Target{Path: source.File}, "", nil
	}
	return edit.Target{Path: source.File}, config.BaseOf(source.File), nil
}

func projectFile(source config.Source) (edit.Target, error) {
	if source.Explicit {
		return edit.Target{}, tool.Usagef("--project and --config exclude each other")
	}
	return edit.Target{Path: cmp.Or(source.Project, filepath.Join(source.Dir, config.ProjectFile))}, nil
}

// privateTarget returns the part of the user's config that is for the command's project, and that project's folder.
func privateTarget(source config.Source) (edit.Target, string, error) {
	folder := source.ProjectFolder()
	if folder == "" {
		return edit.Target{}, "", tool.Usagef("--scope local is for one project, and %s is none; "+
			"run this in the project, or use --scope user", source.Dir)
	}
	if filepath.Base(source.File) == config.ProjectFile {
		return edit.Target{}, "", tool.Usagef("--scope local is for your own config; leave out --config")
	}
	target := edit.Target{Path: source.File, Project: folder}
	if below, inHome := strings.CutPrefix(folder, config.Resolved(config.Home())+"/"); inHome {
		target.Project = "~/" + below
	}
	for _, private := range privateProjects(source) {
		if private.Folder == folder {
			target.Project = private.Key
		}
	}
	return target, folder, nil
}

// privateProjects returns those that hold in the command's directory, the outermost first.
func privateProjects(source config.Source) []config.PrivateProject {
	file, err := config.Read(source.File)
	if err != nil {
		return nil
	}
	projects, _ := file.PrivateProjects() // an edit reports the fault
	return config.Holding(projects, source.Dir)
}

// These are the values that other clients' guides give.
var scopes = []string{"user", "project", "local"}

// scopeFlags say which entries a command edits.
type scopeFlags struct {
	project bool
	scope   string
}

func (f *scopeFlags) declare(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.project, "project", false, "edit the project's .mcp.json")
	cmd.Flags().StringVarP(&f.scope, "scope", "s", "",
		"user for your own config, local for its part on this project, project for .mcp.json")
	_ = cmd.RegisterFlagCompletionFunc("scope", cobra.FixedCompletions(scopes, cobra.ShellCompDirectiveNoFileComp))
}

// chosen returns one of scopes, or "".
func (f *scopeFlags) chosen() (string, error) {
	switch {
	case f.scope != "" && !slices.Contains(scopes, f.scope):
		return "", tool.Usagef("--scope takes user, project or local, not %q", f.scope)
	case f.project && f.scope != "" && f.scope != "project":
		return "", tool.Usagef("--project and --scope %s exclude each other", f.scope)
	case f.project:
		return "project", nil
	}
	return f.scope, nil
}

// targetOf returns the scope that was chosen, or else where the user keeps the entry of that name that holds here.
func targetOf(source config.Source, name string, flags scopeFlags) (edit.Target, error) {
	scope, err := flags.chosen()
	switch {
	case err != nil:
		return edit.Target{}, err
	case scope == "project":
		return projectFile(source)
	case scope == "user":
		return edit.Target{Path: source.File}, nil
	}
	for _, private := range slices.Backward(privateProjects(source)) {
		if hasEntry(private.Entries(), name) {
			return edit.Target{Path: source.File, Project: private.Key}, nil
		}
	}
	if scope == "local" {
		target, _, err := privateTarget(source)
		return target, err
	}
	return edit.Target{Path: source.File}, nil
}

// change makes an edit. A project's file stays trusted through the user's own edit, and gains no trust
// by it but for the stored secrets among named, which the user has just typed.
func (a *app) change(target edit.Target, named []string, do func() (edit.Change, error)) error {
	change, err := do()
	if err != nil || target.Path == a.Source().File {
		return err
	}
	trust := a.State.Trusts()[target.Path]
	if change.Before == nil && trust.Restrictions.IsZero() {
		trust = store.Trust{}
	} else if !trust.Covers(change.Before) {
		return nil
	}
	if trust, err = change.After.Trusted(trust); err != nil {
		return err
	}
	trust.Secrets = lists.Distinct(trust.Secrets, a.storedAmong(named))
	return a.State.SetTrust(target.Path, trust)
}

// entriesIn returns a config file's servers, or none if it cannot be read.
func entriesIn(path string) []config.Entry {
	file, err := config.Read(path)
	if err != nil {
		return nil
	}
	return file.Entries()
}

func hasEntry(entries []config.Entry, name string) bool {
	return slices.ContainsFunc(entries, func(entry config.Entry) bool { return entry.Name == name })
}

func defines(path, name string) bool { return hasEntry(entriesIn(path), name) }
