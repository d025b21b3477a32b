package builtin

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Origin opens a stored result, on a line of its own, so that a rule against a
// tool also covers what it returned earlier.
type Origin struct {
	Version int    `json:"version"`
	Server  string `json:"server"`
	Tool    string `json:"tool"`
	// ResourcesOf names the server that the tool read a resource of.
	ResourcesOf string `json:"resourcesOf,omitzero"`
	// Profile is that of the caller that it was stored for. A profile's caller reads no other.
	Profile string `json:"profile,omitzero"`
	// Through has the origins of what a script got.
	Through []Origin `json:"through,omitzero"`
}

// Include notes that the result may hold what came from other.
func (o *Origin) Include(other Origin) {
	for _, part := range other.parts() {
		same := func(known Origin) bool {
			return known.Server == part.Server && known.Tool == part.Tool && known.ResourcesOf == part.ResourcesOf
		}
		if !slices.ContainsFunc(o.Through, same) {
			o.Through = append(o.Through, Origin{Server: part.Server, Tool: part.Tool, ResourcesOf: part.ResourcesOf})
		}
	}
}

// parts returns o and the origins in it.
func (o *Origin) parts() []Origin { return append([]Origin{*o}, o.Through...) }

// untraced stands for a server that can no longer be told.
// No server with resources has that name, so no one reads the result.
const untraced = gate.Reserved

// Behind returns the true origin of what a call returned. A page of a stored
// result has that result's, and a resource has its server's.
func (r *Results) Behind(called Origin, arguments json.RawMessage) Origin {
	if called.Server != gate.Reserved {
		return called
	}
	switch gate.Reserved + "__" + called.Tool {
	case ReadResultTool:
		if stored, err := r.originOf(rawjson.Text(arguments, "id")); err == nil {
			return stored
		}
		called.ResourcesOf = untraced
	case ScriptTool: // whose calls are known only as it ends
		called.ResourcesOf = untraced
	case ReadResourceTool:
		called.ResourcesOf = cmp.Or(called.ResourcesOf, rawjson.Text(arguments, "server"), untraced)
	case ListResourcesTool:
		called.ResourcesOf = cmp.Or(called.ResourcesOf, rawjson.Text(arguments, "server"))
	}
	return called
}

func (r *Results) originOf(id string) (Origin, error) {
	file, err := r.openFile(id)
	if err != nil {
		return Origin{}, err
	}
	defer file.Close()
	_, from, err := readOrigin(file)
	return from, err
}
