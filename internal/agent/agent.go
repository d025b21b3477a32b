// Package agent is the bridge's side of a conversation with Claude: the tools
// array, the answer to a turn's calls, and the loop with its caching and compaction.
//
// [Agent.Run] and [Agent.Relay] are the only ways into the loop. The types that
// programs see are declared in bridge/agent.
package agent

import (
	"cmp"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/script"
)

// Settings are the part of a config that concerns Claude.
type Settings struct {
	Model  string
	System string
	// Models adds to or corrects the known prices and context sizes.
	Models map[string]claude.Model
	// Pinned globs name tools that are never deferred. NoDefer turns deferral off.
	Pinned  []string
	NoDefer bool
	Limits  Limits
	// Request and Betas are the defaults of those of a [Request].
	Request json.RawMessage
	Betas   []string
	// ByProfile has what each profile lays over these; see [Agent.SettingsFor].
	ByProfile map[string]ProfileSettings

	maxTokensSet bool // Limits.MaxTokens is not just the default
}

var defaultLimits = Limits{
	MaxTurns:      50,
	RunTime:       time.Hour,
	MaxTokens:     DefaultMaxTokens,
	Repeats:       3,
	Retries:       5,
	Stall:         2 * time.Minute,
	DeferAbove:    20,
	SearchResults: 5,
	InlineBytes:   40_000,
	Tools:         10_000,
	ScriptCPU:     10 * time.Second,
	ScriptWait:    time.Minute,
	ScriptMemory:  256 << 20,
	ScriptCalls:   1000,
}

// Options connect an Agent to its surroundings. All may be left zero.
type Options struct {
	Log zerolog.Logger
	// Billed is told of the tokens of every answer from the API.
	Billed func(claude.Usage)
	// Ledger records every run, or with RecordOnlyLimited those under a DailyCost.
	Ledger            Ledger
	RecordOnlyLimited bool
	// Results keeps long results.
	Results tool.ResultStore
	// Models keeps what the API has said of its models. Without it, that stays in memory.
	Models claude.DescriptionStore
	// API says how to reach the API.
	API claude.Options
}

// An Agent puts one gate's tools in Claude's hands. It is safe for concurrent use.
type Agent struct {
	gate     *gate.Gate
	opts     Options
	settings atomic.Pointer[Settings]
	recent   recentCalls
	models   claude.Catalog

	search   *builtin.Search
	results  *builtin.Results
	scripts  *builtin.Scripts
	builtins []*gate.Server
}

// New returns an Agent on g, whose config must have [Agent.Builtins].
func New(g *gate.Gate, opts Options) *Agent {
	a := &Agent{
		gate:    g,
		opts:    opts,
		models:  claude.Catalog{Store: opts.Models},
		search:  builtin.NewSearch(g),
		results: builtin.NewResults(g, opts.Results),
		scripts: builtin.NewScripts(g),
	}
	for _, source := range []tool.Source{a.search, a.results, builtin.NewResources(g), a.scripts} {
		a.builtins = append(a.builtins, &gate.Server{Name: gate.Reserved, Source: source})
	}
	a.Apply(Settings{})
	return a
}

// Builtins returns the sources of the bridge's own tools.
func (a *Agent) Builtins() []*gate.Server { return a.builtins }

// Apply puts settings in force for later requests.
func (a *Agent) Apply(settings Settings) {
	settings.maxTokensSet = settings.Limits.MaxTokens > 0
	settings.Limits = settings.Limits.Or(defaultLimits)
	settings.Model = cmp.Or(settings.Model, claude.DefaultModel)
	a.search.Limit(settings.Limits.SearchResults)
	a.results.Limit(settings.Limits.InlineBytes)
	a.scripts.Limit(script.Limits{
		CPU:    settings.Limits.ScriptCPU,
		Wait:   settings.Limits.ScriptWait,
		Memory: settings.Limits.ScriptMemory,
		Calls:  settings.Limits.ScriptCalls,
	})
	a.settings.Store(&settings)
}

// Settings returns those in force, with their defaults.
func (a *Agent) Settings() Settings { return *a.settings.Load() }

// direct is the authority of a caller that chooses its own calls.
var direct = tool.Authority{Origin: tool.User}

// ownOrder is direct for a caller that also reads the results itself.
var ownOrder = tool.Authority{Origin: tool.User, Unmasked: true}
