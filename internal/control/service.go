package control

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// A Scope is what the callers with the same config files see.
type Scope interface {
	Router() *router.Router
	Limits() config.Limits
	// Provider returns that of a run, which may have named one.
	Provider(named string) (string, error)
	// IdleLimit is limits.idle, or its default.
	IdleLimit() time.Duration
	Log() *zerolog.Logger
	// Dir stands in for that of a caller that gives none.
	Dir() string
	// SocketFor returns a socket on which a client that brings nothing has the values of env.
	SocketFor(env *environ.Environment) (string, error)
	// Source names the config, and says whether a caller in another directory would get other servers from it.
	Source() (source config.Source, followsDir bool)

	// Serves reports why this is not the scope for source.
	Serves(source config.Source) error
	// ServesProject reports why a socket that was given out in a project's folder no longer has that project's config.
	ServesProject(folder string) error
	// Refresh picks up a changed config.
	Refresh()
	// Reload reads the config again, and restarts what it is told to.
	Reload(router.Restart) error
	// Status has only the servers and notices of c's profile.
	Status(ctx context.Context, c *tool.Caller) Status
	Notices() []config.Notice
	Checks(c *tool.Caller) []doctor.Finding
}

// A Daemon holds the scopes. Its methods that stop something return before that is done.
type Daemon interface {
	// Open has a scope listen on its socket.
	Open(Opening) error
	Overview() Overview
	// Token returns the endpoint's key, and ProfileToken that of a profile, which it makes
	// if there is none. Both are "" if the daemon has no endpoint.
	Token() string
	ProfileToken(name string) (string, error)
	// Shutdown closes a scope, or every one if that is nil.
	Shutdown(scope Scope, params ShutdownParams) ShutDown
	// HandOver is Shutdown for a service that takes over: the work in flight may finish.
	HandOver(scope Scope) (HandedOver, error)
}

// A Service answers the methods of a daemon's sockets.
type Service struct {
	Daemon Daemon
	State  store.Dir
	Work   *work.Table

	clients sync.Map // each open connection's session
}

func (s *session) dispatch(ctx context.Context, request *rpc.Request) (json.RawMessage, error) {
	switch request.Method {
	case "tools/call":
		return inScope(ctx, s, request, s.call)
	case "permissions/list":
		return inScope(ctx, s, request, s.listPermissions)
	case "permissions/check":
		return inScope(ctx, s, request, s.checkPermission)
	case "tools/execute":
		return inScope(ctx, s, request, s.execute)
	case "script":
		return inScope(ctx, s, request, s.script)
	case "tools/list":
		return inScope(ctx, s, request, s.list)
	case "tools/describe":
		return inScope(ctx, s, request, s.describe)
	case "tools/search":
		return inScope(ctx, s, request, s.search)
	case "prompts/list":
		return inScope(ctx, s, request, s.listPrompts)
	case "prompts/get":
		return inScope(ctx, s, request, s.getPrompt)
	case "run":
		return inScope(ctx, s, request, s.run)
	case "connection/open":
		return inScope(ctx, s, request, s.openConnection)
	case "mcp/open":
		return s.openMCP(ctx, request)
	case "reload":
		return inScope(ctx, s, request, s.reload)
	case "server/check":
		return inScope(ctx, s, request, s.check)
	case "doctor":
		return inScope(ctx, s, request, s.doctor)
	case "status":
		if rawjson.Bool(request.Params, "all") {
			return s.overview(request.Params)
		}
		return inScope(ctx, s, request, s.status)
	case "approvals/list":
		return rawjson.Marshal(s.service.Work.Questions()), nil
	case "approvals/answer":
		return s.answerQuestion(request.Params)
	case "work/cancel":
		return json.RawMessage("{}"), s.service.Work.Cancel(rawjson.Text(request.Params, "id"))
	case "shutdown":
		return s.shutdown(request.Params)
	case "token":
		return s.token(request.Params)
	case "scope/open":
		return s.open(request.Params)
	case "handover":
		return s.handOver()
	}
	message := fmt.Sprintf("there is no method %q; there are tools/list, tools/describe, tools/search, "+
		"tools/execute, tools/call, prompts/list, prompts/get, script, run, cancel, status, doctor, "+
		"permissions/list, permissions/check, approvals/list, approvals/answer, work/cancel, "+
		"server/check, connection/open, token, reload and shutdown",
		request.Method)
	return nil, &rpc.Error{Code: rpc.CodeMethodNotFound, Message: message}
}

// inScope reads a request's params, makes sure that it has come to the right scope, and runs it.
func inScope[P any, PP interface {
	*P
	Params
}](
	ctx context.Context, s *session, request *rpc.Request,
	run func(context.Context, *tool.Caller, PP) (json.RawMessage, error),
) (json.RawMessage, error) {
	if s.scope == nil {
		const message = "this socket serves no tools; use the one that `mcpbridge status` prints"
		return nil, &rpc.Error{Code: CodeWrongDaemon, Message: message}
	}
	params := PP(new(P))
	err := readParams(request.Params, params)
	common := params.Shared()
	if common.Client != nil {
		if wrong := s.checkClient(common, err); wrong != nil {
			return nil, &rpc.Error{Code: CodeWrongDaemon, Message: wrong.Error()}
		}
	}
	if err != nil {
		return nil, tool.Usagef("invalid params for %s: %w", request.Method, err)
	}
	s.scope.Refresh()
	c := s.caller(request, common)
	s.project.Store(&c.Environment.Project)
	if common.Client != nil {
		s.notify(c, common.Client)
	} else if err := s.scope.ServesProject(c.Environment.Project); err != nil {
		return nil, &rpc.Error{Code: CodeWrongDaemon, Message: err.Error()}
	}
	if s.opened.Load() != nil {
		s.giveScopeNotices(c)
	}
	if common.Client != nil {
		if err := s.scope.Router().Gate.CheckDeny(ctx, c); err != nil {
			return nil, err
		}
	}
	return run(ctx, c, params)
}

const upgradeHint = "run `mcpbridge stop --all`, and the next command starts a new one"

func errAnotherVersion() error {
	return fmt.Errorf("the running daemon is another version of mcpbridge (%s), which cannot serve this command; %s",
		buildinfo.Version(), upgradeHint)
}

func (s *session) checkClient(common *Common, paramsErr error) error {
	client := common.Client
	if client.Protocol != Protocol || paramsErr != nil && client.Build != buildinfo.Build() {
		return errAnotherVersion()
	}
	return s.scope.Serves(client.Source)
}

// notify gives a CLI each of the scope's notices once.
func (s *session) notify(c *tool.Caller, client *Client) {
	s.giveScopeNotices(c)
	if client.Build != buildinfo.Build() {
		s.notifyOnce(c, "the running daemon is another build of mcpbridge; to use this one, "+upgradeHint)
	}
	for _, notice := range surroundingsNotices(client.Surroundings) {
		s.notifyOnce(c, notice)
	}
}

// giveScopeNotices gives those that this connection has not had, as c's profile may see them.
func (s *session) giveScopeNotices(c *tool.Caller) {
	for _, notice := range s.scope.Notices() {
		if _, given := s.noticed.LoadOrStore(notice, true); !given {
			c.Notify(notice.For(c.Profile))
		}
	}
}

// notifyOnce gives a notice, unless this connection has had it.
func (s *session) notifyOnce(c *tool.Caller, notice string) {
	if _, given := s.noticed.LoadOrStore(notice, true); !given {
		c.Notify(notice)
	}
}
