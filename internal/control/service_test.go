package control_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A daemon has only what these tests ask of it.
type daemon struct{ control.Daemon }

func (daemon) Token() string                            { return "the-daemons-key" }
func (daemon) ProfileToken(name string) (string, error) { return "key-of-" + name, nil }
func (daemon) Overview() control.Overview               { return control.Overview{PID: 7} }

// A scope has a router with no servers.
type scope struct {
	control.Scope
	router *router.Router
}

func (s scope) Router() *router.Router              { return s.router }
func (scope) Provider(named string) (string, error) { return named, nil }
func (scope) Limits() config.Limits                 { return config.Limits{} }
func (scope) Refresh()                              {}
func (scope) ServesProject(string) error            { return nil }

// ask returns the result of one request, or its error with the code.
func ask(t *testing.T, in control.Scope, method, params string) string {
	ours, theirs := net.Pipe()
	service := &control.Service{Daemon: daemon{}}
	entrance := new(control.Entrance)
	entrance.Environment.Store(environ.Bare())
	go service.Serve(t.Context(), theirs, in, entrance)
	conn := control.Connect(ours, control.Callbacks{})
	defer conn.Close()
	result, err := conn.Call(t.Context(), method, json.RawMessage(params))
	if refusal, ok := errors.AsType[control.RemoteError](err); ok {
		return fmt.Sprintf("%d %s", refusal.RPC.Code, refusal.RPC.Message)
	}
	testkit.Equal(t, err, nil)
	return string(result)
}

func TestTheDaemonsOwnSocket(t *testing.T) {
	for _, c := range []struct{ method, params, want string }{
		{"token", `{}`, `{"token":"the-daemons-key"}`},
		{"token", `null`, `{"token":"the-daemons-key"}`},
		{"token", `{"profile":"ci"}`, `{"token":"key-of-ci","profile":"ci"}`},
		{"token", `{"profil":"ci"}`, "-32602 invalid params for token"},
		{"token", `{"Profile":"ci"}`, "!the-daemons-key"},
		{"token", `["ci"]`, "-32602 invalid params for token"},
		{"token", `{"profile":7}`, "-32602 invalid params for token"},
		{"token", `{"profile":""}`, `-32602 "profile" must be the name`},
		{"status", `{"all":true}`, `"pid":7`},
		{"status", `{"all":true,"profile":"ci"}`, "-32602 all and profile exclude each other"},
		{"tools/list", `{}`, "-32001 this socket serves no tools"},
		{"tools/lst", `{}`, "-32601 there is no method"},
	} {
		t.Run(c.method+" "+c.params, func(t *testing.T) {
			testkit.Contains(t, ask(t, nil, c.method, c.params), c.want)
		})
	}
}

func TestParamsBesideAWholeResponse(t *testing.T) {
	r := router.New(mcpclient.NewPool(mcpclient.Options{}), router.Options{})
	t.Cleanup(r.Close)
	sum := tool.NewFunc("sum", "Adds.", func(context.Context, struct{}) (string, error) { return "it ran", nil })
	sum.ReadOnly = true
	testkit.Equal(t, r.Apply(router.Config{Sources: map[string]tool.Source{"go": tool.Funcs(sum)}}), nil)

	const response = `"type":"message","content":[{"type":"tool_use","id":"t","name":"go__sum","input":{}}]`
	for beside, want := range map[string]string{
		`"new_in_the_api":1`: "it ran",
		`"deny":["go__sum"]`: "denied",
		`"dney":["go__sum"]`: `did you mean "deny"?`,
		`"Deny":["go__sum"]`: `did you mean "deny"?`,
		`"server":["other"]`: `did you mean "servers"?`,
		`"profiles":"ci"`:    `did you mean "profile"?`,
		`"turn":{}`:          "not both",
	} {
		t.Run(beside, func(t *testing.T) {
			testkit.Contains(t, ask(t, scope{router: r}, "tools/execute", "{"+response+","+beside+"}"), want)
		})
	}
}
