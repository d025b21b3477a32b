package store

import "maps"

// SearchPathsFile returns the path of the file that changes with [Dir.SearchPaths].
func (d Dir) SearchPathsFile() string { return d.Path("paths.json") }

// SearchPaths returns, for each command, the PATH under which it was last found.
func (d Dir) SearchPaths() map[string]string {
	paths, _ := load[map[string]string](d.SearchPathsFile()) // without them, a start says what is not on PATH
	return paths
}

// RecordSearchPaths adds to [Dir.SearchPaths].
func (d Dir) RecordSearchPaths(found map[string]string) error {
	known := d.SearchPaths()
	for command, path := range found {
		if known[command] != path {
			return updateMap(d.SearchPathsFile(), func(all map[string]string) { maps.Copy(all, found) })
		}
	}
	return nil
}
