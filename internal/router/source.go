package router

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A source is an MCP server as a [tool.Source], with its [tool.Resources]. It implements [gate.Relay].
type source struct {
	share    *mcpclient.Server
	entry    *entry
	owner    owner
	resolved Resolved
	latest   atomic.Pointer[convertedListing]
}

type convertedListing struct {
	from   *mcpclient.Listing
	to     *tool.Listing
	turned map[string]bool // the read-only tools that were writes before
}

// Start implements [gate.Starter].
func (s *source) Start() { s.share.Start() }

// Running lets the gate tell a slow start from a slow listing.
func (s *source) Running() bool { return s.share.Status().State == mcpclient.Ready }

func (s *source) List(ctx context.Context, need tool.Need) (*tool.Listing, error) {
	return s.converted(s.fetch(ctx, need))
}

// ListWithin implements [gate.Hurrier].
func (s *source) ListWithin(ctx context.Context, patience time.Duration) (*tool.Listing, error) {
	listing, err := s.share.ShowWithin(ctx, patience)
	if errors.Is(err, mcpclient.ErrSlow) {
		return nil, gate.ErrSlow
	}
	return s.converted(listing, err)
}

func (s *source) converted(listing *mcpclient.Listing, err error) (*tool.Listing, error) {
	if listing == nil {
		return nil, err
	}
	if known := s.latest.Load(); known != nil && known.from == listing {
		return known.to, nil
	}
	converted := s.convert(listing)
	turned := s.noteWrites(slices.Concat(converted.Tools, converted.AppTools))
	s.latest.Store(&convertedListing{from: listing, to: converted, turned: turned})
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

var errUnknownClient = errors.New("not run: this server gives each client a copy of its own, and a request " +
	"without a session does not say whose it is; add ?client=NAME to the bridge's URL, with a name for each client")

func (s *source) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	if s.owner.private && call.Caller.Client == tool.UnknownClient {
		return nil, &tool.Failure{Err: errUnknownClient}
	}
	share, release := s.shareFor(call.Caller)
	if share == nil {
		return nil, &tool.Failure{Err: errors.New("not run: the config changed just then; make the call again")}
	}
	defer release()
	remote := remoteCall(call)
	remote.Tool = &mcpclient.Tool{Name: call.Tool.Name, ReadOnly: call.Tool.ReadOnly, OpenWorld: call.Tool.OpenWorld}
	remote.Tool.ForApp = s.isForApp(call.Tool)
	remote.Arguments = call.Arguments
	remote.ReadOnly = call.ReadOnly
	return withFailure(share.Call(ctx, remote))
}

// shareFor returns the copy that takes c's call. For a run that is another one if this is in use by another run.
func (s *source) shareFor(c *tool.Caller) (share *mcpclient.Server, release func()) {
	isProjects := s.owner.private && s.owner.user == ""
	if !isProjects || c.Run == "" || s.entry.router.opts.Runs.take(c.Run, seat{server: s.entry.spec.Name, owner: s.owner}) {
		return s.share, func() {}
	}
	own := s.entry.hold(c)
	if own == nil {
		return nil, nil
	}
	return own.share, own.share.Release
}

// isForApp reports whether t was listed for the server's own app.
func (s *source) isForApp(t tool.Tool) bool {
	known := s.latest.Load()
	return known != nil && slices.ContainsFunc(known.to.AppTools, func(other tool.Tool) bool {
		return bytes.Equal(other.JSON, t.JSON)
	})
}

func (s *source) ListResources(ctx context.Context) (json.RawMessage, error) {
	resources, err := s.share.Resources(ctx)
	resources, _ = s.forModel(resources)
	return withFailure(resources, err)
}

func (s *source) ReadResource(ctx context.Context, uri string, call tool.Call) (json.RawMessage, error) {
	return withFailure(s.share.ReadResource(ctx, uri, remoteCall(call)))
}

func (s *source) Items(ctx context.Context, method string, need tool.Need) ([]json.RawMessage, error) {
	fetch := s.share.Items
	if need == tool.AtHand {
		fetch = s.share.ItemsAtHand
	}
	listed, err := fetch(ctx, mcpclient.Kind(method))
	items := make([]json.RawMessage, len(listed))
	for i, item := range listed {
		items[i], _ = s.forModel(item)
	}
	return items, err
}

func (s *source) Request(
	ctx context.Context, method string, params json.RawMessage, call tool.Call,
) (json.RawMessage, error) {
	if !call.ReadOnly && s.owner.private && call.Caller.Client == tool.UnknownClient {
		return nil, &tool.Failure{Err: errUnknownClient}
	}
	remote := remoteCall(call)
	remote.ReadOnly = call.ReadOnly
	return withFailure(s.share.Request(ctx, method, params, remote))
}

func (s *source) Notify(ctx context.Context, method string, params json.RawMessage, call tool.Call) error {
	_, err := withFailure(nil, s.share.Notify(ctx, method, params, remoteCall(call)))
	return err
}

func (s *source) Subscribe(ctx context.Context, uri string, updated func(json.RawMessage)) (stop func(), err error) {
	return s.share.Subscribe(ctx, uri, updated)
}

// remoteCall says who is asking, in mcpclient's terms.
func remoteCall(call tool.Call) mcpclient.Call {
	var trace func(string)
	if call.Caller.Trace {
		trace = func(line string) { call.Caller.Emit(tool.Event{Type: tool.EventTrace, Text: line}) }
	}
	return mcpclient.Call{
		Trace:        trace,
		ForModel:     call.Authority.Origin == tool.Model || !call.Authority.Unmasked,
		Timeout:      call.Caller.Timeout,
		Spent:        call.Spent,
		Patient:      call.Caller.Via == "mcp",
		Admit:        call.Admit,
		Notice:       call.Caller.Notify,
		Caller:       person(call.Caller),
		Elicit:       call.Elicit,
		Progress:     call.Progress,
		WantsSession: call.WantsSession,
		Meta:         call.Meta,
		Log:          call.Log,
		LogLevel:     call.LogLevel,
		Passthrough:  mcpclient.Passthrough(call.Passthrough),
	}
}

// person is the same for the calls of one request, and for all those of one MCP client.
func person(c *tool.Caller) any {
	if c.Client != "" && c.Client != tool.UnknownClient {
		return c.Client
	}
	return c
}

// withFailure marks a call that has no result as such. A server's own error stays as it is.
func withFailure(result json.RawMessage, err error) (json.RawMessage, error) {
	if lost, ok := errors.AsType[*mcpclient.CallError](err); ok {
		return nil, &tool.Failure{Err: err, Sent: lost.Sent, StateLost: errors.Is(err, mcpclient.ErrStateLost)}
	}
	return result, err
}

// Installing names the package that is being fetched for the server, if one is.
func (s *source) Installing() string { return s.share.Status().Installing }
