package translate

import (
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/lists"
)

// A shape is what a schema expects at one place in the arguments: any one of
// these. An empty shape expects nothing in particular.
type shape []*outline

// outline reads the schema at the tool's first call. Most tools never have one.
func (t *Tool) outline() *outline {
	if t.root == nil { // not made by NewTool
		return readOutline(t.Schema)
	}
	root := t.root.Load()
	if root == nil {
		root = readOutline(t.Schema)
		t.root.Store(root)
	}
	return root
}

// kinds returns the types that the place can take.
func (s shape) kinds() string {
	switch len(s) {
	case 0:
		return allKinds
	case 1:
		return s[0].kinds
	}
	var kinds []byte
	for _, kind := range []byte(allKinds) {
		if slices.ContainsFunc(s, func(o *outline) bool { return hasKind(o.kinds, kind) }) {
			kinds = append(kinds, kind)
		}
	}
	return string(kinds)
}

func (s shape) takes(kind byte) bool { return hasKind(s.kinds(), kind) }

// The branches of a shape are its outlines with all that they refer to or combine.
type branches []*outline

// branches is for a value of that kind: an object or an array.
func (s shape) branches(kind byte) branches {
	if len(s) == 0 || len(s) == 1 && !s[0].combines() {
		return branches(s)
	}
	var all branches
	if slices.ContainsFunc(s, func(o *outline) bool { return hasKind(o.free, kind) }) {
		all = append(all, anyContent)
	}
	seen := make(map[*outline]bool)
	for queue := slices.Clone(s); len(queue) > 0; queue = queue[1:] {
		if o := queue[0]; !seen[o] {
			seen[o] = true
			all = append(all, o)
			queue = append(queue, o.combined()...)
		}
	}
	return all
}

// member returns the shape of an object's member.
func (b branches) member(key string) shape {
	var expected shape
	for _, o := range b {
		if property := o.properties[key]; property != nil {
			expected = append(expected, property)
		} else if matches := o.byPattern(key); matches != nil {
			expected = append(expected, matches...)
		} else if o.rest != nil {
			expected = append(expected, o.rest)
		}
	}
	return expected
}

// item returns the shape of an array's item.
func (b branches) item(index int) shape {
	var expected shape
	for _, o := range b {
		switch {
		case index < len(o.prefix):
			expected = append(expected, o.prefix[index])
		case o.items != nil:
			expected = append(expected, o.items)
		}
	}
	return expected
}

// has reports whether a schema gives key by name.
func (b branches) has(key string) bool {
	return slices.ContainsFunc(b, func(o *outline) bool {
		return o.properties[key] != nil || slices.Contains(o.required, key)
	})
}

// hasPatternFor reports whether key may match one of the patternProperties.
func (b branches) hasPatternFor(key string) bool {
	return slices.ContainsFunc(b, func(o *outline) bool { return o.byPattern(key) != nil })
}

// names returns the keys that the schemas give by name.
func (b branches) names() []string {
	var names []string
	for _, o := range b {
		names = append(names, o.names...)
		names = append(names, o.required...)
	}
	return lists.Distinct(names)
}

// invitesOthers reports whether a schema says that it takes keys beyond those that it names.
func (b branches) invitesOthers() bool {
	return slices.ContainsFunc(b, func(o *outline) bool { return o.rest != nil })
}

// forbidsOthers reports whether every schema that describes the object says that it takes no other keys.
func (b branches) forbidsOthers() bool {
	isClosed := func(o *outline) bool { return o.closed }
	isOpen := func(o *outline) bool { return len(o.names) > 0 && !o.closed }
	return slices.ContainsFunc(b, isClosed) && !slices.ContainsFunc(b, isOpen) && !b.invitesOthers()
}
