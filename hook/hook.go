// Package hook is what the author of an mcpbridge hook imports.
//
// A hook is a program that calls [Serve] from main. The daemon starts it and
// shows it every tool call, before and after. If it is missing, slow or dead,
// the call fails.
package hook

import (
	"encoding/json"
	"os"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/mcpbridge/mcpbridge/internal/hookrpc"
)

// A Call is one use of a tool.
type Call struct {
	Tool         string          `json:"tool"` // as Claude knows it, such as files__read_file
	Server       string          `json:"server"`
	Name         string          `json:"name"` // on its server
	Arguments    json.RawMessage `json:"arguments"`
	ReadOnly     bool            `json:"readOnly"`
	Via          string          `json:"via"` // cli, socket or http
	Conversation string          `json:"conversation"`
}

// A Hook has one step or both. They are called concurrently.
type Hook struct {
	// Before returns new arguments, or nil to keep them. An error refuses the
	// call, and is the reason that the model is given.
	Before func(call Call) (json.RawMessage, error)
	// After is given the whole MCP result, and returns a new one, or nil to
	// keep it. An error withholds the result.
	After func(call Call, result json.RawMessage) (json.RawMessage, error)
}

// Serve runs h until the daemon ends.
func Serve(h Hook) {
	go func(daemon int) {
		for os.Getppid() == daemon { // a killed daemon says no goodbye
			time.Sleep(200 * time.Millisecond)
		}
		os.Exit(0)
	}(os.Getppid())
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: hookrpc.Handshake,
		Plugins:         plugin.PluginSet{hookrpc.Name: hookrpc.Plugin{Handle: h.handle}},
	})
}

func (h Hook) handle(step hookrpc.Step) (reply hookrpc.Reply) {
	var call Call
	err := json.Unmarshal(step.Call, &call)
	switch {
	case err != nil:
	case step.Result == nil && h.Before != nil:
		reply.JSON, err = h.Before(call)
	case step.Result != nil && h.After != nil:
		reply.JSON, err = h.After(call, step.Result)
	}
	if err != nil {
		return hookrpc.Reply{Refused: true, Reason: err.Error()}
	}
	return reply
}
