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
	// Handed has those whose files were carried to another.
	Handed map[string]bool `json:"handed"`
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
	m := moves{Folders: make(map[string]string), Handed: make(map[string]bool), Left: make(map[string]time.Time)}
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
	// An entry that is new, as after a rename, goes on from its owner's last one of that package.
	anyEntry := digest(in.Owner, in.Package.Launcher, in.Package.Name, in.Home)
	entry := digest(anyEntry, in.Entry)
	var known moves
	if err := load(in.movesFile(), &known); err != nil || path == "" || known.Folders[entry] == path {
		return err
	}
	return in.changeMoves(ctx, func(m *moves) error {
		before := m.Folders[entry]
		if before == "" && in.folder(path).isUnused() {
			before = m.Folders[anyEntry]
		}
		if before != "" && before != path {
			if err := in.carry(m, in.folder(before), in.folder(path)); err != nil {
				return err
			}
		}
		m.Folders[entry], m.Folders[anyEntry] = path, path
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
	isOurs := func(name string) bool { return slices.Contains(ours.made, name) }
	clash := slices.IndexFunc(theirs.made, isOurs)
	dropped := slices.IndexFunc(theirs.made, func(name string) bool { return !isOurs(name) })
	outdated := !theirs.latest.After(m.Left[to.path])
	var stale []string
	switch {
	case clash >= 0 && !ours.latest.After(m.Left[from.path]): // another entry has brought them
		return nil
	case outdated && dropped >= 0 && m.Handed[to.path]:
		return fmt.Errorf("it keeps data beside its code, and %s would read the outdated %s, which another version has since "+
			"replaced with %s. Go back to that version, or put the current data in the old file's place",
			in.Package.Spec, filepath.Join(to.path, theirs.made[dropped]), filepath.Join(from.path, ours.made[0]))
	case outdated:
		stale = theirs.made
	case clash >= 0:
		return fmt.Errorf("it keeps data beside its code, and both its earlier installation and that of %s have some: "+
			"%s, and the same in %s, which may be another project's. Go back to the earlier version, or have the server "+
			"keep its data in a path of your own", in.Package.Spec, filepath.Join(from.path, theirs.made[clash]), to.path)
	}
	delete(m.Handed, to.path)
	m.Left[to.path] = time.Now().Add(time.Hour) // a copy that is cut off is begun again
	if err := save(in.movesFile(), *m); err != nil {
		return err
	}
	if err := from.copyTo(to, ours.made, stale); err != nil {
		return fmt.Errorf("its files in %s cannot be carried over to its new installation: %w", from.path, err)
	}
	delete(m.Left, to.path)
	m.Left[from.path], m.Handed[from.path] = ours.latest, true
	return nil
}
