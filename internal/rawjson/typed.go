package rawjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal encodes one of the program's own types. It panics if the type has no
// JSON form or holds invalid raw JSON, which is a bug in the caller.
func Marshal(v any) json.RawMessage {
	out, err := jsonv2.Marshal(v, lenient, jsonv2.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return out
}

// Unmarshal decodes data into v, ignoring unknown fields.
func Unmarshal(data []byte, v any) error { return plain(jsonv2.Unmarshal(data, v, lenient)) }

// UnmarshalStrict is [Unmarshal] with unknown fields refused.
func UnmarshalStrict(data []byte, v any) error {
	return plain(jsonv2.Unmarshal(data, v, lenient, jsonv2.RejectUnknownMembers(true)))
}

// plain words a decoding error for someone who does not know our Go types.
func plain(err error) error {
	if err == nil {
		return nil
	}
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w, at byte %d", bad.Err, bad.ByteOffset)
	}
	bad, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok || bad.GoType == nil {
		return err
	}
	field := "the value"
	if bad.JSONPointer != "" {
		field = fmt.Sprintf("%q", bad.JSONPointer[1:])
	}
	if errors.Is(err, jsonv2.ErrUnknownName) {
		return fmt.Errorf("unknown key %s", field)
	}
	if reflect.PointerTo(bad.GoType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return fmt.Errorf("%s: %w", field, bad.Err)
	}
	want := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list",
		reflect.Map: "an object", reflect.Struct: "an object", reflect.Int: "a whole number", reflect.Float64: "a number",
		reflect.Uint32: "a whole number from 0 to 4294967295",
	}[bad.GoType.Kind()]
	if want == "" {
		return err
	}
	return fmt.Errorf("%s must be %s", field, want)
}
