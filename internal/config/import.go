package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// UserConfigs returns the other clients' configs that this user has.
func UserConfigs() []string {
	app, _ := os.UserConfigDir()
	return existing(map[string][]string{
		home(): {
			".claude.json", ".cursor/mcp.json", ".codeium/windsurf/mcp_config.json", ".cline/data/settings/cline_mcp_settings.json",
			".gemini/settings.json", ".codex/config.toml",
		},
		configHome() + "/": {"zed/settings.json", "opencode/opencode.json", "opencode/opencode.jsonc"},
		app: {
			"Claude/claude_desktop_config.json", "Code/User/mcp.json",
			"Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
		},
	})
}

// ProjectConfigs returns the other clients' configs in dir.
func ProjectConfigs(dir string) []string {
	own := UserConfigs()
	return slices.DeleteFunc(existing(map[string][]string{dir: {
		".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json", ".zed/settings.json", "opencode.json", "opencode.jsonc", ".codex/config.toml",
	}}), func(path string) bool { return slices.Contains(own, path) })
}

func existing(places map[string][]string) (paths []string) {
	for dir, names := range places {
		for _, name := range names {
			if path := filepath.Join(dir, name); exists(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

// A Candidate is a server that an import found.
type Candidate struct {
	Entry
	From string
	// Skip says why it is not taken, or is empty.
	Skip string
}

// Plan says what importing files into target would do. Nothing there is replaced.
// It returns what it could read, with the faults of the rest.
func Plan(target string, files []string) ([]Candidate, error) {
	taken := make(map[string][]byte)
	present, err := entriesOf(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errEmpty) {
		return nil, err
	}
	for _, entry := range present {
		taken[entry.Name] = rawjson.Marshal(entry)
	}
	var plan []Candidate
	var faults []error
	global := UserConfigs()
	for _, path := range files {
		entries, err := entriesOf(path)
		faults = append(faults, err)
		for _, entry := range entries {
			if !slices.Contains(global, path) && baseOf(path) != baseOf(target) {
				entry.anchor(baseOf(path))
			}
			c, text := Candidate{Entry: entry, From: path}, rawjson.Marshal(entry)
			switch other, clash := taken[entry.Name]; {
			case entry.Name == gate.Reserved:
				c.Skip = "the name is reserved; add it under another"
			case entry.Command == "" && entry.URL == "":
				c.Skip = "it has no command or URL"
			case clash && bytes.Equal(other, text):
				c.Skip = "it is there already"
			case clash:
				c.Skip = "another server has that name"
			default:
				taken[entry.Name] = text
			}
			plan = append(plan, c)
		}
	}
	return plan, errors.Join(faults...)
}

func entriesOf(path string) ([]Entry, error) {
	file, err := Read(path)
	if err != nil {
		return nil, err
	}
	return file.Entries()
}

// anchor makes an entry mean the same in another folder's config.
func (e *Entry) anchor(base string) {
	e.eachText(func(text *string, _ bool) {
		*text = strings.NewReplacer("${workspaceFolder}", base, "${workspaceFolderBasename}", filepath.Base(base)).Replace(*text)
		for _, opening := range []string{"${file:./", "${file:../"} {
			*text = strings.ReplaceAll(*text, opening, "${file:"+base+"/"+opening[len("${file:"):])
		}
	})
	x := expansion{base: base, home: home()}
	if e.Cwd == "" && e.Command != "" && x.relative(*e) {
		e.Cwd = base
	}
	for _, path := range []*string{&e.Cwd, &e.EnvFile} {
		if *path != "" && !strings.HasPrefix(*path, "$") {
			*path = x.path(*path)
		}
	}
}
