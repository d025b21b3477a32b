package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Subscribe is [Relay.Subscribe] on c's copy of a server. It ends with that copy, so repeat it
// after a change of config. Hooks and the log get it as a call. No one is asked, so it is only
// for resources that c is shown.
func (g *Gate) Subscribe(
	ctx context.Context, c *tool.Caller, server, uri string, updated func(json.RawMessage),
) (stop func(), err error) {
	session := &Session{Caller: c, Authority: tool.Authority{Origin: tool.User, OfferedAll: true}}
	sub := &subscription{updated: updated}
	ending := g.Relay(ctx, session, Relayed{
		Server:       server,
		Part:         Resources,
		Params:       rawjson.With(nil, "subscribe", rawjson.String(uri)),
		subscription: sub,
	})
	err = cmp.Or(ending.Err, ending.SourceErr)
	if err == nil && sub.stop == nil { // a hook has reworded the server's refusal
		err = errors.New("the server refused the subscription")
	}
	if err != nil && sub.stop != nil {
		sub.stop()
	}
	if err != nil {
		return nil, err
	}
	return sub.stop, nil
}

type subscription struct {
	updated func(json.RawMessage)
	stop    func() // set once it is made
}
