package mcplink

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A request is one of the client's.
type request struct {
	wire.Message
	size     int
	repeated bool
}

// repeatable reports whether the request runs nothing, and so can be sent to the next daemon.
func (q *request) repeatable() bool {
	return !q.repeated && !wire.IsExtension(q.Method) && !slices.Contains([]mcp.MCPMethod{
		mcp.MethodToolsCall, mcp.MethodResourcesRead, mcp.MethodPromptsGet,
	}, mcp.MCPMethod(q.Method))
}

// mostCalled bounds the names of tools that are remembered.
const mostCalled = 1000

// state is what a link knows of its client.
type state struct {
	connection *connection // nil while there is none
	// open has the unanswered requests, and questions the daemon's own id for each of its requests, by the client's id.
	open      map[string]*request
	questions map[string]json.RawMessage
	// standing has the requests whose effect lasts, by what they are about.
	standing map[string]wire.Message
	called   map[string]bool
}

func newState() state {
	return state{
		open:      make(map[string]*request),
		questions: make(map[string]json.RawMessage),
		standing:  make(map[string]wire.Message),
		called:    make(map[string]bool),
	}
}

// The keys of standing. They sort in the order in which their requests must be made.
const (
	handshakeKey    = "1 handshake"
	logLevelKey     = "2 log level"
	subscriptionKey = "3 subscription to "
	listenKey       = "4 listen "
)

// answered notes what the answer to q means for a later daemon, and reports whether the client waits for it.
func (s *state) answered(q *request, answer wire.Message) (forClient bool) {
	if answer.Error != nil {
		return true
	}
	switch mcp.MCPMethod(q.Method) {
	case mcp.MethodToolsCall:
		s.noteCall(q, answer.Result)
	case mcp.MethodInitialize:
		s.standing[handshakeKey] = q.Message
	case mcp.MethodSetLogLevel:
		s.standing[logLevelKey] = q.Message
	case mcp.MethodResourcesSubscribe:
		s.standing[subscriptionKey+rawjson.Text(q.Params, "uri")] = q.Message
	case mcp.MethodResourcesUnsubscribe:
		delete(s.standing, subscriptionKey+rawjson.Text(q.Params, "uri"))
	case mcp.MethodSubscriptionsListen:
		s.standing[listenKey+string(q.ID)] = q.Message
		return false
	default:
	}
	return true
}

func (s *state) noteCall(q *request, result json.RawMessage) {
	name := rawjson.Text(q.Params, "name")
	if name == mcpserver.CallTool || name == mcpserver.ReadOnlyCallTool {
		name = rawjson.Text(q.Params, "arguments", "name")
	}
	if !s.called[name] && len(s.called) < mostCalled && !rawjson.Bool(result, "isError") {
		s.called[name] = true
	}
}

// hasCalls reports whether a request is open that could not be sent again.
func (s *state) hasCalls() bool {
	for _, q := range s.open {
		if !q.repeatable() {
			return true
		}
	}
	return false
}

// cancel forgets a request, and reports whether there was one.
func (s *state) cancel(id json.RawMessage) bool {
	_, open := s.open[string(id)]
	_, listens := s.standing[listenKey+string(id)]
	delete(s.open, string(id))
	delete(s.standing, listenKey+string(id))
	return open || listens
}

func (s *state) standingRequests() []wire.Message {
	var requests []wire.Message
	for _, key := range slices.Sorted(maps.Keys(s.standing)) {
		requests = append(requests, s.standing[key])
	}
	return requests
}
