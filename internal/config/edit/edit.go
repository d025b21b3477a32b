// Package edit changes config files, and keeps their comments and layout. It also imports other clients' servers.
package edit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A Target is where servers are kept: a file, or the part of one that is for a project.
type Target struct {
	Path string
	// Project is a key of the file's "projects", or "".
	Project string
	// private leaves the file to its owner alone, whatever its mode was.
	private bool
}

func (t Target) String() string {
	if t.Project == "" {
		return t.Path
	}
	return t.Path + ", for " + t.Project
}

// A Change is a config file before and after an edit.
type Change struct {
	// Before is as [config.File.Reviewed] gives it, or nil for a new file.
	Before []byte
	After  *config.File
}

// Add adds servers to the target, which is created if need be.
func Add(target Target, entries ...config.Entry) (Change, error) {
	return apply(target, func(f *config.File, root *hujson.Object) error {
		for _, entry := range entries {
			if err := add(f, root, len(target.keys()), entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// Write adds the candidates that are not skipped to the file, each under its project, in one step.
// If one is from a file that others cannot read, they cannot read this one afterwards.
func Write(path string, plan []Candidate) (Change, error) {
	plan = slices.DeleteFunc(slices.Clone(plan), func(c Candidate) bool { return c.Skip != "" })
	private := slices.ContainsFunc(plan, func(c Candidate) bool { return !OthersCanRead(c.From) })
	return apply(Target{Path: path, private: private}, func(f *config.File, root *hujson.Object) error {
		projects, err := f.PrivateProjects()
		if err != nil {
			return err
		}
		for _, c := range plan {
			part, target := f, Target{}
			if c.Project != "" {
				target.Project = keyOf(projects, c.Project)
				part = f.Project(target.Project)
			}
			if err := add(part, create(root, target.keys(), 0), len(target.keys()), c.Entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// OthersCanRead reports whether the modes of the file and its folders below the home let all users read it.
func OthersCanRead(path string) bool {
	path, _ = filepath.Abs(config.Resolved(path))
	for needed := fs.FileMode(0o004); !config.Unchosen(path); path, needed = filepath.Dir(path), 0o001 {
		if info, err := os.Stat(path); err != nil || info.Mode()&needed == 0 {
			return false
		}
	}
	return true
}

// keyOf returns how a folder is written among the projects.
func keyOf(projects []config.PrivateProject, folder string) string {
	for _, p := range projects {
		if config.Resolved(p.Folder) == folder {
			return p.Key
		}
	}
	return folder
}

// add puts an entry among the servers of a part of a file, which is depth levels from the top.
func add(f *config.File, part *hujson.Object, depth int, entry config.Entry) error {
	if slices.Contains(names(f), entry.Name) {
		return fmt.Errorf("there is a server named %q already; remove it first, or choose another name", entry.Name)
	}
	if err := f.CheckNew(entry); err != nil {
		return err
	}
	table := []string{"mcpServers"}
	if found := f.Located(); len(found) > 0 && (len(found[0].Table) == 0 || found[0].Table[0] == "servers") {
		table = found[0].Table
	}
	outer := strings.Repeat("  ", depth+len(table))
	text := rawjson.Indent(rawjson.Marshal(entry))
	value, err := hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte("\n  "+outer)))
	if err != nil {
		return err
	}
	appendMember(create(part, table, depth), entry.Name, value, outer)
	return nil
}

// Remove takes a server out of the target. The comments around it stay.
func Remove(target Target, name string) (Change, error) {
	return apply(target, func(f *config.File, root *hujson.Object) error {
		at := slices.Index(names(f), name)
		if at < 0 {
			return errNoServer(f, name)
		}
		object := descend(root, f.Located()[at].Table)
		removeMember(object, member(object, name))
		return nil
	})
}

func names(f *config.File) []string {
	var all []string
	for _, entry := range f.Located() {
		all = append(all, entry.Key)
	}
	return all
}

func errNoServer(f *config.File, name string) error {
	return fmt.Errorf("there is no server named %q; there are: %s", name, cmp.Or(strings.Join(names(f), ", "), "none"))
}

func (t Target) keys() []string {
	if t.Project == "" {
		return nil
	}
	return []string{"projects", t.Project}
}

// apply replaces the file in one step, and only with something that loads. change is given the target's part of it.
func apply(target Target, change func(*config.File, *hujson.Object) error) (Change, error) {
	path := target.Path
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked // a dotfile manager's link stays a link
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Change{}, err
	}
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return Change{}, err
	}
	defer lock.Close()

	before, err := config.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(config.CheckNotLost(target.Path, store.Default()), err)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, config.ErrEmpty) {
		before, err = &config.File{Path: path}, nil
	}
	if err != nil {
		return Change{}, err
	}
	if _, err := before.PrivateProjects(); err != nil && target.Project != "" {
		return Change{}, err
	}
	content, err := changed(before, target, change)
	if err != nil {
		return Change{}, tool.Usagef("%s: %w", path, err)
	}
	after, err := before.Edited(content)
	if err != nil {
		return Change{}, err
	}
	err = replace(path, content, target.private)
	after.Path = target.Path // and not where a link leads
	return Change{Before: before.Reviewed(), After: after}, err
}

func changed(f *config.File, target Target, change func(*config.File, *hujson.Object) error) ([]byte, error) {
	if f.IsTOML() {
		return nil, errors.New("a TOML config is not edited; change it by hand, or `mcpbridge import` it")
	}
	text := bytes.TrimRight(bytes.ReplaceAll(f.Text(), []byte("\r\n"), []byte("\n")), "\n")
	if len(text) == 0 {
		text = []byte("{}")
	}
	root, err := hujson.Parse(append(text, '\n'))
	if err != nil {
		return nil, err
	}
	part := f
	if target.Project != "" {
		part = f.Project(target.Project)
	}
	if err := change(part, create(root.Value.(*hujson.Object), target.keys(), 0)); err != nil {
		return nil, err
	}
	if bytes.Contains(f.Text(), []byte("\r\n")) {
		return bytes.ReplaceAll(root.Pack(), []byte("\n"), []byte("\r\n")), nil
	}
	return root.Pack(), nil
}

func replace(path string, content []byte, private bool) error {
	mode := renameio.WithExistingPermissions()
	if private {
		mode = renameio.WithStaticPermissions(0o600)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), mode)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
