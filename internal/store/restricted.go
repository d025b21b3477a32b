package store

func (d Dir) restrictedFile() string { return d.Path("restricted.json") }

// WasRestricting reports whether the user's config at path restricted any call when it was last in force.
func (d Dir) WasRestricting(path string) bool {
	known, _ := load[map[string]bool](d.restrictedFile()) // one that is damaged is written again
	return known[path]
}

// NoteRestricting sets what [Dir.WasRestricting] reports.
func (d Dir) NoteRestricting(path string, restricts bool) error {
	if d.WasRestricting(path) == restricts {
		return nil
	}
	return updateMap(d.restrictedFile(), func(all map[string]bool) { all[path] = restricts })
}
