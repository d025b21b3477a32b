package translate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const dialect = "https://json-schema.org/draft/2020-12/schema"

var (
	anything   = json.RawMessage("{}")
	objectType = json.RawMessage(`"object"`)
	// The library carries the metaschema, so nothing is fetched.
	metaschema = sync.OnceValue(func() *jsonschema.Schema { return jsonschema.NewCompiler().MustCompile(dialect) })
)

// A repair is the work on one schema, and its outcome.
type repair struct {
	schema  json.RawMessage
	repairs []string
	rules   []string // what the schema can no longer say, for the description
	loose   bool

	source json.RawMessage
	keys
	refs
}

func repairSchema(source json.RawMessage) *repair {
	r := attempt(source, false)
	if len(r.repairs) > 0 && r.fragile {
		r = attempt(source, true) // a repair may have moved what a reference points at
	}
	if err := checkMetaschema(r.schema); err != nil {
		reason := strings.Join(strings.Fields(err.Error()), " ")
		return &repair{
			schema:  json.RawMessage(`{"type":"object"}`),
			loose:   true,
			repairs: []string{"offered with a loose schema: " + excerpt([]byte(reason), 1000)},
			rules:   []string{"The arguments follow this schema: " + excerpt(source, 4000)},
		}
	}
	if bytes.Equal(r.schema, source) {
		r.schema = source // keep one copy
	}
	return r
}

func attempt(source json.RawMessage, relocate bool) *repair {
	r := &repair{source: source, refs: refs{relocate: relocate}}
	if inner := decodeString(source); rawjson.Kind(inner) == '{' {
		r.source = inner
		r.note("decoded a schema that was sent as a string")
	}
	root := r.object(rawjson.Parse(r.source))
	r.addRelocated(&root)
	root = r.flatten(root)
	if !bytes.Equal(root.Get("type"), objectType) {
		r.note(`set the root's type to "object"`)
		root.Take("type")
		root = slices.Insert(root, 0, rawjson.Member{Key: "type", Value: objectType})
	}
	r.schema = root.JSON()
	return r
}

func checkMetaschema(schema json.RawMessage) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return err
	}
	return metaschema().Validate(value)
}

func (r *repair) note(format string, args ...any) {
	const mostNotes = 20
	if text := fmt.Sprintf(format, args...); len(r.repairs) < mostNotes && !slices.Contains(r.repairs, text) {
		r.repairs = append(r.repairs, text)
	}
}

// decodeString returns the JSON value that a string holds, or nil.
func decodeString(value json.RawMessage) json.RawMessage {
	inner := []byte(rawjson.Text(value))
	if len(inner) == 0 || rawjson.Check(inner) != nil {
		return nil
	}
	return rawjson.Clean(inner)
}

func excerpt(value []byte, limit int) string {
	start := value[:min(len(value), limit+1)] // the value may be large
	return strings.ToValidUTF8(safetext.CutBytes(string(start), limit), "")
}

// describe adds a sentence to a schema's description.
func describe(schema *rawjson.Object, sentence string) {
	schema.Set("description", rawjson.String(strings.TrimSpace(schema.Text("description")+" "+sentence)))
}

// fillIn gives schema the keywords for which it has no value, and returns the others.
func fillIn(schema *rawjson.Object, keywords rawjson.Object) (others rawjson.Object) {
	places := make(map[string]int, len(*schema))
	for i, m := range *schema {
		places[m.Key] = i
	}
	for _, m := range keywords {
		switch at, present := places[m.Key]; {
		case !present:
			places[m.Key] = len(*schema)
			*schema = append(*schema, m)
		case rawjson.Absent((*schema)[at].Value):
			(*schema)[at] = m
		default:
			others = append(others, m)
		}
	}
	return others
}

func stringArray(texts []string) json.RawMessage { return rawjson.Marshal(texts) }
