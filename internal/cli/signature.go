package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/shape"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/registry"
)

// printTool shows a tool's signature, and a command that calls it.
func (a *app) printTool(info control.ToolInfo, profile string) error {
	t := translate.NewTool(info.Name, info.Listed)
	page := &signature{schema: t.Schema, width: terminal.Width(os.Stdout)}
	page.paragraph("", safetext.Line(fmt.Sprintf("%s (%s on server %s; %s)",
		info.Name, info.Original, info.Server, kit.Access(info))))
	if description := strings.TrimSpace(rawjson.Text(t.Description)); description != "" {
		page.text.WriteString("\n")
		page.paragraph("  ", description)
	}
	page.text.WriteString("\nArguments:\n")
	if len(t.Signature()) == 0 {
		page.paragraph("  ", "none")
	}
	page.parameters(t.Signature(), nil)
	if returns := shape.OfSchema(rawjson.Get(info.Listed, "outputSchema")); returns != "" {
		page.text.WriteString("\nReturns:\n")
		page.paragraph("  ", safetext.Line(returns))
	}
	words := append([]string{registry.Readable(info.Server, info.Original)}, exampleWords(t)...)
	page.text.WriteString("\nExample:\n  " + a.CommandLine("call", profile, words...))
	return kit.PrintText(safetext.Block(page.text.String()))
}

// A signature is the page that explains a tool.
type signature struct {
	text   strings.Builder
	schema json.RawMessage
	width  int // 0 for no wrapping
	shown  int // parameters
}

// parameters lists each under its dotted key, and the members of an object after it.
func (s *signature) parameters(parameters []translate.Parameter, path []string) {
	const deepest, mostNested = 3, 200
	for _, p := range parameters {
		key := append(slices.Clone(path), p.Name)
		indent := strings.Repeat("  ", len(key))
		kind := shape.OfPart(s.schema, p.Schema())
		members := p.Members()
		parent := key
		if members == nil {
			members = p.Item(0).Members()
			parent = append(slices.Clone(path), p.Name+"[]")
		}
		if len(key) >= deepest || s.shown >= mostNested {
			members = nil
		}
		if end := strings.LastIndexByte(kind, '}'); members != nil && strings.HasPrefix(kind, "{") && end > 0 {
			kind = "object" + kind[end+1:] // its members follow
		}
		s.shown++
		s.paragraph(indent, safetext.Line(strings.Join(key, ".")+": "+kind+remarks(p)))
		s.paragraph(indent+"    ", strings.TrimSpace(rawjson.Text(p.Keyword("description"))))
		if choices := p.Choices(); len(choices) > shape.MostChoices {
			var values []string
			for _, choice := range choices {
				values = append(values, string(choice))
			}
			s.paragraph(indent+"    ", "One of: "+safetext.Cut(strings.Join(values, ", "), 2000))
		}
		s.parameters(members, parent)
	}
}

func remarks(p translate.Parameter) string {
	var notes []string
	if p.Required {
		notes = append(notes, "required")
	}
	for _, keyword := range []string{"default", "minimum", "maximum", "format", "pattern"} {
		value := string(p.Keyword(keyword))
		if value != "" && !strings.HasSuffix(value, "9007199254740991") { // zod's bound on every integer
			notes = append(notes, keyword+" "+safetext.Cut(value, 80))
		}
	}
	if notes == nil {
		return ""
	}
	return " (" + strings.Join(notes, ", ") + ")"
}

// paragraph adds indented text, wrapped at words.
func (s *signature) paragraph(indent, text string) {
	room := 0
	if s.width > 0 {
		room = max(s.width-len(indent), 1)
	}
	for line := range strings.Lines(safetext.Block(text)) {
		for _, row := range columns.Wrap(strings.TrimRight(line, " \n"), room) {
			s.text.WriteString(strings.TrimRight(indent+row, " ") + "\n")
		}
	}
}

// exampleWords returns the arguments of an example: a word for each, or one JSON object if a key cannot be typed.
func exampleWords(t *translate.Tool) []string {
	example := t.Example()
	var words []string
	for key, value := range rawjson.Members(example) {
		word := exampleWord(t, key, value)
		if word == "" {
			return []string{kit.PrintableJSON(example)}
		}
		words = append(words, word)
	}
	return words
}

// exampleWord returns the plainest word that call would read as that argument, or "".
func exampleWord(t *translate.Tool, key string, value json.RawMessage) string {
	noFiles := func(string) ([]byte, error) { return nil, errors.ErrUnsupported }
	want, err := t.Input([]translate.Field{{Key: key, JSON: value}})
	if err != nil || strings.HasPrefix(strings.TrimSpace(key), "{") {
		return ""
	}
	for _, word := range []string{key + "=" + typedForm(value), key + ":=" + kit.PrintableJSON(value)} {
		field, err := parseField(word, noFiles)
		if err != nil || !kit.IsPrintable(word) {
			continue
		}
		if got, err := t.Input([]translate.Field{field}); err == nil && rawjson.Equal(got, want) {
			return word
		}
	}
	return ""
}

// typedForm returns a value as it is typed after key=.
func typedForm(value json.RawMessage) string {
	if rawjson.Kind(value) == '"' {
		return rawjson.Text(value)
	}
	return string(value)
}
