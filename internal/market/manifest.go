package market

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A manifest is a bundle's manifest.json.
type manifest struct {
	Name   string `json:"name"`
	Server struct {
		Type       string          `json:"type"`
		EntryPoint string          `json:"entry_point"`
		Config     json.RawMessage `json:"mcp_config"`
	} `json:"server"`
	Options map[string]struct {
		Type        string          `json:"type"`
		Description string          `json:"description"`
		Required    bool            `json:"required"`
		Sensitive   bool            `json:"sensitive"`
		Multiple    bool            `json:"multiple"`
		Default     json.RawMessage `json:"default"`
	} `json:"user_config"`
	Compatibility struct {
		Platforms []string `json:"platforms"`
	} `json:"compatibility"`
}

// A launch is a manifest's mcp_config.
type launch struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

const placeholder = `\$\{([^{}]+)\}`

func (b *Bundle) manifest() (m manifest, run launch, err error) {
	data, err := fs.ReadFile(b.archive, "manifest.json")
	if err == nil {
		err = rawjson.Unmarshal(data, &m)
	}
	if m.Server.Type == "uv" {
		run = launch{Command: "uv", Args: []string{"run", "--directory", "${__dirname}", m.Server.EntryPoint}}
	}
	for _, layer := range [][]byte{m.Server.Config, rawjson.Get(m.Server.Config, "platform_overrides", runtime.GOOS)} {
		if err == nil && !rawjson.Absent(layer) {
			err = rawjson.Unmarshal(layer, &run)
		}
	}
	switch platforms := m.Compatibility.Platforms; {
	case err != nil:
		err = fmt.Errorf("cannot read the bundle's manifest.json: %w; tell its publisher", err)
	case run.Command == "":
		err = errors.New("the bundle's manifest.json names no command; tell its publisher")
	case len(platforms) > 0 && !slices.Contains(platforms, runtime.GOOS):
		err = fmt.Errorf("the bundle is only for %q; get one for %s", platforms, runtime.GOOS)
	}
	return m, run, err
}

func (f *Form) fromManifest(m manifest, run launch) error {
	known := map[string][]string{
		"__dirname": {literal(f.Bundle.Dir)}, "/": {"/"}, "pathSeparator": {"/"}, "HOME": {"${userHome}"},
		"DESKTOP": {"${userHome}/Desktop"}, "DOCUMENTS": {"${userHome}/Documents"}, "DOWNLOADS": {"${userHome}/Downloads"},
	}
	lookup := func(name string) ([]string, bool) {
		values, found := known[name]
		return values, found
	}
	expand := func(template string) string {
		text, _ := f.fill(template, placeholder, lookup)
		return text
	}
	for _, name := range slices.Sorted(maps.Keys(m.Options)) {
		o := m.Options[name]
		in := Input{Name: name, Description: o.Description, Format: o.Type}
		in.Required, in.Secret, in.Repeated = o.Required, o.Sensitive, o.Multiple
		if o.Type == "directory" || o.Type == "file" {
			in.Format = "filepath"
		}
		known["user_config."+name] = f.values(in, defaultsOf(o.Default, expand)...)
	}

	f.Entry.Command, f.Entry.Cwd = expand(run.Command), literal(f.Bundle.Dir)
	for _, arg := range run.Args {
		name, isOption := strings.CutPrefix(strings.TrimSuffix(arg, "}"), "${user_config.")
		if isOption && m.Options[name].Multiple {
			f.Entry.Args = append(f.Entry.Args, known["user_config."+name]...)
		} else {
			f.Entry.Args = append(f.Entry.Args, expand(arg))
		}
	}
	for name, template := range run.Env {
		if text, whole := f.fill(template, placeholder, lookup); whole || text != "" {
			f.Entry.Env[name] = text
		}
	}
	f.addOwnVariables()
	return f.fault()
}

// defaultsOf reads a string, a number, a boolean or a list of strings.
func defaultsOf(value json.RawMessage, expand func(string) string) (texts []string) {
	switch {
	case rawjson.Absent(value):
	case rawjson.Kind(value) == '[':
		for _, text := range rawjson.Texts(value) {
			texts = append(texts, expand(text))
		}
	case rawjson.Kind(value) == '"':
		texts = []string{expand(rawjson.Text(value))}
	default:
		texts = []string{literal(string(value))}
	}
	return texts
}
