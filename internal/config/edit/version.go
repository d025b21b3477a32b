package edit

import (
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/internal/config"
)

// ReplaceArgument changes the first argument of a server that is written as before.
func ReplaceArgument(target Target, name, before, after string) (Change, error) {
	return apply(target, func(f *config.File, root *hujson.Object) error {
		at := slices.Index(names(f), name)
		if at < 0 {
			return errNoServer(f, name)
		}
		entry := descend(root, slices.Concat(f.Located()[at].Table, []string{name}))
		for _, m := range entry.Members {
			list, isList := m.Value.Value.(*hujson.Array)
			if key := m.Name.Value.(hujson.Literal).String(); !isList || key != "args" && key != "command" {
				continue
			}
			for i, item := range list.Elements {
				if text, isText := item.Value.(hujson.Literal); isText && text.String() == before {
					list.Elements[i].Value = hujson.String(after)
					return nil
				}
			}
		}
		return fmt.Errorf("server %q has no argument that is written as %q; change it to %q by hand", name, before, after)
	})
}
