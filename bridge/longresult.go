package bridge

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/grep"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A ResultStore keeps the whole text of results that the model saw shortened.
// An id is 26 upper-case letters and digits.
type ResultStore interface {
	Put(id string, content io.Reader) error
	Open(id string) (io.ReadSeekCloser, error)
}

// origin opens a stored result, on a line of its own, so that a rule against a
// tool also covers what it returned earlier.
type origin struct {
	Version int    `json:"version"`
	Server  string `json:"server"`
	Tool    string `json:"tool"`
}

// noteRoom is kept free of a page for the words around it.
const noteRoom = 300

// shorten stores text and returns its start and end, with the way to the rest.
func (r *Router) shorten(k *call, text string) string {
	id, head := rand.Text(), string(rawjson.Marshal(origin{1, k.Server, k.Name}))+"\n"
	err := errors.ErrUnsupported
	if r.opts.Results != nil {
		if err = r.opts.Results.Put(id, io.MultiReader(strings.NewReader(head), strings.NewReader(text))); err != nil {
			k.caller.emit(Event{Type: "notice", Text: "a long result is kept in memory only: " + err.Error()})
		}
	}
	if err != nil {
		r.memory.put(id, head+text)
	}
	room := max(r.Limits().InlineBytes-noteRoom, 0)
	start, end := runeStart(text, room*3/4), runeStart(text, len(text)-room/4)
	return fmt.Sprintf("%s\n\n[Shortened: this result has %d bytes, and %d are left out here. Call %s__read_result with id %q and offset %d to go on, or with a pattern to search.]\n\n%s",
		text[:start], len(text), end-start, Reserved, id, start, text[end:])
}

// runeStart returns the last boundary between characters at or before at.
func runeStart[T string | []byte](text T, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return max(at, 0)
}

func (r *Router) readResult(ctx context.Context, c *Caller, arguments json.RawMessage) (json.RawMessage, error) {
	stored, err := r.openResult(rawjson.Text(arguments, "id"))
	if err != nil {
		return nil, errors.New("no stored result has that id: it has expired, or another replica of the bridge keeps it. Run the tool again if that is safe")
	}
	defer stored.Close()
	head, err := bufio.NewReader(stored).ReadBytes('\n')
	var from origin
	if err != nil || rawjson.Unmarshal(head, &from) != nil {
		return nil, errors.New("the stored result is damaged; run the tool again if that is safe")
	}
	if t := named(from.Server, from.Tool); r.state.Load().denies(c, t) {
		return nil, denied(t)
	}
	end, err := stored.Seek(0, io.SeekEnd)
	size := int(end) - len(head)
	offset, bad := 0, error(nil)
	if given := rawjson.Get(arguments, "offset"); !rawjson.Absent(given) {
		offset, bad = strconv.Atoi(strings.Trim(string(given), `"`))
	}
	if bad != nil || offset < 0 || offset > size {
		return nil, fmt.Errorf("offset must be a whole number from 0 to %d", size)
	}
	room, pattern := max(r.Limits().InlineBytes-noteRoom, 2*utf8.UTFMax), rawjson.Text(arguments, "pattern")
	// Reading from a little earlier finds the start of the character at offset.
	lead := min(offset, utf8.UTFMax-1)
	text := make([]byte, lead+size-offset)
	if pattern == "" {
		text = text[:min(len(text), lead+room+1)]
	}
	if err == nil {
		_, err = stored.Seek(int64(len(head)+offset-lead), io.SeekStart)
	}
	if err == nil {
		_, err = io.ReadFull(stored, text)
	}
	if err != nil {
		return nil, fmt.Errorf("read the stored result: %w", err)
	}
	start := runeStart(text, lead)
	if text, offset = text[start:], offset-lead+start; pattern != "" {
		found, err := grep.Excerpts(ctx, text, offset, pattern, room)
		return textResult(found, false), err
	}
	text = text[:runeStart(text, room)]
	note := fmt.Sprintf("[End of the result, at byte %d.]", size)
	if next := offset + len(text); next < size {
		note = fmt.Sprintf("[%d bytes remain; go on at offset %d.]", size-next, next)
	}
	return textResult(string(text)+"\n\n"+note, false), nil
}

func (r *Router) openResult(id string) (io.ReadSeekCloser, error) {
	if text, ok := r.memory.get(id); ok {
		return memoryResult{strings.NewReader(text)}, nil
	}
	if r.opts.Results == nil || len(id) != 26 || strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != "" {
		return nil, errors.ErrUnsupported
	}
	return r.opts.Results.Open(id)
}
