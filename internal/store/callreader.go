package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Call is a line of the call log.
type Call struct {
	Time         string
	Via          string
	Profile      string
	Conversation string
	Run          string
	Tool         string
	Decision     string
	Outcome      string
	Cause        string
	Millis       float64
	JSON         json.RawMessage
}

func (c *Call) failed() bool { return c.Outcome != string(tool.Succeeded) }

func parseCall(line []byte) (call *Call, ok bool) {
	call = &Call{JSON: bytes.TrimSpace(line)}
	for key, value := range rawjson.Members(call.JSON) {
		switch key {
		case "time":
			call.Time = rawjson.Text(value)
		case "via":
			call.Via = rawjson.Text(value)
		case "profile":
			call.Profile = rawjson.Text(value)
		case "conversation":
			call.Conversation = rawjson.Text(value)
		case "run":
			call.Run = rawjson.Text(value)
		case "cause":
			call.Cause = rawjson.Text(value)
		case "tool":
			call.Tool = rawjson.Text(value)
		case "decision":
			call.Decision = rawjson.Text(value)
		case "outcome":
			call.Outcome = rawjson.Text(value)
		case "ms":
			call.Millis, _ = strconv.ParseFloat(string(value), 64)
		}
	}
	return call, call.Outcome != "" && rawjson.CheckSyntax(call.JSON) == nil
}

// A CallFilter chooses calls. Its zero fields choose all.
type CallFilter struct {
	Tool         string // a glob
	Via          string
	Profile      string
	Conversation string // an id, or a part of one
	Run          string // likewise
	Failed       bool
	Since        time.Time
}

func (f CallFilter) keeps(c *Call) bool {
	return (f.Tool == "" || glob.Match(f.Tool, c.Tool)) &&
		(f.Via == "" || f.Via == c.Via) &&
		(f.Profile == "" || f.Profile == c.Profile) &&
		(!f.Failed || c.failed()) &&
		strings.Contains(c.Run, f.Run) &&
		strings.Contains(c.Conversation, f.Conversation)
}

// A CallReader reads the call log of every daemon, and can go on where it left off.
type CallReader struct {
	dir    string
	filter CallFilter
	read   map[uint64]int64 // by inode, which a rotation keeps
}

// Calls returns a reader of the calls that filter keeps.
func (d Dir) Calls(filter CallFilter) *CallReader {
	return &CallReader{dir: d.Path("calls"), filter: filter}
}

// Next returns the newest calls that it has not yet seen, at most limit if that is positive, oldest first.
func (r *CallReader) Next(limit int) ([]*Call, error) {
	var calls []*Call
	read := make(map[uint64]int64)
	since := r.filter.Since.UTC().Format(callTime)
	for _, info := range newestFirst(r.dir, journalSuffix) {
		inode := info.Sys().(*syscall.Stat_t).Ino
		from := r.read[inode]
		if from > info.Size() { // the file was emptied, or a new one has its inode
			from = 0
		}
		tooOld := info.ModTime().Add(time.Second).UTC().Format(callTime) < since
		if from == info.Size() || tooOld {
			read[inode] = info.Size()
			continue
		}
		data, err := readFrom(path.Join(r.dir, info.Name()), from, info.Size())
		if err != nil {
			return nil, err
		}
		lines := wholeLines(data)
		read[inode] = from + int64(len(lines))
		calls = append(calls, r.newestIn(lines, since, limit)...)
		if limit > 0 && len(calls) >= limit { // older files need not be read
			slices.SortStableFunc(calls, func(a, b *Call) int { return cmp.Compare(b.Time, a.Time) })
			calls = calls[:limit]
			since = calls[limit-1].Time
		}
	}
	r.read = read
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b *Call) int { return cmp.Compare(a.Time, b.Time) })
	return calls, nil
}

// newestIn returns the calls in lines that the filter keeps, the last first, and at most limit if that is positive.
func (r *CallReader) newestIn(lines []byte, since string, limit int) []*Call {
	var calls []*Call
	for len(lines) > 0 && (limit <= 0 || len(calls) < limit) {
		start := bytes.LastIndexByte(lines[:len(lines)-1], '\n') + 1
		call, ok := parseCall(lines[start:])
		if ok && call.Time >= since && r.filter.keeps(call) {
			calls = append(calls, call)
		}
		lines = lines[:start]
	}
	return calls
}

func readFrom(name string, from, to int64) ([]byte, error) {
	file, err := os.Open(name)
	if os.IsNotExist(err) { // just rotated
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, max(to-from, 0))
	n, err := file.ReadAt(data, from)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}
