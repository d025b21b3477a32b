package terminal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A formField is one property of a form's schema.
type formField struct {
	title    string
	kind     string
	schema   rawjson.Object
	options  []formOption // its own, or those of its items
	required bool         // and has no default
}

type formOption struct {
	title string
	value json.RawMessage
}

func newFormField(property rawjson.Member, required bool) formField {
	schema := rawjson.Parse(property.Value)
	return formField{
		title:    cmp.Or(schema.Text("title"), property.Key),
		kind:     cmp.Or(schema.Text("type"), "string"),
		schema:   schema,
		options:  append(optionsOf(property.Value), optionsOf(schema.Get("items"))...),
		required: required && schema.Get("default") == nil,
	}
}

func optionsOf(schema json.RawMessage) []formOption {
	var options []formOption
	names := rawjson.Texts(rawjson.Get(schema, "enumNames"))
	for i, value := range rawjson.List(rawjson.Get(schema, "enum")) {
		title := asTyped(value)
		if i < len(names) {
			title = cmp.Or(names[i], title)
		}
		options = append(options, formOption{title: title, value: value})
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		for branch := range rawjson.Items(rawjson.Get(schema, keyword)) {
			if value := rawjson.Get(branch, "const"); value != nil {
				title := cmp.Or(rawjson.Text(branch, "title"), asTyped(value))
				options = append(options, formOption{title: title, value: value})
			}
		}
	}
	return options
}

// asTyped returns a value as a person would type it.
func asTyped(value json.RawMessage) string { return cmp.Or(rawjson.Text(value), string(value)) }

// numbered reports whether options are chosen by their place, which would be ambiguous if one were a number itself.
func (f formField) numbered() bool {
	return !slices.ContainsFunc(f.options, func(option formOption) bool {
		_, err := strconv.Atoi(option.title)
		return err == nil
	})
}

// terms says what the field takes.
func (f formField) terms() []string {
	var terms []string
	format, known := formFormats[f.schema.Text("format")]
	switch {
	case f.kind == "array":
		terms = append(terms, "a list with commas")
	case f.options != nil:
		terms = append(terms, "choose one")
	case f.kind == "boolean":
		terms = append(terms, "y or n")
	case known:
		terms = append(terms, format.name)
	case f.kind == "string":
		terms = append(terms, "text")
	default:
		terms = append(terms, f.kind)
	}
	if bounds := f.bounds().String(); bounds != "" {
		terms = append(terms, bounds)
	}
	if fallback := f.schema.Get("default"); fallback != nil {
		return append(terms, "default "+f.titleOf(fallback))
	}
	if !f.required {
		return append(terms, "optional")
	}
	return terms
}

func (f formField) titleOf(value json.RawMessage) string {
	var titles []string
	for item := range rawjson.Items(value) {
		titles = append(titles, f.titleOf(item))
	}
	if titles != nil {
		return strings.Join(titles, ", ")
	}
	for _, option := range f.options {
		if rawjson.Equal(option.value, value) {
			return option.title
		}
	}
	return asTyped(value)
}

// parse returns the value that text stands for. Its error tells the person what is wrong.
func (f formField) parse(text string) (json.RawMessage, error) {
	switch {
	case text == "":
		return nil, errors.New("this field needs an answer; Ctrl-D leaves the form")
	case f.kind == "array":
		return f.parseList(text)
	case f.options != nil:
		return f.parseOption(text)
	case f.kind == "boolean":
		return parseYesOrNo(text)
	case f.kind == "number" || f.kind == "integer":
		return f.parseNumber(text)
	}
	if err := checkFormat(f.schema, text); err != nil {
		return nil, err
	}
	return rawjson.String(text), f.bounds().check(float64(utf8.RuneCountInString(text)))
}

func (f formField) parseList(text string) (json.RawMessage, error) {
	parts := strings.Split(text, ",")
	if _, err := f.parseOption(text); err == nil { // a title may have a comma
		parts = []string{text}
	}
	var items []json.RawMessage
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		if f.options == nil {
			items = append(items, rawjson.String(part))
			continue
		}
		item, err := f.parseOption(part)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(items, func(other json.RawMessage) bool { return rawjson.Equal(other, item) }) {
			items = append(items, item)
		}
	}
	return rawjson.Array(items...), f.bounds().check(float64(len(items)))
}

// parseOption takes an option's number, title or value, in that order.
func (f formField) parseOption(text string) (json.RawMessage, error) {
	if place, err := strconv.Atoi(text); err == nil && f.numbered() && place >= 1 && place <= len(f.options) {
		return f.options[place-1].value, nil
	}
	for _, matches := range []func(formOption) bool{
		func(option formOption) bool { return option.title == text },
		func(option formOption) bool { return asTyped(option.value) == text },
		func(option formOption) bool { return strings.EqualFold(option.title, text) },
	} {
		if at := slices.IndexFunc(f.options, matches); at >= 0 {
			return f.options[at].value, nil
		}
	}
	if f.numbered() {
		return nil, fmt.Errorf("%q is not an option; give a name, or a number from 1 to %d", text, len(f.options))
	}
	return nil, fmt.Errorf("%q is not an option; give one from the list", text)
}

func parseYesOrNo(text string) (json.RawMessage, error) {
	switch strings.ToLower(text) {
	case "y", "yes", "true":
		return json.RawMessage("true"), nil
	case "n", "no", "false":
		return json.RawMessage("false"), nil
	}
	return nil, errors.New("it must be y or n")
}

func (f formField) parseNumber(text string) (json.RawMessage, error) {
	number, err := strconv.ParseFloat(text, 64)
	valid := err == nil && rawjson.Check([]byte(text)) == nil
	switch {
	case f.kind == "integer" && (!valid || strings.ContainsAny(text, ".eE")):
		return nil, errors.New("it must be a whole number, such as 7")
	case !valid:
		return nil, errors.New("it must be a number, such as 0.5")
	}
	return json.RawMessage(text), f.bounds().check(number)
}
