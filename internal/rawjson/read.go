// Package rawjson reads and builds JSON without decoding it, so that big
// integers, key order and unknown fields pass through the bridge unchanged.
//
// [Check] what comes from outside once. The readers assume valid JSON and
// return slices of their input, which must not be modified afterwards.
package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func unview(s string) json.RawMessage { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Kind names a value's type by its first byte: one of {["tfn, or 0 for a
// number. It is zero for no value.
func Kind(data []byte) byte { return byte(jsontext.Value(data).Kind()) }

// Absent reports whether data is missing or null.
func Absent(data []byte) bool { return len(data) == 0 || Kind(data) == 'n' }

// Members yields the members of an object in order, and nothing for another value.
func Members(data []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		if Kind(data) == '{' {
			gjson.Result{Type: gjson.JSON, Raw: view(data)}.ForEachRaw(func(key, value string) bool {
				return yield(key, unview(value))
			})
		}
	}
}

// Items yields the items of an array, and nothing for another value.
func Items(data []byte) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		if Kind(data) == '[' {
			gjson.Result{Type: gjson.JSON, Raw: view(data)}.ForEachRaw(func(_, value string) bool {
				return value == "" || yield(unview(value))
			})
		}
	}
}

// List returns the items of an array.
func List(data []byte) []json.RawMessage { return slices.Collect(Items(data)) }

// Get follows keys through nested objects. It returns nil if one is missing.
func Get(data []byte, keys ...string) json.RawMessage {
	for _, key := range keys {
		var next json.RawMessage
		for name, value := range Members(data) {
			if name == key {
				next = value
				break
			}
		}
		data = next
	}
	return data
}

// Text returns the string at keys, as valid UTF-8, or "" if there is none.
func Text(data []byte, keys ...string) string {
	value := bytes.TrimSpace(Get(data, keys...))
	if Kind(value) != '"' {
		return ""
	}
	// The only possible error reports broken Unicode, which has been replaced.
	text, _ := jsontext.AppendUnquote(nil, value)
	return view(text)
}

// Texts returns the strings in an array.
func Texts(data []byte) []string {
	var texts []string
	for item := range Items(data) {
		if Kind(item) == '"' {
			texts = append(texts, Text(item))
		}
	}
	return texts
}

// Int returns the integer at keys, or 0 if there is none.
func Int(data []byte, keys ...string) int {
	n, _ := strconv.Atoi(view(Get(data, keys...)))
	return n
}

// Bool reports whether the value at keys is true.
func Bool(data []byte, keys ...string) bool { return Kind(Get(data, keys...)) == 't' }
