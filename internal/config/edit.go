package config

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

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// An Edit is a config file before and after a change, as [File.Reviewed] gives it. Before is nil for a new file.
type Edit struct{ Before, After []byte }

// Add adds servers to the file at path, creating it if need be. Comments and layout stay.
func Add(path string, entries ...Entry) (Edit, error) {
	return edit(path, func(f *File, root *hujson.Object) error {
		table := []string{"mcpServers"}
		if len(f.entries) > 0 && (len(f.entries[0].table) == 0 || f.entries[0].table[0] == "servers") {
			table = f.entries[0].table
		}
		object := descend(root, table)
		if object == nil {
			object = &hujson.Object{}
			if at := member(root, table[0]); at >= 0 { // it is null
				root.Members[at].Value.Value = object
			} else {
				appendMember(root, table[0], hujson.Value{Value: object}, "")
			}
		}
		names := f.names()
		for _, entry := range entries {
			if slices.Contains(names, entry.Name) {
				return fmt.Errorf("there is a server named %q already; remove it first, or choose another name", entry.Name)
			}
			if err := checkNotBridge(entry.Command, entry.Args, baseOf(path)); err != nil {
				return fmt.Errorf("server %q: %w", entry.Name, err)
			}
			server := router.Server{Config: mcpclient.Config{Name: entry.Name}, ReadOnly: entry.ReadOnly}
			if err := (router.Config{Servers: []router.Server{server}}).Validate(); err != nil {
				return err
			}
			outer := strings.Repeat("  ", len(table))
			text := rawjson.Indent(rawjson.Marshal(entry))
			value, err := hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte("\n  "+outer)))
			if err != nil {
				return err
			}
			appendMember(object, entry.Name, value, outer)
		}
		return nil
	})
}

// Remove takes a server out of the file at path. The comments around it stay.
func Remove(path, name string) (Edit, error) {
	return edit(path, func(f *File, root *hujson.Object) error {
		at := slices.Index(f.names(), name)
		if at < 0 {
			return f.errNoServer(name)
		}
		object := descend(root, f.entries[at].table)
		at = member(object, name)
		gone := object.Members[at]
		object.Members = slices.Delete(object.Members, at, at+1)
		next := &object.AfterExtra
		if at < len(object.Members) {
			next = &object.Members[at].Name.BeforeExtra
		}
		*next = slices.Concat(comments(gone.Name.BeforeExtra, *next), comments(gone.Value.AfterExtra, *next), *next)
		return nil
	})
}

func (f *File) errNoServer(name string) error {
	return fmt.Errorf("there is no server named %q; there are: %s", name, cmp.Or(strings.Join(f.names(), ", "), "none"))
}

// comments returns the comments in extra, ended so that they cannot swallow what follows.
func comments(extra, following hujson.Extra) hujson.Extra {
	text := bytes.TrimRight(extra, " \t\r\n")
	if len(text) > 0 && !bytes.HasPrefix(bytes.TrimLeft(following, " \t\r"), []byte("\n")) {
		return slices.Concat(text, []byte("\n"))
	}
	return text
}

func member(object *hujson.Object, name string) int {
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool {
		return m.Name.Value.(hujson.Literal).String() == name
	})
}

func descend(object *hujson.Object, keys []string) *hujson.Object {
	for _, key := range keys {
		at := member(object, key)
		if at < 0 {
			return nil
		}
		object, _ = object.Members[at].Value.Value.(*hujson.Object)
	}
	return object
}

// appendMember adds a member on a line of its own, in an object that is indented by outer.
func appendMember(object *hujson.Object, name string, value hujson.Value, outer string) {
	line := hujson.Extra("\n  " + outer)
	value.BeforeExtra = hujson.Extra(" ")
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		value.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}
	key := hujson.Value{BeforeExtra: slices.Concat(comments(object.AfterExtra, line), line), Value: hujson.String(name)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: value})
	object.AfterExtra = hujson.Extra("\n" + outer)
}

// edit replaces the file in one step, and only with something that loads.
func edit(path string, change func(*File, *hujson.Object) error) (Edit, error) {
	path = resolved(path) // a dotfile manager's link stays a link
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Edit{}, err
	}
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return Edit{}, err
	}
	defer lock.Close()
	f, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errEmpty) {
		f, err = &File{Path: path, text: []byte("{}\n")}, nil
	}
	if err != nil {
		return Edit{}, err
	}
	if f.isTOML() {
		return Edit{}, f.fault(errors.New("a TOML config is not edited; change it by hand, or `mcpbridge import` it"))
	}
	text := bytes.ReplaceAll(f.text, []byte("\r\n"), []byte("\n"))
	root, err := hujson.Parse(append(bytes.TrimRight(text, "\n"), '\n'))
	if err == nil {
		err = change(f, root.Value.(*hujson.Object))
	}
	if err != nil {
		return Edit{}, f.fault(err)
	}
	after := &File{Path: path, Content: root.Pack()}
	if bytes.Contains(f.text, []byte("\r\n")) {
		after.Content = bytes.ReplaceAll(after.Content, []byte("\n"), []byte("\r\n"))
	}
	if err := after.parse(); err != nil {
		return Edit{}, f.fault(err)
	}
	err = renameio.WriteFile(path, after.Content, 0o600,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	return Edit{Before: f.Reviewed(), After: after.Reviewed()}, err
}
