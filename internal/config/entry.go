package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// ClientVariable tells `mcp SERVER` whose own connection it is, as [Entry.EnforcedBy] names that client.
const ClientVariable = "MCPBRIDGE_CLIENT"

// ProjectVariable tells `mcp SERVER` under which of the "projects" its client's entry is.
const ProjectVariable = "MCPBRIDGE_PROJECT"

// An Entry is a server in mcpbridge's own dialect, with variables unexpanded.
type Entry struct {
	Name string `json:"-"`

	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	EnvFile string            `json:"envFile,omitzero"`
	Cwd     string            `json:"cwd,omitzero"`
	Sandbox *Sandbox          `json:"sandbox,omitzero"`
	// Roots has the server told its caller's folders, so it follows the directory.
	Roots bool `json:"roots,omitzero"`

	URL           string            `json:"url,omitzero"`
	Type          string            `json:"type,omitzero"` // "sse", or "" to find out
	Headers       map[string]string `json:"headers,omitempty"`
	HeadersHelper string            `json:"headersHelper,omitzero"`
	OAuth         oauth.Settings    `json:"oauth,omitzero"`
	TLS           mcpclient.TLS     `json:"tls,omitzero"`

	// Descriptions replace those of the server's tools, by their own names.
	Descriptions map[string]string `json:"descriptions,omitempty"`

	Timeout      Duration `json:"timeout,omitzero"`
	MaxTimeout   Duration `json:"maxTimeout,omitzero"`
	StartTimeout Duration `json:"startTimeout,omitzero"`

	ReadOnly     []string `json:"readOnly,omitempty"`
	IncludeTools []string `json:"includeTools,omitzero"`
	ExcludeTools []string `json:"excludeTools,omitempty"`
	AskTools     []string `json:"askTools,omitempty"`
	Parallel     bool     `json:"parallel,omitzero"`
	PerClient    *bool    `json:"perClient,omitzero"`
	Disabled     bool     `json:"disabled,omitzero"`
	// Connected is true if a client's entry asks for it by name, so no project's file replaces or hides it.
	Connected bool `json:"connected,omitzero"`
	// EnforcedBy names a client that applies the three lists of tools itself, so they do not bind its own connection.
	EnforcedBy string `json:"enforcedBy,omitzero"`

	// Trigger is set for a hook in Claude Code's format. Its shell code is in HeadersHelper, and is resolved as that is.
	Trigger *hooks.Trigger `json:"-"`

	// Fault says why the server may be neither started nor imported, and what to do.
	Fault error `json:"-"`
	// Unknown has the entry's keys that no known client writes.
	Unknown []string `json:"-"`
	// Unused has its keys that mean something to another client, and nothing here.
	Unused []string `json:"-"`
	// DisabledBy names the setting outside the entry that disabled it, if one did.
	DisabledBy string `json:"-"`
}

// Entries returns the file's servers, translated from its dialect. One that is
// wrong is returned too, with its Fault, so that its name stays taken.
func (f *File) Entries() []Entry {
	strayKey := f.straySandboxKey()
	var entries []Entry
	for _, found := range f.entries {
		if slices.Equal(found.Table, []string{"context_servers"}) && !startable(found.Value) {
			continue // a Zed extension
		}
		entry := f.entry(found, strayKey)
		if at := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == found.Key }); at >= 0 {
			entries[at].mergeRepeat(entry)
			continue
		}
		entries = append(entries, entry)
	}
	return entries
}

func (f *File) entry(found Located, strayKey string) Entry {
	theirs := f.Foreign()
	dialect := theirs.DialectOf(found.Value)
	entry := readEntry(found.Value, dialect, func(number float64) time.Duration {
		return theirs.TimeoutUnit(dialect, number)
	})
	entry.Name = found.Key
	entry.fail(checkName(entry.Name))
	entry.Restrict(theirs.Restrict)
	f.applySandbox(&entry, strayKey)
	entry.EachText(func(text *string, arg int) { *text = theirs.OwnSyntax(*text, dialect, arg >= 0) })
	f.nameClaudeFolders(&entry)
	entry.fail(checkWrittenURL(entry.URL))
	entry.fail(checkNotBridge(entry.Command, entry.Args, BaseOf(f.Path)))
	return entry
}

// mergeRepeat takes a second entry of the same name, as a file that serves two clients has.
func (e *Entry) mergeRepeat(repeat Entry) {
	e.fail(repeat.Fault)
	if !e.Same(repeat) {
		e.Disabled = e.Disabled && repeat.Disabled
		e.Sandbox = cmp.Or(e.Sandbox, repeat.Sandbox)
		e.fail(errors.New("it is defined twice, in different ways; keep one"))
	}
}

func checkName(name string) error {
	switch name {
	case "":
		return errors.New("it has no name; give it one")
	case gate.Reserved:
		return fmt.Errorf("the name %q is reserved for the bridge's own tools; choose another", name)
	}
	return nil
}

// fail keeps the first fault. A nil err changes nothing.
func (e *Entry) fail(err error) {
	if e.Fault == nil {
		e.Fault = err
	}
}

// Restrict takes on what another client's restrictions make of the entry.
func (e *Entry) Restrict(restrict func(*foreign.Server)) {
	server := foreign.Server{Name: e.Name, Command: e.Command, Args: e.Args, URL: e.URL}
	restrict(&server)
	e.ExcludeTools = append(e.ExcludeTools, server.ExcludeTools...)
	e.AskTools = append(e.AskTools, server.AskTools...)
	e.fail(server.Fault)
	if server.DisabledBy != "" {
		e.Disabled = true
		e.DisabledBy = server.DisabledBy
	}
}

// Same reports whether the two would be written alike.
func (e Entry) Same(other Entry) bool { return bytes.Equal(rawjson.Marshal(e), rawjson.Marshal(other)) }

// clone returns a copy whose texts can be changed.
func (e Entry) clone() Entry {
	e.Args = slices.Clone(e.Args)
	e.OAuth.Scopes = slices.Clone(e.OAuth.Scopes)
	e.Env = maps.Clone(e.Env)
	e.Headers = maps.Clone(e.Headers)
	if e.Sandbox != nil {
		e.Sandbox = &Sandbox{*e.Sandbox.Clone()}
	}
	return e
}

// EachText visits the strings in which variables are expanded, with the index in Args or else -1.
// The headers helper is not one: it is shell code.
func (e *Entry) EachText(visit func(text *string, arg int)) {
	for _, text := range []*string{
		&e.Command, &e.EnvFile, &e.Cwd, &e.URL,
		&e.OAuth.ClientID, &e.OAuth.ClientSecret, &e.OAuth.ClientMetadataURL, &e.OAuth.RedirectURI,
		&e.TLS.CA, &e.TLS.Cert, &e.TLS.Key,
	} {
		visit(text, -1)
	}
	for i := range e.Args {
		visit(&e.Args[i], i)
	}
	for i := range e.OAuth.Scopes {
		visit(&e.OAuth.Scopes[i], -1)
	}
	if e.Sandbox != nil {
		for _, list := range e.Sandbox.Lists() {
			for i := range *list.Items {
				visit(&(*list.Items)[i], -1)
			}
		}
	}
	for _, table := range []map[string]string{e.Env, e.Headers} {
		for key, text := range table {
			visit(&text, -1)
			table[key] = text
		}
	}
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `(`, `\(`, `)`, `\)`, ` `, `[ ]`)

// askRules returns the entry's AskTools as permissions.
func (e Entry) askRules() (globs []string) {
	server := globEscaper.Replace(e.Name) + "__"
	for _, glob := range e.AskTools {
		globs = append(globs, server+glob)
		// Such a glob may spell part of the server's name too, as "*_delete" does.
		if tool, spansName := strings.CutPrefix(glob, "*_"); spansName {
			globs = append(globs, server+strings.TrimPrefix(tool, "_"))
		}
	}
	return globs
}
