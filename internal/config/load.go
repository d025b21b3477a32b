package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

type loader struct {
	*Config
	source  Source
	entries map[string]placedEntry
}

// Load reads the source's files through files, and writes nothing. A fault of one server, such as a
// misspelt key, is that server's alone. The error is for a file whose syntax, rules, hooks or settings are wrong.
func Load(source Source, state store.Dir, files *Files) (*Config, error) {
	l := &loader{
		Config: &Config{
			Profiles:    make(map[string]*PlacedProfile),
			enforcers:   make(map[string]policy.Enforcer),
			ruleSources: make(map[string]string),
			protected:   append(OwnPaths(state), source.Paths()...),
			incomplete:  make(store.Trusts),
			resolver:    &resolver{surroundings: surroundings{state: state, files: files}},
		},
		source:  source,
		entries: make(map[string]placedEntry),
	}
	if err := l.addMainFile(); err != nil {
		return nil, err
	}
	withheld, err := l.addProjects()
	if err != nil {
		return nil, err
	}
	for _, private := range Holding(l.Projects, source.Dir) {
		l.addPrivate(private)
		withheld = slices.DeleteFunc(withheld, func(name string) bool { return slices.Contains(private.names(), name) })
	}

	l.addClientsProject()
	withheld = slices.DeleteFunc(withheld, l.keepsConnected)
	l.addServers(withheld)
	l.noticeUnknownServers(withheld)
	l.noticeMatchers(withheld)
	l.resolver.limits = l.Limits
	if l.FromDir != nil {
		l.resolver.folderTrust = l.trusts()[source.TrustFolder()]
	}
	l.Named = lists.Distinct(l.Named)
	slices.Sort(l.Named)
	if err := l.checkWrittenTokens(); err != nil {
		return nil, err
	}
	if err := l.Router().Validate(); err != nil {
		return nil, tool.Usagef("%s: %w", cmp.Or(source.Project, source.File), err)
	}
	return l.Config, nil
}

func (l *loader) trusts() store.Trusts {
	l.resolver.files.Watch(l.resolver.state.TrustFile())
	return l.resolver.state.Trusts()
}

func placeOf(file *File) place {
	at := place{file: file.Path, base: BaseOf(file.Path), folder: BaseOf(file.Path)}
	if filepath.Base(file.Path) == ProjectFile {
		at.project = at.base
	}
	return at
}

func (l *loader) addMainFile() error {
	file, err := l.resolver.files.config(l.source.File, l.source.UserFile())
	if errors.Is(err, fs.ErrNotExist) && !l.source.Explicit {
		return CheckNotLost(l.source.File, l.resolver.state)
	}
	if err != nil {
		return err
	}
	if l.Projects, err = file.PrivateProjects(); err != nil {
		return err
	}
	at := placeOf(file)
	if l.source.UserFile() {
		at.own = true
		at.base = cmp.Or(l.source.Dir, os.DevNull) // under which there is nothing
	}
	if err := l.add(file, at); err != nil || l.source.Explicit {
		return err
	}
	l.ownFile = file.Path
	l.ownRestricts = len(l.Permissions.Ask)+len(l.Permissions.Deny)+len(l.Hooks)+len(l.Projects)+len(l.Profiles) > 0
	return nil
}

// addPrivate lays the user's own word on a folder over all else.
func (l *loader) addPrivate(private PrivateProject) {
	l.FollowsDir = true
	rules, _ := private.rules() // PrivateProjects has checked them
	at := private.place()
	l.addRules(rules, at)
	for _, entry := range private.Entries() {
		l.put(at.with(entry))
	}
}

// add lays a file over what was read before. Rules and hooks only accumulate.
func (l *loader) add(file *File, at place) error {
	rules, err := file.Permissions()
	if err != nil {
		return err
	}
	if err := l.addSettings(file); err != nil {
		return err
	}
	if err := l.addProfiles(file, at); err != nil {
		return err
	}
	l.addRules(rules, at)

	if unknown := file.unknownKeys(); unknown != nil {
		l.noticeUnknown(file.Path, unknown)
	}
	if file.sharedAllows() {
		l.notice(`%s: the top-level "sandbox" can only deny; `+
			`move what it allows into the entries that need that`, file.Path)
	}
	for _, entry := range l.restricted(file, at) {
		if l.keepsConnected(entry.Name) {
			l.setAside(at.with(entry), Replaced, "your own entry is connected to a client, and holds here")
			continue
		}
		placed := l.placeOfEntry(entry, at).with(entry)
		if replaced, found := l.entries[entry.Name]; found && replaced.Sandbox != nil {
			placed.ceiling = &replaced
		}
		l.put(placed)
	}
	return l.addHooks(file, at)
}

// fixed returns the place of hooks and tokens. They are never looked for in the caller's directory,
// where a clone could plant one.
func (at place) fixed() place {
	at.own = false
	at.base = at.folder
	return at
}

func (l *loader) addHooks(file *File, at place) error {
	entries, err := file.Hooks()
	if err != nil {
		return err
	}
	if file.hasClientsHooks() {
		l.notice(`%s: its "hooks" are taken for another client's, and are not run; `+
			`any that are for the bridge go in a list, as "hooks": [{…}]`, file.Path)
	}
	for _, entry := range entries {
		if entry.Unknown != nil {
			l.noticeUnknown(fmt.Sprintf("%s: hook %q", file.Path, entry.Command), entry.Unknown)
		}
		l.addHook(at.fixed().with(entry))
	}
	return nil
}

// restricted returns the file's entries. Those of a .mcp.json are under the settings of Claude Code beside it.
func (l *loader) restricted(file *File, at place) []Entry {
	entries := file.Entries()
	if filepath.Base(file.Path) != ProjectFile {
		return entries
	}
	if at.trust != nil {
		l.resolver.files.expect(at.trust.Beside)
		for _, path := range unreadable(at.trust.Beside) {
			for i := range entries {
				entries[i].fail(fmt.Errorf("%s had restrictions, and is gone or broken; "+
					"correct that, or accept it with `mcpbridge trust`", path))
			}
		}
	}
	for _, settings := range l.resolver.files.ClaudeSettings(foreign.ClaudeSettingsPaths(filepath.Dir(file.Path))) {
		for i := range entries {
			entries[i].Restrict(settings.Restrict)
		}
	}
	return entries
}

func (l *loader) noticeUnknown(place string, keys []string) {
	l.notice("%s: ignored, as not known: %s; correct or remove that, or put _ before the key", place, quoted(keys))
}
