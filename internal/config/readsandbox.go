package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An entry whose sandbox is written wrongly gets a Sandbox beside its Fault, so
// that a project's entry cannot take its place unconfined.

var (
	sandboxKeys = []string{"sandbox", "sandboxEnabled"}
	// policyKeys belong inside "sandbox".
	policyKeys = strings.Fields("filesystem network allowRead allowWrite denyRead denyWrite allowedDomains deniedDomains")
)

// parseSandbox reads a switch, or an object of rules. An unknown key may be a restriction, so it is an error.
func parseSandbox(value json.RawMessage) (*Sandbox, error) {
	s := new(Sandbox)
	if isSwitch(value) {
		return s, nil
	}
	if err := rawjson.UnmarshalStrict(value, &s.Policy); err != nil {
		return s, fmt.Errorf(`sandbox: %w; it takes true, or "filesystem" with allowRead, allowWrite, `+
			`denyRead and denyWrite, and "network" with allowedDomains and deniedDomains`, err)
	}
	return s, nil
}

func isSwitch(value json.RawMessage) bool {
	return rawjson.Absent(value) || rawjson.Kind(value) == 't' || rawjson.Kind(value) == 'f'
}

func meansSandbox(key string) bool {
	return slices.Contains(sandboxKeys, key) || !isNote(key) && misspelt(key, sandboxKeys) != nil
}

// failSandbox is fail for a mistake in the entry's confinement.
func (e *Entry) failSandbox(err error) {
	e.fail(err)
	if e.Sandbox == nil {
		e.Sandbox = new(Sandbox)
	}
}

// readSandbox takes "sandbox", and VS Code's switch for it.
func (r *reader) readSandbox() {
	e := r.entry
	rules := r.left.Take("sandbox")
	on := rawjson.Kind(rules) == 't' || !isSwitch(rules)
	if !rawjson.Absent(r.left.Get("sandboxEnabled")) {
		on = r.flag("sandboxEnabled", true)
	}
	r.left.Take("sandboxEnabled")
	switch {
	case on:
		s, err := parseSandbox(rules)
		e.Sandbox = s
		e.fail(err)
		if e.URL != "" {
			e.fail(errors.New(`a sandbox confines a "command", and this server has a URL; remove "sandbox"`))
		}
	case rawjson.Kind(rules) == 't':
		e.failSandbox(errors.New(`"sandbox" is true and "sandboxEnabled" is false; remove one of them`))
	case !foreign.IsOff(rules):
		e.Unused = append(e.Unused, "sandbox")
	}
	r.checkStraySandboxKeys()
}

func (r *reader) checkStraySandboxKeys() {
	for _, m := range r.left {
		switch {
		case meansSandbox(m.Key):
			r.entry.failSandbox(misspelt(m.Key, sandboxKeys))
		case slices.Contains(policyKeys, m.Key) && restricts(m):
			r.entry.failSandbox(fmt.Errorf(`%q restricts it only inside "sandbox", as in `+
				`"sandbox": {"filesystem": {"allowRead": […]}, "network": {"allowedDomains": […]}}; move it there`, m.Key))
		}
	}
}

// applySandbox holds an entry to what its file says of sandboxes outside the entries.
func (f *File) applySandbox(e *Entry, strayKey string) {
	if strayKey != "" && e.Command != "" {
		e.failSandbox(fmt.Errorf(`%q stands outside the servers' entries, where it confines none; `+
			`put "sandbox" in each entry that is to be confined`, strayKey))
	}
	if e.Sandbox == nil {
		return
	}
	shared, err := parseSandbox(f.sharedSandbox())
	e.fail(err)
	// As in VS Code, only the denials count there.
	files, network := &e.Sandbox.Filesystem, &e.Sandbox.Network
	files.DenyRead = append(files.DenyRead, shared.Filesystem.DenyRead...)
	files.DenyWrite = append(files.DenyWrite, shared.Filesystem.DenyWrite...)
	network.DeniedDomains = append(network.DeniedDomains, shared.Network.DeniedDomains...)
}

// sharedSandbox returns the rules that VS Code keeps beside "servers" for all that are confined, or nil.
func (f *File) sharedSandbox() json.RawMessage {
	for _, key := range []string{"mcp.sandbox", "sandbox"} {
		if rules := f.Foreign().Setting(key); rawjson.Kind(rules) == '{' && !startable(rules) {
			return rules
		}
	}
	return nil
}

// sharedAllows reports whether the shared rules allow something, which has no effect.
func (f *File) sharedAllows() bool {
	shared, err := parseSandbox(f.sharedSandbox())
	allowed := slices.Concat(shared.Filesystem.AllowRead, shared.Filesystem.AllowWrite, shared.Network.AllowedDomains)
	return err == nil && len(allowed) > 0
}

// straySandboxKey returns a key outside the entries by which someone may believe them to be confined, or "".
func (f *File) straySandboxKey() string {
	stray := func(m rawjson.Member) bool {
		return meansSandbox(m.Key) && !foreign.IsOff(m.Value) && !startable(m.Value)
	}
	for _, found := range f.entries {
		if stray(found.Member) && rawjson.Get(found.Value, "disabled") == nil {
			return found.Key
		}
	}
	at := slices.IndexFunc(f.top, func(m rawjson.Member) bool { return stray(m) && !f.sharesRules(m) })
	if at < 0 || f.isGeneralSettings() { // there the key is about the client itself
		return ""
	}
	return f.top[at].Key
}

// sharesRules reports whether a top-level member is rules for those entries that choose to be confined.
func (f *File) sharesRules(m rawjson.Member) bool {
	isVSCodes := f.top.Get("servers") != nil
	return m.Key == "sandbox" && rawjson.Kind(m.Value) == '{' && (isVSCodes || f.Foreign().AnEntryHas(sandboxKeys...))
}
