package config

import (
	"cmp"
	"slices"
	"strings"
)

// A State says what has become of an entry.
type State string

// Only an Enabled entry can start.
const (
	Enabled   State = "enabled"
	Disabled  State = "disabled"
	Untrusted State = "untrusted"
	Replaced  State = "replaced"
	LeftOut   State = "left-out"
	Broken    State = "broken"
)

// An Item is a server's entry as a person is shown it. It holds no secrets.
type Item struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Scope is "user", "local" or "project".
	Scope  string `json:"scope"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitzero"`
	Entry  Entry  `json:"entry"`
}

// A foundEntry has a state only if it was set aside while the files were read.
type foundEntry struct {
	placedEntry
	state  State
	reason string
}

func (l *loader) setAside(e placedEntry, state State, reason string) {
	l.read = append(l.read, foundEntry{placedEntry: e, state: state, reason: reason})
}

// put makes e the entry of its name.
func (l *loader) put(e placedEntry) {
	for i, earlier := range l.read {
		if earlier.Name == e.Name && earlier.state == "" {
			l.read[i].state = Replaced
			l.read[i].reason = "the " + e.scope() + " entry in " + e.file + " holds here"
		}
	}
	l.read = append(l.read, foundEntry{placedEntry: e})
	l.entries[e.Name] = e
}

func (p place) scope() string {
	switch {
	case p.trust != nil || p.project != "" && strings.HasSuffix(p.file, "/"+ProjectFile):
		return "project"
	case p.project != "":
		return "local"
	}
	return "user"
}

// Inventory returns every server's entry by name, whether it is in force or not. It looks up no variable or secret.
func (c *Config) Inventory() []Item {
	items := []Item{}
	for _, e := range c.read {
		state, reason := c.stateOf(e)
		entry, hide := e.masked()
		items = append(items, Item{Name: e.Name, File: e.file, Scope: e.scope(), State: state, Reason: hide(reason), Entry: entry})
	}
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(a.Name, b.Name) })
	return items
}

func (c *Config) stateOf(e foundEntry) (state State, reason string) {
	switch {
	case e.state != "":
		return e.state, e.reason
	case e.Disabled:
		return Disabled, e.DisabledBy
	case e.Fault != nil:
		return Broken, e.Fault.Error()
	case c.LeftOut[e.Name] != "":
		return LeftOut, c.LeftOut[e.Name]
	case e.own && e.bearing.takesCode && !slices.Contains(c.resolver.folderTrust.Servers, e.Name):
		return Untrusted, e.untrusted("").Error()
	}
	return Enabled, ""
}
