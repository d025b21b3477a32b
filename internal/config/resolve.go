package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/install"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A place is where an entry stands.
type place struct {
	file   string
	base   string // where its relative paths start
	folder string // the base of the file itself, even where base is the caller's directory
	// own is set in the user's config, outside its projects. There base is the caller's directory.
	own bool
	// project is the folder that its sign-in belongs to, or "".
	project string
	// trust is what a project's file was trusted with. It is nil in the user's own files.
	trust *store.Trust
}

// A placedEntry is an entry, with all that it is resolved by beside its caller.
type placedEntry struct {
	Entry
	place
	bearing bearing
	// ceiling is the user's confined entry of the same name, which this one replaces.
	ceiling *placedEntry
}

func (p place) with(entry Entry) placedEntry {
	placed := placedEntry{Entry: entry, place: p}
	placed.bearing = placed.survey()
	return placed
}

func (e placedEntry) String() string { return fmt.Sprintf("%s: server %q", e.file, e.Name) }

// followsCaller reports whether another caller's directory would give another server.
func (e placedEntry) followsCaller() bool {
	return e.own && e.bearing.follows || e.ceiling != nil && e.ceiling.onlySandbox().followsCaller()
}

func (e placedEntry) onlySandbox() placedEntry {
	return e.with(Entry{Name: e.Name, Sandbox: e.Sandbox})
}

// expand gives the entry a caller's values.
func (e placedEntry) expand(from values) mcpclient.Config {
	x := e.expansion(from)
	plain := x.texts(e.Entry)
	cfg := mcpclient.Config{
		Name:      e.Name,
		Command:   x.withHome(plain.Command),
		Args:      plain.Args,
		Env:       x.environment(plain),
		Inherited: from.inherited(),
		URL:       plain.URL,
		Headers:   plain.Headers,
		OAuth:     plain.OAuth,
		Project:   e.project,
		Parallel:  e.Parallel,
		SSE:       e.Type == "sse",
	}
	cfg.Sandbox = x.sandbox(e.Sandbox, plain.Sandbox)
	switch {
	case e.URL != "":
		x.completeRemote(&cfg, plain)
	case e.Trigger != nil:
		x.addHelper(&cfg, plain)
	default:
		cfg.Dir = e.workingDir(x, plain)
	}
	givenRelative := x.usesBase || plain.Cwd == "" && plain.Command != "" && plain.HasRelativePath()
	if e.own && !e.bearing.follows && givenRelative && x.err == nil {
		x.fail(errors.New("a variable gives it a relative path, and its entry does not follow the directory; " +
			"give an absolute path, or write ./ before the variable"))
	}
	slices.Sort(x.secrets)
	slices.Sort(x.credentials)
	cfg.Secrets, cfg.Credentials = x.secrets, x.credentials
	cfg.Broken = x.err
	if e.ceiling != nil {
		x.keepWithin(&cfg, *e.ceiling)
	}
	return cfg
}

func (e placedEntry) workingDir(x *expansion, plain Entry) string {
	switch {
	case plain.Cwd != "":
		return x.path(plain.Cwd)
	case !e.own || e.bearing.runsThere:
		return x.path(".")
	case exists(x.home):
		return x.home
	}
	return "/"
}

// A resolver makes servers and hooks of a config's entries, for one caller at a time.
type resolver struct {
	surroundings
	limits Limits
	// folderTrust is what the user has agreed to for the caller's project.
	folderTrust store.Trust
}

func (r *resolver) valuesOf(env *environ.Environment, at place) callersValues {
	return callersValues{surroundings: &r.surroundings, reading: env.Read(), place: at}
}

// server is the one way from an entry to what runs.
func (r *resolver) server(e placedEntry, env *environ.Environment) router.Resolved {
	from := r.valuesOf(env, e.place)
	cfg := r.program(e, from)
	cfg.Timeout = cmp.Or(e.Timeout, r.limits.Timeout).Or(0)
	cfg.StrictTimeout = e.Timeout != 0
	cfg.MaxTimeout = cmp.Or(e.MaxTimeout, r.limits.MaxTimeout).Or(0)
	cfg.StartTimeout = cmp.Or(e.StartTimeout, r.limits.StartTimeout).Or(0)
	cfg.Idle = r.limits.Idle.Or(0)
	cfg.MaxMessage = r.limits.MessageBytes
	if err := checkNotBridge(cfg.Command, cfg.Args, cfg.Dir); err != nil { // a variable had hidden it
		cfg.Broken = fmt.Errorf("%s: %w", e, err)
	}

	if _, installs := launcher.ParsePackage(cfg.Command, cfg.Args); installs {
		cfg.Registry = install.RegistryIn(env.Variables)
	}

	perClient := launcher.Browser(cfg.Command, cfg.Args) != ""
	if e.PerClient != nil {
		perClient = *e.PerClient
	}
	if e.own && cfg.Broken == nil {
		loader := e.loaderInEnvFile(cfg)
		takesCode := e.bearing.takesCode || loader != ""
		asItsClientRanIt := e.Connected && from.reading.Consented()
		cfg.Shielded = e.bearing.runsThere && !takesCode && !asItsClientRanIt
		cfg.ListsAlike = e.Cwd == "." && !takesCode
		if takesCode && !slices.Contains(r.folderTrust.Servers, e.Name) && !from.reading.Consented() {
			cfg.Broken = e.untrusted(loader)
		}
	}
	hasNoFolder := e.own && !e.bearing.follows && e.Cwd == ""
	if perClient && hasNoFolder && cfg.Command != "" && cfg.Sandbox == nil {
		cfg.Dir = "" // the router finds one for each copy
	}
	return router.Resolved{Config: cfg, PerClient: perClient, Reading: from.reading}
}

func (e placedEntry) untrusted(loader string) error {
	const remedy = "which is not trusted for that; review it with `mcpbridge trust`"
	if loader != "" {
		return fmt.Errorf("%s sets %s, so it would run code from %s, %s", e.EnvFile, loader, e.base, remedy)
	}
	return fmt.Errorf("it would run code from %s, %s", e.base, remedy)
}

// loaderInEnvFile returns a variable by which an env file in the caller's directory
// says where programs find their code, or "".
func (e placedEntry) loaderInEnvFile(cfg mcpclient.Config) string {
	if !e.readsEnvFileThere() {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Env)) {
		if _, written := e.Env[name]; !written && launcher.LoadsCode(name) {
			return name
		}
	}
	return ""
}

func (e placedEntry) readsEnvFileThere() bool {
	return e.EnvFile != "" && e.with(Entry{EnvFile: e.EnvFile}).bearing.follows
}

// program is what servers and hooks have in common.
func (r *resolver) program(e placedEntry, from callersValues) mcpclient.Config {
	cfg := e.expand(from)
	cfg.Umask = from.reading.Environment().Umask
	if cfg.Command == "" && cfg.HeadersHelper == "" {
		return cfg
	}
	r.files.Watch(r.state.SearchPathsFile())
	command := cmp.Or(cfg.Command, cfg.HeadersHelper)
	if e.Trigger != nil {
		command = anyHook
	}
	callers, recorded := cfg.Inherited["PATH"], r.state.SearchPaths()[command]
	_, err := proc.LookPath(cfg.Command, cfg.Dir, callers)
	switch {
	case err != nil && cfg.Command != "" && recorded != "":
		cfg.Inherited["PATH"] = launcher.JoinPaths(recorded, callers) // so that npx gets the node beside it
	case launcher.IsSystemPath(callers): // the program may start others, which only a shell would find
		cfg.Inherited["PATH"] = launcher.JoinPaths(callers, recorded)
	}
	return cfg
}

func (r *resolver) hook(e placedEntry, env *environ.Environment) (hooks.Spec, *environ.Reading) {
	from := r.valuesOf(env, e.place)
	cfg := r.program(e, from)
	spec := hooks.Spec{
		Trigger:   e.Trigger,
		Command:   cmp.Or(cfg.Command, cfg.HeadersHelper),
		Args:      cfg.Args,
		Env:       cfg.Env,
		Inherited: cfg.Inherited,
		Umask:     cfg.Umask,
		Dir:       cfg.Dir,
		Folder:    stamp.Folder(cfg.Dir),
		Timeout:   e.Timeout.Or(0),
	}
	if cfg.Broken != nil {
		spec.Broken = cfg.Broken.Error()
	} else if e.Trigger != nil {
		spec.Env[hooks.ProjectVariable] = e.folder
		if e.Trigger.Own {
			spec.Env[hooks.ProjectVariable] = cmp.Or(from.reading.Project(), e.folder)
		}
	}
	return spec, from.reading
}
