package foreign

import (
	"os"
	"path/filepath"
	"slices"
)

// UserConfigs returns the other clients' configs that this user has.
func UserConfigs(home, configHome string) []string {
	app, _ := os.UserConfigDir()
	paths := slices.Concat(
		existing(home, ClaudeUserFile, ".cursor/mcp.json", ".codeium/windsurf/mcp_config.json",
			".cline/data/settings/cline_mcp_settings.json", ".gemini/settings.json", ".codex/config.toml",
			".mcporter/mcporter.json", ".mcporter/mcporter.jsonc"),
		existing(configHome, "zed/settings.json", "opencode/opencode.json", "opencode/opencode.jsonc"),
		existing(app, "Claude/claude_desktop_config.json", "Code/User/mcp.json",
			"Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
	)
	slices.Sort(paths)
	return paths
}

// ProjectConfigs returns the other clients' configs in dir, but for the user's own.
func ProjectConfigs(dir string, own []string) []string {
	paths := existing(dir, ".codex/config.toml", ".cursor/mcp.json", ".gemini/settings.json", ".vscode/mcp.json",
		".zed/settings.json", "config/mcporter.json", "opencode.json", "opencode.jsonc")
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(own, path) })
}

func existing(dir string, names ...string) (paths []string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
