package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A reader takes values out of an entry, or out of an object inside it. Faults
// go to the entry. What is left at the end was not understood.
type reader struct {
	entry  *Entry
	left   rawjson.Object
	prefix string // such as "oauth."
}

// section returns a reader for the object at key. Any other value there stays.
func (r *reader) section(key string) *reader {
	inner := &reader{entry: r.entry, prefix: r.prefix + key + "."}
	if r.kind(key) == '{' {
		inner.left = rawjson.Parse(r.left.Take(key))
	}
	return inner
}

func (r *reader) kind(key string) byte { return rawjson.Kind(r.left.Get(key)) }

func (r *reader) want(key, what string) {
	r.entry.fail(fmt.Errorf("%q must be %s", r.prefix+key, what))
}

// scalar also takes a number or a boolean where text belongs, as people write ports and flags.
func (r *reader) scalar(key string, value json.RawMessage) string {
	switch rawjson.Kind(value) {
	case '{', '[':
		r.want(key, "text")
	case '0', 't', 'f':
		return string(value)
	}
	return rawjson.Text(value)
}

// text returns the first of the keys' values that is not empty.
func (r *reader) text(keys ...string) (first string) {
	for _, key := range keys {
		text := r.scalar(key, r.left.Take(key))
		if first == "" {
			first = text
		}
	}
	return first
}

// list joins the keys' lists. It is nil only if none of the keys is there.
func (r *reader) list(keys ...string) (texts []string) {
	for _, key := range keys {
		value := r.left.Take(key)
		if rawjson.Absent(value) {
			continue
		}
		if rawjson.Kind(value) != '[' {
			r.want(key, `a list, such as ["one", "two"]`)
		}
		texts = append([]string{}, texts...)
		for item := range rawjson.Items(value) {
			texts = append(texts, r.scalar(key, item))
		}
	}
	return texts
}

// words is list for keys that may also hold one text, with spaces between its words.
func (r *reader) words(keys ...string) (words []string) {
	for _, key := range keys {
		if r.kind(key) == '"' {
			words = append(words, strings.Fields(r.text(key))...)
		} else {
			words = append(words, r.list(key)...)
		}
	}
	return words
}

func (r *reader) table(keys ...string) map[string]string {
	table := make(map[string]string)
	for _, key := range keys {
		object := r.left.Take(key)
		if rawjson.Kind(object) != '{' && !rawjson.Absent(object) {
			r.want(key, `an object, such as {"NAME": "value"}`)
		}
		for name, value := range rawjson.Members(object) {
			if !rawjson.Absent(value) {
				table[strings.Clone(name)] = r.scalar(key+"."+name, value)
			}
		}
	}
	return table
}

func (r *reader) flag(key string, otherwise bool) bool {
	value := r.left.Take(key)
	if rawjson.Absent(value) {
		return otherwise
	}
	on, err := strconv.ParseBool(r.scalar(key, value))
	if err != nil {
		r.want(key, "true or false")
		return otherwise
	}
	return on
}

func (r *reader) port(keys ...string) int {
	text := r.text(keys...)
	if text == "" {
		return 0
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		r.want(keys[0], "a port, such as 8080")
	}
	return int(port)
}

// A unitRule gives the unit of a bare number, or 0 if that cannot be told.
type unitRule func(number float64) time.Duration

func always(unit time.Duration) unitRule {
	return func(float64) time.Duration { return unit }
}

func (r *reader) duration(key string, unitOf unitRule) (d Duration) {
	value := r.left.Take(key)
	if rawjson.Absent(value) {
		return 0
	}
	number, err := strconv.ParseFloat(r.scalar(key, value), 64)
	if err == nil && number >= 0 && unitOf(number) > 0 {
		return Duration(min(number*float64(unitOf(number)), float64(1000*time.Hour)))
	}
	if err := d.UnmarshalJSON(value); err != nil {
		r.entry.fail(fmt.Errorf("%q: %w", r.prefix+key, err))
	}
	return d
}

// finish accounts for every key that was not read. One that nearly spells one of ours is a fault.
func (r *reader) finish(ours ...string) {
	e := r.entry
	for _, m := range r.left {
		key := r.prefix + m.Key
		switch {
		case isNote(m.Key) || slices.Contains(harmlessKeys, key):
		case slices.Contains(unusedKeys, key):
			if !foreign.IsOff(m.Value) {
				e.Unused = append(e.Unused, key)
			}
		case misspelt(m.Key, ours) != nil:
			e.fail(misspelt(m.Key, ours))
		case restricts(m):
			e.fail(foreign.Unenforced(key))
		default:
			e.Unknown = append(e.Unknown, key)
		}
	}
}
