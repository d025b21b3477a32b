package config

import (
	"cmp"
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
	l.notice("%s is connected to a client, so the project's server of that name "+
		"does not take its place; rename the project's to use both here", e)
	return true
}

// addClientsProject adds the servers of the project that a client has named, with that project's rules.
// They run in the client's directory, which may be a subfolder or another worktree.
func (l *loader) addClientsProject() {
	l.FollowsDir = l.FollowsDir || l.source.ClientsFolder != ""
	for _, private := range Holding(l.Projects, l.source.ClientsFolder) {
		if private.Folder != l.source.ClientsFolder {
			continue
		}
		at := private.place()
		if !inside(private.Folder, l.source.Dir) {
			rules, _ := private.rules() // PrivateProjects has checked them
			l.addRules(rules, at)
		}
		if !l.source.Unchosen {
			at.base = l.source.Dir
		}
		for _, entry := range private.Entries() {
			l.put(at.with(entry))
		}
	}
}
