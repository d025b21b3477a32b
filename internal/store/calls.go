package store

import (
	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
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
	line := l.log.Log()
	line.Int("v", version)
	line.Bytes("time", r.Began.Add(r.Duration).UTC().AppendFormat(ended[:0], callTime))
	line.Str("via", r.Via)
	if r.Profile != "" {
		line.Str("profile", safetext.Cut(r.Profile, 200))
	}
	if r.Conversation != "" {
		line.Str("conversation", r.Conversation)
	}
	if r.Run != "" {
		line.Str("run", r.Run)
	}
	if r.ID != "" {
		line.Str("id", safetext.Cut(r.ID, 200))
	}
	if r.Parent != "" {
		line.Str("parent", safetext.Cut(r.Parent, 200))
	}
	line.Str("tool", safetext.Cut(r.Tool, 200))
	line.Str("decision", string(r.Decision))
	line.Float64("ms", float64(r.Duration.Microseconds())/1000)
	line.Int("argument_bytes", len(r.Arguments))
	line.Int("result_bytes", r.ResultBytes)
	line.Str("outcome", string(r.Outcome))
	if r.Cause != "" {
		line.Str("cause", causeOf(r, arguments))
	}
	const longest = 64 << 10
	if arguments && len(r.Arguments) > longest {
		line.Str("arguments", safetext.Cut(string(r.Arguments[:longest]), longest/4))
	} else if arguments && len(r.Arguments) > 0 {
		line.RawJSON("arguments", rawjson.Clean(r.Arguments))
	}
	line.Send()
}
