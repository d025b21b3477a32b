package session

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

var logLevels = []string{"emergency", "alert", "critical", "error", "warning", "notice", "info", "debug"}

// verbosity is 0 for what is no level.
func verbosity(level string) int { return slices.Index(logLevels, level) + 1 }

// askForLogs lowers the level of a server of the handshake era, which has one for the whole connection.
// The call goes ahead whatever the server makes of that.
func (f *Flight) askForLogs() {
	const patience = 2 * time.Second
	c := f.conn
	if f.call.LogLevel == "" || c.Modern() || !c.offers("logging") {
		return
	}
	c.settingLevel.Lock()
	defer c.settingLevel.Unlock()
	wanted := verbosity(f.call.LogLevel)
	if wanted <= c.verbosity {
		return
	}
	ctx, cancel := context.WithTimeout(f.ctx, patience)
	defer cancel()
	params := rawjson.Object{{Key: "level", Value: rawjson.String(f.call.LogLevel)}}
	_, err := c.request(ctx, string(mcp.MethodSetLogLevel), params, nil)
	forgetAbandoned(err)
	if !failure.IsUnsent(err) {
		c.verbosity = wanted
	}
}

// logged passes a log message to the one caller that it can be for, or to all if it is for none.
func (c *Conn) logged(f *Flight, params json.RawMessage) {
	c.output.add("log", rawjson.Get(params, "data"))
	params = c.output.mask.Clean(params)
	if !isObject(params) {
		return
	}
	if f == nil {
		var idle bool
		f, idle = c.logReader()
		if idle {
			c.owner.Announced(string(mcp.MethodNotificationMessage), params)
		}
	}
	if f != nil && f.call.Log != nil && f.ctx.Err() == nil {
		f.call.Log(params)
	}
}

// logReader returns the flight, if any, for a message that came on no call's own stream.
func (c *Conn) logReader() (reader *Flight, idle bool) {
	if at := c.gaveUp.Load(); at != nil && time.Since(*at) < lateGrace { // that call may still be running
		return nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kind == kindHTTP || c.onlyCallerLocked() == nil {
		return nil, len(c.flights) == 0
	}
	for _, f := range c.flights {
		if f.call.Log == nil || f.ctx.Err() != nil {
			continue
		}
		if reader == nil || verbosity(f.call.LogLevel) > verbosity(reader.call.LogLevel) {
			reader = f
		}
	}
	return reader, false
}
