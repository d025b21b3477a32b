package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A placedEntry knows where its relative paths start.
type placedEntry struct {
	Entry
	file string
	base string
	own  bool // it is in the user's own config, so base is the caller's directory
	// ceiling is the user's confined entry of the same name, which this one replaces.
	ceiling *placedEntry
}

func (e placedEntry) place() string { return fmt.Sprintf("%s: server %q", e.file, e.Name) }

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
	inherited := l.env.Inherited
	limits := l.Limits
	followsDir = entry.own && x.usesBase || x.followsCaller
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
	}, followsDir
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
