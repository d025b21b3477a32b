// Package policy answers whether a call may run, and by which rule.
//
// Make a [Policy] with [New], and ask [Policy.Decide]. The package reads no file
// and no clock: what a rule needs to know of the disk comes with the call's [Place].
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// Reserved is the server name of the bridge's own tools.
const Reserved = "bridge"

// Config is the user's word on all calls.
type Config struct {
	Permissions tool.Permissions
	Profiles    map[string]Profile
	// Sources has the file that each rule is from, by its text.
	Sources map[string]string
	// Servers are the names of all that are configured.
	Servers []string
	// Protected are the bridge's own files and folders.
	Protected []string
	// Enforcers are by the server's name.
	Enforcers map[string]Enforcer
}

// An Enforcer is an MCP client that restricts a server's tools itself.
// Its own connection is bound neither by the server's Include and Exclude, nor by the rules in Ask.
type Enforcer struct {
	Client string
	Ask    []string
}

// A Profile narrows what its callers reach.
type Profile struct {
	// Servers are the only ones that its callers see. Nil means all.
	Servers []string
	// Tools are lists of globs. Its callers have only the tools that are in every list, and the bridge's own.
	Tools [][]string
	// Permissions add to the user's.
	Permissions tool.Permissions
}

// A Policy never changes, and is safe for concurrent use.
type Policy struct {
	servers   []string
	sources   map[string]string
	rules     []*rule
	profiles  map[string]*profile
	protected []*pathPattern
	enforcers map[string]Enforcer

	callers     sync.Map // the rules that callers have brought, by callersRule
	callerCount atomic.Int64
}

type profile struct {
	Profile
	rules []*rule
}

// A ProfileError is a fault in the definition of one profile.
type ProfileError struct {
	Profile string
	Err     error
}

func (e *ProfileError) Error() string { return fmt.Sprintf("profile %q: %v", e.Profile, e.Err) }
func (e *ProfileError) Unwrap() error { return e.Err }

// New fails for a rule or a glob that is malformed.
func New(cfg Config) (p *Policy, err error) {
	p = &Policy{servers: cfg.Servers, sources: cfg.Sources, enforcers: cfg.Enforcers, profiles: make(map[string]*profile)}
	if p.rules, err = parseRules(cfg.Permissions); err != nil {
		return nil, err
	}
	for name, written := range cfg.Profiles {
		if p.profiles[name], err = newProfile(written); err != nil {
			return nil, tool.UsageError{Err: &ProfileError{Profile: name, Err: err}}
		}
	}
	p.protected = restrictions([]string{"./.mcp.json"}) // also one that is not there yet
	for _, path := range cfg.Protected {
		p.protected = append(p.protected, restrictions([]string{Escape(path)})...)
	}
	return p, nil
}

func newProfile(written Profile) (*profile, error) {
	for _, text := range slices.Concat(written.Tools...) {
		if _, err := parseToolPattern(text); err != nil {
			return nil, err
		}
		if indexUnescaped(text, "(") >= 0 {
			return nil, tool.Usagef(`"tools" takes no conditions; move %q to its permissions`, text)
		}
	}
	rules, err := parseRules(written.Permissions)
	for _, r := range rules {
		r.ofProfile = true
	}
	return &profile{Profile: written, rules: rules}, err
}

// Check reports a profile that does not exist, or a rule of the caller's that is malformed.
func (p *Policy) Check(c *tool.Caller) error {
	if c.Profile != "" && p.profiles[c.Profile] == nil {
		names := strings.Join(slices.Sorted(maps.Keys(p.profiles)), ", ")
		return tool.Usagef(`no profile is named %q; the config's "profiles" are: %s`, c.Profile, cmp.Or(names, "none"))
	}
	_, err := p.broughtBy(c)
	return err
}

type callersRule struct {
	text   string
	effect Effect
}

// broughtBy returns a caller's own rules.
func (p *Policy) broughtBy(c *tool.Caller) (rules []*rule, err error) {
	const mostKept = 4096
	for effect, texts := range [][]string{Allow: c.Allow, Deny: c.Deny} {
		for _, text := range texts {
			key := callersRule{text, Effect(effect)}
			known, found := p.callers.Load(key)
			if !found {
				if known, err = parseRule(text, key.effect); err != nil {
					return nil, err
				}
				if p.callerCount.Add(1)%mostKept == 0 {
					p.callers.Clear()
				}
				p.callers.Store(key, known)
			}
			rules = append(rules, known.(*rule))
		}
	}
	return rules, nil
}

// HasServer reports whether c's profile has the server. One that has been removed has none.
func (p *Policy) HasServer(c *tool.Caller, server string) bool {
	if c.Profile == "" {
		return true
	}
	own := p.profiles[c.Profile]
	return own != nil && (own.Servers == nil || server == Reserved || slices.Contains(own.Servers, server))
}

// ProfileOf returns c's profile, which is zero if it has none.
func (p *Policy) ProfileOf(c *tool.Caller) Profile {
	return cmp.Or(p.profiles[c.Profile], new(profile)).Profile
}

// IdleTool returns a glob of the profile's first list that matches none of the tools, or "". Later lists only narrow.
func (p Profile) IdleTool(tools []*Tool) string {
	if len(p.Tools) == 0 {
		return ""
	}
	for _, text := range p.Tools[0] {
		if !slices.ContainsFunc(tools, (&rule{effect: Ask, tools: newToolPattern(text)}).hits) {
			return text
		}
	}
	return ""
}

// Listed is a rule in force.
type Listed struct {
	Effect string `json:"effect"`
	Rule   string `json:"rule"`
	Source string `json:"source"`
}

// Rules returns those that hold for c, the strictest first.
func (p *Policy) Rules(c *tool.Caller) []Listed {
	listed := []Listed{}
	own := cmp.Or(p.profiles[c.Profile], new(profile))
	brought, _ := p.broughtBy(c) // Check reports a malformed one
	for _, effect := range []Effect{Deny, Ask, Allow} {
		add := func(rules []*rule, source func(file string) string) {
			for _, r := range rules {
				if r.effect == effect {
					listed = append(listed, Listed{effect.String(), r.text, source(cmp.Or(p.sources[r.text], "the config"))})
				}
			}
		}
		add(p.rules, func(file string) string { return file })
		add(own.rules, func(file string) string { return "profile " + c.Profile + " in " + file })
		add(brought, func(string) string { return "--" + effect.String() })
	}
	for _, globs := range own.Tools {
		listed = append(listed, Listed{"only", strings.Join(globs, ", "), "profile " + c.Profile})
	}
	return listed
}

// Idle returns the rules that match none of the tools, or name a key that none of those has.
// They are the config's and each profile's, or only its own for a caller who has one.
func (p *Policy) Idle(c *tool.Caller, tools []*Tool) (idle []string) {
	rules := slices.Clone(p.rules)
	for _, name := range slices.Sorted(maps.Keys(p.profiles)) {
		if c.Profile == "" || c.Profile == name {
			rules = append(rules, p.profiles[name].rules...)
			for _, text := range slices.Concat(p.profiles[name].Tools...) {
				rules = append(rules, &rule{text: text, effect: Ask, tools: newToolPattern(text)})
			}
		}
	}
	for _, r := range rules {
		if !slices.ContainsFunc(tools, r.hits) && !slices.Contains(idle, r.text) {
			idle = append(idle, r.text)
		}
	}
	return idle
}

// IdleDeny returns one of the caller's own deny rules that is about none of the tools, or "".
func (p *Policy) IdleDeny(c *tool.Caller, tools []*Tool) string {
	brought, _ := p.broughtBy(c) // Check reports a malformed one
	for _, r := range brought {
		if r.effect == Deny && !slices.ContainsFunc(tools, r.covers) {
			return r.text
		}
	}
	return ""
}
