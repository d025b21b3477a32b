package sandbox

import (
	"os"
	"path/filepath"

	"github.com/mcpbridge/mcpbridge/internal/spelling"
)

// A Typo is a denied path that does not exist, and the readable one that it nearly spells.
// It is no error, since a denial may be for a file that is yet to come, as with .env beside .venv.
type Typo struct{ Written, Meant string }

// Typos returns those of denyRead. A nil Policy has none.
func (p *Policy) Typos() (typos []Typo) {
	if p == nil {
		return nil
	}
	for _, path := range p.Filesystem.DenyRead {
		meant := respell(path)
		if meant != "" && withinAny(meant, p.Filesystem.AllowRead) && !withinAny(meant, p.Filesystem.DenyRead) {
			typos = append(typos, Typo{Written: path, Meant: meant})
		}
	}
	return typos
}

// respell returns the existing path that is spelled most like this one, which may be itself, or "" if none is close.
func respell(path string) string {
	if exists(path) {
		return path
	}
	folder := respell(filepath.Dir(path))
	entries, _ := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if name := spelling.Nearest(filepath.Base(path), names); name != "" {
		return filepath.Join(folder, name)
	}
	return ""
}
