package config

import (
	"os"
	"path/filepath"
	"slices"
)

// UserConfigs returns the other clients' configs that this user has.
func UserConfigs() []string {
	app, _ := os.UserConfigDir()
	paths := slices.Concat(
		existing(home(), claudeUserFile, ".cursor/mcp.json", ".codeium/windsurf/mcp_config.json",
			".cline/data/settings/cline_mcp_settings.json", ".gemini/settings.json", ".codex/config.toml",
			".mcporter/mcporter.json", ".mcporter/mcporter.jsonc"),
		existing(configHome(), "zed/settings.json", "opencode/opencode.json", "opencode/opencode.jsonc"),
		existing(app, "Claude/claude_desktop_config.json", "Code/User/mcp.json",
			"Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
	)
	slices.Sort(paths)
	return paths
}

// ProjectConfigs returns the other clients' configs in dir.
func ProjectConfigs(dir string) []string {
	own := UserConfigs()
	paths := existing(dir, ".codex/config.toml", ".cursor/mcp.json", ".gemini/settings.json", ".vscode/mcp.json",
		".zed/settings.json", "config/mcporter.json", "opencode.json", "opencode.jsonc")
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(own, path) })
}

func existing(dir string, names ...string) (paths []string) {
	for _, name := range names {
		if path := filepath.Join(dir, name); exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
