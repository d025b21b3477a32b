package config

import (
	"cmp"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/policy"
)

// addRules puts the rules that are written at a place in force.
func (l *loader) addRules(rules tool.Permissions, at place) {
	l.Permissions = joinRules(l.Permissions, l.placeRules(rules, at))
}

// placeRules notes the rules' file, and starts their relative paths at its folder.
// Those of the user's own config start at each caller's project.
func (l *loader) placeRules(rules tool.Permissions, at place) tool.Permissions {
	if !at.own {
		rules = policy.Anchor(rules, at.folder)
	}
	for _, rule := range slices.Concat(rules.Allow, rules.Ask, rules.Deny) {
		l.ruleSources[rule] = cmp.Or(l.ruleSources[rule], at.file)
	}
	return rules
}

// joinRules leaves out those of more that are there already.
func joinRules(rules, more tool.Permissions) tool.Permissions {
	return tool.Permissions{
		Allow: lists.Distinct(rules.Allow, more.Allow),
		Ask:   lists.Distinct(rules.Ask, more.Ask),
		Deny:  lists.Distinct(rules.Deny, more.Deny),
	}
}
