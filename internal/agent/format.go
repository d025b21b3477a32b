package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A format is the schema that a run's answer must meet.
type format struct {
	original json.RawMessage
	checker  *translate.AnswerSchema
	// inWords is true if the prompt asks for it, as the API or the model cannot enforce it.
	inWords bool
}

// fitFormat rewrites the schema of output_config.format to one that the API takes, or else takes it out.
func (l *loop) fitFormat(c *tool.Caller, fields *rawjson.Object) error {
	output := fields.Get("output_config")
	schema := rawjson.Get(output, "format", "schema")
	if rawjson.Absent(schema) {
		return nil
	}
	if err := translate.CheckIsSchema(schema); err != nil {
		return tool.Usagef("the answer's schema %w", err)
	}
	schema = translate.AdmitNulls(schema)
	checker, err := translate.NewAnswerSchema(schema)
	if err != nil {
		return tool.Usagef("the answer's schema is not a valid JSON Schema in one piece: %w", err)
	}
	for _, pattern := range checker.Unchecked {
		c.Notify(fmt.Sprintf("the answer is not checked against the pattern %q, which is beyond RE2's syntax", pattern))
	}
	l.format = &format{original: schema, checker: checker}
	accepted := translate.OutputSchema(schema)
	if accepted == nil || l.model.NoFormat {
		l.format.takeOutOf(fields)
		return nil
	}
	rewritten := rawjson.With(rawjson.Get(output, "format"), "schema", accepted)
	fields.Set("output_config", rawjson.With(output, "format", rewritten))
	return nil
}

func (f *format) takeOutOf(fields *rawjson.Object) {
	f.inWords = true
	output := rawjson.Parse(fields.Take("output_config"))
	if output.Take("format"); len(output) > 0 {
		fields.Set("output_config", output.JSON())
	}
}

// tellFormat ends the newest message with the schema, if that has to be asked for in words.
func (l *loop) tellFormat() error {
	c := l.conversation
	if l.format == nil || !l.format.inWords || !c.endsWithUser() {
		return nil
	}
	note := "[Give your final answer as one JSON value and nothing else. It must meet this JSON Schema: " +
		string(l.format.original) + "]"
	if strings.Contains(textOf(blocksOf(c.Messages[len(c.Messages)-1])), note) {
		return nil
	}
	return l.addNote(note, "the model was told the answer's schema")
}

// formatInWords is for a schema that the API finds too complex, and a gateway that takes none.
func (l *loop) formatInWords() (string, error) {
	l.format.takeOutOf(&l.fields)
	return "the API does not take the answer's schema, so the prompt asks for it", l.tellFormat()
}

var codeFence = regexp.MustCompile("(?s)^\\s*```(?:json)?\\s*(.*?)\\s*```\\s*$")

// checkAnswer returns the end of a run whose finished answer misses its schema, or nil.
func (l *loop) checkAnswer() error {
	if l.format == nil {
		return nil
	}
	l.result.Text = codeFence.ReplaceAllString(l.result.Text, "$1")
	if err := l.format.checker.Check(l.result.Text); err != nil {
		return &stop{reason: StopSchema, why: fmt.Sprintf("the answer misses its schema: %v; ask again, or loosen the schema", err)}
	}
	return nil
}
