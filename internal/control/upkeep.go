package control

import (
	"context"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
)

// These are the methods that look after scopes and the daemon.

func (s *session) status(ctx context.Context, c *tool.Caller, _ *StatusParams) (json.RawMessage, error) {
	return rawjson.Marshal(s.scope.Status(ctx, c)), nil
}

func (s *session) reload(ctx context.Context, c *tool.Caller, params *ReloadParams) (json.RawMessage, error) {
	if err := s.scope.Reload(params.Restart, params.environment()); err != nil {
		return nil, err
	}
	if len(params.Restart) > 0 {
		restarted := &tool.Caller{Servers: params.Restart}
		_, _ = s.scope.Router().Gate.View(ctx, restarted, tool.ToCall) // to wait for them; the status has any failure
	}
	return rawjson.Marshal(s.scope.Status(ctx, c)), nil
}

func (s *session) doctor(ctx context.Context, c *tool.Caller, _ *Common) (json.RawMessage, error) {
	findings, err := doctor.Examine(ctx, s.scope.Router(), c)
	return rawjson.Marshal(doctor.Report{Findings: append(s.scope.Checks(), findings...)}), err
}

func (s *session) open(params json.RawMessage) (json.RawMessage, error) {
	var opening Opening
	if rawjson.UnmarshalStrict(params, &opening) != nil {
		return nil, &rpc.Error{Code: CodeWrongDaemon, Message: errAnotherVersion().Error()}
	}
	return json.RawMessage("{}"), s.service.Daemon.Open(opening)
}

func (s *session) shutdown(raw json.RawMessage) (json.RawMessage, error) {
	var params ShutdownParams
	if rawjson.Kind(raw) == '{' {
		if err := rawjson.Unmarshal(raw, &params); err != nil {
			return nil, tool.Usagef("invalid params for shutdown: %w", err)
		}
	}
	return rawjson.Marshal(s.service.Daemon.Shutdown(s.scope, params)), nil
}
