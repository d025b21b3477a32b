package store

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// Connections is what `connect` has done to other clients' files.
type Connections struct {
	Entries []Connection `json:"entries"`
	Undos   []Undo       `json:"undos"`
}

// A Connection is one of a client's entries whose server has moved into the bridge.
type Connection struct {
	Client string `json:"client"`
	// Keys lead to the entry in File.
	File string   `json:"file"`
	Keys []string `json:"keys"`
	// Original is the entry as it was, and Stub what took its place.
	Original json.RawMessage `json:"original"`
	Stub     json.RawMessage `json:"stub"`

	// Server is its name in the bridge's Config, under Project if that is set. Moved is what was written there.
	Config  string          `json:"config"`
	Project string          `json:"project,omitzero"`
	Server  string          `json:"server"`
	Moved   json.RawMessage `json:"moved"`
	// Kept is true if the bridge had that server before any client was connected to it.
	Kept bool `json:"kept,omitzero"`
}

// An Undo has the path of a file's backup from before a change, and its text after that.
type Undo struct {
	File   string `json:"file"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Name returns the client's name for the server.
func (c Connection) Name() string { return c.Keys[len(c.Keys)-1] }

// Is reports whether both are about the same entry of a client's.
func (c Connection) Is(other Connection) bool {
	return c.File == other.File && slices.Equal(c.Keys, other.Keys)
}

// Shares reports whether both use the same entry of the bridge's.
func (c Connection) Shares(other Connection) bool {
	return c.Config == other.Config && c.Project == other.Project && c.Server == other.Server
}

// Put adds a connection, in place of an earlier one of its entry.
func (all *Connections) Put(c Connection) {
	all.Entries = append(slices.DeleteFunc(all.Entries, c.Is), c)
}

// Forget removes a connection, and with a file's last one its undos. The backups stay.
func (all *Connections) Forget(c Connection) {
	all.Entries = slices.DeleteFunc(all.Entries, c.Is)
	if !slices.ContainsFunc(all.Entries, func(other Connection) bool { return other.File == c.File }) {
		all.Undos = slices.DeleteFunc(all.Undos, func(undo Undo) bool { return undo.File == c.File })
	}
}

// Connections returns the stored ones.
func (d Dir) Connections() (Connections, error) { return load[Connections](d.Path("connections.json")) }

// UpdateConnections changes the stored ones in one step.
func (d Dir) UpdateConnections(change func(*Connections)) error {
	return update(d.Path("connections.json"), func(all *Connections) error {
		change(all)
		return nil
	})
}

// BackUp keeps the content of the file at path where only the user can read it, and returns that place.
func (d Dir) BackUp(path string, content []byte) (string, error) {
	const digits = 12
	backup := d.Path("backups", Digest(content)[:digits]+"-"+filepath.Base(path))
	if err := makeParent(backup); err != nil {
		return "", err
	}
	return backup, unwritable(renameio.WriteFile(backup, content, 0o600, renameio.WithTempDir(filepath.Dir(backup))))
}
