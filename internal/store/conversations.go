package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A conversation is a file of JSON Lines: a Header, then one {"kind": value}
// for each agent.Entry. It is only ever appended to.
const journalSuffix = ".jsonl"

// journalVersion 2 added the entries "edit" and "declined". Version 1 is read and continued as it is.
const journalVersion = 2

// A Header opens a conversation's file.
type Header struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Title   string    `json:"title"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated,omitzero"` // from the file's time
	// Config names the config files that it began with. Version 1 does not have it.
	Config []string `json:"config,omitzero"`
}

// A Journal is a conversation that this process alone may write, until Close.
type Journal struct {
	*agent.Conversation
	Header Header

	path   string
	lock   *flock.Flock
	file   *os.File
	out    *bufio.Writer // to file, and empty between entries
	size   int64
	failed error
	named  bool // its folder has been synced
}

func (d Dir) journalPath(id string) string { return d.Path("conversations", id+journalSuffix) }

// NewConversation returns an empty conversation, begun in dir with some config files.
// Its own file appears with its first entry.
func (d Dir) NewConversation(dir, title string, config ...string) *Journal {
	now := time.Now()
	id := now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
	j := &Journal{path: d.journalPath(id)}
	j.Header = Header{
		Version: journalVersion,
		ID:      id,
		Dir:     dir,
		Title:   safetext.Line(safetext.Cut(title, 200)),
		Created: now.UTC().Truncate(time.Second),
		Config:  config,
	}
	j.Conversation = &agent.Conversation{ID: id, Save: j.append, Sync: j.sync}
	return j
}

// OpenConversation loads a conversation in order to continue it.
func (d Dir) OpenConversation(id string) (*Journal, error) {
	id, err := d.resolve(id)
	if err != nil {
		return nil, err
	}
	j := &Journal{path: d.journalPath(id)}
	if err := j.open(0); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(j.file)
	if err == nil {
		j.size = int64(len(wholeLines(data)))
		j.Conversation, _, err = replay(j.path, data)
	}
	if err == nil {
		first, _, _ := bytes.Cut(data, []byte("\n"))
		err = rawjson.Unmarshal(first, &j.Header)
	}
	if err == nil && j.size < int64(len(data)) {
		err = j.file.Truncate(j.size)
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	j.Save = j.append
	j.Sync = j.sync
	return j, nil
}

func (j *Journal) open(flags int) (err error) {
	if j.file, err = os.OpenFile(j.path, os.O_RDWR|os.O_APPEND|flags, 0o600); err != nil {
		return unwritable(err)
	}
	j.out = bufio.NewWriter(j.file)
	j.lock = flock.New(j.path, flock.SetFlag(os.O_RDONLY))
	if locked, err := j.lock.TryLock(); err != nil || !locked {
		j.Close()
		return cmp.Or(err, errors.New("the conversation is in use by another run; "+
			"wait for that one, or start a new conversation"))
	}
	return nil
}

func (j *Journal) create() error {
	if err := makeParent(j.path); err != nil {
		return err
	}
	return j.open(os.O_CREATE | os.O_EXCL)
}

// append takes nothing after a failure, so that the file never has a gap.
func (j *Journal) append(entry agent.Entry) error {
	if j.failed == nil && j.file == nil {
		j.failed = j.create()
	}
	if j.failed != nil {
		return j.failed
	}
	var header []byte
	if j.size == 0 {
		header = append(rawjson.Marshal(j.Header), '\n')
	}
	size := 0
	for _, part := range [][]byte{header, []byte(`{"` + entry.Kind + `":`), entry.Value, []byte("}\n")} {
		_, _ = j.out.Write(part) // Flush has its error
		size += len(part)
	}
	if err := j.out.Flush(); err != nil {
		j.failed = unwritable(err)
		if j.size == 0 {
			_ = os.Remove(j.path)
		}
		return j.failed
	}
	j.size += int64(size)
	return nil
}

// sync puts the file on the disk, and the first time its name too.
func (j *Journal) sync() error {
	if err := j.file.Sync(); err != nil || j.named {
		return err
	}
	j.named = true
	folder, err := os.Open(filepath.Dir(j.path))
	if err != nil {
		return err
	}
	_ = folder.Sync() // not every file system can
	return folder.Close()
}

// Close lets another run have the conversation.
func (j *Journal) Close() {
	if j.file != nil {
		_ = j.file.Close()
		_ = j.lock.Close()
	}
}

// ReadConversation loads a conversation to look at, with all the entries that made it.
func (d Dir) ReadConversation(id string) (*agent.Conversation, []agent.Entry, error) {
	id, err := d.resolve(id)
	if err != nil {
		return nil, nil, err
	}
	data, err := os.ReadFile(d.journalPath(id))
	if err != nil {
		return nil, nil, err
	}
	return replay(d.journalPath(id), data)
}

func replay(path string, data []byte) (*agent.Conversation, []agent.Entry, error) {
	conversation := new(agent.Conversation)
	var entries []agent.Entry
	number := 0
	for line := range bytes.Lines(wholeLines(data)) {
		number++
		err := rawjson.CheckSyntax(line)
		if err == nil && number == 1 {
			conversation.ID = rawjson.Text(line, "id")
			if found := rawjson.Int(line, "version"); found < 1 || found > journalVersion {
				return nil, nil, newer(path, found)
			}
			continue
		}
		for kind, value := range rawjson.Members(line) {
			entries = append(entries, agent.Entry{Kind: agent.EntryKind(kind), Value: value})
			if err == nil {
				err = conversation.Replay(entries[len(entries)-1])
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s is damaged at line %d (%w); "+
				"cut the file before that line to keep what came earlier", path, number, err)
		}
	}
	if number == 0 {
		return nil, nil, fmt.Errorf("%s holds no conversation; delete it", path)
	}
	return conversation, entries, nil
}

// DeleteConversation removes a conversation that is not in use, and its long results.
func (d Dir) DeleteConversation(id string) error {
	id, err := d.resolve(id)
	if err != nil {
		return err
	}
	j := &Journal{path: d.journalPath(id)}
	if err := j.open(0); err != nil {
		return err
	}
	defer j.Close()
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	// The results go first, since only the conversation tells which they are.
	if err := d.Results().removeNamedIn(data); err != nil {
		return err
	}
	return os.Remove(j.path)
}

// resolve takes an id, or a part that only one has.
func (d Dir) resolve(id string) (string, error) {
	if _, err := os.Stat(d.journalPath(id)); fs.ValidPath(id) && !strings.Contains(id, "/") && err == nil {
		return id, nil
	}
	var found []string
	entries, _ := os.ReadDir(d.Path("conversations"))
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), journalSuffix)
		if ok && len(id) >= 4 && strings.Contains(name, id) {
			found = append(found, name)
		}
	}
	if len(found) != 1 {
		return "", tool.Usagef("%d conversations match %q; `mcpbridge history` lists their ids", len(found), id)
	}
	return found[0], nil
}

// Conversations yields the headers, of the latest to be used first.
func (d Dir) Conversations() iter.Seq[Header] {
	return func(yield func(Header) bool) {
		for _, info := range newestFirst(d.Path("conversations"), journalSuffix) {
			file, err := os.Open(d.Path("conversations", info.Name()))
			if err != nil {
				continue
			}
			line, _ := bufio.NewReader(file).ReadBytes('\n')
			_ = file.Close()
			header := Header{
				ID:      strings.TrimSuffix(info.Name(), journalSuffix),
				Updated: info.ModTime().Truncate(time.Second),
			}
			if rawjson.Unmarshal(line, &header) != nil {
				header.Title = "(damaged)"
			}
			if !yield(header) {
				return
			}
		}
	}
}
