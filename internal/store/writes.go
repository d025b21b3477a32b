package store

// Writes remembers which tools of each server have been listed as writes, in one file for each.
type Writes struct{ dir Dir }

// Writes returns the tools that have been listed as writes.
func (d Dir) Writes() Writes { return Writes{d} }

func (w Writes) path(server string) string {
	return w.dir.Path("writes", Digest([]byte(server))[:32]+".json")
}

// Load returns the names of a server's tools.
func (w Writes) Load(server string) ([]string, error) { return load[[]string](w.path(server)) }

// Update replaces them with what change returns.
func (w Writes) Update(server string, change func([]string) []string) error {
	return update(w.path(server), func(names *[]string) error {
		*names = change(*names)
		return nil
	})
}
