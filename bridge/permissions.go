package bridge

import (
	"path"
	"slices"
	"strings"
)

// A Decision is why a call was let through, or was not.
type Decision string

// The first six let a call run.
const (
	Direct     Decision = "direct"    // the caller's own order
	Harmless   Decision = "read-only" // read-only, and unable to carry data out
	Allowed    Decision = "allowed"   // by a rule
	Assumed    Decision = "yes"       // by Caller.Yes
	Remembered Decision = "remembered"
	Approved   Decision = "approved"

	Denied     Decision = "denied"     // by a rule
	Declined   Decision = "declined"   // by a person
	Unapproved Decision = "unapproved" // there was no one to ask
	Blocked    Decision = "blocked"    // by a hook
	Invalid    Decision = "invalid"    // no such tool, or unusable arguments

	ruleAsks    Decision = "ask"
	defaultAsks Decision = "ask-by-default"
)

func (d Decision) asks() bool { return d == ruleAsks || d == defaultAsks }

// decide applies the rules, and the defaults where none speaks.
func (r *Router) decide(c *Caller, t *tool) Decision {
	st := r.state.Load()
	switch {
	case st.denies(c, t):
		return Denied
	case t.matches(st.Permissions.Ask):
		return ruleAsks
	case t.matchesFully(st.Permissions.Allow) || t.matchesFully(c.Allow):
		return Allowed
	case c.loop == nil:
		return Direct
	case t.harmless:
		return Harmless
	case c.Yes:
		return Assumed
	case r.remembered(c, t):
		return Remembered
	default:
		return defaultAsks
	}
}

func (st *state) denies(c *Caller, t *tool) bool {
	return t.disabled || t.matches(st.Permissions.Deny) || t.matches(c.Deny)
}

// matches also takes a glob over the tool's bare name. An allow rule does not,
// or a server could name a tool so that it falls under another's rule.
func (t *tool) matches(globs []string) bool {
	return t.matchesFully(globs) || slices.ContainsFunc(globs, func(glob string) bool { return match(glob, t.Original) })
}

func (t *tool) matchesFully(globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return match(glob, t.Name) || t.qualified != t.Name && match(glob, t.qualified)
	})
}

// match is path.Match without a special meaning for slashes.
func match(glob, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched || glob == name
}

func checkGlobs(globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || glob != strings.TrimSpace(glob) {
			return Usagef("%q is not a valid glob; write a tool's name, with * for any text, ? for one character or [a-z] for a class", glob)
		}
	}
	return nil
}
