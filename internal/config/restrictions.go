package config

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/cloud"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// Restrictions returns all that a project's file takes away from the user's config.
func (f *File) Restrictions() (store.Restrictions, error) {
	for _, m := range f.top {
		err := misspelt(m.Key, []string{"permissions", "profiles"})
		if err != nil && !f.hasForeignTable() && !slices.Contains(f.names(), m.Key) {
			return store.Restrictions{}, f.fault(err)
		}
	}
	rules, err := f.Permissions()
	if err != nil {
		return store.Restrictions{}, err
	}
	profiles, err := f.profiles()
	if err != nil {
		return store.Restrictions{}, err
	}
	hooks, err := f.Hooks()
	all := store.Restrictions{Ask: rules.Ask, Deny: rules.Deny, Hides: f.names(), Hooks: err != nil || len(hooks) > 0}
	all.Profiles = make(map[string]store.Narrowing)
	for name, profile := range profiles {
		all.Profiles[name] = profile.narrowing()
	}
	if !f.hasForeignTable() {
		all.Provider = f.top.Text("provider")
	}
	all.DailyCost, err = f.dailyCost()
	return all, err
}

// restrict puts the restrictions of the project's file at path in force, but for those on servers and hooks.
func (l *loader) restrict(path string, by store.Restrictions) {
	at := place{file: path, folder: filepath.Dir(path)}
	l.addRules(tool.Permissions{Ask: by.Ask, Deny: by.Deny}, at)
	l.Limits.DailyCost = lowerCost(l.Limits.DailyCost, by.DailyCost)
	if inForce := cmp.Or(l.Provider, cloud.Anthropic); by.Provider != "" && by.Provider != inForce {
		l.providerFault = tool.Usagef("no provider to use: %s names %q, or did when it was trusted, and %q is in force; "+
			"review that file with `mcpbridge trust` in its folder and run from there, or choose with --provider",
			path, by.Provider, inForce)
	}
	for name, narrowing := range by.Profiles {
		if profile := l.Profiles[name]; profile != nil {
			l.narrow(profile, narrowing, at)
		}
	}
}

// ChosenProvider returns named, or else the config's, unless a project's file wants another than that.
func (c *Config) ChosenProvider(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	return c.Provider, c.providerFault
}

// Trusted returns trust as it is to be stored for the file's present content.
func (f *File) Trusted(trust store.Trust) (_ store.Trust, err error) {
	trust.Digest = store.Digest(f.Reviewed())
	trust.Beside = f.guarding()
	trust.Restrictions, err = f.Restrictions()
	return trust, err
}

// Remember stores what must be known once a file is changed or gone: whether the user's own restricts
// any call, and what the trust of unchanged files lacks, such as the restrictions in format version 1.
func (c *Config) Remember() error {
	if c.ownFile != "" {
		if err := c.resolver.state.NoteRestricting(c.ownFile, c.ownRestricts); err != nil {
			return err
		}
	}
	for path, trust := range c.incomplete {
		if err := c.resolver.state.CompleteTrust(path, trust); err != nil {
			return err
		}
	}
	return nil
}

// CheckNotLost is for a config that does not exist. It fails if that had restrictions.
func CheckNotLost(path string, state store.Dir) error {
	if state.WasRestricting(path) {
		return tool.Usagef("%s is gone, and it had restrictions; put it back, or write {} there to end them", path)
	}
	return nil
}

// guarding returns those of Claude Code's settings beside a project's file that take something from its servers.
func (f *File) guarding() (paths []string) {
	for _, settings := range new(Files).ClaudeSettings(foreign.ClaudeSettingsPaths(filepath.Dir(f.Path))) {
		restricts := func(e Entry) bool {
			restricted := e.clone()
			restricted.Restrict(settings.Restrict)
			return restricted.DisabledBy != e.DisabledBy ||
				len(restricted.ExcludeTools)+len(restricted.AskTools) > len(e.ExcludeTools)+len(e.AskTools)
		}
		if slices.ContainsFunc(f.Entries(), restricts) {
			paths = append(paths, settings.Path)
		}
	}
	return paths
}

// unreadable returns those of the files that are gone, empty or broken.
func unreadable(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := Read(path)
		return err == nil
	})
}
