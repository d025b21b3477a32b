package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
	"github.com/mcpbridge/mcpbridge/registry"
)

// PromptName returns the name of a prompt among those of several servers.
func (it Item) PromptName() string { return registry.Short(registry.Name(it.Server, it.ID)) }

// Prompts returns the prompts that c is shown. A server that fails is left out, with a notice.
func (g *Gate) Prompts(ctx context.Context, c *tool.Caller) ([]Item, error) {
	if err := g.CheckServers(c); err != nil {
		return nil, err
	}
	var failures sync.Map // by server
	servers := g.Servers(c)
	prompts := Gather(servers, func(server string) []Item {
		items, err := g.Items(ctx, c, server, PromptList)
		if err != nil && !errors.Is(err, errOnlyTools) {
			failures.Store(server, err)
		}
		return items
	})
	for _, server := range servers {
		if err, failed := failures.Load(server); failed {
			c.Notify(fmt.Sprintf("the prompts of %s are left out: %v", server, err))
		}
	}
	return prompts, nil
}

// GetPrompt returns the result of prompts/get, as the caller's own order.
// The arguments are first checked against what the running server lists.
func (g *Gate) GetPrompt(
	ctx context.Context, c *tool.Caller, name string, arguments map[string]string,
) (json.RawMessage, error) {
	if err := g.CheckServers(c); err != nil {
		return nil, err
	}
	prompt, err := g.findPrompt(ctx, c, name)
	if err != nil {
		return nil, err
	}
	if err := checkPromptArguments(name, prompt.Entry, arguments); err != nil {
		return nil, err
	}
	var given, params rawjson.Object
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		given.Set(key, rawjson.String(arguments[key]))
	}
	params.Set("name", rawjson.String(prompt.ID))
	params.Set("arguments", given.JSON())
	session := &Session{Caller: c, Authority: tool.Authority{Origin: tool.User, OfferedAll: true}}
	request := Relayed{Server: prompt.Server, Part: Prompts, Method: promptMethod, Params: params.JSON()}
	return g.Relay(ctx, session, request).Answer()
}

// findPrompt also takes the server's and the prompt's own names, joined by two underscores.
func (g *Gate) findPrompt(ctx context.Context, c *tool.Caller, name string) (Item, error) {
	for _, server := range g.Servers(c) {
		if !registry.Owns(server, name) && !strings.HasPrefix(name, server+"__") {
			continue
		}
		items, err := g.items(ctx, c, server, PromptList, tool.ToCall)
		if err != nil && !errors.Is(err, errOnlyTools) {
			return Item{}, err
		}
		for _, it := range items {
			if it.PromptName() == name || server+"__"+it.ID == name {
				return it, nil
			}
		}
	}
	all, err := g.Prompts(ctx, c)
	if err != nil {
		return Item{}, err
	}
	var names []string
	for _, it := range all {
		if it.PromptName() == name { // shortened, so that it does not tell its server
			return it, nil
		}
		names = append(names, it.PromptName())
	}
	nearest := spelling.Nearest(name, names)
	if at := slices.IndexFunc(all, func(it Item) bool { return it.ID == name }); at >= 0 {
		nearest = names[at]
	}
	if nearest != "" {
		return Item{}, tool.Usagef("no prompt is named %q; did you mean %s?", name, nearest)
	}
	return Item{}, tool.Usagef("no prompt is named %q, or a rule hides it; `mcpbridge prompts` lists them", name)
}

func checkPromptArguments(name string, entry json.RawMessage, given map[string]string) error {
	var known, missing []string
	for argument := range rawjson.Items(rawjson.Get(entry, "arguments")) {
		key := rawjson.Text(argument, "name")
		known = append(known, key)
		if _, has := given[key]; !has && rawjson.Bool(argument, "required") {
			missing = append(missing, key+"=…")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch nearest := spelling.Nearest(key, known); {
		case slices.Contains(known, key):
		case nearest != "":
			return tool.Usagef("%s has no argument %q; did you mean %q?", name, key, nearest)
		case known == nil:
			return tool.Usagef("%s takes no arguments; leave out %q", name, key)
		default:
			return tool.Usagef("%s has no argument %q; it takes %s", name, key, strings.Join(known, ", "))
		}
	}
	if missing != nil {
		return tool.Usagef("%s needs more arguments; add %s", name, strings.Join(missing, " "))
	}
	return nil
}
