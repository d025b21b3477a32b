package daemon

import (
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// protected returns the daemon's own files and folders, which no server's sandbox opens.
func (d *Daemon) protected() []string {
	paths := []string{proc.SpareFolder(), d.opts.Socket}
	if folder, err := socket.DefaultFolder(d.opts.State); err == nil {
		paths = append(paths, filepath.Dir(folder.Control()), filepath.Dir(folder.Running().Control()))
	}
	paths = existing(paths)
	if len(d.openScopes()) == 0 || d.opts.Service != nil { // its scope may not be open
		paths = append(paths, existing(d.opts.First.Source.Paths())...)
	}
	ofScopes := bounded.Map(d.openScopes(), othersPatience, func(s *scope) []string {
		l := s.current.Load()
		return existing(slices.Concat(l.source.Paths(), l.files.Found()))
	})
	return slices.Concat(paths, slices.Concat(ofScopes...), config.ProtectedPaths(d.opts.State))
}

func existing(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !stamp.Folder(path).Exists() })
}
