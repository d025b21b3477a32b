package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

// keptFolder has the server's files while its launcher runs. If it is there at any other time, that run was cut off.
func (in *Installer) keptFolder() string { return in.packageFile(".kept") }

// install runs the launcher, and fills in r. The server's files are kept aside meanwhile, as npm replaces a package's whole folder.
// With optional, there is a copy to go on with, so a registry that does not answer is not waited for.
func (in *Installer) install(ctx context.Context, r *record, optional bool) error {
	if in.Package.Launcher == launcher.NPX {
		path, err := in.npxFolder(ctx)
		if err != nil {
			return err
		}
		r.Folder = path
	}
	present := in.folder(r.Folder)
	if err := in.keepAside(present, r.Damaged); err != nil {
		return fmt.Errorf("its files in %s cannot be kept, so its installation is left as it is: %w", r.Folder, err)
	}
	found, err := in.launch(ctx, r.Folder, optional)
	if err != nil {
		if left, _ := present.survey(); left.finished && !left.changing {
			_ = in.putBack(present) // or else the next start does
		}
		if errors.Is(err, errNoProgram) && !optional && !r.Damaged && in.hasLostProgram(*r) {
			r.Damaged = true
			return in.install(ctx, r, optional)
		}
		return err
	}
	installed := in.folder(found.Folder)
	owner := installed
	if found.Folder != "" && exists(present.path) { // uv makes a new folder, into which each entry carries its files
		owner = present
	}
	if err := in.putBack(owner); err != nil {
		return fmt.Errorf("its files in %s cannot be put back: %w", in.keptFolder(), err)
	}
	contents, err := installed.survey()
	if err != nil {
		return err
	}
	found.Files = contents.code
	found.Checked = time.Now()
	found.Registry = in.Registry
	if contents.compiled && found.Version == r.Version && !r.Damaged {
		found.NodeABI = r.NodeABI
	}
	if contents.compiled && found.NodeABI == "" {
		found.NodeABI, err = in.nodeABI(ctx)
	}
	*r = found
	return err
}

// hasLostProgram tells a program that is gone from one that the entry misspells.
// It has run before, or npx has taken its name from the package.
func (in *Installer) hasLostProgram(r record) bool {
	return r.Program != "" || in.Package.Launcher == launcher.NPX && in.Package.Program == ""
}

// keepAside copies the server's files out of a folder, and removes that if it is not whole, since npx would take it as it is.
func (in *Installer) keepAside(present folder, damaged bool) error {
	found, err := present.survey()
	if err != nil {
		return err
	}
	wasCutOff := exists(in.keptFolder())
	if !wasCutOff {
		partial := folder{path: in.packageFile(".keeping")}
		if err := cmp.Or(os.RemoveAll(partial.path), os.Mkdir(partial.path, 0o700)); err != nil {
			return err
		}
		if !found.finished { // no server has run from it
			found.made = nil
		}
		if err := present.copyTo(partial, found.made, nil); err != nil {
			return err
		}
		if err := os.Rename(partial.path, in.keptFolder()); err != nil {
			return err
		}
	}
	broken := !found.finished || damaged || wasCutOff && found.changing
	if !broken || !exists(present.path) {
		return nil
	}
	return present.remove()
}

// putBack leaves a file that is still the server's own, as that may be newer.
func (in *Installer) putBack(installed folder) error {
	kept := folder{path: in.keptFolder()}
	saved, err := kept.survey()
	if err != nil {
		return err
	}
	there, err := installed.survey()
	if err != nil {
		return err
	}
	if installed.path == "" && saved.made != nil {
		return errors.New("its launcher now runs a copy that you have installed; move those files there, and remove that folder")
	}
	var lost []string
	for _, name := range saved.made {
		if !slices.Contains(there.made, name) {
			lost = append(lost, name)
		}
	}
	if err := kept.copyTo(installed, lost, nil); err != nil {
		return err
	}
	return os.RemoveAll(kept.path)
}
