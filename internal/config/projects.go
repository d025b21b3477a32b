package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A PrivateProject is the part of the user's config that holds in one folder and below.
type PrivateProject struct {
	*File
	// Key is as it is written, and Folder absolute.
	Key, Folder string
}

func (p PrivateProject) place() place {
	return place{file: p.Path, base: p.Folder, folder: p.Folder, project: p.Folder}
}

var projectKeys = []string{"mcpServers", "permissions"}

// takesProjects is false for a file that may have come with a clone, and for another client's.
func (f *File) takesProjects() bool {
	return f.own || filepath.Base(f.Path) != ProjectFile && !f.isGeneralSettings()
}

// Part returns an object inside the file as a file of its own.
func (f *File) Part(value json.RawMessage) *File {
	part := &File{Path: f.Path, own: f.own, text: value, top: rawjson.Parse(value)}
	part.addEntries([]string{"mcpServers"}, part.top.Get("mcpServers"))
	return part
}

// Project returns the part under a key of "projects". It is empty if there is none.
func (f *File) Project(key string) *File { return f.Part(rawjson.Get(f.top.Get("projects"), key)) }

// PrivateProjects returns the file's "projects", with their folders' links not followed.
func (f *File) PrivateProjects() ([]PrivateProject, error) {
	written := f.top.Get("projects")
	if !f.takesProjects() || rawjson.Absent(written) || startable(written) {
		return nil, nil
	}
	if rawjson.Kind(written) != '{' {
		return nil, f.fault(errors.New(`"projects" must be an object, such as {"~/shop": {"mcpServers": {…}}}`))
	}
	var projects []PrivateProject
	for key, value := range rawjson.Members(written) {
		if isNote(key) && rawjson.Kind(value) != '{' || strings.HasPrefix(key, "_") {
			continue
		}
		project := PrivateProject{File: f.Part(value), Key: key, Folder: filepath.Clean(WithHome(key))}
		if err := project.check(value); err != nil {
			return nil, f.fault(fmt.Errorf("project %q: %w", key, err))
		}
		projects = append(projects, project)
	}
	return projects, nil
}

func (p PrivateProject) check(value json.RawMessage) error {
	servers := p.top.Get("mcpServers")
	switch {
	case !filepath.IsAbs(p.Folder) || strings.ContainsAny(p.Folder, "*$"):
		return errors.New("it must be one folder's path, starting with / or ~/")
	case rawjson.Kind(value) != '{':
		return errors.New(`it must be an object, such as {"mcpServers": {…}}`)
	case !rawjson.Absent(servers) && rawjson.Kind(servers) != '{':
		return errors.New(`"mcpServers" must be an object of servers by name`)
	}
	if err := checkSpelling(p.top, projectKeys); err != nil {
		return err
	}
	for _, m := range p.top {
		if !isNote(m.Key) && !slices.Contains(projectKeys, m.Key) {
			return fmt.Errorf("unknown key %q; a project takes %s", m.Key, quoted(projectKeys))
		}
	}
	_, err := p.rules()
	return err
}

// Holding returns the projects that hold in dir, the outermost first, with their folders' links followed.
func Holding(projects []PrivateProject, dir string) []PrivateProject {
	if dir == "" {
		return nil
	}
	// Another project's folder may be on a mount that hangs. One that leads to dir answers, since dir has.
	const patience = time.Second
	found := bounded.Map(projects, patience, func(p PrivateProject) string { return Resolved(p.Folder) })
	var holding []PrivateProject
	for i, p := range projects {
		p.Folder = cmp.Or(found[i], p.Folder)
		if inside(p.Folder, dir) {
			holding = append(holding, p)
		}
	}
	slices.SortStableFunc(holding, func(a, b PrivateProject) int { return len(a.Folder) - len(b.Folder) })
	return holding
}

// inside reports whether path is folder or lies below it, by their spelling.
func inside(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
