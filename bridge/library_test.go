package bridge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/cloud"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func open(t *testing.T, cfg bridge.Config, opts bridge.Options) *bridge.Router {
	router := testkit.Must(bridge.Open(cfg, opts))
	t.Cleanup(router.Close)
	return router
}

func TestLoadConfig(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("GREETING", "hello")
	t.Chdir(filepath.Dir(testkit.Write(t, home+"/project/.mcp.json", `{"mcpServers":{"theirs":{"command":"true"}}}`)))
	command, args := fakemcp.Command()
	testkit.Write(t, home+"/.config/mcpbridge/config.json", fmt.Sprintf(`{ // a comment
		"mcpServers": {"a": {"command": %q, "args": [%q], "env": {"SAY": "${GREETING}"}}},
		"permissions": {"deny": ["a__write"]}}`, command, args[0]))

	cfg := testkit.Must(bridge.LoadConfig(""))
	testkit.Contains(t, fmt.Sprint(cfg.Notices), "not trusted", "theirs")
	router := open(t, cfg, bridge.Options{UserState: true})
	testkit.Contains(t, testkit.Must(router.Call(t.Context(), nil, "a__env", nil)), "SAY=hello")
	_, err := router.Call(t.Context(), nil, "a__write", nil)
	testkit.Fails(t, err, "denied")
	router.Close()

	later := open(t, cfg, bridge.Options{UserState: true})
	testkit.Contains(t, testkit.Must(later.Tools(t.Context(), nil, bridge.DeferNever)).JSON(), "a__echo")
	testkit.Equal(t, later.Status()[0].State, mcpclient.Idle)

	_, err = bridge.LoadConfig(testkit.Write(t, home+"/broken.json", `{"mcpservers":{}}`))
	testkit.Fails(t, err, "broken.json", `did you mean "mcpServers"`)
}

func TestLoadConfigKeepsWhatAProjectThatIsGoneRestricted(t *testing.T) {
	home := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	t.Chdir(filepath.Dir(testkit.Write(t, home+"/project/readme", "")))
	command, args := fakemcp.Command()
	testkit.Write(t, home+"/.config/mcpbridge/config.json", fmt.Sprintf(`{
		"mcpServers": {"a": {"command": %q, "args": [%q]}},
		"profiles": {"ci": {"tools": ["a__echo", "a__env"]}}}`, command, args[0]))
	testkit.Equal(t, store.Default().SetTrust(home+"/project/.mcp.json", store.Trust{
		Digest: "earlier",
		Restrictions: store.Restrictions{
			Deny:     []string{"a__write"},
			Profiles: map[string]store.Narrowing{"ci": {Tools: []string{"a__echo", "a__read"}}},
		},
	}), nil)

	router := open(t, testkit.Must(bridge.LoadConfig("")), bridge.Options{})
	_, err := router.Call(t.Context(), nil, "a__write", nil)
	testkit.Fails(t, err, "a__write")
	tools := testkit.Must(router.Tools(t.Context(), &bridge.Caller{Profile: "ci"}, bridge.DeferNever))
	testkit.Contains(t, tools.JSON(), "a__echo", "!a__env", "!a__read")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestOwnHTTPClient(t *testing.T) {
	t.Parallel()
	api := standin.Start(standin.Script(done))
	defer api.Close()
	tagging := roundTripper(func(request *http.Request) (*http.Response, error) {
		request.Header.Set("X-Tenant", "7")
		return api.Client().Transport.RoundTrip(request)
	})
	router := open(t, bridge.Config{}, bridge.Options{HTTPClient: &http.Client{Transport: tagging}})
	request := bridge.Request{Credentials: claude.Credentials{Key: standin.Key, BaseURL: api.URL}, Prompt: "go"}
	testkit.Equal(t, testkit.Must(router.Run(t.Context(), nil, request)).Text, "Done.")
	testkit.Equal(t, api.Requests()[0].Header.Get("X-Tenant"), "7")
}

func TestACloudsCredentialsServeARun(t *testing.T) {
	api := standin.Start(standin.Script(standin.Say("Done.")))
	defer api.Close()
	variables := map[string]string{"ANTHROPIC_FOUNDRY_API_KEY": standin.Key, "ANTHROPIC_FOUNDRY_BASE_URL": api.URL}
	request := bridge.Request{Credentials: testkit.Must(cloud.Credentials("foundry", variables)), Prompt: "go"}
	router := open(t, bridge.Config{}, bridge.Options{})
	testkit.Equal(t, testkit.Must(router.Run(t.Context(), nil, request)).Text, "Done.")
	testkit.Equal(t, api.Requests()[0].Header.Get("X-Api-Key"), standin.Key)
}

// The SDK's bedrock and vertex options work this way: they read the body, and then sign and address the request.
func TestSDKOptionsSeeTheRequestAndBringTheirOwnCredentials(t *testing.T) {
	t.Parallel()
	api := standin.Start(standin.Script(standin.Turn{Status: 400}, done))
	defer api.Close()
	var seen string
	signing := func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		seen = string(testkit.Must(io.ReadAll(request.Body)))
		request.Body = io.NopCloser(strings.NewReader(seen))
		request.Header.Set("Authorization", "Bearer "+standin.Key)
		return next(request)
	}
	router := open(t, bridge.Config{}, bridge.Options{API: []option.RequestOption{
		option.WithBaseURL(api.URL), option.WithJSONSet("max_tokens", 77), option.WithMiddleware(signing),
	}})
	_, err := router.Run(t.Context(), nil, bridge.Request{Prompt: "go"})
	testkit.Fails(t, err, "400 invalid_request_error", "!hidden")
	testkit.Equal(t, testkit.Must(router.Run(t.Context(), nil, bridge.Request{Prompt: "the prompt"})).Text, "Done.")
	testkit.Contains(t, seen, "the prompt", `"max_tokens":77`, claude.DefaultModel)
	testkit.Equal(t, api.Requests()[1].Header.Get("X-Api-Key"), "")
}

func TestErrorsGiveNoCommandLineAdvice(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Permissions: bridge.Permissions{Ask: []string{"a__fetch"}}}, "a", "dead -no-such-flag")
	var mu sync.Mutex
	var notices []string
	c := &bridge.Caller{Events: func(event tool.Event) {
		mu.Lock()
		defer mu.Unlock()
		notices = append(notices, event.Text)
	}}
	said := func(request bridge.Request, turns ...standin.Turn) string {
		notices = nil
		result, err := r.try(c, request, turns...)
		return fmt.Sprint(string(testkit.Must(json.Marshal(result))), err, notices)
	}
	_, noKey := r.Run(t.Context(), nil, bridge.Request{Prompt: "go"})
	cut := standin.Turn{Blocks: done.Blocks, Stop: "max_tokens"}
	for want, got := range map[string]string{
		"set Credentials.Key":               fmt.Sprint(noKey),
		"check Credentials.Key":             said(bridge.Request{}, standin.Turn{Status: 401}),
		"add a__write to Permissions.Allow": said(bridge.Request{}, write, done),
		"change Permissions.Ask":            said(bridge.Request{}, standin.Use("a__fetch", "{}"), done),
		"Limits.MaxTurns":                   said(bridge.Request{Limits: bridge.Limits{MaxTurns: 1}}, write),
		"raise Limits.MaxTokens":            said(bridge.Request{}, cut),
		`server "dead" is left out`:         said(bridge.Request{}, done),
	} {
		testkit.Contains(t, got, want, "!--", "!`mcpbridge", "!ANTHROPIC_")
	}
}

func TestReadingAResourceIsOneCall(t *testing.T) {
	t.Parallel()
	var hooked, records []string
	hook := funcHook{before: func(call tool.Invocation) (json.RawMessage, error) {
		hooked = append(hooked, call.Tool)
		return nil, nil
	}}
	cfg := bridge.Config{
		Hooks:       []tool.Hook{hook},
		Permissions: bridge.Permissions{Ask: []string{"asks__resources"}, Deny: []string{"shut__resources"}},
	}
	for _, name := range []string{"asks", "shut"} {
		command, args := fakemcp.Command("-resources")
		cfg.Servers = append(cfg.Servers, bridge.Server{Config: mcpclient.Config{Name: name, Command: command, Args: args}})
	}
	router := open(t, cfg, bridge.Options{Record: func(r tool.Record) {
		records = append(records, fmt.Sprint(r.Tool, " ", r.Decision, " ", r.Outcome))
	}})
	c := &bridge.Caller{Approve: func(_ context.Context, approval tool.Approval) (tool.Answer, error) {
		testkit.Equal(t, approval.Tool, "asks__resources")
		return tool.Answer{Choice: tool.Once}, nil
	}}
	result := testkit.Must(router.Call(t.Context(), c, "bridge__read_resource", []byte(`{"server":"asks","uri":"note://1"}`)))
	testkit.Contains(t, result, "the note's text")
	_, err := router.Call(t.Context(), c, "bridge__read_resource", []byte(`{"server":"shut","uri":"note://1"}`))
	testkit.Fails(t, err, "not run", "deny them")
	testkit.Equal(t, strings.Join(hooked, ", "), "bridge__read_resource")
	testkit.Equal(t, strings.Join(records, ", "), "bridge__read_resource approved ok, bridge__read_resource denied not-run")
}

func TestAClosedRouterRunsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, withFuncs(bridge.Config{}, says("f", "ran")), "a")
	r.Close()
	for _, name := range []string{"a__write", "app__f"} {
		_, err := r.Call(t.Context(), nil, name, nil)
		testkit.Fails(t, err, "not run", "closed")
	}
	testkit.Fails(t, r.Apply(r.cfg), "closed")
}

func TestSearch(t *testing.T) {
	t.Parallel()
	found := testkit.Must(newRig(t, bridge.Config{}, "a").Search(t.Context(), nil, "weather", 1))
	testkit.Equal(t, len(found.Offers), 1)
	testkit.Equal(t, found.Offers[0].Name, "a__get_weather")
}
