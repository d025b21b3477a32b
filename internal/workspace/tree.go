package workspace

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const largestFile = 10 << 20

// A tree is a directory that nothing can be read outside of.
type tree struct {
	given, real string // its path, and that with links resolved
	root        *os.Root
}

func open(dir string) (*tree, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(resolved)
	return &tree{dir, resolved, root}, err
}

// resolve returns the link-free path of name inside the tree. Both must be
// free of dot files, or a link could lead to one.
func (t *tree) resolve(name string) (string, error) {
	inside := filepath.Clean(name)
	for _, top := range []string{t.given, t.real} {
		if relative, err := filepath.Rel(top, inside); err == nil && filepath.IsLocal(relative) {
			inside = relative
		}
	}
	if visible(inside) {
		target, err := filepath.EvalSymlinks(filepath.Join(t.real, inside))
		if err != nil {
			return "", fmt.Errorf("%s does not exist in the workspace, or cannot be reached", name)
		}
		if inside, err = filepath.Rel(t.real, target); err == nil && visible(inside) {
			return inside, nil
		}
	}
	return "", fmt.Errorf("%s is outside the workspace or is a dot file, and cannot be read", name)
}

func visible(path string) bool {
	return path == "." || filepath.IsLocal(path) && !strings.Contains("/"+path, "/.")
}

func (t *tree) list(name string) (string, error) {
	dir, err := t.resolve(name)
	if err != nil {
		return "", err
	}
	if info, err := t.root.Stat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", name)
	}
	entries, err := fs.ReadDir(t.root.FS(), dir)
	var out strings.Builder
	for _, entry := range entries {
		path, hidden := t.resolve(filepath.Join(dir, entry.Name()))
		if hidden != nil {
			continue
		}
		if info, err := t.root.Stat(path); err == nil && info.IsDir() {
			fmt.Fprintf(&out, "%s/\n", entry.Name())
		} else if err == nil {
			fmt.Fprintf(&out, "%s (%d bytes)\n", entry.Name(), info.Size())
		}
	}
	return cmp.Or(out.String(), "The folder is empty."), err
}

func (t *tree) text(path string) ([]byte, error) {
	info, err := t.root.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > largestFile:
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", path, info.Size(), largestFile)
	}
	data, err := t.root.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = safetext.Decode(data); err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s is not UTF-8 text", path)
	}
	return data, nil
}

func (t *tree) read(name string, first, count int) (string, error) {
	path, err := t.resolve(name)
	if err != nil {
		return "", err
	}
	data, err := t.text(path)
	var out strings.Builder
	number, first := 0, max(first, 1)
	for line := range bytes.Lines(data) {
		number++
		if number >= first && (count <= 0 || number < first+count) {
			out.Write(line)
		}
	}
	if err == nil && first > max(number, 1) {
		err = fmt.Errorf("%s has only %d lines", name, number)
	}
	return out.String(), err
}
