package clients

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A Return is the step of putting one entry back.
type Return struct {
	Step
	record store.Connection
	// from and to are the client's entry now and afterwards.
	from, to json.RawMessage
	// stays is true if the bridge's entry has something that would be lost with it.
	stays bool
	// edited is true if the bridge's entry is not as it was moved.
	edited bool
}

// Disconnect plans to put the client's entries back, with the edits that either side has had since.
func (b Bridge) Disconnect(client string) (returns []Return, err error) {
	stored, err := b.State.Connections()
	if err != nil {
		return nil, err
	}
	for _, record := range stored.Entries {
		if record.Client != client {
			continue
		}
		r, err := planReturn(record)
		if err != nil {
			return nil, err
		}
		returns = append(returns, r)
	}
	slices.SortStableFunc(returns, func(a, b Return) int { return strings.Compare(a.File, b.File) })
	return returns, nil
}

func planReturn(c store.Connection) (Return, error) {
	r := Return{Step: Step{Name: c.Name(), File: c.File, Project: c.Project, Server: c.Server}, record: c}
	if file, err := config.Read(c.File); err == nil {
		r.from = entryAt(file, c.Keys)
	} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, config.ErrEmpty) {
		return r, err
	}
	all, err := readServers(c.Config)
	if err != nil { // the client must get its servers back all the same
		r.Note = "any edit in the bridge's config is left there, as that is broken"
	}
	var moved config.Entry
	if err := rawjson.Unmarshal(c.Moved, &moved); err != nil {
		return r, err
	}
	now := moved
	if present, found := all.find(c.Server, c.Project); found {
		now = present.Entry
	}
	r.edited = !now.Same(moved)
	if !isStubOf(r.from, c) {
		r.Skip = "the client's entry is its own again, or gone"
		if r.stays = !rawjson.Equal(r.from, c.Original) || r.edited; r.stays {
			r.Note = "the bridge keeps its " + c.Server
		}
		return r, nil
	}

	if !slices.Equal(words(r.from)[1:], words(c.Stub)[1:]) {
		r.Note = "the arguments that you gave `mcp` no longer apply"
	}
	theirs := rawjson.Parse(r.from)
	for _, key := range []string{"command", "args"} { // edits to these were about the bridge
		if value := rawjson.Get(c.Stub, key); value != nil {
			theirs.Set(key, value)
		}
	}
	r.to = merge(c.Stub, theirs.JSON(), c.Original)
	lost := carryEdits(&r, moved, now)
	if r.stays = lost != nil; r.stays {
		kept := "the bridge keeps its " + c.Server + ", as the client does not get your edits to " + strings.Join(lost, ", ")
		r.Note = strings.TrimSuffix(kept+"; "+r.Note, "; ")
	}
	return r, nil
}

// isStubOf reports whether a client's entry still asks the bridge for a server.
func isStubOf(entry json.RawMessage, c store.Connection) bool {
	return slices.Contains(words(entry), "mcp") && slices.Contains(words(entry), c.Server) && !rawjson.Equal(entry, c.Original)
}

// words returns an entry's command and arguments.
func words(entry json.RawMessage) []string {
	command := rawjson.Get(entry, "command")
	if rawjson.Kind(command) == '[' {
		return rawjson.Texts(command)
	}
	return append([]string{rawjson.Text(command)}, rawjson.Texts(rawjson.Get(entry, "args"))...)
}

// carryEdits makes the edits of the bridge's entry in the client's. It returns the keys for which it cannot.
func carryEdits(r *Return, moved, now config.Entry) (lost []string) {
	c := r.record
	changes := merge(rawjson.Marshal(moved), rawjson.Marshal(now), []byte("{}"))
	var changed config.Entry
	_ = rawjson.Unmarshal(changes, &changed) // it is part of an entry
	_, exact := spell(c.Client, changed, c.Original)
	if exact = exact && now.Fault == nil; exact {
		before, _ := spell(c.Client, moved, c.Original)
		after, _ := spell(c.Client, now, c.Original)
		r.to = withType(c.Client, merge(before.JSON(), after.JSON(), r.to))
	}
	for key := range rawjson.Members(changes) {
		if !exact || rawjson.Get(rawjson.Marshal(serverOf(now)), key) == nil {
			lost = append(lost, key)
		}
	}
	return lost
}

// PutBack rewrites the client's files, and then takes from the bridge what no client uses any more.
// It returns the backups of the files that it has changed.
func (b Bridge) PutBack(returns []Return) (backups []string, err error) {
	for len(returns) > 0 {
		path := returns[0].File
		ofFile := slices.DeleteFunc(slices.Clone(returns), func(r Return) bool { return r.File != path })
		returns = returns[len(ofFile):]
		if taken := slices.DeleteFunc(slices.Clone(ofFile), func(r Return) bool { return r.Skip != "" }); len(taken) > 0 {
			backup, err := b.restore(path, taken)
			if err != nil {
				return backups, err
			}
			backups = append(backups, backup)
		}
		for _, r := range ofFile {
			if err := b.release(r.record, r.stays); err != nil {
				return backups, err
			}
		}
	}
	return backups, nil
}

func (b Bridge) restore(path string, returns []Return) (backup string, err error) {
	before, err := config.Read(path)
	if err != nil {
		return "", err
	}
	after := b.undone(before, returns)
	for _, r := range returns {
		if !rawjson.Equal(entryAt(before, r.record.Keys), r.from) {
			return "", errChanged(path)
		}
		if after, err = withEntry(after, r.record.Keys, r.to); err != nil {
			return "", err
		}
	}
	return replace(b.State, before, after)
}

// undone returns the file with connect's changes taken out of its text, which gives the entries their old layout.
// Where later edits are in the way, it returns the file as it is.
func (b Bridge) undone(file *config.File, returns []Return) *config.File {
	stored, _ := b.State.Connections() // only the layout depends on them
	text := string(file.Content)
	for _, undo := range slices.Backward(stored.Undos) {
		if before, err := os.ReadFile(undo.Before); err == nil && undo.File == file.Path {
			if edits, ok := udiff.Merge(udiff.Lines(undo.After, string(before)), udiff.Lines(undo.After, text)); ok {
				text, _ = udiff.Apply(undo.After, edits) // the result is checked below
			}
		}
	}
	undone, err := file.Edited([]byte(text))
	if err != nil {
		return file
	}
	same := undone
	for _, r := range returns {
		if same, err = withEntry(same, r.record.Keys, r.from); err != nil {
			return file
		}
	}
	if !rawjson.Equal(same.Foreign().Top.JSON(), file.Foreign().Top.JSON()) {
		return file
	}
	return undone
}

// release forgets a connection. The bridge's entry goes with its last one, unless it was there before or is to stay.
func (b Bridge) release(c store.Connection, stays bool) error {
	stored, err := b.State.Connections()
	if err != nil {
		return err
	}
	all, _ := readServers(c.Config) // a broken one is left as it is
	present, found := all.find(c.Server, c.Project)
	switch {
	case !found || slices.ContainsFunc(stored.Entries, func(o store.Connection) bool { return o.Shares(c) && !o.Is(c) }):
	case stays || c.Kept:
		err = edit.SetConnected(present.target, c.Server, false)
	default:
		_, err = edit.Remove(present.target, c.Server)
	}
	if err != nil {
		return err
	}
	return b.State.UpdateConnections(func(stored *store.Connections) { stored.Forget(c) })
}
