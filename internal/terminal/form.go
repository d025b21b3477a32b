package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Elicit puts a server's question to the person: a form, or a page to visit.
func (p *Person) Elicit(ctx context.Context, question control.Question) (json.RawMessage, error) {
	defer p.hold()()
	p.say("%s\n", Paint(p.tty, Yellow, "Server "+safetext.Exact(question.Server)+" asks:"))
	for line := range strings.Lines(safetext.Block(question.Message)) {
		p.say("  │ %s\n", strings.TrimSuffix(line, "\n"))
	}
	fields, consent := rawjson.Parse(rawjson.Get(question.Schema, "properties")), "Answer it?"
	if question.URL != "" {
		p.say("  │ %s\n", safetext.Exact(question.URL))
		consent = "Open that address yourself if you trust it. Done?"
	} else if len(fields) == 0 {
		consent = "Accept?"
	}
	if !p.Confirm(ctx, consent) {
		return json.RawMessage(`{"action":"decline"}`), nil
	}
	answer := rawjson.Object{{Key: "action", Value: rawjson.String("accept")}}
	var content rawjson.Object
	for _, field := range fields {
		value, err := p.field(ctx, field, slices.Contains(rawjson.Texts(rawjson.Get(question.Schema, "required")), field.Key))
		if err != nil {
			return json.RawMessage(`{"action":"cancel"}`), nil // the person left the form
		}
		content.Set(field.Key, value)
	}
	if question.URL == "" {
		answer.Set("content", content.JSON())
	}
	return answer.JSON(), nil
}

// field asks until it has a value of the field's type, or may do without one.
func (p *Person) field(ctx context.Context, field rawjson.Member, required bool) (json.RawMessage, error) {
	schema := rawjson.Parse(field.Value)
	options := append(optionsOf(field.Value), optionsOf(schema.Get("items"))...)
	hints := []string{cmp.Or(strings.Join(options, "/"), schema.Text("type"))}
	if about := schema.Text("description"); about != "" {
		hints = append(hints, about)
	}
	if fallback := schema.Get("default"); fallback != nil {
		hints, required = append(hints, "default "+string(fallback)), false
	}
	for {
		line, err := p.ask(ctx, "  "+safetext.Line(fmt.Sprintf("%s (%s):", cmp.Or(schema.Text("title"), field.Key), strings.Join(hints, "; ")))+" ")
		if err != nil || line == "" && !required {
			return nil, err
		}
		if value := parseField(schema.Text("type"), line, options); value != nil {
			return value, nil
		}
	}
}

func optionsOf(schema json.RawMessage) []string {
	options := rawjson.Texts(rawjson.Get(schema, "enum"))
	for _, option := range append(rawjson.List(rawjson.Get(schema, "oneOf")), rawjson.List(rawjson.Get(schema, "anyOf"))...) {
		options = append(options, rawjson.Text(option, "const"))
	}
	return options
}

func parseField(kind, text string, options []string) json.RawMessage {
	switch kind {
	case "boolean":
		return map[string]json.RawMessage{
			"y": []byte("true"), "yes": []byte("true"), "true": []byte("true"), "n": []byte("false"), "no": []byte("false"), "false": []byte("false"),
		}[strings.ToLower(text)]
	case "number", "integer":
		if number := []byte(text); rawjson.Check(number) == nil && rawjson.Kind(number) == '0' && (kind == "number" || !strings.Contains(text, ".")) {
			return number
		}
		return nil
	case "array":
		var items []json.RawMessage
		for part := range strings.SplitSeq(text, ",") {
			if items = append(items, parseField("string", strings.TrimSpace(part), options)); items[len(items)-1] == nil {
				return nil
			}
		}
		return rawjson.Array(items...)
	}
	if text == "" || options != nil && !slices.Contains(options, text) {
		return nil
	}
	return rawjson.String(text)
}
