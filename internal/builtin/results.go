package builtin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/grep"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Results keeps the whole text of results that the model saw shortened, and is the source of bridge__read_result.
type Results struct {
	fixedTools
	gate   *gate.Gate
	store  tool.ResultStore
	memory memoryResults
	inline atomic.Int64
}

// NewResults returns Results in store. Without one, or if it fails, they stay in memory.
func NewResults(g *gate.Gate, store tool.ResultStore) *Results {
	return &Results{gate: g, store: store, fixedTools: newFixedTools(`{
		"name": "read_result",
		"description": "Read a shortened result from a byte offset, or search it with a regex.",
		"inputSchema": {"type": "object", "properties": {"id": {"type": "string"}, "offset": {"type": "integer"},
			"pattern": {"type": "string"}}, "required": ["id"]}}`)}
}

// Limit sets how many bytes of text the model gets at once.
func (r *Results) Limit(inlineBytes int) { r.inline.Store(int64(inlineBytes)) }

// roomIn returns what is left of a page of that size beside the words around it.
func roomIn(bytes int) int {
	const noteRoom = 300
	return max(bytes-noteRoom, 0)
}

// Call gives a page of a stored result, or the places in it that match a pattern.
func (r *Results) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	id := rawjson.Text(call.Arguments, "id")
	if name, loading := strings.CutPrefix(id, LoadPrefix); loading {
		return load(strings.TrimSpace(name), call.Authority)
	}
	stored, err := r.open(ctx, call, id)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	offset, valid := wholeNumber(rawjson.Get(call.Arguments, "offset"), stored.size)
	if !valid {
		return nil, fmt.Errorf("offset must be a whole number from 0 to %d", stored.size)
	}
	room := max(roomIn(int(r.inline.Load())), 2*utf8.UTFMax)
	pattern := rawjson.Text(call.Arguments, "pattern")
	if pattern == "" {
		return stored.page(offset, room)
	}
	text, offset, err := stored.read(offset, stored.size)
	if err != nil {
		return nil, err
	}
	found, err := grep.Excerpts(ctx, text, offset, pattern, room)
	return tool.TextResult(found), err
}

// A storedResult is a result's text, which starts after its origin.
type storedResult struct {
	io.ReadSeekCloser
	start, size int
}

var errNoResult = errors.New("no stored result has that id: it has expired, " +
	"or another replica of the bridge keeps it. Run the tool again if that is safe")

func (r *Results) open(ctx context.Context, call tool.Call, id string) (*storedResult, error) {
	file, err := r.openFile(id)
	if err != nil {
		return nil, errNoResult
	}
	stored, from, err := readOrigin(file)
	if err == nil {
		err = r.checkOrigin(ctx, call, from)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return stored, nil
}

// checkOrigin refuses the result of a tool that could not be called in call's place.
func (r *Results) checkOrigin(ctx context.Context, call tool.Call, from Origin) error {
	if profile := call.Caller.Profile; profile != "" && profile != from.Profile {
		return errNoResult
	}
	for _, part := range from.parts() {
		if err := r.checkTool(ctx, call, part); err != nil {
			return err
		}
	}
	return nil
}

func (r *Results) checkTool(ctx context.Context, call tool.Call, from Origin) error {
	t := gate.Named(from.Server, from.Tool)
	if r.gate.Denies(call.Caller, t) {
		return gate.DeniedError(t)
	}
	if !call.Authority.Covers(t.FullName) {
		return fmt.Errorf("that result is from %s, which is not among this conversation's tools; use one that is",
			t.FullName)
	}
	if from.ResourcesOf == "" {
		return nil
	}
	view, err := viewFor(ctx, r.gate, call.Caller)
	if err != nil {
		return err
	}
	for _, catalog := range view.Catalogs {
		if catalog.Server == from.ResourcesOf && r.gate.HasResources(call.Caller, catalog) {
			return nil
		}
	}
	return gate.ErrNoResources
}

func (r *Results) openFile(id string) (io.ReadSeekCloser, error) {
	if file, kept := r.memory.open(id); kept {
		return file, nil
	}
	if r.store == nil || len(id) != 26 || strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != "" {
		return nil, errors.ErrUnsupported
	}
	return r.store.Open(id)
}

func readOrigin(file io.ReadSeekCloser) (*storedResult, Origin, error) {
	var from Origin
	head, err := bufio.NewReader(file).ReadBytes('\n')
	if err != nil || rawjson.Unmarshal(head, &from) != nil {
		return nil, from, errors.New("the stored result is damaged; run the tool again if that is safe")
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, from, fmt.Errorf("read the stored result: %w", err)
	}
	return &storedResult{ReadSeekCloser: file, start: len(head), size: int(end) - len(head)}, from, nil
}

// read returns about length bytes from the start of the character at offset, and where that is.
func (s *storedResult) read(offset, length int) ([]byte, int, error) {
	lead := min(offset, utf8.UTFMax-1)
	text := make([]byte, lead+min(length, s.size-offset))
	_, err := s.Seek(int64(s.start+offset-lead), io.SeekStart)
	if err == nil {
		_, err = io.ReadFull(s, text)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("read the stored result: %w", err)
	}
	start := safetext.RuneStart(text, lead)
	return text[start:], offset - lead + start, nil
}

func (s *storedResult) page(offset, room int) (json.RawMessage, error) {
	text, offset, err := s.read(offset, room+1) // one more, to see whether the last character is whole
	if err != nil {
		return nil, err
	}
	text = text[:safetext.RuneStart(text, room)]
	note := fmt.Sprintf("[End of the result, at byte %d.]", s.size)
	if next := offset + len(text); next < s.size {
		note = fmt.Sprintf("[%d bytes remain; go on at offset %d.]", s.size-next, next)
	}
	return tool.TextResult(string(text) + "\n\n" + note), nil
}
