package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
)

// readParams refuses a param that it does not know, since to skip a mistyped
// one, or one from a newer client, could do what that client forbade.
func readParams(raw json.RawMessage, params Params) error {
	if rawjson.Absent(raw) || string(raw) == "[]" {
		return nil
	}
	execute, executes := params.(*ExecuteParams)
	if !executes || rawjson.Get(raw, "content") == nil {
		return rawjson.UnmarshalStrict(raw, params)
	}
	own, err := withoutMessage(rawjson.Parse(raw))
	if err != nil {
		return err
	}
	if err := rawjson.UnmarshalStrict(own.JSON(), execute); err != nil {
		return err
	}
	if execute.Turn != nil {
		return errors.New(`give "content" or "turn", not both`)
	}
	execute.Turn = raw
	return nil
}

var (
	messageKeys = strings.Fields("id type role model content stop_reason stop_sequence stop_details usage " +
		"container context_management")
	executeKeys = strings.Fields("client env profile servers allow deny approve elicit events wait trace timeout _meta " +
		"turn strict rounded")
)

// withoutMessage returns the params that stand beside the fields of a message.
// A whole API response may have fields of any name, unless that nearly spells a param's.
func withoutMessage(fields rawjson.Object) (rawjson.Object, error) {
	isResponse := fields.Text("type") == "message"
	var own rawjson.Object
	for _, field := range fields {
		switch {
		case slices.Contains(messageKeys, field.Key):
		case slices.Contains(executeKeys, field.Key):
			own = append(own, field)
		default:
			if nearest := spelling.Suspect(field.Key, executeKeys); nearest != "" {
				return nil, fmt.Errorf("unknown key %q; did you mean %q?", field.Key, nearest)
			}
			if !isResponse {
				return nil, fmt.Errorf("unknown key %q", field.Key)
			}
		}
	}
	return own, nil
}
