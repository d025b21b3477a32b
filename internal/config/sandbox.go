package config

import (
	"cmp"
	"errors"
	"fmt"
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

// sandbox returns a policy with absolute paths, given that as it was written and with its variables expanded.
func (x *expansion) sandbox(written, expanded *Sandbox) *sandbox.Policy {
	if written == nil {
		return nil
	}
	policy := expanded.Clone()
	for n, list := range policy.Paths() {
		for i, text := range *written.Paths()[n].Items {
			path, err := x.sandboxPath(text, (*list.Items)[i], strings.HasPrefix(list.Key, "allow"))
			if err != nil && x.err == nil { // an unset variable says more than what it led to
				x.fail(fmt.Errorf("sandbox: %s has %q, %w", list.Key, text, err))
			}
			(*list.Items)[i] = path
		}
	}
	policy.Pin()
	if x.err == nil {
		x.err = policy.Check()
	}
	return policy
}

var errNotExpanded = errors.New("which is not expanded; write ~/ for your home, and ${NAME} for a variable")

// sandboxPath refuses a path that would name another place than was meant.
func (x *expansion) sandboxPath(written, expanded string, allows bool) (string, error) {
	if empty := x.emptyReference(written); empty != "" {
		return "", fmt.Errorf("but %s is empty; set it, or remove the path", empty)
	}
	path := x.withHome(expanded)
	if strings.HasSuffix(path, "/**") {
		path = strings.TrimSuffix(path, "**")
	}
	switch {
	case strings.TrimSpace(path) == "":
		return "", errors.New("which is empty; remove it")
	case strings.ContainsAny(path[:1], "~$"):
		return "", errNotExpanded
	}
	fromBase := !filepath.IsAbs(path) || strings.Contains(written, "${workspace")
	path = filepath.Clean(x.path(path))
	if allows && fromBase {
		return path, CheckStaysIn(x.base, path)
	}
	return path, nil
}

// CheckStaysIn refuses a path in a project's folder that a link leads out of. A clone chooses where its links point.
func CheckStaysIn(folder, path string) error {
	for at := path; at != folder && inside(folder, at); at = filepath.Dir(at) {
		if _, err := os.Readlink(at); err != nil {
			continue
		}
		if target, err := filepath.EvalSymlinks(at); err != nil || !inside(Resolved(folder), target) {
			return fmt.Errorf("but the link %s does not stay in %s; to allow its target, name that", at, folder)
		}
	}
	return nil
}

// keepWithin holds a project's server to the sandbox of the user's entry that it replaces.
func (x *expansion) keepWithin(cfg *mcpclient.Config, users placedEntry) {
	rules := users.onlySandbox()
	theirs := rules.expand(x.values.forEntry(rules))
	if cfg.Broken != nil {
		return
	}
	if fault := cmp.Or(users.Fault, theirs.Broken); fault != nil {
		cfg.Broken = fmt.Errorf("%s confines a server of this name, and that entry has to be mended first: %w",
			users.file, fault)
		return
	}
	var err error
	switch {
	case cfg.URL != "":
		err = errors.New("it has a URL")
	case cfg.Sandbox == nil:
		cfg.Sandbox = theirs.Sandbox
	default:
		cfg.Sandbox, err = cfg.Sandbox.Narrowed(theirs.Sandbox)
	}
	if err != nil {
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

// OwnPaths returns the folders of the user's state and config.
func OwnPaths(state store.Dir) []string { return []string{string(state), filepath.Dir(OwnFile())} }

// ProtectedPaths returns the user's config and state, which no sandbox opens.
func ProtectedPaths(state store.Dir) []string {
	paths := OwnPaths(state)
	for _, path := range paths {
		_ = os.MkdirAll(path, 0o700) // a folder can be covered only if it is there; if it is not, the sandbox says so
	}
	if target, err := filepath.EvalSymlinks(OwnFile()); err == nil {
		paths = append(paths, target) // which may be in a folder of dotfiles
	}
	return paths
}
