package config

import (
	"bytes"
	"path/filepath"
	"strings"
)

// nameClaudeFolders gives the variable that Claude Code sets for a plugin or a project its meaning.
func (f *File) nameClaudeFolders(e *Entry) {
	if !f.Foreign().IsClaudeCode() {
		return
	}
	for _, name := range []string{"CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"} {
		if !bytes.Contains(f.text, []byte(name)) || f.isPlugin() != (name == "CLAUDE_PLUGIN_ROOT") {
			continue
		}
		e.EachText(func(text *string, _ int) {
			*text = strings.ReplaceAll(*text, "${"+name+"}", "${workspaceFolder}")
		})
		if strings.Contains(e.HeadersHelper, name) {
			e.Env[name] = "${workspaceFolder}"
		}
	}
}

func (f *File) isPlugin() bool { return exists(filepath.Join(filepath.Dir(f.Path), ".claude-plugin")) }
