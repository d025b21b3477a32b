package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// These are the methods that look after scopes and the daemon.

func (s *session) status(ctx context.Context, c *tool.Caller, params *StatusParams) (json.RawMessage, error) {
	if err := s.checkProfile(c); err != nil {
		return nil, err
	}
	status := s.scope.Status(ctx, c)
	status.Work = slices.DeleteFunc(s.service.Work.Items(), func(item work.Item) bool {
		return c.Profile != "" && item.Profile != c.Profile
	})
	status.Socket = s.entrance.Path
	if params.Client == nil {
		return rawjson.Marshal(status), nil
	}
	var err error
	status.Socket, err = s.scope.SocketFor(c.Environment)
	return rawjson.Marshal(status), err
}

func (s *session) reload(ctx context.Context, c *tool.Caller, params *ReloadParams) (json.RawMessage, error) {
	for _, name := range params.Restart {
		if c.Profile != "" && !slices.Contains(s.serversOf(c), name) {
			return nil, tool.Usagef("profile %q has no server named %q", c.Profile, name)
		}
	}
	if err := s.scope.Reload(router.Restart{Caller: c, Servers: params.Restart}); err != nil {
		return nil, err
	}
	if len(params.Restart) > 0 {
		restarted := &tool.Caller{Servers: params.Restart, Profile: c.Profile, Environment: c.Environment}
		_, _ = s.scope.Router().Gate.View(ctx, restarted, tool.ToCall) // to wait for them; the status has any failure
	}
	return s.status(ctx, c, &StatusParams{Common: params.Common})
}

func (s *session) doctor(ctx context.Context, c *tool.Caller, _ *Common) (json.RawMessage, error) {
	if err := s.checkProfile(c); err != nil {
		return nil, err
	}
	findings, err := doctor.Examine(ctx, s.scope.Router(), c)
	findings = s.narrowFindings(c, append(s.scope.Checks(c), findings...))
	return rawjson.Marshal(doctor.Report{Findings: findings}), err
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

func (s *session) answerQuestion(raw json.RawMessage) (json.RawMessage, error) {
	var params AnswerParams
	if err := rawjson.UnmarshalStrict(raw, &params); err != nil {
		return nil, tool.Usagef("invalid params for approvals/answer: %w", err)
	}
	answer := tool.Answer{Choice: tool.No, Reason: params.Reason}
	if params.Approve {
		answer = tool.Answer{Choice: tool.Once}
	}
	asked, err := s.service.Work.Answer(params.ID, answer, proc.Find(s.peer))
	return rawjson.Marshal(asked), err
}

func (s *session) handOver() (json.RawMessage, error) {
	handed, err := s.service.Daemon.HandOver(s.scope)
	return rawjson.Marshal(handed), err
}

// overview answers status with "all".
func (s *session) overview(params json.RawMessage) (json.RawMessage, error) {
	if !rawjson.Absent(rawjson.Get(params, "profile")) {
		return nil, tool.Usagef("all and profile exclude each other")
	}
	return rawjson.Marshal(s.service.Daemon.Overview()), nil
}

// token gives the endpoint's own key only to a request that names no profile, rightly or wrongly.
func (s *session) token(raw json.RawMessage) (json.RawMessage, error) {
	var params Common
	if err := readParams(raw, &params); err != nil {
		return nil, tool.Usagef("invalid params for token: %w", err)
	}
	if rawjson.Absent(rawjson.Get(raw, "profile")) {
		return rawjson.Marshal(Token{Token: s.service.Daemon.Token()}), nil
	}
	if params.Profile == "" {
		return nil, tool.Usagef(`"profile" must be the name of one of the config's profiles`)
	}
	token, err := s.service.Daemon.ProfileToken(params.Profile)
	return rawjson.Marshal(Token{Token: token, Profile: params.Profile}), err
}
