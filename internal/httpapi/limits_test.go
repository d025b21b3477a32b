package httpapi_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	toolsetB = `{"type":"mcp_toolset","mcp_server_name":"b"}`
	onlyEcho = `"default_config":{"enabled":false},"configs":{"echo":{"enabled":true}}`
)

func toolsetAWith(settings string) string {
	return `{"type":"mcp_toolset","mcp_server_name":"a",` + settings + `}`
}

// call has the model make one call, and returns the result that it is given.
func (r *rig) call(tools, name, input string) string {
	r.api.Play(standin.Script(standin.Use(name, input), standin.Say("Done.")))
	testkit.Equal(r.t, r.send("/v1/messages", request(tools, hello, "")).status, 200)
	return r.last().Last().String()
}

func TestResourcesFollowTheToolset(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0, "-resources")
	const note = `{"server":"a","uri":"note://1"}`
	content := r.call(toolsetA, "bridge__read_resource", note)
	testkit.Contains(t, content, "the note's text")
	optedIn := toolsetAWith(`"default_config":{"enabled":false},"configs":{"resources":{"enabled":true}}`)
	testkit.Equal(t, r.call(optedIn, "bridge__read_resource", note), content)

	for name, tools := range map[string]string{
		"one tool enabled":   toolsetAWith(onlyEcho) + "," + toolsetB,
		"one tool disabled":  toolsetAWith(`"configs":{"write":{"enabled":false}}`) + "," + toolsetB,
		"resources disabled": toolsetAWith(`"configs":{"resources":{"enabled":false}}`) + "," + toolsetB,
		"no toolset":         toolsetB,
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Contains(t, r.call(tools, "bridge__read_resource", note), "no such resources")
			testkit.Contains(t, r.call(tools, "bridge__list_resources", `{"server":"a"}`), "no such resources")
			testkit.Contains(t, r.call(tools, "bridge__list_resources", "{}"), "Server b", "!Server a")
		})
	}

	testkit.Contains(t, r.call(toolsetAWith(onlyEcho), "bridge__read_resource", `{"uri":"note://1"}`), "not among")
	testkit.Equal(t, r.last().Tool("bridge__read_resource"), nil)
}

func TestStoredResultsFollowTheToolset(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{InlineBytes: 1000}, 0)
	shortened := r.call(toolsetA, "a__big", `{"n":900,"tag":"secret"}`)
	id := `{"id":"` + regexp.MustCompile(`[A-Z2-7]{26}`).FindString(shortened) + `"}`
	testkit.Contains(t, r.call(toolsetA, "bridge__read_result", id), "secret")
	testkit.Contains(t, r.call(toolsetAWith(onlyEcho), "bridge__read_result", id), "not among", "!secret")
	testkit.Contains(t, r.call(toolsetB, "bridge__read_result", id), "not among", "!secret")
}

func TestAStoredResourceFollowsTheToolset(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{InlineBytes: 1000}, 0, "-resources")
	shortened := r.call(toolsetA, "bridge__read_resource", `{"server":"a","uri":"note://long"}`)
	id := `{"id":"` + regexp.MustCompile(`[A-Z2-7]{26}`).FindString(shortened) + `"}`
	testkit.Contains(t, r.call(toolsetA, "bridge__read_result", id), "the note's text")
	testkit.Contains(t, r.call(toolsetB, "bridge__read_result", id), "no such resources", "!the note's text")
}

func TestSearchFollowsTheToolset(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	tools := toolsetAWith(`"default_config":{"defer_loading":true},"configs":{"echo":{"enabled":false}}`)
	search := standin.Use("bridge__search_tools", `{"query":"echo"}`, "bridge__search_tools", `{"query":"write"}`)
	r.api.Play(standin.Script(search, standin.Say("Done.")))
	got := r.send("/v1/messages", request(tools, hello, ""))
	testkit.Contains(t, got.body, "a__write", "!a__echo", "!b__")
}

func TestACostLimitNeedsAPrice(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{MaxCost: 1}, 0)
	got := r.send("/v1/messages", strings.Replace(request(toolsetA, hello, ""), "claude-sonnet-5-6", "unpriced", 1))
	testkit.Equal(t, got.status, 400)
	testkit.Contains(t, got.body, "a cost limit needs a price")
	testkit.Equal(t, len(r.api.Requests())+len(r.api.Refusals()), 0)
}

func TestAThreadIsRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	got := r.send("/v1/messages", request(toolsetA, hello, `,"thread":{"type":"create"}`))
	testkit.Equal(t, got.status, 400)
	testkit.Equal(t, rawjson.Text(got.body, "error", "details", "error_code"), "thread_unsupported_request")
	testkit.Equal(t, len(r.api.Requests())+len(r.api.Refusals()), 0)
	testkit.Equal(t, r.send("/v1/messages", request(toolsetA, hello, `,"thread":null`)).status, 200)
}

func TestAMisspeltToolIsNotLeftEnabled(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	disabling := func(name string) string { return toolsetAWith(`"configs":{"` + name + `":{"enabled":false}}`) }
	for _, name := range []string{"a__write", "wirte", "Write"} {
		answer := r.send("/v1/messages", request(disabling(name), hello, ""))
		testkit.Equal(t, answer.status, 400)
		testkit.Contains(t, string(answer.body), "disables nothing", `own name is \"write\"`)
	}
	testkit.Contains(t, r.call(disabling("long_gone"), "a__echo", `{"text":"hello"}`), "hello")
}

func TestAToolsetForNoServerIsRefusedHere(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	const unknown = `{"type":"mcp_toolset","mcp_server_name":"nowhere"}`
	for _, tools := range []string{unknown, toolsetA + "," + unknown} {
		answer := r.send("/v1/messages", request(tools, hello, ""))
		testkit.Equal(t, answer.status, 400)
		testkit.Contains(t, rawjson.Text(answer.body, "error", "message"), `no server is named "nowhere"`)
	}
	testkit.Equal(t, len(r.api.Refusals()), 0)
}
