// Package install has npx or uvx install a server once, and then starts that very copy without them.
//
// Start with [Installer.Prepare]. The files that a server makes beside its code outlast each change of its installation.
package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// checkEvery is how often a version that is not exact goes through its launcher.
const checkEvery = 24 * time.Hour

// An Installer looks after the package of one entry.
type Installer struct {
	// State is the folder of all installers' records.
	State string
	// Spec is the entry's command, and Package what that names.
	Spec    proc.Spec
	Package launcher.Package
	// Project is the directory whose npm settings count, or "".
	Project string
	// Entry is the entry's name. It is "" for a trial, which is given no one's files.
	Entry string
	// Owner is the project that has the entry, or "" for the user.
	Owner string
	// Home is that of a confined server, or "". No file outside it is touched on that server's word.
	Home string
	// Registry is as from [RegistryIn].
	Registry map[string]string
	// Run runs a command to its end and returns what it printed. It needs to read those further files.
	Run func(ctx context.Context, spec proc.Spec, needs ...string) (string, error)
	// Installing is called before a first or a new installation, and Warn when the server starts in spite of something.
	Installing func()
	Warn       func(string)
}

// A Copy is an installed program, which no launcher changes until [Copy.Release].
type Copy struct {
	// Spec starts it.
	Spec proc.Spec
	// Version is "" if the launcher has found the program somewhere else than in its package.
	Version string

	installer *Installer
	record    record
	use       *flock.Flock
	// borrowed is set for a trial in a folder that had none of the server's files.
	borrowed bool
}

// Prepare installs, updates or mends the package if that is due.
func (in *Installer) Prepare(ctx context.Context) (*Copy, error) {
	unlock, err := lock(ctx, in.packageFile(".lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	r, err := in.upToDate(ctx)
	if err != nil {
		return nil, err
	}
	c := &Copy{Spec: in.direct(r), Version: r.Version, installer: in, record: r, use: flock.New(in.packageFile(".use"))}
	if in.Entry == "" {
		c.borrowed = in.folder(r.Folder).isUnused()
	} else if err := in.moveTo(ctx, r.Folder); err != nil {
		return nil, err
	}
	return c, c.use.RLock()
}

func (in *Installer) upToDate(ctx context.Context) (r record, err error) {
	if err := load(in.recordFile(), &r); err != nil {
		return r, err
	}
	if len(in.Registry) == 0 { // cron is not sent to another registry for want of variables
		in.Registry = r.Registry
	}
	before := r
	if in.isRunning() {
		if running := in.asRunning(r); in.isUsable(running) {
			return running, nil
		}
	}
	if in.isUsable(r) && !in.Package.Exact() && time.Since(r.Checked).Abs() > checkEvery {
		r.Checked = time.Now()
		if err := in.install(ctx, &r, true); err != nil && in.isUsable(r) {
			in.Warn(fmt.Sprintf("it goes on with version %s, since %v", r.Version, err))
		}
	}
	if !in.isUsable(r) {
		in.Installing()
		if err := in.install(ctx, &r, false); err != nil {
			return r, err
		}
	}
	if err := in.rebuildForNode(ctx, &r); err != nil {
		return r, err
	}
	if r.Checked.Equal(before.Checked) && r.NodeABI == before.NodeABI {
		return r, nil
	}
	return r, cmp.Or(save(in.recordFile(), r), save(in.packageFile(".json"), r))
}

// asRunning stands in for a record that is missing, since npx has one folder for a package whatever its settings.
func (in *Installer) asRunning(r record) record {
	if in.isUsable(r) || in.Package.Launcher != launcher.NPX || load(in.packageFile(".json"), &r) != nil {
		return r
	}
	programs := filepath.Dir(r.Program)
	r.Path = programs + ":"
	if in.Package.Program != "" {
		r.Program = filepath.Join(programs, in.Package.Program)
	}
	return r
}

// isUsable is cheap, as it comes before each start.
func (in *Installer) isUsable(r record) bool {
	needed := []string{r.Program}
	if in.Package.Launcher == launcher.UVX {
		needed = append(needed, filepath.Join(filepath.Dir(r.Program), "python"))
	}
	return !r.Damaged && !exists(in.keptFolder()) && !slices.ContainsFunc(needed, isMissing)
}

// isRunning reports whether any process of the user has a [Copy] of the package.
func (in *Installer) isRunning() bool {
	use := flock.New(in.packageFile(".use"))
	defer use.Close()
	free, err := use.TryLock()
	return err == nil && !free
}

// startDirectly changes PATH only inside the shell, since a sandbox opens whatever it finds on a command's own.
const startDirectly = `PATH=$MCPBRIDGE_PATH$PATH; unset MCPBRIDGE_PATH; exec "$@"`

func (in *Installer) direct(r record) proc.Spec {
	spec := in.Spec
	spec.Env = map[string]string{"MCPBRIDGE_PATH": r.Path}
	if in.Package.Launcher == launcher.NPX {
		spec.Env["INIT_CWD"] = spec.Dir
	}
	maps.Copy(spec.Env, in.Spec.Env)
	program := r.Program
	if in.Home != "" {
		program = filepath.Base(program)
	}
	spec.Command = "/bin/sh"
	spec.Args = slices.Concat([]string{"-c", startDirectly, "sh", program}, in.Package.Args)
	return spec
}

// Damaged reports whether files of the installation are gone. The next [Installer.Prepare] then mends it.
func (c *Copy) Damaged() bool {
	in, r := c.installer, c.record
	found, err := in.folder(r.Folder).survey()
	if r.Folder == "" || err != nil || found.code >= r.Files {
		return false
	}
	r.Damaged = true
	return save(in.recordFile(), r) == nil
}

// Release is for when the server's processes are gone.
func (c *Copy) Release() {
	if c.borrowed { // whatever it has made may be replaced
		_ = c.installer.changeMoves(context.Background(), func(m *moves) error {
			m.Left[c.record.Folder] = time.Now()
			return nil
		})
	}
	_ = c.use.Close()
}

// packageFile is shared by all who may use one folder.
func (in *Installer) packageFile(suffix string) string {
	return filepath.Join(in.State, digest(in.Package.Launcher, in.Package.Spec, in.Home)+suffix)
}

func (in *Installer) recordFile() string {
	p := in.Package
	settings := maps.Clone(in.Spec.Env)
	maps.DeleteFunc(settings, func(name, _ string) bool { return !isSetting(name) && name != "HOME" })
	flags := slices.DeleteFunc(slices.Clone(p.Flags), func(flag string) bool { return flag == "-y" || flag == "--yes" })
	return filepath.Join(in.State, digest(p.Launcher, p.Spec, p.Program, flags, settings, in.Project, in.Home)+".json")
}

// isSetting reports whether a variable is one of npm's or uv's.
func isSetting(name string) bool {
	return strings.HasPrefix(strings.ToLower(name), "npm_config_") || strings.HasPrefix(name, "UV_")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isMissing(path string) bool { return !exists(path) }
