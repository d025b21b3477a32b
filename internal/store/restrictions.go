package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Restrictions are what a project's file takes away. They hold while it is changed, broken or gone.
type Restrictions struct {
	Ask  []string `json:"ask,omitempty"`
	Deny []string `json:"deny,omitempty"`
	// Hides has the names of its servers, under which the user's own are hidden.
	Hides    []string             `json:"hides,omitempty"`
	Profiles map[string]Narrowing `json:"profiles,omitempty"`
	// Hooks is true if it has any.
	Hooks     bool    `json:"hooks,omitzero"`
	DailyCost float64 `json:"dailyCost,omitzero"`
	// Provider is the only one that gets its prompts, unless a run names another.
	Provider string `json:"provider,omitzero"`
}

// A Narrowing is what a project's file takes away from a profile.
type Narrowing struct {
	// Servers and Tools are the only ones left. Nil means all.
	Servers []string `json:"servers,omitzero"`
	Tools   []string `json:"tools,omitzero"`
	Ask     []string `json:"ask,omitempty"`
	Deny    []string `json:"deny,omitempty"`

	DailyCost float64 `json:"dailyCost,omitzero"`
}

// IsZero reports whether nothing is known to be restricted.
func (r Restrictions) IsZero() bool {
	return len(r.Ask)+len(r.Deny)+len(r.Hides)+len(r.Profiles) == 0 && !r.Hooks && r.DailyCost == 0 && r.Provider == ""
}

// Describe returns a line for each restriction.
func (r Restrictions) Describe() (lines []string) {
	add := func(label string, items []string) {
		for _, item := range items {
			lines = append(lines, label+" "+item)
		}
	}
	add("deny", r.Deny)
	add("ask", r.Ask)
	add("server", r.Hides)
	for _, name := range slices.Sorted(maps.Keys(r.Profiles)) {
		lines = append(lines, "profile "+name+": "+string(rawjson.Marshal(r.Profiles[name])))
	}
	if r.DailyCost > 0 {
		lines = append(lines, fmt.Sprintf("limits.dailyCost %g", r.DailyCost))
	}
	if r.Provider != "" {
		lines = append(lines, fmt.Sprintf("provider %q", r.Provider))
	}
	if r.Hooks {
		lines = append(lines, "hooks")
	}
	return lines
}
