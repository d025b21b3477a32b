// Package hookrpc is the go-plugin protocol between the daemon and a hook.
package hookrpc

import (
	"encoding/json"
	"net/rpc"

	"github.com/hashicorp/go-plugin"
)

// Handshake tells a hook from any other program, and this protocol from a later one.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "MCPBRIDGE_HOOK", MagicCookieValue: "1"}

// Name is the plugin's name, and Method its one method.
const (
	Name   = "hook"
	Method = "Plugin.Step"
)

// A Step is the before step of a call, or the after step if it has a Result.
type Step struct {
	// Call is JSON, so that fields can be added without breaking a hook.
	Call   json.RawMessage
	Result json.RawMessage
}

// A Reply has the new arguments or result, or nothing to keep them.
type Reply struct {
	JSON    json.RawMessage
	Refused bool
	Reason  string
	// Panicked comes with Refused, so that a daemon that does not know it fails closed too.
	Panicked bool
}

// Plugin serves Handle in a hook. In the daemon it dispenses an *rpc.Client.
type Plugin struct{ Handle func(Step) Reply }

// Server implements plugin.Plugin.
func (p Plugin) Server(*plugin.MuxBroker) (any, error) { return &service{p.Handle}, nil }

// Client implements plugin.Plugin.
func (Plugin) Client(_ *plugin.MuxBroker, client *rpc.Client) (any, error) { return client, nil }

type service struct{ handle func(Step) Reply }

func (s *service) Step(step Step, reply *Reply) error {
	*reply = s.handle(step)
	return nil
}
