package edit

import (
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// askIfUnkept puts a server under askTools if its client may restrict it in a way that its entry does not have.
func (p *planner) askIfUnkept(c *Candidate, client foreign.Client, from *config.File) {
	paths, parts := []string{c.From}, []foreign.File(nil)
	projects := []string{c.Project}
	if c.Project == "" { // it runs in every project
		projects = []string{p.into.Dir, p.into.TrustFolder()}
		known := claudeProjects(from)
		for _, dir := range slices.Sorted(maps.Keys(known)) {
			projects = append(projects, dir)
			parts = append(parts, known[dir].Foreign())
		}
	}
	if client.Name != "" {
		paths = lists.Distinct(paths, client.RestrictingFiles(config.Home(), projects))
	}
	for _, path := range paths {
		file, err := p.settings(path)
		if err != nil {
			c.Unkept = append(c.Unkept, path+", which is not understood")
		}
		if path == c.From {
			file.Top = slices.Clone(file.Top)
			file.Top.Take("permissions") // carry has taken these
		}
		parts = append(parts, file)
	}
	for _, file := range parts {
		for _, what := range c.unkeptIn(file) {
			c.Unkept = lists.Distinct(c.Unkept, []string{what + " in " + file.Path})
		}
	}
	if c.Unkept != nil {
		c.AskTools = []string{"*"}
	}
}

func (c *Candidate) unkeptIn(file foreign.File) []string {
	unkept := file.Unkept(c.Name)
	there := foreign.Server{Name: c.Name, Command: c.Command, Args: c.Args, URL: c.URL}
	file.Restrict(&there)
	lacks := func(have, want []string) bool { return len(lists.Distinct(have, want)) > len(have) }
	stopped := there.DisabledBy != "" && !c.Disabled || there.Fault != nil
	if stopped || lacks(c.ExcludeTools, there.ExcludeTools) || lacks(c.AskTools, there.AskTools) {
		unkept = append(unkept, "a rule that holds only in some projects or modes")
	}
	return unkept
}

// settings reads each file once, though every server is checked against it.
func (p *planner) settings(path string) (foreign.File, error) {
	if file, known := p.read[path]; known {
		return file, nil
	}
	data, err := config.ReadAsJSON(path)
	file := foreign.File{Path: path, Top: rawjson.Parse(data)}
	if err == nil {
		p.read[path] = file
	}
	return file, err
}
