package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A dialect is a client whose files need more than other key names.
type dialect int

const (
	plain dialect = iota
	cline
	gemini
	opencode
	mcporter
)

// dialect goes by the keys that only one client writes, and by where the file is.
func (f *File) dialect() dialect {
	name := strings.ToLower(filepath.Base(f.Path))
	folder := strings.ToLower(filepath.Base(filepath.Dir(f.Path)))
	switch {
	case f.top.Get("mcp") != nil && f.anEntryHas("local", "remote"):
		return opencode
	case folder == ".gemini":
		return gemini
	case strings.HasPrefix(name, "mcporter."):
		return mcporter
	case f.anEntryHas("autoApprove", "alwaysAllow", "streamableHttp", "transportType"),
		name == "cline_mcp_settings.json", folder == ".roo":
		return cline
	case f.anEntryHas("httpUrl", "trust"), f.setting("mcp.allowed") != nil:
		return gemini
	}
	return plain
}

// anEntryHas reports whether one of the words is a key or the type of some entry.
func (f *File) anEntryHas(words ...string) bool {
	for _, entry := range f.entries {
		for _, word := range words {
			if rawjson.Get(entry.Value, word) != nil || rawjson.Text(entry.Value, "type") == word {
				return true
			}
		}
	}
	return false
}

// hasForeignTable reports whether the servers stand where only another client's settings file keeps them.
func (f *File) hasForeignTable() bool {
	return slices.ContainsFunc(f.entries, func(e located) bool {
		return len(e.table) > 0 && e.table[0] != "mcpServers" && e.table[0] != "servers"
	})
}

// isGeneralSettings reports whether the file holds all of a client's settings, of which servers are a small part.
func (f *File) isGeneralSettings() bool {
	names := []string{claudeUserFile, "settings.json", "claude_desktop_config.json", "opencode.json", "opencode.jsonc"}
	return f.hasForeignTable() || f.dialect() == gemini || slices.Contains(names, filepath.Base(f.Path))
}

// timeoutUnit returns the rule for a bare number under "timeout".
func (f *File) timeoutUnit(d dialect) unitRule {
	const (
		leastInClaudeCode = 1000 // milliseconds
		mostInCline       = 3600 // seconds
	)
	return func(number float64) time.Duration {
		switch {
		case d == gemini, d == opencode, f.isClaudeCode() && number >= leastInClaudeCode:
			return time.Millisecond
		case d == cline:
			return time.Second
		case number > mostInCline:
			return time.Millisecond
		}
		return 0
	}
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	bareVariable = lazyRegexp(`\$([A-Za-z_]\w*)`)
	// Elsewhere a dollar may be part of a password, unless the value is plainly a variable.
	onlyVariable     = lazyRegexp(`^((?:Bearer )?)\$([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{3,})$`)
	opencodeVariable = lazyRegexp(`\$?\{((?:env|file):[^}]+)\}`)
	mcporterVariable = lazyRegexp(`^((?:Bearer )?)\$env:(\w+)$`)
)

// ownSyntax rewrites a dialect's variables as ${…}.
func (f *File) ownSyntax(text string, d dialect, inArgs bool) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	for input := range rawjson.Items(f.top.Get("inputs")) {
		opening := "${input:" + rawjson.Text(input, "id")
		if fallback := rawjson.Text(input, "default"); fallback != "" {
			text = strings.ReplaceAll(text, opening+"}", opening+":-"+fallback+"}")
		}
	}
	if d == mcporter || !inArgs {
		text = mcporterVariable().ReplaceAllString(text, "$1$${$2}")
	}
	switch {
	case d == opencode:
		return opencodeVariable().ReplaceAllString(text, "$${$1}")
	case inArgs: // a shell may be meant
		return text
	case strings.HasPrefix(text, "$HOME/") && d != gemini:
		return "${userHome}" + strings.TrimPrefix(text, "$HOME")
	case d == gemini:
		return bareVariable().ReplaceAllString(text, "$${$1}")
	}
	return onlyVariable().ReplaceAllString(text, "$1$${$2}")
}
