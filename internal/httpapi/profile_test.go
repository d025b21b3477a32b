package httpapi_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	asOnlyA = "X-Api-Key: token-a"
	asAll   = "X-Api-Key: token-all"
	asTuned = "X-Api-Key: token-tuned"
	mine    = `{"name":"mine","input_schema":{"type":"object"}}`
)

var profileTokens = map[string]string{"token-a": "onlyA", "token-all": "all", "token-tuned": "tuned"}

func addProfiles(cfg *router.Config) {
	cfg.Profiles = map[string]gate.Profile{"onlyA": {Servers: []string{"a"}}, "all": {}, "tuned": {Servers: []string{}}}
	cfg.ByProfile = map[string]agent.ProfileSettings{"tuned": {
		Model:   "claude-opus-5-6",
		System:  "Be brief.",
		Request: json.RawMessage(`{"output_config":{"effort":"low"},"metadata":{"user_id":"team"}}`),
		Betas:   []string{"a-beta-2026-01-01"},
		Limits:  agent.Limits{MaxTokens: 50, MaxCost: 1},
	}}
}

// profileEcho answers /mcp with the caller's profile.
type profileEcho struct{}

func (profileEcho) EndStreams() {}

func (profileEcho) Serve(w http.ResponseWriter, _ *http.Request, _ []byte, profile string) {
	_, _ = io.WriteString(w, profile)
}

func TestWhereAProfilesTokenWorks(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	testkit.Equal(t, r.send("/v1/models", "", asOnlyA).status, 200)
	testkit.Equal(t, r.send("/metrics", "", asOnlyA).status, 403)
	testkit.Equal(t, string(r.send("/mcp", "{}").body), "")
	testkit.Equal(t, string(r.send("/mcp/a", "{}", asOnlyA).body), "onlyA")
	testkit.Equal(t, string(r.send("/mcp", "{}", "Authorization: Bearer token-a").body), "onlyA")
	for _, body := range []string{"[]", "{", `{"messages":[]}`} {
		testkit.Equal(t, r.send("/v1/messages", body, asOnlyA).status, 400)
	}
}

func TestAProfileChoosesTheServers(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	r.send("/v1/messages", request(mine, hello, ""), asOnlyA)
	testkit.Contains(t, r.last().Body, "a__echo", `"mine"`, "!b__echo")
	r.send("/v1/messages/count_tokens", `{"model":"claude-sonnet-5-6","messages":[`+hello+`]}`, asAll)
	testkit.Contains(t, r.last().Body, "a__echo", "b__echo", "!max_tokens")
	r.send("/v1/messages", request(toolsetA, hello, ""), asAll)
	testkit.Contains(t, r.last().Body, "a__echo", "!b__echo")

	refusal := func(server string) string {
		got := r.send("/v1/messages", request(`{"type":"mcp_toolset","mcp_server_name":"`+server+`"}`, hello, ""), asOnlyA)
		testkit.Equal(t, got.status, 400)
		return strings.Replace(rawjson.Text(got.body, "error", "message"), `"`+server+`"`, "NAME", 1)
	}
	testkit.Equal(t, refusal("b"), refusal("nowhere"))

	r.api.Play(standin.Script(standin.Use("b__echo", "{}"), standin.Say("Done.")))
	got := r.send("/v1/messages", request("", hello, ""), asOnlyA)
	testkit.Equal(t, rawjson.Text(got.body, "stop_reason"), "tool_use") // like any tool that the bridge does not have
	testkit.Contains(t, testkit.Read(r.journal), "!echo")
	testkit.Equal(t, strings.Join(r.api.Refusals(), "\n"), "")
}

func TestAProfilesSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	r.send("/v1/messages", `{"model":"default","max_tokens":9,"messages":[`+hello+`]}`, asTuned)
	testkit.Contains(t, r.last().Body, "claude-opus-5-6", "Be brief.", `"low"`, `"team"`, `"max_tokens":9`, "!tools")

	theirs := request("", hello, `,"system":"Be kind.","output_config":{"effort":"high"}`)
	r.send("/v1/messages", theirs, asTuned, "Anthropic-Beta: theirs-2026-01-01")
	testkit.Contains(t, r.last().Body, "claude-sonnet-5-6", `"high"`, `"team"`, `"max_tokens":50`)
	testkit.Equal(t, r.last().System.String(), "Be brief.\nBe kind.")
	testkit.Equal(t, r.last().Header.Get("Anthropic-Beta"), "theirs-2026-01-01,a-beta-2026-01-01")

	testkit.Equal(t, r.send("/v1/messages/count_tokens", `{"messages":[`+hello+`]}`, asTuned).status, 200)
	testkit.Contains(t, r.last().Body, "Be brief.", "!metadata", "!max_tokens")

	unpriced := strings.Replace(request("", hello, ""), "claude-sonnet-5-6", "claude-unpriced-1", 1)
	testkit.Contains(t, r.send("/v1/messages", unpriced, asTuned).body, "a cost limit needs a price")
	testkit.Equal(t, strings.Join(r.api.Refusals(), "\n"), "")
}
