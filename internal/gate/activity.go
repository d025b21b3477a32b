package gate

import (
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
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
		_ = panics.Catch(&g.opts.Log, func() error { // the request can do without the event
			c.Emit(tool.Event{Type: kind, Text: server.Name})
			return nil
		})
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

// amount words a number in a report of progress: 1.0 as 1, and 0.3333333 as 0.33.
func amount(number json.RawMessage) string {
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil || math.Abs(value) > 1e13 {
		return string(number)
	}
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
}
