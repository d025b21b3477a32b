package config

import (
	"cmp"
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
	shown := func(name, value string) string {
		// A path or a command is shown whatever its name, as in GIT_ASKPASS.
		if token := strings.TrimPrefix(strings.TrimPrefix(value, "Bearer "), "Basic "); safetext.SecretName(name) && !strings.ContainsAny(token, "$ ") && !strings.HasPrefix(token, ".") && !exists(token) {
			return "[hidden]"
		}
		if u, err := url.Parse(value); err == nil && u.Host != "" && !strings.Contains(value, "${") {
			for key, values := range u.Query() {
				if safetext.SecretName(key) && values[0] != "" {
					u.RawQuery = strings.ReplaceAll(u.RawQuery, url.QueryEscape(values[0]), "xxxxx")
				}
			}
			value = u.Redacted()
		}
		if value == "" || strings.ContainsAny(value, " \t\"'") {
			return strconv.Quote(value)
		}
		return value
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
	for _, detail := range [][2]string{
		{"in", e.Cwd}, {"variables from", e.EnvFile}, {"read-only:", strings.Join(e.ReadOnly, ",")},
		{"OAuth client", e.OAuth.ClientID + e.OAuth.ClientMetadataURL},
	} {
		if detail[1] != "" {
			words = append(words, "("+detail[0]+" "+detail[1]+")")
		}
	}
	if e.OAuth.ClientSecret != "" {
		words = append(words, "(OAuth secret "+shown("secret", e.OAuth.ClientSecret)+")")
	}
	if e.Disabled {
		words = append(words, "(disabled)")
	}
	return strings.Join(words, " ")
}

// Review returns a line for each thing that trusting the file would put in force.
func (f *File) Review() ([]string, error) {
	servers, serversErr := f.Entries()
	hooks, hooksErr := f.Hooks()
	_, rulesErr := f.Permissions()
	if err := cmp.Or(serversErr, hooksErr, rulesErr, f.readSettings(new(Settings))); err != nil {
		return nil, err
	}
	var lines []string
	for _, server := range servers {
		lines = append(lines, "server "+server.Name+": "+server.Describe())
	}
	for _, hook := range hooks {
		lines = append(lines, "hook: "+hook.Describe())
	}
	for _, m := range f.top {
		if m.Key == "permissions" || slices.Contains(settingKeys, m.Key) {
			lines = append(lines, m.Key+": "+string(rawjson.Clean(m.Value)))
		}
	}
	return lines, nil
}
