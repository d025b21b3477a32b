package clients

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// SignsIn is why an entry that uses OAuth stays with its client.
const SignsIn = "it signs in with OAuth, and that sign-in is the client's"

// A Move is the step of connecting one entry.
type Move struct {
	Step
	// IsNew is true for a server that the bridge does not have yet.
	IsNew bool `json:"-"`

	record store.Connection
	// adds is the bridge's new entry, unless it has that already.
	adds *edit.Candidate
	// supersedes is the connection of the entry that had its name before, or nil.
	supersedes *store.Connection
	// from and to are the client's entry now and afterwards.
	from, to json.RawMessage
}

// A Plan is what connecting a client does. After [Plan.WriteBridge] the client works as before,
// and [Plan.WriteClient] switches it over.
type Plan struct {
	Moves []*Move

	bridge  Bridge
	client  string
	servers servers            // the bridge's, and those that are to join them
	records []store.Connection // likewise
}

// Connect plans to move the client's private servers into the bridge. With shared, all projects get one copy of each.
func (b Bridge) Connect(client string, shared bool) (*Plan, error) {
	p := &Plan{bridge: b, client: client}
	stored, err := b.State.Connections()
	if err != nil {
		return nil, err
	}
	p.records = stored.Entries
	if p.servers, err = readServers(b.Source.File); err != nil {
		return nil, err
	}
	layers := b.layersOf(client)
	for _, path := range b.files(client) {
		if committed(path) {
			p.Moves = append(p.Moves, &Move{Step: Step{File: path, Skip: "it is committed, or meant to be"}})
			continue
		}
		file, err := config.Read(path)
		if err != nil {
			return nil, err
		}
		for _, c := range edit.Candidates(b.Source, file, shared) {
			if other := layers.over(c); other != "" {
				c.Skip = "the client merges it with its entry in " + other
			}
			p.Moves = append(p.Moves, p.plan(c, entryAt(file, c.Keys)))
		}
	}
	return p, nil
}

func (p *Plan) plan(c edit.Candidate, written json.RawMessage) *Move {
	m := &Move{Step: Step{Name: c.Name, File: c.From, Project: c.Project}, from: written}
	m.record = store.Connection{Client: p.client, File: c.From, Keys: c.Keys, Original: written}
	if _, isStub := served(c.Entry); isStub {
		p.refresh(m)
		return m
	}
	if m.Skip = cmp.Or(obstacle(c, written), misread(p.client, c.Entry, written)); m.Skip != "" {
		return m
	}
	p.supersede(m)
	// The client goes on keeping its own time limit, and that may be changed there.
	c.Timeout = 0
	c.Connected = true
	adoptVariables(p.client, &c.Entry)
	allowUnset(p.client, &c.Entry)
	if imported, found := p.servers.find(c.Name, c.Project); found && len(c.AskTools) == 0 && imported.EnforcedBy == "" {
		c.EnforcedBy = "" // its lists hide only what the client hides
	}
	for n := 1; !p.isFree(c); n++ {
		c.Name = m.Name + "-" + p.client
		if n > 1 {
			c.Name += fmt.Sprint("-", n)
		}
	}
	m.Server, m.Runs = c.Name, c.Describe()
	m.Note = noteOn(c, m.Name)
	m.to = p.bridge.stub(p.client, written, server{Entry: c.Entry, project: c.Project})
	r := &m.record
	r.Config, r.Project, r.Server = p.bridge.Source.File, c.Project, c.Name
	r.Moved, r.Stub = rawjson.Marshal(c.Entry), m.to
	if present, found := p.servers.find(c.Name, c.Project); found {
		r.Kept = !present.Connected || slices.ContainsFunc(p.records, func(o store.Connection) bool { return o.Shares(*r) && o.Kept })
	} else {
		m.adds, m.IsNew = &c, true
		p.servers = append(p.servers, server{Entry: c.Entry, project: c.Project})
	}
	p.records = append(p.records, *r)
	return m
}

// noteOn says what a user would not expect of a server that moves. The client calls it ownName.
func noteOn(c edit.Candidate, ownName string) string {
	var notes []string
	if c.Name != ownName {
		notes = append(notes, fmt.Sprintf("the bridge has another %s, so its rules and hooks must call this one %s", ownName, c.Name))
	}
	if c.Unkept != nil {
		notes = append(notes, "other callers are asked, since only the client applies "+strings.Join(c.Unkept, "; "))
	}
	return strings.Join(notes, "; ")
}

// obstacle says why an entry stays with its client, or returns "".
func obstacle(c edit.Candidate, written json.RawMessage) string {
	hasOAuth := slices.ContainsFunc([]string{"oauth", "auth", "authProviderType", "oauth_resource", "scopes"}, func(key string) bool {
		value := rawjson.Get(written, key)
		return !rawjson.Absent(value) && rawjson.Kind(value) != 'f' && rawjson.Kind(rawjson.Get(value, "enabled")) != 'f'
	})
	switch {
	case c.Skip != "":
		return c.Skip
	case c.Fault != nil:
		return c.Fault.Error()
	case c.Disabled:
		return "it is turned off"
	case hasOAuth && c.URL != "":
		return SignsIn
	case c.Sandbox != nil:
		return "the client confines it, and would confine the bridge too"
	}
	return ""
}

// refresh plans to give an earlier stub the binary's present path, and the variables that its server names now.
func (p *Plan) refresh(m *Move) {
	m.Skip = "it goes through the bridge already"
	at := slices.IndexFunc(p.records, m.record.Is)
	if at < 0 || p.records[at].Config != p.bridge.Source.File {
		return
	}
	m.record = p.records[at]
	present, found := p.servers.find(m.record.Server, m.record.Project)
	if !found {
		m.Skip = "its server has left the bridge's config; `mcpbridge disconnect " + p.client + "` puts the entry back"
		return
	}
	stub := p.bridge.stub(p.client, m.record.Original, present)
	if m.to = merge(m.record.Stub, stub, m.from); !rawjson.Equal(m.to, m.from) {
		m.record.Stub = stub
		m.Server, m.Runs, m.Skip, m.Note = present.Name, present.Describe(), "", "its entry is brought up to date"
	}
}

// isFree reports whether the candidate's name would mean that server wherever the client asks for it, and hide no other.
func (p *Plan) isFree(c edit.Candidate) bool {
	return !slices.ContainsFunc(p.servers, func(other server) bool {
		if other.Name != c.Name || !overlap(other.project, c.Project) {
			return false
		}
		other.Connected = true
		isSame := other.project == c.Project && other.Fault == nil && other.Same(c.Entry)
		return !isSame
	})
}

// supersede plans to end the connection that an entry had before the client got a new one of its name.
func (p *Plan) supersede(m *Move) {
	at := slices.IndexFunc(p.records, m.record.Is)
	if at < 0 || rawjson.Equal(p.records[at].Original, m.from) {
		return
	}
	old := p.records[at]
	p.records = slices.Delete(p.records, at, at+1)
	if r, err := planReturn(old); err == nil && !r.edited {
		m.supersedes = &old
	}
	if m.supersedes != nil && !old.Kept && !slices.ContainsFunc(p.records, old.Shares) {
		p.servers = slices.DeleteFunc(p.servers, func(s server) bool { return s.Name == old.Server && s.project == old.Project })
	}
}

// Taken returns the moves that are not skipped.
func (p *Plan) Taken() []*Move {
	return slices.DeleteFunc(slices.Clone(p.Moves), func(m *Move) bool { return m.Skip != "" })
}

// WriteBridge gives the bridge the servers. The records come first, so that all that follows can be undone.
func (p *Plan) WriteBridge() error {
	for _, m := range p.Taken() {
		if m.supersedes == nil {
			continue
		}
		if err := p.bridge.release(*m.supersedes, false); err != nil {
			return err
		}
	}
	var added []edit.Candidate
	err := p.bridge.State.UpdateConnections(func(stored *store.Connections) {
		for _, m := range p.Taken() {
			if at := slices.IndexFunc(stored.Entries, m.record.Is); at < 0 || rawjson.Equal(m.from, m.record.Original) {
				stored.Put(m.record) // that of an earlier stub holds until the stub is rewritten
			}
		}
	})
	for _, m := range p.Taken() {
		if m.adds != nil {
			added = append(added, *m.adds)
		} else if present, _ := p.servers.find(m.Server, m.Project); !present.Connected && err == nil {
			err = edit.SetConnected(present.target, present.Name, true)
		}
	}
	if err == nil && added != nil {
		_, err = edit.Write(p.bridge.Source.File, added)
	}
	return err
}

// Leave takes a move back, between the two writes.
func (p *Plan) Leave(m *Move, why string) error {
	m.Skip = why
	return p.bridge.release(m.record, false)
}

// WriteClient rewrites the client's entries. It returns the backups of the files that it has changed.
func (p *Plan) WriteClient() (backups []string, err error) {
	for left := p.Taken(); len(left) > 0; {
		path := left[0].File
		moves := slices.DeleteFunc(slices.Clone(left), func(m *Move) bool { return m.File != path })
		left = left[len(moves):]
		backup, fault := p.rewrite(path, moves)
		if err = errors.Join(err, fault); backup != "" {
			backups = append(backups, backup)
		}
	}
	return backups, err
}

// rewrite reads the file anew, as a running client writes its other settings all the time.
func (p *Plan) rewrite(path string, moves []*Move) (backup string, err error) {
	before, err := config.Read(path)
	if err != nil {
		return "", err
	}
	after := before
	for _, m := range moves {
		if !rawjson.Equal(entryAt(before, m.record.Keys), m.from) {
			return "", errChanged(path)
		}
		if after, err = withEntry(after, m.record.Keys, m.to); err != nil {
			return "", err
		}
	}
	if backup, err = replace(p.bridge.State, before, after); err != nil {
		return "", err
	}
	undo := store.Undo{File: path, Before: backup, After: string(after.Content)}
	return backup, p.bridge.State.UpdateConnections(func(stored *store.Connections) {
		stored.Undos = append(stored.Undos, undo)
		for _, m := range moves {
			stored.Put(m.record)
		}
	})
}
