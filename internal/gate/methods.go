package gate

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/registry"
)

// PartOf returns the part of a server that an extension's method belongs to.
func PartOf(method string) Part {
	if strings.HasPrefix(method, "skills/") || method == DirectoryMethod {
		return Resources
	}
	return Extensions
}

// DirectoryMethod lists a folder of a skill.
const DirectoryMethod = "resources/directory/read"

// name is the request's to rules, hooks and the log.
func (r *Relayed) name() string {
	if r.Part == Extensions {
		return registry.Prefix(r.Server) + "__" + r.Method
	}
	return registry.Name(r.Server, string(r.Part))
}

// toolFor returns the tool that stands for a request. Nothing is known of an extension's method, so it is a write.
func (c *Catalog) toolFor(r *Relayed) *Tool {
	if r.Part != Extensions {
		return c.partTool(r.Part)
	}
	t := Named(c.Server, r.Method)
	t.FullName = r.name()
	t.judged.FullName = t.FullName
	t.judged.Include = c.owner.Include
	t.judged.Exclude = c.owner.Exclude
	t.owner = c.owner
	return t
}
