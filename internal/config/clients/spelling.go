package clients

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A dialect is how a client writes an entry, and which variables it gives a server.
type dialect struct {
	// reference respells ${NAME}, as a template of [regexp.Regexp.Expand], where the pattern before follows it.
	reference, before string
	// unknown is a sign of a reference that the client does not expand.
	unknown string
	// inherits is true if a server gets the client's whole environment.
	inherits bool
}

const (
	codex    = "codex"
	gemini   = "gemini"
	opencode = "opencode"
)

var dialects = map[string]dialect{
	"claude":         {inherits: true},
	"claude-desktop": {unknown: "${"},
	codex:            {unknown: "${"},
	"cursor":         {reference: "$${env:$1}", unknown: ":-", inherits: true},
	gemini:           {reference: "$$$1", before: "$", unknown: ":-"},
	opencode:         {reference: "{env:$1}", unknown: "${", inherits: true},
	"vscode":         {reference: "$${env:$1}", unknown: ":-", inherits: true},
}

// Names returns the clients that can be connected.
func Names() []string { return slices.Sorted(maps.Keys(dialects)) }

// serverKeys say what a server is and how it is reached. An entry's other keys are the client's own business.
var serverKeys = strings.Fields(`command args env environment env_vars envFile cwd url httpUrl serverUrl oauth
	headers http_headers env_http_headers bearer_token bearer_token_env_var headersHelper http_headers_helper`)

// spell returns the server keys of an entry as the client writes them.
// It is not exact if the entry has a reference that the client would not expand.
func spell(client string, written config.Entry, like json.RawMessage) (entry rawjson.Object, exact bool) {
	var e config.Entry
	exact = rawjson.Unmarshal(rawjson.Marshal(serverOf(written)), &e) == nil // a copy
	var passed []string
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		if client == codex && slices.Contains([]string{"${" + name + "}", "${" + name + ":-}"}, e.Env[name]) {
			passed = append(passed, name)
			delete(e.Env, name)
		}
	}
	d := dialects[client]
	exact = exact && (e.Cwd == "" || !strings.HasPrefix(client, "claude")) // neither has that key
	e.EachText(func(text *string, _ int) {
		*text = regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)(?::-)?\}`+d.before).ReplaceAllString(*text, cmp.Or(d.reference, "$0"))
		exact = exact && (d.unknown == "" || !strings.Contains(*text, d.unknown))
	})

	entry = rawjson.Parse(rawjson.Marshal(e))
	rename := func(ours, theirs string) {
		if value := entry.Take(ours); value != nil {
			entry.Set(theirs, value)
		}
	}
	switch {
	case client == codex:
		rename("headers", "http_headers")
		if passed != nil {
			entry.Set("env_vars", rawjson.Marshal(passed))
		}
	case client == opencode && e.Command != "":
		entry.Take("args")
		entry.Set("command", rawjson.Marshal(append([]string{e.Command}, e.Args...)))
		rename("env", "environment")
	case rawjson.Get(like, "httpUrl") != nil:
		rename("url", "httpUrl")
	}
	return entry, exact
}

// serverOf returns the part of an entry that every client has keys for.
func serverOf(e config.Entry) config.Entry {
	return config.Entry{Command: e.Command, Args: e.Args, Env: e.Env, Cwd: e.Cwd, URL: e.URL, Headers: e.Headers}
}

// withType makes an entry's "type", if it has one, fit its command or URL.
func withType(client string, entry json.RawMessage) json.RawMessage {
	local, remote := "stdio", "http"
	if client == opencode {
		local, remote = "local", "remote"
	}
	switch kind := rawjson.Text(entry, "type"); {
	case kind != "" && rawjson.Get(entry, "command") != nil:
		return rawjson.With(entry, "type", rawjson.String(local))
	case kind == local, kind == "" && client == "claude" && rawjson.Get(entry, "url") != nil:
		return rawjson.With(entry, "type", rawjson.String(remote))
	}
	return entry
}

// merge makes in onto the changes that turned base into edited, key by key.
func merge(base, edited, onto json.RawMessage) json.RawMessage {
	if rawjson.Equal(base, edited) || base == nil && edited == nil {
		return onto
	}
	isTable := func(value json.RawMessage) bool { return value == nil || rawjson.Kind(value) == '{' }
	if !isTable(base) || !isTable(edited) || !isTable(onto) {
		return edited
	}
	merged := rawjson.Parse(onto)
	for _, m := range slices.Concat(rawjson.Parse(edited), rawjson.Parse(base)) {
		if value := merge(rawjson.Get(base, m.Key), rawjson.Get(edited, m.Key), rawjson.Get(onto, m.Key)); value != nil {
			merged.Set(m.Key, value)
		} else {
			merged.Take(m.Key)
		}
	}
	if len(merged) == 0 && edited == nil {
		return nil
	}
	return merged.JSON()
}
