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
)

// dialect goes by the keys that only one client writes, and then by where the file is.
func (f *File) dialect() dialect {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(f.entries, func(e located) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return rawjson.Get(e.Value, key) != nil || rawjson.Text(e.Value, "type") == key })
		})
	}
	place := strings.ToLower(filepath.Join(filepath.Base(filepath.Dir(f.Path)), filepath.Base(f.Path)))
	switch {
	case has("local", "remote") && f.top.Get("mcp") != nil:
		return opencode
	case has("autoApprove", "alwaysAllow", "streamableHttp", "transportType") || strings.HasSuffix(place, "cline_mcp_settings.json"):
		return cline
	case has("httpUrl", "trust") || strings.HasPrefix(place, ".gemini/") || rawjson.Get(f.top.Get("mcp"), "allowed") != nil:
		return gemini
	}
	return plain
}

func (d dialect) timeoutUnit() time.Duration {
	return map[dialect]time.Duration{cline: time.Second, gemini: time.Millisecond, opencode: time.Millisecond}[d]
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	bareVariable = lazyRegexp(`\$([A-Za-z_]\w*)`)
	// Elsewhere a dollar may be part of a password, unless the value is plainly a variable.
	onlyVariable     = lazyRegexp(`^((?:Bearer )?)\$([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{3,})$`)
	opencodeVariable = lazyRegexp(`\$?\{((?:env|file):[^}]+)\}`)
)

// ownSyntax rewrites a dialect's variables as ${…}.
func (f *File) ownSyntax(text string, d dialect, inArgs bool) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	for input := range rawjson.Items(f.top.Get("inputs")) {
		if id, fallback := rawjson.Text(input, "id"), rawjson.Text(input, "default"); fallback != "" {
			text = strings.ReplaceAll(text, "${input:"+id+"}", "${input:"+id+":-"+fallback+"}")
		}
	}
	switch {
	case d == opencode:
		return opencodeVariable().ReplaceAllString(text, "$${$1}")
	case inArgs: // a shell may be meant
		return text
	case d == gemini:
		return bareVariable().ReplaceAllString(text, "$${$1}")
	}
	return onlyVariable().ReplaceAllString(text, "$1$${$2}")
}
