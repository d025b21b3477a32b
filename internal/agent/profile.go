package agent

import (
	"cmp"

	"github.com/mcpbridge/mcpbridge/bridge/agent"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// SettingsFor returns the settings in force for c.
func (a *Agent) SettingsFor(c *tool.Caller) Settings { return a.settings.Load().Under(c.Profile) }

// Under returns the settings with those of the named profile laid over them.
func (s Settings) Under(name string) Settings {
	profile, known := s.ByProfile[name]
	if !known {
		return s
	}
	s.Model = cmp.Or(profile.Model, s.Model)
	s.System = cmp.Or(profile.System, s.System)
	s.Limits = profile.Limits.Or(s.Limits)
	if !rawjson.Absent(profile.Request) {
		s.Request = agent.MergeRequest(s.Request, rawjson.Clean(profile.Request))
	}
	s.Betas = lists.Distinct(s.Betas, profile.Betas)
	return s
}

// withProfile returns c, or a copy with the conversation's profile if c names none.
// Another profile is refused: it would see the history's results, or reach further than the first.
func withProfile(c *tool.Caller, conversation history) (*tool.Caller, error) {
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

// lower returns the lower of two limits, of which zero is none.
func lower[T cmp.Ordered](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
