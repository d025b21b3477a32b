package control

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A Host is the daemon behind a Service.
type Host interface {
	// Refresh picks up a changed config, and the variables in env that servers lack.
	Refresh(env map[string]string)
	// Serves reports why this is not the daemon for source.
	Serves(source config.Source, env map[string]string) error
	Reload(restart []string, env map[string]string) error
	Status(ctx context.Context) Status
	Notices() []string
	Limits() config.Limits
	Checks() []doctor.Finding
	Shutdown()
}

// A Service answers the socket's methods.
type Service struct {
	Host   Host
	Router *bridge.Router
	State  store.Dir
	Log    zerolog.Logger
	// Dir and Credentials stand in for those of a caller that gives none.
	Dir         string
	Credentials claude.Credentials

	clients sync.Map // its keys are the open connections
}

func (s *session) dispatch(ctx context.Context, request *rpc.Request) (json.RawMessage, error) {
	sv := s.service
	switch request.Method {
	case "tools/call":
		return method(ctx, s, request, sv.call)
	case "tools/execute":
		return method(ctx, s, request, func(ctx context.Context, c *bridge.Caller, params *ExecuteParams) (json.RawMessage, error) {
			if params.Turn == nil {
				params.Turn = request.Params
			}
			return sv.Router.Execute(ctx, c, params.Turn)
		})
	case "tools/list":
		return method(ctx, s, request, sv.list)
	case "tools/describe":
		return method(ctx, s, request, sv.describe)
	case "tools/search":
		return method(ctx, s, request, sv.search)
	case "run":
		return method(ctx, s, request, sv.run)
	case "status":
		return method(ctx, s, request, func(ctx context.Context, _ *bridge.Caller, _ *Common) (json.RawMessage, error) {
			return rawjson.Marshal(sv.Host.Status(ctx)), nil
		})
	case "reload":
		return method(ctx, s, request, sv.reload)
	case "doctor":
		return method(ctx, s, request, sv.doctor)
	case "shutdown": // it takes no params, so that any build can stop any other
		sv.Host.Shutdown()
		return json.RawMessage("{}"), nil
	}
	return nil, &rpc.Error{Code: rpc.CodeMethodNotFound, Message: fmt.Sprintf("there is no method %q; there are tools/list, tools/describe, "+
		"tools/search, tools/execute, tools/call, run, cancel, status, doctor, reload and shutdown", request.Method)}
}

// method reads a request's params, makes sure that it has come to the right
// daemon, and runs it. Unknown params are refused: a daemon that skipped one
// from a newer client could do what that client forbade.
func method[P any, PP interface {
	*P
	Params
}](ctx context.Context, s *session, request *rpc.Request, run func(context.Context, *bridge.Caller, PP) (json.RawMessage, error)) (json.RawMessage, error) {
	params := PP(new(P))
	var err error
	if raw := request.Params; request.Method == "tools/execute" && rawjson.Get(raw, "content") != nil {
		err = rawjson.Unmarshal(raw, params) // a message has any fields
	} else if !rawjson.Absent(raw) && string(raw) != "[]" {
		err = rawjson.UnmarshalStrict(raw, params)
	}
	common := params.Shared()
	if common.Client != nil {
		if wrong := s.checkClient(common, err); wrong != nil {
			return nil, &rpc.Error{Code: CodeWrongDaemon, Message: wrong.Error()}
		}
	}
	if err != nil {
		return nil, bridge.Usagef("invalid params for %s: %w", request.Method, err)
	}
	s.service.Host.Refresh(common.Env)
	c := s.caller(request, common)
	if common.Client != nil {
		s.notify(c, common.Client)
	}
	return run(ctx, c, params)
}

const upgradeHint = "run `mcpbridge stop`, and the next command starts a new one"

func (s *session) checkClient(common *Common, paramsErr error) error {
	client := common.Client
	if client.Protocol != Protocol || paramsErr != nil && client.Build != buildinfo.Build() {
		return fmt.Errorf("the running daemon is another version of mcpbridge (%s), which cannot serve this command; %s", buildinfo.Version(), upgradeHint)
	}
	return s.service.Host.Serves(client.Source, common.Env)
}

// notify gives a CLI each of the daemon's notices once.
func (s *session) notify(c *bridge.Caller, client *Client) {
	notices := s.service.Host.Notices()
	if client.Build != buildinfo.Build() {
		notices = append(notices, "the running daemon is another build of mcpbridge; to use this one, "+upgradeHint)
	}
	for _, notice := range notices {
		if _, given := s.noticed.LoadOrStore(notice, true); !given {
			c.Events(bridge.Event{Type: "notice", Text: notice})
		}
	}
}

func (sv *Service) reload(ctx context.Context, c *bridge.Caller, params *ReloadParams) (json.RawMessage, error) {
	if err := sv.Host.Reload(params.Restart, params.Env); err != nil {
		return nil, err
	}
	for _, name := range params.Restart { // wait for each; the status has any failure
		_, _ = sv.Router.ServerTools(ctx, &bridge.Caller{Servers: []string{name}, Env: c.Env})
	}
	return rawjson.Marshal(sv.Host.Status(ctx)), nil
}

func (sv *Service) doctor(ctx context.Context, c *bridge.Caller, _ *Common) (json.RawMessage, error) {
	findings, err := doctor.Examine(ctx, sv.Router, c)
	return rawjson.Marshal(doctor.Report{Findings: append(sv.Host.Checks(), findings...)}), err
}
