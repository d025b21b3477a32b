package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An output is what a command has said, with its nested objects laid flat.
type output struct {
	Continue           *bool           `json:"continue"`
	StopReason         string          `json:"stopReason"`
	Decision           string          `json:"decision"`
	Reason             string          `json:"reason"`
	PermissionDecision string          `json:"permissionDecision"`
	PermissionReason   string          `json:"permissionDecisionReason"`
	UpdatedInput       json.RawMessage `json:"updatedInput"`
	UpdatedOutput      json.RawMessage `json:"updatedToolOutput"`
	UpdatedMCPOutput   json.RawMessage `json:"updatedMCPToolOutput"`
	Behavior           string          `json:"behavior"`
	Message            string          `json:"message"`
}

// outputKeys has the keys of each object in an output. That under hookSpecificOutput goes by its event's name.
var outputKeys = map[string]string{
	"":                "continue stopReason decision reason suppressOutput systemMessage hookSpecificOutput",
	PreToolUse:        "hookEventName additionalContext permissionDecision permissionDecisionReason updatedInput",
	PostToolUse:       "hookEventName additionalContext updatedToolOutput updatedMCPToolOutput",
	PermissionRequest: "hookEventName decision",
	"decision":        "behavior message interrupt",
}

var lackedProgram = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`: (line )?\d+: \S+: (command )?not found`)
})

func readOutput(event string, ended ending) (out output, err error) {
	const blocking = 2
	switch {
	case ended.state.ExitCode() == blocking:
		return output{Decision: "block", Reason: ended.stderr}, nil
	case !ended.state.Success():
		return out, ended.failure()
	case lackedProgram().MatchString(ended.stderr): // a shell goes on, and takes the missing check for a pass
		return out, errors.New(ended.stderr)
	case !bytes.Contains(ended.stdout, []byte("{")): // a remark, and no decision
		return out, nil
	case rawjson.Check(ended.stdout) != nil || rawjson.CheckKeys(ended.stdout) != nil:
		// It is not quoted, as it may hold what the hook was to hide.
		return out, errors.New("its output is not valid JSON; print anything else to stderr")
	}
	flat, err := flatten(event, "", rawjson.Clean(ended.stdout))
	if err == nil {
		err = cmp.Or(
			checkChoice(flat, "hookEventName", event),
			checkChoice(flat, "decision", "block", "approve"),
			checkChoice(flat, "permissionDecision", "allow", "deny", "ask", "defer"),
			checkChoice(flat, "behavior", "allow", "deny"),
			rawjson.Unmarshal(flat.JSON(), &out),
		)
	}
	if err != nil {
		return out, fmt.Errorf("its output is not understood: %w", err)
	}
	return out, nil
}

// flatten refuses a key that is out of place, since it may be a refusal that would have no effect.
func flatten(event, place string, object json.RawMessage) (flat rawjson.Object, err error) {
	if rawjson.Kind(object) != '{' {
		return nil, errors.New("a JSON object is expected")
	}
	for key, value := range rawjson.Members(object) {
		inner := rawjson.Object{{Key: key, Value: value}}
		switch {
		case rawjson.Absent(value):
			continue
		case !slices.Contains(strings.Fields(outputKeys[place]), key):
			err = fmt.Errorf("%.40q is not among the keys there (%s)", key, outputKeys[place])
		case key == "hookSpecificOutput":
			inner, err = flatten(event, event, value)
		case place == PermissionRequest && key == "decision":
			inner, err = flatten(event, key, value)
		}
		if err != nil {
			return nil, err
		}
		flat = append(flat, inner...)
	}
	return flat, nil
}

func checkChoice(flat rawjson.Object, key string, choices ...string) error {
	if flat.Get(key) == nil || slices.Contains(choices, flat.Text(key)) {
		return nil
	}
	return fmt.Errorf("%q must be %s", key, strings.Join(choices, " or "))
}

func (o output) blocks() bool {
	return o.Decision == "block" || o.PermissionDecision == "deny" || o.Continue != nil && !*o.Continue
}

func (o output) reason() string {
	return quotable(cmp.Or(o.PermissionReason, o.Reason, o.StopReason, o.Message, "it gave no reason"))
}

// replace returns the MCP result that stands for the given one, or nil to keep that.
func (o output) replace(result json.RawMessage) json.RawMessage {
	updated := o.UpdatedOutput
	if updated == nil {
		updated = o.UpdatedMCPOutput
	}
	switch {
	case updated == nil || rawjson.Kind(rawjson.Get(updated, "content")) == '[':
		return updated
	case rawjson.Kind(updated) == '"':
		updated = tool.TextResult(rawjson.Text(updated))
	case rawjson.Kind(updated) == '[' && !slices.ContainsFunc(rawjson.List(updated), isNoBlock):
		updated = rawjson.Object{{Key: "content", Value: updated}}.JSON()
	default:
		updated = tool.TextResult(string(updated))
	}
	return rawjson.With(updated, "isError", rawjson.Get(result, "isError"))
}

func isNoBlock(item json.RawMessage) bool { return rawjson.Text(item, "type") == "" }
