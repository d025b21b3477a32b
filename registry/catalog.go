// Package registry names and finds the tools of connected MCP servers.
//
// [Name] gives a tool its name for Claude. Build a [Catalog] with [New], then
// use [Catalog.Lookup] or [Catalog.Search]. A Catalog is sorted and never
// changes, so goroutines can share it. The package does no I/O.
package registry

import (
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// A Tool is what the catalog knows of one tool.
type Tool struct {
	Name     string // for Claude; see [Name]
	Server   string
	Original string // on its server
	// Text supplies the words to search. It is called once, by the first search.
	Text func() (description, parameters string)
}

// A Catalog is a set of tools, sorted by name.
type Catalog struct {
	tools []Tool
	index func() *index
}

// New returns a catalog of a copy of tools.
func New(tools []Tool) *Catalog {
	c := &Catalog{tools: slices.Clone(tools)}
	slices.SortFunc(c.tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	c.index = sync.OnceValue(func() *index { return newIndex(c.tools) })
	return c
}

// Tools returns the tools in order. The caller must not change them.
func (c *Catalog) Tools() []Tool { return c.tools }

// Lookup finds a tool by its name for Claude.
func (c *Catalog) Lookup(name string) (Tool, bool) {
	i, found := slices.BinarySearchFunc(c.tools, name, func(t Tool, name string) int {
		return strings.Compare(t.Name, name)
	})
	if !found {
		return Tool{}, false
	}
	return c.tools[i], true
}

// Nearest returns up to three names that a wrong one may have meant, among the
// tools that keep accepts. A nil keep accepts all.
func (c *Catalog) Nearest(name string, keep func(Tool) bool) []string {
	name = strings.ToLower(name[:min(len(name), 2*MaxName)])
	_, bare, found := strings.Cut(name, separator)
	if !found {
		bare = name
	}
	var names []string
	best := max(2, len(bare)/2)
	for _, tool := range c.tools {
		if keep != nil && !keep(tool) {
			continue
		}
		distance := min(levenshtein.ComputeDistance(name, strings.ToLower(tool.Name)),
			1+levenshtein.ComputeDistance(bare, strings.ToLower(tool.Original)))
		if distance < best {
			best, names = distance, nil
		}
		if distance == best && len(names) < 3 {
			names = append(names, tool.Name)
		}
	}
	return names
}
