package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ExecuteOptions say how far a turn is to be trusted.
type ExecuteOptions struct {
	// Strict judges the calls as a model's, and not as the caller's own order.
	Strict bool
	// Rounded says that the turn's numbers have been held as doubles. A call with an integer that this may have changed is refused.
	Rounded bool
}

// Execute runs the tool_use blocks of an assistant turn.
// It returns the user message that answers the turn: one tool_result for
// each, in order, with failures as error results. The turn is a message, an API
// response, a content array or one block. A response that stopped for another
// reason than tool_use or end_turn runs nothing.
func (a *Agent) Execute(
	ctx context.Context, c *tool.Caller, assistant json.RawMessage, opts ExecuteOptions,
) (json.RawMessage, error) {
	blocks, stopReason, err := readTurn(assistant)
	if err != nil {
		return nil, err
	}
	uses, err := readUses(blocks)
	if err != nil {
		return nil, err
	}
	if err := a.gate.Check(c); err != nil {
		return nil, err
	}
	session := &gate.Session{Caller: c, Authority: direct}
	if opts.Strict {
		session.Authority = tool.Authority{Origin: tool.Model, OfferedAll: true}
	}
	whole := stopReason == "" || stopReason == "tool_use" || stopReason == "end_turn"
	if whole && len(uses) > 1 {
		session.Instances = gate.NewInstances(nil, nil) // a later call may rely on an earlier one
		for _, u := range uses[1:] {
			a.gate.Prestart(c, u.name)
		}
	}
	settings := a.SettingsFor(c)
	model := claude.Newest(cmp.Or(rawjson.Text(assistant, "model"), settings.Model))
	t := a.newTurn(ctx, session, resultRules{
		documents:  true,
		references: true,
		context:    claude.LookUp(model, settings.Models).Context,
		shortener:  a.results.Shortener(c),
	})
	if whole {
		t.commit(func() {}, nil)
	} else {
		t.void(stoppedFor(stopReason))
	}
	for _, u := range uses {
		if opts.Rounded {
			u.err = cmp.Or(u.err, checkUnrounded(u.input))
		}
		if len(uses) == 1 {
			t.runOnly(u)
		} else {
			t.add(u)
		}
	}
	return translate.Message("user", t.wait()...), nil
}

func checkUnrounded(input json.RawMessage) error {
	if integer := rawjson.BigInteger(input); integer != "" {
		return fmt.Errorf("%s has too many digits for the calling program, which may have rounded it; "+
			"give it as a string if the tool takes one", integer)
	}
	return nil
}

func readTurn(assistant json.RawMessage) (blocks []json.RawMessage, stopReason string, err error) {
	if err := rawjson.Check(assistant); err != nil {
		return nil, "", tool.Usagef("the turn: %w", err)
	}
	switch fields := rawjson.Parse(assistant); {
	case rawjson.Kind(assistant) == '[':
		return rawjson.List(assistant), "", nil
	case fields.Get("content") != nil:
		blocks, err = readContent(fields.Get("content"))
		return blocks, fields.Text("stop_reason"), err
	case fields.Text("type") == "error":
		return nil, "", tool.Usagef("this is an error from the API, not an assistant turn: %s",
			rawjson.Text(fields.Get("error"), "message"))
	case fields.Get("type") != nil:
		return []json.RawMessage{assistant}, "", nil
	}
	return nil, "", tool.Usagef("this is not an assistant message, an API response, a content array or a tool_use block")
}

func readContent(content json.RawMessage) ([]json.RawMessage, error) {
	switch {
	case rawjson.Kind(content) == '[':
		return rawjson.List(content), nil
	case rawjson.Kind(content) == '"': // text alone, which has no calls
		return nil, nil
	case rawjson.Text(content, "type") == "tool_use":
		return []json.RawMessage{content}, nil
	}
	return nil, tool.Usagef(`"content" must be the turn's list of blocks, or one tool_use block; nothing was run`)
}

func readUses(blocks []json.RawMessage) ([]*use, error) {
	var uses []*use
	seen := make(map[string]bool)
	for i, block := range blocks {
		switch rawjson.Text(block, "type") {
		case "":
			return nil, tool.Usagef(`content item %d has no "type"; give one assistant turn, not a list of messages`, i+1)
		case "fallback": // another model took over, so the calls before are void
			uses = nil
		case "tool_use":
			u := readUse(block)
			if u.id == "" || seen[u.id] {
				return nil, tool.Usagef(`the tool_use at content item %d needs an "id" of its own; nothing was run`, i+1)
			}
			seen[u.id] = true
			uses = append(uses, u)
		}
	}
	return uses, nil
}
