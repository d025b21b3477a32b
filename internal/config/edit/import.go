package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Candidate is a server that an import found.
type Candidate struct {
	config.Entry
	From string
	// Skip says why it is not taken, or is empty.
	Skip string
}

// Plan says what importing files into the source's own would do. Nothing there is replaced.
// It returns what it could read, with the faults of the rest.
func Plan(into config.Source, files []string) ([]Candidate, error) {
	taken := make(map[string]config.Entry)
	target, err := config.Read(into.File)
	if err == nil {
		for _, entry := range target.Entries() {
			taken[entry.Name] = entry
		}
	} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, config.ErrEmpty) {
		return nil, err
	}
	var plan []Candidate
	var faults []error
	for _, path := range files {
		found, err := candidatesIn(path, into)
		faults = append(faults, err)
		for _, c := range found {
			c.Skip = cmp.Or(c.Skip, c.obstacle(taken))
			if c.Skip == "" {
				taken[c.Name] = c.Entry
			}
			plan = append(plan, c)
		}
	}
	return plan, errors.Join(faults...)
}

// obstacle says why the entry cannot join those that are taken, or returns "".
func (e Candidate) obstacle(taken map[string]config.Entry) string {
	other, clash := taken[e.Name]
	switch {
	case e.Fault != nil:
		return e.Fault.Error()
	case e.Command == "" && e.URL == "":
		return "it has no command or URL"
	case clash && e.Same(other):
		return "it is there already"
	case clash:
		return "another server has that name"
	}
	return ""
}

var errHooks = errors.New(`the file's "hooks" guard it, and are not imported; copy both by hand`)

// UserConfigs returns the other clients' configs that this user has.
func UserConfigs() []string { return foreign.UserConfigs(config.Home(), config.SettingsHome()) }

func candidatesIn(path string, into config.Source) ([]Candidate, error) {
	file, err := config.Read(path)
	if err != nil {
		return nil, err
	}
	rules, err := file.Permissions()
	if err != nil {
		return nil, err
	}
	// A directory's own servers come first, as they hide the user's in Claude Code.
	found := projectCandidates(file, into.Dir)
	moves := !slices.Contains(UserConfigs(), path) && config.BaseOf(path) != config.BaseOf(into.File)
	for _, entry := range file.Entries() {
		if moves {
			anchor(&entry, config.BaseOf(path))
		}
		found = append(found, Candidate{Entry: entry, From: path})
	}
	settings := outerSettings(file, into.Dir)
	for i := range found {
		entry := &found[i].Entry
		carry(entry, rules)
		if len(rawjson.List(file.Foreign().Top.Get("hooks"))) > 0 {
			entry.Fault = cmp.Or(entry.Fault, errHooks)
		}
		for _, s := range settings {
			entry.Restrict(s.Restrict)
		}
		entry.ExcludeTools = lists.Distinct(entry.ExcludeTools)
		entry.AskTools = lists.Distinct(entry.AskTools)
	}
	return found, nil
}

// carry moves a file's restricting rules into an entry that leaves the file.
func carry(e *config.Entry, rules tool.Permissions) {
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
