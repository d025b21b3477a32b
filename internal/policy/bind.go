package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A boundTool has what a policy says of a tool whatever the call, so that a call looks only at its own tool's rules.
type boundTool struct {
	policy   *Policy
	bindings sync.Map // each *binding, by its audience
}

// An audience is the callers that share a binding.
type audience struct {
	profile  string
	enforcer bool
}

// A binding is for one tool and audience.
type binding struct {
	// hidden is set if the tool may be neither shown nor run.
	hidden Verdict
	// rules are those that are about it, the strictest first.
	rules       []*rule
	suspects    func() []suspect
	wantsPerson func() bool
}

func (p *Policy) bind(c *tool.Caller, t *Tool) *binding {
	bound := t.bound.Load()
	if bound == nil || bound.policy != p {
		bound = &boundTool{policy: p}
		t.bound.Store(bound)
	}
	who := audience{c.Profile, c.Connected != "" && c.Connected == p.enforcers[t.Server].Client}
	known, found := bound.bindings.Load(who)
	if !found {
		known = p.newBinding(c, t, who.enforcer)
		bound.bindings.Store(who, known)
	}
	b := known.(*binding)
	if len(c.Allow)+len(c.Deny) == 0 {
		return b
	}
	brought, err := p.broughtBy(c)
	if err != nil {
		return &binding{hidden: Verdict{Effect: Deny, Why: err.Error()}}
	}
	own := &binding{hidden: b.hidden, rules: slices.Clone(b.rules), wantsPerson: b.wantsPerson}
	own.take(brought, t)
	own.suspects = func() []suspect { return slices.Concat(b.suspects(), p.suspects(brought, t)) }
	return own
}

func (p *Policy) newBinding(c *tool.Caller, t *Tool, enforcer bool) *binding {
	b := &binding{wantsPerson: sync.OnceValue(t.WantsPerson)}
	rules, include, exclude := p.rules, t.Include, t.Exclude
	if enforcer {
		itsOwn := func(r *rule) bool { return r.effect == Ask && slices.Contains(p.enforcers[t.Server].Ask, r.text) }
		rules, include, exclude = slices.DeleteFunc(slices.Clone(rules), itsOwn), nil, nil
	}
	if own := p.profiles[c.Profile]; own != nil {
		rules = slices.Concat(rules, own.rules)
		lacks := func(globs []string) bool {
			return !slices.ContainsFunc(globs, func(text string) bool { return newToolPattern(text).restricts(t) })
		}
		if t.Server != Reserved && slices.ContainsFunc(own.Tools, lacks) {
			b.hidden = Verdict{Effect: Deny, Rule: "tools", Why: `it is not among the "tools" of profile ` + c.Profile}
		}
	}
	for _, text := range exclude {
		rules = append(slices.Clip(rules), exclusion(text))
	}
	switch {
	case !p.HasServer(c, t.Server):
		b.hidden = Verdict{Effect: Deny, Rule: "servers", Why: `it is not on the "servers" of profile ` + c.Profile}
	case include != nil && !t.Matches(include):
		b.hidden = Verdict{Effect: Deny, Rule: "includeTools", Why: `it is not among its server's "includeTools"`}
	}
	b.take(rules, t)
	b.suspects = sync.OnceValue(func() []suspect { return p.suspects(rules, t) })
	return b
}

func (b *binding) take(rules []*rule, t *Tool) {
	for _, r := range rules {
		switch {
		case !r.covers(t):
		case r.effect == Deny && r.conditions == nil:
			b.hidden = stricter(b.hidden, r.verdict())
		case r.effect != Allow || r.missingKey(t) == "": // a decoy allows nothing
			b.rules = append(append(b.rules, r), r.forKinOf(t)...)
		}
	}
	slices.SortStableFunc(b.rules, func(a, b *rule) int { return int(b.effect - a.effect) })
}

func (p *Policy) suspects(rules []*rule, t *Tool) (suspects []suspect) {
	for _, r := range rules {
		if r.effect == Allow {
			continue
		}
		if slip := p.slip(r, t); slip != "" {
			suspects = append(suspects, suspect{r, slip})
		}
	}
	return suspects
}

// exclusion returns an item of excludeTools as a rule. One whose conditions are another client's excludes its whole tool.
func exclusion(text string) *rule {
	r, err := parseRule(text, Deny)
	if err != nil {
		name, _, _ := strings.Cut(text, "(")
		r = &rule{text: text, effect: Deny, tools: newToolPattern(name)}
	}
	r.excludes = true
	return r
}
