package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const largestFile = 64 << 20

// A File is one config file, parsed as far as its servers' names.
type File struct {
	Path string
	// Content is the file as it is on disk.
	Content []byte

	text    []byte
	top     rawjson.Object
	entries []located
}

// A located entry knows the keys that lead to its table.
type located struct {
	rawjson.Member
	table []string
}

// tables are where the clients keep their servers.
var tables = [][]string{{"mcpServers"}, {"servers"}, {"context_servers"}, {"mcp_servers"}, {"mcp", "servers"}}

// Read reads a config file. The error of a missing one is [fs.ErrNotExist].
func Read(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe could be read only once, or never end
		return nil, tool.Usagef("the config %s is not a regular file", path)
	}
	handle, err := os.Open(path)
	if err != nil {
		return nil, tool.Usagef("cannot read the config: %w", err)
	}
	defer handle.Close()
	f := &File{Path: path}
	f.Content, err = io.ReadAll(io.LimitReader(handle, largestFile+1))
	if err == nil {
		err = f.parse()
	}
	return f, f.fault(err)
}

func (f *File) fault(err error) error {
	if err == nil {
		return nil
	}
	return tool.Usagef("%s: %w", f.Path, err)
}

var errEmpty = errors.New("the file is empty; write {} in it")

func (f *File) isTOML() bool { return strings.EqualFold(filepath.Ext(f.Path), ".toml") }

func (f *File) parse() (err error) {
	if len(f.Content) > largestFile {
		return fmt.Errorf("the file is over the limit of %d bytes", largestFile)
	}
	if f.text, err = safetext.Decode(f.Content); err != nil {
		return err
	}
	if len(bytes.TrimSpace(f.text)) == 0 {
		return errEmpty
	}
	standardize := fromJSONC
	if f.isTOML() {
		standardize = fromTOML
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

func fromTOML(text []byte) ([]byte, error) {
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := bad.Position()
			err = fmt.Errorf("line %d, column %d: %w", line, column, err)
		}
		return nil, err
	}
	return json.Marshal(map[string]any{"mcp_servers": table["mcp_servers"]})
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
	if m.Key == "servers" || m.Key == "hooks" {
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
	f.entries = append(f.entries, located{Member: rawjson.Member{Key: name, Value: value}, table: table})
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
