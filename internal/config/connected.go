package config

import (
	"cmp"
	"fmt"
	"os"
)

// placeOfEntry has a connected entry run where its client does, even in a file that was named with --config.
func (l *loader) placeOfEntry(entry Entry, at place) place {
	if entry.Connected && at.project == "" {
		at.own = true
		at.base = cmp.Or(l.source.Dir, os.DevNull)
	}
	return at
}

// keepsConnected reports whether a client asks for the user's server of that name, and then says that
// a project's file has no effect on it. Otherwise that client would get another server than its own entry names.
func (l *loader) keepsConnected(name string) bool {
	e := l.entries[name]
	if !e.Connected || e.trust != nil {
		return false
	}
	l.Notices = append(l.Notices, fmt.Sprintf("%s is connected to a client, so the project's server of that name "+
		"does not take its place; rename the project's to use both here", e))
	return true
}
