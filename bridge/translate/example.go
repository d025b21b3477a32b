package translate

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Example returns arguments with a value for each that is required: one that the
// schema gives, or a placeholder of the right type and size. It does not follow a "pattern".
func (t *Tool) Example() json.RawMessage {
	e := exampler{left: 200}
	var arguments rawjson.Object
	for _, p := range t.Signature() {
		if p.demanded {
			arguments.Set(p.Name, e.value(p, 0))
		}
	}
	return arguments.JSON()
}

// An exampler makes up values.
type exampler struct {
	left int // of members and items, since a schema may require itself
}

func (e *exampler) value(p Parameter, depth int) json.RawMessage {
	const deepest = 6
	if given := givenExample(p); given != nil {
		return given
	}
	kinds := p.expected.kinds()
	for _, o := range p.firstChoice() {
		kinds = intersect(kinds, o.kinds)
	}
	e.left--
	goesOn := e.left > 0 && depth < deepest
	switch {
	case hasKind(kinds, '"'):
		return rawjson.String(exampleText(p))
	case hasKind(kinds, '0'):
		return exampleNumber(p)
	case hasKind(kinds, 'f'):
		return json.RawMessage("false")
	case hasKind(kinds, '['):
		var items []json.RawMessage
		count := max(1, rawjson.Int(p.Keyword("minItems")), len(rawjson.List(p.Keyword("prefixItems"))))
		for i := 0; i < count && goesOn && e.left > 0; i++ {
			items = append(items, e.value(p.Item(i), depth+1))
		}
		return rawjson.Array(items...)
	case hasKind(kinds, '{'):
		var object rawjson.Object
		for _, member := range p.Members() {
			if member.demanded && goesOn {
				object.Set(member.Name, e.value(member, depth+1))
			}
		}
		return object.JSON()
	}
	return json.RawMessage("null")
}

// givenExample returns the first value in the schema itself that has the right type, or nil.
func givenExample(p Parameter) json.RawMessage {
	const longest = 400
	values := []json.RawMessage{p.Keyword("const"), p.Keyword("default")}
	values = append(values, rawjson.List(p.Keyword("enum"))...)
	for _, example := range append(rawjson.List(p.Keyword("examples")), p.Keyword("example")) {
		if len(example) <= longest {
			values = append(values, example)
		}
	}
	for _, value := range values {
		if !rawjson.Absent(value) && p.expected.takes(rawjson.Kind(value)) {
			return rawjson.Clean(value)
		}
	}
	return nil
}

func exampleText(p Parameter) string {
	switch rawjson.Text(p.Keyword("format")) {
	case "uri", "url":
		return "https://example.com"
	case "email":
		return "name@example.com"
	case "date":
		return "2030-01-31"
	case "date-time":
		return "2030-01-31T12:00:00Z"
	case "uuid":
		return "00000000-0000-4000-8000-000000000000"
	}
	const longest = 200
	text := strings.ToUpper(p.Name)
	if text == "" || len(text) > longestKey || strings.ContainsFunc(text, refusedInKey) {
		text = "TEXT"
	}
	least := min(rawjson.Int(p.Keyword("minLength")), longest)
	text += strings.Repeat("X", max(0, least-len(text)))
	if most := rawjson.Int(p.Keyword("maxLength")); most > 0 && most < len(text) {
		return text[:most]
	}
	return text
}

// exampleNumber returns 1, or a number near it within the schema's bounds.
func exampleNumber(p Parameter) json.RawMessage {
	bound := func(keyword string, otherwise float64) float64 {
		if number, err := strconv.ParseFloat(string(p.Keyword(keyword)), 64); err == nil {
			return number
		}
		return otherwise
	}
	above, below := bound("exclusiveMinimum", math.Inf(-1)), bound("exclusiveMaximum", math.Inf(1))
	least, most := bound("minimum", math.Floor(above)+1), bound("maximum", math.Ceil(below)-1)
	number := min(max(bound("multipleOf", 1), least), most)
	if least > most { // no whole number lies between
		number = bound("minimum", above)/2 + bound("maximum", below)/2
	}
	return strconv.AppendFloat(nil, number, 'f', -1, 64)
}
