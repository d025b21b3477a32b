// Package hook is what the author of an mcpbridge hook imports.
//
// A hook is a program that calls [Serve] from main. The daemon starts it and
// shows it every tool call, before and after. If it is missing, slow or dead,
// the call fails.
package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/mcpbridge/mcpbridge/internal/hookrpc"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// A Call is one use of a tool.
type Call struct {
	Tool         string          `json:"tool"` // as Claude knows it, such as files__read_file
	Server       string          `json:"server"`
	Name         string          `json:"name"` // on its server
	Arguments    json.RawMessage `json:"arguments"`
	ReadOnly     bool            `json:"readOnly"`
	Via          string          `json:"via"`     // cli, socket, http or mcp
	Profile      string          `json:"profile"` // the caller's, or ""
	Conversation string          `json:"conversation"`
	// A script has an ID, which is the Parent of each call that it makes.
	ID     string `json:"id"`
	Parent string `json:"parent"`
}

// A Hook has one step or both. They are called concurrently, and a panic in
// one fails only its call.
type Hook struct {
	// Before returns new arguments, or nil to keep them. An error refuses the
	// call, and is the reason that the model is given.
	Before func(call Call) (json.RawMessage, error)
	// After is given the whole MCP result, and returns a new one, or nil to
	// keep it. An error withholds the result.
	After func(call Call, result json.RawMessage) (json.RawMessage, error)
}

// Serve runs h until the daemon ends. On Linux it first hides the program's
// environment from /proc; [os.Getenv] works as before.
func Serve(h Hook) {
	proc.Conceal()
	go exitWithout(os.Getppid())
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: hookrpc.Handshake,
		Plugins:         plugin.PluginSet{hookrpc.Name: hookrpc.Plugin{Handle: h.handle}},
	})
}

// exitWithout watches the daemon, since one that is killed says no goodbye.
func exitWithout(daemon int) {
	for os.Getppid() == daemon {
		time.Sleep(200 * time.Millisecond)
	}
	os.Exit(0)
}

func (h Hook) handle(step hookrpc.Step) (reply hookrpc.Reply) {
	defer func() {
		if value := recover(); value != nil {
			reply = panicked(value)
		}
	}()
	changed, err := h.run(step)
	if err != nil {
		return hookrpc.Reply{
			Refused: true,
			Reason:  err.Error(),
		}
	}
	return hookrpc.Reply{JSON: changed}
}

func (h Hook) run(step hookrpc.Step) (json.RawMessage, error) {
	var call Call
	if err := json.Unmarshal(step.Call, &call); err != nil {
		return nil, err
	}
	switch {
	case step.Result == nil && h.Before != nil:
		return h.Before(call)
	case step.Result != nil && h.After != nil:
		return h.After(call, step.Result)
	}
	return nil, nil
}

// panicked passes on only the runtime's own words. The model reads the reason,
// and any other value may quote the result that the hook was to hide.
func panicked(value any) hookrpc.Reply {
	reason := fmt.Sprintf("a value of type %T", value)
	if err, ok := value.(runtime.Error); ok {
		reason = err.Error()
	}
	return hookrpc.Reply{
		Refused:  true,
		Reason:   reason,
		Panicked: true,
	}
}
