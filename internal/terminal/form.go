package terminal

import (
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
	p.say("\n%s\n", Paint(p.tty, Yellow, "Server "+safetext.Exact(question.Server)+" asks:"))
	for line := range strings.Lines(safetext.Block(question.Message)) {
		p.sayWrapped("  │ ", strings.TrimSuffix(line, "\n"))
	}
	fields := rawjson.Parse(rawjson.Get(question.Schema, "properties"))
	consent := "Answer it?"
	if question.URL != "" {
		p.say("  │ %s\n", safetext.Exact(question.URL))
		consent = "Open that address yourself if you trust it. Done?"
	} else if len(fields) == 0 {
		consent = "Accept?"
	}
	if !p.confirm(ctx, consent) {
		return json.RawMessage(`{"action":"decline"}`), nil
	}
	answer := rawjson.Object{{Key: "action", Value: rawjson.String("accept")}}
	var content rawjson.Object
	required := rawjson.Texts(rawjson.Get(question.Schema, "required"))
	for _, field := range fields {
		value, err := p.fill(ctx, newFormField(field, slices.Contains(required, field.Key)))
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

// fill asks until it has a value that the field takes, or may do without one.
func (p *Person) fill(ctx context.Context, field formField) (json.RawMessage, error) {
	p.sayWrapped("  ", safetext.Line(field.title+" ("+strings.Join(field.terms(), ", ")+")"))
	if about := field.schema.Text("description"); about != "" {
		p.sayWrapped("  │ ", safetext.Line(about))
	}
	for i, option := range field.options {
		bullet := "-"
		if field.numbered() {
			bullet = fmt.Sprintf("%d.", i+1)
		}
		p.sayWrapped("    ", bullet+" "+safetext.Line(option.title))
	}
	for {
		line, err := p.ask(ctx, restForNext, "  > ")
		if err != nil || line == "" && !field.required {
			return nil, err
		}
		value, err := field.parse(line)
		if err == nil {
			return value, nil
		}
		p.sayWrapped("  ✗ ", "Not taken: "+safetext.Line(err.Error())+".")
	}
}
