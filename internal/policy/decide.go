package policy

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A Call is all that is judged.
type Call struct {
	Caller    *tool.Caller
	Origin    tool.Origin
	Tool      *Tool
	Arguments json.RawMessage
	Place     Place
	// Reads says that the tool changes nothing, and Harmless that it cannot carry data out either.
	Reads, Harmless bool
	// Within are other tools whose restrictions hold for the call too. Their conditions look at any of its strings.
	Within []*Tool
	// Suspended, if set, is why a model may not write now.
	Suspended error

	// Known has the tools of all servers, as far as they are at hand. A nil one stands for a server whose are not.
	Known iter.Seq[*Tool]
	// Remembered reports whether a person's earlier answer holds for a call that would need one.
	Remembered func(Verdict) bool
}

// A Verdict is the answer for one call.
type Verdict struct {
	// Decision is [tool.Unapproved] if a person must be asked.
	Decision tool.Decision
	// Effect and Rule are those of the rule or the default that has decided, if one has.
	Effect Effect
	Rule   string
	// Why explains a refusal or a question, and may be "".
	Why string
	// Conditional is true if other arguments might not meet the rule.
	Conditional bool
	// Limited is true if the tool has allow rules with conditions, and the call is outside them.
	Limited bool
	// Fleeting is true if a change on the disk may change the answer.
	Fleeting bool
}

// IsDefault reports whether Rule is one of the bridge's own, and not the user's.
func (v Verdict) IsDefault() bool { return strings.HasPrefix(v.Rule, "default: ") }

func (r *rule) verdict() Verdict {
	return Verdict{Effect: r.effect, Rule: r.text, Why: "it meets " + r.named(), Conditional: r.conditions != nil}
}

// Hides returns why a tool may be neither shown to c nor run for it, whatever its arguments. The Effect is otherwise none.
func (p *Policy) Hides(c *tool.Caller, t *Tool) Verdict {
	if len(p.rules)+len(c.Deny)+len(t.Exclude) == 0 && c.Profile == "" && t.Include == nil {
		return Verdict{}
	}
	return p.bind(c, t).hidden
}

// Standing returns the strictest effect that holds for every call of a tool.
func (p *Policy) Standing(c *tool.Caller, t *Tool) Effect {
	b := p.bind(c, t)
	strictest := b.hidden.Effect
	for _, r := range b.rules {
		if r.conditions == nil {
			strictest = max(strictest, r.effect)
		}
	}
	return strictest
}

// Decide applies the rules, and the defaults where none speaks.
func (p *Policy) Decide(call *Call) Verdict {
	args := &arguments{members: members(call.Arguments), place: &call.Place}
	v := p.ruling(call, args)
	v.Fleeting = args.usedDisk
	v.Decision = call.decision(v)
	return v
}

func (call *Call) decision(v Verdict) tool.Decision {
	switch {
	case v.Effect == Deny:
		return tool.Denied
	case v.Effect == Allow:
		return tool.Allowed
	case v.Effect == Ask:
	case call.Origin == tool.User && !v.Limited:
		return tool.Direct
	case call.Harmless:
		return tool.Harmless
	case call.Caller.Yes:
		return tool.Assumed
	}
	if call.Remembered(v) {
		return tool.Remembered
	}
	return tool.Unapproved
}

// ruling returns the strictest of all that speak of the call.
func (p *Policy) ruling(call *Call, args *arguments) Verdict {
	b := p.bind(call.Caller, call.Tool)
	if b.hidden.Effect == Deny {
		return b.hidden
	}
	if refusal := mistakes(call, b, args); refusal.Effect == Deny {
		return refusal
	}
	v := b.restriction(args)
	within := &arguments{members: args.members, place: args.place, anyKey: true}
	for _, other := range call.Within {
		v = stricter(v, p.bind(call.Caller, other).restriction(within))
	}
	args.usedDisk = args.usedDisk || within.usedDisk
	if v.Effect == Deny {
		return v
	}
	allowing := p.allowing(call, b, args)
	if call.Suspended != nil && !call.Reads && call.byModel() && call.Tool.Server != Reserved {
		return Verdict{Effect: Deny, Rule: suspendedRule, Why: call.Suspended.Error()}
	}
	if call.Origin == tool.Model && call.Tool.Server != Reserved {
		v = stricter(v, p.defaults(call, b, args, allowing))
	}
	switch {
	case v.Effect != NoEffect:
		return v
	case allowing != nil:
		return allowing[0].verdict()
	}
	return b.outsideLimits(call, args)
}

func stricter(a, b Verdict) Verdict {
	if b.Effect > a.Effect || b.Effect == a.Effect && b.Conditional && !a.Conditional {
		return b
	}
	return a
}

// mistakes refuses a call that a rule was meant for, or that can be read in two ways.
func mistakes(call *Call, b *binding, args *arguments) Verdict {
	for _, s := range b.suspects() {
		if !call.knows(s.hits) {
			return Verdict{Effect: Deny, Rule: s.text, Why: s.why()}
		}
	}
	if key := args.repeatedKey(call.Tool); key != "" {
		why := fmt.Sprintf("its arguments have the key %q twice, in some letter case; give it once", shorten(key))
		return Verdict{Effect: Deny, Rule: "default: a repeated key", Why: why, Conditional: true}
	}
	return Verdict{}
}

func (call *Call) knows(such func(*Tool) bool) bool {
	for t := range call.Known {
		if t != nil && such(t) {
			return true
		}
	}
	return false
}

// restriction returns the strictest deny or ask rule that holds.
func (b *binding) restriction(args *arguments) Verdict {
	if b.hidden.Effect == Deny {
		return b.hidden
	}
	for _, r := range b.rules {
		if r.effect != Allow && r.holds(args) {
			return r.verdict()
		}
	}
	return Verdict{}
}

// allowing returns the allow rules that hold.
func (p *Policy) allowing(call *Call, b *binding, args *arguments) (rules []*rule) {
	for _, r := range b.rules {
		if r.effect == Allow && r.holds(args) && (r.tools.matchesFully(call.Tool) || p.isOnlyMeaning(call)) {
			rules = append(rules, r)
		}
	}
	return rules
}

// isOnlyMeaning reports whether the tool's bare name can mean no other.
func (p *Policy) isOnlyMeaning(call *Call) bool {
	name := call.Tool.Name
	for _, server := range p.servers {
		if slices.ContainsFunc(separators, func(between string) bool { return strings.HasPrefix(name, server+between) }) {
			return false
		}
	}
	for t := range call.Known {
		if t == nil || t.Name == name && t.Server != call.Tool.Server {
			return false
		}
	}
	return !strings.Contains(name, "__") && !strings.ContainsAny(name, wildcards)
}

// defaults are for a call that a model chose.
func (p *Policy) defaults(call *Call, b *binding, args *arguments, allowing []*rule) Verdict {
	for _, r := range b.rules { // one for an item of a list need not hold for the others
		if r.effect == Allow && len(r.conditions) == 1 && r.tools.matchesFully(call.Tool) {
			allowing = append(slices.Clip(allowing), r)
		}
	}
	v := stricter(p.ownFiles(call, args), credentials(call, args, allowing))
	if v.Effect == NoEffect && b.wantsPerson() {
		return Verdict{Effect: Ask, Rule: "default: " + interactionKey, Why: "its server wants a person to approve each call"}
	}
	return v
}

// outsideLimits is for a call that no rule speaks of. If others of its tool are allowed, it tells a model which.
func (b *binding) outsideLimits(call *Call, args *arguments) Verdict {
	const mostNamed = 8
	var texts []string
	for _, r := range b.rules {
		binds := call.Origin == tool.Model || call.byModel() && r.ofProfile
		if binds && r.effect == Allow && r.conditions != nil && len(texts) < mostNamed {
			texts = append(texts, r.text)
		}
	}
	if texts == nil {
		return Verdict{}
	}
	allowed := strings.Join(texts, " or ")
	if strings.Contains(allowed, ":./") && call.Place.Project != "" {
		allowed += " (./ is " + call.Place.Project + ")"
	}
	return Verdict{Limited: true, Why: "it is allowed only as " + allowed + args.obstacle()}
}

// obstacle names what may have kept a path or a URL from fitting, or is "".
func (a *arguments) obstacle() string {
	for _, under := range a.found {
		for _, v := range under.values {
			switch {
			case !v.named || v.isLong():
			case (v.asPath != nil || v.asURL != nil) && smuggles(v.text(), ""):
				return ", where a value with a space has none of ; & | < > and the like"
			case v.asPath != nil && len(v.asPath.paths) > 1 && !strings.HasPrefix(v.text(), "/"):
				return ", with a path given in full"
			}
		}
	}
	return ""
}

// byModel is also true for an MCP client on stdio, whose user stands behind its model's calls.
func (call *Call) byModel() bool { return call.Origin == tool.Model || call.Caller.Via == "mcp" }

const suspendedRule = "default: a broken config"

// Suspended reports whether the call was refused only because the rules are not known.
func (v Verdict) Suspended() bool { return v.Rule == suspendedRule }
