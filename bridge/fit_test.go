package bridge_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestFieldsAreFittedToTheModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const think, deepest = `{"thinking":{"type":"adaptive"}}`, `{"output_config":{"effort":"max"}}`
	for _, c := range []struct {
		model, fields string
		maxTokens     int
		sent          string
	}{
		{"claude-haiku-4-5", think, 0, `"thinking":{"type":"enabled","budget_tokens":16000}`},
		{"claude-small-1", think, 0, `"budget_tokens":4000`},
		{"claude-small-1", "{}", 0, `"max_tokens":8000`},
		{"claude-opus-4-5", deepest, 0, `"effort":"high"`},
		{"sonnet", deepest, 0, `"max_tokens":64000`},
		{"sonnet", deepest, 32_000, `"max_tokens":32000`},
		{"fable", "{}", 0, `"model":"claude-fable-5-2"`},
		{"sonnet", "{}", 0, `"thinking":{"type":"adaptive","display":"updates"}`},
		{"sonnet", `{"thinking":null}`, 0, `!"thinking"`},
		{"claude-sonnet-4-6", "{}", 0, `!"thinking"`},
	} {
		r.run(bridge.Request{Model: c.model, Request: []byte(c.fields), Limits: bridge.Limits{MaxTokens: c.maxTokens}}, done)
		testkit.Contains(t, r.lastRequest().Body, c.sent)
	}
}

func TestAnEffortThatTheModelLacksCostsNoRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for _, model := range []string{"claude-haiku-4-5", "anthropic/claude-haiku-4.5"} {
		_, err := r.try(nil, bridge.Request{Model: model, Request: []byte(`{"output_config":{"effort":"low"}}`)}, done)
		testkit.Fails(t, err, "takes no effort")
	}
	testkit.Equal(t, len(r.api.Requests()), 0)
}

func TestAModelIsAskedAboutOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for range 2 {
		for _, model := range []string{"sonnet", "claude-small-1", standin.Local} {
			r.run(bridge.Request{Model: model}, done)
		}
	}
	testkit.Equal(t, r.api.Described(), 2)
}

func TestARunGoesOnWithoutRemarks(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	refusal := standin.Turn{Status: 400, Body: `{"message":"invalid beta flag"}`}
	testkit.Equal(t, r.run(bridge.Request{}, refusal, done).Text, "Done.")
	testkit.Contains(t, r.lastRequest().Body, `!"thinking"`)
	testkit.Equal(t, r.lastRequest().Header.Get("Anthropic-Beta"), "")
}

func TestFieldsThatCannotWorkCostNoRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const think = `{"thinking":{"type":"adaptive"}}`
	for want, request := range map[string]bridge.Request{
		"is no effort":         {Model: standin.Local, Request: []byte(`{"output_config":{"effort":"hgih"}}`)},
		"takes no effort":      {Model: "claude-sonnet-4-5", Request: []byte(`{"output_config":{"effort":"max"}}`)},
		"takes no thinking":    {Model: "claude-3-5-haiku-20241022", Request: []byte(think)},
		"a forced tool choice": {Model: "claude-haiku-4-5", Request: []byte(think), ToolChoice: "any"},
		"a temperature":        {Model: "claude-sonnet-4-5", Request: []byte(`{"thinking":{"type":"adaptive"},"temperature":0}`)},
	} {
		_, err := r.try(nil, request, done)
		testkit.Fails(t, err, want)
	}
	testkit.Equal(t, len(r.api.Requests()), 0)
}
