// Package kit has what the commands share: the global flags, the link to the daemon,
// and their ways to read, print and complete. Start with [App.Request].
package kit

import (
	"errors"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// An App holds the global flags, and what every command needs.
type App struct {
	ConfigFile string
	Dir        string
	NoDaemon   bool
	JSON       bool
	OnlyServer string // the SERVER of mcp

	State  store.Dir
	Screen terminal.Screen
}

// IsUsage reports whether err is the fault of the command line or the config.
func IsUsage(err error) bool {
	if remote, ok := errors.AsType[control.RemoteError](err); ok {
		return remote.RPC.Code == rpc.CodeInvalidParams || remote.RPC.Code == control.CodeWrongDaemon
	}
	_, usage := errors.AsType[tool.UsageError](err)
	return usage
}

// ErrShown is a failure that the command's output has already explained.
var ErrShown = errors.New("failed")
