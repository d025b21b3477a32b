package gate

import (
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// invoke hands the call to its source.
func (k *call) invoke(ctx context.Context) (json.RawMessage, error) {
	call := k.forSource()
	if composer, composes := k.tool.owner.Source.(Composer); composes {
		return k.compose(ctx, composer, call)
	}
	return k.action.Call(ctx, call)
}

// forSource returns the call as its source sees it. The source may use the
// callbacks on goroutines of its own, where a panic would end the process.
func (k *call) forSource() tool.Call {
	session := k.session
	call := tool.Call{
		Tool:      k.tool.Tool,
		Arguments: k.record.Arguments,
		ReadOnly:  k.tool.Reads,
		Caller:    session.Caller,
		Authority: session.Authority,
		Spent:     k.spent,
		Admit:     k.admitTo,
	}
	if session.Caller.Elicit != nil {
		call.Elicit = k.elicit
	}
	if session.Caller.Events != nil {
		call.Progress = k.progress
	}
	if options := k.options; options != nil {
		call.Meta = options.Meta
		call.Progress = options.Progress
		call.WantsSession = options.WantsSession
		call.Log = options.Log
		call.LogLevel = options.LogLevel
		call.Passthrough = options.Passthrough
	}
	return call
}

// admitTo is the last step before a server gets the call, which may have waited in its queue.
func (k *call) admitTo(instance string) error {
	if err := k.confirm(); err != nil {
		return err
	}
	k.piece.Enter(work.Running)
	if !k.tool.Reads && !k.wrote {
		k.wrote = true
		writes.begun.Add(1)
	}
	if k.session.Instances == nil {
		return nil
	}
	anyWillDo := k.tool.Reads && (k.tool.owner == nil || !k.tool.owner.PerClient)
	return k.session.Instances.admit(k.subject.Server, instance, anyWillDo)
}

func (k *call) elicit(ctx context.Context, params json.RawMessage) (answer json.RawMessage, err error) {
	k.session.asking.Lock()
	defer k.session.asking.Unlock()
	err = panics.Catch(&k.gate.opts.Log, func() (err error) {
		answer, err = k.session.Caller.Elicit(ctx, k.subject.Server, params)
		return err
	})
	return answer, err
}

func (k *call) progress(params json.RawMessage) {
	text := amount(rawjson.Get(params, "progress"))
	if total := rawjson.Get(params, "total"); !rawjson.Absent(total) {
		text += "/" + amount(total)
	}
	text = strings.TrimSpace(text + " " + rawjson.Text(params, "message"))
	event := tool.Event{Type: tool.EventProgress, ID: k.id, Tool: k.tool.FullName, Text: text}
	k.gate.ignoringPanic(func() { k.session.Caller.Emit(event) })
}

// amount words a number in a report of progress: 1.0 as 1, and 0.3333333 as 0.33.
func amount(number json.RawMessage) string {
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil || math.Abs(value) > 1e13 {
		return string(number)
	}
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
}
