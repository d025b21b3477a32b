package edit

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/internal/config"
)

// SetEnabled turns a server on or off.
func SetEnabled(target Target, name string, on bool) (Change, error) {
	return apply(target, func(f *config.File, root *hujson.Object) error {
		if !slices.Contains(names(f), name) {
			return errNoServer(f, name)
		}
		for _, found := range f.Located() { // a file that serves two clients has it twice
			if found.Key != name {
				continue
			}
			entry := descend(root, slices.Concat(found.Table, []string{name}))
			if entry == nil {
				return fmt.Errorf("server %q is not an object; correct it by hand, or remove it", name)
			}
			if !setSwitches(entry, on) && !on {
				prependMember(entry, "disabled", hujson.Bool(true))
			}
		}
		return nil
	})
}

// setSwitches sets those that the entry has, under any client's name, and reports whether it has one.
func setSwitches(entry *hujson.Object, on bool) (found bool) {
	for key, value := range map[string]bool{"disabled": !on, "enabled": on, "isActive": on} {
		if at := member(entry, key); at >= 0 {
			entry.Members[at].Value.Value = hujson.Bool(value)
			found = true
		}
	}
	return found
}

// prependMember adds a first member, which has a line of its own if the present one has.
func prependMember(object *hujson.Object, name string, value hujson.Literal) {
	added := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}
	if len(object.Members) > 0 {
		next := &object.Members[0].Name
		added.Name.BeforeExtra, next.BeforeExtra = shareSpace(next.BeforeExtra)
	}
	object.Members = slices.Insert(object.Members, 0, added)
}

// shareSpace divides what stands before a first member between a new one and that one. Comments keep their lines.
func shareSpace(extra hujson.Extra) (first, second hujson.Extra) {
	afterBrace, rest, broken := bytes.Cut(extra, []byte("\n"))
	switch {
	case len(extra) == 0:
		return nil, hujson.Extra(" ")
	case !broken || bytes.Contains(afterBrace, []byte("/*")):
		return hujson.Extra(" "), extra
	}
	lastLine := extra[bytes.LastIndexByte(extra, '\n')+1:]
	indent := lastLine[:len(lastLine)-len(bytes.TrimLeft(lastLine, " \t"))]
	return slices.Concat(afterBrace, []byte("\n"), indent), slices.Concat([]byte("\n"), rest)
}
