package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
)

// A Profile is a named, narrower view for one client, script or team.
type Profile struct {
	// Servers are the only ones that its callers see. Nil means all.
	Servers []string `json:"servers"`
	// Tools are the globs of the only tools that it has. Nil means all.
	Tools       []string         `json:"tools"`
	Permissions tool.Permissions `json:"permissions"`
	Limits      Limits           `json:"limits"`
	// WaitForApproval is nil to do as the config says.
	WaitForApproval *bool `json:"waitForApproval"`
	// WrittenToken is as the file has it, with variables unexpanded.
	WrittenToken *string         `json:"token"`
	Model        string          `json:"model"`
	System       string          `json:"system"`
	Request      json.RawMessage `json:"request"`
	Betas        []string        `json:"betas"`
}

// A PlacedProfile is a profile in force.
type PlacedProfile struct {
	Profile
	// Ceilings are its limits, as far as a project has lowered them.
	Ceilings agent.Limits
	// toolLists are its Tools and those of each project. A tool must be in all.
	toolLists [][]string
	// File is the config that defines it.
	File string
	// place is where its written token is expanded.
	place place
}

var (
	profileKeys = strings.Fields("servers tools permissions limits waitForApproval token model system request betas")
	ruleKeys    = strings.Fields("allow ask deny")
)

// profileLimits are those that belong to its own runs. The others are shared with callers outside the profile.
var profileLimits = strings.Fields("maxTurns runTime maxCost dailyCost maxTokens repeats retries stall")

var profileName = lazyRegexp(`^[\pL\pN][\pL\pN._-]{0,63}$`)

// writtenProfiles returns the file's "profiles", unless that is a server's name or another client's key.
func (f *File) writtenProfiles() json.RawMessage {
	isServer := func(entry Located) bool { return entry.Table == nil && entry.Key == "profiles" }
	value := f.top.Get("profiles")
	if rawjson.Absent(value) || f.hasForeignTable() || slices.ContainsFunc(f.entries, isServer) {
		return nil
	}
	return value
}

func (f *File) profiles() (map[string]Profile, error) {
	written := f.writtenProfiles()
	if written != nil && rawjson.Kind(written) != '{' {
		return nil, f.fault(errors.New(`"profiles" must be an object, such as {"ci": {"servers": ["files"]}}`))
	}
	profiles := make(map[string]Profile)
	for name, value := range rawjson.Members(written) {
		if isNote(name) {
			continue
		}
		profile, err := readProfile(name, value)
		if err != nil {
			return nil, f.fault(&policy.ProfileError{Profile: name, Err: err})
		}
		profiles[strings.Clone(name)] = profile
	}
	return profiles, nil
}

func readProfile(name string, value json.RawMessage) (p Profile, err error) {
	if !profileName().MatchString(name) {
		return p, errors.New(`its name must be up to 64 letters, digits, ".", "_" and "-", from a letter or digit on`)
	}
	if rawjson.Kind(value) != '{' {
		return p, errors.New(`it must be an object, such as {"servers": ["files"]}`)
	}
	fields := slices.DeleteFunc(rawjson.Parse(value), func(m rawjson.Member) bool { return isNote(m.Key) })
	if err := checkProfileKeys(fields); err != nil {
		return p, err
	}
	if err := checkAboveZero(fields.Get("limits")); err != nil {
		return p, err
	}
	if err := rawjson.UnmarshalStrict(fields.JSON(), &p); err != nil {
		return p, err
	}
	for key := range rawjson.Members(fields.Get("limits")) {
		if !slices.Contains(profileLimits, key) {
			return p, fmt.Errorf(`limits.%s holds for all callers alike; move it to the top-level "limits". `+
				"A profile may set %s", key, strings.Join(profileLimits, ", "))
		}
	}
	if p.WrittenToken != nil && strings.TrimSpace(*p.WrittenToken) == "" {
		return p, errors.New(`its "token" is empty; leave it out, and ` + "`mcpbridge token --profile` makes one")
	}
	if err := agent.CheckRequest(p.Request, p.Betas); err != nil {
		return p, err
	}
	if err := gate.CheckGlobs(p.Tools); err != nil {
		return p, fmt.Errorf("tools: %w", err)
	}
	return p, router.Config{Permissions: p.Permissions}.Validate()
}

// checkProfileKeys names the key that a wrong one was meant to be.
func checkProfileKeys(fields rawjson.Object) error {
	if err := checkSpelling(fields, profileKeys); err != nil {
		return err
	}
	if err := checkSpelling(rawjson.Parse(fields.Get("permissions")), ruleKeys); err != nil {
		return fmt.Errorf("permissions: %w", err)
	}
	if err := checkSpelling(rawjson.Parse(fields.Get("limits")), profileLimits); err != nil {
		return fmt.Errorf("limits: %w", err)
	}
	for _, m := range fields {
		if !slices.Contains(profileKeys, m.Key) {
			return fmt.Errorf("unknown key %q; a profile takes %s", m.Key, quoted(profileKeys))
		}
	}
	return nil
}

func checkSpelling(fields rawjson.Object, ours []string) error {
	for _, m := range fields {
		if err := misspelt(m.Key, ours); err != nil {
			return err
		}
	}
	return nil
}

// addProfiles takes a file's new profiles. Those that an earlier file defines are only narrowed.
func (l *loader) addProfiles(file *File, at place) error {
	profiles, err := file.profiles()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		profile := profiles[name]
		earlier := l.Profiles[name]
		if earlier == nil {
			profile.Permissions = l.placeRules(profile.Permissions, at)
			l.Profiles[name] = placeProfile(profile, file, at.fixed())
			l.Profiles[name].keepTools(profile.Tools)
			continue
		}
		l.narrow(earlier, profile.narrowing(), at)
		earlier.Ceilings = earlier.Ceilings.Within(profile.Limits.forAgent())
		if ignored := profile.wideningKeys(); ignored != nil {
			l.profileNotice(name, "%s: profile %q is defined in %s, and a project may only narrow it; ignored: %s",
				file.Path, name, earlier.File, quoted(ignored))
		}
	}
	return nil
}

// narrowing returns the part of p that only restricts.
func (p Profile) narrowing() store.Narrowing {
	return store.Narrowing{
		Servers:   p.Servers,
		Tools:     p.Tools,
		Ask:       p.Permissions.Ask,
		Deny:      p.Permissions.Deny,
		DailyCost: p.Limits.DailyCost,
	}
}

// narrow leaves p the servers and tools that both have, and adds the rules that restrict.
func (l *loader) narrow(p *PlacedProfile, by store.Narrowing, at place) {
	p.Ceilings.DailyCost = lowerCost(p.Ceilings.DailyCost, by.DailyCost)
	if p.Servers == nil {
		p.Servers = slices.Clone(by.Servers)
	} else if by.Servers != nil {
		p.Servers = slices.DeleteFunc(p.Servers, func(name string) bool { return !slices.Contains(by.Servers, name) })
	}
	p.keepTools(by.Tools)
	p.Permissions = joinRules(p.Permissions, l.placeRules(tool.Permissions{Ask: by.Ask, Deny: by.Deny}, at))
}

func (p *PlacedProfile) keepTools(globs []string) {
	if globs != nil {
		p.toolLists = append(p.toolLists, globs)
	}
}

// wideningKeys returns the keys of p that could give a profile more than it had.
func (p Profile) wideningKeys() (keys []string) {
	for key, set := range map[string]bool{
		"permissions.allow": len(p.Permissions.Allow) > 0,
		"waitForApproval":   p.WaitForApproval != nil,
		"token":             p.WrittenToken != nil,
		"model":             p.Model != "",
		"system":            p.System != "",
		"request":           !rawjson.Absent(p.Request),
		"betas":             len(p.Betas) > 0,
	} {
		if set {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// noticeUnknownServers names the servers of profiles that no file defines.
func (l *loader) noticeUnknownServers(withheld []string) {
	for _, name := range slices.Sorted(maps.Keys(l.Profiles)) {
		unknown := slices.DeleteFunc(slices.Clone(l.Profiles[name].Servers), func(server string) bool {
			_, defined := l.entries[server]
			return defined || slices.Contains(withheld, server) || len(l.entries) == 0 && server == workspace.Name
		})
		if len(unknown) > 0 {
			l.profileNotice(name, "%s: profile %q: no server is named %s; correct or remove that",
				l.Profiles[name].File, name, quoted(unknown))
		}
	}
}

// routerProfiles returns each profile's part for the gate, and that for the agent.
func (c *Config) routerProfiles() (map[string]gate.Profile, map[string]agent.ProfileSettings) {
	views := make(map[string]gate.Profile)
	settings := make(map[string]agent.ProfileSettings)
	for name, p := range c.Profiles {
		views[name] = gate.Profile{Servers: p.Servers, Tools: p.toolLists, Permissions: p.Permissions}
		settings[name] = agent.ProfileSettings{
			Model:   p.Model,
			System:  p.System,
			Limits:  p.Ceilings,
			Request: p.Request,
			Betas:   p.Betas,
		}
	}
	return views, settings
}

func (c *Config) waiting() gate.Waiting {
	waiting := gate.Waiting{ByProfile: map[string]bool{"": c.WaitForApproval}, Limit: c.Limits.Approval.Or(0)}
	for name, p := range c.Profiles {
		waiting.ByProfile[name] = *cmp.Or(p.WaitForApproval, &c.WaitForApproval)
	}
	return waiting
}

// describeProfiles returns a line for each profile, for a person to judge.
func (f *File) describeProfiles() (lines []string) {
	for name, value := range rawjson.Members(f.writtenProfiles()) {
		if token := rawjson.Text(value, "token"); token != "" {
			value = rawjson.With(value, "token", rawjson.String(shown("token", token)))
		}
		lines = append(lines, "profile "+name+": "+string(rawjson.Clean(value)))
	}
	return lines
}
