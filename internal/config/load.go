package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A Config is everything that a scope runs on.
type Config struct {
	Settings
	Servers     []router.Server
	Permissions tool.Permissions
	Hooks       []hooks.Spec
	Profiles    map[string]*PlacedProfile

	// Notices say what was skipped, and why.
	Notices []string
	// Remarks are for someone who asks, as with doctor: they need no mending.
	Remarks []string
	// Files are those, beside the source's, whose content went into the config.
	Files []string
	// Named has the variables that servers and hooks name.
	Named map[string]bool
	// FollowsDir is true if another caller's directory would give other servers.
	FollowsDir bool

	tokens []tokenDigest
}

type loader struct {
	*Config
	source  Source
	env     Env
	entries map[string]placedEntry
	// profilesIn has the profiles of each file that was read, by its [tokenHome].
	profilesIn map[string]map[string]Profile
}

// A placedEntry knows where its relative paths start.
type placedEntry struct {
	Entry
	file string
	base string
	own  bool // it is in the user's own config, so base is the caller's directory
	// ceiling is the user's confined entry of the same name, which this one replaces.
	ceiling *placedEntry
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

// admit reports whether an entry becomes a server, working or failed, and says what of it has no effect.
func (l *loader) admit(e placedEntry) bool {
	switch {
	case e.DisabledBy != "":
		l.Remarks = append(l.Remarks, fmt.Sprintf("%s: left out because of %s", e.place(), e.DisabledBy))
		return false
	case e.Disabled:
		return false
	case checkName(e.Name) != nil:
		l.Notices = append(l.Notices, fmt.Sprintf("%s was skipped: %v", e.place(), checkName(e.Name)))
		return false
	}
	if e.Unknown != nil {
		l.noticeUnknown(e.place(), e.Unknown)
	}
	if e.Unused != nil {
		l.Remarks = append(l.Remarks, fmt.Sprintf("%s: without effect here: %s", e.place(), quoted(e.Unused)))
	}
	return true
}

func (e placedEntry) place() string { return fmt.Sprintf("%s: server %q", e.file, e.Name) }

func (l *loader) addRules(rules tool.Permissions) {
	l.Permissions.Allow = append(l.Permissions.Allow, rules.Allow...)
	l.Permissions.Ask = append(l.Permissions.Ask, rules.Ask...)
	l.Permissions.Deny = append(l.Permissions.Deny, rules.Deny...)
}

func (l *loader) addHook(entry placedEntry) {
	cfg, x := entry.expand(l.env, l.Limits)
	l.note(x)
	spec := hooks.Spec{
		Command:   cfg.Command,
		Args:      cfg.Args,
		Env:       cfg.Env,
		Inherited: cfg.Inherited,
		Dir:       cfg.Dir,
		Folder:    stamp.Folder(cfg.Dir),
		Timeout:   entry.Timeout.Or(0),
	}
	if cfg.Broken != nil {
		spec.Broken = cfg.Broken.Error()
	}
	l.Hooks = append(l.Hooks, spec)
}

// note keeps what an expansion depended on.
func (l *loader) note(x *expansion) {
	l.Files = append(l.Files, x.files...)
	for name := range x.variables {
		l.Named[name] = true
	}
}

func (l *loader) expandServers(withheld []string) {
	var following []string // the servers that follow the caller's directory
	add := func(server router.Server, follows bool) {
		if follows {
			following = append(following, server.Name)
		}
		if !follows || l.source.Dir != "" {
			l.Servers = append(l.Servers, server)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		if entry := l.entries[name]; !slices.Contains(withheld, name) && l.admit(entry) {
			add(l.server(entry))
		}
	}
	if len(l.entries) == 0 && !slices.Contains(withheld, workspace.Name) {
		builtIn := mcpclient.Config{Name: workspace.Name, Dir: l.source.Dir, Serve: workspace.Server(l.source.Dir)}
		add(router.Server{Config: builtIn}, true)
	}
	l.FollowsDir = following != nil
	if l.FollowsDir && l.source.Dir == "" {
		l.Notices = append(l.Notices, fmt.Sprintf("left out, since no directory was chosen for them to follow: %s; "+
			"`mcpbridge serve --dir DIR` chooses one", strings.Join(following, ", ")))
	}
}

func (l *loader) server(entry placedEntry) (server router.Server, followsDir bool) {
	entry.fail(gate.CheckGlobs(entry.askRules()))
	if entry.Fault != nil {
		return entry.broken(entry.Fault), false
	}
	l.addRules(tool.Permissions{Ask: entry.askRules()})
	cfg, x := entry.expand(l.env, l.Limits)
	l.note(x)
	if err := checkNotBridge(cfg.Command, cfg.Args, cfg.Dir); err != nil { // a variable had hidden it
		return entry.broken(err), false
	}
	perClient := steersBrowser(cfg.Command, cfg.Args)
	if entry.PerClient != nil {
		perClient = *entry.PerClient
	}
	set := make(map[string]bool)
	for name := range x.variables {
		_, set[name] = l.env.Lookup(name)
	}
	inherited, limits := l.env.Inherited, l.Limits
	return router.Server{
		Config:    cfg,
		ReadOnly:  entry.ReadOnly,
		Include:   entry.IncludeTools,
		Exclude:   entry.ExcludeTools,
		PerClient: perClient,
		Variables: x.variables,
		Expand: func(values map[string]string) mcpclient.Config {
			lookup := func(name string) (string, bool) { return values[name], set[name] || values[name] != "" }
			cfg, _ := entry.expand(Env{Lookup: lookup, Inherited: inherited}, limits)
			return cfg
		},
	}, entry.own && x.usesBase || x.followsCaller
}

func (e placedEntry) broken(fault error) router.Server {
	return router.Server{Config: mcpclient.Config{Name: e.Name, Broken: fmt.Errorf("%s: %w", e.place(), fault)}}
}

func (e placedEntry) expand(env Env, limits Limits) (mcpclient.Config, *expansion) {
	x := &expansion{
		base:      e.base,
		folder:    baseOf(e.file),
		home:      cmp.Or(env.Inherited["HOME"], home()),
		env:       env,
		variables: make(map[string]string),
	}
	cfg := x.server(e.Entry, e.own)
	if e.ceiling != nil {
		x.keepWithin(&cfg, *e.ceiling)
	}
	cfg.Timeout = cmp.Or(e.Timeout, limits.Timeout).Or(0)
	cfg.MaxTimeout = cmp.Or(e.MaxTimeout, limits.MaxTimeout).Or(0)
	cfg.StartTimeout = cmp.Or(e.StartTimeout, limits.StartTimeout).Or(0)
	cfg.Idle = limits.Idle.Or(0)
	cfg.MaxMessage = limits.MessageBytes
	return cfg, x
}

// Router returns the config as a Router takes it. Its hooks start when they are first needed.
func (c *Config) Router() router.Config {
	cfg := router.Config{
		Servers:     c.Servers,
		Permissions: c.Permissions,
		Settings: agent.Settings{
			Model:   c.Model,
			System:  c.System,
			Request: c.Request,
			Betas:   c.Betas,
			Models:  c.Models,
			Pinned:  c.Pinned,
			NoDefer: c.Defer != nil && !*c.Defer,
			Limits:  c.Limits.forAgent(),
		},
	}
	cfg.Profiles, cfg.ByProfile = c.routerProfiles()
	for _, spec := range c.Hooks {
		cfg.Hooks = append(cfg.Hooks, &hooks.Hook{Spec: spec})
	}
	return cfg
}
