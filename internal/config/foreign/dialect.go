// Package foreign knows what other MCP clients' files mean beyond their key names:
// how they write variables and timeouts, and what restricts a server from outside its entry.
//
// Start with [File]. The package reads no file itself.
package foreign

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A File is a config of any client's, parsed as far as its entries.
type File struct {
	Path string
	Top  rawjson.Object
	// Words are those of its entries.
	Words Words
	// Ours is set for the user's own config. What one entry holds says nothing of the others there.
	Ours bool
	// OurRules is true if the conditions in its permissions are the bridge's.
	OurRules bool
}

// A Dialect is a client whose files need more than other key names.
type Dialect int

// The dialects.
const (
	Plain Dialect = iota
	Cline
	Gemini
	Opencode
	Mcporter
)

// ProjectFile is the name of a project's config, which Claude Code reads too.
const ProjectFile = ".mcp.json"

// Dialect goes by the keys that only one client writes, and by where the file is.
func (f File) Dialect() Dialect {
	name := strings.ToLower(filepath.Base(f.Path))
	folder := strings.ToLower(filepath.Base(filepath.Dir(f.Path)))
	switch {
	case f.Top.Get("mcp") != nil && f.AnEntryHas("local", "remote"), strings.HasPrefix(name, "opencode.json"):
		return Opencode
	case folder == ".gemini":
		return Gemini
	case strings.HasPrefix(name, "mcporter."):
		return Mcporter
	case f.AnEntryHas("autoApprove", "alwaysAllow", "streamableHttp", "transportType"),
		name == "cline_mcp_settings.json", folder == ".roo":
		return Cline
	case f.AnEntryHas("httpUrl", "trust"), f.Setting("mcp.allowed") != nil:
		return Gemini
	}
	return Plain
}

// DialectOf returns the dialect of one entry. Entries are pasted into our own files from anywhere,
// so there each speaks for itself.
func (f File) DialectOf(entry json.RawMessage) Dialect {
	if !f.Ours && filepath.Base(f.Path) != ProjectFile {
		return f.Dialect()
	}
	alone := File{Words: Words(nil).With(entry)}
	if f.Top.Get("mcp") != nil && alone.AnEntryHas("local", "remote") {
		return Opencode
	}
	return alone.Dialect()
}

// AnEntryHas reports whether one of the words is a key or the type of some entry.
func (f File) AnEntryHas(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return f.Words[word] })
}

// Words are the keys and the types that some entries have.
type Words map[string]bool

// With adds those of one more entry.
func (w Words) With(entry json.RawMessage) Words {
	if w == nil {
		w = make(Words)
	}
	for key := range rawjson.Members(entry) {
		w[key] = true
	}
	w[rawjson.Text(entry, "type")] = true
	return w
}

// Setting returns the value at a path such as "mcp.allowed".
func (f File) Setting(dotted string) []byte {
	keys := strings.Split(dotted, ".")
	return rawjson.Get(f.Top.Get(keys[0]), keys[1:]...)
}

// IsOff reports whether a value is false, null or empty.
func IsOff(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", "false", `""`, "[]", "{}"}, string(rawjson.Clean(value)))
}

// IsClientSettings reports whether the file is where a client keeps all its settings, of which servers are a small part.
func (f File) IsClientSettings() bool {
	names := []string{ClaudeUserFile, "settings.json", "claude_desktop_config.json", "opencode.json", "opencode.jsonc"}
	guessed := f.Dialect() == Gemini && filepath.Base(f.Path) != ProjectFile
	return !f.Ours && (guessed || slices.Contains(names, filepath.Base(f.Path)))
}

// TimeoutUnit returns the unit of a bare number under "timeout", or 0 if that cannot be told.
func (f File) TimeoutUnit(d Dialect, number float64) time.Duration {
	const (
		leastInClaudeCode = 1000 // milliseconds
		mostInCline       = 3600 // seconds
	)
	switch {
	case d == Gemini, d == Opencode, f.IsClaudeCode() && number >= leastInClaudeCode:
		return time.Millisecond
	case d == Cline:
		return time.Second
	case number > mostInCline:
		return time.Millisecond
	}
	return 0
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

// OwnSyntax rewrites a dialect's variables as ${…}.
func (f File) OwnSyntax(text string, d Dialect, inArgs bool) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	for input := range rawjson.Items(f.Top.Get("inputs")) {
		opening := "${input:" + rawjson.Text(input, "id")
		if fallback := rawjson.Text(input, "default"); fallback != "" {
			text = strings.ReplaceAll(text, opening+"}", opening+":-"+fallback+"}")
		}
	}
	if d == Mcporter || !inArgs {
		text = mcporterVariable().ReplaceAllString(text, "$1$${$2}")
	}
	switch {
	case d == Opencode:
		return opencodeVariable().ReplaceAllString(text, "$${$1}")
	case inArgs && d == Gemini && !f.Ours: // which leaves it as it is if it is not set
		return bareVariable().ReplaceAllString(text, "$${$1:-$0}")
	case inArgs: // a shell may be meant
		return text
	case strings.HasPrefix(text, "$HOME/") && d != Gemini:
		return "${userHome}" + strings.TrimPrefix(text, "$HOME")
	case d == Gemini:
		return bareVariable().ReplaceAllString(text, "$${$1}")
	}
	return onlyVariable().ReplaceAllString(text, "$1$${$2}")
}
