package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting that [Check] accepts.
const MaxDepth = 200

// ErrTooDeep reports nesting past [MaxDepth].
var ErrTooDeep = fmt.Errorf("JSON is nested deeper than the limit of %d levels", MaxDepth)

var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Check reports why data is not one JSON value of acceptable depth. Broken
// Unicode inside strings is accepted; [Clean] mends it.
func Check(data []byte) error {
	if TooDeep(data) {
		return ErrTooDeep
	}
	return CheckSyntax(data)
}

// CheckSyntax is [Check] for the program's own output, whose envelopes add to
// the depth of what was checked on its way in.
func CheckSyntax(data []byte) error {
	if jsontext.Value(data).IsValid(lenient) {
		return nil
	}
	return fmt.Errorf("invalid JSON: %w", Unmarshal(data, new(jsontext.Value)))
}

// TooDeep reports whether brackets outside strings nest past [MaxDepth].
func TooDeep(data []byte) bool {
	if len(data) <= MaxDepth || bytes.Count(data, []byte{'{'})+bytes.Count(data, []byte{'['}) <= MaxDepth {
		return false
	}
	depth := 0
	for i := 0; i < len(data) && depth <= MaxDepth; i++ {
		switch data[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		}
	}
	return depth > MaxDepth
}

// CheckKeys reports a key that an object has twice, with its line.
func CheckKeys(data []byte) error {
	line, err := RepeatedKey(data)
	if err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return nil
}

// RepeatedKey is [CheckKeys] with the line apart, for data that is a part of a file.
func RepeatedKey(data []byte) (line int, err error) {
	err = jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true)).SkipValue()
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		line = 1 + bytes.Count(data[:bad.ByteOffset], []byte{'\n'})
		return line, fmt.Errorf("the key %q is given twice; keep one", bad.JSONPointer.LastToken())
	}
	return 0, nil
}

// Clean returns data on one line, with lone surrogates and invalid UTF-8
// replaced, as the Claude API requires. Numbers keep their digits.
func Clean(data []byte) json.RawMessage {
	out, err := jsontext.AppendFormat(make([]byte, 0, len(data)), data, lenient)
	if err != nil || bytes.Equal(out, data) {
		return data
	}
	return out
}

// Indent returns data laid out for reading.
func Indent(data []byte) []byte {
	out, _ := jsontext.AppendFormat(nil, data, lenient, jsontext.WithIndent("  "))
	return out
}

// Canonical returns one spelling for all values that differ only in key order,
// spacing, escapes or the form of a fraction. It is nil for invalid JSON.
func Canonical(data []byte) []byte {
	out, err := jsontext.AppendFormat(nil, data, lenient,
		jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
	if err != nil {
		return nil
	}
	return out
}

// Equal reports whether a and b spell the same value.
func Equal(a, b []byte) bool {
	if Kind(a) != Kind(b) {
		return false
	}
	if bytes.Equal(a, b) {
		return true
	}
	canonical := Canonical(a)
	return canonical != nil && bytes.Equal(canonical, Canonical(b))
}
