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

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A CallLog has one line for each call.
type CallLog struct {
	*LogFile
	log zerolog.Logger
}

// OpenCallLog opens this process's part of the call log.
func (d Dir) OpenCallLog() *CallLog {
	file := d.openSharedLog("calls", 10, 3)
	return &CallLog{file, zerolog.New(file)}
}

// Times of one length, in UTC, sort as text.
const callTime = "2006-01-02T15:04:05.000000Z"

// Add logs a call, with its arguments if the user has asked for those.
func (l *CallLog) Add(r tool.Record, arguments bool) {
	var ended [len(callTime)]byte
	line := l.log.Log().Int("v", version).Bytes("time", r.Began.Add(r.Duration).UTC().AppendFormat(ended[:0], callTime)).Str("via", r.Via)
	if r.Profile != "" {
		line.Str("profile", safetext.Cut(r.Profile, 200))
	}
	if r.Conversation != "" {
		line.Str("conversation", r.Conversation)
	}
	if r.ID != "" {
		line.Str("id", safetext.Cut(r.ID, 200))
	}
	if r.Parent != "" {
		line.Str("parent", safetext.Cut(r.Parent, 200))
	}
	line.Str("tool", safetext.Cut(r.Tool, 200)).Str("decision", string(r.Decision)).Float64("ms", float64(r.Duration.Microseconds())/1000).
		Int("argument_bytes", len(r.Arguments)).Int("result_bytes", r.ResultBytes).Str("outcome", string(r.Outcome))
	const longest = 64 << 10
	if arguments && len(r.Arguments) > longest {
		line.Str("arguments", safetext.Cut(string(r.Arguments[:longest]), longest/4))
	} else if arguments && len(r.Arguments) > 0 {
		line.RawJSON("arguments", rawjson.Clean(r.Arguments))
	}
	line.Send()
}

// A Call is a line of the call log.
type Call struct {
	Time, Via, Profile, Conversation, Tool, Decision, Outcome string
	Millis                                                    float64
	JSON                                                      json.RawMessage
}

func (c Call) failed() bool { return c.Outcome != string(tool.Succeeded) }

func parseCall(line []byte) (call Call, ok bool) {
	call.JSON = bytes.TrimSpace(line)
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
	Tool, Via, Profile, Conversation string // Tool is a glob
	Failed                           bool
	Since                            time.Time
}

func (f CallFilter) keeps(c Call) bool {
	return (f.Tool == "" || glob.Match(f.Tool, c.Tool)) &&
		(f.Via == "" || f.Via == c.Via) &&
		(f.Profile == "" || f.Profile == c.Profile) &&
		(!f.Failed || c.failed()) &&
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
func (r *CallReader) Next(limit int) ([]Call, error) {
	var calls []Call
	read, since := make(map[uint64]int64), r.filter.Since.UTC().Format(callTime)
	for _, info := range newestFirst(r.dir, journalSuffix) {
		inode := info.Sys().(*syscall.Stat_t).Ino
		if read[inode] = info.Size(); r.read[inode] == info.Size() || info.ModTime().Add(time.Second).UTC().Format(callTime) < since {
			continue
		}
		data, err := readFrom(path.Join(r.dir, info.Name()), r.read[inode], info.Size())
		if err != nil {
			return nil, err
		}
		data = data[:bytes.LastIndexByte(data, '\n')+1]
		read[inode] = r.read[inode] + int64(len(data))
		for kept := 0; len(data) > 0 && (limit <= 0 || kept < limit); {
			start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			if call, ok := parseCall(data[start:]); ok && call.Time >= since && r.filter.keeps(call) {
				calls, kept = append(calls, call), kept+1
			}
			data = data[:start]
		}
		if limit > 0 && len(calls) >= limit { // older files need not be read
			slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(b.Time, a.Time) })
			calls = calls[:limit]
			since = calls[limit-1].Time
		}
	}
	r.read = read
	slices.Reverse(calls)
	slices.SortFunc(calls, func(a, b Call) int { return cmp.Compare(a.Time, b.Time) })
	return calls, nil
}

func readFrom(name string, from, to int64) ([]byte, error) {
	file, err := os.Open(name)
	if os.IsNotExist(err) { // just rotated
		return nil, nil
	} else if err != nil {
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

// ToolStats sums up one tool's calls. The times are of those that ran.
type ToolStats struct {
	Tool   string  `json:"tool"`
	Count  int     `json:"count"`
	Errors int     `json:"errors"`
	Median float64 `json:"median_ms"`
	P99    float64 `json:"p99_ms"`
}

// Stats sums calls up by tool, the most used first.
func Stats(calls []Call) []ToolStats {
	index, times := make(map[string]int), make(map[string][]float64)
	stats := []ToolStats{}
	for _, call := range calls {
		if _, known := index[call.Tool]; !known {
			index[call.Tool], stats = len(stats), append(stats, ToolStats{Tool: call.Tool})
		}
		s := &stats[index[call.Tool]]
		if s.Count++; call.Outcome != "ok" {
			s.Errors++
		}
		if call.Outcome != "not-run" {
			times[call.Tool] = append(times[call.Tool], call.Millis)
		}
	}
	for tool, ms := range times {
		slices.Sort(ms)
		stats[index[tool]].Median, stats[index[tool]].P99 = ms[(len(ms)-1)/2], ms[(len(ms)*99+99)/100-1]
	}
	slices.SortFunc(stats, func(a, b ToolStats) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Tool, b.Tool)) })
	return stats
}
