package environ

import (
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// A Reading is all that was taken from an [Environment] to make something,
// which then serves every caller whom the Reading fits.
type Reading struct {
	env      *Environment
	named    []string
	consent  bool // it was asked for
	project  bool // it was asked for
	expiring time.Time
	// fitted is the latest other that it was found to fit, which its next call is likely to bring again.
	fitted atomic.Pointer[Environment]
}

type variable struct {
	value string
	set   bool
}

func (e *Environment) variable(name string) variable {
	value, set := e.Variables[name]
	return variable{value: value, set: set}
}

// Read begins a Reading. The umask and what decides which program runs, and where that connects, always count.
func (e *Environment) Read() *Reading { return &Reading{env: e} }

var alwaysRead = slices.Concat([]string{"PATH", "HOME"}, proc.SettingNames())

// Environment returns what is being read.
func (r *Reading) Environment() *Environment { return r.env }

// Lookup gives the caller's own value of a variable.
func (r *Reading) Lookup(name string) (value string, set bool, err error) {
	if !slices.Contains(r.named, name) {
		r.named = append(r.named, name)
	}
	if slices.Contains(r.env.Disputed, name) {
		return "", false, fmt.Errorf("the commands that gave out this socket's path differ in %s, which the config "+
			"did not name then; take the path from `mcpbridge status` again", name)
	}
	value, set = r.env.Variables[name]
	return value, set, nil
}

// Consented gives [Environment.Consented].
func (r *Reading) Consented() bool {
	r.consent = true
	return r.env.Consented
}

// Project gives [Environment.Project].
func (r *Reading) Project() string {
	r.project = true
	return r.env.Project
}

// ExpireAt says when the result has to be made again, unless that is due sooner.
func (r *Reading) ExpireAt(at time.Time) {
	if r.expiring.IsZero() || at.Before(r.expiring) {
		r.expiring = at
	}
}

// Expired reports whether the result has to be made again.
func (r *Reading) Expired() bool { return !r.expiring.IsZero() && time.Now().After(r.expiring) }

// Fits reports whether the same would be read from other. Nothing may be read after it has been asked.
func (r *Reading) Fits(other *Environment) bool {
	if other == r.env || other == r.fitted.Load() {
		return true
	}
	if !r.readsAlike(other) {
		return false
	}
	r.fitted.Store(other)
	return true
}

func (r *Reading) readsAlike(other *Environment) bool {
	ours := r.env
	if !sameUmask(ours.Umask, other.Umask) || r.consent && ours.Consented != other.Consented {
		return false
	}
	if r.project && ours.Project != other.Project {
		return false
	}
	differs := func(name string) bool { return ours.Variables[name] != other.Variables[name] }
	differsAsNamed := func(name string) bool {
		return ours.variable(name) != other.variable(name) ||
			slices.Contains(ours.Disputed, name) != slices.Contains(other.Disputed, name)
	}
	return !slices.ContainsFunc(r.named, differsAsNamed) && !slices.ContainsFunc(alwaysRead, differs)
}

func sameUmask(a, b *fs.FileMode) bool { return a == b || a != nil && b != nil && *a == *b }

// Describe returns a text that is equal for callers who would get the same from a config that names those variables.
// It holds their values.
func (e *Environment) Describe(named []string) string {
	text := fmt.Sprintf("%q", e.Project)
	if e.Umask != nil {
		text += e.Umask.String()
	}
	for _, name := range slices.Concat(alwaysRead, slices.Concat(apiGroups()...), named) {
		if value, set := e.Variables[name]; set {
			text += fmt.Sprintf(" %s=%q", name, value)
		}
	}
	return text
}
