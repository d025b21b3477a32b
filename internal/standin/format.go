package standin

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

var formatKeywords = strings.Fields("type title description default enum const anyOf allOf $ref $defs definitions " +
	"$schema properties required additionalProperties items minItems format pattern")

func (r *Request) checkFormat() *Refusal {
	root := member(r.OutputConfig, "format", "schema")
	if !given(root) {
		return nil
	}
	if fault := formatFault(root, root, nil); fault != "" {
		return invalid("output_config.format.schema: %s", fault)
	}
	return nil
}

// formatFault returns the first rule of structured output that a schema breaks. refs are those that led to it.
func formatFault(root, schema json.RawMessage, refs []string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(schema, &fields) != nil {
		return "a schema must be an object"
	}
	for key := range fields {
		if !slices.Contains(formatKeywords, key) {
			return key + " is not supported"
		}
	}
	ref := textAt(schema, "$ref")
	switch {
	case strings.Contains(string(fields["type"]), `"object"`) && string(fields["additionalProperties"]) != "false":
		return "additionalProperties must be false for an object"
	case given(fields["anyOf"]) && (given(fields["type"]) || given(fields["properties"])):
		return "anyOf cannot stand beside type or properties"
	case !slices.Contains([]string{"", "0", "1"}, string(fields["minItems"])):
		return "minItems must be 0 or 1"
	case slices.Contains(refs, ref):
		return "recursive schemas are not supported"
	case ref != "":
		return formatFault(root, member(root, strings.Split(ref, "/")[1:]...), append(refs, ref))
	}
	for _, part := range subschemas(fields) {
		if fault := formatFault(root, part, refs); fault != "" {
			return fault
		}
	}
	return ""
}

func subschemas(fields map[string]json.RawMessage) []json.RawMessage {
	var properties map[string]json.RawMessage
	var anyOf, allOf []json.RawMessage
	_ = json.Unmarshal(fields["properties"], &properties) // each may be missing
	_ = json.Unmarshal(fields["anyOf"], &anyOf)
	_ = json.Unmarshal(fields["allOf"], &allOf)
	parts := slices.Concat(slices.Collect(maps.Values(properties)), anyOf, allOf)
	if given(fields["items"]) {
		parts = append(parts, fields["items"])
	}
	return parts
}
