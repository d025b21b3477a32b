package test

import (
	"flag"
	"os"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var live = flag.Bool("live", false, "run TestLiveAPI, which spends a few cents with ANTHROPIC_API_KEY")

// TestLiveAPI checks against Anthropic what the stand-in can only assume: a
// search that loads a deferred tool, thinking that survives a resume, and the endpoint.
func TestLiveAPI(t *testing.T) {
	if !*live {
		t.Skip("pass -live to use a real key")
	}
	u := newUser(t).with("ANTHROPIC_API_KEY="+os.Getenv("ANTHROPIC_API_KEY"), "ANTHROPIC_BASE_URL="+os.Getenv("ANTHROPIC_BASE_URL"))
	u.configure(object{}, object{"limits": object{"deferAbove": 1, "maxCost": 0.25}})
	testkit.Write(t, u.dir+"/word.txt", "marmalade")
	_, url := u.serve()
	first := testkit.Decode[bridge.Result](t, u.ok("ask", "--json", "Which word is in word.txt?"))
	testkit.Contains(t, first.Text, "marmalade")
	testkit.Contains(t, u.ok("ask", "--continue", "Say it again in capitals."), "MARMALADE")
	testkit.Contains(t, post(t, url+"/v1/messages", `{"model":"claude-sonnet-5-6","max_tokens":4000,"tools":[{"type":"mcp_toolset","mcp_server_name":"workspace"}],
		"messages":[{"role":"user","content":"Which word is in word.txt?"}]}`), "mcp_tool_result", "marmalade")
}
