package agent

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ProfileSettings are what a profile lays over the [Settings] for its callers.
type ProfileSettings struct {
	Model  string
	System string
	// Limits are ceilings, which a [Request] may lower and cannot raise.
	// Those on tools and their results are shared by all callers, and cannot be set here.
	Limits  Limits
	Request json.RawMessage
	Betas   []string
}

// Check reports what is wrong with p.
func (p ProfileSettings) Check() error {
	if p.Limits != (Limits{}).Within(p.Limits) {
		return tool.Usagef("DeferAbove, SearchResults, InlineBytes and Tools hold for all callers; set them in the config")
	}
	if err := p.Limits.check(); err != nil {
		return err
	}
	return CheckRequest(p.Request, p.Betas)
}

// SettingsFor returns the settings in force for c, with its profile's laid over the config's.
func (a *Agent) SettingsFor(c *tool.Caller) Settings {
	settings := *a.settings.Load()
	profile, known := settings.ByProfile[c.Profile]
	if !known {
		return settings
	}
	settings.Model = cmp.Or(profile.Model, settings.Model)
	settings.System = cmp.Or(profile.System, settings.System)
	settings.Limits = profile.Limits.or(settings.Limits)
	if !rawjson.Absent(profile.Request) {
		settings.Request = MergeRequest(settings.Request, rawjson.Clean(profile.Request))
	}
	for _, beta := range profile.Betas {
		if !slices.Contains(settings.Betas, beta) {
			settings.Betas = append(slices.Clip(settings.Betas), beta)
		}
	}
	return settings
}

// Within returns l with each limit on a run lowered to the ceiling's, where that has one.
func (l Limits) Within(ceiling Limits) Limits {
	l.MaxTurns = lower(l.MaxTurns, ceiling.MaxTurns)
	l.RunTime = lower(l.RunTime, ceiling.RunTime)
	l.MaxCost = lower(l.MaxCost, ceiling.MaxCost)
	l.MaxTokens = lower(l.MaxTokens, ceiling.MaxTokens)
	l.Repeats = lower(l.Repeats, ceiling.Repeats)
	l.Retries = lower(l.Retries, ceiling.Retries)
	l.Stall = lower(l.Stall, ceiling.Stall)
	return l
}

// lower returns the lower of two limits, of which zero is none.
func lower[T cmp.Ordered](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
