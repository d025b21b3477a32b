package edit

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// outerSettings returns what restricts the file's servers from other files, for a caller in dir.
func outerSettings(f *config.File, dir string) []foreign.ClaudeSettings {
	switch {
	case filepath.Base(f.Path) == config.ProjectFile:
		return claudeSettingsFor(f, config.Resolved(filepath.Dir(f.Path)))
	case f.Foreign().IsClaudeCode() || f.Foreign().Top.Get("projects") != nil:
		return claudeSettingsFor(f, cmp.Or(nearestProject(claudeProjects(f), dir), dir))
	}
	return nil
}

// projectCandidates returns the servers that Claude Code keeps by directory. Only those of dir are taken.
func projectCandidates(f *config.File, dir string) []Candidate {
	projects := claudeProjects(f)
	here := nearestProject(projects, dir)
	var found []Candidate
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		for _, entry := range projects[project].Entries() {
			anchor(&entry, project)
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

// nearestProject returns the one of the projects that dir is in, or "". The search ends at a repository's top.
func nearestProject(projects map[string]*config.File, dir string) string {
	known := slices.Sorted(maps.Keys(projects))
	for at := dir; ; at = filepath.Dir(at) {
		if at != dir && config.Unchosen(at) {
			return ""
		}
		if found := slices.IndexFunc(known, func(key string) bool { return config.Resolved(key) == at }); found >= 0 {
			return known[found]
		}
		if at == filepath.Dir(at) || config.IsRepository(at) {
			return ""
		}
	}
}

// claudeSettingsFor returns every place that restricts the servers of one of Claude Code's files in dir.
func claudeSettingsFor(f *config.File, dir string) []foreign.ClaudeSettings {
	paths := slices.Concat(foreign.ClaudeSettingsPaths(config.Home()), foreign.ClaudeSettingsPaths(dir))
	all := new(config.Files).ClaudeSettings(paths)
	user := f
	local := filepath.Base(f.Path) != config.ProjectFile
	if !local {
		var err error
		user, err = config.Read(filepath.Join(config.Home(), foreign.ClaudeUserFile))
		if err != nil {
			return all
		}
	}
	project := rawjson.Get(user.Foreign().Top.Get("projects"), nearestProject(claudeProjects(user), config.Resolved(dir)))
	all = append(all, foreign.ClaudeSettings{Path: user.Path, Values: rawjson.Parse(project)})
	for i := range all {
		all[i].Local = local
	}
	return all
}

// claudeProjects returns what ~/.claude.json holds for each directory, as files of their own.
func claudeProjects(f *config.File) map[string]*config.File {
	projects := make(map[string]*config.File)
	for dir, value := range rawjson.Members(f.Foreign().Top.Get("projects")) {
		fields := rawjson.Parse(value)
		fields.Take("disabledMcpjsonServers") // it is not about these servers
		projects[dir] = f.Part(fields.JSON())
	}
	return projects
}
