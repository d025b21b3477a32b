package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Func is a Go function as a tool. Make one with [NewFunc], and serve it with [Funcs].
type Func struct {
	// ReadOnly says that the function changes nothing, so that a model may call it without approval.
	ReadOnly bool
	// OpenWorld says that it can carry data out all the same, as a web request does.
	OpenWorld bool

	name        string
	description string
	schema      json.RawMessage
	run         func(context.Context, json.RawMessage) (json.RawMessage, error)
}

// NewFunc describes run as a tool. Its schema comes from the struct In: the
// json tag names a field, which is required unless it has omitempty or omitzero,
// and the jsonschema tag describes it. NewFunc panics if In has no such schema.
//
// run is given the context of the request that led to the call, and may be
// called concurrently. A string that it returns is shown as it is, a [Result] is
// the whole MCP result, and any other value is shown as JSON. Its error is shown
// to the model as a failed result.
func NewFunc[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Func {
	schema, err := schemaFor[In]()
	if err != nil {
		panic(fmt.Sprintf("tool.NewFunc(%q): %v", name, err))
	}
	return Func{
		name:        name,
		description: description,
		schema:      rawjson.Marshal(schema.Schema()),
		run: func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
			in, err := decodeArguments[In](arguments, schema)
			if err != nil {
				return nil, &Failure{Err: Usagef("not run: the arguments do not fit the tool's schema: %w", err)}
			}
			out, err := run(ctx, in)
			if err != nil {
				return nil, err
			}
			return encodeResult(out)
		},
	}
}

func schemaFor[In any]() (*jsonschema.Resolved, error) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, fmt.Errorf("its input is a %T; make it a struct", *new(In))
	}
	return schema.Resolve(nil)
}

func decodeArguments[In any](arguments json.RawMessage, schema *jsonschema.Resolved) (in In, err error) {
	var loose any
	if err := json.Unmarshal(arguments, &loose); err != nil {
		return in, err
	}
	if err := schema.Validate(loose); err != nil {
		return in, err
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber() // a large integer in a field of type any keeps its digits
	err = decoder.Decode(&in)
	return in, err
}

func encodeResult(out any) (json.RawMessage, error) {
	switch out := out.(type) {
	case string:
		return TextResult(out), nil
	case Result:
		return json.RawMessage(out), nil
	}
	encoded, err := json.Marshal(out)
	if err != nil {
		return nil, fmt.Errorf("it ran, but its result has no JSON form: %w", err)
	}
	value := rawjson.Clean(encoded)
	result := TextResult(string(value))
	if rawjson.Kind(value) == '{' {
		result = rawjson.With(result, "structuredContent", value)
	}
	return result, nil
}

func (f Func) tool() Tool {
	hints := fmt.Appendf(nil, `{"readOnlyHint":%t,"openWorldHint":%t}`, f.ReadOnly, f.OpenWorld)
	entry := rawjson.Object{
		{Key: "name", Value: rawjson.String(f.name)},
		{Key: "description", Value: rawjson.String(f.description)},
		{Key: "inputSchema", Value: f.schema},
		{Key: "annotations", Value: hints},
	}
	return Tool{Name: f.name, JSON: entry.JSON(), ReadOnly: f.ReadOnly, OpenWorld: f.OpenWorld}
}

// Funcs returns a Source of the functions. It panics if two have one name, or one has none.
func Funcs(funcs ...Func) Source {
	s := &funcSource{byName: make(map[string]Func, len(funcs))}
	for _, f := range funcs {
		if _, taken := s.byName[f.name]; taken || f.name == "" {
			panic(fmt.Sprintf("tool.Funcs: each function needs a name of its own, and %q is not one", f.name))
		}
		s.byName[f.name] = f
		s.listing.Tools = append(s.listing.Tools, f.tool())
	}
	return s
}

type funcSource struct {
	listing Listing
	byName  map[string]Func
}

func (s *funcSource) List(context.Context, Need) (*Listing, error) { return &s.listing, nil }

func (s *funcSource) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	f, found := s.byName[call.Tool.Name]
	if !found {
		return nil, &Failure{Err: Usagef("not run: no function is named %q", call.Tool.Name)}
	}
	if call.Caller != nil && call.Caller.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, call.Caller.Timeout-call.Spent)
		defer cancel()
	}
	return f.run(ctx, call.Arguments)
}
