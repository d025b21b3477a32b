package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Describe says on one line what an entry runs or reaches, for a person to
// judge. A value under a secret-sounding name is hidden, unless it names a
// variable, which is what that person must see.
func (e Entry) Describe() string {
	if e.Trigger != nil {
		return fmt.Sprintf("%s (on %s)", e.HeadersHelper, e.Trigger.Event)
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		words = append(words, name+"="+shown(name, e.Env[name]))
	}
	for _, word := range append([]string{e.Command + e.URL}, e.Args...) {
		words = append(words, shown("", word))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		words = append(words, "("+name+": "+shown(name, e.Headers[name])+")")
	}
	return strings.Join(append(words, e.details()...), " ")
}

func (e Entry) details() (details []string) {
	add := func(label string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			details = append(details, "("+label+" "+value+")")
		}
	}
	add("runs for its headers:", e.HeadersHelper)
	add("in", e.Cwd)
	if e.Roots {
		details = append(details, "(with roots)")
	}
	if e.Sandbox != nil {
		add("sandbox:", e.Sandbox.describe())
	}
	add("variables from", e.EnvFile)
	add("read-only:", e.ReadOnly...)
	add("only:", e.IncludeTools...)
	add("without:", e.ExcludeTools...)
	add("asks before:", e.AskTools...)
	for _, name := range slices.Sorted(maps.Keys(e.Descriptions)) {
		add("describes "+name+" as", strconv.Quote(e.Descriptions[name]))
	}
	add("which does not bind", e.EnforcedBy)
	add("trusts the authorities in", e.TLS.CA)
	add("client certificate", e.TLS.Cert)
	add("client key", e.TLS.Key)
	add("OAuth client", e.OAuth.ClientID+e.OAuth.ClientMetadataURL)
	add("OAuth redirect", e.OAuth.RedirectURI)
	if e.OAuth.ClientSecret != "" {
		add("OAuth secret", shown("secret", e.OAuth.ClientSecret))
	}
	add("disabled by", e.DisabledBy)
	if e.Disabled && e.DisabledBy == "" {
		details = append(details, "(disabled)")
	}
	return details
}

func shown(name, value string) string {
	token := strings.TrimPrefix(strings.TrimPrefix(value, "Bearer "), "Basic ")
	// A path or a command is shown whatever its name, as in GIT_ASKPASS.
	mayRun := strings.ContainsAny(token, "$ ") || strings.HasPrefix(token, ".") || strings.HasPrefix(token, "~/")
	if safetext.SecretName(name) && !mayRun && !exists(token) {
		return "[hidden]"
	}
	value = withoutURLSecrets(value)
	if value == "" || strings.ContainsAny(value, " \t\"'") {
		return strconv.Quote(value)
	}
	return value
}

func withoutURLSecrets(value string) string {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" || strings.Contains(value, "${") {
		return value
	}
	for key, values := range u.Query() {
		if safetext.SecretName(key) && values[0] != "" {
			u.RawQuery = strings.ReplaceAll(u.RawQuery, url.QueryEscape(values[0]), "xxxxx")
		}
	}
	return u.Redacted()
}

// Review returns a line for each thing that trusting the file would put in force.
func (f *File) Review() ([]string, error) {
	hooks, err := f.Hooks()
	if err != nil {
		return nil, err
	}
	if _, err := f.Permissions(); err != nil {
		return nil, err
	}
	if err := f.readSettings(new(Settings)); err != nil {
		return nil, err
	}
	if _, err := f.profiles(); err != nil {
		return nil, err
	}
	var lines []string
	for _, server := range f.Entries() {
		line := "server " + server.Name + ": " + server.Describe()
		if server.Fault != nil {
			line += fmt.Sprintf(" (will not start: %v)", server.Fault)
		}
		lines = append(lines, line)
	}
	for _, hook := range hooks {
		lines = append(lines, "hook: "+hook.Describe())
	}
	for _, m := range f.top {
		if m.Key == "permissions" || slices.Contains(settingKeys, m.Key) {
			lines = append(lines, m.Key+": "+string(rawjson.Clean(m.Value)))
		}
	}
	return append(lines, f.describeProfiles()...), nil
}

// Named returns the variables that the file's servers, hooks and tokens name.
func (f *File) Named() []string {
	entries, _ := f.Hooks() // Review reports a fault
	profiles, _ := f.profiles()
	for _, profile := range profiles {
		if token := placeProfile(profile, f, place{}).WrittenToken; token != nil {
			entries = append(entries, Entry{URL: *token})
		}
	}
	var named []string
	for _, entry := range append(entries, f.Entries()...) {
		named = append(named, entry.Named()...)
	}
	slices.Sort(named)
	return slices.Compact(named)
}

// Reviewed returns what trust is given to: the file's content, marked if it has a headers helper,
// request fields, profiles, a sandbox, descriptions or a hook in Claude Code's format.
// Trust from a version that did not show those thus puts none in force.
func (f *File) Reviewed() []byte {
	reviewed := f.Content
	entries := f.Entries()
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.HeadersHelper != "" }) {
		reviewed = slices.Concat([]byte("with headers helpers\x00"), reviewed)
	}
	if slices.ContainsFunc(f.top, shapesRequests) {
		reviewed = slices.Concat([]byte("with request fields\x00"), reviewed)
	}
	if f.writtenProfiles() != nil {
		reviewed = slices.Concat([]byte("with profiles\x00"), reviewed)
	}
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Sandbox != nil }) {
		reviewed = slices.Concat([]byte("with sandboxes\x00"), reviewed)
	}
	if slices.ContainsFunc(entries, func(e Entry) bool { return len(e.Descriptions) > 0 }) {
		reviewed = slices.Concat([]byte("with descriptions\x00"), reviewed)
	}
	if hooks, _ := f.Hooks(); slices.ContainsFunc(hooks, func(e Entry) bool { return e.Trigger != nil }) {
		reviewed = slices.Concat([]byte("with command hooks\x00"), reviewed)
	}
	return reviewed
}

func shapesRequests(m rawjson.Member) bool {
	return (m.Key == "request" || m.Key == "betas") && !startable(m.Value)
}
