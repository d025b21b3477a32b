package agent

import (
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// instancesFor returns what the model of a conversation knows of its servers.
// That is saved with the conversation. Where the history came from the caller,
// it is known by the ids of the calls that were run here.
func (a *Agent) instancesFor(conversation history) *gate.Instances {
	known := conversation.Instances
	if known == nil {
		known = a.recent.instancesIn(conversation)
	}
	return gate.NewInstances(known, func(server, instance string) {
		change := Setup{Instances: map[string]string{server: instance}}
		// If this cannot be saved then nor can the call's result, which ends the run.
		_ = conversation.Record(EntrySetup, rawjson.Marshal(change))
	})
}

// assumeRestarted is for a saved conversation that does not say which instances
// it used. Every server that it got a result from counts as restarted since.
func assumeRestarted(conversation history) error {
	if conversation.Instances != nil {
		return nil
	}
	servers := make(map[string]string) // by the id of the tool_use
	used := make(map[string]string)
	for _, message := range conversation.Messages {
		for block := range rawjson.Items(rawjson.Get(message, "content")) {
			switch fields := rawjson.Parse(block); fields.Text("type") {
			case "tool_use":
				servers[fields.Text("id")], _, _ = strings.Cut(fields.Text("name"), "__")
			case "tool_result":
				server := servers[fields.Text("tool_use_id")]
				if server != gate.Reserved && !rawjson.Bool(fields.Get("is_error")) {
					used[server] = "unknown"
				}
			}
		}
	}
	if len(used) == 0 {
		return nil
	}
	return conversation.Record(EntrySetup, rawjson.Marshal(Setup{Instances: used}))
}

// recentCalls remembers which instances of its servers the model knew of after each of the latest calls.
type recentCalls struct {
	mu           sync.Mutex
	newer, older map[string][]serverInstance // by the id of the tool_use
}

type serverInstance struct{ server, instance string }

func (r *recentCalls) add(uses []*use, instances *gate.Instances) {
	const generation = 10_000
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newer == nil || len(r.newer) >= generation {
		r.older = r.newer
		r.newer = make(map[string][]serverInstance)
	}
	for _, u := range uses {
		var used []serverInstance
		for _, server := range u.servers {
			used = append(used, serverInstance{server: server, instance: instances.Known(server)})
		}
		if used != nil {
			r.newer[u.id] = used
		}
	}
}

func (r *recentCalls) instancesIn(conversation history) map[string]string {
	var ids []string
	for _, message := range conversation.Messages {
		for _, block := range blocksOf(message) {
			if isCall(block) {
				ids = append(ids, rawjson.Text(block, "id"))
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known := make(map[string]string)
	for _, id := range ids {
		used, found := r.newer[id]
		if !found {
			used = r.older[id]
		}
		for _, call := range used {
			known[call.server] = call.instance
		}
	}
	return known
}
