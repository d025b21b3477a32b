package config

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Candidate is a server that an import found.
type Candidate struct {
	Entry
	From string
	// Skip says why it is not taken, or is empty.
	Skip string
}

// Plan says what importing files into the source's own would do. Nothing there is replaced.
// It returns what it could read, with the faults of the rest.
func Plan(into Source, files []string) ([]Candidate, error) {
	taken := make(map[string]Entry)
	target, err := Read(into.File)
	if err == nil {
		for _, entry := range target.Entries() {
			taken[entry.Name] = entry
		}
	} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errEmpty) {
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
func (e Entry) obstacle(taken map[string]Entry) string {
	other, clash := taken[e.Name]
	switch {
	case e.Fault != nil:
		return e.Fault.Error()
	case e.Command == "" && e.URL == "":
		return "it has no command or URL"
	case clash && e.same(other):
		return "it is there already"
	case clash:
		return "another server has that name"
	}
	return ""
}

func (e Entry) same(other Entry) bool { return bytes.Equal(rawjson.Marshal(e), rawjson.Marshal(other)) }

func candidatesIn(path string, into Source) ([]Candidate, error) {
	file, err := Read(path)
	if err != nil {
		return nil, err
	}
	rules, err := file.Permissions()
	if err != nil {
		return nil, err
	}
	// A directory's own servers come first, as they hide the user's in Claude Code.
	found := file.projectCandidates(into.Dir)
	moves := !slices.Contains(UserConfigs(), path) && baseOf(path) != baseOf(into.File)
	for _, entry := range file.Entries() {
		if moves {
			entry.anchor(baseOf(path))
		}
		found = append(found, Candidate{Entry: entry, From: path})
	}
	settings := file.outerSettings(into.Dir)
	for i := range found {
		entry := &found[i].Entry
		entry.carry(rules)
		if len(rawjson.List(file.top.Get("hooks"))) > 0 {
			entry.fail(errors.New(`the file's "hooks" guard it, and are not imported; copy both by hand`))
		}
		for _, s := range settings {
			s.restrict(entry)
		}
		entry.ExcludeTools = lists.Distinct(entry.ExcludeTools)
		entry.AskTools = lists.Distinct(entry.AskTools)
	}
	return found, nil
}

// outerSettings returns what restricts the file's servers from other files, for a caller in dir.
func (f *File) outerSettings(dir string) []claudeSettings {
	switch {
	case filepath.Base(f.Path) == ProjectFile:
		return claudeSettingsFor(f, resolved(filepath.Dir(f.Path)))
	case f.isClaudeCode() || f.top.Get("projects") != nil:
		return claudeSettingsFor(f, cmp.Or(nearestProject(f.claudeProjects(), dir), dir))
	}
	return nil
}

// projectCandidates returns the servers that Claude Code keeps by directory. Only those of dir are taken.
func (f *File) projectCandidates(dir string) []Candidate {
	projects := f.claudeProjects()
	here := nearestProject(projects, dir)
	var found []Candidate
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		for _, entry := range projects[project].Entries() {
			entry.anchor(project)
			if entry.Command != "" && entry.Cwd == "" {
				entry.Cwd = project
			}
			c := Candidate{Entry: entry, From: f.Path}
			if project != here {
				c.Skip = "it belongs to " + project + "; run `mcpbridge import` there"
			}
			found = append(found, c)
		}
	}
	return found
}

// carry moves a file's restricting rules into an entry that leaves the file.
func (e *Entry) carry(rules tool.Permissions) {
	narrow := func(globs []string) (ours []string) {
		for _, glob := range globs {
			if tools, applies := toolsOf(e.Name, glob); applies {
				ours = append(ours, tools)
			}
		}
		return ours
	}
	e.ExcludeTools = append(e.ExcludeTools, narrow(rules.Deny)...)
	e.AskTools = append(e.AskTools, narrow(rules.Ask)...)
}

// anchor makes an entry mean the same in another folder's config.
func (e *Entry) anchor(base string) {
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
	e.eachText(func(text *string, _ bool) { *text = places.Replace(*text) })
	if e.Sandbox != nil {
		e.fail(e.Sandbox.anchor(base))
	}
	x := expansion{base: base, home: home()}
	if e.Cwd == "" && (e.HeadersHelper != "" || e.Command != "" && x.relative(*e)) {
		e.Cwd = base
	}
	for _, path := range []*string{&e.Cwd, &e.EnvFile, &e.TLS.CA, &e.TLS.Cert, &e.TLS.Key} {
		if *path != "" && !strings.HasPrefix(*path, "$") {
			*path = x.path(*path)
		}
	}
}
