package translate

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// refs keeps references pointing at what they meant. One to the root or to a
// named definition survives any repair. Any other is fragile: if the schema
// needs repairs, its target is copied into $defs.
type refs struct {
	fragile  bool
	relocate bool
	moved    map[string]string // by reference, its new name in $defs
	targets  rawjson.Object    // not yet repaired
	copied   int               // bytes
	resolver *resolver
}

func (r *repair) reference(value json.RawMessage) json.RawMessage {
	if r.resolver == nil {
		r.resolver = &resolver{root: r.source}
	}
	ref := rawjson.Text(value)
	target := r.resolver.find(ref)
	if kind := rawjson.Kind(target); kind != '{' && kind != 't' && kind != 'f' {
		return nil
	}
	inDefinitions := strings.HasPrefix(ref, "#/$defs/") || strings.HasPrefix(ref, "#/definitions/")
	if ref == "#" || inDefinitions && strings.Count(ref, "/") == 2 {
		return value
	}
	r.fragile = true
	if !r.relocate {
		if !strings.HasPrefix(ref, "#/properties/") && !inDefinitions {
			r.note(`copied the target of a reference into "$defs"`)
		}
		return value
	}
	name, known := r.moved[ref]
	if !known {
		// Targets may lie inside one another, so their copies could dwarf the source.
		const spareBytes = 4 << 10
		if r.copied+len(target) > 2*len(r.source)+spareBytes {
			return nil
		}
		r.copied += len(target)
		if r.moved == nil {
			r.moved = make(map[string]string)
		}
		r.note(`copied the target of a reference into "$defs"`)
		name = "ref" + strconv.Itoa(len(r.moved)+1)
		for r.resolver.find("#/$defs/"+name) != nil {
			name += "_"
		}
		r.moved[ref] = name
		r.targets = append(r.targets, rawjson.Member{Key: name, Value: target})
	}
	return rawjson.String("#/$defs/" + name)
}

// identifier keeps a valid $id or anchor, unless references have been rewritten to do without.
func (r *repair) identifier(key string, value json.RawMessage) json.RawMessage {
	text := rawjson.Text(value)
	r.fragile = true
	if r.relocate || text == "" {
		return nil
	}
	if key == "$id" {
		_, err := url.Parse(text)
		return keepIf(err == nil && !strings.Contains(strings.TrimSuffix(text, "#"), "#"), value)
	}
	return keepIf(!strings.ContainsFunc(text, refusedInKey) && text[0] >= 'A', value)
}

func (r *repair) addRelocated(root *rawjson.Object) {
	if len(r.targets) == 0 {
		return
	}
	defs := rawjson.Parse(root.Get("$defs"))
	for i := 0; i < len(r.targets); i++ { // repairing one may add others
		target := r.targets[i]
		defs = append(defs, rawjson.Member{Key: target.Key, Value: r.subschema(target.Value)})
	}
	root.Set("$defs", defs.JSON())
}

// A resolver follows references within one document. Nothing is ever fetched.
type resolver struct {
	root     json.RawMessage
	named    map[string]json.RawMessage           // by $id and by #anchor
	children map[*byte]map[string]json.RawMessage // by the address of a value
}

func (v *resolver) find(ref string) json.RawMessage {
	base, fragment, _ := strings.Cut(ref, "#")
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	at := v.root
	switch {
	case ref == "":
		return nil
	case fragment != "" && fragment[0] != '/':
		return v.byName("#" + fragment)
	case base != "":
		at = v.byName(base)
	}
	for _, step := range strings.Split(fragment, "/")[1:] {
		at = v.child(at, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return at
}

func (v *resolver) child(value json.RawMessage, step string) json.RawMessage {
	if len(value) == 0 {
		return nil
	}
	if v.children == nil {
		v.children = make(map[*byte]map[string]json.RawMessage)
	}
	children := v.children[&value[0]]
	if children == nil {
		children = make(map[string]json.RawMessage)
		for key, member := range rawjson.Members(value) {
			children[key] = member
		}
		for i, item := range rawjson.List(value) {
			children[strconv.Itoa(i)] = item
		}
		v.children[&value[0]] = children
	}
	return children[step]
}

func (v *resolver) byName(name string) json.RawMessage {
	if v.named == nil {
		v.named = make(map[string]json.RawMessage)
		walk(v.root, func(key string, value, parent json.RawMessage) {
			switch key {
			case "$id", "id":
				v.named[strings.TrimSuffix(rawjson.Text(value), "#")] = parent
			case "$anchor", "$dynamicAnchor":
				v.named["#"+rawjson.Text(value)] = parent
			}
		})
	}
	return v.named[name]
}
