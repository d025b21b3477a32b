package messages

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// runHeader has an answer's run id, as the call log and the ledger have it.
const runHeader = "Mcpbridge-Run-Id"

// refuseOverLimit has a status that no client retries, and says so to those that ask.
func refuseOverLimit(w http.ResponseWriter, why string) error {
	w.Header().Set("X-Should-Retry", "false")
	return Refuse(http.StatusPaymentRequired, "%s", why)
}

// passBilled passes a request on as a run of its own, since the daemon's key pays for it.
func (h *Handler) passBilled(w http.ResponseWriter, r *http.Request, body []byte) error {
	if r.URL.Path == CountTokensPath {
		h.pass(w, r, body)
		return nil
	}
	scope, _, leave, err := h.service.opts.Enter(r.Context())
	if err != nil {
		return Refuse(http.StatusServiceUnavailable, "%v", err)
	}
	caller := &tool.Caller{Via: "http", Run: rand.Text()}
	caller.Events = func(event tool.Event) { h.service.opts.Log.Warn().Msg(event.Text) }
	meter := scope.Agent.StartMeter(caller, rawjson.Parse(body).Text("model"), "")
	leave()
	w.Header().Set(runHeader, caller.Run)
	if err := meter.Check(); err != nil {
		meter.End(agent.StopDailyCost)
		return refuseOverLimit(w, err.Error())
	}
	billed := &billedAnswer{ResponseWriter: w, meter: meter}
	defer func() { // also when the proxy aborts
		if r.Context().Err() != nil {
			billed.end(agent.StopCancelled)
		}
		billed.end(agent.StopError)
	}()
	h.pass(billed, r, body)
	return nil
}

// A billedAnswer reads the usage out of an answer on its way to the caller.
// It is in the ledger before the caller has the answer's end, and can send another request.
type billedAnswer struct {
	http.ResponseWriter
	meter *agent.Meter

	unread     []byte // a whole message, or a stream's unfinished line
	usage      rawjson.Object
	uncounted  int // bytes of output since the API last counted it
	stopReason string
	ended      bool
}

func (b *billedAnswer) Unwrap() http.ResponseWriter { return b.ResponseWriter }

func (b *billedAnswer) Write(data []byte) (int, error) {
	b.unread = append(b.unread, data...)
	if !strings.HasPrefix(b.Header().Get("Content-Type"), "text/event-stream") {
		if bytes.HasSuffix(bytes.TrimSpace(data), []byte("}")) && rawjson.CheckSyntax(b.unread) == nil {
			b.note(b.unread, b.unread)
			b.end(agent.StopError)
		}
		return b.ResponseWriter.Write(data)
	}
	whole := bytes.LastIndexByte(b.unread, '\n') + 1
	for line := range bytes.Lines(b.unread[:whole]) {
		if event, ok := bytes.CutPrefix(line, []byte("data:")); ok && rawjson.CheckSyntax(event) == nil {
			b.event(bytes.TrimSpace(event))
		}
	}
	b.unread = b.unread[whole:]
	return b.ResponseWriter.Write(data)
}

func (b *billedAnswer) event(data []byte) {
	switch rawjson.Text(data, "type") {
	case "message_start":
		message := rawjson.Get(data, "message")
		b.note(message, message)
	case "content_block_delta":
		for key, value := range rawjson.Members(rawjson.Get(data, "delta")) {
			if key != "type" && key != "signature" {
				b.uncounted += len(value)
			}
		}
	case "message_delta":
		b.note(data, rawjson.Get(data, "delta"))
	case "message_stop":
		b.end(agent.StopError)
	}
}

// note takes the usage from one object, and the stop reason from another. Later counts replace earlier ones.
func (b *billedAnswer) note(counted, stopped []byte) {
	for key, value := range rawjson.Members(rawjson.Get(counted, "usage")) {
		if !rawjson.Absent(value) {
			b.usage.Set(key, value)
			b.uncounted = 0
		}
	}
	b.stopReason = rawjson.Text(stopped, "stop_reason")
}

// end records the run, once. Its outcome is the given one unless the model came to a stop.
func (b *billedAnswer) end(outcome string) {
	if b.ended {
		return
	}
	b.ended = true
	if b.usage != nil {
		const bytesPerToken = 4
		response := claude.Response{Message: rawjson.Object{{Key: "usage", Value: b.usage.JSON()}}.JSON()}
		usage := response.Usage()
		usage.Output += b.uncounted / bytesPerToken
		b.meter.Bill(usage)
	}
	switch b.stopReason {
	case "":
	case "end_turn", "stop_sequence", "tool_use":
		outcome = agent.OutcomeOK
	default:
		outcome = b.stopReason
	}
	b.meter.End(outcome)
}
