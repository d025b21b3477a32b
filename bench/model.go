package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A model answers at once, and reads of a request only what it needs to check
// it. A strict stand-in would take longer than anything that is being timed.
type model struct {
	*httptest.Server
	play    atomic.Pointer[play]
	buffers sync.Pool

	recording atomic.Bool
	mu        sync.Mutex
	bodies    [][]byte
}

// A play is the same turn so many times, and then an answer.
type play struct {
	turns  int
	tool   string
	inputs []string      // one for each call of a turn
	pace   time.Duration // the time that each call takes to stream
}

func newModel() *model {
	m := &model{buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
	m.Server = httptest.NewServer(m)
	return m
}

// recorded ends a recording, and returns its requests.
func (m *model) recorded() (bodies [][]byte) {
	m.recording.Store(false)
	m.mu.Lock()
	defer m.mu.Unlock()
	bodies, m.bodies = m.bodies, nil
	return bodies
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	buffer := m.buffers.Get().(*bytes.Buffer)
	defer m.buffers.Put(buffer)
	buffer.Reset()
	must(buffer.ReadFrom(r.Body))
	p, body := m.play.Load(), buffer.Bytes()
	if m.recording.Load() {
		m.mu.Lock()
		m.bodies = append(m.bodies, bytes.Clone(body))
		m.mu.Unlock()
	}
	// Calls are numbered by turn, and the latest is near one end or the other.
	turn := 0
	if at := bytes.LastIndex(body[:historyEnd(body)], []byte(`"toolu_`)); at >= 0 {
		turn, _ = strconv.Atoi(string(body[at+7 : at+12]))
		if near := body[max(0, at-4096):min(len(body), at+4096)]; !bytes.Contains(near, []byte("pong")) || bytes.Contains(near, []byte(`"is_error":true`)) {
			http.Error(w, "the last result is wrong", http.StatusBadRequest)
			return
		}
	}
	ends := string(body[:min(len(body), 400)]) + string(body[max(0, len(body)-400):])
	tool := p.tool
	// The bridge's names have the server's in front, which is s unless the play names another.
	if strings.Contains(ends, `"max_tokens":32000`) && !strings.Contains(tool, "__") {
		tool = "s__" + tool
	}
	blocks, stop := []string{`{"type":"text","text":"finished"}`}, "end_turn"
	if turn+1 < p.turns {
		blocks, stop = nil, "tool_use"
		for i, input := range p.inputs {
			blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":"toolu_%05d%d","name":%q,"input":%s}`, turn+1, i, tool, input))
		}
	}
	const message = `{"id":"msg_1","type":"message","role":"assistant","model":"claude-sonnet-5-6","usage":{"input_tokens":1,"output_tokens":1},`
	if !strings.Contains(ends, `"stream":true`) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, message+`"stop_reason":%q,"content":[%s]}`, stop, strings.Join(blocks, ","))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, rest string) {
		_, _ = io.WriteString(w, "event: "+kind+"\ndata: {\"type\":\""+kind+`"`+rest+"}\n\n")
	}
	event("message_start", `,"message":`+message+`"content":[]}`)
	for i, block := range blocks {
		index, delta := `,"index":`+strconv.Itoa(i), `{"type":"text_delta","text":"finished"}`
		if block = strings.Replace(block, "finished", "", 1); stop == "tool_use" {
			block, delta = strings.Replace(block, p.inputs[i], "{}", 1), fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, p.inputs[i])
			if p.pace > 0 {
				_ = http.NewResponseController(w).Flush()
				time.Sleep(p.pace)
			}
		}
		event("content_block_start", index+`,"content_block":`+block)
		event("content_block_delta", index+`,"delta":`+delta)
		event("content_block_stop", index)
	}
	event("message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}`)
	event("message_stop", "")
}

// historyEnd is where the messages end: before the model's name for the runner, and at the body's end for the others.
func historyEnd(body []byte) int {
	if bytes.HasPrefix(body, []byte(`{"model"`)) {
		return len(body)
	}
	if end := bytes.Index(body, []byte(`],"model":`)); end >= 0 {
		return end
	}
	return len(body)
}
