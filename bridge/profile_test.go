package bridge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestALoadedProfileBindsItsCaller(t *testing.T) {
	const content = `{"mcpServers": {"off": {"disabled": true}},
		"profiles": {"ci": {"servers": ["a"], "limits": {"maxTurns": 1}}}}`
	cfg := testkit.Must(bridge.LoadConfig(testkit.Write(t, t.TempDir()+"/c.json", content)))
	r := newRig(t, cfg, "a", "b")
	c := &bridge.Caller{Profile: "ci"}
	testkit.Contains(t, string(testkit.Must(r.Tools(t.Context(), c, bridge.DeferNever)).JSON()), "a__echo", "!b__echo")

	request := bridge.Request{Limits: bridge.Limits{MaxTurns: 5}}
	result := testkit.Must(r.try(c, request, standin.Use("a__echo", "{}"), standin.Say("Done.")))
	testkit.Equal(t, result.Turns, 1)

	shared := r.cfg.Profiles["ci"]
	shared.Limits.InlineBytes = 10
	r.cfg.Profiles["ci"] = shared
	testkit.Contains(t, fmt.Sprint(r.Apply(r.cfg)), `profile "ci"`, "hold for all callers")
}

// A library is a source with one resource, which is too long for the model's context.
type library struct{ tool.Source }

func (library) List(context.Context, tool.Need) (*tool.Listing, error) {
	return &tool.Listing{Resources: true}, nil
}

func (library) ListResources(context.Context) (json.RawMessage, error) {
	return json.RawMessage(`[{"uri":"book://1"}]`), nil
}

func (library) ReadResource(context.Context, string, tool.Call) (json.RawMessage, error) {
	return fmt.Appendf(nil, `{"contents":[{"uri":"book://1","text":%q}]}`, strings.Repeat("word ", 300_000)), nil
}

func TestAResourceThatIsShortenedLaterKeepsItsServer(t *testing.T) {
	r := newRig(t, bridge.Config{
		Model:   "claude-haiku-4-5",
		Sources: map[string]tool.Source{"books": library{}},
		Limits:  bridge.Limits{InlineBytes: 2_000_000},
	})
	result := r.run(bridge.Request{}, standin.Use("bridge__read_resource", `{"uri":"book://1"}`), standin.Say("Done."))
	history := fmt.Sprintf("%s", result.Messages)
	id := regexp.MustCompile(`id \\"([A-Z2-7]{26})\\"`).FindStringSubmatch(history)
	if id == nil {
		t.Fatalf("nothing was shortened: %.500s", history)
	}
	arguments := fmt.Appendf(nil, `{"id":%q}`, id[1])
	testkit.Contains(t, string(testkit.Must(r.Call(t.Context(), nil, "bridge__read_result", arguments))), "word word")
	denied := &bridge.Caller{Deny: []string{"books__*"}}
	answer, err := r.Call(t.Context(), denied, "bridge__read_result", arguments)
	testkit.Contains(t, fmt.Sprintf("%.300s %v", answer, err), "no such resources", "!word")
}
