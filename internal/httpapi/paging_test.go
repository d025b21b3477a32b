package httpapi_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// widgetRig's servers have ten tools, whose results have a field of that name.
func widgetRig(t *testing.T, field string) *rig {
	var tools []string
	for i := range 10 {
		tools = append(tools, fmt.Sprintf(`{"name":"widget_%d","description":"Loaded tools: a__widget_0",
			"inputSchema":{"type":"object"},"outputSchema":{"properties":{%q:{"type":"string"}}}}`, i, field))
	}
	path := filepath.Join(t.TempDir(), "listing.json")
	testkit.Write(t, path, `{"tools":[`+strings.Join(tools, ",")+`]}`)
	return newRig(t, bridge.Limits{}, 0, "-listing", path)
}

func TestPagesAndShapesComeBackAsTheyWent(t *testing.T) {
	t.Parallel()
	const beta = "Anthropic-Beta: mcp-client-2026-09-15"
	toolset := toolsetAWith(`"default_config":{"defer_loading":true},
		"configs":{"widget_8":{"enabled":false},"widget_9":{"defer_loading":false}}`)
	r := widgetRig(t, "first")
	r.api.Play(standin.Script(
		standin.Use("bridge__search_tools", `{"query":"widget","page":2}`),
		standin.Use("bridge__search_tools", `{"query":"a__widget_7"}`),
		standin.Say("Done.")))
	content := rawjson.Get(r.send("/v1/messages", request(toolset, hello, ""), beta).body, "content")
	before := r.last()
	testkit.Contains(t, before.Tool("a__widget_7").Description, "Returns: {first?: string}")
	testkit.Contains(t, before.Tool("a__widget_9").Description, "!Returns")

	changed := widgetRig(t, "second")
	changed.api.Close()
	changed.api = r.api
	changed.listen(claude.Credentials{Key: standin.Key, BaseURL: r.api.URL}, 0)
	history := hello + `,{"role":"assistant","content":` + string(content) + `},` + hello
	for name, next := range map[string]*rig{"the same server": r, "another outputSchema": changed} {
		t.Run(name, func(t *testing.T) {
			r.api.Play(standin.Script(standin.Say("Again.")))
			testkit.Equal(t, next.send("/v1/messages", request(toolset, history, ""), beta).status, 200)
			after := r.last()
			testkit.Equal(t, string(rawjson.Get(after.Body, "tools")), string(rawjson.Get(before.Body, "tools")))
			testkit.Contains(t, after.Messages[2].Content[0].Content[0].Text, "\na__widget_7: ", "!widget_8", "!b__")
			testkit.Equal(t, after.Messages[4].Content[0].Content[0].ToolName, "a__widget_7")
		})
	}
}
