package daemon

import (
	"maps"
	"os"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/control"
)

// lacks reports whether a caller has brought something that the scope has not been given yet.
func (l *loaded) lacks(env control.Environment) bool {
	if !l.given.Credentials.HasKey() && env.Credentials.HasKey() {
		return true
	}
	if l.given.Inherited == nil && env.Inherited != nil {
		return true
	}
	if l.err != nil { // a load would fail again
		return false
	}
	for name, theirs := range env.Variables {
		ours, set := l.given.Variables[name]
		if l.Named[name] && (!set || ours == "" && theirs != "") {
			return true
		}
	}
	return false
}

// givenWith returns what the scope has been given, with the credentials and
// inherited variables of env where it has none. A restart replaces those, and
// the variables of its servers, with what env has.
func (l *loaded) givenWith(env control.Environment, restart []string) control.Environment {
	given := l.given
	given.Variables = make(map[string]string)
	maps.Copy(given.Variables, l.given.Variables)
	restarting := len(restart) > 0
	if env.Credentials.HasKey() && (restarting || !given.Credentials.HasKey()) {
		given.Credentials = env.Credentials
	}
	if env.Inherited != nil && (restarting || given.Inherited == nil) {
		given.Inherited = env.Inherited
	}
	for _, server := range l.Servers {
		for name := range server.Variables {
			if slices.Contains(restart, server.Name) && env.Variables[name] != "" {
				given.Variables[name] = env.Variables[name]
			}
		}
	}
	return given
}

// lookup gives the config each variable's first value, and keeps that in given.
// A service's own environment comes before any caller's.
func (s *scope) lookup(given, offered map[string]string) func(name string) (string, bool) {
	take := func(name, value string, set bool) {
		if set && given[name] == "" {
			given[name] = value
		}
	}
	return func(name string) (string, bool) {
		if s.isService() {
			value, set := os.LookupEnv(name)
			take(name, value, set)
		}
		value, set := offered[name]
		take(name, value, set)
		value, set = given[name]
		return value, set
	}
}
