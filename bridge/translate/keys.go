package translate

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const longestKey = 64

// keys gives the property names that the API refuses a stand-in, the same at every depth.
type keys struct {
	taken        map[string]bool // every key in the schema, and each stand-in
	standIns     map[string]string
	originalKeys map[string]string
}

func refusedInKey(c rune) bool {
	return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '-' && c != '.'
}

func (r *repair) rename(key string) string {
	if key != "" && len(key) <= longestKey && !strings.ContainsFunc(key, refusedInKey) {
		return key
	}
	if r.taken == nil {
		r.taken = make(map[string]bool)
		r.standIns = make(map[string]string)
		r.originalKeys = make(map[string]string)
		walk(r.source, func(key string, _, _ json.RawMessage) { r.taken[key] = true })
	}
	if name, ok := r.standIns[key]; ok {
		return name
	}
	base := cmp.Or(strings.Join(strings.FieldsFunc(key, refusedInKey), "_"), "key")
	if len(base) > longestKey-8 { // leave room for a number
		base = base[:24] + "_" + base[len(base)-31:]
	}
	name := base
	for n := len(r.standIns) + 2; r.taken[name]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	r.taken[name] = true
	r.standIns[key] = name
	r.originalKeys[name] = key
	r.note("renamed the key %q to %q", key, name)
	return name
}

// walk visits every member of every object in value.
func walk(value json.RawMessage, visit func(key string, value, parent json.RawMessage)) {
	for key, member := range rawjson.Members(value) {
		visit(key, member, value)
		walk(member, visit)
	}
	for item := range rawjson.Items(value) {
		walk(item, visit)
	}
}
