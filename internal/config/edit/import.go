package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/lists"
)

// A Candidate is a server that an import found.
type Candidate struct {
	config.Entry
	// From is its file, and Client the name of the program that reads that, or "".
	From, Client string
	// Keys lead to the entry in its file. The last is its name there.
	Keys []string
	// Project is the one folder that it is for, with its links followed, or "".
	Project string
	// Unkept names the restrictions of its client that are not carried over. All its tools are asked about instead.
	Unkept []string
	// Skip says why it is not taken, or is empty.
	Skip string
}

// Options say how to plan.
type Options struct {
	// Shared gives a server that is for all projects one copy, rather than one in each.
	Shared bool
}

type planner struct {
	Options
	// connects is true if the client goes on using the servers.
	connects bool
	into     config.Source
	// taken has the servers of the file, and those that are to join them.
	taken []Candidate
	read  map[string]foreign.File
}

func newPlanner(into config.Source, opts Options) *planner {
	return &planner{Options: opts, into: into, read: make(map[string]foreign.File)}
}

// Plan says what importing files into the source's own would do. Nothing there is replaced.
// It returns what it could read, with the faults of the rest.
func Plan(into config.Source, files []string, opts Options) ([]Candidate, error) {
	p := newPlanner(into, opts)
	if err := p.readTaken(); err != nil {
		return nil, err
	}
	var plan []Candidate
	var faults []error
	for _, path := range files {
		file, err := config.Read(path)
		if err == nil {
			_, err = file.Permissions()
		}
		if err != nil {
			faults = append(faults, err)
			continue
		}
		for _, c := range p.candidates(file) {
			plan = append(plan, p.admit(c))
		}
	}
	return plan, errors.Join(faults...)
}

func (p *planner) readTaken() error {
	file, err := config.Read(p.into.File)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, config.ErrEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	projects, err := file.PrivateProjects()
	for _, entry := range file.Entries() {
		p.taken = append(p.taken, Candidate{Entry: entry})
	}
	for _, project := range projects {
		for _, entry := range project.Entries() {
			p.taken = append(p.taken, Candidate{Entry: entry, Project: config.Resolved(project.Folder)})
		}
	}
	return err
}

// admit lets the candidate join those that are taken, or says why it cannot.
func (p *planner) admit(c Candidate) Candidate {
	other := p.rival(c)
	switch {
	case c.Skip != "":
	case c.Fault != nil:
		c.Skip = c.Fault.Error()
	case c.Command == "" && c.URL == "":
		c.Skip = "it has no command or URL"
	case other == nil:
		p.taken = append(p.taken, c)
	case c.Same(other.Entry):
		c.Skip = "it is there already"
	case c.Command == other.Command && c.URL == other.URL && slices.Equal(c.Args, other.Args):
		c.Skip = "it is there already, with other settings"
	default:
		c.Skip = "another server has that name"
	}
	return c
}

// rival returns the server that has the candidate's name in its place, or nil.
func (p *planner) rival(c Candidate) *Candidate {
	for i, other := range p.taken {
		if other.Name == c.Name && other.Project == c.Project {
			return &p.taken[i]
		}
	}
	return nil
}

var errHooks = errors.New(`the file's "hooks" guard it, and are not imported; copy both by hand`)

// Clients returns the other clients, with this user's paths.
func Clients() []foreign.Client { return foreign.Clients(config.Home(), config.SettingsHome()) }

// UserConfigs returns the other clients' configs that this user has.
func UserConfigs() []string { return foreign.UserConfigs(Clients()) }

// candidates returns the servers of a file as they are to be written.
func (p *planner) candidates(file *config.File) []Candidate {
	client, project := foreign.Owner(Clients(), file.Path)
	if project != "" {
		project = config.Resolved(project)
	}
	found := append(projectCandidates(file), candidatesOf(file, project)...)
	for i := range found {
		c := &found[i]
		c.Client = client.Name
		p.restrict(c, file)
		p.askIfUnkept(c, client, file)
		if p.connects && (c.IncludeTools != nil || len(c.ExcludeTools)+len(c.AskTools) > 0) {
			c.EnforcedBy = c.Client
		}
		p.place(c, client)
	}
	return found
}

// restrict gives a server those restrictions from outside its entry that can be carried over.
func (p *planner) restrict(c *Candidate, file *config.File) {
	carry(&c.Entry, file)
	if c.Keys[0] == "projects" && len(c.Keys) > 1 {
		carry(&c.Entry, file.Project(c.Keys[1]))
	}
	if hooks, err := file.Hooks(); err != nil || len(hooks) > 0 {
		c.Fault = cmp.Or(c.Fault, errHooks)
	}
	dir := p.into.Dir
	if p.connects { // a server that one project has turned off still moves
		dir = config.Home()
	}
	for _, s := range outerSettings(file, cmp.Or(c.Project, dir)) {
		c.Restrict(s.Restrict)
	}
	c.ExcludeTools = lists.Distinct(c.ExcludeTools)
	c.AskTools = lists.Distinct(c.AskTools)
}

// candidatesOf returns the servers of a file, or of the part of one that keys lead to.
func candidatesOf(f *config.File, project string, keys ...string) (found []Candidate) {
	written := names(f)
	for _, entry := range f.Entries() {
		table := f.Located()[slices.Index(written, entry.Name)].Table
		at := slices.Concat(keys, table, []string{entry.Name})
		found = append(found, Candidate{Entry: entry, From: f.Path, Keys: at, Project: project})
	}
	return found
}

// place has a server run where its client ran it, and know of that place what it knew.
func (p *planner) place(c *Candidate, client foreign.Client) {
	inProjects := c.Client != "" && c.Client != foreign.ClaudeDesktop
	follows := inProjects && c.Project == "" && !p.Shared && p.into.UserFile()
	runs := c.Command != "" || c.HeadersHelper != ""
	if follows && runs {
		c.Cwd = cmp.Or(c.Cwd, ".")
	}
	if follows || c.Project != "" {
		c.Roots = c.Roots || client.Roots
		if c.Client == foreign.Claude && runs {
			c.Env["CLAUDE_PROJECT_DIR"] = cmp.Or(c.Env["CLAUDE_PROJECT_DIR"], "${workspaceFolder}")
		}
	}

	switch base := config.BaseOf(p.into.File); {
	case c.Project == base:
		c.Project = ""
	case c.Project != "" && p.connects: // its paths start where its client runs
	case c.Project != "":
		anchor(&c.Entry, c.Project)
	case c.Client == "" && config.BaseOf(c.From) != base:
		anchor(&c.Entry, config.BaseOf(c.From))
	}
	if c.Project != "" && filepath.Base(p.into.File) == config.ProjectFile {
		c.Skip = cmp.Or(c.Skip, "it belongs to "+c.Project+"; import it into your own config")
	}
}

// carry moves a file's restricting rules into an entry that leaves the file.
func carry(e *config.Entry, file *config.File) {
	rules, err := file.Permissions()
	e.Fault = cmp.Or(e.Fault, err)
	narrow := func(rules []string) (ours []string) {
		for _, rule := range rules {
			if tools, applies := toolsOf(e.Name, rule); applies {
				ours = append(ours, tools)
			}
		}
		return ours
	}
	e.ExcludeTools = append(e.ExcludeTools, narrow(rules.Deny)...)
	e.AskTools = append(e.AskTools, narrow(rules.Ask)...)
}

// toolsOf returns the glob of a server's tools that a rule is about. An entry's lists take no conditions,
// so a rule on some arguments is kept for all.
func toolsOf(server, rule string) (tools string, applies bool) {
	name, _, _ := strings.Cut(rule, "(")
	name = strings.TrimSpace(name)
	for _, spelling := range []string{name, strings.TrimPrefix(name, "mcp__")} {
		if glob.Match(spelling, server) {
			return "*", true
		}
		for _, separator := range []string{"__", ".", "/", ":"} {
			if tools, ours := strings.CutPrefix(spelling, server+separator); ours {
				return tools, true
			}
			if owner, tools, found := strings.Cut(spelling, separator); found && glob.Match(owner, server) {
				return tools, true
			}
		}
	}
	return foreign.ToolsOf(server, name)
}

// anchor makes an entry mean the same in another folder's config.
func anchor(e *config.Entry, base string) {
	if strings.Contains(e.HeadersHelper, "workspaceFolder") {
		e.Env["workspaceFolder"] = base
	}
	places := strings.NewReplacer(
		"${workspaceFolder}", base,
		"${workspaceRoot}", base,
		"${workspaceFolderBasename}", filepath.Base(base),
		"${file:./", "${file:"+base+"/./",
		"${file:../", "${file:"+base+"/../",
	)
	e.EachText(func(text *string, _ int) { *text = places.Replace(*text) })
	if e.Sandbox != nil {
		e.Fault = cmp.Or(e.Fault, anchorSandbox(e.Sandbox, base))
	}
	if e.Cwd == "" && (e.HeadersHelper != "" || e.Command != "" && (e.HasRelativePath() || e.NamedFile(base) != "")) {
		e.Cwd = base
	}
	for _, path := range []*string{&e.Cwd, &e.EnvFile, &e.TLS.CA, &e.TLS.Cert, &e.TLS.Key} {
		if *path != "" && !strings.ContainsAny((*path)[:1], "$~/") {
			*path = filepath.Join(base, *path)
		}
	}
}

// anchorSandbox makes the relative paths start at base, wherever the entry goes.
func anchorSandbox(s *config.Sandbox, base string) error {
	for _, list := range s.Paths() {
		for i, path := range *list.Items {
			if path != "" && !strings.ContainsAny(path[:1], "/~$") {
				path = filepath.Join(base, path)
				(*list.Items)[i] = path
			}
			// An absolute path is taken to be the user's own choice, so its links are judged now.
			if err := config.CheckStaysIn(base, path); err != nil && strings.HasPrefix(list.Key, "allow") {
				return fmt.Errorf("sandbox: %s has %q, %w", list.Key, path, err)
			}
		}
	}
	return nil
}
