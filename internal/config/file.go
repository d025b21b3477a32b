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

	"github.com/agnivade/levenshtein"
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
	// Content is the file as it is on disk, which is what trust is given to.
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
	if f.Content, err = io.ReadAll(io.LimitReader(handle, largestFile+1)); err == nil {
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
	return data, errors.Join(rawjson.Check(data), rawjson.CheckKeys(data))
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
		for _, m := range rawjson.Parse(value) {
			f.entries = append(f.entries, located{m, table})
		}
	}
	// In opencode "mcp" holds servers, in Gemini CLI options. Some files have no table at all.
	for _, table := range [][]string{{"mcp"}, nil} {
		for _, m := range rawjson.Parse(rawjson.Get(data, table...)) {
			if (table != nil || len(f.entries) == 0 || f.entries[0].table == nil) && m.Key != "servers" && m.Key != "hooks" && startable(m.Value) {
				f.entries = append(f.entries, located{m, table})
			}
		}
	}
	seen := make(map[string]bool)
	for _, entry := range f.entries {
		if seen[entry.Key] {
			return fmt.Errorf("the server %q is defined twice; keep one", entry.Key)
		}
		seen[entry.Key] = true
	}
	return nil
}

func startable(entry json.RawMessage) bool {
	return slices.ContainsFunc([]string{"command", "url", "serverUrl", "httpUrl"}, func(key string) bool { return rawjson.Get(entry, key) != nil })
}

// checkPlace refuses rules that stand where they would have no effect.
func checkPlace(object rawjson.Object, keys ...string) error {
	for _, key := range keys {
		if value := object.Get(key); value != nil && !startable(value) {
			return fmt.Errorf(`%q has no effect there; rules go in the top-level "permissions": {"allow": […], "ask": […], "deny": […]}`, key)
		}
	}
	return nil
}

// checkSpelling refuses a key that is nearly one of ours. Any other unknown
// key is taken for another client's.
func checkSpelling(object rawjson.Object, ours, theirs []string) error {
	for _, m := range object {
		if slices.Contains(ours, m.Key) || slices.Contains(theirs, m.Key) || len(m.Key) > 40 {
			continue
		}
		for _, key := range ours {
			if levenshtein.ComputeDistance(strings.ToLower(m.Key), strings.ToLower(key)) <= 1+len(key)/7 {
				return fmt.Errorf("unknown key %q; did you mean %q?", m.Key, key)
			}
		}
	}
	return nil
}
