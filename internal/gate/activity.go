package gate

import (
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// noticeableWait is how long a wait for a server must be for a person to be told of it.
const noticeableWait = 100 * time.Millisecond

// reportStart tells c if it is kept waiting for server to start. The function that it returns ends the wait.
func (g *Gate) reportStart(c *tool.Caller, server *Server) (waited func()) {
	source, starts := server.Source.(interface{ Running() bool })
	if !c.Activity || !starts {
		return func() {}
	}
	emit := func(kind tool.EventType) {
		g.ignoringPanic(func() { c.Emit(tool.Event{Type: kind, Text: server.Name}) })
	}
	told := make(chan bool, 1)
	timer := time.AfterFunc(noticeableWait, func() {
		starting := !source.Running()
		if starting {
			emit(tool.EventStarting)
		}
		told <- starting
	})
	return func() {
		if !timer.Stop() && <-told {
			emit(tool.EventStarted)
		}
	}
}
