package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/cloud"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

// Settings are the keys of a config beside its servers, hooks and permissions.
// A zero value means the default.
type Settings struct {
	Provider        string                  `json:"provider"`
	Model           string                  `json:"model"`
	System          string                  `json:"system"`
	Request         json.RawMessage         `json:"request"`
	Betas           []string                `json:"betas"`
	Models          map[string]claude.Model `json:"models"`
	Pinned          []string                `json:"pinned"`
	Defer           *bool                   `json:"defer"`
	LogArguments    bool                    `json:"logArguments"`
	WaitForApproval bool                    `json:"waitForApproval"`
	Registry        string                  `json:"registry"`
	Limits          Limits                  `json:"limits"`
	HTTP            HTTP                    `json:"http"`
}

// Limits are the "limits" of a config.
type Limits struct {
	MaxTurns      int      `json:"maxTurns"`
	RunTime       Duration `json:"runTime"`
	MaxCost       float64  `json:"maxCost"`
	DailyCost     float64  `json:"dailyCost"`
	MaxTokens     int      `json:"maxTokens"`
	Repeats       int      `json:"repeats"`
	Retries       int      `json:"retries"`
	Stall         Duration `json:"stall"`
	DeferAbove    int      `json:"deferAbove"`
	SearchResults int      `json:"searchResults"`
	InlineBytes   int      `json:"inlineBytes"`
	Tools         int      `json:"tools"`
	Servers       int      `json:"servers"`
	MessageBytes  int      `json:"messageBytes"`
	Timeout       Duration `json:"timeout"`
	MaxTimeout    Duration `json:"maxTimeout"`
	StartTimeout  Duration `json:"startTimeout"`
	Approval      Duration `json:"approval"`
	Idle          Duration `json:"idle"`
	Drain         Duration `json:"drain"`
	ResultsAge    Duration `json:"resultsAge"`
	ScriptCPU     Duration `json:"scriptCpu"`
	ScriptWait    Duration `json:"scriptWait"`
	ScriptMemory  int      `json:"scriptMemory"`
	ScriptCalls   int      `json:"scriptCalls"`
	ResultsBytes  int      `json:"resultsBytes"`
}

func (l Limits) forAgent() agent.Limits {
	return agent.Limits{
		MaxTurns:      l.MaxTurns,
		RunTime:       l.RunTime.Or(0),
		MaxCost:       l.MaxCost,
		DailyCost:     l.DailyCost,
		MaxTokens:     l.MaxTokens,
		Repeats:       l.Repeats,
		Retries:       l.Retries,
		Stall:         l.Stall.Or(0),
		DeferAbove:    l.DeferAbove,
		SearchResults: l.SearchResults,
		InlineBytes:   l.InlineBytes,
		ScriptCPU:     l.ScriptCPU.Or(0),
		ScriptWait:    l.ScriptWait.Or(0),
		ScriptMemory:  l.ScriptMemory,
		ScriptCalls:   l.ScriptCalls,
		Tools:         l.Tools,
	}
}

// HTTP is the "http" of a config. It is read when the daemon starts.
type HTTP struct {
	AllowRemote bool     `json:"allowRemote"`
	Hosts       []string `json:"hosts"`
	MaxRuns     int      `json:"maxRuns"`
}

var settingKeys = strings.Fields(`model system request betas models pinned defer logArguments waitForApproval limits
	http registry provider`)

// topKeys are those that a misspelling at the top of a file is looked for among.
var topKeys = strings.Fields(`mcpServers permissions hooks limits logArguments waitForApproval pinned profiles projects
	provider`)

// readSettings lays the file's settings over s.
func (f *File) readSettings(s *Settings) error {
	if f.hasForeignTable() { // such files use some of these names for their own things
		return nil
	}
	theirs := append([]string{"servers", "mcp_servers", "mode"}, f.names()...)
	var ours rawjson.Object
	for _, m := range f.top {
		if err := misspelt(m.Key, topKeys); err != nil && !slices.Contains(theirs, m.Key) {
			return f.fault(err)
		}
		if slices.Contains(settingKeys, m.Key) && !isGeminiModel(m) && !startable(m.Value) {
			ours = append(ours, m)
		}
	}
	if err := checkAboveZero(ours.Get("limits")); err != nil {
		return f.fault(err)
	}
	if err := s.addRequest(ours.Take("request"), ours.Take("betas")); err != nil {
		return f.fault(err)
	}
	if err := rawjson.UnmarshalStrict(ours.JSON(), s); err != nil {
		return f.fault(err)
	}
	return f.fault(cloud.Check(s.Provider))
}

func checkAboveZero(limits json.RawMessage) error {
	for key, value := range rawjson.Members(limits) {
		if number, err := strconv.ParseFloat(string(value), 64); err == nil && number <= 0 {
			return fmt.Errorf("limits.%s must be above 0; leave it out for the default", key)
		}
	}
	return nil
}

// addRequest lays a file's "request" over the one so far, and adds its "betas". Either may be nil.
func (s *Settings) addRequest(request, betas json.RawMessage) error {
	var names []string
	if betas != nil && rawjson.Unmarshal(betas, &names) != nil {
		return errors.New(`"betas" must be a list of names, such as ["compact-2026-01-12"]`)
	}
	if err := agent.CheckRequest(request, names); err != nil {
		return err
	}
	if !rawjson.Absent(request) {
		s.Request = agent.MergeRequest(s.Request, rawjson.Clean(request))
	}
	s.Betas = lists.Distinct(s.Betas, names)
	return nil
}

func isGeminiModel(m rawjson.Member) bool {
	return m.Key == "model" && (rawjson.Kind(m.Value) == '{' || strings.HasPrefix(rawjson.Text(m.Value), "gemini"))
}

func (f *File) names() []string {
	names := make([]string, len(f.entries))
	for i, entry := range f.entries {
		names[i] = entry.Key
	}
	return names
}

// Permissions returns the file's own rules.
func (f *File) Permissions() (tool.Permissions, error) {
	rules, err := f.rules()
	return rules, f.fault(err)
}

func (f *File) rules() (rules tool.Permissions, err error) {
	if value := f.top.Get("permissions"); value != nil {
		if err := rawjson.UnmarshalStrict(value, &rules); err != nil {
			return rules, fmt.Errorf(`permissions: %w; it takes the lists "allow", "ask" and "deny"`, err)
		}
	}
	if !f.hasOurRules() { // its entries have taken on those that restrict them
		hasConditions := func(rule string) bool { return strings.Contains(rule, "(") }
		for _, list := range []*[]string{&rules.Allow, &rules.Ask, &rules.Deny} {
			*list = slices.DeleteFunc(*list, hasConditions)
		}
	}
	return rules, cmp.Or(checkPlace(f.top, "allow", "ask", "deny"), router.Config{Permissions: rules}.Validate())
}

// hasOurRules is false for Claude Code's settings, whose conditions are about its own tools.
func (f *File) hasOurRules() bool { return filepath.Base(filepath.Dir(f.Path)) != ".claude" }

// A Duration is written as "90s" or "1h30m".
type Duration time.Duration

// Or returns d, or otherwise if d is zero.
func (d Duration) Or(otherwise time.Duration) time.Duration {
	if d == 0 {
		return otherwise
	}
	return time.Duration(d)
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) {
	return rawjson.String(time.Duration(d).String()), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := strings.ReplaceAll(strings.Trim(string(data), `"`), " ", "")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return fmt.Errorf(`%s has no unit, and clients differ on that; `+
			`write "%[1]ss" for seconds or "%[1]sms" for milliseconds`, text)
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return fmt.Errorf(`%s is not a duration above zero, such as "500ms", "30s" or "2h"`, data)
	}
	*d = Duration(parsed)
	return nil
}
