package web

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// An eventStream is a body of server-sent events, whose messages are handled before mcp-go gets to read them.
// mcp-go rounds their numbers, and does not say which stream a notification came on.
// A boundedBody beneath it bounds what is kept here.
type eventStream struct {
	io.ReadCloser
	ctx     context.Context // of its request
	handler eventHandler

	line []byte // the start of a line that has not ended
	data []byte // of an event that has not ended
}

// An eventHandler is given each message that is not plainly a result.
type eventHandler interface {
	handleEvent(ctx context.Context, m wire.Message)
}

func (e *eventStream) Read(buffer []byte) (int, error) {
	n, err := e.ReadCloser.Read(buffer)
	chunk := buffer[:n]
	wholeEvents := len(e.line) == 0 && len(e.data) == 0 && endsEvent(chunk)
	if !wholeEvents || mayBeNews(chunk) {
		e.scan(chunk)
	}
	if err != nil {
		e.scan([]byte("\n\n"))
	}
	return n, err
}

func endsEvent(chunk []byte) bool {
	return bytes.HasSuffix(chunk, []byte("\n\n")) || bytes.HasSuffix(chunk, []byte("\n\r\n"))
}

func mayBeNews(data []byte) bool {
	return bytes.Contains(data, []byte(`"method"`)) || bytes.Contains(data, []byte(`"error"`))
}

func (e *eventStream) scan(chunk []byte) {
	for piece := range bytes.Lines(chunk) {
		e.line = append(e.line, piece...)
		if piece[len(piece)-1] != '\n' {
			return
		}
		line := bytes.TrimRight(e.line, "\r\n")
		e.line = nil
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		switch {
		case len(line) == 0:
			e.endEvent()
		case isData && len(e.data) == 0:
			e.data = data
		case isData:
			e.data = append(append(e.data, ' '), data...)
		}
	}
}

func (e *eventStream) endEvent() {
	data := bytes.TrimSpace(e.data)
	e.data = nil
	if !mayBeNews(data) {
		return
	}
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	if rawjson.Kind(data) == '{' && rawjson.Check(data) == nil {
		e.handler.handleEvent(e.ctx, wire.Split(wire.OneLine(data)))
	}
}

// streamableEvents reads the streams of Streamable HTTP beside mcp-go's transport.
type streamableEvents struct {
	client *Client
	peer   Peer
	// questions has the exact params of those that mcp-go is about to hand over, by questionKey.
	questions sync.Map
}

func (s *streamableEvents) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.client.http.Transport.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	events := strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
	if deliveryOf(request.Context()) == nil { // else keepTail has bounded it
		response.Body = &boundedBody{ReadCloser: response.Body, limit: s.client.limit, events: events}
	}
	if events {
		response.Body = &eventStream{ReadCloser: response.Body, ctx: request.Context(), handler: s}
	}
	return response, nil
}

// A questionKey has the delivery, since a server without sessions may use one id on several streams.
type questionKey struct {
	delivery *delivery
	id       string
}

func (s *streamableEvents) handleEvent(ctx context.Context, m wire.Message) {
	switch {
	case m.Method != "" && rawjson.Absent(m.ID):
		s.peer.Notified(ctx, m.Method, m.Params)
	case m.Method == string(mcp.MethodElicitationCreate) || wire.IsExtension(m.Method):
		var request transport.JSONRPCRequest
		if json.Unmarshal(m.Bytes(), &request) == nil { // else mcp-go never asks for it
			s.questions.Store(questionKey{delivery: deliveryOf(ctx), id: request.ID.String()}, m.Params)
		}
	}
}

// answer is mcp-go's handler of the server's requests.
func (s *streamableEvents) answer(
	ctx context.Context, request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	kept, _ := s.questions.LoadAndDelete(questionKey{delivery: deliveryOf(ctx), id: request.ID.String()})
	params, exact := kept.(json.RawMessage)
	if !exact {
		params = rawjson.Marshal(request.Params)
	}
	asked := wire.Message{ID: rawjson.Marshal(request.ID), Method: request.Method, Params: params}
	result, refusal := s.peer.Asked(ctx, asked)
	if refusal != nil {
		//nolint:nilerr // the refusal is the answer
		return transport.NewJSONRPCErrorResponse(request.ID, refusal.Code, refusal.Message, nil), nil
	}
	return transport.NewJSONRPCResultResponse(request.ID, result), nil
}
