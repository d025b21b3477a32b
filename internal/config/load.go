package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

type loader struct {
	*Config
	source  Source
	env     Env
	entries map[string]placedEntry
	// profilesIn has the profiles of each file that was read, by its [tokenHome].
	profilesIn map[string]map[string]Profile
}

// Load reads the source's files. A fault of one server, such as a misspelt key
// or an unset variable, is that server's alone. The error is for a file whose
// syntax, rules, hooks or settings are wrong.
func Load(source Source, state store.Dir, env Env) (*Config, error) {
	l := &loader{
		Config:     &Config{Named: make(map[string]bool), Profiles: make(map[string]*PlacedProfile)},
		source:     source,
		env:        env,
		entries:    make(map[string]placedEntry),
		profilesIn: make(map[string]map[string]Profile),
	}
	if err := l.addMainFile(); err != nil {
		return nil, err
	}
	withheld, err := l.addProject(state)
	if err != nil {
		return nil, err
	}
	l.expandServers(withheld)
	l.noticeUnknownServers(withheld)
	if err := l.addTokens(state); err != nil {
		return nil, err
	}
	if err := l.Router().Validate(); err != nil {
		return nil, tool.Usagef("%s: %w", cmp.Or(source.Project, source.File), err)
	}
	return l.Config, nil
}

func (l *loader) addMainFile() error {
	file, err := readSteady(l.source.File)
	if errors.Is(err, fs.ErrNotExist) && !l.source.Explicit {
		return nil
	}
	if err != nil {
		return err
	}
	return l.add(file, l.source.UserFile())
}

// addProject returns the names of the servers in a project's file that is not trusted.
func (l *loader) addProject(state store.Dir) (withheld []string, err error) {
	if l.source.Project == "" {
		return nil, nil
	}
	project, err := readSteady(l.source.Project)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	l.Files = append(l.Files, state.TrustFile())
	if state.Trusted(project.Path, project.Reviewed()) {
		return nil, l.add(project, false)
	}
	// Rules that only restrict need no trust, and must not lapse when the file is edited.
	if rules, err := project.Permissions(); err == nil {
		l.addRules(tool.Permissions{Ask: rules.Ask, Deny: rules.Deny})
	}
	l.narrowProfiles(project)
	l.Notices = append(l.Notices, fmt.Sprintf(
		"%s was skipped, as its present content is not trusted (servers: %s); review it with `mcpbridge trust`",
		project.Path, cmp.Or(strings.Join(project.names(), ", "), "none")))
	return project.names(), nil
}

// add lays a file over what was read before. Rules and hooks only accumulate.
func (l *loader) add(file *File, own bool) error {
	rules, err := file.Permissions()
	if err != nil {
		return err
	}
	hookEntries, err := file.Hooks()
	if err != nil {
		return err
	}
	if err := file.readSettings(&l.Settings); err != nil {
		return err
	}
	if err := l.addProfiles(file); err != nil {
		return err
	}
	l.addRules(rules)
	base := baseOf(file.Path)
	if own {
		base = cmp.Or(l.source.Dir, os.DevNull) // under which there is nothing
	}
	if unknown := file.unknownKeys(); unknown != nil {
		l.noticeUnknown(file.Path, unknown)
	}
	if file.sharedAllows() {
		l.Notices = append(l.Notices, file.Path+`: the top-level "sandbox" can only deny; `+
			`move what it allows into the entries that need that`)
	}
	for _, entry := range l.restricted(file) {
		placed := placedEntry{Entry: entry, file: file.Path, base: base, own: own}
		if replaced, found := l.entries[entry.Name]; found && replaced.Sandbox != nil {
			placed.ceiling = &replaced
		}
		l.entries[entry.Name] = placed
	}
	for _, entry := range hookEntries {
		if entry.Unknown != nil {
			l.noticeUnknown(fmt.Sprintf("%s: hook %q", file.Path, entry.Command), entry.Unknown)
		}
		// A hook is never looked for in the caller's directory, where a clone could plant one.
		l.addHook(placedEntry{Entry: entry, file: file.Path, base: baseOf(file.Path)})
	}
	return nil
}

// restricted returns the file's entries. Those of a .mcp.json are under the settings of Claude Code beside it.
func (l *loader) restricted(file *File) []Entry {
	entries := file.Entries()
	if filepath.Base(file.Path) != ProjectFile {
		return entries
	}
	paths := claudeSettingsPaths(filepath.Dir(file.Path))
	l.Files = append(l.Files, paths...)
	for _, settings := range readClaudeSettings(paths) {
		for i := range entries {
			settings.restrict(&entries[i])
		}
	}
	return entries
}

func (l *loader) noticeUnknown(place string, keys []string) {
	l.Notices = append(l.Notices, fmt.Sprintf(
		"%s: ignored, as not known: %s; correct or remove that, or put _ before the key", place, quoted(keys)))
}

func (l *loader) addRules(rules tool.Permissions) {
	l.Permissions.Allow = append(l.Permissions.Allow, rules.Allow...)
	l.Permissions.Ask = append(l.Permissions.Ask, rules.Ask...)
	l.Permissions.Deny = append(l.Permissions.Deny, rules.Deny...)
}
