package router

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A source is an MCP server as a [tool.Source], with its [tool.Resources].
type source struct {
	share  *mcpclient.Server
	latest atomic.Pointer[convertedListing]
}

type convertedListing struct {
	from *mcpclient.Listing
	to   *tool.Listing
}

// Start implements gate.Starter.
func (s *source) Start() { s.share.Start() }

func (s *source) List(ctx context.Context, need tool.Need) (*tool.Listing, error) {
	listing, err := s.fetch(ctx, need)
	if listing == nil {
		return nil, err
	}
	if known := s.latest.Load(); known != nil && known.from == listing {
		return known.to, nil
	}
	converted := &tool.Listing{
		Tools:        make([]tool.Tool, len(listing.Tools)),
		Instructions: listing.Instructions,
		Resources:    listing.Resources,
		Skipped:      listing.Skipped,
	}
	for i, t := range listing.Tools {
		converted.Tools[i] = tool.Tool{Name: t.Name, JSON: t.JSON, ReadOnly: t.ReadOnly, OpenWorld: t.OpenWorld}
	}
	s.latest.Store(&convertedListing{from: listing, to: converted})
	return converted, nil
}

func (s *source) fetch(ctx context.Context, need tool.Need) (*mcpclient.Listing, error) {
	switch need {
	case tool.AtHand:
		return s.share.Listing(), nil
	case tool.ToShow:
		return s.share.Show(ctx)
	case tool.ToCall:
		return s.share.Current(ctx)
	}
	return s.share.Refresh(ctx, 5*time.Second)
}

func (s *source) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	remote := remoteCall(call)
	remote.Tool = &mcpclient.Tool{Name: call.Tool.Name, ReadOnly: call.Tool.ReadOnly, OpenWorld: call.Tool.OpenWorld}
	remote.Arguments = call.Arguments
	remote.ReadOnly = call.ReadOnly
	return withFailure(s.share.Call(ctx, remote))
}

func (s *source) ListResources(ctx context.Context) (json.RawMessage, error) {
	return withFailure(s.share.Resources(ctx))
}

func (s *source) ReadResource(ctx context.Context, uri string, call tool.Call) (json.RawMessage, error) {
	return withFailure(s.share.ReadResource(ctx, uri, remoteCall(call)))
}

// remoteCall says who is asking, in mcpclient's terms.
func remoteCall(call tool.Call) mcpclient.Call {
	return mcpclient.Call{
		Timeout:  call.Caller.Timeout,
		Spent:    call.Spent,
		Admit:    call.Admit,
		Notice:   call.Caller.Notify,
		Caller:   call.Caller,
		Elicit:   call.Elicit,
		Progress: call.Progress,
	}
}

// withFailure marks a call that has no result as such. A server's own error stays as it is.
func withFailure(result json.RawMessage, err error) (json.RawMessage, error) {
	if lost, ok := errors.AsType[*mcpclient.CallError](err); ok {
		return nil, &tool.Failure{Err: err, Sent: lost.Sent, StateLost: errors.Is(err, mcpclient.ErrStateLost)}
	}
	return result, err
}
