package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A File is one config file, parsed as far as its servers' names.
type File struct {
	Path string
	// Content is the file as it is on disk.
	Content []byte
	// own is set for the user's own config.
	own bool

	text    []byte
	top     rawjson.Object
	entries []Located
	words   foreign.Words // of the entries
}

// A Located entry knows the keys that lead to its table.
type Located struct {
	rawjson.Member
	Table []string
}

// tables are where the clients keep their servers.
var tables = [][]string{{"mcpServers"}, {"servers"}, {"context_servers"}, {"mcp_servers"}, {"mcp", "servers"}}

// Read reads a config file, as it is at this instant. The error of a missing one is [fs.ErrNotExist].
func Read(path string) (*File, error) {
	content, err := readRegular(path)
	return parseRead(path, content, err, Resolved(path) == Resolved(OwnFile()))
}

func parseRead(path string, content []byte, err error, own bool) (*File, error) {
	if err != nil {
		return nil, tool.Usagef("cannot read the config: %w", err)
	}
	f := &File{Path: path, Content: content, own: own}
	return f, f.fault(f.parse())
}

// Edited returns the file with another content.
func (f *File) Edited(content []byte) (*File, error) { return parseRead(f.Path, content, nil, f.own) }

// Text returns the file's content as UTF-8.
func (f *File) Text() []byte { return f.text }

// Located returns the entries as they are written.
func (f *File) Located() []Located { return f.entries }

// Foreign returns the file as another client's.
func (f *File) Foreign() foreign.File {
	return foreign.File{Path: f.Path, Top: f.top, Words: f.words, Ours: f.own, OurRules: f.hasOurRules()}
}

// hasForeignTable reports whether all servers stand where only another client's settings file keeps them.
func (f *File) hasForeignTable() bool {
	inOurs := func(e Located) bool {
		return len(e.Table) == 0 || e.Table[0] == "mcpServers" || e.Table[0] == "servers"
	}
	return !f.own && len(f.entries) > 0 && !slices.ContainsFunc(f.entries, inOurs)
}

// isGeneralSettings reports whether the file holds all of a client's settings, of which servers are a small part.
func (f *File) isGeneralSettings() bool { return f.hasForeignTable() || f.Foreign().IsClientSettings() }

func (f *File) fault(err error) error {
	if err == nil {
		return nil
	}
	return tool.Usagef("%s: %w", f.Path, err)
}

// ErrEmpty is the fault of a file with nothing in it.
var ErrEmpty = errors.New("the file is empty; write {} in it")

// IsTOML reports whether the file is written in TOML.
func (f *File) IsTOML() bool { return strings.EqualFold(filepath.Ext(f.Path), ".toml") }

func (f *File) parse() (err error) {
	if f.text, err = safetext.Decode(f.Content); err != nil {
		return err
	}
	if len(bytes.TrimSpace(f.text)) == 0 {
		return ErrEmpty
	}
	standardize := fromJSONC
	if f.IsTOML() {
		standardize = serversFromTOML
	}
	data, err := standardize(f.text)
	if err != nil {
		return err
	}
	if rawjson.Kind(data) != '{' {
		return errors.New(`the file must hold an object, such as {"mcpServers": {}}`)
	}
	f.top = rawjson.Parse(data)
	return f.findEntries(data)
}

func fromJSONC(text []byte) ([]byte, error) {
	// The parser recurses, so the depth is bounded before it runs.
	if rawjson.TooDeep(text) {
		return nil, rawjson.ErrTooDeep
	}
	data, err := hujson.Standardize(append(bytes.Clone(text), '\n'))
	if err != nil {
		// The parser quotes the offending value, which may be a secret.
		message, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if strings.HasSuffix(message, ": ") {
			message += `invalid value; text needs straight double quotes, and a backslash in it is written \\`
		}
		return nil, errors.New(message)
	}
	if err := rawjson.Check(data); err != nil {
		return nil, err
	}
	return data, checkRepeats(data)
}

// ReadAsJSON returns all of a JSON or TOML file, which need not be about servers.
func ReadAsJSON(path string) ([]byte, error) {
	content, err := readRegular(path)
	if err != nil {
		return nil, err
	}
	text, err := safetext.Decode(content)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	if (&File{Path: path}).IsTOML() {
		return fromTOML(text)
	}
	return fromJSONC(text)
}

func serversFromTOML(text []byte) ([]byte, error) {
	data, err := fromTOML(text)
	return rawjson.Marshal(map[string]json.RawMessage{"mcp_servers": rawjson.Get(data, "mcp_servers")}), err
}

func fromTOML(text []byte) ([]byte, error) {
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := bad.Position()
			err = fmt.Errorf("line %d, column %d: %w", line, column, err)
		}
		return nil, err
	}
	return json.Marshal(table)
}

func (f *File) findEntries(data []byte) error {
	for _, table := range tables {
		value := rawjson.Get(data, table...)
		if !rawjson.Absent(value) && rawjson.Kind(value) != '{' {
			return fmt.Errorf("%q must be an object of servers by name", strings.Join(table, "."))
		}
		f.addEntries(table, value)
	}
	// In opencode "mcp" holds servers, in Gemini CLI options.
	for key, value := range rawjson.Members(f.top.Get("mcp")) {
		if key != "servers" && (startable(value) || rawjson.Get(value, "type") != nil) {
			f.addEntry([]string{"mcp"}, key, value)
		}
	}
	if len(f.entries) > 0 {
		return nil
	}
	for _, m := range f.top { // some files have no table at all
		if f.isBareEntry(m) {
			f.addEntry(nil, m.Key, m.Value)
		}
	}
	return nil
}

// isBareEntry reports whether a top-level member is meant as a server, even if it is a broken one.
func (f *File) isBareEntry(m rawjson.Member) bool {
	if m.Key == "servers" || m.Key == "hooks" || m.Key == "projects" && !startable(m.Value) {
		return false
	}
	if startable(m.Value) {
		return true
	}
	isOurs := slices.Contains(fileKeys, m.Key) || slices.Contains(settingKeys, m.Key) || misspelt(m.Key, topKeys) != nil
	return filepath.Base(f.Path) == ProjectFile && rawjson.Kind(m.Value) == '{' && !isOurs && !isNote(m.Key)
}

func (f *File) addEntries(table []string, object json.RawMessage) {
	for key, value := range rawjson.Members(object) {
		if !isNote(key) || startable(value) {
			f.addEntry(table, key, value)
		}
	}
}

func (f *File) addEntry(table []string, name string, value json.RawMessage) {
	f.entries = append(f.entries, Located{Member: rawjson.Member{Key: name, Value: value}, Table: table})
	f.words = f.words.With(value)
}

// checkRepeats refuses a key that is given twice, except among the servers, where that is one server's fault.
func checkRepeats(data []byte) error {
	for _, table := range tables {
		servers := rawjson.Get(data, table...)
		if rawjson.CheckKeys(servers) != nil {
			lines := bytes.Repeat([]byte("\n"), bytes.Count(servers, []byte("\n"))) // keeps the lines' numbers
			data = bytes.Replace(data, servers, append(lines, "{}"...), 1)
		}
	}
	return rawjson.CheckKeys(data)
}
