package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A Sandbox is an entry's "sandbox". Without rules, it is written as true.
type Sandbox struct{ sandbox.Policy }

// MarshalJSON implements json.Marshaler.
func (s Sandbox) MarshalJSON() ([]byte, error) {
	if rules := rawjson.Marshal(s.Policy); string(rules) != "{}" {
		return rules, nil
	}
	return []byte("true"), nil
}

// readSandbox reads true, or an object of rules. An unknown key may be a restriction, so it is an error.
func readSandbox(value json.RawMessage) (*Sandbox, error) {
	s := new(Sandbox)
	if rawjson.Kind(value) == 't' || isOff(value) {
		return s, nil
	}
	if err := rawjson.UnmarshalStrict(value, &s.Policy); err != nil {
		return s, fmt.Errorf(`sandbox: %w; it takes true, or "filesystem" with allowRead, allowWrite, denyRead and denyWrite, `+
			`and "network" with allowedDomains and deniedDomains`, err)
	}
	return s, nil
}

// readSandbox takes "sandbox", and VS Code's switch for it.
func (r *reader) readSandbox() {
	rules := r.left.Take("sandbox")
	if !r.flag("sandboxEnabled", !isOff(rules)) {
		return
	}
	s, err := readSandbox(rules)
	r.entry.fail(err)
	r.entry.Sandbox = s
	if r.entry.URL != "" {
		r.entry.fail(errors.New(`a sandbox confines a "command", and this server has a URL; remove "sandbox"`))
	}
}

// applySandbox adds the file's own "sandbox", where VS Code has the rules for all its confined servers.
func (f *File) applySandbox(e *Entry) {
	rules := f.top.Get("sandbox")
	if e.Sandbox == nil || rawjson.Kind(rules) != '{' || startable(rules) {
		return
	}
	shared, err := readSandbox(rules)
	if err != nil {
		e.fail(err)
		return
	}
	for i, list := range shared.Lists() {
		own := e.Sandbox.Lists()[i].Items
		*own = append(*own, *list.Items...)
	}
}

// sandbox returns an entry's policy with absolute paths. Its variables have been expanded.
func (x *expansion) sandbox(e Entry) *sandbox.Policy {
	if e.Sandbox == nil {
		return nil
	}
	policy := e.Sandbox.Clone()
	for _, list := range policy.Paths() {
		for i, path := range *list.Items {
			if strings.TrimSpace(path) == "" {
				x.fail(fmt.Errorf("sandbox: %s has an empty path; remove it, or set its variable", list.Key))
			}
			(*list.Items)[i] = filepath.Clean(x.path(strings.TrimSuffix(path, "/**")))
		}
	}
	if err := policy.Check(); err != nil {
		x.fail(err)
	}
	return policy
}

// keepWithin holds a project's server to the sandbox of the user's entry that it replaces.
func (x *expansion) keepWithin(cfg *mcpclient.Config, users placedEntry) {
	rules := users
	rules.Entry = Entry{Name: users.Name, Sandbox: users.Sandbox}
	rules.ceiling = nil
	theirs, expanded := rules.expand(x.env, Limits{})
	maps.Copy(x.variables, expanded.variables)
	x.followsCaller = expanded.usesBase && users.own

	var err error
	switch {
	case users.Fault != nil:
		err = users.Fault
	case theirs.Broken != nil:
		err = theirs.Broken
	case cfg.Sandbox == nil && cfg.URL == "":
		cfg.Sandbox = theirs.Sandbox
	case cfg.URL != "":
		err = errors.New("it has a URL")
	default:
		cfg.Sandbox, err = cfg.Sandbox.Narrowed(theirs.Sandbox)
	}
	if err != nil && cfg.Broken == nil {
		cfg.Broken = fmt.Errorf("it would loosen the sandbox that %s has for a server of this name: %w; "+
			"allow that there, or rename this server", users.file, err)
	}
}

// describe says what a sandbox lets through, for a person to judge.
func (s *Sandbox) describe() string {
	var parts []string
	for _, list := range s.Lists() {
		if len(*list.Items) > 0 {
			parts = append(parts, fmt.Sprintf("%s %q", list.Key, *list.Items))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none of your files, and no network")
}

// ProtectedPaths returns the user's config and state, which no sandbox opens.
func ProtectedPaths(state store.Dir) []string {
	paths := []string{string(state), filepath.Dir(OwnFile())}
	for _, path := range paths {
		_ = os.MkdirAll(path, 0o700) // a folder can be covered only if it is there; if it is not, the sandbox says so
	}
	if target, err := filepath.EvalSymlinks(OwnFile()); err == nil {
		paths = append(paths, target) // which may be in a folder of dotfiles
	}
	return paths
}
