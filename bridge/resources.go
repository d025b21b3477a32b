package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// resourceGate decides for a server's resources. They can hold whatever its
// reading tools return, so they fall under the strictest rule on one of those,
// or on the server as a whole.
func (r *Router) resourceGate(c *Caller, sh *shelf) Decision {
	st := r.state.Load()
	whole := sh.resourceTool()
	decision := r.decide(c, whole)
	for _, t := range sh.tools {
		writes := !t.readOnly && rawjson.Get(t.remote.JSON, "annotations", "readOnlyHint") != nil
		switch {
		case writes || decision == Denied:
		case st.denies(c, t):
			decision = Denied
		case t.matches(st.Permissions.Ask):
			decision = ruleAsks
		}
	}
	return decision
}

// resourceTool stands for reading the server's resources, to the rules and to a person.
func (sh *shelf) resourceTool() *tool {
	t := named(sh.server.Name, "resources")
	t.server, t.readOnly = sh.server, true
	// A URI can carry data out of a server that reaches the open world.
	t.harmless = !slices.ContainsFunc(sh.tools, func(t *tool) bool { return t.readOnly && !t.harmless })
	return t
}

// withResources returns the shelves of the servers that have resources and
// are not denied: all of them, or the one named.
func (r *Router) withResources(ctx context.Context, c *Caller, name string) ([]*shelf, error) {
	looker := &Caller{Env: c.Env, Servers: c.Servers, Tolerant: true}
	if name != "" && c.sees(name) {
		looker.Servers, looker.Tolerant = []string{name}, false
	}
	_, shelves, _, err := r.survey(ctx, looker)
	if err != nil {
		return nil, err
	}
	shelves = slices.DeleteFunc(shelves, func(sh *shelf) bool {
		return !sh.Resources || name != "" && sh.server.Name != name || r.resourceGate(c, sh) == Denied
	})
	if len(shelves) == 0 {
		return nil, errors.New("there are no such resources, or the user's rules deny them")
	}
	return shelves, nil
}

// admitResources asks a person if the gate says so.
func (r *Router) admitResources(ctx context.Context, c *Caller, sh *shelf, arguments json.RawMessage) error {
	decision, t := r.resourceGate(c, sh), sh.resourceTool()
	if !decision.asks() {
		return nil
	}
	if c.loop != nil && !c.loop.awaitCommit(ctx) {
		return context.Cause(ctx)
	}
	call := Invocation{Tool: t.Name, Server: t.Server, Name: t.Original, Arguments: arguments, ReadOnly: true, Via: c.Via}
	decision, err := r.approve(ctx, c, t, call, decision)
	if err != nil && c.loop != nil {
		c.loop.deny(Denial{t.Name, decision, err.Error()})
	}
	return err
}

func (r *Router) listResources(ctx context.Context, c *Caller, arguments json.RawMessage) (json.RawMessage, error) {
	shelves, err := r.withResources(ctx, c, rawjson.Text(arguments, "server"))
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, sh := range shelves {
		fmt.Fprintf(&text, "Server %s:\n", sh.server.Name)
		var resources json.RawMessage
		if r.resourceGate(c, sh) == ruleAsks {
			err = r.admitResources(ctx, c, sh, arguments)
		}
		if err == nil {
			resources, err = sh.server.client.Resources(ctx)
		}
		if err != nil {
			fmt.Fprintf(&text, "not listed: %v\n", err)
			err = nil
		}
		for resource := range rawjson.Items(resources) {
			var line []string
			for _, key := range []string{"uri", "uriTemplate", "name", "mimeType", "description"} {
				if value := rawjson.Text(resource, key); value != "" {
					line = append(line, value)
				}
			}
			text.WriteString(strings.Join(line, " | ") + "\n")
		}
	}
	return textResult(text.String(), false), nil
}

func (r *Router) readResource(ctx context.Context, c *Caller, arguments json.RawMessage) (json.RawMessage, error) {
	shelves, err := r.withResources(ctx, c, rawjson.Text(arguments, "server"))
	if err != nil {
		return nil, err
	}
	uri := rawjson.Text(arguments, "uri")
	sh, err := owner(ctx, shelves, uri)
	if err != nil {
		return nil, err
	}
	if err := r.admitResources(ctx, c, sh, arguments); err != nil {
		return nil, err
	}
	read, err := sh.server.client.ReadResource(ctx, uri, c.remote(sh.server, "", Reserved+"__read_resource"))
	if err != nil {
		return nil, err
	}
	var blocks []json.RawMessage
	for contents := range rawjson.Items(rawjson.Get(read, "contents")) {
		blocks = append(blocks, rawjson.Object{{Key: "type", Value: rawjson.String("resource")}, {Key: "resource", Value: contents}}.JSON())
	}
	return rawjson.Object{{Key: "content", Value: rawjson.Array(blocks...)}}.JSON(), nil
}

// owner finds the one server that lists uri or a template for it. The URI is not shown to the others.
func owner(ctx context.Context, shelves []*shelf, uri string) (*shelf, error) {
	if len(shelves) == 1 {
		return shelves[0], nil
	}
	var names []string
	owners := slices.DeleteFunc(slices.Clone(shelves), func(sh *shelf) bool {
		names = append(names, sh.server.Name)
		resources, _ := sh.server.client.Resources(ctx) // one that cannot list is no candidate
		return !slices.ContainsFunc(rawjson.List(resources), func(resource json.RawMessage) bool {
			start, _, template := strings.Cut(rawjson.Text(resource, "uriTemplate"), "{")
			return rawjson.Text(resource, "uri") == uri || template && strings.HasPrefix(uri, start)
		})
	})
	if len(owners) != 1 {
		return nil, fmt.Errorf(`give "server" too, as one of: %s`, strings.Join(names, ", "))
	}
	return owners[0], nil
}
