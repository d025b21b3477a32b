package daemon

import (
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// protected returns the daemon's own files and folders, which no server's sandbox opens.
func (d *Daemon) protected() []string {
	paths := []string{proc.SpareFolder(), d.opts.Socket}
	if folder, err := socket.DefaultFolder(d.opts.State); err == nil {
		paths = append(paths, filepath.Dir(folder.Door()), filepath.Dir(folder.Running().Door()))
	}
	for _, s := range d.openScopes() {
		l := s.current.Load()
		paths = slices.Concat(paths, l.source.Paths(), l.Files)
	}
	paths = slices.Concat(paths, d.opts.First.Source.Paths())
	missing := func(path string) bool { return !stamp.Folder(path).Exists() }
	return append(slices.DeleteFunc(paths, missing), config.ProtectedPaths(d.opts.State)...)
}
