package edit

import (
	"cmp"
	"maps"
	"os"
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

// projectCandidates returns the servers that a file keeps by directory, as Claude Code's does.
func projectCandidates(f *config.File) (found []Candidate) {
	projects := claudeProjects(f)
	for _, key := range slices.Sorted(maps.Keys(projects)) {
		folder := config.WithHome(key)
		for _, c := range candidatesOf(projects[key], config.Resolved(folder), "projects", key) {
			if info, err := os.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
				c.Skip = "its project's folder is not there"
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
	paths := slices.Concat(foreign.ClaudeUserSettings(config.Home()), foreign.ClaudeSettingsPaths(dir))
	all := new(config.Files).ClaudeSettings(paths)
	user := f
	local := filepath.Base(f.Path) != config.ProjectFile
	if !local {
		var err error
		user, err = config.Read(foreign.ClaudeUserPath(config.Home()))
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
