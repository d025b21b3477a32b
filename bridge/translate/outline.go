package translate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An outline is what one schema says of a value's type, keys and items. Outlines
// form a graph, with one for each schema however often it is referred to. They
// do not change once they are read.
type outline struct {
	schema json.RawMessage

	kinds      string // the types that it takes
	free       string // those among object and array of which it takes any content
	hasDefault bool

	all         []*outline   // $ref and allOf
	choices     [][]*outline // oneOf and anyOf
	conditional []*outline   // then, else and dependentSchemas

	names      []string // of the properties, in order
	properties map[string]*outline
	required   []string
	patterns   []patternProperty
	rest       *outline // additionalProperties, unless it is absent or false
	closed     bool     // it is false

	prefix []*outline
	items  *outline
}

type patternProperty struct {
	pattern func() (*regexp.Regexp, error)
	value   *outline
}

// unconstrained is the outline of a schema that takes anything.
var unconstrained = &outline{kinds: allKinds, free: "{["}

// anyContent stands for the inside of an object or array that is free.
var anyContent = &outline{rest: unconstrained, items: unconstrained}

// allKinds has a letter for each JSON type, as [rawjson.Kind] names them.
const allKinds = `{["0tfn`

var kindsByType = map[string]string{
	"object": "{", "array": "[", "string": `"`, "number": "0", "integer": "0", "boolean": "tf", "null": "n",
}

func hasKind(kinds string, kind byte) bool { return strings.IndexByte(kinds, kind) >= 0 }

func intersect(a, b string) string {
	return strings.Map(func(kind rune) rune {
		if strings.ContainsRune(b, kind) {
			return kind
		}
		return -1
	}, a)
}

type outlineReader struct {
	resolver resolver
	known    map[*byte]*outline // by the address of the schema
	// unread holds those whose properties and items are still to be read. These
	// wait, so that a recursive property finds its parent's kinds complete.
	unread []unreadOutline
}

type unreadOutline struct {
	outline *outline
	schema  rawjson.Object
}

// readOutline reads a repaired schema, and each part of it once.
func readOutline(root json.RawMessage) *outline {
	r := outlineReader{resolver: resolver{root: root}, known: make(map[*byte]*outline)}
	top := r.read(root)
	for i := 0; i < len(r.unread); i++ { // reading one may add others
		r.readMembers(r.unread[i].outline, r.unread[i].schema)
	}
	return top
}

func (r *outlineReader) read(raw json.RawMessage) *outline {
	switch rawjson.Kind(raw) {
	case '{':
	case 'f':
		return new(outline)
	default:
		return unconstrained
	}
	if known := r.known[&raw[0]]; known != nil {
		return known
	}
	schema := rawjson.Parse(raw)
	o := &outline{schema: raw, kinds: allKinds, hasDefault: schema.Get("default") != nil}
	r.known[&raw[0]] = o
	r.unread = append(r.unread, unreadOutline{o, schema})

	r.readCombinators(o, schema)
	o.kinds = ownKinds(schema)
	for _, part := range o.all {
		o.kinds = intersect(o.kinds, part.kinds)
		o.hasDefault = o.hasDefault || part.hasDefault
	}
	for _, choice := range o.choices {
		o.kinds = intersect(o.kinds, shape(choice).kinds())
	}
	if rawjson.Bool(schema.Get("nullable")) && !hasKind(o.kinds, 'n') {
		o.kinds += "n"
	}
	o.free = freeKinds(o, schema)
	return o
}

// freeKinds works out o.free, once its kinds and combinators are read.
func freeKinds(o *outline, schema rawjson.Object) string {
	free := intersect("{[", o.kinds)
	for _, m := range schema {
		switch m.Key {
		case "properties", "patternProperties", "additionalProperties":
			free = intersect(free, "[")
		case "items", "prefixItems":
			free = intersect(free, "{")
		}
	}
	for _, part := range o.all {
		free = intersect(free, part.free)
	}
	for _, choice := range o.choices {
		var inSome strings.Builder
		for _, branch := range choice {
			inSome.WriteString(branch.free)
		}
		free = intersect(free, inSome.String())
	}
	return free
}

func (r *outlineReader) readList(list json.RawMessage) (outlines []*outline) {
	for item := range rawjson.Items(list) {
		outlines = append(outlines, r.read(item))
	}
	return outlines
}

func (r *outlineReader) readCombinators(o *outline, schema rawjson.Object) {
	for _, m := range schema {
		switch m.Key {
		case "$ref":
			o.all = append(o.all, r.read(r.resolver.find(rawjson.Text(m.Value))))
		case "allOf":
			o.all = append(o.all, r.readList(m.Value)...)
		case "anyOf", "oneOf":
			o.choices = append(o.choices, r.readList(m.Value))
		}
	}
}

func (r *outlineReader) readMembers(o *outline, schema rawjson.Object) {
	for _, m := range schema {
		switch m.Key {
		case "properties":
			o.properties = make(map[string]*outline)
			for name, property := range rawjson.Members(m.Value) {
				o.names = append(o.names, name)
				o.properties[name] = r.read(property)
			}
		case "required":
			o.required = rawjson.Texts(m.Value)
		case "patternProperties":
			for pattern, property := range rawjson.Members(m.Value) {
				compile := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(pattern) })
				o.patterns = append(o.patterns, patternProperty{compile, r.read(property)})
			}
		case "additionalProperties":
			o.closed = rawjson.Kind(m.Value) == 'f'
			if !o.closed {
				o.rest = r.read(m.Value)
			}
		case "prefixItems":
			o.prefix = r.readList(m.Value)
		case "items":
			o.items = r.read(m.Value)
		case "then", "else":
			o.conditional = append(o.conditional, r.read(m.Value))
		case "dependentSchemas":
			for _, dependent := range rawjson.Members(m.Value) {
				o.conditional = append(o.conditional, r.read(dependent))
			}
		}
	}
}

// ownKinds returns the types that a schema's type, const and enum allow.
func ownKinds(schema rawjson.Object) string {
	kinds := allKinds
	for _, m := range schema {
		var allowed strings.Builder
		switch m.Key {
		case "type":
			for _, name := range append(rawjson.Texts(m.Value), rawjson.Text(m.Value)) {
				allowed.WriteString(kindsByType[name])
			}
		case "const":
			allowed.WriteByte(rawjson.Kind(m.Value))
		case "enum":
			for item := range rawjson.Items(m.Value) {
				allowed.WriteByte(rawjson.Kind(item))
			}
		default:
			continue
		}
		kinds = intersect(kinds, allowed.String())
	}
	return kinds
}

func (o *outline) combines() bool { return len(o.all)+len(o.choices)+len(o.conditional) > 0 }

func (o *outline) combined() []*outline {
	return slices.Concat(o.all, slices.Concat(o.choices...), o.conditional)
}

// byPattern returns the outlines of the patternProperties that may match key.
func (o *outline) byPattern(key string) (matches []*outline) {
	for _, property := range o.patterns {
		pattern, err := property.pattern()
		if err != nil { // JavaScript has patterns that Go lacks
			matches = append(matches, unconstrained)
		} else if pattern.MatchString(key) {
			matches = append(matches, property.value)
		}
	}
	return matches
}
