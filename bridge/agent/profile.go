package agent

import (
	"cmp"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/lists"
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
		return tool.Usagef("the limits on tools, results and scripts hold for all callers; set them in the config")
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
	settings.Betas = lists.Distinct(settings.Betas, profile.Betas)
	return settings
}

// withProfile returns c, or a copy with the conversation's profile if c names none.
// Another profile is refused: it would see the history's results, or reach further than the first.
func withProfile(c *tool.Caller, conversation *Conversation) (*tool.Caller, error) {
	began := conversation.Profile
	switch {
	case c.Profile == began || began == "" && conversation.Tools == nil:
		return c, nil
	case c.Profile != "":
		return nil, tool.Usagef("this conversation did not begin under profile %q, and keeps the view that it had; "+
			"resume it without naming a profile, or start a new one", c.Profile)
	}
	narrowed := *c
	narrowed.Profile = began
	return &narrowed, nil
}

// capAnswer lowers a relayed request's max_tokens to the limit of c's profile.
func (a *Agent) capAnswer(c *tool.Caller, fields *rawjson.Object) error {
	most := a.settings.Load().ByProfile[c.Profile].Limits.MaxTokens
	if most == 0 || rawjson.Int(fields.Get("max_tokens")) <= most {
		return nil
	}
	if rawjson.Int(fields.Get("thinking"), "budget_tokens") >= most {
		return tool.Usagef("profile %q limits an answer to %d tokens; ask for a thinking budget below that", c.Profile, most)
	}
	fields.Set("max_tokens", rawjson.Number(most))
	return nil
}

// Within returns l with each limit on a run lowered to the ceiling's, where that has one.
func (l Limits) Within(ceiling Limits) Limits {
	l.MaxTurns = lower(l.MaxTurns, ceiling.MaxTurns)
	l.RunTime = lower(l.RunTime, ceiling.RunTime)
	l.MaxCost = lower(l.MaxCost, ceiling.MaxCost)
	l.DailyCost = lower(l.DailyCost, ceiling.DailyCost)
	l.MaxTokens = lower(l.MaxTokens, ceiling.MaxTokens)
	l.Repeats = lower(l.Repeats, ceiling.Repeats)
	l.Retries = lower(l.Retries, ceiling.Retries)
	l.Stall = lower(l.Stall, ceiling.Stall)
	return l
}

// lower returns the lower of two limits, of which zero is none.
func lower[T cmp.Ordered](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
