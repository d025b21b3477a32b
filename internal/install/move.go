package install

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// moves is where the files of all entries are.
type moves struct {
	// Folders has the one that each entry last ran from.
	Folders map[string]string `json:"folders"`
	// Left says when a folder's files were last carried out of it. Unless they have changed since, they may be replaced.
	Left map[string]time.Time `json:"left"`
}

func (in *Installer) movesFile() string { return filepath.Join(in.State, "moves.json") }

func (in *Installer) changeMoves(ctx context.Context, change func(*moves) error) error {
	unlock, err := lock(ctx, in.movesFile()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	m := moves{Folders: make(map[string]string), Left: make(map[string]time.Time)}
	if err := load(in.movesFile(), &m); err != nil {
		return err
	}
	if err := change(&m); err != nil {
		return err
	}
	return save(in.movesFile(), m)
}

// moveTo brings the entry's files from the folder that it ran from before, if that is another.
func (in *Installer) moveTo(ctx context.Context, path string) error {
	entry := digest(in.Entry, in.Package.Launcher, in.Package.Name, in.Home)
	var known moves
	if err := load(in.movesFile(), &known); err != nil || path == "" || known.Folders[entry] == path {
		return err
	}
	return in.changeMoves(ctx, func(m *moves) error {
		before := m.Folders[entry]
		if before != "" && before != path {
			if err := in.carry(m, in.folder(before), in.folder(path)); err != nil {
				return err
			}
		}
		m.Folders[entry] = path
		return nil
	})
}

// carry copies, since other entries and other clients may go on with the old folder.
func (in *Installer) carry(m *moves, from, to folder) error {
	ours, err := from.survey()
	if err != nil || ours.made == nil || !ours.finished {
		return err
	}
	theirs, err := to.survey()
	if err != nil {
		return err
	}
	clash := slices.IndexFunc(ours.made, func(name string) bool { return slices.Contains(theirs.made, name) })
	var stale []string
	switch {
	case clash < 0:
	case !ours.latest.After(m.Left[from.path]): // another entry has brought them
		return nil
	case !theirs.latest.After(m.Left[to.path]):
		stale = theirs.made
	default:
		return fmt.Errorf("it keeps data beside its code, and both its earlier installation and that of %s have some: "+
			"%s, and the same in %s. Remove the one that you do not need, or go back to the earlier version",
			in.Package.Spec, filepath.Join(from.path, ours.made[clash]), to.path)
	}
	m.Left[to.path] = time.Now().Add(time.Hour) // a copy that is cut off is begun again
	if err := save(in.movesFile(), *m); err != nil {
		return err
	}
	if err := from.copyTo(to, ours.made, stale); err != nil {
		return fmt.Errorf("its files in %s cannot be carried over to its new installation: %w", from.path, err)
	}
	delete(m.Left, to.path)
	m.Left[from.path] = ours.latest
	return nil
}
