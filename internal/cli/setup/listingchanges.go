package setup

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// listingChanges has lines for each tool that is new, gone or changed, with the words that a model would newly read.
func listingChanges(before, after *mcpclient.Listing) string {
	was, is := toolsByName(before), toolsByName(after)
	all := maps.Clone(was)
	maps.Copy(all, is)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case is[name] == nil:
			lines = append(lines, "  - "+name)
		case was[name] == nil:
			lines = append(lines, "  + "+name+": "+rawjson.Text(is[name], "description"))
		default:
			lines = append(lines, memberChanges("  ~ "+name+": ", was[name], is[name])...)
		}
	}
	if before.Instructions != after.Instructions {
		lines = append(lines, "  ~ its instructions are now "+string(rawjson.String(after.Instructions)))
	}
	if lines == nil {
		return "  Its tools are the same."
	}
	for i, line := range lines {
		lines[i] = safetext.Exact(line)
	}
	return strings.Join(lines, "\n")
}

func toolsByName(listing *mcpclient.Listing) map[string]json.RawMessage {
	tools := make(map[string]json.RawMessage)
	for _, t := range listing.Tools {
		tools[t.Name] = t.JSON
	}
	return tools
}

// memberChanges goes down into objects, so that one new argument is not shown as a whole new schema.
func memberChanges(path string, before, after json.RawMessage) (lines []string) {
	was, is := rawjson.Parse(before), rawjson.Parse(after)
	for _, m := range was {
		if is.Get(m.Key) == nil {
			lines = append(lines, path+m.Key+" is gone")
		}
	}
	for _, m := range is {
		switch old := was.Get(m.Key); {
		case m.Key == "$schema":
		case m.Key == "outputSchema" && !bytes.Equal(old, m.Value): // which is long, and which a model does not read
			lines = append(lines, path+m.Key+" has changed")
		case rawjson.Kind(old) == '{' && rawjson.Kind(m.Value) == '{':
			lines = append(lines, memberChanges(path+m.Key+".", old, m.Value)...)
		case !bytes.Equal(old, m.Value):
			lines = append(lines, path+m.Key+" is now "+string(m.Value))
		}
	}
	return lines
}
