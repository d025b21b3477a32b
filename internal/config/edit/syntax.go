package edit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// comments returns the comments in extra, ended so that they cannot swallow what follows.
func comments(extra, following hujson.Extra) hujson.Extra {
	text := bytes.TrimRight(extra, " \t\r\n")
	if len(text) > 0 && !bytes.HasPrefix(bytes.TrimLeft(following, " \t\r"), []byte("\n")) {
		return slices.Concat(text, []byte("\n"))
	}
	return text
}

func member(object *hujson.Object, name string) int {
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool {
		return m.Name.Value.(hujson.Literal).String() == name
	})
}

func descend(object *hujson.Object, keys []string) *hujson.Object {
	for _, key := range keys {
		at := member(object, key)
		if at < 0 {
			return nil
		}
		object, _ = object.Members[at].Value.Value.(*hujson.Object)
	}
	return object
}

// appendMember adds a member on a line of its own, in an object that is indented by outer.
func appendMember(object *hujson.Object, name string, value hujson.Value, outer string) {
	line := hujson.Extra("\n  " + outer)
	value.BeforeExtra = hujson.Extra(" ")
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		value.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}
	key := hujson.Value{BeforeExtra: slices.Concat(comments(object.AfterExtra, line), line), Value: hujson.String(name)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: value})
	object.AfterExtra = hujson.Extra("\n" + outer)
}

// create is descend, but makes the objects that are missing or null. The first is depth levels from the top.
func create(object *hujson.Object, keys []string, depth int) *hujson.Object {
	for level, key := range keys {
		inner := descend(object, []string{key})
		if inner == nil {
			inner = new(hujson.Object)
			if at := member(object, key); at >= 0 {
				object.Members[at].Value.Value = inner
			} else {
				appendMember(object, key, hujson.Value{Value: inner}, strings.Repeat("  ", depth+level))
			}
		}
		object = inner
	}
	return object
}

// removeMember keeps the comments around it.
func removeMember(object *hujson.Object, at int) {
	gone := object.Members[at]
	object.Members = slices.Delete(object.Members, at, at+1)
	next := &object.AfterExtra
	if at < len(object.Members) {
		next = &object.Members[at].Name.BeforeExtra
	}
	*next = slices.Concat(comments(gone.Name.BeforeExtra, *next), comments(gone.Value.AfterExtra, *next), *next)
}
