package foreign

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Client is another program that runs MCP servers.
type Client struct {
	// Name is as `connect` takes it.
	Name string
	// User has the paths of its configs for the user, and Project those from a project's folder. They need not exist.
	User, Project []string
	// Roots is true if it tells servers its project.
	Roots bool
}

// The names of Claude Code, and of the one client that runs its servers in no project.
const (
	Claude        = "claude"
	ClaudeDesktop = "claude-desktop"
)

// Clients returns those that are known.
func Clients(home, configHome string) []Client {
	app, _ := os.UserConfigDir()
	const settings = "settings/cline_mcp_settings.json"
	cline := append(under(home, ".cline/data/"+settings),
		under(app, "Code/User/globalStorage/saoudrizwan.claude-dev/"+settings)...)
	codex := cmp.Or(folderIn("CODEX_HOME"), filepath.Join(home, ".codex"))
	opencode := []string{"opencode.json", "opencode.jsonc"}
	return []Client{
		{Claude, []string{ClaudeUserPath(home)}, []string{ProjectFile}, true},
		{ClaudeDesktop, under(app, "Claude/claude_desktop_config.json"), nil, false},
		{"cline", cline, nil, false},
		{"codex", under(codex, "config.toml"), []string{".codex/config.toml"}, false},
		{"cursor", under(home, ".cursor/mcp.json"), []string{".cursor/mcp.json"}, true},
		{"gemini", under(home, ".gemini/settings.json"), []string{".gemini/settings.json"}, true},
		{"mcporter", under(home+"/.mcporter", "mcporter.json", "mcporter.jsonc"), []string{"config/mcporter.json"}, false},
		{"opencode", under(configHome+"/opencode", opencode...), opencode, true},
		{"vscode", under(app, "Code/User/mcp.json"), []string{".vscode/mcp.json"}, true},
		{"windsurf", under(home, ".codeium/windsurf/mcp_config.json"), nil, false},
		{"zed", under(configHome, "zed/settings.json"), []string{".zed/settings.json"}, false},
	}
}

// ClaudeUserPath returns the path of this user's [ClaudeUserFile].
func ClaudeUserPath(home string) string {
	return filepath.Join(cmp.Or(folderIn("CLAUDE_CONFIG_DIR"), home), ClaudeUserFile)
}

// ClaudeUserSettings returns the files of Claude Code's settings for all projects.
func ClaudeUserSettings(home string) []string {
	return under(cmp.Or(folderIn("CLAUDE_CONFIG_DIR"), home+"/.claude"), "settings.json", "settings.local.json")
}

// folderIn returns the folder that a variable names, or "".
func folderIn(variable string) string {
	dir := os.Getenv(variable)
	if absolute, err := filepath.Abs(dir); err == nil && dir != "" {
		return absolute
	}
	return dir
}

// Owner returns the client that reads the file, which has no name if none does, and the project that it is for, or "".
func Owner(clients []Client, path string) (owner Client, project string) {
	for _, c := range clients {
		if slices.Contains(c.User, path) || c.Name == Claude && filepath.Base(path) == ClaudeUserFile {
			return c, ""
		}
	}
	for _, c := range clients {
		for _, name := range c.Project {
			if dir, found := strings.CutSuffix(path, "/"+name); found {
				return c, cmp.Or(dir, "/")
			}
		}
	}
	return Client{}, ""
}

// UserConfigs returns the clients' configs that this user has.
func UserConfigs(clients []Client) (paths []string) {
	for _, c := range clients {
		paths = append(paths, existing(c.User)...)
	}
	slices.Sort(paths)
	return paths
}

// ProjectConfigs returns the clients' configs in dir, but for the user's own and the one that the bridge reads itself.
func ProjectConfigs(clients []Client, dir string) (paths []string) {
	for _, c := range clients {
		for _, path := range existing(under(dir, c.Project...)) {
			if !slices.Contains(c.User, path) && filepath.Base(path) != ProjectFile {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func under(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func existing(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}
