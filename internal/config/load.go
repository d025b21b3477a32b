package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A Config is everything that a daemon runs on.
type Config struct {
	Settings
	Servers     []bridge.Server
	Permissions bridge.Permissions
	Hooks       []hooks.Spec

	// Notices say what was skipped, and why.
	Notices []string
	// Files are those, beside the source's, whose content went into the config.
	Files []string
	// DirBound is true if another caller's directory would give other servers.
	DirBound bool
}

// A Lookup gives a variable's value for a server, or for a hook if server is "".
type Lookup func(server, name string) (string, bool)

// Environment looks variables up in this process's environment.
func Environment(_, name string) (string, bool) { return os.LookupEnv(name) }

type loader struct {
	*Config
	source  Source
	lookup  Lookup
	servers map[string]func() bridge.Server // nil for one that is withheld or disabled
}

// Load reads the source's files. A fault of one server, such as an unset
// variable, is that server's alone; the error is for a file that is wrong.
func Load(source Source, state store.Dir, lookup Lookup) (*Config, error) {
	l := &loader{Config: new(Config), source: source, lookup: lookup, servers: make(map[string]func() bridge.Server)}
	file, err := Read(source.File)
	if err == nil {
		err = l.add(file, source.UserFile())
	} else if errors.Is(err, fs.ErrNotExist) && !source.Explicit {
		err = nil
	}
	if err != nil {
		return nil, err
	}
	withheld := make(map[string]bool)
	if source.Project != "" {
		if err := l.addProject(state, withheld); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.servers)) {
		if expand := l.servers[name]; expand != nil && !withheld[name] {
			l.Servers = append(l.Servers, expand())
		}
	}
	if len(l.servers) == 0 && !withheld[workspace.Name] {
		l.DirBound = true
		l.Servers = []bridge.Server{{Config: mcpclient.Config{Name: workspace.Name, Serve: workspace.Server(source.Dir)}}}
	}
	if err := l.Bridge().Validate(); err != nil {
		return nil, bridge.Usagef("%s: %w", cmp.Or(source.Project, source.File), err)
	}
	return l.Config, nil
}

func (l *loader) addProject(state store.Dir, withheld map[string]bool) error {
	project, err := Read(l.source.Project)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if l.Files = append(l.Files, state.TrustFile()); state.Trusted(project.Path, project.Content) {
		return l.add(project, false)
	}
	for _, name := range project.names() {
		withheld[name] = true
	}
	// Rules that only restrict need no trust, and must not lapse when the file is edited.
	if rules, err := project.Permissions(); err == nil {
		l.Permissions.Ask, l.Permissions.Deny = append(l.Permissions.Ask, rules.Ask...), append(l.Permissions.Deny, rules.Deny...)
	}
	l.Notices = append(l.Notices, fmt.Sprintf("%s was skipped, as its present content is not trusted (servers: %s); review it with `mcpbridge trust`",
		project.Path, cmp.Or(strings.Join(project.names(), ", "), "none")))
	return nil
}

// add lays a file over what was read before. Rules and hooks only accumulate.
func (l *loader) add(file *File, own bool) error {
	entries, entriesErr := file.Entries()
	rules, rulesErr := file.Permissions()
	hookEntries, hooksErr := file.Hooks()
	if err := cmp.Or(entriesErr, rulesErr, hooksErr, file.readSettings(&l.Settings)); err != nil {
		return err
	}
	l.Permissions = bridge.Permissions{
		Allow: append(l.Permissions.Allow, rules.Allow...), Ask: append(l.Permissions.Ask, rules.Ask...), Deny: append(l.Permissions.Deny, rules.Deny...),
	}
	base := baseOf(file.Path)
	if own {
		base = l.source.Dir
	}
	for _, entry := range entries {
		if l.servers[entry.Name] = nil; !entry.Disabled {
			l.servers[entry.Name] = func() bridge.Server { return l.expand(entry, base, own) }
		}
	}
	for _, entry := range hookEntries {
		// A hook is never looked for in the caller's directory, where a clone could plant one.
		s := l.expand(entry, baseOf(file.Path), false)
		spec := hooks.Spec{Command: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir, Timeout: entry.Timeout.Or(0)}
		if s.Broken != nil {
			spec.Broken = s.Broken.Error() + ", and run `mcpbridge stop`"
		}
		l.Hooks = append(l.Hooks, spec)
	}
	return nil
}

func (l *loader) expand(entry Entry, base string, own bool) bridge.Server {
	x := &expansion{base: base, variables: make(map[string]string), lookup: func(name string) (string, bool) { return l.lookup(entry.Name, name) }}
	s := x.server(entry, own)
	l.Files, l.DirBound = append(l.Files, x.files...), l.DirBound || own && x.usesBase
	limits := l.Limits
	s.Timeout, s.MaxTimeout = entry.Timeout.Or(limits.Timeout.Or(0)), entry.MaxTimeout.Or(limits.MaxTimeout.Or(0))
	s.StartTimeout, s.MaxMessage = entry.StartTimeout.Or(limits.StartTimeout.Or(0)), limits.MessageBytes
	return s
}

// Bridge returns the Router's part of the config, without the hooks, which must be started.
func (c *Config) Bridge() bridge.Config {
	l := c.Limits
	return bridge.Config{
		Servers: c.Servers, Permissions: c.Permissions, Model: c.Model, System: c.System, Models: c.Models,
		Pinned: c.Pinned, NoDefer: c.Defer != nil && !*c.Defer,
		Limits: bridge.Limits{
			MaxTurns: l.MaxTurns, RunTime: l.RunTime.Or(0), MaxCost: l.MaxCost, MaxTokens: l.MaxTokens, Repeats: l.Repeats, Retries: l.Retries,
			Stall: l.Stall.Or(0), DeferAbove: l.DeferAbove, SearchResults: l.SearchResults, InlineBytes: l.InlineBytes, Tools: l.Tools,
		},
	}
}

// Variables returns this process's values of the variables that the servers' entries name.
func (c *Config) Variables() map[string]string {
	var values map[string]string
	for _, s := range c.Servers {
		for name := range s.Variables {
			if value := os.Getenv(name); value != "" {
				if values == nil {
					values = make(map[string]string)
				}
				values[name] = value
			}
		}
	}
	return values
}

var nameLike = lazyRegexp(`[A-Za-z_][\w-]*`)

// VariablesIn is [Config.Variables] for files that do not load: the values of
// all the variables that their text mentions. A broken edit thus does not let
// a caller run on another's credentials.
func VariablesIn(source Source) map[string]string {
	values := make(map[string]string)
	for _, path := range []string{source.File, source.Project} {
		content, _ := os.ReadFile(path)
		for _, word := range nameLike().FindAllString(string(content), -1) {
			for _, name := range []string{word, strings.ToUpper(strings.ReplaceAll(word, "-", "_"))} {
				if value := os.Getenv(name); value != "" {
					values[name] = value
				}
			}
		}
	}
	return values
}
