package gate

import (
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// noticeableWait is how long a wait for a server must be for a person to be told of it.
const noticeableWait = 100 * time.Millisecond

// reportStart tells c if it is kept waiting for server to start. The function that it returns ends the wait.
func (g *Gate) reportStart(c *tool.Caller, server *Server) (waited func()) {
	source, starts := server.Source.(interface {
		Running() bool
		Installing() string
	})
	if !c.Activity || !starts {
		return func() {}
	}
	emit := func(kind tool.EventType, text string) {
		g.ignoringPanic(func() { c.Emit(tool.Event{Type: kind, Text: text}) })
	}
	over, told := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(noticeableWait, func() {
		defer close(told)
		if source.Running() {
			return
		}
		emit(tool.EventStarting, server.Name)
		defer emit(tool.EventStarted, server.Name)
		for named := false; ; {
			select {
			case <-over:
				return
			case <-time.After(noticeableWait):
			}
			if spec := source.Installing(); spec != "" && !named {
				named = true
				emit(tool.EventNotice, "installing "+spec+" for "+server.Name+"; later starts are quick")
			}
		}
	})
	return func() {
		if !timer.Stop() {
			close(over)
			<-told
		}
	}
}
