package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// addServers turns the entries that count into servers.
func (l *loader) addServers(withheld []string) {
	var homeless, exposing []string // the servers that are left out, for want of a directory that was chosen
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		e := l.entries[name]
		if slices.Contains(withheld, name) || !l.admit(e) {
			continue
		}
		follows := e.Fault == nil && e.followsCaller()
		l.FollowsDir = l.FollowsDir || follows
		isClients := e.Connected && l.source.ClientsFolder != ""
		switch {
		case follows && l.source.Dir == "":
			homeless = append(homeless, name)
		case follows && l.source.Unchosen && e.own && e.bearing.exposes && !isClients:
			exposing = append(exposing, name)
		default:
			l.Servers = append(l.Servers, l.server(e))
		}
	}
	if len(l.entries) == 0 && !slices.Contains(withheld, workspace.Name) {
		l.FollowsDir = true
		if dir := l.source.Dir; dir == "" {
			homeless = append(homeless, workspace.Name)
		} else {
			builtIn := mcpclient.Config{Name: workspace.Name, Dir: dir, Serve: workspace.Server(dir)}
			l.Servers = append(l.Servers, router.Server{Config: builtIn})
		}
	}
	l.LeftOut = make(map[string]string)
	l.leaveOut(withheld, "its project's config is not trusted; run `mcpbridge trust` there")
	l.leaveOut(homeless, "it follows the directory, and none was chosen; name one with --dir")
	l.leaveOut(exposing, "it would be given all of "+l.source.Dir+"; name the folder to work in with --dir")
	if homeless != nil {
		l.notice("left out, since no directory was chosen for them to follow: %s; "+
			"`mcpbridge serve --dir DIR` chooses one", strings.Join(homeless, ", "))
	}
	if exposing != nil {
		l.notice("left out, since they would be given all of %s: %s; "+
			"run this in a project, or add `--dir %[1]s`", l.source.Dir, strings.Join(exposing, ", "))
	}
}

func (l *loader) leaveOut(names []string, why string) {
	for _, name := range names {
		l.LeftOut[name] = why
	}
}

// admit reports whether an entry becomes a server, working or failed, and says what of it has no effect.
func (l *loader) admit(e placedEntry) bool {
	switch {
	case e.DisabledBy != "":
		l.Remarks = append(l.Remarks, fmt.Sprintf("%s: left out because of %s", e, e.DisabledBy))
		return false
	case e.Disabled:
		return false
	case checkName(e.Name) != nil:
		l.notice("%s was skipped: %v", e, checkName(e.Name))
		return false
	}
	if e.Unknown != nil {
		l.noticeUnknown(e.String(), e.Unknown)
	}
	if e.Unused != nil {
		l.Remarks = append(l.Remarks, fmt.Sprintf("%s: without effect here: %s", e, quoted(e.Unused)))
	}
	return true
}

func (l *loader) server(e placedEntry) router.Server {
	e.fail(policy.CheckRules(tool.Permissions{Ask: e.askRules()}))
	if e.Fault != nil {
		return router.Server{Config: mcpclient.Config{Name: e.Name, Broken: fmt.Errorf("%s: %w", e, e.Fault)}}
	}
	if e.EnforcedBy != "" {
		alsoTheUsers := func(rule string) bool { return slices.Contains(l.Permissions.Ask, rule) }
		l.enforcers[e.Name] = policy.Enforcer{Client: e.EnforcedBy, Ask: slices.DeleteFunc(e.askRules(), alsoTheUsers)}
	}
	l.addRules(tool.Permissions{Ask: e.askRules()}, e.place)
	l.Named = append(l.Named, e.bearing.named...)
	l.programs = append(l.programs, e)
	if e.ceiling != nil {
		l.Named = append(l.Named, e.ceiling.bearing.named...)
	}
	switch {
	case !e.own:
	case e.bearing.takesCode || e.readsEnvFileThere():
		l.FromDir = append(l.FromDir, e.Entry)
	case !e.bearing.follows && e.Cwd == "":
		l.atHome = append(l.atHome, e)
	}
	resolver := l.resolver
	return router.Server{
		Config:       mcpclient.Config{Name: e.Name},
		ReadOnly:     e.ReadOnly,
		Include:      e.IncludeTools,
		Exclude:      e.ExcludeTools,
		Descriptions: e.Descriptions,
		Connected:    e.Connected,
		TakesRoots:   e.Roots,
		Root:         e.base,
		Resolve:      func(env *environ.Environment) router.Resolved { return resolver.server(e, env) },
	}
}

func (l *loader) addHook(e placedEntry) {
	l.Named = append(l.Named, e.bearing.named...)
	l.programs = append(l.programs, e)
	resolver := l.resolver
	l.Hooks = append(l.Hooks, func(env *environ.Environment) (hooks.Spec, *environ.Reading) {
		return resolver.hook(e, env)
	})
}

// anyHook stands for shell hooks among the commands, so that one which is added later has a PATH too.
const anyHook = "shell hooks"

// SearchPaths returns the caller's PATH for each command of the config that can be found on it.
func (c *Config) SearchPaths(env *environ.Environment) map[string]string {
	found := make(map[string]string)
	searched := env.Variables["PATH"]
	if searched != "" {
		found[anyHook] = searched
	}
	for _, e := range c.programs {
		x := e.expansion(callersValues{surroundings: &c.resolver.surroundings, reading: env.Read(), place: e.place})
		command := x.withHome(x.expand(e.Command))
		if _, err := proc.LookPath(command, e.base, searched); err == nil && searched != "" {
			found[command] = searched
		}
		if e.HeadersHelper != "" && e.Trigger == nil && searched != "" {
			found[strings.ReplaceAll(e.HeadersHelper, "${env:", "${")] = searched
		}
	}
	return found
}

// CheckNew reports why an entry cannot be added to the file.
func (f *File) CheckNew(entry Entry) error {
	if err := checkNotBridge(entry.Command, entry.Args, BaseOf(f.Path)); err != nil {
		return fmt.Errorf("server %q: %w", entry.Name, err)
	}
	server := router.Server{Config: mcpclient.Config{Name: entry.Name}, ReadOnly: entry.ReadOnly}
	return router.Config{Servers: []router.Server{server}}.Validate()
}

// Named returns the variables that the entry names.
func (e Entry) Named() []string { return place{}.with(e).bearing.named }
