package web

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
)

// A stage is how far a request has come over HTTP. Nothing else decides whether it may have run.
type stage int

const (
	// stageUnsent: it had no connection, or its POST was turned away before any tool could see it.
	stageUnsent stage = iota
	// stageSent: the server may have it.
	stageSent
	// stageAccepted: its POST got a 2xx. Whatever fails after that, such as the GET
	// that resumes its stream, says nothing of the request itself.
	stageAccepted
)

// turnedAway are the statuses with which HTTP itself declines a request. Others,
// such as 400, 404 and 500, can as well come from inside a tool.
var turnedAway = []int{
	http.StatusMovedPermanently,
	http.StatusTemporaryRedirect,
	http.StatusPermanentRedirect,
	http.StatusUnauthorized,
	http.StatusForbidden,
	http.StatusMethodNotAllowed,
	http.StatusNotAcceptable,
	http.StatusProxyAuthRequired,
	http.StatusLengthRequired,
	http.StatusRequestEntityTooLarge,
	http.StatusUnsupportedMediaType,
	http.StatusMisdirectedRequest,
	http.StatusTooManyRequests,
	http.StatusRequestHeaderFieldsTooLarge,
}

// A delivery follows one JSON-RPC request through all the HTTP requests that are made for it.
type delivery struct {
	id    int64
	limit func() int // of a message, in bytes
	abort context.CancelCauseFunc
	held  atomic.Pointer[json.RawMessage] // its result, if that is large

	mu    sync.Mutex
	stage stage
	tail  []byte // the end of what its 2xx answers held
	kind  string // their media type
}

type deliveryKey struct{}

// deliveryOf is nil for the context of an HTTP request that is made for no JSON-RPC request.
func deliveryOf(ctx context.Context) *delivery {
	d, _ := ctx.Value(deliveryKey{}).(*delivery)
	return d
}

func (d *delivery) reached() stage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stage
}

func (d *delivery) reach(s stage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stage = s
}

// A tracker keeps the stage of each delivery. It lies beneath sign-ins and
// redirects, so it sees every POST to the server, and nothing else that they send.
type tracker struct {
	base http.RoundTripper
	mask *mask.Masker
}

func (t tracker) RoundTrip(request *http.Request) (*http.Response, error) {
	t.mask.Learn("Authorization", request.Header.Get("Authorization"))
	d := deliveryOf(request.Context())
	if d == nil || d.reached() == stageAccepted {
		d = new(delivery) // no one asks how far this one gets
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { d.reach(stageSent) }}
	response, err := t.base.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	switch {
	case failure.Unreachable(err): // net/http dials again only if the first connection took nothing
		d.reach(stageUnsent)
	case err != nil:
	case response.StatusCode < http.StatusMultipleChoices:
		d.reach(stageAccepted)
	case declined(response, t.readAhead(response)):
		d.reach(stageUnsent)
	}
	return response, err
}

// readAhead replaces a refusal's body with its start, which it returns.
func (t tracker) readAhead(response *http.Response) []byte {
	start, _ := io.ReadAll(io.LimitReader(response.Body, mostKept))
	start = t.mask.Clean(start) // now, since a quotation may end in the middle of a secret
	response.ContentLength = -1
	response.Body = readCloser{Reader: bytes.NewReader(start), Closer: response.Body}
	return start
}

// declined reports whether HTTP itself turned a request away. An answer with the
// request's id may be the tool's own, unless it asks for credentials.
func declined(response *http.Response, body []byte) bool {
	challenged := response.StatusCode == http.StatusUnauthorized || response.Header.Get("WWW-Authenticate") != ""
	return slices.Contains(turnedAway, response.StatusCode) && (challenged || errorIn(body) == nil || !hasID(body))
}

// mostKept bounds the part of a body that is kept for the server's words.
const mostKept = 16 << 10

// keepTail keeps the end of a 2xx answer, since mcp-go drops what it cannot match to the request.
func (d *delivery) keepTail(response *http.Response) {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	d.mu.Lock()
	d.kind = kind
	d.mu.Unlock()
	bounded := &boundedBody{ReadCloser: response.Body, limit: d.limit, events: kind == "text/event-stream", delivery: d}
	body := io.TeeReader(bounded, d)
	switch kind {
	case "text/event-stream":
		body = resumable{&holdingBody{body: bufio.NewReader(body), delivery: d, events: true}}
	case "application/json":
		if response.ContentLength > heldAbove { // one of unknown length may be left open after its message
			body = &holdingBody{body: bufio.NewReaderSize(body, heldAbove), delivery: d}
		}
	default: // mcp-go would not read it
		start, _ := io.ReadAll(io.LimitReader(body, mostKept))
		body = bytes.NewReader(start)
	}
	response.Body = readCloser{Reader: body, Closer: response.Body}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// resumable makes a stream that broke look as if it had ended, as mcp-go resumes only those.
type resumable struct{ stream io.Reader }

func (r resumable) Read(buffer []byte) (int, error) {
	n, err := r.stream.Read(buffer)
	if err != nil {
		return n, io.EOF
	}
	return n, nil
}

func (d *delivery) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tail = append(d.tail, data[max(0, len(data)-mostKept):]...)
	d.tail = d.tail[max(0, len(d.tail)-mostKept):]
	return len(data), nil
}

// keptRefusal returns the last JSON-RPC error in the answers, or else the text of one that is not JSON-RPC.
func (d *delivery) keptRefusal() (refusal *failure.RPCError, text string) {
	d.mu.Lock()
	tail, kind := bytes.Clone(d.tail), d.kind
	d.mu.Unlock()
	if kind != "text/event-stream" {
		// A result that was cut is not quoted, since hooks must see a result first.
		cut := kind == "application/json" && rawjson.Check(tail) != nil
		if !cut && !bytes.Contains(tail, []byte(`"result"`)) {
			text = string(tail)
		}
		return errorIn(tail), text
	}
	for line := range bytes.Lines(tail) {
		data, _ := bytes.CutPrefix(line, []byte("data:"))
		if found := errorIn(bytes.TrimSpace(data)); found != nil {
			refusal = found
		}
	}
	return refusal, ""
}
