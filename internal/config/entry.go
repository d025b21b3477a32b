package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// An Entry is a server in mcpbridge's own dialect, with variables unexpanded.
type Entry struct {
	Name string `json:"-"`

	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	EnvFile string            `json:"envFile,omitzero"`
	Cwd     string            `json:"cwd,omitzero"`

	URL     string            `json:"url,omitzero"`
	Type    string            `json:"type,omitzero"` // "sse", or "" to find out
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   oauth.Settings    `json:"oauth,omitzero"`

	Timeout      Duration `json:"timeout,omitzero"`
	MaxTimeout   Duration `json:"maxTimeout,omitzero"`
	StartTimeout Duration `json:"startTimeout,omitzero"`

	ReadOnly     []string `json:"readOnly,omitempty"`
	IncludeTools []string `json:"includeTools,omitzero"`
	ExcludeTools []string `json:"excludeTools,omitempty"`
	Parallel     bool     `json:"parallel,omitzero"`
	Disabled     bool     `json:"disabled,omitzero"`
}

// Entries returns the file's servers, translated from its dialect.
func (f *File) Entries() ([]Entry, error) {
	dialect := f.dialect()
	var entries []Entry
	for _, found := range f.entries {
		if slices.Equal(found.table, []string{"context_servers"}) && !startable(found.Value) {
			continue // a Zed extension
		}
		entry, err := readEntry(found.Value, dialect)
		if err != nil {
			return nil, f.fault(fmt.Errorf("server %q: %w", found.Key, err))
		}
		entry.Name = found.Key
		f.restrict(&entry, dialect)
		entry.eachText(func(text *string, inArgs bool) { *text = f.ownSyntax(*text, dialect, inArgs) })
		entries = append(entries, entry)
	}
	return entries, nil
}

// restrict applies the restrictions that stand outside the entries.
func (f *File) restrict(e *Entry, dialect dialect) {
	options := f.top.Get("mcp")
	if allowed := rawjson.Get(options, "allowed"); rawjson.Kind(allowed) == '[' && !slices.Contains(rawjson.Texts(allowed), e.Name) ||
		slices.Contains(rawjson.Texts(rawjson.Get(options, "excluded")), e.Name) {
		e.Disabled = true
	}
	if dialect != opencode {
		return
	}
	for _, m := range append(rawjson.Parse(f.top.Get("tools")), rawjson.Parse(f.top.Get("permission"))...) {
		if rawjson.Kind(m.Value) != 'f' && rawjson.Text(m.Value) != "deny" {
			continue
		}
		if glob, ours := strings.CutPrefix(m.Key, e.Name+"_"); ours {
			e.ExcludeTools = append(e.ExcludeTools, glob)
		} else if all, _ := path.Match(m.Key, e.Name+"_"); all {
			e.ExcludeTools = append(e.ExcludeTools, "*")
		}
	}
}

// clone returns a copy whose texts can be changed.
func (e Entry) clone() Entry {
	e.Args = slices.Clone(e.Args)
	e.Env = maps.Clone(e.Env)
	e.Headers = maps.Clone(e.Headers)
	return e
}

// eachText visits the strings in which variables are expanded.
func (e *Entry) eachText(visit func(text *string, inArgs bool)) {
	for _, text := range []*string{&e.Command, &e.EnvFile, &e.Cwd, &e.URL, &e.OAuth.ClientID, &e.OAuth.ClientSecret, &e.OAuth.ClientMetadataURL} {
		visit(text, false)
	}
	for i := range e.Args {
		visit(&e.Args[i], true)
	}
	for _, table := range []map[string]string{e.Env, e.Headers} {
		for key, text := range table {
			visit(&text, false)
			table[key] = text
		}
	}
}

// An entryReader takes values out of an entry and remembers the first fault.
type entryReader struct {
	rawjson.Object
	err error
}

func readEntry(value json.RawMessage, dialect dialect) (Entry, error) {
	if rawjson.Kind(value) != '{' {
		return Entry{}, errors.New(`it must be an object with a "command" or a "url"`)
	}
	r := &entryReader{Object: rawjson.Parse(value)}
	r.err = checkSpelling(r.Object,
		strings.Fields("command args env envFile cwd url headers oauth timeout maxTimeout startTimeout readOnly includeTools excludeTools disabledTools parallel disabled enabled"),
		strings.Fields("auth dev disabled_tools env_vars"))
	r.err = cmp.Or(r.err, checkPlace(r.Object, "permissions", "allow", "ask", "deny"))
	switch command := r.Get("command"); rawjson.Kind(command) {
	case '{': // older Zed
		r.Object = append(rawjson.Object{{Key: "command", Value: rawjson.Get(command, "path")}}, append(rawjson.Parse(command), r.Object...)...)
	case '[': // opencode
		if words := append(rawjson.List(command), rawjson.List(r.Get("args"))...); len(words) > 0 {
			r.Set("command", words[0])
			r.Set("args", rawjson.Array(words[1:]...))
		}
	}
	e := Entry{
		Command: r.text("command"), Args: r.list("args"), Env: r.table("env", "environment"), EnvFile: r.text("envFile"), Cwd: r.text("cwd"),
		URL: strings.TrimSpace(cmp.Or(r.text("httpUrl"), r.text("serverUrl"), r.text("url"))), Headers: r.table("headers", "http_headers"),
		Timeout:      cmp.Or(r.duration("timeout", dialect.timeoutUnit()), r.duration("tool_timeout_sec", time.Second)),
		MaxTimeout:   r.duration("maxTimeout", 0),
		StartTimeout: cmp.Or(r.duration("startTimeout", 0), r.duration("startup_timeout_sec", time.Second), r.duration("startup_timeout_ms", time.Millisecond)),
		IncludeTools: r.list("includeTools", "enabled_tools"), ExcludeTools: r.list("excludeTools", "disabledTools", "disabled_tools"),
		Parallel: r.flag("parallel", false), Disabled: r.flag("disabled", false) || !r.flag("enabled", true),
	}
	if kind := rawjson.Kind(r.Get("readOnly")); kind == 't' {
		e.ReadOnly = []string{"*"}
	} else if kind != 'f' {
		e.ReadOnly = r.list("readOnly")
	}
	if r.Text("type") == "sse" {
		e.Type = "sse"
	}
	r.readCodexVariables(&e)
	if settings := rawjson.Parse(r.Get("oauth")); settings != nil {
		if scope := settings.Text("scope"); scope != "" {
			settings.Set("scopes", rawjson.Marshal(strings.Fields(scope)))
		}
		if err := rawjson.Unmarshal(settings.JSON(), &e.OAuth); err != nil {
			r.err = cmp.Or(r.err, fmt.Errorf("oauth: %w", err))
		}
	}
	if (e.Command == "") == (e.URL == "") && !e.Disabled {
		r.err = cmp.Or(r.err, errors.New(`it needs either a "command" or a "url"`))
	}
	return e, r.err
}

func (r *entryReader) readCodexVariables(e *Entry) {
	for _, name := range r.list("env_vars") {
		e.Env[name] = "${" + name + ":-}"
	}
	for header, name := range r.table("env_http_headers") {
		e.Headers[header] = "${" + name + "}"
	}
	if name := r.text("bearer_token_env_var"); name != "" {
		e.Headers["Authorization"] = "Bearer ${" + name + "}"
	}
}

func (r *entryReader) want(key, what string) {
	r.err = cmp.Or(r.err, fmt.Errorf("%q must be %s", key, what))
}

// scalar also takes a number or a boolean where text belongs, as people write ports and flags.
func (r *entryReader) scalar(key string, value json.RawMessage) string {
	switch rawjson.Kind(value) {
	case '{', '[':
		r.want(key, "text")
	case '0', 't', 'f':
		return string(value)
	}
	return rawjson.Text(value)
}

func (r *entryReader) text(key string) string { return r.scalar(key, r.Get(key)) }

// list is nil only if none of the keys is there.
func (r *entryReader) list(keys ...string) (texts []string) {
	for _, key := range keys {
		if value := r.Get(key); rawjson.Kind(value) == '[' {
			texts = append([]string{}, texts...)
			for item := range rawjson.Items(value) {
				texts = append(texts, r.scalar(key, item))
			}
		} else if !rawjson.Absent(value) {
			r.want(key, `a list, such as ["one", "two"]`)
		}
	}
	return texts
}

func (r *entryReader) table(keys ...string) map[string]string {
	table := make(map[string]string)
	for _, key := range keys {
		if value := r.Get(key); rawjson.Kind(value) != '{' && !rawjson.Absent(value) {
			r.want(key, `an object, such as {"NAME": "value"}`)
		}
		for name, value := range rawjson.Members(r.Get(key)) {
			if !rawjson.Absent(value) {
				table[strings.Clone(name)] = r.scalar(key+"."+name, value)
			}
		}
	}
	return table
}

func (r *entryReader) flag(key string, otherwise bool) bool {
	if rawjson.Absent(r.Get(key)) {
		return otherwise
	}
	on, err := strconv.ParseBool(r.text(key))
	if err != nil {
		r.want(key, "true or false")
	}
	return on
}

// duration reads a bare number in unit, or refuses it if unit is 0.
func (r *entryReader) duration(key string, unit time.Duration) (d Duration) {
	value := r.Get(key)
	if n, err := strconv.ParseFloat(r.text(key), 64); err == nil && unit > 0 && n >= 0 {
		return Duration(min(n*float64(unit), float64(1000*time.Hour)))
	}
	if !rawjson.Absent(value) {
		if err := d.UnmarshalJSON(value); err != nil {
			r.err = cmp.Or(r.err, fmt.Errorf("%q: %w", key, err))
		}
	}
	return d
}
