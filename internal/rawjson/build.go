package rawjson

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendString appends s as a JSON string, with invalid UTF-8 replaced.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}

// String returns s as a JSON string.
func String(s string) json.RawMessage { return AppendString(nil, s) }

// Number returns n as JSON.
func Number(n int) json.RawMessage { return strconv.AppendInt(nil, int64(n), 10) }

// AppendArray appends an array of items.
func AppendArray(dst []byte, items []json.RawMessage) []byte {
	size := len(items) + 4
	for _, item := range items {
		size += len(item)
	}
	dst = append(slices.Grow(dst, size), '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, item...)
	}
	return append(dst, ']')
}

// Array returns an array of items.
func Array(items ...json.RawMessage) json.RawMessage { return AppendArray(nil, items) }

// A Member is a key and its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// An Object is a JSON object that can be edited and keeps its order.
type Object []Member

// Parse splits an object into its members. Of a repeated key it keeps the last
// value, as most decoders do.
func Parse(data []byte) Object {
	const fewKeys = 16 // up to here, scanning for a repeat beats hashing
	var o Object
	var index map[string]int
	for key, value := range Members(data) {
		if len(o) < fewKeys {
			o.Set(key, value)
			continue
		}
		if index == nil {
			index = make(map[string]int)
			for i, m := range o {
				index[m.Key] = i
			}
		}
		if i, ok := index[key]; ok {
			o[i].Value = value
			continue
		}
		index[key] = len(o)
		o = append(o, Member{key, value})
	}
	return o
}

// Get returns the value of key, or nil.
func (o Object) Get(key string) json.RawMessage {
	for _, m := range o {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// Text returns the string at key, or "".
func (o Object) Text(key string) string { return Text(o.Get(key)) }

// Set replaces the value of key in place, or adds it at the end.
func (o *Object) Set(key string, value json.RawMessage) {
	for i := range *o {
		if (*o)[i].Key == key {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Member{key, value})
}

// Take removes key and returns its value, or nil.
func (o *Object) Take(key string) json.RawMessage {
	for i, m := range *o {
		if m.Key == key {
			*o = slices.Delete(*o, i, i+1)
			return m.Value
		}
	}
	return nil
}

// JSON returns the object as text. A member without a value is left out.
func (o Object) JSON() json.RawMessage {
	size := 2
	for _, m := range o {
		size += len(m.Key) + len(m.Value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for _, m := range o {
		if len(m.Value) == 0 {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(AppendString(out, m.Key), ':'), m.Value...)
	}
	return append(out, '}')
}

// With returns object with key set to value.
func With(object []byte, key string, value json.RawMessage) json.RawMessage {
	o := Parse(object)
	o.Set(key, value)
	return o.JSON()
}
